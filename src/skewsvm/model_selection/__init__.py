"""Tuning any classifier on out-of-fold scores."""
