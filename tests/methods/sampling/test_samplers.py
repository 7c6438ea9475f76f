"""Our samplers as imbalanced-learn sees them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import estimator_checks_generator
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from skewsvm import FocusedSampler, GeneticSampler, InputError, RWOSampler
from tests.data import blobs


@pytest.fixture(
    params=[RWOSampler(), FocusedSampler(), GeneticSampler(population_size=3, max_generations=1)],
    ids=lambda sampler: type(sampler).__name__,
)
def sampler(request):
    return clone(request.param).set_params(random_state=0)


def test_imbalanced_learn_checks(sampler):
    for instance, check in estimator_checks_generator(sampler):
        check(instance)


def test_it_mends_a_pipeline(sampler):
    X, y = blobs(400, 30)
    plain, mended = (
        cross_val_score(model, X, y, cv=3, scoring="balanced_accuracy").mean()
        for model in (LogisticRegression(), make_pipeline(sampler, LogisticRegression()))
    )
    assert mended > plain + 0.08


def test_every_class_ends_at_one_size_whatever_its_label(sampler):
    X, y = blobs(100, 40, shift=2.0)
    labels = np.array(["ok", "late", "fraud"], dtype=object)[y + (np.arange(140) >= 130)]
    assert pd.Series(sampler.fit_resample(X, labels)[1]).value_counts().nunique() == 1


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_whole_number_columns_are_rounded_not_cut(sampler, library):
    X, y = blobs(100, 20)
    X[:, 0] = np.rint(3 * X[:, 0])
    frame = library.DataFrame({"count": X[:, 0].astype(int), "size": X[:, 1]})
    rows, labels = sampler.fit_resample(frame, library.Series(y))
    expected, expected_labels = sampler.fit_resample(X, y)
    assert isinstance(rows, library.DataFrame)
    assert list(rows.dtypes) == list(frame.dtypes)
    assert_array_equal(rows["count"], np.rint(expected[:, 0]).clip(X[:, 0].min(), X[:, 0].max()))
    assert_array_equal(rows["size"], expected[:, 1])
    assert_array_equal(labels, expected_labels)


def test_unsigned_and_categorical_columns_keep_valid_values(sampler):
    X, y = blobs(100, 4)
    counts = np.r_[np.arange(100), 0, 0, 0, 255].astype(np.uint8)
    levels = pd.Categorical(np.resize([0, 5, 20], 104))
    frame = pd.DataFrame({"size": X[:, 0], "count": counts, "level": levels})
    rows = sampler.fit_resample(frame, y)[0]
    assert list(rows.dtypes) == list(frame.dtypes)
    assert set(rows["level"]) == {0, 5, 20}
    assert set(frame[100:].itertuples(index=False)) <= set(rows.itertuples(index=False))


@pytest.mark.parametrize("container", [sp.csr_array, sp.csc_matrix])
def test_wide_sparse_rows_stay_sparse(sampler, container):
    X, y = container(sp.random(120, 2000, 0.005, random_state=0)), blobs(100, 20)[1]
    rows = sampler.fit_resample(X, y)[0]
    assert type(rows) is container
    assert rows.nnz < 4 * X.nnz


def test_settings_are_checked_and_documented(sampler):
    assert [name for name in sampler.get_params() if name not in sampler.__doc__] == []
    with pytest.raises(InputError, match="random_state"):
        sampler.set_params(random_state="seven").fit_resample(*blobs())
