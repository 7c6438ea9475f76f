"""Capacity, money and pending rows, against plain counting."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewsvm.decision.capacity import Worklist, top_rows
from skewsvm.decision.goals import parse_goal
from skewsvm.evaluation.account import full_account
from skewsvm.evaluation.alerts import Alerts
from skewsvm.evaluation.pending import expectation
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import Uncertainty

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"day": RNG.integers(12, size=900), "card": RNG.integers(30, size=900)})
ROWS["p"], ROWS["amount"] = RNG.beta(0.5, 4, 900), RNG.lognormal(3, 1, 900).round()
ROWS["y"], ROWS["loss"] = 1 * (RNG.random(900) < ROWS["p"]), ROWS["p"] * ROWS["amount"]
ROWS["lost"] = ROWS["y"] * ROWS["amount"]
AMOUNTS = ROWS["amount"].to_numpy()


def account_of(goal="gmean", amounts=AMOUNTS):
    y, p, days = (ROWS[name].to_numpy() for name in ("y", "p", "day"))
    losses = None if amounts is None else p * amounts
    alerts = Alerts.of(3, "day", days, p, losses, {"card": ROWS["card"].to_numpy()})
    answers = Answers(2, y, 1 * (p > 0.3), p, p, amounts=amounts)
    name = None if amounts is None else "amount"
    return full_account(answers, parse_goal(goal), [0, 1], Uncertainty(), (), alerts, name)


def assert_top_three(outcome, table, by):
    top = table.sort_values(by, ascending=False).groupby("day").head(3)
    assert (outcome["flagged"], outcome["found"]) == (36, top["y"].sum())
    assert outcome["precision"] == pytest.approx(top["y"].mean())
    assert outcome["sensitivity"] == pytest.approx(top["y"].sum() / table["y"].sum())
    if outcome["money_caught"] is not None:
        assert outcome["money_caught"] == pytest.approx(top["lost"].sum() / table["lost"].sum())


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), max_size=7), min_size=1),
    st.integers(0, 5),
)
def test_a_worklist_is_the_top_of_each_period_in_any_batches(batches, places):
    rows, worklist = [row for batch in batches for row in batch], Worklist(places)
    for batch in batches:
        worklist.add(*np.array(batch, float).reshape(-1, 2).T)
    ahead = [
        sum(period == own and (other, -j) > (risk, -i) for j, (other, period) in enumerate(rows))
        for i, (risk, own) in enumerate(rows)
    ]
    expected, (risks, periods) = [n < places for n in ahead], np.reshape(rows, (-1, 2)).T
    assert worklist.flags(0, len(rows)).tolist() == expected
    assert worklist.flags(2, len(rows[2:])).tolist() == expected[2:]
    assert top_rows(risks, places, periods).tolist() == expected


def test_the_top_rows_and_entities_of_each_day():
    sums = {"y": "max", "p": "max", "loss": "sum", "lost": "sum"}
    cards = ROWS.groupby(["day", "card"], as_index=False).agg(sums)
    plain, by_loss = account_of(amounts=None)["capacity"], account_of()["capacity"]
    assert_top_three(plain, ROWS, "p")
    assert_top_three(plain["entities"][0], cards, "p")
    assert_top_three(by_loss, ROWS, "loss")
    assert_top_three(by_loss["by_probability"], ROWS, "p")
    assert_top_three(by_loss["entities"][0], cards, "loss")
    assert by_loss["money_caught"] > 1.3 * by_loss["by_probability"]["money_caught"]
    assert (plain["periods"], plain["money_caught"]) == (12, None)


def test_a_cost_goal_counts_each_miss_by_its_amount():
    def saved(flags):
        cost = ROWS["lost"][~flags].sum() + 10 * (flags & (ROWS["y"] == 0)).sum()
        return 1 - cost / min(ROWS["lost"].sum(), 10 * (ROWS["y"] == 0).sum())

    account = account_of("cost=0.1")
    money, bayes = account["money"], saved(ROWS["loss"] > 10 * (1 - ROWS["p"]))
    assert account["goal_value"] == money["cost_saved"] == pytest.approx(saved(ROWS["p"] > 0.3))
    assert money["by_expected_loss"]["cost_saved"] == pytest.approx(bayes)
    assert bayes > money["cost_saved"] and money["at_stake"] == ROWS["lost"].sum()
    tenth = next(gain for gain in account["gains"] if gain["share"] == 0.1)
    top = ROWS.nlargest(90, "loss")["lost"].sum()
    assert tenth["money_caught"] == pytest.approx(top / money["at_stake"])


def test_rare_cases_without_money_have_no_share_of_it():
    account = account_of("cost=1", amounts=1.0 - ROWS["y"].to_numpy())
    assert account["money"]["money_caught"] is account["capacity"]["money_caught"] is None


@pytest.mark.parametrize("rows", [20, 900])
def test_what_is_expected_of_pending_rows_is_what_true_probabilities_bring(rows):
    p = ROWS["p"].to_numpy()[:rows]
    expected = expectation(Answers(2, np.zeros(rows, int), 1 * (p > 0.2), p, p))
    outcomes = np.random.default_rng(1).random((4000, rows)) < p
    (low, high), cases = expected["interval"], outcomes.sum(axis=1)
    assert expected["positives"] == pytest.approx(cases.mean(), rel=0.03)
    assert expected["precision"] == pytest.approx(outcomes[:, p > 0.2].mean(), rel=0.03)
    assert 0.93 < np.mean((round(low) <= cases) & (cases <= round(high))) < 0.995
