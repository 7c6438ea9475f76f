"""What people see of a comparison: terminal text, the HTML page, plots and the Python result."""
