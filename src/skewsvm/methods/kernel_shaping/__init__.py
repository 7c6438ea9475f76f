"""Methods that reshape the kernel."""
