import json

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from scipy import sparse
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.svm import SVC

from skewsvm import TableEncoder
from skewsvm.errors import InputError, TooFewRows
from skewsvm.methods import registry
from skewsvm.model_selection import racing
from skewsvm.model_selection.splits import make_folds
from skewsvm.results.comparison import MethodResult, Results, Selected, to_json
from tests.data import blobs

X, Y = blobs(180, 24, shift=1.5)


def subjects():
    """Fifty subjects of four near-copies each; ten are positive, and nothing tells which."""
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(50), 4)
    rows = rng.normal(size=(50, 20))[groups] + rng.normal(0, 0.05, (200, 20))
    return rows, groups < 10, groups


@pytest.fixture(scope="module")
def usual(run):
    return run(X, np.array(["ok", "fraud"])[Y], ["smote"], references=True)


def test_results_are_strict_json_with_the_keys_of_the_schema(usual):
    results = usual.results
    assert json.loads(to_json(results)) == results
    assert results.keys() == Results.__annotations__.keys()
    assert results["selected"].keys() == Selected.__annotations__.keys()
    assert results["methods"]["dec"].keys() == MethodResult.__annotations__.keys()
    assert (results["data"]["positive_label"], results["data"]["positives"]) == ("fraud", 24)


def test_references_are_added_ranked_and_judged(usual):
    methods, verdicts = usual.results["methods"], usual.results["verdicts"]
    assert set(methods) == {"plain", "dec", "smote", "logistic", "boosting", "balanced-forest"}
    values = [row["goal_value"] for row in methods.values()]
    assert values == sorted(values, reverse=True)
    assert (verdicts["no_signal"], verdicts["nothing_beats_references"]) == (False, True)
    assert methods["balanced-forest"]["folds_won"] == 0
    for row in methods.values():
        assert all(low <= row[name] <= high for name, (low, high) in row["intervals"].items())


def test_the_curve_passes_through_the_headline_counts(usual):
    selected = usual.results["selected"]
    points = list(
        zip(*map(selected["curve"].get, ("false_positives", "true_positives")), strict=True)
    )
    (_, fp), (_, tp) = selected["confusion"]
    assert [points[at] for at in (0, selected["curve"]["chosen"], -1)] == [
        (0, 0),
        (fp, tp),
        (180, 24),
    ]
    assert sum(part["rows"] for part in selected["calibration"]) == 204


def test_the_model_has_one_threshold_and_probabilities_at_the_prevalence(usual):
    chance = usual.model.predict_proba(X)[:, 0]
    flagged = chance > usual.results["model"]["probability_threshold"]
    assert np.array_equal(usual.model.predict(X) == "fraud", flagged)
    assert chance.mean() == pytest.approx(Y.mean(), abs=0.03)


def test_figures_equal_those_of_libsvm_on_the_same_folds(run):
    space = {"dec": {"C": [2.0], "gamma": [0.5], "tol": [1e-7]}}
    found = run(X, Y, ["dec"], spaces=space, threshold="native").results["methods"]["dec"]
    scores, ranking = np.empty(len(Y)), []
    for train, test in make_folds(Y, 3):
        scaled = TableEncoder().fit(X[train]).transform(X)
        model = SVC(C=2.0, gamma=0.5, tol=1e-7, class_weight={0: 16 / 120, 1: 1}).fit(
            scaled[train], Y[train]
        )
        scores[test] = model.decision_function(scaled[test])
        ranking.append([f(Y[test], scores[test]) for f in (average_precision_score, roc_auc_score)])
    assert found["gmean"] == found["native_gmean"]
    assert found["gmean"] == pytest.approx(geometric_mean_score(Y, scores > 0))
    expected = np.mean(ranking, axis=0)
    assert [found["average_precision"], found["roc_auc"]] == pytest.approx(expected)


def test_a_folds_test_rows_change_nothing_that_is_chosen_for_it(run):
    test = make_folds(Y, 3)[0][1]
    spoiled = X.copy()
    spoiled[test[1::2]] = 50 - 9 * X[test[1::2]]
    first, second = (run(rows, Y, ["plain", "smote"]) for rows in (X, spoiled))
    untouched = np.isin(first.held_out.rows, test[::2])
    assert (
        first.results["selected"]["fold_methods"][0]
        == second.results["selected"]["fold_methods"][0]
    )
    np.testing.assert_allclose(
        first.held_out.margins[untouched], second.held_out.margins[untouched], atol=1e-3
    )


def test_threads_and_label_spelling_change_no_result(run, timeless):
    one, two = (run(X, Y, ["undersample", "smote"], n_jobs=n).results for n in (1, 2))
    assert timeless(one) == timeless(two)
    assert run(X, 2 - Y, ["undersample", "smote"]).results["selected"] == one["selected"]


def test_noise_shows_no_signal_even_after_choosing_among_methods(run):
    methods = ["dec", "oversample", "smote"]
    found = [run(*blobs(180, 20, 0, 20, seed), methods).results for seed in range(10)]
    assert np.mean([r["selected"]["roc_auc"] for r in found]) == pytest.approx(0.5, abs=0.08)
    assert all(r["verdicts"]["no_signal"] and not r["warnings"] for r in found)


def test_near_copies_invent_skill_unless_grouped(run):
    rows, y, groups = subjects()
    loose, grouped = run(rows, y).results, run(rows, y, data={"groups": groups}).results
    assert loose["selected"]["roc_auc"] > 0.95
    assert [w["kind"] for w in loose["warnings"]] == ["near-duplicates"]
    assert grouped["verdicts"]["no_signal"] and not grouped["warnings"]
    assert grouped["methods"]["dec"]["inner_value"] < 0.7 < loose["methods"]["dec"]["inner_value"]


def test_groups_and_times_reach_inner_folds_and_the_methods(run, monkeypatch):
    seen, real = [], racing.out_of_fold

    def spy(estimator, candidates, folds, **options):
        made = (folds[k] for k in range(len(folds)))
        seen.extend((fold.samples.take(fold.train), fold.test) for fold in made)
        return real(estimator, candidates, folds, **options)

    monkeypatch.setattr(racing, "out_of_fold", spy)
    times = np.random.default_rng(0).permutation(len(Y))
    results = run(X, Y, data={"groups": times // 2, "times": times}).results
    assert results["evaluation"]["splits"] == "grouped time"
    assert results["selected"]["rows"] < len(Y) and len(seen) > 12
    for train, test in seen:
        assert train.times.max() < test.times.min()
        assert not set(train.groups) & set(test.groups)


def test_three_positives_give_three_folds_and_two_a_refusal(run):
    results = run(*blobs(97, 3, 2), ["dec", "smote"], folds=5).results
    assert (results["evaluation"]["folds"], results["evaluation"]["inner_folds"]) == (3, 2)
    assert results["methods"]["dec"]["roc_auc"] > 0.8
    assert [w["kind"] for w in results["warnings"]] == ["few-positives"]
    with pytest.raises(TooFewRows, match=r"Class 1 has 2 rows.*at least 3 rows"):
        run(*blobs(98, 2))
    with pytest.raises(TooFewRows, match=r"10 rows in 2 groups.*at least 3 groups"):
        run(*blobs(90, 10), data={"groups": np.arange(100) // 5})


def test_a_single_forward_split_is_enough(run):
    times = np.r_[np.linspace(0, 9, 60), 2, 5, 7]
    results = run(*blobs(60, 3, 4), data={"times": times}).results
    assert (results["evaluation"]["folds"], results["selected"]["positives"]) == (1, 1)
    assert [row["tied_with_best"] for row in results["methods"].values()] == [True, None]


def test_a_failing_or_too_large_method_does_not_stop_the_rest(run, monkeypatch):
    monkeypatch.setattr(registry.METHODS["undersample"].estimator, "_max_rows", 100)
    methods = run(X, Y, ["dec", "undersample", "smote"], spaces={"smote": {"C": [-1.0]}}).results[
        "methods"
    ]
    assert [row["status"] for row in methods.values()] == ["ok", "skipped", "failed"]
    assert "at most 100 rows" in methods["undersample"]["reason"]
    assert "-1.0" in methods["smote"]["reason"] and methods["smote"]["gmean"] is None
    with pytest.raises(InputError, match=r"(?s)No method that can be saved.*undersample"):
        run(X, Y, ["undersample"])


def test_the_goal_moves_the_threshold_and_is_checked_on_held_out_rows(run):
    rows, y = blobs(500, 100, 1.2)
    wide, narrow = (
        run(rows, y, ["dec"], goal=g).results["selected"] for g in ("recall>=0.9", "fpr<=0.03")
    )
    assert wide["goal_limited"] == wide["sensitivity"] >= 0.9 and wide["goal_met"] is True
    assert narrow["specificity"] >= 0.97 and narrow["goal_met"] is True
    assert run(*blobs(180, 20, 0), goal="precision>=0.9").results["selected"]["goal_met"] is False


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_the_column_that_carries_the_signal_matters_most(run, container):
    rows, y = blobs(150, 30, 0, columns=4)
    rows[:, 2] += 2 * y
    first, second, *_ = run(container(rows), y, ["dec"]).results["selected"]["importance"]
    assert first["column"] == "column_3" and first["loss"] > 0.25 > 0.08 > second["loss"]


def test_many_classes_get_figures_for_each(run):
    y = np.repeat(["m", "z", "a"], [30, 120, 12])
    rows = np.random.default_rng(0).normal(4.0 * (y[:, None] == ["m", "a"]))
    comparison = run(rows, y, ["dec"])
    classes = comparison.results["selected"]["classes"]
    assert [(c["label"], c["rows"]) for c in classes] == [("z", 120), ("m", 30), ("a", 12)]
    assert min(c["recall"] for c in classes) > 0.8
    model = comparison.model
    assert np.mean(model.predict(rows) == y) > 0.9
    assert np.mean(model.classes_[model.predict_proba(rows).argmax(axis=1)] == y) > 0.9
    with pytest.raises(InputError, match="must be under 50%"):
        run(rows, y, goal="top=50%")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["smot"]}, "Did you mean 'smote'"),
        ({"methods": ["balanced-forest"], "spaces": {}}, "only a reference"),
        ({"spaces": {"dec": {"c": [1]}}}, "search space of dec"),
        ({"spaces": {"smote": {"C": [1]}}}, "not being run"),
        ({"folds": 1}, "number of folds"),
        ({"time_budget": float("nan")}, "time budget"),
        ({"seed": -1}, "seed"),
        ({"threshold": "best"}, "'tuned' or 'native'"),
    ],
)
def test_mistaken_settings_are_named(run, options, message):
    with pytest.raises(InputError, match=message):
        run(X, Y, **options)
