"""What the encoder learns from labels: real signals, never noise, and never a row's own label."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logit
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from skewsvm import TableEncoder, TableModel, compare
from skewsvm.tables.cross_fitting import make_cross_fit
from skewsvm.tables.effects import level_effects, make_outcome
from skewsvm.tables.factors import crossing_name
from skewsvm.tables.kinds import text as free_text
from skewsvm.tables.reading import parse_training_rows
from tests.tables.tables import draw_labels, noise_levels, noise_text, orders


def crossing_names(encodings):
    return [crossing_name(e.factors) for e in encodings if hasattr(e, "factors")]


def encoder(**settings):
    return TableEncoder(**settings).set_output(transform="pandas")


def outcome_of(y, weight=None):
    return make_outcome(y, 1, weight, make_cross_fit(y, None, None, np.random.RandomState(0)))


@pytest.mark.parametrize("weighted", [False, True])
def test_effects_are_the_posterior_means_of_a_known_beta_prior(weighted):
    rng = np.random.default_rng(0)
    codes = rng.integers(4000, size=60_000)
    y = (rng.random(60_000) < rng.beta(2, 8, 4000)[codes]).astype(int)
    weight = rng.uniform(0.99, 1.01, len(y)) * 50 if weighted else None
    outcome = outcome_of(y, weight)
    effects = level_effects(codes, 4000, outcome)
    for row, lent in ((-1, slice(None)), (3, outcome.cross_fit.folds != 3)):
        hits, rows = (np.bincount(codes[lent], values, 4000) for values in (y[lent], None))
        assert_allclose(effects[row], logit((hits + 2) / (rows + 10)) - logit(0.2), atol=0.08)


def test_weights_move_a_levels_rate():
    y = np.tile([1, 0], 3000)
    codes = np.repeat(np.arange(6), 1000)
    weight = np.where(y == 1, np.array([3, 3, 3, 1, 1, 1])[codes], 2.0)
    effects = level_effects(codes, 6, outcome_of(y, weight))[-1]
    assert_allclose(effects, np.log([1.5] * 3 + [0.5] * 3), atol=0.02)


def test_the_weights_of_words_are_those_of_ridge_regression(monkeypatch):
    monkeypatch.setattr(free_text, "_STEPS", 40)
    rng = np.random.default_rng(0)
    rows = sparse.random(300, 40, 0.1, format="csr", random_state=0)
    lent, residuals = rng.integers(3, size=(300, 2)).astype(float), rng.normal(size=(300, 2))
    for weights, weight, target in zip(
        free_text._ridge(rows, lent, residuals).T, lent.T, residuals.T, strict=True
    ):
        peer = Ridge(free_text._RIDGE, fit_intercept=False).fit(rows.toarray(), target, weight)
        assert_allclose(weights, peer.coef_, atol=1e-8)


def noise_table(rows, rng):
    columns = {f"c{levels}": noise_levels(rows, levels, rng) for levels in (8, 40, 300, 700)}
    return pd.DataFrame({**columns, "text": noise_text(rows, rng)})


@pytest.mark.parametrize("weights", ["none", "uneven", "balanced"])
def test_noise_gets_next_to_no_weight(weights):
    rng = np.random.default_rng(0)
    X, variances = parse_training_rows(noise_table(2000, rng))[0], []
    for _ in range(6):
        y = draw_labels(np.full(2000, -2.5), rng)
        weight = {"none": None, "uneven": rng.lognormal(size=2000), "balanced": 1 + 11 * y}[weights]
        fitted = TableEncoder()
        variances.append(fitted.fit_transform(X, y, weight).var(axis=0).mean())
        assert not crossing_names(fitted.encodings_)
    assert np.mean(variances) < 0.01  # a number column has 1


def test_levels_of_one_rate_carry_no_inverse_signal():
    """Plain out-of-fold means would tell each row's label from what its level's others lack."""
    X = pd.DataFrame({"pair": [f"p{i // 4}" for i in range(1200)]})
    assert not encoder().fit_transform(X, np.tile([1, 0, 0, 0], 300))["pair rate"].any()


@pytest.mark.parametrize("rare", [1, 3, 7])
def test_a_column_without_evidence_is_exactly_zero_and_is_listed_so(rare):
    X, fitted = pd.DataFrame({"c": [f"c{i // 97}" for i in range(970)]}), encoder()
    assert not fitted.fit_transform(X, np.arange(970) % 97 < rare)["c rate"].any()
    assert fitted.describe()["use"][0] == "no weight: no link to the labels"


@pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")
def test_noise_neither_invents_skill_nor_shifts_the_threshold():
    rng = np.random.default_rng(1)
    X = noise_table(5000, rng).assign(signal=rng.normal(size=5000))
    y = draw_labels(2 * X["signal"].to_numpy() - 3.3, rng)
    noisy, clean = (TableModel("dec").fit(rows[:800], y[:800]) for rows in (X, X[["signal"]]))
    assert (noisy.predict(X[800:]) == clean.predict(X[800:])).mean() > 0.95
    result = compare(
        X[:800].drop(columns="signal"),
        y[:800],
        methods=["dec"],
        folds=3,
        references=False,
        n_jobs=1,
    )
    held = result.held_out
    assert abs(roc_auc_score(held["actual"], held["score_dec"]) - 0.5) < 0.1


def test_training_rows_and_later_rows_look_alike():
    X, y = orders(6000)
    fitted = encoder()
    own, later = fitted.fit_transform(X[:3000], y[:3000]), fitted.transform(X[3000:])
    for name in ("shop rate", "remark words", "placed hour rate", "plan x channel rate"):
        assert own[name].std() == pytest.approx(later[name].std(), rel=0.1)
        skill = roc_auc_score(y[3000:], later[name])
        assert skill > 0.58
        assert roc_auc_score(y[:3000], own[name]) == pytest.approx(skill, abs=0.05)


@pytest.mark.parametrize("grouped", [False, True])
def test_under_times_a_row_is_encoded_from_earlier_labels_only(grouped):
    X, y = orders()
    times = X["placed"].dt.normalize()
    late = (times >= times.median()).to_numpy()
    changed = np.where(late, np.random.default_rng(0).permutation(y), y)
    groups = np.arange(len(y)) % 50 if grouped else None
    first, second = (
        encoder(crossings=False).fit_transform(X, labels, groups=groups, times=times)
        for labels in (y, changed)
    )
    # Which parts of a date get a column is decided on all rows, as crossings are.
    assert all(name.startswith("placed ") for name in set(first) ^ set(second))
    first, second = first.align(second, join="inner", axis=1)
    unchanged = times <= times[late].min()  # rows of one time do not see each other either
    assert first["shop rate"][unchanged].any()
    assert_allclose(first[unchanged], second[unchanged], atol=1e-9)
    assert not np.allclose(first[~unchanged], second[~unchanged])


@pytest.mark.parametrize("timed", [False, True])
def test_no_row_borrows_from_its_own_group_or_time(timed):
    rng = np.random.RandomState(0)
    groups, times = rng.randint(40, size=300), rng.randint(25, size=300)
    plan = make_cross_fit(rng.randint(2, size=300), groups, times if timed else None, rng)
    lends = plan.lends[np.ix_(plan.folds, plan.folds)] > 0
    assert lends.mean() > 0.25
    assert not lends[groups[:, None] == groups].any()
    assert not (timed and lends[times[:, None] <= times].any())


def test_a_column_that_only_names_the_group_gives_no_skill():
    rng = np.random.default_rng(0)
    groups = rng.integers(100, size=1500)
    X, y = pd.DataFrame({"patient": [f"p{group}" for group in groups]}), groups < 15
    assert roc_auc_score(y, encoder().fit_transform(X, y)["patient rate"]) > 0.99
    assert_allclose(encoder().fit_transform(X, y, groups=groups)["patient rate"], 0, atol=1e-9)


def test_a_levels_count_matters_where_rare_levels_are_risky():
    rng = np.random.default_rng(0)
    rare = rng.random(2000) < 0.3
    X = pd.DataFrame({"host": [f"h{i if one else i % 5}" for i, one in enumerate(rare)]})
    fitted = encoder().fit(X, draw_labels(3 * rare - 4.0, rng))
    common, unseen = fitted.transform(pd.DataFrame({"host": ["h1", "new"]}))["host count"]
    assert unseen > common + 2


def test_whole_numbers_get_rates_only_if_their_order_hides_the_effect():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.integers(12, size=3000) for name in ("code", "visits")})
    y = draw_labels((2 * (X["code"] % 3 == 0) + 0.3 * X["visits"] - 4.5).to_numpy(), rng)
    assert list(encoder().fit_transform(X, y)) == ["code", "visits", "code rate"]


def test_a_pair_is_found_and_crossed_again():
    rng = np.random.default_rng(0)
    sizes = {"month": 12, "day": 28, "port": 3, "gate": 6, "crew": 20}
    X = pd.DataFrame({name: rng.integers(size, size=30_000) for name, size in sizes.items()})
    X["load"] = rng.normal(size=30_000)
    storms = rng.normal(size=(12, 28, 1)) + rng.normal(size=(12, 28, 3))
    y = draw_labels(storms[X["month"], X["day"], X["port"]] + X["load"].to_numpy() - 2.5, rng)
    found = crossing_names(encoder().fit(X, y).encodings_)
    assert found == ["month x day", "month x day x port"]
    assert not crossing_names(encoder(crossings=False).fit(X, y).encodings_)


def test_an_unseen_combination_adds_nothing():
    X, y = orders()
    encoded = encoder().fit(X, y).transform(X[:3].assign(plan="z"))
    assert_array_equal(encoded["plan x channel rate"], 0)


def test_the_terms_of_a_text_are_bounded(monkeypatch):
    monkeypatch.setattr("skewsvm.tables.kinds.text._MOST_TERMS", 50)
    X, y = orders()
    (words,) = TableEncoder().fit(X[["remark"]], y).encodings_
    assert len(words.terms) == 50
    assert words.terms[words.weights.argmax()] == "refund"


def test_written_times_are_ordered_as_dates():
    X, y = orders()
    days = X["placed"].dt.normalize()
    written, typed = (
        encoder().fit_transform(X[["shop"]], y, times=times)
        for times in (days.dt.strftime("%d/%m/%Y"), days)
    )
    assert_array_equal(written, typed)


def test_a_level_that_only_turns_a_numbers_effect_is_not_lost():
    rng = np.random.default_rng(0)
    codes, dose = rng.integers(8, size=700), rng.normal(size=700)
    X = pd.DataFrame({"ward": [f"w{code}" for code in codes], "dose": dose})
    y = draw_labels(2 * dose * (-1.0) ** codes - 2.5, rng)
    assert crossing_names(encoder().fit(X, y).encodings_) == ["ward x dose"]
