"""Methods that join two remedies."""
