"""TableModel wherever scikit-learn takes a classifier, and `read_table`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import inspection, metrics
from sklearn.base import clone
from sklearn.calibration import CalibrationDisplay
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

from skewsvm import InputError, SkewSVMWarning, TableModel, load, read_table, save
from skewsvm.cli import main
from tests.releases.surface import mixed_rows

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")

X, Y = mixed_rows(240)
QUICK = {"space": {"C": [1.0]}, "inner_folds": 2}
OLD_FILE = Path(__file__).parents[1] / "releases/0.1.0/models/table-dec-2.skew"


@pytest.fixture(scope="module", params=["fitted", "from an old file"])
def model(request):
    return TableModel("dec", **QUICK).fit(X, Y) if request.param == "fitted" else load(OLD_FILE)


def test_a_clone_is_unfitted_and_can_be_cross_validated(model):
    with pytest.raises(NotFittedError):
        clone(model).predict(X)
    assert cross_val_score(clone(model), X, Y, cv=2, scoring="roc_auc").mean() > 0.85


def test_scorers_agree_with_the_scores(model):
    expected = metrics.roc_auc_score(Y == "fraud", model.score_samples(X))
    assert metrics.get_scorer("roc_auc")(model, X, Y) == pytest.approx(expected)
    assert model.score(X, Y) == np.mean(model.predict(X) == Y)
    flagged = model.predict_proba(X)[:, 0] > model.probability_threshold_
    assert (flagged == (model.predict(X) == "fraud")).all()


def test_inspection_finds_the_column_that_matters_and_its_direction(model):
    losses = inspection.permutation_importance(model, X, Y, scoring="roc_auc", random_state=0)
    assert X.columns[losses.importances_mean.argmax()] == "amount"
    full = X.dropna()
    curve = inspection.partial_dependence(model, full, ["amount"], grid_resolution=5)["average"][0]
    assert curve[0] > curve[-1] + 0.2  # the probability of "ok"
    levels = inspection.partial_dependence(model, full, ["plan"], categorical_features=["plan"])
    assert levels["grid_values"][0].tolist() == ["Gold Plus", "basic"]


def test_the_displays_draw(model):
    def axes():
        return Figure().add_subplot()

    shown = metrics.RocCurveDisplay.from_estimator(model, X, Y, pos_label="fraud", ax=axes())
    assert shown.roc_auc > 0.85
    shown = metrics.PrecisionRecallDisplay.from_estimator(model, X, Y, pos_label="fraud", ax=axes())
    assert shown.average_precision > 0.5
    shown = metrics.ConfusionMatrixDisplay.from_estimator(model, X, Y, ax=axes())
    assert shown.confusion_matrix.sum() == len(X)
    shown = CalibrationDisplay.from_estimator(model, X, Y, pos_label="fraud", ax=axes())
    assert shown.prob_true[-1] > shown.prob_true[0]


def test_shap_values_add_up_to_the_probability(model):
    """shap's own masker subtracts cells, so a table with text needs a masking function."""
    shap = pytest.importorskip("shap")

    def mask(kept, row):
        return pd.DataFrame(np.where(kept, row, X[:20]), columns=X.columns)

    explained = shap.Explainer(model.predict_proba, mask)(X[:2])
    total = explained.values.sum(axis=1) + explained.base_values
    np.testing.assert_allclose(total, model.predict_proba(X[:2]), atol=1e-6)


def test_its_own_parameters_can_be_searched_and_it_takes_any_classifier(tmp_path):
    grid = {"method": ["dec", LogisticRegression()], "drop": [None, ["amount", "age"]]}
    search = GridSearchCV(TableModel(**QUICK), grid, cv=2, scoring="roc_auc").fit(X, Y)
    assert search.best_params_["drop"] is None
    foreign = TableModel(LogisticRegression(), **QUICK).fit(X, Y)
    assert foreign.score(X, Y) > 0.75
    with pytest.raises(InputError, match="LogisticRegression"):
        save(foreign, tmp_path / "model.skew")


def test_weights_move_the_probabilities_and_zero_drops_a_row():
    rows, labels = mixed_rows(1200, seed=1)
    weight = np.where(labels == "fraud", 5.0, 1.0)
    heavy = TableModel("dec", **QUICK).fit(rows, labels, weight).predict_proba(rows)[:, 0]
    assert np.average(heavy, weights=weight) == pytest.approx(0.5, abs=0.03)
    kept = np.arange(240) < 200
    one, other = (TableModel("dec", **QUICK).fit(*a) for a in ((X, Y, kept), (X[kept], Y[kept])))
    np.testing.assert_allclose(one.score_samples(X), other.score_samples(X))


def test_python_and_the_command_line_read_and_fit_a_file_alike(tmp_path):
    data, path = tmp_path / "data.csv", tmp_path / "model.skew"
    days = pd.date_range("2024-01-13", periods=240).strftime("%d/%m/%Y")
    frame = X.assign(id=[f"C{k}" for k in range(240)], shop=np.arange(240) % 7, day=days, outcome=Y)
    frame.to_csv(data, index=False, sep=";", decimal=",")
    read, labels = read_table(data, categories=["shop"])
    assert list(read.columns) == list(frame.columns[:-1]) and labels.tolist() == Y.tolist()
    np.testing.assert_array_equal(read["amount"], X["amount"])
    assert (
        main(["fit", str(data), "--method", "dec", "--category", "shop", "--out", str(path)]) == 0
    )
    expected = load(path).predict_proba(read)
    np.testing.assert_allclose(TableModel("dec").fit(read, labels).predict_proba(read), expected)
    np.testing.assert_allclose(
        clone(load(path)).fit(frame.iloc[:, :-1], Y).predict_proba(read), expected
    )


def test_each_of_many_classes_gets_its_own_calibration_and_an_old_file_says_that_it_does_not():
    rows, labels = mixed_rows(600, classes=3)  # by size they are ok, fraud, error: not sorted
    chances = TableModel("dec", **QUICK).fit(rows, labels).predict_proba(rows)
    assert chances.mean(axis=0) == pytest.approx([1 / 6, 1 / 6, 2 / 3], abs=0.04)
    with pytest.warns(SkewSVMWarning, match="another's calibration"):
        load(OLD_FILE.with_name("table-plain-3.skew")).predict_proba(rows[:1])
