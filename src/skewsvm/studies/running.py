"""Running a study: the comparison's cross-validation, on one data set after another.

A small data set is finished before a worker process has started, and has too few jobs to fill a
cluster. So small ones are run together.
"""

import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from skewsvm.comparison.contenders import Contender, labelled, line_up
from skewsvm.comparison.cross_validation import CrossValidation, Executor, executing, make_runner
from skewsvm.comparison.description import fingerprint
from skewsvm.comparison.folder import locked
from skewsvm.comparison.outcomes import FitFailure, Job, JobResult
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.running.jobs import Runner, compile_solver
from skewsvm.comparison.running.progress import Listener, Tracker
from skewsvm.comparison.running.schedule import Allowance, Schedule
from skewsvm.comparison.settings import Settings
from skewsvm.errors import InputError, option
from skewsvm.report.method_names import explanation
from skewsvm.results.study import FORMAT, Analysis, SetFacts, StudyResults
from skewsvm.studies.folder import CheckpointsByMethod, check_folder, write_study
from skewsvm.studies.measuring import (
    Answers,
    Metric,
    choose_metrics,
    describe_set,
    held_out_answers,
)
from skewsvm.studies.sources import Source
from skewsvm.studies.statistics import analyse
from skewsvm.table_model.card import versions

# Data sets are held, and run, together until they have this many cells.
_CELLS_TOGETHER = 500_000


def run_study(
    sources: Mapping[str, Source],
    settings: Settings,
    *,
    metric: Any = None,
    control: str | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    listener: Listener | None = None,
    command: str | None = None,
) -> tuple[StudyResults, list[Answers]]:
    """With `out`, finished work is kept there as it ends, and the same call resumes from it."""
    started, lined_up = time.monotonic(), line_up(settings)
    contenders = {label: lined_up[label] for label, _ in labelled(settings.methods)}
    control = next(iter(contenders)) if control is None else control
    if control not in contenders:
        raise InputError(
            f"{option('control', repr(control))} is not among the methods: {', '.join(contenders)}."
        )
    metrics = choose_metrics(metric, settings.objective.goal)
    with ExitStack() as stack:
        execute = stack.enter_context(executing(settings))
        if out is not None:
            stack.enter_context(locked(out))
        run = _Run(sources, settings, contenders, metrics, out)
        if out is not None:
            keys = (key for found in run.fingerprints.values() for key in found.values())
            check_folder(out, keys, overwrite)
        run.measure(execute, listener)
        results = StudyResults(
            format=FORMAT,
            metric=next(iter(metrics)),
            control=control,
            methods=list(contenders),
            descriptions={k: explanation(k, c.summary, c.title) for k, c in contenders.items()},
            settings=settings.procedure,
            sets=run.sets,
            unusable=run.unusable,
            analyses={name: _analysis(run.sets, name, m, control) for name, m in metrics.items()},
            run={
                "command": command,
                "versions": versions(),
                "seconds": round(time.monotonic() - started, 3),
            },
        )
        if out is not None:
            write_study(out, results)
            run.forget_foreign_methods(out)
    return results, run.answers


class _Run:
    """Reads every data set once when made, so that a bad one is known before the work starts."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        settings: Settings,
        contenders: dict[str, Contender],
        metrics: dict[str, Metric],
        out: Path | None,
    ) -> None:
        self._sources, self._settings, self._contenders = sources, settings, contenders
        self._metrics, self._out = metrics, out
        self.fingerprints: dict[str, dict[str, str]] = {}
        self.sets: dict[str, SetFacts] = {}
        self.unusable: dict[str, str] = {}
        self.answers: list[Answers] = []
        self._jobs = self._done = 0
        for name in sources:
            if validation := self._open(name):
                self._jobs += len(validation.ledger.jobs)
                self._done += validation.ledger.settled
        if not self.fingerprints:
            raise _refusal("No data set can be used.", self.unusable)

    def _open(self, name: str) -> CrossValidation | None:
        try:
            dataset, given = self._sources[name]()
            runner = make_runner(dataset, self._settings, self._contenders, given)
        except Exception as error:  # one bad file must not stop the rest
            self.unusable[name] = FitFailure.of(error).reason
            return None
        self.fingerprints[name] = keys = {
            label: fingerprint(replace(runner, contenders={label: contender}))
            for label, contender in self._contenders.items()
        }
        checkpoints = None if self._out is None else CheckpointsByMethod(self._out, keys)
        return CrossValidation(runner, checkpoints, None, time.monotonic())

    def _batches(self) -> Iterator[dict[str, CrossValidation]]:
        """A time budget counts from when a data set is opened, so each is then run alone."""
        batch: dict[str, CrossValidation] = {}
        for name in list(self.fingerprints):
            if validation := self._open(name):
                batch[name] = validation
                cells = sum(each.problem.cells for each in batch.values())
                if cells >= _CELLS_TOGETHER or self._settings.time_budget:
                    yield batch
                    batch = {}
        yield batch

    def measure(self, execute: Executor, listener: Listener | None) -> None:
        if self._settings.scheduler is None and self._done < self._jobs:
            compile_solver()  # now, so that it does not count towards the time left
        tracker = Tracker(listener, self._jobs, self._done, None)
        tracker.report("comparing")
        for batch in self._batches():
            with closing(run_together(list(batch.values()), execute)) as settled:
                for steps in settled:
                    tracker.extrapolate(steps)
                    tracker.report("comparing", steps=steps)
            for name, validation in batch.items():
                self.sets[name] = describe_set(validation, self.fingerprints[name], self._metrics)
                self.answers += held_out_answers(name, validation)
                validation.problem.release()
        cells = [pair for facts in self.sets.values() for pair in facts["methods"].items()]
        if all(cell["reason"] for _, cell in cells):
            raise _refusal("No method could be run.", {m: cell["reason"] for m, cell in cells})

    def forget_foreign_methods(self, out: Path) -> None:
        """The user's code may change and leave no trace in a fingerprint, so it is run afresh."""
        for keys in self.fingerprints.values():
            for label, checkpoints in CheckpointsByMethod(out, keys).of.items():
                if not self._contenders[label].can_win:
                    checkpoints.clear()


def _refusal(problem: str, reasons: Mapping[str, str | None]) -> InputError:
    return InputError(problem + "".join(f"\n  {name}: {why}" for name, why in reasons.items()))


def _analysis(sets: dict[str, SetFacts], name: str, metric: Metric, control: str) -> Analysis:
    figures = {
        set_name: {m: cell["folds"][name] for m, cell in facts["methods"].items() if cell["folds"]}
        for set_name, facts in sets.items()
    }
    return analyse(figures, control, metric.title, metric.higher_is_better)


def run_together(validations: Sequence[CrossValidation], execute: Executor) -> Generator[int]:
    """Do every job that is left. As each ends, yield how many it has settled."""
    runner: Any = _JointRunner([validation.runner for validation in validations])
    schedule: Any = _JointSchedule([validation.schedule() for validation in validations])
    if not schedule:
        return
    results: Any = execute(runner, schedule)
    with closing(results):
        for joint_job, result in results:
            number, job = _own(joint_job)
            before = validations[number].ledger.settled
            validations[number].record(job, result)
            yield validations[number].ledger.settled - before


def _own(job: Job) -> tuple[int, Job]:
    number, _, method = job.method.partition(" ")
    return int(number), Job(method, job.fold)


class _JointRunner:
    """Acts as a `Runner`."""

    def __init__(self, runners: list[Runner]) -> None:
        self._runners = runners

    @property
    def problem(self) -> Problem:
        """The largest, which decides whether worker processes are worth their copies."""
        return max((runner.problem for runner in self._runners), key=lambda problem: problem.cells)

    def run(self, job: Job, allowance: Allowance) -> JobResult:
        number, job = _own(job)
        for passed in self._runners[: max(0, number - 1)]:
            passed.problem.release()
        return self._runners[number].run(job, allowance)


class _JointSchedule:
    """Acts as a `Schedule`: each data set's own, one after another."""

    def __init__(self, schedules: list[Schedule]) -> None:
        self._schedules = schedules

    def __len__(self) -> int:
        return sum(map(len, self._schedules))

    def take(self, workers: int, worker: int | None = None) -> tuple[Job, Allowance] | None:
        for number, schedule in enumerate(self._schedules):
            if taken := schedule.take(workers, worker):
                return Job(f"{number} {taken[0].method}", taken[0].fold), taken[1]
        return None

    def finish(self, job: Job, result: JobResult) -> None:
        number, job = _own(job)
        self._schedules[number].finish(job, result)
