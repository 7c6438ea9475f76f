"""Frames, and input for a kernel function, which may be numbers or objects."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel

import skewsvm
from skewsvm import SVC, FuzzySVC, InputError, KernelSearchCV, SkewSVMWarning
from skewsvm.cli import main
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


@pytest.mark.parametrize("library", [pd, pl])
def test_a_kernel_function_gets_the_frame(library, tmp_path):
    def kernel(A, B):
        assert isinstance(A, library.DataFrame) and A["count"].to_numpy().dtype.kind == "i"
        same = A["plan"].to_numpy()[:, None] == B["plan"].to_numpy()
        return same + np.outer(A["size"], B["size"])

    plan = np.where(X[:, 1] > 1, "gold", "basic")
    frame = library.DataFrame({"size": X[:, 0], "plan": plan, "count": np.arange(50)})
    gram = kernel(frame, frame)
    expected = SVC(kernel="precomputed", tol=1e-8).fit(gram, y).decision_function(gram)
    search = KernelSearchCV(SVC(kernel=kernel, tol=1e-8), {"C": [1.0]}, error_score="raise")
    skewsvm.save(search.fit(frame, y).best_estimator_, tmp_path / "m.skew")
    loaded = skewsvm.load(tmp_path / "m.skew", kernel=kernel)
    assert_allclose(loaded.decision_function(frame), expected, atol=1e-6)


@pytest.mark.parametrize(
    "kernel",
    [lambda A, B: np.outer(A["u"], B["u"]), lambda A, B: np.outer(A[:, 0], B[:, 0])],
    ids=["by name", "by position"],
)
def test_a_frame_of_numbers_suits_either_kind_of_function(kernel):
    frame = pd.DataFrame(X, columns=["u", "v"])
    expected = SVC(kernel="linear", tol=1e-8).fit(X[:, :1], y).decision_function(X[:, :1])
    found = SVC(kernel=kernel, tol=1e-8).fit(frame, y).decision_function(frame)
    assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["dec", "auto"])
def test_labels_in_another_order_than_the_rows_are_pointed_out(name):
    with pytest.warns(SkewSVMWarning, match="indexes of X and y"):
        skewsvm.make(name).fit(pd.DataFrame(X).sample(frac=1, random_state=0), pd.Series(y))


@pytest.mark.parametrize("names", [[450, 900], [0, 1], [1.5, 0.5], ["450", "900"]])
def test_columns_named_by_numbers_are_matched_by_name(names, tmp_path):
    model = SVC().fit(pd.DataFrame(X * [1, 5], columns=names), y)
    expected = model.decision_function(pd.DataFrame(X, columns=names))
    skewsvm.save(model, tmp_path / "m.skew")
    numbers = [int(name) if isinstance(name, str) else name for name in names]
    swapped = [pd.DataFrame(X[:, ::-1], columns=numbers[::-1])]
    if names == numbers:
        swapped.append(pl.DataFrame(X[:, ::-1], schema=list(map(str, names[::-1]))))
    for frame in swapped:
        assert_array_equal(skewsvm.load(tmp_path / "m.skew").decision_function(frame), expected)


def test_a_saved_estimator_matches_a_files_numbered_columns_by_name(tmp_path):
    model = SVC().fit(pd.DataFrame(X * [1, 5], columns=[450, 900]), y)
    skewsvm.save(model, tmp_path / "m.skew")
    pd.DataFrame(X[:, ::-1], columns=[900, 450]).to_csv(tmp_path / "new.csv", index=False)
    paths = [str(tmp_path / name) for name in ("m.skew", "new.csv", "out.csv")]
    assert main(["predict", *paths[:2], "--out", paths[2]]) == 0
    assert_allclose(pd.read_csv(paths[2])["score"], model.decision_function(X), atol=1e-4)


def test_other_numbered_columns_are_refused():
    model = SVC().fit(pd.DataFrame(X, columns=[450, 900]), y)
    with pytest.raises(InputError, match=r"lacks \['900'\] and adds \['901'\]"):
        model.predict(pd.DataFrame(X, columns=[450, 901]))
    assert_array_equal(model.predict(pd.DataFrame(X)), model.predict(X))


@pytest.mark.parametrize("kind", [pd.Index, pd.Series, pl.Series, list])
def test_times_may_have_a_zone(kind):
    times = pd.date_range("2024-03-30", periods=50, freq="h", tz="Europe/Paris")
    expected = FuzzySVC(membership="time").fit(X, y, times=np.arange(50)).memberships_
    assert_allclose(FuzzySVC(membership="time").fit(X, y, times=kind(times)).memberships_, expected)
