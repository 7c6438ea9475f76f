"""From the ledger of outcomes to the results' methods, headline and verdicts."""

from collections import Counter

from skewsvm.comparison.ledger import Ledger
from skewsvm.comparison.outcomes import FitFailure, FoldResult
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.statistics import figures
from skewsvm.comparison.statistics.held_out import HeldOut
from skewsvm.comparison.statistics.standings import Standings
from skewsvm.results import Figures, Importance, MethodResult, Selected, Verdicts

_INTERRUPTED = FitFailure("skipped", "The run was interrupted before it finished.")


class Summary:
    def __init__(self, problem: Problem, ledger: Ledger) -> None:
        self.problem, self.ledger = problem, ledger
        self.figures, matrices = {}, {}
        for name in ledger.finished():
            held = self._gather(ledger.folds_of(name))
            self.figures[name], matrices[name] = self._measure(held), figures.fold_matrices(held)
        self.standings = Standings(matrices, problem.goal, problem.test_to_train)
        self.ranked = self.standings.ranked()
        self.references = [name for name in self.ranked if ledger.contenders[name].is_reference]
        self.winners = ledger.fold_winners()
        chosen = [ledger.results[job] for job in self.winners]
        self.held_out = self._gather(chosen) if chosen else None

    def _gather(self, results: list[FoldResult]) -> HeldOut:
        return HeldOut.gather(results, self.problem.splits, self.problem.y)

    def _measure(self, held: HeldOut) -> Figures:
        problem = self.problem
        return figures.measure(held, problem.goal, problem.labels, problem.dataset.groups)

    def methods(self) -> dict[str, MethodResult]:
        names = dict.fromkeys([*self.ranked, *self.ledger.contenders])
        return {name: self._method(name) for name in names}

    def _method(self, name: str) -> MethodResult:
        contender, finished = self.ledger.contenders[name], name in self.figures
        folds = self.ledger.folds_of(name) if finished else []
        failure = None if finished else self.ledger.failure(name) or _INTERRUPTED
        return {
            "status": failure.status if failure else "ok",
            "reason": failure.reason if failure else None,
            "family": contender.family,
            "reference": contender.is_reference,
            "rank": self.ranked.index(name) + 1 if finished else None,
            "tied_with_best": not self.standings.beats(self.ranked[0], name) if finished else None,
            "beats_references": self._beats_references(name) if finished else None,
            "inner_value": self.ledger.inner_value(name) if finished else None,
            "folds_won": sum(job.method == name for job in self.winners),
            "seconds": round(sum(result.seconds for result in self.ledger.folds_of(name)), 3),
            "params": [result.tuned.params for result in folds],
            "notes": _commonest_notes(folds),
            **(self.figures[name] if finished else figures.no_figures()),
        }

    def _beats_references(self, name: str) -> bool | None:
        if name in self.references or not self.references:
            return None
        return all(self.standings.beats(name, reference) for reference in self.references)

    def selected(self, method: str | None, importance: list[Importance]) -> Selected:
        held = self.held_out
        return {
            "method": method,
            "fold_methods": [job.method for job in self.winners],
            **(self._measure(held) if held else figures.no_figures()),
            "calibration": figures.calibration_bins(held) if held else [],
            "importance": importance,
        }

    def verdicts(self, selected: Selected) -> Verdicts:
        intervals = selected["intervals"]
        beats = {self._beats_references(name) for name in self.ranked} - {None}
        return Verdicts(
            no_signal=intervals["roc_auc"][0] <= 0.5 if intervals else None,
            best_method=next(iter(self.ranked), None),
            best_reference=next(iter(self.references), None),
            nothing_beats_references=not any(beats) if beats else None,
        )

    def sampling_notes(self) -> list[str]:
        """One sentence for all the methods that were not fitted on every training row."""
        sizes = {
            job: result.tuned.rows
            for job, result in self.ledger.results.items()
            if job.method in self.figures
            and result.tuned.rows < len(self.problem.splits[job.fold][0])
        }
        if not sizes:
            return []
        names = [name for name in self.figures if any(job.method == name for job in sizes)]
        least, most = min(sizes.values()), max(sizes.values())
        span = f"{most:,}" if least == most else f"{least:,} to {most:,}"
        return [
            f"To save time, these methods were fitted on weighted samples of {span} training "
            f"rows: {', '.join(names)}. Every test row was scored."
        ]


def _commonest_notes(folds: list[FoldResult], most: int = 3) -> list[str]:
    """Notes often differ between folds only in a number, so a few stand for all."""
    counts = Counter(note for result in folds for note in result.tuned.notes)
    kinds = {"".join(filter(str.isalpha, note)): note for note, _ in counts.most_common()[::-1]}
    return list(kinds.values())[::-1][:most]
