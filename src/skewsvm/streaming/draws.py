"""Random numbers that belong to a row, and so are the same in every pass and on every machine."""

import numpy as np
import polars as pl

PILOT, POOL, KEEP = range(3)
_GOLDEN = 0x9E3779B97F4A7C15


def draws(numbers: np.ndarray, seed: int, purpose: int) -> np.ndarray:
    """Uniform from 0 to 1, by the SplitMix64 generator with each number as its position."""
    start = np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)
    x = numbers.astype(np.uint64) * np.uint64(_GOLDEN) + start
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    return ((x ^ (x >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def draws_by_key(keys: pl.Series, seed: int, purpose: int) -> np.ndarray:
    """The same for all rows of one key."""
    return draws(keys.hash(0).to_numpy(), seed, purpose)
