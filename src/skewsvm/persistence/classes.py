"""Between classes and the names that a model file stores them under."""

import dataclasses
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from skewsvm.errors import InputError
from skewsvm.persistence.stored_names import RENAMED_FIELDS, STORED_CLASSES

_NAMES = {f"skewsvm.{location}": name for name, location in STORED_CLASSES.items()}


@dataclass(frozen=True)
class NotSaved:
    """Stands for foreign code that only `fit` or `score` used: a sampler, splitter or scorer."""

    description: str

    def __call__(self, *_: Any, **__: Any) -> None:
        raise InputError(f"A model file holds no code, so {self.description} must be set again.")


def find_class(name: str) -> type | None:
    """The class stored under this name. A file never chooses which module is imported."""
    return resolve_name(f"skewsvm.{STORED_CLASSES[name]}") if name in STORED_CLASSES else None


def stored_name(cls: type) -> str | None:
    """None for a class that a file may not hold, such as a subclass of one that it may."""
    return _NAMES.get(f"{cls.__module__}:{cls.__qualname__}")


def is_record(cls: type) -> bool:
    """Whether the class is a frozen dataclass or a named tuple."""
    if dataclasses.is_dataclass(cls):
        return cls.__dataclass_params__.frozen  # type: ignore[attr-defined]
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def record_fields(cls: Any) -> dict[str, str]:
    """A record's fields, from the stored name of each to today's."""
    if dataclasses.is_dataclass(cls):
        fields = [field.name for field in dataclasses.fields(cls) if field.init]
    else:
        fields = cls._fields
    stored = {new: old for old, new in RENAMED_FIELDS.get(stored_name(cls) or "", {}).items()}
    return {stored.get(field, field): field for field in fields}


def is_state(name: str) -> bool:
    """Whether an attribute is part of what fitting leaves behind."""
    return name == "_machines" or (name.endswith("_") and not name.startswith("_"))
