"""The methods, by family, and their registry."""
