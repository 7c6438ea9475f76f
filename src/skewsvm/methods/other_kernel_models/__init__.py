"""Kernel classifiers that are not SVMs."""
