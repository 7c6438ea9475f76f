"""What holds for every method that invents rows."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import skewsvm
from skewsvm.methods.sampling.synthesis import two_valued_columns
from skewsvm.preprocessing.dataset import dataset_from_arrays
from skewsvm.preprocessing.one_hot import Preprocessor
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
    features = dataset_from_arrays(frame, y).features
    encoder = Preprocessor().fit(features)
    real = encoder.transform(features)
    model = skewsvm.make(name, random_state=0, **INVENTORS[name]).fit(real, y)
    assert set(map(tuple, model.synthetic_rows_[:, 2:])) <= set(map(tuple, real[:, 2:]))
    unseen = dataset_from_arrays(frame.replace("red", "mauve"), y).features
    assert (model.predict(encoder.transform(unseen)) == y).mean() > 0.8


def test_two_valued_columns_dense_and_sparse():
    X = np.array([[0, 1, -1, 5, 0], [1, 2, 0, 5, 2], [0, 3, 1, 5, 1], [1, 1, 1, 5, 0.0]])
    for rows in (X, sp.csr_matrix(X)):
        assert two_valued_columns(rows).tolist() == [True, False, False, True, False]
