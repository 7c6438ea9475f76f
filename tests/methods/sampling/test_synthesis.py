"""What holds for every method that invents rows."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.preprocessing import scale

import skewsvm
from skewsvm.methods.sampling.smote import tied_cells, two_valued_columns
from tests.data import blobs

INVENTORS = {
    "smote": {},
    "rwo": {},
    "genetic": {"keep_bits": False, "mutation_probability": 0.2, "n_elites": 0},
}
inventors = pytest.mark.parametrize("name", INVENTORS)


@inventors
@pytest.mark.parametrize("wide_and_sparse", [False, True])
def test_flags_and_one_hot_blocks_stay_valid(name, wide_and_sparse):
    rng = np.random.default_rng(0)
    X, y = blobs(100, 20)
    X = np.column_stack([np.eye(3)[rng.integers(3, size=120)], rng.choice([-0.4, 2.5], 120), X])
    if wide_and_sparse:
        X = sp.hstack([X, sp.random(120, 300, 0.01, random_state=0)], format="csr")
    rows = skewsvm.make(name, random_state=0, **INVENTORS[name]).fit(X, y).synthetic_rows_
    assert sp.issparse(rows) == wide_and_sparse
    rows = sp.csr_matrix(rows).toarray()
    assert len(rows) > 10
    assert_array_equal(np.sort(rows[:, :3]), np.tile([0, 0, 1], (len(rows), 1)))
    assert set(rows[:, 3]) == {-0.4, 2.5}
    assert (rows != 0).sum(axis=1).max() < 30


@inventors
def test_text_columns_give_real_levels_and_accept_new_ones(name):
    X, y = blobs(100, 20, shift=2.0)
    frame = pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "colour": ["red", "blue", "green"] * 40})
    encoder = skewsvm.TableEncoder()
    real = encoder.fit_transform(frame, y)
    model = skewsvm.make(name, random_state=0, **INVENTORS[name]).fit(real, y)
    assert set(map(tuple, model.synthetic_rows_[:, 2:])) <= set(map(tuple, real[:, 2:]))
    unseen = encoder.transform(frame.replace("red", "mauve"))
    assert (model.predict(unseen) == model.predict(real)).mean() > 0.9


@inventors
def test_new_levels_of_standardised_one_hot_rows_are_still_classified(name):
    X, y = blobs(100, 20, shift=2.0)
    real = np.column_stack([scale(X), np.tile(np.eye(3), (40, 1))])
    model = skewsvm.make(name, random_state=0, **INVENTORS[name]).fit(real, y)
    assert (model.predict(real * [1, 1, 0, 1, 1]) == y).mean() > 0.8


@inventors
def test_rows_stay_in_range_and_a_gap_keeps_its_filler(name):
    rng = np.random.default_rng(0)
    X, y = blobs(300, 30, shift=0.5)
    towns = np.where(y, rng.integers(3, size=330), rng.integers(8, size=330))
    gappy = np.where(rng.random(330) < 0.4, np.nan, X[:, 1])
    frame = pd.DataFrame({"u": X[:, 0], "v": gappy, "town": [f"t{town}" for town in towns]})
    encoder = skewsvm.TableEncoder()
    real = encoder.fit_transform(frame, y)
    assert encoder.get_feature_names_out()[:4].tolist() == ["u", "v", "v missing", "town rate"]
    rows = skewsvm.make(name, random_state=0, **INVENTORS[name]).fit(real, y).synthetic_rows_
    assert ((rows >= real.min(axis=0) - 1e-12) & (rows <= real.max(axis=0) + 1e-12)).all()
    missing = rows[:, 2] > 0
    assert set(rows[missing, 1]) == set(real[np.isnan(gappy), 1])
    assert not set(rows[~missing, 1]) <= set(real[:, 1])


def test_a_flag_ties_only_the_values_that_it_settles():
    X = np.array([[0, 1, 7], [0, 2, 8], [0, 3, 9], [1, 2, 5], [1, 2, 6.0]])
    assert tied_cells(X, X[[0, 4]]).tolist() == [[True, False, False], [True, True, False]]


def test_two_valued_columns_dense_and_sparse():
    X = np.array([[0, 1, -1, 5, 0], [1, 2, 0, 5, 2], [0, 3, 1, 5, 1], [1, 1, 1, 5, 0.0]])
    for rows in (X, sp.csr_matrix(X)):
        assert two_valued_columns(rows).tolist() == [True, False, False, True, False]
