"""A whole comparison, from a data set to results and a saved model."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from skewsvm.comparison import description
from skewsvm.comparison.contenders import line_up
from skewsvm.comparison.final import Fitted, fit_final, quiet_fits
from skewsvm.comparison.folder import OutputFolder, Reporter
from skewsvm.comparison.ledger import Ledger
from skewsvm.comparison.outcomes import FoldResult, Job, JobResult
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.running.jobs import Runner, failure
from skewsvm.comparison.running.local import run_locally
from skewsvm.comparison.running.progress import Listener, Tracker
from skewsvm.comparison.running.schedule import Allowance, Schedule
from skewsvm.comparison.settings import Settings
from skewsvm.comparison.statistics.held_out import HeldOut
from skewsvm.comparison.statistics.standings import choose_winner
from skewsvm.comparison.statistics.summary import Summary
from skewsvm.core.threads import OutOfTime, budget, map_threads
from skewsvm.errors import InputError
from skewsvm.inspection.importance import summarise
from skewsvm.preprocessing.dataset import Dataset
from skewsvm.results import FORMAT, Importance, Results, Run
from skewsvm.table_model.model import TableModel

# The shares of a time budget by which the folds, column importance and the last fit must end.
_FOLDS_END, _IMPORTANCE_END, _FIT_END = 0.72, 0.78, 0.97

Executor = Callable[[Runner, Schedule], Iterator[tuple[Job, JobResult]]]


@dataclass(frozen=True)
class Comparison:
    """``held_out`` holds the whole procedure's answer for each held-out row."""

    results: Results
    model: TableModel
    held_out: HeldOut


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the partial results; ``written`` says whether they are in the output folder."""

    def __init__(self, results: Results, written: bool) -> None:
        super().__init__()
        self.results, self.written = results, written


def run_comparison(
    dataset: Dataset,
    settings: Settings,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    reporter: Reporter | None = None,
    listener: Listener | None = None,
    command: str | None = None,
    started: float | None = None,
) -> Comparison:
    """Compare methods by nested cross-validation, and fit the winner on all rows.

    With ``out``, finished work is kept there as it ends, the same call resumes from it, and
    ``results.json``, ``model.skew`` and the ``reporter``'s page are written at the end. The time
    budget counts from ``started``, a ``time.monotonic()`` value.
    """
    started = time.monotonic() if started is None else started
    contenders = line_up(settings)
    # The caller's Dask client must not travel to the workers with the data.
    runner = Runner(Problem(dataset, replace(settings, scheduler=None)), contenders)
    with ExitStack() as stack:
        execute = _executor(settings.scheduler, stack)
        stack.enter_context(budget(threads=settings.n_jobs))
        stack.enter_context(quiet_fits())
        fingerprint = description.fingerprint(runner)
        folder = None if out is None else OutputFolder(out, fingerprint, overwrite, reporter)
        run = _Run(runner, fingerprint, folder, listener, command, started)
        try:
            return run.finish(execute)
        except KeyboardInterrupt:
            raise run.interrupted() from None


def _executor(scheduler: Any, stack: ExitStack) -> Executor:
    if scheduler is None:
        return run_locally
    try:
        from skewsvm.comparison.running.cluster import connect, run_on_cluster
    except ImportError:
        raise InputError("A scheduler needs Dask: install skewsvm with its `dask` extra.") from None
    return partial(run_on_cluster, stack.enter_context(connect(scheduler)))


class _Run:
    def __init__(
        self,
        runner: Runner,
        fingerprint: str,
        folder: OutputFolder | None,
        listener: Listener | None,
        command: str | None,
        started: float,
    ) -> None:
        self.runner, self.problem = runner, runner.problem
        self.command, self.started = command, started
        self.fingerprint, self.folder = fingerprint, folder
        self.ledger = Ledger(runner.contenders, len(self.problem.splits))
        for job in self.ledger.jobs:
            if self.folder and (earlier := self.folder.checkpoints.read(job)):
                self.ledger.record(job, earlier)
        steps = len(self.ledger.jobs) + 2
        self.tracker = Tracker(listener, steps, self.ledger.settled, self._moment(1.0))
        self.cautions = description.find_cautions(self.problem)

    def _moment(self, share: float) -> float | None:
        seconds = self.problem.settings.time_budget
        return None if seconds is None else self.started + share * seconds

    def finish(self, execute: Executor) -> Comparison:
        self.tracker.report("comparing")
        self._compare(execute)
        summary = Summary(self.problem, self.ledger)
        if summary.held_out is None:
            raise self._nothing_worked()
        self.tracker.report("importance")
        importance = self._importance(summary.winners)
        fitted = self._fit_winner()
        results = self._results(summary, importance, fitted)
        if self.folder:
            self.folder.write(results, fitted.model)
        self.tracker.report("finished", fitted.facts["method"], steps=1)
        return Comparison(results, fitted.model, summary.held_out)

    def interrupted(self) -> Interrupted:
        results = self._results(Summary(self.problem, self.ledger), [], None)
        return Interrupted(results, bool(self.folder and self.folder.write_partial(results)))

    def _compare(self, execute: Executor) -> None:
        contenders, ledger = self.runner.contenders, self.ledger
        jobs = [job for job in ledger.jobs if job not in ledger.results]
        if self.problem.settings.time_budget is None:
            jobs.sort(key=lambda job: job.fold > 0)  # shows early how long the rest will take
        else:
            jobs.sort(key=lambda job: not contenders[job.method].is_reference)
        weights = {job: contenders[job.method].effort for job in jobs}
        eligible = [name for name, contender in contenders.items() if contender.can_win]
        fallback = "dec" if "dec" in eligible else eligible[0]
        schedule = Schedule(weights, self._moment(_FOLDS_END), fallback)
        outcomes: Any = execute(self.runner, schedule)
        with closing(outcomes):
            for job, outcome in outcomes:
                self._record(job, outcome)

    def _record(self, job: Job, outcome: JobResult) -> None:
        before = self.ledger.settled
        self.ledger.record(job, outcome)
        if isinstance(outcome, FoldResult):
            if self.folder:
                self.folder.checkpoints.write(job, outcome)
            self.tracker.expect(outcome.seconds, self.ledger.seconds_to_come())
        self.tracker.report("comparing", job.method, self.ledger.settled - before)

    def _importance(self, winners: list[Job]) -> list[Importance]:
        def losses(job: Job) -> dict[str, float]:
            try:
                with budget(deadline=self._moment(_IMPORTANCE_END)):
                    return self.runner.importance(job, self.ledger.results[job].tuned)
            except OutOfTime:
                return {}  # the model matters more

        return summarise(list(filter(None, map_threads(losses, winners))))

    def _fit_winner(self) -> Fitted:
        """Fit the method with the best inner figures; if it fails on all rows, the next best."""
        values = self.ledger.inner_values()
        passed_over: list[str] = []
        while values:
            name = choose_winner(values)
            self.tracker.report("fitting", name, steps=0 if passed_over else 1)
            end = self._moment(_FIT_END)
            allowance = Allowance(None if end is None else max(0.0, end - time.monotonic()))
            try:
                fitted = fit_final(
                    self.problem.dataset,
                    self.runner.contenders[name],
                    self.problem.settings,
                    allowance,
                )
            except Exception as error:
                passed_over.append(f"{name} could not be fitted last. {failure(error).reason}")
                del values[name]
            else:
                fitted.facts["notes"] += passed_over
                return fitted
        raise InputError(" ".join(passed_over))

    def _nothing_worked(self) -> InputError:
        failures = ((name, self.ledger.failure(name)) for name in self.runner.contenders)
        reasons = [f"\n  {name}: {found.reason}" for name, found in failures if found]
        return InputError(f"No SVM method could be fitted.{''.join(reasons)}")

    def _results(
        self, summary: Summary, importance: list[Importance], fitted: Fitted | None
    ) -> Results:
        problem, values = self.problem, self.ledger.inner_values()
        leader = choose_winner(values) if values else None
        selected = summary.selected(fitted.facts["method"] if fitted else leader, importance)
        evaluation = description.describe_evaluation(problem)
        evaluation["notes"] += summary.sampling_notes()
        if fitted and not importance:
            evaluation["notes"].append("The time budget left no room to measure the columns.")
        return Results(
            format=FORMAT,
            partial=fitted is None,
            data=description.describe_data(problem),
            goal=description.describe_goal(problem),
            evaluation=evaluation,
            methods=summary.methods(),
            selected=selected,
            model=fitted.facts if fitted else None,
            verdicts=summary.verdicts(selected),
            warnings=self.cautions,
            run=Run(
                fingerprint=self.fingerprint,
                seed=problem.settings.seed,
                command=self.command,
                versions=description.versions(),
                seconds=round(time.monotonic() - self.started, 3),
            ),
        )
