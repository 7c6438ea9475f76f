"""Input for a kernel function, which may be numbers or objects."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel

from skewsvm import SVC, InputError
from tests.data import blobs

X, y = blobs(40, 10, shift=2.0)
WORDS, LABELS = ["abc", "abd", "acd", "xyz", "xyw"], [0, 0, 0, 1, 1]


def shared_letters(these, those):
    return [[len(set(a) & set(b)) for b in those] for a in these]


def test_numbers_held_as_objects_are_a_table():
    expected = SVC(kernel=rbf_kernel).fit(X, y).decision_function(X)
    model = SVC(kernel=rbf_kernel).fit(X.astype(object), y)
    assert_array_equal(model.decision_function(X.astype(object)), expected)


@pytest.mark.parametrize("rows", ["abc", None])
def test_one_object_is_not_taken_for_many_rows(rows):
    model = SVC(kernel=shared_letters).fit(WORDS, LABELS)
    with pytest.raises(InputError, match="sequence of rows; got a single"):
        model.predict(rows)


def test_a_refit_on_objects_forgets_the_columns():
    model = SVC().fit(pd.DataFrame(X, columns=["u", "v"]), y)
    model.set_params(kernel=shared_letters).fit(WORDS, LABELS)
    assert not hasattr(model, "n_features_in_")
    assert not hasattr(model, "feature_names_in_")
