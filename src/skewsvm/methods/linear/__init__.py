"""Models without a kernel."""
