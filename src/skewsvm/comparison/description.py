"""The parts of the results that are known before any method runs."""

from typing import Any

import joblib
import numpy as np
import polars as pl

from skewsvm.comparison.problem import Problem
from skewsvm.comparison.running.jobs import Runner
from skewsvm.comparison.statistics.familiarity import familiarity_in
from skewsvm.comparison.statistics.leaks import leaks_in
from skewsvm.errors import counted
from skewsvm.results.comparison import (
    Caution,
    ClassCount,
    ColumnFacts,
    DataFacts,
    EvaluationFacts,
    GoalFacts,
)
from skewsvm.table_model.card import versions, without_addresses
from skewsvm.table_model.plan import MethodPlan

_FEW_POSITIVES = 20


def fingerprint(runner: Runner) -> str:
    """A digest of all that decides the results: rows, settings, methods and library versions."""
    problem = runner.problem
    data, settings = problem.dataset, problem.settings
    features: Any = data.features
    if isinstance(features, pl.DataFrame):
        features = repr(features.columns), features.hash_rows().to_numpy()
    else:
        features = features.shape, features.data, features.indices, features.indptr
    options = list(settings.procedure.values())
    with np.printoptions(threshold=10**9, precision=17):
        methods = [(name, _spelled_out(c.plan)) for name, c in runner.contenders.items()]
        text = repr([options, methods, problem.labels, data.target_name, versions()])
    text += repr([column for column in data.columns if column.direction])
    rows = [features, problem.y, data.groups, data.times, data.weights, problem.raw]
    rows += (
        [] if data.log is None else [data.log.table.columns, data.log.entities, data.label_delay]
    )
    if data.amounts is not None and problem.goal.kind == "cost":
        rows.append(data.amounts.to_numpy())
    if (streamed := data.streamed_history) is not None:  # Rows that were not kept shaped these.
        rows += [streamed.matrix, streamed.candidates]
    return joblib.hash([*rows, text], "sha1")[:16]


def _spelled_out(plan: MethodPlan) -> str:
    """With every parameter, which an estimator's own text cuts short, and no memory address."""
    estimator = plan.estimator()
    text = repr([type(estimator), sorted(estimator.get_params().items()), plan.space])
    return without_addresses(text)


def describe_data(problem: Problem) -> DataFacts:
    data, counts = problem.dataset, problem.dataset.class_rows.tolist()
    return DataFacts(
        source=data.name,
        rows=sum(counts),
        kept_rows=len(problem.y),
        positives=counts[-1],
        positive_label=problem.labels[-1] if len(counts) == 2 else None,
        target=data.target_name,
        classes=[ClassCount(label=k, rows=n) for k, n in zip(problem.labels, counts, strict=True)],
        groups=None if data.groups is None else len(np.unique(data.groups)),
        weights_are_counts=data.are_counts,
        columns=[
            ColumnFacts(name=c.name, kind=c.kind, missing=c.missing, treatment=c.action)
            for c in data.columns
        ],
        notes=list(data.notes),
    )


def describe_goal(problem: Problem) -> GoalFacts:
    goal = problem.goal
    limit = goal.level if goal.has_limit else None
    words = goal.describe(len(problem.labels), problem.amount)
    return GoalFacts(name=str(goal), description=words, figure=goal.figure, limit=limit)


def describe_evaluation(problem: Problem) -> EvaluationFacts:
    data, settings, folds = problem.dataset, problem.settings, problem.repeat_of.count(0)
    rules = [
        name for name, by in (("grouped", data.groups), ("time", data.times)) if by is not None
    ]
    notes = [
        f"{_scarcity(problem)} only {counted(used, which)}, not {asked}."
        for used, asked, which in (
            (folds, settings.folds, "fold"),
            (problem.inner_folds, settings.inner_folds, "inner fold"),
        )
        if used < asked
    ]
    if untested := len(problem.y) - sum(len(test) for _, test in problem.splits[:folds]):
        notes.append(
            f"{untested:,} of the kept rows are never tested, since the model that steered the "
            "sampling may have learnt from them."
            if data.times is None
            else f"Each test row is later than all its training rows, so {untested:,} rows are "
            "never tested, and the folds' models learn from fewer rows than the saved one."
        )
    splits: Any = " ".join(rules) or "stratified"
    threshold: Any = settings.threshold
    return EvaluationFacts(
        splits=splits,
        folds=folds,
        repeats=settings.repeats,
        inner_folds=problem.inner_folds,
        threshold=threshold,
        time_budget=settings.time_budget,
        notes=notes,
    )


def _scarcity(problem: Problem) -> str:
    """What there is too little of for more folds, as the subject and verb of a sentence."""
    data, rare = problem.dataset, problem.y == np.bincount(problem.y).argmin()
    if data.times is not None:
        periods, with_rare = len(np.unique(data.times)), len(np.unique(data.times[rare]))
        if (
            with_rare == periods
            and periods <= problem.settings.folds + problem.settings.inner_folds
        ):
            return f"The rows have {periods} distinct times, which allow"
        return "The rare cases in the earliest rows allow"
    if data.groups is not None:
        return f"The rarest class is in {len(np.unique(data.groups[rare]))} groups, which allow"
    return "The rarest class allows"


def find_cautions(problem: Problem) -> list[Caution]:
    rare = int(np.bincount(problem.y).argmin())
    found = leaks_in(problem.dataset) + familiarity_in(problem.dataset)
    if problem.dataset.groups is None:
        found += _left_out_identifiers(problem)
    if (count := int((problem.y == rare).sum())) < _FEW_POSITIVES:
        message = (
            f"Class {problem.labels[rare]!r} has only {count} rows, so each moves its recall by "
            f"{1 / count:.0%}. Go by the intervals, not by the order of the methods."
        )
        found.append(Caution(kind="few-positives", column=None, message=message, serious=False))
    return found


def _left_out_identifiers(problem: Problem) -> list[Caution]:
    return [
        Caution(
            kind="identifier",
            column=column.name,
            message=f"Column {column.name!r} looks like an identifier, so it was left out: a "
            "model could learn the answers, or the order of the file, from it.",
            serious=False,
        )
        for column in problem.dataset.columns
        if column.kind == "identifier"
    ]
