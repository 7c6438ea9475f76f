import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from imblearn.over_sampling import RandomOverSampler
from scipy import sparse
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC as ForeignSVC

from skewsvm import SVC, InputError, KernelSearchCV, ResampledSVC, load, make, save
from skewsvm.persistence import container
from skewsvm.persistence.classes import STORED_CLASSES, find_class, is_record, stored_name
from skewsvm.persistence.document import Decoder, Encoder, field_types
from tests.data import blobs
from tests.persistence.make_version_1 import FOLDER
from tests.table_model.trained import customers, train

X, y = blobs(40, 10, shift=2.0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skew"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.skew"
    save(train(customers()), path)
    return path


def test_a_table_model_keeps_its_scores_and_its_bytes(saved, path):
    model, loaded, rows = train(customers()), load(saved), customers()
    assert np.array_equal(loaded.predict_proba(rows), model.predict_proba(rows))
    assert np.array_equal(loaded.predict(rows), model.predict(rows))
    save(loaded, path)
    assert path.read_bytes() == saved.read_bytes()


@pytest.mark.parametrize(
    ("rows", "labels", "params"),
    [
        (X, np.arange(50) % 3, {"class_weight": {0: 2.0}, "kernel": "poly"}),
        (pd.DataFrame(X, columns=["a", "b"]), pd.Series(["é", "b"])[y], {}),
        (sparse.random(50, 200, 0.05, format="csr", random_state=0), y == 1, {"C": 50}),
        (X @ X.T, y, {"kernel": "precomputed"}),
    ],
    ids=["multiclass", "frame", "sparse", "precomputed"],
)
def test_an_estimator_keeps_its_parameters_attributes_and_scores(rows, labels, params, path):
    model = SVC(**params).fit(rows, labels)
    save(model, path)
    loaded = load(str(path))
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    assert np.array_equal(loaded.decision_function(rows), model.decision_function(rows))
    assert loaded.predict(rows).dtype == model.predict(rows).dtype


def test_a_search_keeps_its_results_and_can_still_score(path):
    grid = [{"C": [1, 10]}, {"kernel": ["linear"]}]
    search = KernelSearchCV(make("dec"), grid, cv=StratifiedKFold(2), scoring="f1").fit(X, y)
    save(search, path)
    loaded = load(path)
    assert pd.DataFrame(loaded.cv_results_).equals(pd.DataFrame(search.cv_results_))
    assert loaded.score(X, y) == search.score(X, y)


def test_a_foreign_sampler_is_not_needed_to_predict(path):
    model = ResampledSVC(sampler=RandomOverSampler(random_state=0)).fit(X, y)
    save(model, path)
    assert np.array_equal(load(path).decision_function(X), model.decision_function(X))


def shared_letters(A, B):
    return np.array([[len(set(a) & set(b)) for b in B] for a in A], float)


def test_a_kernel_function_is_given_again_at_load(path):
    words, labels = ["abc", "abd", "acd", "bcd", "xyz", "xyw"], [0, 0, 0, 0, 1, 1]
    model = SVC(kernel=shared_letters).fit(words, labels)
    save(model, path)
    with pytest.raises(InputError, match=r"shared_letters.*kernel=function"):
        load(path)
    loaded = load(path, kernel=shared_letters)
    assert loaded.kernel is shared_letters
    assert np.array_equal(loaded.decision_function(["axy"]), model.decision_function(["axy"]))


def test_what_only_fitting_needs_is_kept_by_name(path):
    model = make("smote", random_state=np.random.RandomState(0)).fit(X, y)
    save(model, path)
    loaded = load(path)
    assert np.array_equal(loaded.decision_function(X), model.decision_function(X))
    with pytest.raises(InputError, match=r"NotSaved.*RandomState"):
        loaded.fit(X, y)


class Word(str):
    """A row that has a `split` method, as a splitter does."""


def test_what_cannot_be_saved_is_named_and_harms_no_file(path):
    path.write_text("earlier")
    model = SVC().fit(X, y)
    model.scaler_ = StandardScaler()
    refusals = {
        r"SVC\.scaler_, which is a sklearn.*StandardScaler": model,
        r"which is a sklearn\.svm": ForeignSVC().fit(X, y),
        r"which is a sklearn\.pipeline": make_pipeline(StandardScaler(), SVC()).fit(X, y),
        r"which is a imblearn": RandomOverSampler().fit(X, y),
        r"vectors.*which is a .*Word": SVC(kernel=shared_letters).fit(
            [Word("a"), Word("b")], [0, 1]
        ),
        "not a fitted model": SVC(),
    }
    for message, refused in refusals.items():
        with pytest.raises(InputError, match=message):
            save(refused, path)
    assert path.read_text() == "earlier"


def test_stored_names_are_unique_and_their_types_resolve():
    classes = list(map(find_class, STORED_CLASSES))
    assert list(map(stored_name, classes)) == list(STORED_CLASSES)
    assert [name for name, n in Counter(c.__name__ for c in classes).items() if n > 1] == []
    assert all(field_types(cls) for cls in classes if is_record(cls) and cls.__annotations__)


class Runs:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_foreign_files_are_refused_and_run_nothing(path):
    contents = {
        "looks like a pickle": pickle.dumps(Runs(path.with_name("ran"))),
        "not a skewsvm model": safetensors.numpy.save({"weights": np.ones(3)}),
        "empty or cut short": b"",
    }
    for message, content in contents.items():
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            load(path)
    assert not path.with_name("ran").exists()
    with pytest.raises(InputError, match="is a folder"):
        load(path.parent)


def test_a_newer_format_says_to_upgrade(saved, path):
    path.write_bytes(saved.read_bytes().replace(b"format=3", b"format=4"))
    with pytest.raises(InputError, match=r"format 4.*Upgrade"):
        load(path)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(data=st.data())
def test_any_changed_byte_or_cut_is_noticed(saved, data):
    content = bytearray(saved.read_bytes())
    place = data.draw(st.integers(0, 150) | st.integers(0, len(content) - 1))
    if change := data.draw(st.just(0) | st.integers(1, 255)):
        content[place] ^= change
    else:
        del content[place:]
    saved.with_name("changed").write_bytes(content)
    with pytest.raises(InputError, match=r"damaged|not a skewsvm model|cut short|Upgrade"):
        load(saved.with_name("changed"))


def nodes(node):
    """Every dict in a document."""
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if type(node) is list else ():
        yield from nodes(child)


def rewrite(path, key, change):
    """Change what `key` first leads to, and give the file a true checksum."""
    document, stored = container.read_container(path)
    holder = next(node for node in nodes(document) if key in node)
    if isinstance(holder[key], dict) and holder[key].get("type") == "array":
        stored["new"] = change(stored[holder[key]["name"]].copy())
        holder[key] = {"type": "array", "name": "new"}
    else:
        holder[key] = change(holder[key])
    container.write_container(path, document, stored)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("indices", lambda a: a + 200, "column is out of range"),
        ("indices", lambda a: -a - 1, "column is out of range"),
        ("indptr", lambda a: np.r_[0, 10**6, a[2:]], "rows overlap"),
        ("coef", lambda a: a[1:], "coefficients"),
        ("coef", lambda a: a * np.nan, "coefficients"),
        ("minority", lambda _: 7, "machines miss a class"),
        ("centres", lambda _: "text", "Expansion.centres has the wrong type"),
        ("class", lambda _: "os.system", "does not have"),
        ("class", lambda _: "compare", "does not have"),
        ("state", lambda state: {**state, "predict": 1}, "not fitted state"),
        ("model", lambda _: [1], "no fitted model"),
    ],
)
def test_a_well_sealed_file_with_wrong_content_is_refused(key, change, message, path):
    save(SVC(C=50).fit(sparse.random(50, 200, 0.05, format="csr", random_state=0), y), path)
    rewrite(path, key, change)
    with pytest.raises(InputError, match=message):
        load(path)


@pytest.mark.parametrize(("key", "is_old"), [("scales_", True), ("means_", True), ("knots", False)])
def test_preprocessing_and_calibration_are_checked_too(key, is_old, saved, path):
    path.write_bytes((FOLDER / "table.skew" if is_old else saved).read_bytes())
    rewrite(path, key, lambda array: array[..., 1:])
    with pytest.raises(InputError, match="not a valid model file"):
        load(path)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
ARRAYS = arrays.arrays(
    st.sampled_from(["f8", "f4", "i8", "u1", "?"]), arrays.array_shapes(min_dims=0, min_side=0)
)
VALUES = st.recursive(
    SCALARS | ARRAYS | ARRAYS.map(np.transpose),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.text() | st.integers(), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(value=VALUES)
def test_plain_data_comes_back_with_its_types(value, saved):
    encoder, path = Encoder(), saved.with_name("value")
    container.write_container(path, encoder.encode(value, "value"), encoder.arrays)
    document, stored = container.read_container(path)
    decoded = Decoder(stored, None).decode(document)
    assert repr(decoded) == repr(value)
    np.testing.assert_equal(decoded, value)
