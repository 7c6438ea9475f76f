"""Choosing settings and models by cross-validation."""
