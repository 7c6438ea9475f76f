"""The best threshold for a goal, from out-of-fold scores.

With a dozen positives any metric is a coarse staircase in the threshold, and its highest step is
mostly luck. So each score is spread by a Gaussian kernel before it is counted. Both classes get
the same width: that equals adding noise to the score, which can never invent skill, whereas a
wider kernel for the positives would credit those that are tied with negatives.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from skewsvm.decision.goals import Goal
from skewsvm.errors import TooFewRows
from skewsvm.metrics.counts import Confusion, class_counts, confusion_matrix

# A limit is aimed at with this many standard errors to spare, so that it tends to hold on new rows.
_SPARE_ERRORS = 1.0
# Up to this many rows the kernel is summed exactly; beyond, over these offsets.
_EXACT_ROWS = 32
_OFFSETS = np.linspace(-3, 3, 13)[:, None]
_OFFSET_SHARES = np.exp(-(_OFFSETS[:, 0] ** 2) / 2) / np.exp(-(_OFFSETS**2) / 2).sum()
_STEPS = np.linspace(0, 1, 24)
_MOST_VOTE_LEVELS = 128


class Threshold(NamedTuple):
    """Rows with ``score > threshold`` are flagged.

    ``value`` is the goal's smoothed figure there: higher is better, and it is negative when no
    threshold keeps the goal's limit.
    """

    threshold: float
    value: float


def best_threshold(
    goal: Goal, positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> Threshold:
    """Place the threshold for ``goal``. Scores are finite and rise with ``positive``."""
    classes = _Classes(goal, positive, scores, weights)
    cuts = classes.vote_gaps()
    if cuts is None:
        cuts = classes.spread_cuts()
        if goal.has_limit:
            # The best cut lies at the very edge of the limit, so look closer there.
            best = int(classes.merit(cuts).argmax())
            low, high = cuts[max(best - 1, 0)], cuts[min(best + 1, len(cuts) - 1)]
            cuts = np.sort(np.append(low + (high - low) * _STEPS, cuts[best]))
    merit = classes.merit(cuts)
    level = np.flatnonzero(merit >= merit.max() - 1e-12)
    best = level[len(level) // 2]
    return Threshold(classes.clear_of_scores(float(cuts[best])), float(merit[best]))


def value_at(
    goal: Goal,
    positive: np.ndarray,
    scores: np.ndarray,
    threshold: float = 0.0,
    weights: np.ndarray | None = None,
) -> float:
    """The goal's smoothed figure at a given threshold, on the scale of :class:`Threshold`."""
    return float(_Classes(goal, positive, scores, weights).merit(np.array([threshold]))[0])


def multiclass_value(
    goal: Goal,
    actual: np.ndarray,
    predicted: np.ndarray,
    n_classes: int,
    weights: np.ndarray | None = None,
) -> float:
    """The goal's figure for labels of many classes, on the scale of :class:`Threshold`.

    One class never found makes every G-mean 0, so each recall gets half a row either way.
    """
    matrix = confusion_matrix(actual, predicted, n_classes, weights)
    if (shortfall := float(goal.matrix_shortfall(matrix))) > 0:
        return -shortfall
    if goal.kind != "gmean":
        return float(goal.matrix_value(matrix))
    rows = np.bincount(actual, minlength=n_classes)
    recalls = (class_counts(matrix).sensitivity * rows + 0.5) / (rows + 1)
    return float(np.exp(np.log(recalls).mean()))


class _Side:
    """One class's sorted scores, with the weight that lies above any cut."""

    def __init__(self, scores: np.ndarray, weights: np.ndarray | None) -> None:
        if not len(scores):
            raise TooFewRows("Placing a threshold needs at least 1 row of each class, got 0.")
        if weights is None:
            self.scores, self.weights = np.sort(scores), np.ones(len(scores))
        else:
            order = np.argsort(scores)
            self.scores, self.weights = scores[order], weights[order]
        self.from_here = np.append(np.cumsum(self.weights[::-1])[::-1], 0.0)
        self.total = self.from_here[0]
        self.effective_rows = self.total**2 / np.square(self.weights).sum()

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        return self.scores[(shares * (len(self.scores) - 1) + 0.5).astype(np.intp)]

    def bandwidth(self) -> float:
        """Silverman's rule, from the middle 80% so that neither outliers nor ties decide it."""
        low, high = self.quantiles(np.array([0.1, 0.9]))
        return 0.9 * (high - low) / 2.563 * self.effective_rows**-0.2

    def above(self, cuts: np.ndarray, width: float = 0.0) -> np.ndarray:
        if width == 0:
            return self.from_here[self.scores.searchsorted(cuts, "right")]
        if len(self.scores) <= _EXACT_ROWS:
            smooth = ndtr((self.scores - cuts[:, None]) / width) @ self.weights
        else:
            smooth = _OFFSET_SHARES @ self.above(cuts + width * _OFFSETS)
        return np.minimum(smooth, self.total)


class _Classes:
    """Both classes' scores, and the goal's smoothed figure at any threshold ("cut")."""

    def __init__(
        self, goal: Goal, positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None
    ) -> None:
        positive, scores = np.asarray(positive, dtype=bool), np.asarray(scores, dtype=float)
        if weights is not None:
            kept = weights > 0
            positive, scores, weights = positive[kept], scores[kept], weights[kept]
        self.goal = goal
        self.rare, self.common = (
            _Side(scores[rows], None if weights is None else weights[rows])
            for rows in (positive, ~positive)
        )
        self.all_scores = np.sort(scores)
        self.width = self._width()

    def _width(self) -> float:
        rare, common = self.rare.bandwidth(), self.common.bandwidth()
        # These goals depend mostly on the few positives; the others on the negatives' upper tail.
        if self.goal.kind in ("gmean", "recall", "cost"):
            return float(np.sqrt(rare * common))
        return min(rare, common)

    def vote_gaps(self) -> np.ndarray | None:
        """If scores take few values, as votes do, the midpoints between them; otherwise None."""
        scores = self.all_scores
        steps = np.flatnonzero(scores[1:] != scores[:-1])
        if len(steps) > min(_MOST_VOTE_LEVELS, len(scores) // 2):
            return None
        self.width = 0.0
        room = (scores[-1] - scores[0]) / len(steps) / 2 if len(steps) else 1 + abs(scores[0])
        gaps = (scores[steps] + scores[steps + 1]) / 2
        return np.concatenate([[scores[0] - room], gaps, [scores[-1] + room]])

    def spread_cuts(self) -> np.ndarray:
        """Cuts among the positives, in the negatives' upper tail, and evenly between the two."""
        rare = self.rare.quantiles(_STEPS)
        common = self.common.quantiles(1 - float(len(self.common.scores)) ** -_STEPS)
        low, high = rare[0] - 3 * self.width, max(rare[len(rare) // 2], common[len(common) // 2])
        cuts = np.sort(np.concatenate([rare, common, low + (high - low) * _STEPS]))
        below_all = np.nextafter(self.all_scores[0] - 3 * self.width, -np.inf)
        above_all = self.all_scores[-1] + 3 * self.width
        return np.concatenate([[below_all], (cuts[1:] + cuts[:-1]) / 2, [above_all]])

    def clear_of_scores(self, cut: float) -> float:
        """Move a cut that nearly equals a score to the midpoint, so rounding flips no label."""
        above = int(self.all_scores.searchsorted(cut, "right"))
        if not 0 < above < len(self.all_scores):
            return cut
        low, high = self.all_scores[above - 1 : above + 1]
        return float(low + high) / 2 if min(cut - low, high - cut) < (high - low) / 100 else cut

    def _counts(self, cuts: np.ndarray, width: float) -> Confusion:
        tp, fp = self.rare.above(cuts, width), self.common.above(cuts, width)
        return Confusion(tp, fp, self.rare.total - tp, self.common.total - fp)

    def merit(self, cuts: np.ndarray) -> np.ndarray:
        goal, smooth = self.goal, self._counts(cuts, self.width)
        if not goal.has_limit:
            return goal.value(smooth)
        counted = self._counts(cuts, 0.0)
        if goal.kind == "top":
            shortfall = counted.flagged_share - goal.level
        else:
            # Smoothing already gives a safety margin, so take the larger of the two, not their sum.
            spared = goal.shortfall(counted) + self._spare(smooth)
            shortfall = np.maximum(goal.shortfall(smooth), spared)
        merit = np.where(shortfall <= 0, goal.value(smooth), -shortfall)
        if goal.kind == "top":
            # Of cuts with equal recall, prefer the one nearest the wanted share.
            merit += 1e-6 * np.minimum(shortfall, 0)
        if goal.kind == "precision":
            merit[counted.tp == 0] = -2.0
        return merit

    def _spare(self, counts: Confusion) -> np.ndarray:
        """The safety margin on a limit: a standard error, up to 3/4 of the room beyond it."""
        level, room = self.goal.level, 1 - self.goal.level
        if self.goal.kind == "recall":
            rows = self.rare.effective_rows
        elif self.goal.kind == "fpr":
            rows, room = self.common.effective_rows, level
        else:
            rows = counts.tp * (self.rare.effective_rows / self.rare.total)
            rows = rows + counts.fp * (self.common.effective_rows / self.common.total) + 1e-9
        return np.minimum(_SPARE_ERRORS * np.sqrt(level * (1 - level) / rows), 0.75 * room)
