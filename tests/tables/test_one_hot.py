import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skewsvm.errors import InputError
from skewsvm.tables.legacy import Preprocessor


def test_numbers_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(80, 4)) * [1, 1e-9, 1e9, 0] + [1e6, 0, 0, 3]
    X[rng.random(X.shape) < 0.1] = np.nan
    peer = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X[:60])
    assert np.allclose(Preprocessor().fit(X[:60]).transform(X[60:]), peer.transform(X[60:]))


def test_extreme_values_stay_finite():
    preprocessor = Preprocessor().fit([[1e300, 1e-300], [-1e300, 3e-300]])
    assert np.allclose(preprocessor.transform([[1e300, 1e-300]]), [[1, -1]])
    assert np.isfinite(preprocessor.transform([[np.inf, 1e300]])).all()


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_levels_missing_and_unseen(frame):
    preprocessor = Preprocessor().fit(frame({"town": ["b", "a", "A", None], "n": [0, 0, 2, 2]}))
    assert preprocessor.source_columns_ == ["n", "town", "town", "town"]
    new = frame({"extra": [0] * 4, "N": [2, 2, 2, None], "Town": [" a", "B", "?", "unseen"]})
    assert preprocessor.transform(new).tolist() == [
        [1, 1, 0, 0],
        [1, 0, 1, 0],
        [1, 0, 0, 1],
        [0, 0, 0, 0],
    ]
    with pytest.raises(InputError, match="lacks: 'town'"):
        preprocessor.transform(frame({"n": [1]}))


def test_rare_and_unseen_levels_share_a_column():
    common, rare = [f"c{i}" for i in range(50)], [f"r{i}" for i in range(30)]
    preprocessor = Preprocessor().fit(pl.DataFrame({"t": rare + 2 * common}))
    matrix = preprocessor.transform(pl.DataFrame({"t": ["c0", "r0", "new"]}))
    assert matrix.shape == (3, 51)
    assert matrix.argmax(axis=1).tolist() == [0, 50, 50]


def test_a_well_filled_sparse_matrix_has_the_distances_of_the_dense_one():
    X = sparse.random(50, 6, 0.5, format="csr", random_state=0) * 100
    scaled = Preprocessor().fit_transform(X)
    assert scaled.nnz == X.nnz
    assert np.allclose(scaled - scaled.mean(axis=0), StandardScaler().fit_transform(X.toarray()))


def test_in_text_like_data_rare_columns_do_not_outweigh_common_ones():
    X = (sparse.random(200, 300, 0.02, format="csr", random_state=0) > 0).astype(float)
    scaled = Preprocessor().fit_transform(X)
    assert np.ptp(scaled.data) == 0
    assert scaled.toarray().var(axis=0).mean() == pytest.approx(1)
