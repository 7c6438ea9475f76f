"""A whole comparison, from a data set to results and a saved model."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from skewsvm.comparison import description
from skewsvm.comparison.card import with_results
from skewsvm.comparison.contenders import line_up, under_directions
from skewsvm.comparison.cross_validation import CrossValidation, Executor, executing, make_runner
from skewsvm.comparison.folder import OutputFolder, locked
from skewsvm.comparison.outcomes import FitFailure, Job
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.running.checkpoints import Checkpoints
from skewsvm.comparison.running.jobs import Runner
from skewsvm.comparison.running.progress import Listener
from skewsvm.comparison.settings import Settings
from skewsvm.comparison.statistics.directions import describe_directions
from skewsvm.comparison.statistics.held_out import HeldOut, held_out_table
from skewsvm.comparison.statistics.standings import choose_winner
from skewsvm.comparison.statistics.summary import Summary
from skewsvm.comparison.validation import OutsideData
from skewsvm.core.memory import return_freed_memory
from skewsvm.core.threads import OutOfTime, budget, map_threads
from skewsvm.errors import InputError
from skewsvm.history.training import with_history
from skewsvm.inspection.dependence import leading_effects
from skewsvm.inspection.importance import summarise
from skewsvm.metrics.counts import binary_counts, curve
from skewsvm.model_selection.samples import Samples
from skewsvm.model_selection.tuner import Tuned
from skewsvm.persistence.model_file import model_hash
from skewsvm.results.comparison import FORMAT, Importance, Model, Results, Run, listed_thresholds
from skewsvm.table_model.card import versions
from skewsvm.table_model.model import TableModel, fitted_model
from skewsvm.table_model.training import overrun_notes, train
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.directions import directions_of

# A threshold stays where it is within this many standard errors of the folds' false-alarm rate.
_LEEWAY = 0.5


# The share of a time budget by which column importance must end.
_IMPORTANCE_END = 0.78
_RESCORED_ROWS = 4_000


@dataclass(frozen=True)
class Comparison:
    """``held_out`` has the whole procedure's answer for each held-out row; ``table`` adds every
    method's score, for the user.
    """

    results: Results
    model: TableModel
    held_out: HeldOut
    table: pl.DataFrame


@dataclass(frozen=True)
class Winner:
    """The method that was fitted last, on all rows."""

    model: TableModel
    tuned: Tuned
    facts: Model
    dataset: Dataset  # with its history columns

    def encoded_sample(self) -> Samples:
        rows = self.dataset.samples.sample(_RESCORED_ROWS, seed=0)
        return rows.with_rows(self.model.encoder_.transform(rows.X))


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the partial results; ``written`` says whether they are in the output folder."""

    def __init__(self, results: Results, written: bool) -> None:
        super().__init__()
        self.results, self.written = results, written


def run_comparison(
    dataset: Dataset,
    settings: Settings,
    *,
    given: Any = None,
    validation: OutsideData | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    listener: Listener | None = None,
    command: str | None = None,
    recipe: str | None = None,
    started: float | None = None,
) -> Comparison:
    """Compare methods by nested cross-validation, and fit the winner on all rows.

    ``given`` is the user's own X. With ``out``, finished work is kept there as it ends, and the
    same call resumes from it. A time budget counts from ``started``, on ``time.monotonic()``.
    ``recipe`` is the ``command`` for the model's card, if that names folders or threads.
    """
    started = time.monotonic() if started is None else started
    contenders = line_up(settings)
    if directions_of(dataset.columns):
        contenders = under_directions(contenders)
    if not any(contender.can_win for contender in contenders.values()):
        raise InputError(
            f"{', '.join(contenders)} cannot be saved in a model file, so each is only a "
            "reference; name one of skewsvm's own methods too."
        )
    runner = make_runner(dataset, settings, contenders, given)
    with executing(settings) as execute, ExitStack() as stack:
        fingerprint, folder = description.fingerprint(runner), None
        if out is not None:
            stack.enter_context(locked(Path(out)))
            folder = OutputFolder(Path(out), fingerprint, overwrite)
        checkpoints = folder.checkpoints if folder else None
        run = _Run(runner, checkpoints, listener, started, fingerprint, command)
        try:
            comparison = run.finish(execute, validation)
        except KeyboardInterrupt:
            results = run.results(Summary(run.problem, run.ledger), [], None)
            raise Interrupted(results, bool(folder and folder.write_partial(results))) from None
        model, results = comparison.model, comparison.results
        assert model.card_ is not None and results["model"] is not None
        model.card_ = with_results(model.card_, dataset, results, recipe or command)
        results["model"]["sha256"] = model_hash(model)
        if folder:
            folder.write(comparison.results, comparison.model, comparison.table)
        run.tracker.report("finished", comparison.results["selected"]["method"], steps=1)
        return comparison


class _Run(CrossValidation):
    def __init__(
        self,
        runner: Runner,
        checkpoints: Checkpoints | None,
        listener: Listener | None,
        started: float,
        fingerprint: str,
        command: str | None,
    ) -> None:
        super().__init__(runner, checkpoints, listener, started)
        self.fingerprint, self.command = fingerprint, command
        self.cautions = description.find_cautions(self.problem)

    def finish(self, execute: Executor, validation: OutsideData | None) -> Comparison:
        self.run(execute)
        if not self.problem.keeps_every_fold:
            self.problem.release()
        summary = Summary(self.problem, self.ledger)
        if summary.held_out is None:
            raise self._nothing_worked()
        self.tracker.report("importance")
        importance = self._importance(summary.winners)
        self.problem.release()
        winner = self._fit_winner(summary.held_out)
        return_freed_memory()
        table = held_out_table(self.problem, self.ledger, summary.held_out)
        results = self.results(summary, importance, winner)
        explainer = winner.model._predictor.explainer(self.problem.labels[-1])
        results["effects"] = leading_effects(explainer, winner.dataset, importance)
        if validation is not None:
            results["validation"] = validation.try_model(winner.model)
        return Comparison(results, winner.model, summary.held_out, table)

    def _importance(self, winners: list[Job]) -> list[Importance]:
        def losses(job: Job) -> dict[str, float]:
            try:
                with budget(deadline=self._moment(_IMPORTANCE_END)):
                    return self.runner.importance(job, self.ledger.results[job].tuned)
            except OutOfTime:
                return {}  # the model matters more

        first_repeat = [job for job in winners if not self.problem.repeat_of[job.fold]]
        return summarise(list(filter(None, map_threads(losses, first_repeat))))

    def _fit_winner(self, held_out: HeldOut) -> Winner:
        """Fit the method with the best inner figures; if it fails on all rows, the next best."""
        settings, usual_amount = self.problem.tuning(), self.problem.usual_amount()
        dataset = with_history(self.problem.dataset, settings.seed)
        values = self.ledger.inner_values()
        passed_over: list[str] = []
        while values:
            name = choose_winner(values)
            self.tracker.report("fitting", name, steps=0 if passed_over else 1)
            contender = self.runner.contenders[name]
            plan = contender.plan
            try:
                encoder, tuned = train(dataset, plan, settings, self.started, contender.exact_rows)
                tuned = as_in_the_folds(tuned, held_out.inner_confusions, self.problem)
                tuned = replace(tuned, decision=replace(tuned.decision, usual_amount=usual_amount))
                model = fitted_model(dataset, plan, settings, encoder, tuned)
            except Exception as error:
                passed_over.append(
                    f"{name} could not be fitted last. {FitFailure.of(error).reason}"
                )
                del values[name]
                continue
            facts = Model(
                method=name,
                params=tuned.params,
                rows=tuned.rows,
                threshold=model.threshold_,
                probability_threshold=model.probability_threshold_,
                probability_thresholds=listed_thresholds(model.probability_thresholds_),
                keeps_limit=self.problem.goal.matrix_met(np.array(tuned.inner_confusion)),
                history=[] if dataset.history is None else dataset.history.names,
                notes=[*model.notes_, *passed_over],
                sha256=None,
            )
            return Winner(model, tuned, facts, dataset)
        raise InputError(" ".join(passed_over))

    def _nothing_worked(self) -> InputError:
        failures = ((name, self.ledger.failure(name)) for name in self.runner.contenders)
        reasons = [f"\n  {name}: {found.reason}" for name, found in failures if found]
        return InputError(f"No method that can be saved could be fitted.{''.join(reasons)}")

    def results(
        self, summary: Summary, importance: list[Importance], winner: Winner | None
    ) -> Results:
        problem, values = self.problem, self.ledger.inner_values()
        leader = choose_winner(values) if values else None
        method, saved = (winner.facts["method"], winner.tuned) if winner else (leader, None)
        selected = summary.selected(
            method, saved, winner.encoded_sample() if winner else None, importance
        )
        if winner and winner.facts["keeps_limit"] is False:
            selected["goal_met"] = False
            selected["goal_shown"] = selected["goal_shown"] and False
        evaluation = description.describe_evaluation(problem)
        evaluation["notes"] += summary.sampling_notes()
        if winner and not importance:
            evaluation["notes"].append("The time budget left no room to measure the columns.")
        seconds = time.monotonic() - self.started
        evaluation["notes"] += overrun_notes(problem.settings, seconds)
        return Results(
            format=FORMAT,
            partial=winner is None,
            data=description.describe_data(problem),
            goal=description.describe_goal(problem),
            evaluation=evaluation,
            methods=summary.methods(method, saved),
            selected=selected,
            time=summary.time(),
            model=winner.facts if winner else None,
            directions=describe_directions(summary, method),
            effects=[],
            validation=None,
            verdicts=summary.verdicts(selected),
            warnings=self.cautions,
            run=Run(
                fingerprint=self.fingerprint,
                seed=problem.settings.seed,
                command=self.command,
                versions=versions(),
                seconds=round(seconds, 3),
            ),
        )


def as_in_the_folds(tuned: Tuned, inner_confusions: np.ndarray, problem: Problem) -> Tuned:
    """The saved model, with its threshold moved towards the folds' mean false positive rate.

    With few positives the tuned threshold is noisy, and may flag twice or half as many rows as the
    folds' models, which the reported figures describe. No held-out row is used:
    ``inner_confusions`` has each fold's confusion matrix from tuning.
    """
    held, goal = tuned.held, problem.goal
    if held is None or not _is_free_to_move(problem):
        return tuned
    usual = binary_counts(inner_confusions).false_positive_rate.mean()
    others = (held.actual == 0).sum()
    leeway = _LEEWAY * np.sqrt(usual * (1 - usual) / others) + 1 / others
    own = binary_counts(np.array(tuned.inner_confusion)).false_positive_rate
    wanted = np.clip(own, usual - leeway, usual + leeway)
    levels, counts = curve(held.actual, held.scores, held.weight)
    misses = abs(counts.false_positive_rate - wanted)
    misses[goal.shortfall(counts) > 0] = np.inf
    # Of thresholds with equal false positive rates, take the lowest, which has the most recall. It
    # must lie between two scores, so the last level is skipped.
    gap = len(levels) - 2 - int(misses[-2::-1].argmin()) if len(levels) > 1 else 0
    if len(levels) == 1 or misses[gap] >= abs(own - wanted) - 1e-12:
        return tuned
    threshold = float(levels[gap : gap + 2].mean())
    return replace(
        tuned,
        decision=replace(tuned.decision, threshold=threshold),
        inner_confusion=held.confusion(threshold).tolist(),
    )


def _is_free_to_move(problem: Problem) -> bool:
    """Whether the saved model's threshold may be moved.

    Not with times, where the early folds have too few rows to go by; and not under a limit on
    precision, false positives or the flagged share, which already fixes it.
    """
    goal = problem.goal
    return (
        len(problem.labels) == 2
        and problem.settings.threshold == "tuned"
        and problem.dataset.times is None
        and (not goal.has_limit or goal.kind == "recall")
    )
