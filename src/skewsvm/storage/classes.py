"""The classes that a model file may hold. Each is stored under its bare name, so it can move."""

import dataclasses
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

import skewsvm
from skewsvm.errors import InputError
from skewsvm.scoring.decision import Decision
from skewsvm.scoring.goals import Goal
from skewsvm.tables.columns import Column
from skewsvm.tables.labels import Target
from skewsvm.tables.model import TableModel
from skewsvm.tables.options import Origin
from skewsvm.tables.preprocess import Preprocessor


@dataclass(frozen=True)
class NotSaved:
    """Stands for foreign code that only `fit` or `score` used: a sampler, splitter or scorer."""

    description: str

    def __call__(self, *_: Any, **__: Any) -> None:
        raise InputError(f"A model file holds no code, so {self.description} must be set again.")


_PARTS = (TableModel, Preprocessor, Decision, Goal, Target, Origin, Column, NotSaved)
_HOMES = ("skewsvm.core.forms", "skewsvm.core.kernels", "skewsvm.methods", "skewsvm.selection")


def is_record(cls: type) -> bool:
    """Whether the class is a frozen dataclass or a named tuple."""
    if dataclasses.is_dataclass(cls):
        return cls.__dataclass_params__.frozen  # type: ignore[attr-defined]
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def record_fields(cls: Any) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.init]
    return list(cls._fields)


def _imported_classes() -> Iterator[type]:
    yield from _PARTS
    for name, module in list(sys.modules.items()):
        if name.startswith(_HOMES):
            for cls in list(vars(module).values()):
                is_own = isinstance(cls, type) and cls.__module__ == name
                if is_own and (is_record(cls) or issubclass(cls, BaseEstimator)):
                    yield cls


def allowed_classes() -> list[type]:
    """Our estimators, and the records (fitted forms among them) defined beside them."""
    for name in skewsvm.__all__:
        getattr(skewsvm, name)
    return list(dict.fromkeys(_imported_classes()))


def find_class(name: str) -> type | None:
    """The allowed class of this name. A file never chooses which module is imported."""
    if name in skewsvm.__all__:
        getattr(skewsvm, name)
    for classes in (_imported_classes, allowed_classes):  # The second imports every method.
        if found := {cls for cls in classes() if cls.__name__ == name}:
            return found.pop() if len(found) == 1 else None
    return None


def is_state(name: str) -> bool:
    """Whether an attribute is part of what fitting leaves behind."""
    return name == "_machines" or (name.endswith("_") and not name.startswith("_"))
