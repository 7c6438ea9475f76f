"""The options of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from skewsvm.model_selection.settings import TuningSettings
from skewsvm.table_model.plan import Grid

#: Names, perhaps with commas between; estimators; or either of them by label.
Methods = str | Sequence[Any] | Mapping[str, Any]


@dataclass(frozen=True)
class Settings(TuningSettings):
    """`compare` describes each. Neither `n_jobs` nor `scheduler` changes a result."""

    methods: Methods | None = None
    references: bool = True
    spaces: Mapping[str, Grid] = field(default_factory=dict)
    folds: int = 5
    repeats: int = 1
    scheduler: Any = None
    top: int | None = None
    per: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_whole("folds", "The number of folds", 2, 1000)
        self._check_whole("repeats", "The number of repeats", 1, 100)
        if self.top is not None:
            self._check_whole("top", "The number of top rows", 1, 10**12)

    @property
    def procedure(self) -> dict[str, Any]:
        """The options that bear on every method's results."""
        elsewhere = ("methods", "references", "spaces", "n_jobs", "scheduler", "top", "per")
        return {name: value for name, value in vars(self).items() if name not in elsewhere}
