"""Methods that combine several SVMs."""
