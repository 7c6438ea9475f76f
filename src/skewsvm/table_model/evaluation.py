"""How a model does on rows that have labels: for the command, for Python and for outside data."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from skewsvm.decision.goals import Goal, parse_goal
from skewsvm.errors import InputError, option
from skewsvm.evaluation.account import empty_account, full_account
from skewsvm.evaluation.against import compare_models, deciding_figure
from skewsvm.evaluation.alerts import Alerts
from skewsvm.evaluation.over_time import fitting_unit, over_time, unit_to_report
from skewsvm.evaluation.pending import expectation
from skewsvm.evaluation.periods import Clock, Unit
from skewsvm.evaluation.subgroups import memberships_of
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import Uncertainty
from skewsvm.predictor import Predictor, Scored
from skewsvm.results.comparison import Account, Time, listed_thresholds
from skewsvm.results.evaluation import Against, Evaluation, Pending
from skewsvm.table_model.labelled_rows import FileRows, GivenRows, Roles, ScoredRows, entity_columns
from skewsvm.table_model.policy import Policy, Stakes
from skewsvm.table_model.timing import clock_of, time_columns
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.spelling import value_key
from skewsvm.tables.cells.text import listed, quoted, value_keys
from skewsvm.tables.labelled import labelled_rows, weighted_rows, without_classes
from skewsvm.tables.labels import Target
from skewsvm.tables.per_row import amount_notes, read_groups, read_subgroups
from skewsvm.tables.reading import option_name
from skewsvm.tables.table import Table
from skewsvm.tables.weights import cases_of

# Fewer time blocks estimate a variance too poorly for a useful interval.
_FEWEST_BLOCKS = 5


class Named(NamedTuple):
    name: str
    model: Predictor
    sha256: str | None = None


@dataclass(frozen=True)
class Request:
    """The amounts are those of the rows' roles, whatever `policy` names.

    For outside data, `beside_held_out` keeps the model's own threshold in the main figures.
    """

    policy: Policy = field(default_factory=Policy)
    weight_kind: str = "auto"
    since: str | None = None
    against: Named | None = None
    beside_held_out: bool = False


def evaluate_rows(named: Named, rows: FileRows | GivenRows, request: Request) -> Evaluation:
    policy = replace(request.policy, amount=rows.roles.amount)
    model = _prepared(named.model, policy).starting(request.since)
    if (against := request.against) is not None:
        _check_classes(model, against)
        rival = _prepared(against.model, replace(policy, per=None))
    read = rows.scored_by(model)
    if not read.table.frame.height:
        later = "" if request.since is None else f" from {request.since} on"
        raise InputError(f"{read.table.name} has column names but no rows{later}.")
    trial = _Trial(model, read, replace(request, policy=replace(policy, amount=read.roles.amount)))
    evaluation = trial.evaluation(named)
    if not request.beside_held_out:
        read.later.warn(model.warn_drift, stacklevel=3)
    if against is not None:
        if isinstance(rows, FileRows):
            rows = replace(rows, roles=Roles(read.roles.target))
        again = rows.scored_by(rival if rival.time is None else rival.starting(request.since))
        again.later.warn(rival.warn_drift, stacklevel=3)
        evaluation["against"] = trial.against(against._replace(model=rival), again)
    return evaluation


def _prepared(model: Predictor, policy: Policy) -> Predictor:
    policy.check(model)
    return model.moved(policy.threshold, None)


def _key(label: Any) -> str | None:
    return value_key(label, declared=True)


def _check_classes(model: Predictor, other: Named) -> None:
    def sought(one: Predictor) -> list[Any]:
        return one.classes.tolist() if one.positive is None else [one.positive]

    ours, theirs = sought(model), sought(other.model)
    if set(map(_key, ours)) != set(map(_key, theirs)):
        raise InputError(
            f"{option_name('against')} needs a model that looks for the same labels. This one "
            f"looks for {listed(ours)}, and {other.name} for {listed(theirs)}."
        )


def counting_rows(
    table: Table, roles: Roles, target: Target
) -> tuple[Table, np.ndarray | None, list[str]]:
    """The rows that have a label and a weight above 0, their weights, and notes on the others."""
    table, notes = labelled_rows(table, str(roles.target))
    table, dropped = without_classes(table, str(roles.target), target.dropped)
    table, weights, idle = weighted_rows(table, roles.weight)
    return table, weights, [*notes, *dropped, *idle]


class _Trial:
    """One model's scores for a table. Unlabelled rows are flagged too, and use up capacity."""

    def __init__(self, model: Predictor, read: ScoredRows, request: Request) -> None:
        self.model, self.read, self.request, self.policy = model, read, request, request.policy
        self.table, self.roles, self.notes = read.table, read.roles, list(read.table.notes)
        self.goal = self._goal_of(model)
        self.labels = self._ordered_labels()
        labels = value_keys(self.table.plain(str(self.roles.target)))
        self.pending = np.flatnonzero(labels.is_null().to_numpy())
        self.kept, self.weights = self._counting()
        self.by = read_subgroups(
            [self.table.plain(name) for name in self.roles.by],
            self.table.options.date_format,
            {column.name: column.date_format for column in model.schema.columns},
        )
        self.time_column, self.clock = self._time()
        self.stakes = self._stakes()
        self.said, self.alerts = self._said(model, read.scored)

    def _goal_of(self, model: Predictor) -> Goal:
        decision = model.decision
        return parse_goal(decision.goal) if self.policy.amount is None else decision.goal_by_amount

    def _ordered_labels(self) -> list[Any]:
        model = self.model
        is_later = model.classes == model.positive
        if model.positive is None and self.goal.singles_out_rare_classes:
            is_later = model.classes != model.commonest
        return model.classes[np.argsort(is_later, kind="stable")].tolist()

    def _counting(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The position of each case that is measured, and its weight."""
        if len(self.pending) == len(self.table.lines):
            return np.zeros(0, int), None
        counting, weights, notes = counting_rows(self.table, self.roles, self.model.target)
        kept = np.flatnonzero(np.isin(self.table.lines, counting.lines))
        self.notes += notes
        if weights is None:
            return kept, None
        # Rows with the same values have the same scores.
        outcomes = value_keys(counting.frame[str(self.roles.target)]).rank("dense").to_numpy()
        scores = [self.read.scored.scores[kept]]
        cases = cases_of(self.request.weight_kind, weights, outcomes, scores)
        if not cases.are_counted:
            return kept, weights
        self.notes += cases.notes
        return kept[cases.rows], cases.weights

    def _time(self) -> tuple[str | None, Clock | None]:
        """The model's own time. For a model that has none, `per` goes by a date among `by`."""
        model, is_needed = self.model, self.policy.per is not None
        if model.time is not None and (is_needed or time_columns(model, self.table)):
            try:
                return model.time.name, clock_of(model, self.table)
            except InputError as error:
                if is_needed:
                    raise
                self.notes.append(f"The intervals cannot allow for time. {error}")
        if not is_needed:
            return None, None
        for dates in () if self.by is None else self.by:
            if dates.dtype == pl.Datetime and not dates.has_nulls():
                return dates.name, Clock(parse_numbers(dates)[0].to_numpy(), True)
        raise InputError(
            f"{option_name('per')} needs a model fitted with {option('time')}, or else "
            f"{option('by')} with a column that has a date in every row."
        )

    def _stakes(self) -> Stakes:
        periods = np.zeros(len(self.table.lines))
        if self.clock is not None and self.policy.per is not None:
            periods = self.clock.unit(self.policy.per).number(self.clock.times)
        stakes = Stakes(periods, self.policy.amounts(self.table))
        self.notes += amount_notes(str(self.policy.amount), stakes.unknown_amounts)
        return stakes

    def _said(self, model: Predictor, scored: Scored) -> tuple[Answers, Alerts | None]:
        """The predictions for every row, with classes in the order of `labels` and `actual` 0."""
        policy, stakes, alerts = self.policy, self.stakes, None
        if policy.top is not None:
            names = entity_columns(self.model, self.table)
            entities = {name: _entity_codes(self.table.plain(name)) for name in names}
            per = policy.per
            losses = stakes.losses(scored)
            alerts = Alerts.of(policy.top, per, stakes.periods, scored.scores, losses, entities)
        if not self.request.beside_held_out:
            scored = policy.decided(model, scored, stakes)
            scored = scored if alerts is None else model.decided(scored.scores, alerts.flags)
        scores, probabilities = scored.scores, scored.probabilities
        if model.positive is None:
            keys = list(map(_key, model.classes.tolist()))
            order = [keys.index(_key(label)) for label in self.labels]
            predicted, scores = np.argsort(order)[scored.positions], scores[:, order]
            probabilities = None if probabilities is None else probabilities[:, order]
        else:
            predicted = (scored.positions == model.positive_position).astype(int)
        amounts = None if stakes.amounts is None else np.nan_to_num(stakes.amounts)
        said = Answers(len(self.labels), 0 * predicted, predicted, scores, probabilities)
        return replace(said, amounts=amounts), alerts

    @cached_property
    def _truth(self) -> dict[str, Any]:
        """The fields of `Answers` that are the same for any model."""
        counting, group = self.table.take(self.kept), self.roles.group
        found = self.model.target.encode(counting.frame[str(self.roles.target)])
        return {
            "actual": np.argsort(self.labels)[np.searchsorted(self.model.classes, found)],
            "weights": self.weights,
            "groups": None if group is None else read_groups(counting, group),
            "blocks": self._blocks,
        }

    @cached_property
    def _blocks(self) -> np.ndarray | None:
        if self.clock is None or not len(self.kept):
            return None
        blocks = self.clock.take(self.kept).blocks()
        return blocks if len(np.unique(blocks)) >= _FEWEST_BLOCKS else None

    def _answers(self, said: Answers) -> Answers:
        return replace(said.take(self.kept), **self._truth)

    def evaluation(self, named: Named) -> Evaluation:
        model, policy = self.model, self.policy
        rule = "threshold" if self.request.beside_held_out else policy.rule(model)
        threshold = model.decision.probability_threshold if rule == "threshold" else None
        account, time = self._account(), None if self._blocks is None else self.time_column
        return {
            **account,
            "positives": account["positives"] if len(self.labels) == 2 else None,
            "model": named.name,
            "model_sha256": named.sha256,
            "source": self.table.name,
            "labels": self.labels,
            "positive_label": model.positive,
            "goal": str(self.goal),
            "flagged_by": rule,
            "probability_threshold": threshold,
            "probability_thresholds": listed_thresholds(model.thresholds),
            "clustered_by": [name for name in (self.roles.group, time) if name],
            "time": self._over_time(),
            "pending": self._pending(),
            "against": None,
            "notes": self.notes,
            "changes": [change.message for change in self.read.later.changes()],
        }

    def _account(self) -> Account:
        if not len(self.kept):
            return {**empty_account(), "weighted": self.roles.weight is not None}
        unit = self._unit if self.clock is not None and self.clock.is_dated else None
        by = None if self.by is None else self.by[self.kept]
        if by is not None and self.model.time is None and self.time_column is not None:
            by = by.drop(self.time_column)  # It is followed over time instead.
        return full_account(
            self._answers(self.said),
            self.goal,
            self.labels,
            Uncertainty(),
            memberships_of(by, unit),
            None if self.alerts is None else self.alerts.take(self.kept),
            self.policy.amount,
        )

    @cached_property
    def _sought(self) -> int:
        return self.labels.index(self.model.rare_label)

    @cached_property
    def _unit(self) -> Unit | None:
        """Of the periods that are reported, if any are."""
        if self.clock is None or self.policy.per is None:
            return None
        unit = unit_to_report(self.clock, self.policy.per, self.policy.top is not None)
        rare_rows = (self._truth["actual"] == self._sought).sum() if len(self.kept) else 0
        return unit or fitting_unit(self.clock, rare_rows)

    def _over_time(self) -> Time | None:
        if self.clock is None or self._unit is None or not len(self.kept):
            return None
        answers = self._answers(self.said).one_against_rest(self._sought)
        return {
            "column": str(self.time_column),
            "gap": None,
            "label": self.labels[self._sought],
            **over_time(answers, self.clock.take(self.kept), self._unit),
        }

    def _pending(self) -> Pending | None:
        if not len(self.pending):
            return None
        said, periods = self.said.take(self.pending).one_against_rest(self._sought), {}
        if self.roles.weight is not None:  # A weight may be as unknown as the label.
            cells = self.table.plain(self.roles.weight).gather(self.pending)
            weights = parse_numbers(cells, self.table.options.decimal)[0]
            said = replace(said, weights=weights.fill_null(0.0).clip(0).to_numpy())
        if self.clock is not None and self._unit is not None:
            names, codes = self.clock.take(self.pending).periods(self._unit)
            periods = {name: expectation(said.take(codes == k)) for k, name in enumerate(names)}
        return {**expectation(said), "label": self.labels[self._sought], "periods": periods}

    def against(self, other: Named, read: ScoredRows) -> Against:
        lines, policy = self.table.lines, self.policy
        if not np.isin(lines, read.table.lines).all():
            raise InputError(
                f"{other.name} does not score the same rows of {quoted(self.table.name)}: it reads "
                "the file, or its times, in another way."
            )
        if not len(self.kept):
            raise InputError(f"{option_name('against')} needs rows with labels, and all are blank.")
        scored = read.scored.take(read.table.lines.searchsorted(lines))
        ours, theirs = self._answers(self.said), self._answers(self._said(other.model, scored)[0])
        has_capacity, has_money = policy.top is not None, policy.amount is not None
        figure = deciding_figure(self.goal, self._goal_of(other.model), has_capacity, has_money)
        found = compare_models(ours, theirs, self.goal, figure, other.name)
        return {**found, "other_sha256": other.sha256}


def _entity_codes(values: pl.Series) -> np.ndarray:
    """-1 for a row without one."""
    return value_keys(values).rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
