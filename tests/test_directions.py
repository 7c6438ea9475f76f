"""Declared directions hold for every row and value, by every way in and out."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score

from skewsvm import AutoSVC, InputError, TableModel, compare, load, save
from skewsvm.cli import main
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import difference_interval
from skewsvm.report.page import render_page
from tests.export.running import feed, session_of

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")

GRADES = ["b", "c", "a", "worst"]  # in neither the alphabet's order nor that of the rows
DIRECTIONS = {"debt": 1, "income": -1, "calls": 1, "late": 1, "grade": 1, "opened": -1}
FAR = [-1e300, -1e6, 1e6, 1e300]
SWEEPS = {
    "debt": np.sort([*np.linspace(-4, 4, 41), *FAR]),
    "income": np.sort([*np.linspace(-4, 4, 41), *FAR]),
    "calls": np.arange(-2, 12, 0.5),
    "late": ["no", "YES"],
    "grade": GRADES,
    "opened": ["1950-01-01", *pd.date_range("2020-01-01", periods=30, freq="13D").astype(str)],
}
QUICK = {"inner_folds": 2}


def loans(rows=1200, seed=0):
    """Each declared column also acts against its direction somewhere, to tempt the model."""
    rng = np.random.default_rng(seed)
    debt, income, age = rng.standard_normal((3, rows))
    calls, days, grade = (rng.integers(count, size=rows) for count in (9, 365, 3))
    late, shop = rng.random(rows) < 0.3, rng.integers(6, size=rows)
    odds = debt + 1.5 * np.sin(3 * debt) - income + 0.5 * income**2 + 1.5 * (calls % 2) + age**2 / 2
    odds += np.where(shop < 2, -2, 2) * late + 1.5 * (grade == 1) + 2 * (days // 61 % 2) - 6.5
    X = pd.DataFrame(
        {
            "age": age,
            "shop": np.array(list("uvwxyz"))[shop],
            "debt": np.where(rng.random(rows) < 0.1, np.nan, debt),
            "income": income,
            "calls": calls,
            "late": np.where(rng.random(rows) < 0.05, None, np.where(late, "yes", "no")),
            "grade": pd.Categorical.from_codes(grade, GRADES, ordered=True),
            "opened": (np.datetime64("2020-01-01") + days).astype(str),
        }
    )
    return X, np.where(rng.random(rows) < expit(odds), "bad", "good")


def steps(probability, rows, name, sign, values=None):
    """Each row's changes as one column rises, turned so that a reversal is below 0."""
    values = SWEEPS[name] if values is None else values
    swept = pd.concat([rows.assign(**{name: value}) for value in values])
    return sign * np.diff(probability(swept).reshape(len(values), -1), axis=0)


def of_rare_class(model):
    return lambda rows: model.predict_proba(rows)[:, list(model.classes_).index(model.pos_label_)]


def assert_directions_hold(probability, rows, directions=DIRECTIONS, rounding=0.0):
    changes = {name: steps(probability, rows, name, sign) for name, sign in directions.items()}
    assert {name: c.min() for name, c in changes.items() if c.min() < -rounding} == {}
    assert changes["debt"].sum(axis=0).mean() > 0.1  # and not by ignoring the column


@pytest.fixture(scope="module")
def model():
    return TableModel(monotonic_cst=DIRECTIONS, **QUICK).fit(*loans())


@pytest.fixture(scope="module")
def later():
    X = loans(60, seed=1)[0]
    return X.assign(shop=X["shop"].mask(X.index < 5, "new"), age=X["age"].mask(X.index > 55))


def test_without_directions_these_rows_reverse_in_every_column(later):
    probability = of_rare_class(TableModel(**QUICK).fit(*loans()))
    worst = {name: steps(probability, later, name, sign).min() for name, sign in DIRECTIONS.items()}
    assert max(worst.values()) < -1e-3, worst


def test_no_row_reverses_at_any_value_and_the_model_still_ranks(model, later):
    assert model.pos_label_ == model.classes_[0]
    assert_directions_hold(of_rare_class(model), later)
    X, y = loans(2000, seed=2)
    assert roc_auc_score(y == "bad", model.score_samples(X)) > 0.75


def test_rows_scored_alone_do_not_reverse(model, later):
    def one_by_one(rows):
        return np.concatenate([of_rare_class(model)(row) for row in rows.to_dict("records")])

    assert_directions_hold(one_by_one, later[:3])


def test_they_hold_after_adjusting_and_saving(model, later, tmp_path):
    save(model.adjusted(prevalence=0.4, threshold=0.3), tmp_path / "m.skew")
    loaded = load(tmp_path / "m.skew")
    assert clone(loaded).monotonic_cst == DIRECTIONS
    assert_directions_hold(of_rare_class(loaded), later)
    assert_directions_hold(lambda rows: 1.0 * (loaded.predict(rows) == "bad"), later)


def test_they_hold_in_onnx(model, later):
    session = session_of(model)

    def probability(rows):
        return session.run(["probability"], feed(session, rows))[0]

    np.testing.assert_allclose(probability(later), of_rare_class(model)(later), atol=1e-3)
    assert_directions_hold(probability, later, rounding=1e-12)


def test_reasons_sum_to_the_log_odds_and_follow_the_direction(model, later):
    rows = pd.concat([later[:1].assign(income=value) for value in (-2.0, 0.0, 2.0)])
    reasons = model.explain(rows)
    np.testing.assert_allclose(expit(reasons.sum(axis=1)), of_rare_class(model)(rows), atol=1e-6)
    assert reasons["income"].is_monotonic_decreasing


def test_a_directed_column_has_one_output_and_a_flag_for_missing(model):
    outputs = dict(model.encoder_.describe()["column", "outputs"].rows())
    gaps = {"debt": ["debt missing"], "late": ["late missing"]}
    assert {n: outputs[n] for n in DIRECTIONS} == {n: [n, *gaps.get(n, [])] for n in DIRECTIONS}


def test_a_missing_cell_gets_the_risk_of_its_own_rows():
    rng = np.random.default_rng(0)
    x, missing = rng.standard_normal(1000), rng.random(1000) < 0.1
    y = rng.random(1000) < np.where(missing, 0.7, expit(x - 3))
    model = AutoSVC(monotonic_cst=[1], n_folds=2, random_state=0)
    model.fit(np.where(missing, np.nan, x)[:, None], y)
    low, high, unknown = model.predict_proba([[-1.0], [1.5], [np.nan]])[:, 1]
    assert low < 0.05 < high < 0.4 and unknown == pytest.approx(0.7, abs=0.15)


@pytest.mark.parametrize("labels", [("a", "b"), ("b", "a")])
@pytest.mark.parametrize("pos_label", [None, "common"])
def test_the_direction_is_that_of_the_positive_class_wherever_it_stands(labels, pos_label):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 2))
    y = np.array(labels)[1 * (rng.random(400) < expit(2 * X[:, 1] - 2.5))]
    sign, positive = (1, labels[1]) if pos_label is None else (-1, labels[0])
    model = AutoSVC(monotonic_cst=[0, sign], pos_label=pos_label and positive, n_folds=2)
    model.set_params(random_state=0).fit(X, y)
    line = np.column_stack([np.zeros(50), np.linspace(-3, 3, 50)])
    rises = sign * np.diff(model.predict_proba(line)[:, list(model.classes_).index(positive)])
    assert rises.min() >= 0 and rises.sum() > 0.7


@pytest.mark.parametrize("signs", [[1, 1], [-1, -1], np.array([-1, 0])])
def test_every_column_may_be_directed_even_against_the_rows(signs):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 2))
    y = rng.random(500) < expit(2 * X.sum(axis=1) - 3)
    model = AutoSVC(monotonic_cst=signs, n_folds=2, random_state=0).fit(X, y)
    grid = np.stack(np.meshgrid(*[np.linspace(-4, 4, 20)] * 2, indexing="ij"), axis=-1)
    surface = model.predict_proba(grid.reshape(-1, 2))[:, 1].reshape(20, 20)
    assert all((sign * np.diff(surface, axis=j)).min() >= 0 for j, sign in enumerate(signs))
    if signs[0] > 0:
        assert np.abs(model.predict_proba(X)[:, 1] - expit(2 * X.sum(axis=1) - 3)).mean() < 0.04


def test_a_directed_column_may_count_for_some_rows_only():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 3))
    y = rng.random(2000) < expit(3 * X[:, 0].clip(0) * (X[:, 1] > 0) - 2.5)
    model = AutoSVC(monotonic_cst=[1, 0, 0], n_folds=2, random_state=0).fit(X, y)
    chances = model.predict_proba([[-1, -1, 0], [1.5, -1, 0], [-1, 1, 0], [1.5, 1, 0]])[:, 1]
    assert chances == pytest.approx(expit([-2.5, -2.5, -2.5, 2]), abs=0.1)
    grid = np.stack(np.meshgrid(*[np.linspace(-4, 4, 25)] * 3, indexing="ij"), axis=-1)
    assert np.diff(model.decision_function(grid.reshape(-1, 3)).reshape(25, -1), axis=0).min() >= 0


def test_no_history_column_reads_a_directed_number():
    """A small amount beside the card's usual one marks the rare class, so history would reverse."""
    rng = np.random.default_rng(0)
    card = rng.integers(30, size=1500)
    usual = rng.standard_normal(1500)
    X = pd.DataFrame({"t": np.arange(1500), "card": card, "debt": 3.0 * card + usual})
    y = rng.random(1500) < expit(-3 * usual - 4)
    options = {"time": "t", "entities": ["card"], **QUICK}
    free, bound = (
        TableModel(monotonic_cst=given, **options).fit(X[:1400], y[:1400])
        for given in (None, {"debt": 1})
    )
    values = np.linspace(0, 90, 10)

    def worst(model):
        chances = [of_rare_class(model)(X[1400:].assign(debt=value)) for value in values]
        return np.diff(chances, axis=0).min()

    assert worst(free) < -0.1 and worst(bound) >= 0
    for name, role in (("t", "time"), ("card", "entity")):
        with pytest.raises(InputError, match=f"is the {role}, so it takes no direction"):
            TableModel(monotonic_cst={name: 1}, **options).fit(X, y)
    X = X.assign(month=X["t"] // 125 + 1, day=X["t"] % 125 // 5 + 1)
    with pytest.raises(InputError, match="is the time part, so it takes no direction"):
        TableModel(monotonic_cst={"month": 1}, time=["month", "day"]).fit(X, y)


def test_a_column_that_is_constant_in_an_array_changes_nothing():
    X = np.random.default_rng(0).standard_normal((200, 2)) * [1, 0]
    model = AutoSVC(monotonic_cst=[0, 1], n_folds=2, random_state=0).fit(X, X[:, 0] > 1)
    assert np.ptp(model.decision_function([[0.5, -1], [0.5, 0], [0.5, 1]])) == 0


def test_they_hold_with_weights_groups_and_a_time_budget(later):
    X, y = loans()
    weights, groups = np.random.default_rng(0).integers(4, size=len(y)), np.arange(len(y)) // 4
    model = AutoSVC(monotonic_cst=DIRECTIONS, time_budget=0.01, n_folds=2, random_state=0)
    assert_directions_hold(of_rare_class(model.fit(X, y, weights, groups)), later)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(False, True, pl.Boolean), ("N", "Y", pl.String), ("z", "a", pl.Enum(["z", "m", "a"]))],
)
def test_flags_and_enums_rise_from_their_first_level(low, high, dtype):
    rng = np.random.default_rng(0)
    is_high = np.append(True, rng.random(299) < 0.3)
    y = rng.random(300) < np.where(is_high, 0.5, 0.05)
    X = pl.DataFrame({"flag": pl.Series([high if h else low for h in is_high], dtype=dtype)})
    rows = [{"flag": low}, {"flag": high}]
    rising, falling = (
        AutoSVC(monotonic_cst={"flag": sign}, n_folds=2, random_state=0)
        .fit(X, y)
        .predict_proba(rows)
        for sign in (1, -1)
    )
    assert rising[1, 1] > rising[0, 1] + 0.25 and falling[1, 1] == falling[0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotonic_cst": {"dept": 1}}, "names 'dept', but X has no such column.*'debt'"),
        ({"monotonic_cst": {3: 1}}, "names 3, but X has no such column"),
        ({"monotonic_cst": {"debt": 2}}, "has 2 for 'debt'. Give 1 for increasing"),
        ({"monotonic_cst": {"debt": "up"}}, "has 'up' for 'debt'"),
        ({"monotonic_cst": {"debt": 1, "DEBT": -1}}, "'debt' is given two directions"),
        ({"monotonic_cst": [1, 0]}, "an entry for each of the 9 columns"),
        ({"monotonic_cst": "debt"}, "must be a dict by column name"),
        ({"monotonic_cst": {"shop": 1}}, "'shop' cannot be declared increasing.*no plain order"),
        ({"monotonic_cst": {"calls": -1}, "categories": "calls"}, "decreasing.*no plain order"),
        ({"monotonic_cst": {"late": 1}, "free_text": "late"}, "no plain order"),
        ({"monotonic_cst": {"debt": 1}, "drop": "debt"}, "does not read it. It is left out, as"),
        ({"monotonic_cst": {"same": 1}}, "does not read it. It is left out: it has one value"),
        ({"monotonic_cst": {"debt": 1}, "method": "dec"}, "dec cannot guarantee.*method='auto'"),
        ({"method": AutoSVC(monotonic_cst=[1])}, "Give monotonic_cst to TableModel"),
        ({"params": {"monotonic_cst": [1]}}, "Give monotonic_cst to TableModel"),
        ({"space": {"monotonic_cst": [[1]]}}, "Give monotonic_cst to TableModel"),
    ],
)
def test_what_cannot_be_guaranteed_is_refused(options, message):
    X, y = loans(200)
    with pytest.raises(InputError, match=message):
        TableModel(**options).fit(X.assign(same=1), y)


@pytest.mark.parametrize("kind", [AutoSVC, TableModel])
def test_many_classes_and_sparse_rows_are_refused(kind):
    X = np.random.default_rng(0).standard_normal((90, 2))
    with pytest.raises(InputError, match=r"there are 3 classes\. To set one class against"):
        kind(monotonic_cst=[1, 0]).fit(X, np.arange(90) % 3)
    for given in ([1, 0], {"column_1": 1}):
        with pytest.raises(InputError, match=r"sparse matrix\. Make it dense"):
            kind(monotonic_cst=given).fit(sparse.csr_matrix(X), X[:, 0] > 1)


def test_one_of_many_classes_can_have_directions(later):
    X, y = loans()
    y = np.where((y == "good") & (X["age"] > 0), "fair", y)
    model = TableModel(monotonic_cst=DIRECTIONS, pos_label="bad", **QUICK).fit(X, y)
    assert_directions_hold(of_rare_class(model), later)


def test_zeros_give_the_model_that_no_directions_give():
    X = np.random.default_rng(0).standard_normal((150, 2))
    free, zeros = (
        AutoSVC(monotonic_cst=given, n_folds=2, random_state=0).fit(X, X.sum(axis=1) > 1.5)
        for given in (None, [0, 0])
    )
    assert np.array_equal(free.decision_function(X), zeros.decision_function(X))


COMPARING = {
    "methods": ["dec", "auto"],
    "references": False,
    "progress": False,
    "folds": 2,
    **QUICK,
}


@pytest.fixture(scope="module")
def compared():
    return compare(*loans(), monotonic_cst=DIRECTIONS, **COMPARING)


def test_compare_ranks_methods_without_directions_but_saves_none_of_them(compared, later):
    results = compared.results
    assert results["verdicts"]["best_method"] != "auto" == results["model"]["method"]
    assert results["selected"]["fold_methods"] == ["auto", "auto"]
    methods = {name: (row["status"], row["savable"]) for name, row in results["methods"].items()}
    assert methods == {"auto": ("ok", True), "auto-free": ("ok", False), "dec": ("ok", False)}
    assert_directions_hold(of_rare_class(compared.model), later)


def test_the_cost_is_against_the_very_model_that_no_directions_give(compared):
    held, free = compared.held_out, compare(*loans(), **COMPARING).held_out
    assert np.array_equal(held["score_auto-free"], free["score_auto"])
    assert np.array_equal(held["score_dec"], free["score_dec"])
    directions = compared.results["directions"]
    assert directions["columns"] == DIRECTIONS and directions["kept_by"] == ["auto"]
    for name, area in (("average_precision", average_precision_score), ("roc_auc", roc_auc_score)):
        losses = [
            area(f["actual"] == "bad", f["score_auto-free"])
            - area(f["actual"] == "bad", f["score_auto"])
            for _, f in held.groupby("fold")
        ]
        cost = directions["cost"][name]
        assert cost["loss"] == pytest.approx(np.mean(losses))
        assert cost["interval"][0] < cost["loss"] < cost["interval"][1]
    page = render_page(compared.results)
    assert f"They cost {directions['cost']['average_precision']['loss']:.3f}" in page
    assert page.count(">no directions<") == 2


def test_compare_needs_a_method_that_keeps_them():
    with pytest.raises(InputError, match=r"None of dec can guarantee.*Add auto to methods"):
        compare(*loans(200), monotonic_cst={"debt": 1}, **COMPARING | {"methods": ["dec"]})


def test_the_commands_take_keep_and_show_them(later, tmp_path, monkeypatch, capsys):
    def said():
        return " ".join("".join(capsys.readouterr()).split())

    X, y = loans(500)
    monkeypatch.chdir(tmp_path)
    X.assign(outcome=y).to_csv("loans.csv", index=False)
    flags = ["--increasing", "debt,late", "--decreasing", "4", "--inner-folds", "2"]
    promise = "'bad' never falls as 'debt' or 'late' rises, and never rises as 'income' rises."
    directions = {"debt": 1, "income": -1, "late": 1}
    assert main(["fit", "loans.csv", *flags, "--out", "m.skew"]) == 0
    assert promise in said()
    assert_directions_hold(of_rare_class(load("m.skew")), later, directions)
    assert main(["inspect", "m.skew"]) == 0
    shown = said()
    assert promise in shown and "from 'no' to 'yes'" in shown

    comparing = ["compare", "loans.csv", "--methods", "auto", "--folds", "2", "--out", "run"]
    assert main([*comparing, *flags]) == 0
    found = json.loads((tmp_path / "run/results.json").read_text())["directions"]
    assert found["columns"] == directions
    assert f"They cost {found['cost']['average_precision']['loss']:.3f} (95% interval" in said()
    assert main([*comparing, *flags[2:]]) == 2  # other directions must not resume that run
    assert "--overwrite" in said()

    assert main(["fit", "loans.csv", *flags, "--method", "dec", "--out", "n.skew"]) == 2
    assert "--method 'auto'" in said()
    assert main(["fit", "loans.csv", "--increasing", "outcome", "--out", "n.skew"]) == 2
    assert "is the target, so it takes no direction" in said()
    assert main(["fit", "loans.csv", *flags, "--decreasing", "debt", "--out", "n.skew"]) == 2
    assert "two directions" in said()


@pytest.mark.parametrize("size", [1, 5])
def test_the_interval_of_a_cost_holds_19_times_in_20_also_for_rows_in_groups(size):
    rng = np.random.default_rng(0)

    def measured(units, size):
        actual = 1 * (rng.random(units) < 0.15)
        better = 1.5 * actual + rng.standard_normal(units)
        worse = better + 0.6 * rng.standard_normal(units)
        actual, groups = actual.repeat(size), np.arange(units).repeat(size)
        both = [Answers(2, actual, actual, s.repeat(size), groups=groups) for s in (better, worse)]
        return both[0], *(answers.ranking.average_precision() for answers in both)

    _, first, second = measured(300_000, 1)
    low, high = np.transpose([difference_interval(*measured(800, size), 1.0) for _ in range(300)])
    assert (
        0.9
        < np.mean((low < first.value - second.value) & (first.value - second.value < high))
        < 0.99
    )
