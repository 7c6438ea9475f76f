"""What the user wants of a decision: the figure to raise, and any limit to keep."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from skewsvm.errors import InputError
from skewsvm.metrics.counts import (
    Confusion,
    binary_counts,
    class_counts,
    matrix_gmean,
    matrix_mcc,
    matrix_savings,
    rare_counts,
)

GOAL_EXAMPLES = "gmean, f1, f2, mcc, recall>=0.9, precision>=0.5, fpr<=0.01, top=2% or cost=20"

_SIGNS = {"recall": ">=", "precision": ">=", "fpr": "<=", "top": "=", "cost": "="}
_ALIASES = {"sensitivity": "recall", "tpr": "recall", "ppv": "precision", "fbeta": "f"}
_PATTERN = re.compile(r"([a-z]+)(>=|<=|=|>|<|)([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(%?)")
_FIGURES = {
    "gmean": "G-mean",
    "mcc": "MCC",
    "recall": "specificity",
    "precision": "recall",
    "fpr": "recall",
    "top": "recall",
    "cost": "cost saved",
}
_NO_THRESHOLD = "it is the same at every threshold, so it cannot place one (it is always reported)"
_REFUSALS = {
    "recall": "flagging every row gives perfect recall; set a floor, such as 'recall>=0.9' "
    "(in quotes, in a shell)",
    "precision": "flagging almost nothing gives the best precision; set a floor, such as "
    "'precision>=0.5' (in quotes, in a shell)",
    "fpr": "flagging nothing gives no false alarms; set a ceiling, such as 'fpr<=0.01' "
    "(in quotes, in a shell)",
    "specificity": "flagging nothing gives perfect specificity; set a ceiling on false alarms, "
    "such as 'fpr<=0.01'",
    "accuracy": "with a rare class, flagging nothing is already accurate; use cost=1 if a miss "
    "really costs the same as a false alarm",
    **dict.fromkeys(("auc", "rocauc", "auroc", "ap", "averageprecision", "prauc"), _NO_THRESHOLD),
}


@dataclass(frozen=True)
class Goal:
    """A parsed goal; ``str(goal)`` parses back to it.

    ``kind`` is gmean, f, mcc, recall, precision, fpr, top or cost, and ``level`` its number.
    """

    kind: str
    level: float = 0.0

    def __str__(self) -> str:
        if self.kind in ("gmean", "mcc"):
            return self.kind
        if self.kind == "top":
            return f"top={100 * self.level:.12g}%"
        return f"{self.kind}{_SIGNS.get(self.kind, '')}{self.level:.12g}"

    @property
    def figure(self) -> str:
        """The name of what :meth:`value` measures."""
        return f"F{self.level:g}" if self.kind == "f" else _FIGURES[self.kind]

    @property
    def has_limit(self) -> bool:
        return self.kind in ("recall", "precision", "fpr", "top")

    @property
    def singles_out_rare_classes(self) -> bool:
        """Whether it treats the commonest of many classes otherwise than the rest."""
        return self.has_limit or self.kind == "cost"

    @property
    def description(self) -> str:
        """The goal in plain words, to follow "to"."""
        share = f"{100 * self.level:.6g}%"
        return {
            "gmean": "balance the share of each class that is recognised (G-mean)",
            "recall": f"find at least {share} of the rare cases, with the fewest false alarms",
            "precision": f"find the most rare cases while at least {share} of flags are right",
            "fpr": f"find the most rare cases while flagging at most {share} of the other rows",
            "top": f"find the most rare cases by flagging about {share} of all rows",
            "cost": f"keep the cost lowest when a miss costs {self.level:g} false alarms",
        }.get(self.kind, f"reach the highest {self.figure}")

    def scaled(self, amount: float) -> "Goal":
        """For a miss of this many times the amount. Only a cost goal goes by amounts."""
        return Goal("cost", float(f"{self.level * amount:.10g}")) if self.kind == "cost" else self

    def describe(self, n_classes: int, amount: str | None = None) -> str:
        """As `description`, for this many classes, and rows with a column of amounts."""
        if amount is not None and self.kind == "cost":
            return (
                f"keep the cost lowest when a miss costs its {amount!r}, and a false alarm "
                f"{1 / self.level:.6g}"
            )
        if n_classes > 2 and self.has_limit:
            return f"{self.description}, for each class but the commonest"
        return self.description

    def value(self, counts: Confusion) -> Any:
        """The figure to raise, whether or not the limit is kept."""
        match self.kind:
            case "gmean":
                return counts.gmean
            case "mcc":
                return counts.mcc
            case "f":
                return counts.fbeta(self.level)
            case "cost":
                return counts.savings(self.level)
            case "recall":
                return counts.specificity
        return counts.sensitivity

    def limited(self, counts: Confusion) -> Any:
        """The figure that the limit applies to. Only for a goal with a limit."""
        match self.kind:
            case "recall":
                return counts.sensitivity
            case "precision":
                return counts.precision
            case "fpr":
                return counts.false_positive_rate
        return counts.flagged_share

    def shortfall(self, counts: Confusion) -> Any:
        """How far the limit is missed: zero or less when it is kept, or when there is none.

        ``top`` names a share to aim at, so it allows two standard errors on either side.
        """
        if not self.has_limit:
            return np.zeros(np.shape(counts.tp))
        excess = self.limited(counts) - self.level
        if self.kind == "top":
            return abs(excess) - 2 * np.sqrt(self.level * (1 - self.level) / counts.rows)
        return excess if self.kind == "fpr" else -excess

    def met(self, counts: Confusion) -> bool | None:
        """Whether the limit was kept; None for a goal without one."""
        return bool(self.shortfall(counts) <= 0) if self.has_limit else None

    def check_classes(self, n_classes: int) -> None:
        """Refuse a share that cannot go to each rare class."""
        if self.kind == "top" and self.level * (n_classes - 1) >= 1:
            raise InputError(
                f"The goal {self} gives that share of the rows to each of the {n_classes - 1} "
                f"rare classes, so it must be under {100 / (n_classes - 1):.3g}%."
            )

    def matrix_value(self, matrix: np.ndarray) -> Any:
        """:meth:`value` for confusion matrices of any size, whose first class is the commonest.

        Under a limit on recall, it is that class's recall; under another, the rare classes' mean.
        """
        if matrix.shape[-1] == 2:
            return self.value(binary_counts(matrix))
        if self.kind == "recall":
            return class_counts(matrix).sensitivity[..., 0]
        if self.has_limit:
            return self.value(rare_counts(matrix)).mean(axis=-1)
        if self.kind == "cost":
            return matrix_savings(matrix, self.level)
        if self.kind == "f":
            return class_counts(matrix).fbeta(self.level).mean(axis=-1)
        return matrix_gmean(matrix) if self.kind == "gmean" else matrix_mcc(matrix)

    def matrix_shortfall(self, matrix: np.ndarray) -> Any:
        """:meth:`shortfall` of the rare class that is furthest from the limit."""
        return self.shortfall(_limited_counts(matrix)).max(axis=-1)

    def matrix_limited(self, matrix: np.ndarray) -> Any:
        """:meth:`limited` of that class."""
        counts = _limited_counts(matrix)
        furthest = self.shortfall(counts).argmax(axis=-1, keepdims=True)
        return np.take_along_axis(self.limited(counts), furthest, axis=-1)[..., 0]

    def matrix_met(self, matrix: np.ndarray) -> bool | None:
        """Whether every rare class kept the limit; None for a goal without one."""
        return bool(self.matrix_shortfall(matrix) <= 0) if self.has_limit else None


def _limited_counts(matrix: np.ndarray) -> Confusion:
    return binary_counts(matrix[..., None, :, :]) if matrix.shape[-1] == 2 else rare_counts(matrix)


def parse_goal(goal: "str | Goal") -> Goal:
    """Read a goal such as ``"f2"`` or ``"recall>=90%"``, or say why it cannot be one."""
    if isinstance(goal, Goal):
        return goal
    text = re.sub(r"[\s_]|(?<=[a-df-z])-", "", str(goal).lower())
    text = text.replace("≥", ">=").replace("≤", "<=")
    if text in ("gmean", "mcc"):
        return Goal(text)
    if reason := _REFUSALS.get(_ALIASES.get(text, text)):
        raise InputError(f"{goal!r} cannot be a goal: {reason}.")
    if match := _PATTERN.fullmatch(text):
        name, sign, number, percent = match.groups()
        kind = _ALIASES.get(name, name)
        level = float(f"{float(number) / (100 if percent else 1):.12g}")
        if kind == "f" and sign in ("", "="):
            return _checked(goal, kind, level)
        if kind in _SIGNS:
            if sign not in (_SIGNS[kind], _SIGNS[kind][0]):
                raise InputError(f"Write the goal {goal!r} as '{kind}{_SIGNS[kind]}{number}'.")
            return _checked(goal, kind, level)
    raise InputError(f"Unknown goal {goal!r}. Use {GOAL_EXAMPLES}.")


def _checked(text: str, kind: str, level: float) -> Goal:
    if kind in ("f", "cost"):
        if not (0 < level < 1e12 and math.isfinite(level)):
            raise InputError(f"The number in the goal {text!r} must be above 0 and below 1e12.")
    elif not 0 < level < 1:
        raise InputError(
            f"The share in the goal {text!r} must lie strictly between 0 and 1 (0% and 100%): "
            "no threshold can promise all or none on new rows."
        )
    return Goal(kind, level)
