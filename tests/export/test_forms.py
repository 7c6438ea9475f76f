"""Every fitted form and kernel, as a graph, gives the scores that the estimator gives."""

import pkgutil
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_classification

import skewsvm
from skewsvm import SVC, HistoryEncoder, InputError, SkewSVMWarning, make
from skewsvm.core.forms import Form
from skewsvm.core.kernels import NAMED_KERNELS
from skewsvm.export import encodings, forms
from skewsvm.export.conversion import convert
from skewsvm.methods.auto.blend import ClassBlend, ColumnView
from skewsvm.persistence.classes import STORED_CLASSES
from skewsvm.tables.encodings import Encoding
from skewsvm.tables.factors import Factor
from tests.export.running import assert_agrees, run
from tests.releases.surface import rows_file

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")

RELEASES = Path(__file__).parents[1] / "releases"
# The encoder is no classifier. The models of every kind of column are in test_words.py.
OLD_MODELS = [
    path
    for path in sorted(RELEASES.glob("*/models/*.skew"))
    if not re.search("Sampler|Encoder|kinds-", path.stem)
]


def rows(*shares):
    X, y = make_classification(
        400,
        5,
        n_informative=4,
        n_redundant=0,
        n_classes=len(shares),
        weights=list(shares),
        random_state=0,
    )
    return X[:150], y[:150], X[150:]


X, Y, LATER = rows(0.8, 0.2)


def test_every_stored_form_and_encoding_has_a_converter():
    stored = [pkgutil.resolve_name(f"skewsvm.{place}") for place in STORED_CLASSES.values()]
    needed = {
        c for c in stored if issubclass(c, Form | ClassBlend | ColumnView | Encoding | Factor)
    }
    needed |= {c for c in stored if any(hasattr(c, m) for m in ("apply", "codes", "is_sparse"))}
    needed -= {HistoryEncoder}  # A graph has no memory, and takes its columns as inputs.
    assert needed == {*forms.CONVERTERS, *encodings.CONVERTERS}


@pytest.mark.parametrize("path", OLD_MODELS, ids=lambda path: path.stem)
def test_every_model_file_of_a_release(path):
    model = skewsvm.load(path)
    frame = pd.read_csv(rows_file(path))
    if getattr(model, "history_", None) is not None:
        history = model.history_.set_output(transform="pandas").transform(frame)
        probabilities = run(model, frame.join(history))[1]
        written = pd.read_csv(path.with_suffix(".csv"))
        np.testing.assert_allclose(probabilities, written["probability"], atol=1e-3)
    elif len(model.classes_) > 2 and isinstance(model, skewsvm.TableModel):
        # The graph gives the probabilities that `skewsvm predict` wrote, which were the right ones.
        written = pd.read_csv(path.with_suffix(".csv"))
        labels, probabilities = run(model, frame)
        assert labels.tolist() == written["label"].tolist()
        np.testing.assert_allclose(probabilities, written.filter(like="probability_"), atol=1e-3)
    else:
        assert_agrees(model, frame if hasattr(model, "feature_names_in_") else frame.to_numpy())


@pytest.mark.parametrize("kernel", NAMED_KERNELS)
@pytest.mark.parametrize("method", ["dec", "neural-gas"])
def test_every_kernel(method, kernel):
    assert_agrees(make(method, kernel=kernel, gamma=0.1, coef0=-0.5).fit(X, Y), LATER)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("hkme", {"fusion": "qda"}),
        ("hkme", {"fusion": "product"}),
        ("smoteboost", {"voting": "soft", "n_estimators": 3}),
        ("density-knn", {}),
        ("density-knn", {"n_neighbors": 500}),
        ("under-boost", {}),
        ("rareboost", {}),
        ("auto", {"n_folds": 2}),
    ],
)
def test_fitted_forms(method, params):
    model = make(method, **params)
    model.set_params(**{"random_state": 0} if "random_state" in model.get_params() else {})
    assert_agrees(model.fit(X, Y), LATER)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("cba", {}),
        ("cba", {"distance": "l1"}),
        ("cba", {"kernel": "poly", "coef0": 1.0}),
        ("kba", {"kernel": "laplacian"}),
    ],
)
def test_stretched_kernels(method, params):
    model = make(method, max_rounds=2, validation_fraction=None, **params).fit(X, Y)
    assert len(model._machines[0].form.stretches) == 2
    assert_agrees(model, LATER)


def test_rows_that_stand_for_several_neighbours():
    weights = np.random.default_rng(0).integers(1, 6, len(Y))
    assert_agrees(make("density-knn").fit(X, Y, weights), LATER, 1e-9)


def test_neighbours_that_tie_get_a_warning():
    with pytest.warns(SkewSVMWarning, match="equally near"):
        convert(make("density-knn").fit(X.round(), Y))


def test_unscaled_columns_keep_their_precision():
    def spread(rows):
        return rows + 1e9 * (np.arange(len(rows)) % 3)[:, None]

    assert_agrees(SVC(gamma=0.2, tol=1e-8).fit(spread(X), Y), spread(LATER), 1e-5)


@pytest.mark.parametrize("method", ["plain", "auto"])
def test_sparse_training_rows(method):
    wide = sp.random(300, 1200, density=0.01, format="csr", random_state=0)
    y = np.asarray(wide[:, :200].sum(axis=1)).ravel() > 1.5
    assert_agrees(make(method, random_state=0).fit(wide[:150], y[:150]), wide[150:].toarray())


@pytest.mark.parametrize("labels", [["b", "a"], [5, 9], [True, False], [2.0, 1.0]], ids=str)
@pytest.mark.parametrize("probability", [False, True])
def test_labels_keep_their_type_and_the_rare_class_its_direction(labels, probability):
    model = SVC(probability=probability, random_state=0).fit(X, np.array(labels)[Y])
    assert_agrees(model, LATER)
    found, values = run(model, LATER)
    assert type(found.tolist()[0]) is type(labels[0])
    assert values[found == labels[1]].min() > values[found == labels[0]].max()


@pytest.mark.parametrize(
    "params", [{}, {"break_ties": True}, {"probability": True, "random_state": 0}], ids=str
)
def test_many_classes_and_their_tied_votes(params):
    X, y, later = rows(0.4, 0.15, 0.25, 0.2)
    model = SVC(kernel="linear", **params).fit(X, y)
    assert (model.decision_function(later).round().max(axis=1) < 3).any()
    assert_agrees(model, later)


@pytest.mark.parametrize(
    ("kernel", "train", "word"),
    [(lambda a, b: a @ b.T, X, "a function"), ("precomputed", X @ X.T, "precomputed")],
)
def test_a_kernel_without_a_formula_is_refused(kernel, train, word):
    with pytest.raises(InputError, match=f"kernel is {word}.*such as 'rbf'"):
        convert(SVC(kernel=kernel).fit(train, Y))


def test_a_subclass_that_scores_in_its_own_way_is_refused():
    class Contrary(SVC):
        def predict(self, X):
            return 1 - super().predict(X)

    with pytest.raises(InputError, match="Contrary cannot be exported"):
        convert(Contrary().fit(X, Y))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_gap_stops_a_model_that_cannot_fill_it(value):
    with pytest.raises(Exception, match="no way to fill a gap"):
        run(SVC().fit(X, Y), np.array([[0, 0, value, 0, 0]]))
