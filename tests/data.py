"""Small synthetic inputs that many tests share."""

import numpy as np


def blobs(majority=190, minority=10, shift=1.0, columns=2, seed=0):
    """Standard normal rows, the minority (label 1) last and shifted in every column."""
    X = np.random.default_rng(seed).standard_normal((majority + minority, columns))
    X[majority:] += shift
    return X, np.repeat([0, 1], [majority, minority])
