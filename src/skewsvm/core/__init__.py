"""Kernels, the dual solver and the fitted form. Knows no labels, files or scikit-learn."""
