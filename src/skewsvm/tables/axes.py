"""The column names and the row index of any frame, found without importing its library."""

import warnings
from typing import Any

from skewsvm.errors import InputError, SkewSVMWarning


def column_labels(X: Any) -> list[Any] | None:
    """What a pandas, Polars or Arrow frame, or an array of records, calls its columns."""
    if hasattr(X, "iloc"):
        return X.columns.tolist() if X.ndim == 2 else None
    if hasattr(X, "collect_schema"):
        return X.collect_schema().names()
    for holder in ("schema", "dtype"):
        if (names := getattr(getattr(X, holder, None), "names", None)) is not None:
            return list(names)
    return list(X.columns) if hasattr(X, "columns") else None


def is_numbering(labels: list[Any]) -> bool:
    """Whether the labels are 0, 1, 2 and so on, which pandas gives to columns without names."""
    return labels == list(range(len(labels)))


def column_names(X: Any) -> list[str] | None:
    """The names as text, also those that are numbers; None if the columns only have positions."""
    labels = column_labels(X)
    return None if labels is None or is_numbering(labels) else list(map(str, labels))


def check_indexes(*, refuse: bool = True, **arguments: Any) -> None:
    """Rows are paired by position, so object to pandas indexes that would pair them otherwise.

    An index of 0, 1, 2 and so on may only have been reset, so it is never refused.
    """
    indexes = [(name, given.index) for name, given in arguments.items() if hasattr(given, "iloc")]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if len(index) != len(first) or index.equals(first):
            continue
        may_be_reset = is_numbering(first.tolist()) or is_numbering(index.tolist())
        reordered = set(first) == set(index)
        if may_be_reset and not reordered:
            continue
        problem = "the same labels in another order" if reordered else "different labels"
        message = (
            f"The indexes of {first_name} and {name} hold {problem}, but rows are paired by "
            f"position. Give {name}.loc[{first_name}.index] to pair them by index, or "
            f"{name}.to_numpy() if their order is right."
        )
        if refuse and reordered and not may_be_reset:
            raise InputError(message)
        warnings.warn(message, SkewSVMWarning, stacklevel=3)
