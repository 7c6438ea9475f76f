"""Builds the results' methods, headline and verdicts from the ledger of outcomes.

Only the folds' models were measured, but the intervals are for the saved model. The constants below
widen them for that. They are empirical, set for 95% coverage in benchmarks/coverage.py and
benchmarks/coverage_in_time.py.
"""

from collections import Counter

import numpy as np
from scipy.special import ndtri

from skewsvm.comparison.ledger import Ledger
from skewsvm.comparison.outcomes import FitFailure, FoldResult
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.statistics import threshold_counts
from skewsvm.comparison.statistics.held_out import HeldOut
from skewsvm.comparison.statistics.standings import Standings
from skewsvm.evaluation.account import empty_account, full_account
from skewsvm.evaluation.figures import as_judged, gmean_at, measure, no_figures
from skewsvm.evaluation.over_time import over_time
from skewsvm.evaluation.subgroups import memberships_of
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.counts import class_counts
from skewsvm.metrics.intervals import Uncertainty, WeightedConfusion
from skewsvm.model_selection.fitting import decision_function
from skewsvm.model_selection.samples import Samples
from skewsvm.model_selection.tuner import Tuned
from skewsvm.results.comparison import Figures, Importance, MethodResult, Selected, Time, Verdicts

# Variance inflation, over the root of a class's rows: held-out rows also train the other folds.
_SMALL_CLASS = 4.0
# Variance inflation because the saved model is trained on more rows than the folds' models.
_MORE_ROWS = 4.0
# The recall gained from those rows, in probits: this times log(row ratio) / sqrt(class rows).
_LEARNING = 1.5
# Refitting shifts the scores against the threshold, with a variance of this over a class's rows.
_REFIT = 3.0
# With times, thresholds are tuned on far fewer rows than the final fit, so they shift more.
_SHIFT_IN_TIME = 1.5
# A variance estimated from a few folds is noisy, so it gets this weight at most, and half of that
# in a class of this many rows.
_BELIEVED, _STEADY_ROWS = 0.25, 100


_INTERRUPTED = FitFailure("skipped", "The run was interrupted before it finished.")


class Summary:
    """The statistics of a comparison. ``saved`` is always the final model, or None before it."""

    def __init__(self, problem: Problem, ledger: Ledger) -> None:
        self.problem, self.ledger = problem, ledger
        self.held = {n: HeldOut.gather(ledger.folds_of(n), problem) for n in ledger.finished()}
        self.trained_share = float(np.mean([len(t) for t, _ in problem.splits])) / len(problem.y)
        in_time = problem.dataset.times is not None
        worst_overlap = overlap(np.bincount(problem.y), self.trained_share, in_time).max()
        answers = {name: as_judged(held.answers, problem.goal) for name, held in self.held.items()}
        self.standings = Standings(answers, problem.goal, worst_overlap)
        self.ranked = self.standings.ranked()
        self.references = [name for name in self.ranked if ledger.contenders[name].is_reference]
        self.winners = ledger.fold_winners()
        chosen = [ledger.results[job] for job in self.winners]
        self.held_out = HeldOut.gather(chosen, problem) if chosen else None

    def _uncertainty(self, held: HeldOut, saved: Tuned | None) -> Uncertainty:
        matrix = None if saved is None else np.array(saved.inner_confusion)
        return uncertainty_of(held.answers, held.inner_confusions, matrix, self.trained_share)

    def _add_fold_figures(self, figures: Figures, held: HeldOut, uncertainty: Uncertainty) -> None:
        figures["native_gmean"], interval = gmean_at(held.answers, held.native, uncertainty)
        figures["intervals"] = {**(figures["intervals"] or {}), "native_gmean": interval}
        goal = self.problem.goal
        figures["fold_values"] = goal.matrix_value(
            as_judged(held.answers, goal).fold_matrices
        ).tolist()
        if held.margins is not None:
            figures["curve"] = threshold_counts.method_curve(held.answers, held.margins)

    def methods(self, method: str | None, saved: Tuned | None) -> dict[str, MethodResult]:
        names = dict.fromkeys([*self.ranked, *self.ledger.contenders])
        return {name: self._method(name, saved if name == method else None) for name in names}

    def _method(self, name: str, saved: Tuned | None) -> MethodResult:
        contender, finished = self.ledger.contenders[name], name in self.held
        folds = self.ledger.folds_of(name) if finished else []
        failure = None if finished else self.ledger.failure(name) or _INTERRUPTED
        return {
            "status": failure.status if failure else "ok",
            "reason": failure.reason if failure else None,
            "title": contender.title,
            "summary": contender.summary,
            "family": contender.family,
            "reference": contender.is_reference,
            "savable": contender.can_win,
            "rank": self.ranked.index(name) + 1 if finished else None,
            "tied_with_best": self._is_tied(name) if finished else None,
            "beats_references": self._beats_references(name) if finished else None,
            "inner_value": self.ledger.inner_value(name) if finished else None,
            "folds_won": sum(job.method == name for job in self.winners),
            "seconds": round(sum(result.seconds for result in self.ledger.folds_of(name)), 3),
            "params": [result.tuned.params for result in folds],
            "notes": _commonest_notes(folds),
            **(self._figures(self.held[name], saved) if finished else no_figures()),
        }

    def _figures(self, held: HeldOut, saved: Tuned | None) -> Figures:
        uncertainty = self._uncertainty(held, saved)
        figures = measure(held.answers, self.problem.goal, self.problem.labels, uncertainty)
        self._add_fold_figures(figures, held, uncertainty)
        return figures

    def _is_tied(self, name: str) -> bool | None:
        """Whether it ties with the best; None if a single fold is too little to say so."""
        if name == self.ranked[0]:
            return True
        if self.standings.beats(self.ranked[0], name):
            return False
        return True if len(self.problem.splits) > 1 else None

    def _beats_references(self, name: str) -> bool | None:
        if name in self.references or not self.references:
            return None
        return all(self.standings.beats(name, reference) for reference in self.references)

    def selected(
        self,
        method: str | None,
        saved: Tuned | None,
        encoded: Samples | None,
        importance: list[Importance],
    ) -> Selected:
        """`encoded` is a sample of the rows, as the saved estimator takes them."""
        held, problem = self.held_out, self.problem
        selected: Selected = {
            "method": method,
            "fold_methods": [job.method for job in self.winners],
            **empty_account(),
            "importance": importance,
            "thresholds": [],
            "class_curves": [],
        }
        if held is None:
            return selected
        answers, uncertainty = held.answers, self._uncertainty(held, saved)
        is_dated = problem.clock is not None and problem.clock.is_dated
        memberships = memberships_of(problem.dataset.by, problem.unit if is_dated else None)
        asked = [one.take(held.rows) for one in memberships], held.alerts(), problem.amount
        selected = {
            **selected,
            **full_account(answers, problem.goal, problem.labels, uncertainty, *asked),
        }
        self._add_fold_figures(selected, held, uncertainty)
        if answers.n_classes > 2:
            classes = range(answers.n_classes)
            selected["class_curves"] = [threshold_counts.class_curve(answers, k) for k in classes]
        elif saved is not None and saved.held is not None and encoded is not None:
            scores = decision_function(saved.estimator, encoded.X)
            selected["curve"], selected["thresholds"] = threshold_counts.saved_curve(
                answers, saved.held, encoded.with_rows(scores), saved.decision, uncertainty
            )
        return selected

    def time(self) -> Time | None:
        """Of many classes, the rarest is the one to find."""
        held, data = self.held_out, self.problem.dataset
        if held is None or held.clock is None or data.time is None:
            return None
        answers = held.answers.one_against_rest(len(self.problem.labels) - 1)
        return {
            "column": data.time.name,
            "gap": held.clock.length(data.label_delay) if data.label_delay else None,
            "label": self.problem.labels[-1],
            **over_time(answers, held.clock, self.problem.unit),
        }

    def verdicts(self, selected: Selected) -> Verdicts:
        intervals = selected["intervals"]
        beats = {self._beats_references(name) for name in self.ranked} - {None}
        return Verdicts(
            no_signal=intervals["roc_auc"][0] <= 0.5 if intervals else None,
            best_method=next(iter(self.ranked), None),
            best_reference=next(iter(self.references), None),
            unsaved_leader=self._unsaved_leader(selected["method"]),
            nothing_beats_references=not any(beats) if beats else None,
        )

    def _unsaved_leader(self, saved: str | None) -> str | None:
        unsaved = (name for name in self.ranked if not self.ledger.contenders[name].can_win)
        return next((name for name in unsaved if saved and self.standings.beats(name, saved)), None)

    def sampling_notes(self) -> list[str]:
        """One sentence for all the methods that were not fitted on every training row."""
        sizes = {
            job: result.tuned.rows
            for job, result in self.ledger.results.items()
            if job.method in self.held and result.tuned.rows < len(self.problem.splits[job.fold][0])
        }
        if not sizes:
            return []
        names = [name for name in self.held if any(job.method == name for job in sizes)]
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


def overlap(class_rows: np.ndarray, trained_share: float, in_time: bool) -> np.ndarray:
    """For each class, the factor by which overlapping training sets inflate the variance.

    With times, the variance between time blocks already covers most of that.
    """
    trained_share = 1.0 if in_time else trained_share
    return (
        1 + _MORE_ROWS * np.log(max(trained_share, 0.5)) ** 2 + _SMALL_CLASS / np.sqrt(class_rows)
    )


def uncertainty_of(
    answers: Answers,
    inner: np.ndarray,
    saved: np.ndarray | None,
    trained_share: float,
) -> Uncertainty:
    """How far the saved model's recall of each class may be from the folds' models'.

    ``inner`` has each fold's confusion matrix from tuning, and ``saved`` the saved model's. Their
    difference estimates the shift of its threshold. Without ``saved`` the shift is unknown, so the
    variance between the folds is added instead.
    """
    rows = np.maximum(WeightedConfusion.of(answers).effective_rows, 1.0)
    held, tuned = (class_counts(each).sensitivity for each in (answers.fold_matrices, inner))
    recall = (held.mean(axis=0) * rows + 1) / (rows + 2)
    sampling = len(held) / answers.repeats / rows / trained_share
    surprise = np.maximum(_variance(_angle(held) - _angle(tuned)) - sampling, 0)
    # Converts a variance from the arcsine scale to the probit scale, by the delta method.
    stretch = recall * (1 - recall) * 2 * np.pi * np.exp(ndtri(recall) ** 2)
    offset_variance = _REFIT / rows + _BELIEVED * rows / (rows + _STEADY_ROWS) * surprise * stretch

    def quantile(share: np.ndarray) -> np.ndarray:
        return ndtri((share * rows + 0.5) / (rows + 1))

    in_time = answers.blocks is not None
    offset_variance *= _SHIFT_IN_TIME if in_time else 1.0
    overlaps = overlap(np.maximum(answers.class_rows, 1), trained_share, in_time)
    learning = -_LEARNING * np.log(max(trained_share, 0.5)) / np.sqrt(answers.class_rows)
    if len(rows) > 2:
        return Uncertainty(overlaps, 0.0, offset_variance, learning)
    if saved is None:
        return Uncertainty(overlaps, 0.0, offset_variance + _variance(quantile(tuned)), learning)
    offset = quantile(class_counts(saved).sensitivity) - quantile(tuned.mean(axis=0))
    return Uncertainty(overlaps, offset, offset_variance, learning)


def _angle(share: np.ndarray) -> np.ndarray:
    """The arcsine transform, under which any proportion of n rows has variance 1 / n."""
    return 2 * np.arcsin(np.sqrt(share.clip(0, 1)))


def _variance(by_fold: np.ndarray) -> np.ndarray:
    return by_fold.var(axis=0, ddof=min(1, len(by_fold) - 1))
