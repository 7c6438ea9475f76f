"""What a fit records as it goes, and what a search carries from one fit to the next."""

from dataclasses import dataclass, field
from typing import Any

from skewsvm.methods.base.warm_starts import CarriedSVM


@dataclass
class FitState:
    """What one fit has to tell. All tasks derived from one share it."""

    #: What a search keeps from one value of C to the next; None in an ordinary fit.
    memory: dict[Any, Any] | None = None
    #: In a search, the SVM that `Task.svm` offers to carry to larger values of C.
    carried: CarriedSVM | None = None
    converged: bool = True
    steps: int = 0
    notes: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    calls: dict[str, int] = field(default_factory=dict)

    def next_key(self, label: str) -> tuple[str, int]:
        """Names the n-th call of a kind, to match it with the n-th call of the previous fit."""
        self.calls[label] = self.calls.get(label, 0) + 1
        return label, self.calls[label]
