"""The kinds of column. To add one, write a `Kind` and put an instance of it in `KINDS`."""

from skewsvm.errors import InputError
from skewsvm.tables.columns import Column
from skewsvm.tables.kinds.base import Kind
from skewsvm.tables.kinds.category import Category
from skewsvm.tables.kinds.date import Date
from skewsvm.tables.kinds.events import Entity, HistoryNumber, RowTime
from skewsvm.tables.kinds.number import Number
from skewsvm.tables.kinds.text import FreeText

NUMBER, CATEGORY, FREE_TEXT = Number(), Category(), FreeText()
TIME, ENTITY, HISTORY = RowTime(), Entity(), HistoryNumber()

#: A column gets the first of these that recognises it, and a category recognises anything.
KINDS: list[Kind] = [Date(), FREE_TEXT, NUMBER, CATEGORY, TIME, ENTITY, HISTORY]


def find_kind(name: str) -> Kind | None:
    """By its name or its stored name. None for a role, or a reason to leave a column out."""
    return next((kind for kind in KINDS if name in (kind.name, kind.stored_name)), None)


def kind_title(stored_name: str) -> str:
    """A `Column.kind` as users see it."""
    kind = find_kind(stored_name)
    return stored_name if kind is None else kind.name


def kind_of(feature: Column) -> Kind:
    if (kind := find_kind(feature.kind)) is None:
        raise InputError(f"Column {feature.name!r} is of the unknown kind {feature.kind!r}.")
    return kind
