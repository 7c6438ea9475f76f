"""Figures for a fixed number of alerts in each period, and the share of money caught."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from skewsvm.decision.capacity import top_rows, worth_flagging
from skewsvm.decision.goals import Goal
from skewsvm.evaluation.figures import shares_of
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.counts import binary_counts
from skewsvm.metrics.intervals import Uncertainty, WeightedConfusion, interval_of_draws
from skewsvm.results.comparison import Capacity, Money, Outcome


class _EntityAlerts(NamedTuple):
    """For each row: its entity, its (entity, period) pair, and whether that pair is flagged."""

    entities: np.ndarray
    visits: np.ndarray
    flags: np.ndarray


@dataclass(frozen=True, eq=False)
class Alerts:
    """The flags for the `top` riskiest rows of each period. `periods` is each row's period."""

    top: int
    per: str | None
    periods: np.ndarray
    flags: np.ndarray
    by_probability: np.ndarray | None  # the flags without amounts, if there are any
    by_entity: Mapping[str, _EntityAlerts]

    @classmethod
    def of(
        cls,
        top: int,
        per: Any,
        periods: np.ndarray,
        risks: np.ndarray,
        losses: np.ndarray | None,
        entities: Mapping[str, np.ndarray],
    ) -> "Alerts":
        """`risks` rise with the probability; `losses` are that times the amount.

        An entity ranks by its riskiest row in the period, or by the sum of its losses. A row
        whose entity has the code -1 stands alone.
        """
        periods, by_entity = np.unique(periods, return_inverse=True)[1], {}
        for column, codes in entities.items():
            codes = np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)
            pairs = periods * (codes.max() + 1) + codes
            _, first, visits = np.unique(pairs, return_index=True, return_inverse=True)
            if losses is None:
                np.maximum.at(priorities := np.full(len(first), -np.inf), visits, risks)
            else:
                priorities = np.bincount(visits, losses)
            flags = top_rows(priorities, top, periods[first])[visits]
            by_entity[column] = _EntityAlerts(codes, visits, flags)
        top, per = int(top), None if per is None else str(per).strip().lower()
        plain = top_rows(risks, top, periods)
        if losses is None:
            return cls(top, per, periods, plain, None, by_entity)
        return cls(top, per, periods, top_rows(losses, top, periods), plain, by_entity)

    def take(self, rows: np.ndarray) -> "Alerts":
        return replace(
            self,
            periods=self.periods[rows],
            flags=self.flags[rows],
            by_probability=None if self.by_probability is None else self.by_probability[rows],
            by_entity={
                column: _EntityAlerts(*(part[rows] for part in alerts))
                for column, alerts in self.by_entity.items()
            },
        )


def capacity_figures(
    answers: Answers, alerts: Alerts, goal: Goal, uncertainty: Uncertainty
) -> Capacity:
    # The number of alerts is fixed, so the threshold adds no uncertainty.
    uncertainty = replace(uncertainty, offset=0.0, offset_variance=0.0)
    plain = alerts.by_probability
    return {
        "top": alerts.top,
        "per": alerts.per,
        "periods": len(np.unique(alerts.periods)) // answers.repeats,
        **_outcome(_flagging(answers, alerts.flags), goal, uncertainty),
        "by_probability": None
        if plain is None
        else _outcome(_flagging(answers, plain), goal, uncertainty),
        "entities": [
            {"column": column, **_outcome(_by_visit(answers, own), goal, uncertainty)}
            for column, own in alerts.by_entity.items()
        ],
    }


def money_figures(answers: Answers, column: str, goal: Goal, uncertainty: Uncertainty) -> Money:
    assert answers.amounts is not None and answers.probabilities is not None
    by_loss = None
    if goal.kind == "cost":
        flags = worth_flagging(answers.probabilities, answers.amounts, goal.level)
        by_loss = _outcome(_flagging(answers, flags), goal, replace(uncertainty, offset=0.0))
    return {
        "column": column,
        "at_stake": float(answers.by_amount.mass @ answers.actual),
        **_outcome(answers, goal, uncertainty),
        "false_alarm_cost": 1 / goal.level if goal.kind == "cost" else None,
        "by_expected_loss": by_loss,
    }


def _flagging(answers: Answers, flags: np.ndarray) -> Answers:
    return replace(answers, predicted=flags.astype(int))


def _by_visit(answers: Answers, alerts: _EntityAlerts) -> Answers:
    """One entry for each (entity, period) pair, grouped by entity for the intervals."""
    _, first, visits = np.unique(alerts.visits, return_index=True, return_inverse=True)
    actual, flags = np.bincount(visits, answers.actual) > 0, alerts.flags[first].astype(int)
    lost = np.bincount(visits, answers.by_amount.mass * answers.actual)
    return Answers(
        2,
        actual.astype(int),
        flags,
        flags,
        groups=alerts.entities[first],
        blocks=None if answers.blocks is None else answers.blocks[first],
        amounts=None if answers.amounts is None else lost,
    )


def _outcome(answers: Answers, goal: Goal, uncertainty: Uncertainty) -> Outcome:
    values, intervals = shares_of(answers, ["precision", "sensitivity"], uncertainty)
    if goal.kind == "cost" and "money_caught" in values and answers.class_rows.all():
        costs = WeightedConfusion.of(answers.by_amount)
        values["cost_saved"] = saved = float(goal.matrix_value(costs.matrix))
        draws = goal.matrix_value(costs.plausible_matrices(uncertainty))
        intervals["cost_saved"] = interval_of_draws(draws, saved)
    counts = binary_counts(answers.as_counts(answers.fold_matrices.sum(axis=0)))
    return Outcome(
        flagged=(counts.tp + counts.fp).item(),
        found=counts.tp.item(),
        precision=values.get("precision"),
        sensitivity=values.get("sensitivity"),
        money_caught=values.get("money_caught"),
        cost_saved=values.get("cost_saved"),
        intervals=intervals,
    )
