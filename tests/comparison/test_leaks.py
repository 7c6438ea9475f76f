import numpy as np
import polars as pl
import pytest

from skewsvm.comparison.description import find_cautions
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.settings import Settings
from skewsvm.preprocessing.dataset import dataset_from_arrays
from tests.data import blobs

X, Y = blobs(360, 40, columns=3)


def cautions(X, y):
    found = find_cautions(Problem(dataset_from_arrays(X, y), Settings()))
    return [(caution["kind"], caution["column"]) for caution in found]


@pytest.mark.parametrize("columns", [1, 2, 5, 50])
def test_honest_data_gets_no_warning(columns):
    assert not any(cautions(*blobs(360, 40, 1, columns, seed)) for seed in range(3))


def test_a_minority_that_was_oversampled_beforehand():
    rows = np.r_[np.arange(400), np.arange(360, 400)]
    assert cautions(X[rows], Y[rows]) == [("duplicates", None)]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (100 * Y + X[:, 0], "leak"),
        (np.where(Y, "closed", np.where(X[:, 0] > 0, "open", "new")), "leak"),
        (np.random.default_rng(0).permutation(50)[np.arange(400) // 8], "identifier"),
    ],
)
def test_a_column_that_holds_the_answer_is_named(values, kind):
    assert cautions(pl.DataFrame(X).with_columns(extra=values), Y) == [(kind, "extra")]


def test_row_numbers_are_named_whether_or_not_the_reader_left_them_out():
    y = np.random.default_rng(0).permutation(Y)
    numbered = np.column_stack([np.arange(400), X])
    assert cautions(numbered, y) == [("identifier", "column_1")]
    assert cautions(pl.DataFrame(X).with_columns(id=np.arange(400)), y) == [("identifier", "id")]
