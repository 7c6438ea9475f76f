"""`explain`, against Shapley values that are worked out from `predict_proba` alone."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, logit

from skewsvm import AutoSVC, InputError, TableModel, load, save
from skewsvm.table_model.saved import predictor_of
from skewsvm.tables.dataset import dataset_from_arrays
from tests.table_model.trained import train

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")
OLD = Path(__file__).parents[1] / "releases" / "0.1.0"


def mixed(rows=2500):
    """Town and shift matter only together."""
    rng = np.random.default_rng(0)
    town, shift = rng.integers(12, size=(2, rows))
    X = pd.DataFrame(
        {
            "amount": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "town": [f"t{j}" for j in town],
            "shift": [f"s{j}" for j in shift],
            "noise": rng.normal(size=rows),
        }
    )
    odds = -3.5 + X["amount"].fillna(0) + 5 * (town == shift)
    return X, np.where(rng.random(rows) < expit(odds), "bad", "good")


@pytest.fixture(scope="module")
def crossed():
    X, y = mixed()
    model = train(dataset_from_arrays(X, y))
    assert any(len(sources) == 2 for sources in model.encoder_.output_sources_)
    return model, X


def log_odds(model, rows, label=None):
    position = model.classes_.tolist().index(label or model.pos_label_)
    return logit(model.predict_proba(rows)[:, position])


def by_every_order(model, row, background):
    """The definition: the mean, over all orders of the columns, of what each one adds."""
    names, worth = list(background.columns), {}
    totals, orders = dict.fromkeys(names, 0.0), list(permutations(names))
    for order in orders:
        known = [frozenset(order[:count]) for count in range(len(names) + 1)]
        for subset in set(known) - set(worth):
            worth[subset] = log_odds(model, background.assign(**row[list(subset)])).mean()
        for name, before, after in zip(order, known, known[1:], strict=False):
            totals[name] += (worth[after] - worth[before]) / len(orders)
    return [*totals.values(), worth[frozenset()]]


def test_few_columns_get_exact_shapley_values_and_crossed_ones_share_credit(crossed):
    model, X = crossed
    background = X.iloc[model.background_.sample_indices]
    paired = X["town"].str[1:] == X["shift"].str[1:]
    rows = pd.concat([X[paired][:2], X[X["amount"].isna()][:1]])
    found = model.explain(rows)
    assert list(found.columns) == [*X.columns, "(baseline)"] and found.index.equals(rows.index)
    expected = [by_every_order(model, row, background) for _, row in rows.iterrows()]
    np.testing.assert_allclose(found, expected, atol=1e-8)
    shares = model.explain(X[paired][:60]).mean()
    assert min(shares["town"], shares["shift"]) > 0.4 * (shares["town"] + shares["shift"]) > 0.8


def test_shap_agrees_on_a_background_of_the_users_own():
    shap = pytest.importorskip("shap")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5))
    model = train(dataset_from_arrays(X, (X[:, 0] * X[:, 1] + X[:, 2] > 1.5).astype(int)))

    def masker(kept, row):
        return np.where(kept, row, X[:10])

    expected = shap.explainers.Exact(lambda rows: log_odds(model, rows), masker)(X[20:23])
    found = model.explain(X[20:23], background=X[:10]).to_numpy()
    np.testing.assert_allclose(found[:, :-1], expected.values, atol=1e-8)
    np.testing.assert_allclose(found[:, -1], expected.base_values, atol=1e-8)


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(1200, 20)), columns=[f"x{j}" for j in range(20)])
    y = rng.random(len(X)) < expit(-3.5 + 2 * X["x3"] - 2 * X["x11"])
    return TableModel("dec", params={"C": 1.0, "gamma": 0.01}).fit(X, y), X


def test_planted_signals_lead_with_their_signs(wide):
    model, X = wide
    found = model.explain(X[:100])
    assert set(found.iloc[:, :-1].abs().mean().nlargest(2).index) == {"x3", "x11"}
    assert found["x3"].corr(X["x3"]) > 0.9 and found["x11"].corr(X["x11"]) < -0.9
    np.testing.assert_allclose(found.sum(axis=1), log_odds(model, X[:100], True), atol=1e-9)
    assert found["(baseline)"][0] == pytest.approx(log_odds(model, X, True).mean(), abs=0.15)


def test_a_row_is_explained_alike_alone_in_company_and_after_saving(wide, tmp_path):
    model, X = wide
    save(model, tmp_path / "m.skew")
    together = model.explain(X[:40]).to_numpy()
    np.testing.assert_array_equal(load(tmp_path / "m.skew").explain(X[39:9:-1]), together[39:9:-1])
    np.testing.assert_array_equal(model.explain(X.iloc[7].to_dict()), together[7:8])
    assert model.explain(X[:0]).shape == (0, 21)


def test_another_base_rate_moves_the_baseline_alone(wide):
    model, X = wide
    change = model.adjusted(prevalence=0.5).explain(X[:3]) - model.explain(X[:3])
    np.testing.assert_allclose(change, [[0] * 20 + [-logit(model.prevalence_)]] * 3, atol=1e-9)


def test_many_classes_explain_the_rarest_or_the_one_asked_for():
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.where(X[:, 0] > 1.4, "rare", np.where(X[:, 1] > 0.3, "a", "z"))
    model = train(dataset_from_arrays(X, y))
    for label, column in ((None, "column_1"), ("a", "column_2")):
        found = model.explain(X[y == (label or "rare")][:10], label=label)
        expected = log_odds(model, X[y == (label or "rare")][:10], label or "rare")
        np.testing.assert_allclose(found.sum(axis=1), expected, atol=1e-6)
        assert found.mean().idxmax() == column
    with pytest.raises(InputError, match="label='b' is not one of the labels"):
        model.explain(X, label="b")


def test_sparse_rows_credit_only_the_columns_that_they_fill():
    X = sparse.random(400, 200, 0.03, "csr", random_state=0).tolil()
    X[:50, 17] = 1.0
    X[3] = 0
    X, y = X.tocsr(), np.arange(400) < 50
    model = train(dataset_from_arrays(X, y))
    found = model.explain(X[:6])
    np.testing.assert_allclose(found.sum(axis=1), log_odds(model, X[:6], True), atol=1e-8)
    assert not found.to_numpy()[:, :-1][X[:6].toarray() == 0].any()
    assert found.mean().idxmax() == "column_18"


def test_a_heavy_part_of_the_rows_fills_the_background():
    X, y = mixed(600)
    weight = np.where(X["noise"] > 0, 15.0, 1.0)
    model = train(dataset_from_arrays(X, y, sample_weight=weight))
    assert (X["noise"].iloc[model.background_.sample_indices] > 0).mean() > 0.85


def test_every_fitted_form_in_the_first_releases_files_is_explained():
    for path in (OLD / "models").glob("*.skew"):
        if path.stem.endswith("Sampler") or path.stem == "table-auto-3":  # slow, and no new form
            continue
        model = predictor_of(load(path), path)
        rows = pd.read_csv(OLD / ("mixed.csv" if "table" in path.stem else "numeric.csv"))[:3]
        found = model.explain(rows, None, None)
        _, scores, probabilities = model.score(rows)
        expected = scores if probabilities is None else logit(probabilities)
        if expected.ndim == 2:
            expected = expected[:, model.classes.tolist().index(model.rare_label)]
        np.testing.assert_allclose(found.sum(axis=1), expected, atol=1e-6, err_msg=path.stem)
        assert found.iloc[:, :-1].to_numpy().any(), path.stem


def test_an_auto_svc_of_the_first_release_explains_itself():
    model, rows = load(OLD / "models" / "AutoSVC.skew"), pd.read_csv(OLD / "numeric.csv")[:3]
    np.testing.assert_allclose(model.explain(rows).sum(axis=1), log_odds(model, rows), atol=1e-8)


@pytest.mark.parametrize("columns", [["amount", "town", "shift"], ["noise"]])
def test_auto_svc_explains_itself_and_keeps_its_probabilities_on_the_command_line(
    columns, tmp_path
):
    X, y = mixed(300)
    model = AutoSVC(n_folds=2, random_state=0).fit(X := X[columns], y)
    found = model.explain(X[:2])
    background = X.iloc[model.background_.sample_indices]
    expected = [by_every_order(model, row, background) for _, row in X[:2].iterrows()]
    np.testing.assert_allclose(found, expected, atol=1e-8)
    save(model, tmp_path / "m.skew")
    saved = predictor_of(load(tmp_path / "m.skew"), "m.skew")
    pd.testing.assert_frame_equal(saved.explain(X[:2], None, None), found)
    np.testing.assert_allclose(saved.score(X).probabilities, model.predict_proba(X)[:, 0])
    assert saved.decision.probability_threshold == model.probability_threshold_
    assert saved.prevalence == pytest.approx(np.mean(y == "bad"))
