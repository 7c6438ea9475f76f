import runpy
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score

from skewsvm import load_example
from skewsvm.history.events import Entities, Events
from skewsvm.history.plan import plan_history
from skewsvm.history.selection import useful_columns
from skewsvm.history.state import History
from skewsvm.io.example_data import example_path

ROWS = 4000
TIMES = np.arange(ROWS) // 3.0


def drawn(rng, logits):
    return (rng.random(ROWS) < expit(logits - 3)).astype(int)


def kept(rng, drift):
    """The columns kept where a label depends on its own row and on the `drift` alone."""
    numbers = np.c_[rng.lognormal(size=ROWS), rng.normal(size=ROWS)]
    labels = drawn(rng, np.log(numbers[:, 0]) + numbers[:, 1] ** 2 / 2 + drift)
    entity = Entities(rng.integers(99, size=ROWS), list(map(str, range(99))))
    events = Events(TIMES, [entity], numbers, labels)
    plan = plan_history(events, ["who"], ["a", "b"], {1: "rare"}, 5.0, False)
    mask = useful_columns(History(plan).advance(events), TIMES, labels, [1], numbers)
    return plan.keep(mask).names


def test_a_table_with_no_use_for_history_seldom_keeps_any():
    assert sum(bool(kept(np.random.default_rng(seed), 0)) for seed in range(20)) <= 2


def test_a_drifting_base_rate_is_followed():
    names = kept(np.random.default_rng(0), np.sin(TIMES / 60) + TIMES / 1000)
    assert any(name.startswith("whole table: rare rate") for name in names)


def test_lines_bends_and_missing_values_are_found_but_not_one_bad_period():
    rng = np.random.default_rng(0)
    matrix, others = rng.normal(size=(ROWS, 8)), rng.normal(size=(ROWS, 2))
    is_new, is_storm = rng.random(ROWS) < 0.1, np.abs(TIMES - 560) < 4
    labels = drawn(
        rng, matrix[:, 0] + np.abs(matrix[:, 1]) + 2 * is_new + 4 * is_storm + others[:, 0]
    )
    matrix[is_new, 2], matrix[:, 3], matrix[:, 4] = np.nan, is_storm, others[:, 0]
    matrix[:, 5], matrix[:, 6] = np.nan, 1
    mask = useful_columns(matrix, TIMES, labels, [1], others)
    assert np.flatnonzero(mask).tolist() == [0, 1, 2]
    order = rng.permutation(ROWS)
    shuffled = useful_columns(matrix[order], TIMES[order], labels[order], [1], others[order])
    assert (shuffled == mask).all()


def test_each_rare_class_has_a_say_and_unusable_rows_have_none():
    rng = np.random.default_rng(1)
    matrix, none = rng.normal(size=(ROWS, 3)), np.empty((ROWS, 0))
    labels = np.where(drawn(rng, 2 * matrix[:, 0]), 1, 2 * drawn(rng, 2 * matrix[:, 1]))
    is_out = rng.random(ROWS) < 0.5
    labels[is_out] = matrix[is_out, 2] > 1
    for given, weights in (np.where(is_out, -1, labels), None), (labels, 1e6 * ~is_out):
        mask = useful_columns(matrix, TIMES, given, [1, 2, 3], none, weights)
        assert mask.tolist() == [True, True, False]


def test_history_finds_the_frauds_of_the_bundled_payments():
    X, y = load_example("payments")
    times = (pd.to_datetime(X.ts) - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    labels, delay = (y == "yes").to_numpy(int), 3 * 86400.0
    entities = [Entities(*pd.factorize(X[name])) for name in ("customer", "terminal")]
    events = Events(times, entities, X[["amount"]].to_numpy(), labels)
    own = np.c_[X.amount, times % 86400, pd.get_dummies(X.shop)]
    test = times >= np.quantile(times, 0.7)
    train = times + delay <= times[test][0]
    plan = plan_history(events.take(train), ["c", "t"], ["amount"], {1: "fraud"}, delay, True)
    matrix = History(plan).advance(events)
    mask = useful_columns(matrix[train], times[train], labels[train], [1], own[train])

    def score(features):
        model = HistGradientBoostingClassifier(max_iter=30, max_depth=4)
        model.fit(features[train], labels[train])
        return average_precision_score(labels[test], model.decision_function(features[test]))

    assert score(np.c_[own, matrix[:, mask]]) > score(own) + 0.25


def test_the_bundled_payments_are_what_their_script_makes():
    simulate = runpy.run_path(Path(__file__).parents[2] / "scripts/simulate_payments.py")[
        "simulate"
    ]
    written = example_path("payments").read_text()
    assert simulate().to_csv(index=False, lineterminator="\n") == written
