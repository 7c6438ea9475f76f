"""Flagging rows by a capacity or by their amounts, in place of the model's threshold."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from skewsvm.decision.capacity import worth_flagging
from skewsvm.errors import InputError, option
from skewsvm.evaluation.periods import unit_named
from skewsvm.predictor import Predictor, Scored, Threshold
from skewsvm.table_model.timing import clock_of
from skewsvm.tables.per_row import read_amounts
from skewsvm.tables.reading import option_name
from skewsvm.tables.table import Table


class Stakes(NamedTuple):
    """Each row's period, and its amount if there are amounts: NaN where it counts as 0."""

    periods: np.ndarray
    amounts: np.ndarray | None = None

    def take(self, rows: Any) -> "Stakes":
        return Stakes(self.periods[rows], None if self.amounts is None else self.amounts[rows])

    @property
    def unknown_amounts(self) -> int:
        return 0 if self.amounts is None else int(np.isnan(self.amounts).sum())

    def losses(self, scored: Scored) -> np.ndarray | None:
        """What each row is expected to cost, if it is passed."""
        return None if self.amounts is None else scored.probabilities * np.nan_to_num(self.amounts)


@dataclass(frozen=True)
class Policy:
    """What the user asks of the flags. `amount` names a column."""

    threshold: Threshold | None = None
    top: int | None = None
    per: Any = None
    amount: str | None = None

    def check(self, model: Predictor, prevalence: float | None = None) -> None:
        model.check_request(self.threshold, self.top, prevalence)
        if self.per is not None and model.time is not None:
            unit_named(self.per, bool(model.time.date_format))
        if self.amount is not None and (model.positive is None or not model.decision.is_calibrated):
            raise InputError(
                f"{option_name('amount')} needs a model that gives the probability of one class. "
                f"Fit a TableModel, as `skewsvm fit` does, with {option('positive', 'LABEL')} if "
                "there are more than two."
            )

    def rule(self, model: Predictor) -> Literal["threshold", "top", "expected loss"]:
        """What decides the flags. A threshold that is given outranks the model's goal."""
        if self.top is not None:
            return "top"
        has_costs = self.amount is not None and model.decision.goal_by_amount.kind == "cost"
        return "expected loss" if has_costs and self.threshold is None else "threshold"

    @property
    def is_one_threshold(self) -> bool:
        """Whether the top rows are those above some score."""
        return self.per is None and self.amount is None

    def stakes(self, model: Predictor, table: Table) -> Stakes:
        periods = np.zeros(len(table.lines))
        if self.per is not None:
            clock = clock_of(model, table)
            periods = clock.unit(self.per).number(clock.times)
        return Stakes(periods, self.amounts(table))

    def amounts(self, table: Table) -> np.ndarray | None:
        if self.amount is None:
            return None
        name = table.find_column(self.amount, option_name("amount"))
        return read_amounts(table, table.plain(name)).to_numpy()

    def decided(self, model: Predictor, scored: Scored, stakes: Stakes) -> Scored:
        """With the labels of a rule that goes row by row."""
        if self.rule(model) != "expected loss":
            return scored
        assert scored.probabilities is not None and stakes.amounts is not None
        unit_cost = model.decision.goal_by_amount.level
        flags = worth_flagging(scored.probabilities, np.nan_to_num(stakes.amounts), unit_cost)
        return model.decided(scored.scores, flags)
