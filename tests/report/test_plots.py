import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

from skewsvm import (
    METHODS,
    SMOTESVC,
    SVC,
    GeneticSVC,
    InputError,
    make,
    plot_decision_boundary,
    plot_search_progress,
)
from skewsvm.report import model_plots
from tests.data import blobs

pytestmark = pytest.mark.usefixtures("figures")
X, Y = blobs(80, 16, shift=2)
THREE = np.where(X[:, 0] < -0.7, 2, Y)


@pytest.fixture(autouse=True)
def coarse_grid(monkeypatch):
    monkeypatch.setattr(model_plots, "_GRID_POINTS", 50)


def drawn(ax, label):
    found = [np.asarray(c.get_offsets()) for c in ax.collections if c.get_label() == label]
    return found[0] if found else np.zeros((0, 2))


def test_the_results_plots_show_the_results_and_keep_names_as_text(binary):
    selected = binary.results["selected"]
    (tn, fp), (fn, tp) = selected["confusion"]
    for plot, point in (
        (binary.plot_roc, [fp / (fp + tn), tp / (tp + fn)]),
        (binary.plot_precision_recall, [tp / (tp + fn), tp / (tp + fp)]),
        (binary.plot_methods, [selected["gmean"], 3]),
    ):
        assert plot().lines[-1].get_xydata()[0] == pytest.approx(point)
    observed = binary.plot_calibration().lines[-1].get_ydata()
    assert list(observed) == [band["observed"] for band in selected["calibration"]]
    ax = binary.plot_importance()
    ax.figure.canvas.draw()
    assert r"$\nosuchsymbol$ {{ 7*7 }}" in [text.get_text() for text in ax.get_yticklabels()]


def test_many_classes_get_a_curve_each_but_no_calibration(multiclass):
    with pytest.raises(InputError, match="there are 3"):
        multiclass.plot_calibration()
    assert len(multiclass.plot_roc().lines) == len(multiclass.plot_precision_recall().lines) == 3
    assert len(multiclass.plot_methods().get_yticklabels()) == 3


def test_the_line_is_the_boundary_and_the_rings_are_the_support_vectors():
    model = SVC().fit(X, Y)
    ax = plot_decision_boundary(model, X, Y)
    assert np.array_equal(drawn(ax, "Support vectors"), X[np.sort(model.support_)])
    line = next(c for c in ax.collections if hasattr(c, "levels")).get_paths()[0].vertices
    assert abs(model.decision_function(line)).max() < 0.02


def test_rows_behind_a_scaler_are_drawn_in_the_users_units():
    raw = pd.DataFrame(X * [1000, 0.01] + [5e4, 3], columns=["$a^$", "_b"])
    labels = np.array(["$x^$", "_y"])[Y]
    model = make_pipeline(StandardScaler(), SMOTESVC(random_state=0)).fit(raw, labels)
    ax = plot_decision_boundary(model, raw, labels)
    ax.figure.canvas.draw()
    expected = model[0].inverse_transform(model[1].synthetic_rows_)
    np.testing.assert_allclose(drawn(ax, "Synthetic rows"), expected)
    assert len(drawn(ax, "Support vectors")) == len(model[1]._machines[0].form.coef)


def test_rows_that_cannot_be_placed_are_left_out():
    bent = make_pipeline(QuantileTransformer(n_quantiles=50), SMOTESVC(random_state=0)).fit(X, Y)
    ax = plot_decision_boundary(bent, X, Y)
    scaled_again = bent[0].transform(drawn(ax, "Synthetic rows"))
    assert scaled_again == pytest.approx(np.asarray(bent[-1].synthetic_rows_), abs=0.02)
    mixed = make_pipeline(RBFSampler(n_components=5, random_state=0), SMOTESVC(random_state=0))
    ax = plot_decision_boundary(mixed.fit(X, Y), X, Y)
    assert not len(drawn(ax, "Synthetic rows")) and len(drawn(ax, "Support vectors"))
    foreign = plot_decision_boundary(LogisticRegression().fit(X, Y), X, Y)
    assert len(foreign.get_legend().get_texts()) == 2


def test_a_table_model_with_a_gap_and_a_sparse_matrix(quick_compare):
    table = pl.DataFrame({"a": [None, *X[1:, 0].tolist()], "b": X[:, 1]})
    model = quick_compare(table, Y, ["smote"]).model
    for rows in (table, table.select("b", "a"), table.to_numpy()):
        assert len(drawn(plot_decision_boundary(model, rows, Y), "Synthetic rows")) == 64
    matrix = sparse.csr_matrix(X)
    model = SVC().fit(matrix, THREE)
    rings = drawn(plot_decision_boundary(model, matrix, THREE), "Support vectors")
    assert len(rings) == len(model.support_)


@pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")
@pytest.mark.parametrize("name", METHODS)
def test_every_method_has_a_boundary(name):
    ax = plot_decision_boundary(make(name).fit(X, Y), X, Y)
    assert np.array_equal(drawn(ax, "Class '1'"), X[Y == 1])


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (SVC(), X, "not a fitted"),
        (SVC().fit(X, Y), np.hstack([X, X]), r"shape \(96, 4\)"),
        (SVC().fit(X, Y), X[:5], "y has 96"),
        (SVC().fit(X, Y), np.full(X.shape, "a"), "holds text"),
        (SVC(kernel="precomputed").fit(X @ X.T, Y), X, "precomputed"),
    ],
)
def test_what_cannot_be_drawn_is_refused(model, rows, message):
    with pytest.raises(InputError, match=message):
        plot_decision_boundary(model, rows, Y)


def test_search_progress_draws_the_history():
    model = make_pipeline(StandardScaler(), GeneticSVC(random_state=0)).fit(*blobs(150, 30))
    lines = [line.get_ydata() for line in plot_search_progress(model).lines]
    assert np.array_equal(np.transpose(lines), model[1].fitness_history_)
    assert len(plot_search_progress(GeneticSVC(random_state=0).fit(X, THREE)).lines) == 3
    with pytest.raises(InputError, match="no fitness history"):
        plot_search_progress(SVC().fit(X, Y))
