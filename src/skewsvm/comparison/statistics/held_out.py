"""The held-out rows of all folds, put together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from skewsvm.comparison.ledger import Ledger
from skewsvm.comparison.outcomes import FoldResult
from skewsvm.comparison.problem import Problem
from skewsvm.evaluation.alerts import Alerts
from skewsvm.evaluation.periods import Clock
from skewsvm.metrics.answers import Answers
from skewsvm.tables.parsed import gap_mask


@dataclass(frozen=True)
class HeldOut:
    """One entry per held-out row, fold after fold. Classes are given by position.

    Scores of different folds come from different models. For two classes, ``margins`` puts them
    on one scale: log-odds past the fold's threshold. ``inner_confusions`` has each fold's
    confusion matrix from tuning.
    """

    rows: np.ndarray
    folds: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray
    native: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray
    margins: np.ndarray | None
    inner_confusions: np.ndarray
    problem: Problem

    @classmethod
    def gather(cls, results: Sequence[FoldResult], problem: Problem) -> "HeldOut":
        tests = [test for _, test in problem.splits]
        rows = np.concatenate(tests)
        scored = [(result.tuned.decision, result.scores) for result in results]
        margins = None
        if results[0].scores.ndim == 1:
            margins = np.concatenate([decision.margins(scores) for decision, scores in scored])
        return cls(
            rows=rows,
            folds=np.repeat(np.arange(len(tests)), list(map(len, tests))),
            actual=problem.y[rows],
            predicted=np.concatenate([result.predicted for result in results]),
            native=np.concatenate([result.native for result in results]),
            scores=np.concatenate([result.ranking for result in results]),
            probabilities=np.concatenate([d.probabilities(scores) for d, scores in scored]),
            margins=margins,
            inner_confusions=np.array([result.tuned.inner_confusion for result in results]),
            problem=problem,
        )

    @cached_property
    def answers(self) -> Answers:
        data, repeat = self.problem.dataset, np.array(self.problem.repeat_of)[self.folds]
        groups = data.groups
        return Answers(
            len(self.problem.labels),
            self.actual,
            self.predicted,
            self.scores,
            self.probabilities,
            weights=None if data.weights is None else data.weights[self.rows],
            groups=None if groups is None else groups[self.rows] + repeat * (groups.max() + 1),
            folds=self.folds,
            repeats=int(repeat[-1]) + 1,
            blocks=None if self.clock is None else self.clock.blocks(),
            amounts=None if data.amounts is None else data.amounts.to_numpy()[self.rows],
        )

    @property
    def clock(self) -> Clock | None:
        clock = self.problem.clock
        return None if clock is None else clock.take(self.rows)

    def alerts(self) -> Alerts | None:
        """By probability, since the folds' scores share no scale. Each repeat has its own top."""
        settings, log, answers = self.problem.settings, self.problem.dataset.log, self.answers
        if settings.top is None:
            return None
        periods, per = np.array(self.problem.repeat_of)[self.folds], None
        if self.clock is not None and settings.per is not None:
            periods, per = self.clock.unit(settings.per).number(self.clock.times), settings.per
        entities = {}
        if log is not None:
            for name in log.entities:
                values: Any = log.table.columns[name]
                codes = np.where(gap_mask(values), -1, values.codes.astype(int))
                entities[name] = codes[log.labelled[self.rows]]
        losses = None if answers.amounts is None else self.probabilities * answers.amounts
        return Alerts.of(settings.top, per, periods, self.probabilities, losses, entities)


def held_out_table(problem: Problem, ledger: Ledger, chosen: HeldOut) -> pl.DataFrame:
    """`chosen` has the whole procedure's answers. Rows are in the order of the input."""
    labels, repeat_of = pl.Series(problem.labels), np.array(problem.repeat_of)
    repeats = repeat_of[chosen.folds]
    columns: dict[str, Any] = {
        "row": problem.dataset.rows[chosen.rows],
        "fold": chosen.folds - repeat_of.searchsorted(repeats),
        **({"repeat": repeats} if repeats.any() else {}),
        "actual": labels.gather(chosen.actual),
        "label": labels.gather(chosen.predicted),
        "probability": chosen.probabilities,
    }
    if problem.dataset.census is not None:  # Without it, the kept rows would pass for all.
        columns["weight"] = chosen.answers.weights
    if len(labels) > 2:
        columns["probability"] = chosen.probabilities[np.arange(len(repeats)), chosen.predicted]
        for label, probabilities in zip(labels, chosen.probabilities.T, strict=True):
            columns[f"probability_{label}"] = probabilities
    for name in ledger.finished():
        scores = np.concatenate([result.ranking for result in ledger.folds_of(name)])
        columns[f"score_{name}"] = scores if scores.ndim == 1 else scores[:, -1]
    return pl.DataFrame(columns)[np.lexsort((chosen.rows, repeats))]
