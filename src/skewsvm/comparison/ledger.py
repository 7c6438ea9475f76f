"""The outcomes of a comparison so far, and the winners that follow from them."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

from skewsvm.comparison.contenders import Contender
from skewsvm.comparison.outcomes import FitFailure, FoldResult, Job, JobResult
from skewsvm.comparison.statistics.standings import TIE, choose_winner

# The last fit and the columns' importance, in folds of the slowest method.
_LAST_FIT_FOLDS = 2


class Ledger:
    """Every answer is independent of the order in which outcomes arrived."""

    def __init__(self, contenders: Mapping[str, Contender], n_folds: int) -> None:
        self.contenders, self.n_folds = contenders, n_folds
        self.jobs = [Job(name, fold) for name in contenders for fold in range(n_folds)]
        self.results: dict[Job, FoldResult] = {}
        self.failures: dict[Job, FitFailure] = {}

    def record(self, job: Job, outcome: JobResult) -> None:
        if isinstance(outcome, FitFailure):
            self.failures[job] = outcome
        else:
            self.results[job] = outcome
            self._release_losers(job.fold)

    def _release_losers(self, fold: int) -> None:
        """Only a fold's winner is needed again, so let the other fitted models go."""
        rivals = {
            job: result
            for job, result in self.results.items()
            if job.fold == fold and self.contenders[job.method].can_win
        }
        best = max((result.tuned.inner_value for result in rivals.values()), default=0.0)
        for job, result in rivals.items():
            if result.tuned.estimator is not None and result.tuned.inner_value < best - TIE:
                self.results[job] = replace(result, tuned=replace(result.tuned, estimator=None))

    @property
    def settled(self) -> int:
        """Jobs that are done, or that a failure has made pointless."""
        dropped = {job.method for job in self.failures}
        return sum(job in self.results or job.method in dropped for job in self.jobs)

    def seconds_to_come(self) -> float:
        """An estimate of the work left, from each method's finished folds; the last fit too."""
        spent = {name: [r.seconds for r in self.folds_of(name)] for name in self.contenders}
        efforts = {name: contender.effort for name, contender in self.contenders.items()}
        begun = [name for name in spent if spent[name]]
        unit = sum(fmean(spent[name]) for name in begun) / sum(efforts[name] for name in begun)
        per_fold = {n: fmean(each) if each else unit * efforts[n] for n, each in spent.items()}
        return _LAST_FIT_FOLDS * max(per_fold.values()) + sum(
            seconds * (self.n_folds - len(spent[name]))
            for name, seconds in per_fold.items()
            if self.failure(name) is None
        )

    def failure(self, name: str) -> FitFailure | None:
        found = (self.failures.get(Job(name, fold)) for fold in range(self.n_folds))
        return next(filter(None, found), None)

    def folds_of(self, name: str) -> list[FoldResult]:
        found = (self.results.get(Job(name, fold)) for fold in range(self.n_folds))
        return [result for result in found if result is not None]

    def finished(self) -> list[str]:
        return [name for name in self.contenders if len(self.folds_of(name)) == self.n_folds]

    def inner_value(self, name: str) -> float:
        return fmean(result.tuned.inner_value for result in self.folds_of(name))

    def inner_values(self) -> dict[str, float]:
        """Of each finished method that may become the saved model, simplest first."""
        names = (name for name in self.finished() if self.contenders[name].can_win)
        return {name: self.inner_value(name) for name in names}

    def fold_winners(self) -> list[Job]:
        """Each fold's winner, by that fold's inner figures alone."""
        names = self.inner_values()
        folds = range(self.n_folds if names else 0)
        values = ({n: self.results[Job(n, k)].tuned.inner_value for n in names} for k in folds)
        return [Job(choose_winner(of_fold), k) for k, of_fold in enumerate(values)]
