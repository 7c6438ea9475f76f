"""Methods that learn from one class."""
