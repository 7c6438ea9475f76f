"""The encoding in model files of release 0.1.0."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skewsvm.errors import InputError
from skewsvm.tables.legacy import MISSING_LEVEL, OTHER_LEVEL, Preprocessor

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")


def stored(levels, scale=1.0):
    """With a number `n`, whose median and mean are 1, and a category `town`."""
    older = Preprocessor()
    older.columns_, older.numbers_, older.levels_ = ("town", "n"), ("n",), {"town": levels}
    older.medians_, older.means_, older.scales_ = np.ones(1), np.ones(1), np.full(1, scale)
    return older


def test_extreme_values_stay_finite():
    rows = [["a", np.inf], ["a", 1e300]]
    assert stored(["a"], scale=1e-300).transform(rows)[:, 0].tolist() == [0, 1e9]


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_levels_missing_and_unseen(frame):
    older = stored(["a", "b", MISSING_LEVEL])
    assert older.source_columns_ == ["n", "town", "town", "town"]
    new = frame({"extra": [0] * 4, "N": [2, 2, 2, None], "Town": [" a", "B", "?", "unseen"]})
    assert older.transform(new).tolist() == [[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 1], [0, 0, 0, 0]]
    with pytest.raises(InputError, match="needs: 'town'"):
        older.transform(frame({"n": [1]}))


@pytest.mark.parametrize(
    ("levels", "cells", "positions"),
    [
        (["a", OTHER_LEVEL], ["a", "new"], [0, 1]),
        (["true", "007", "7", "0123"], ["True", "1", "007", "7", "123"], [0, 0, 1, 2, 3]),
    ],
)
def test_levels_match_exactly_first_then_loosely_and_else_share_a_column(levels, cells, positions):
    matrix = stored(levels).transform({"town": cells, "n": [1] * len(cells)})
    assert matrix[:, 1:].argmax(axis=1).tolist() == positions
