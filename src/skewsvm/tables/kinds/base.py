"""What every kind of column does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl

from skewsvm.tables.batch import Batch, Cells
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.spelling import KnownLevels
from skewsvm.tables.columns import Column, Reading
from skewsvm.tables.fitting import Block, Fitting
from skewsvm.tables.options import Origin
from skewsvm.tables.parsed import Parsed, Values
from skewsvm.tables.profile import ColumnProfile
from skewsvm.tables.table import Table

#: A level, word or part of a date that fewer rows hold says little about the model.
FEWEST_TRACED_ROWS = 5
#: Dates and texts are averaged over many training rows, so each meets fewer background rows.
AVERAGED_ROWS, FEWER_BACKGROUND_ROWS = 1500, 6
_SHOWN_AT_EACH_END = 4

#: For some training rows, and at most so many background rows: the effect of their values.
Probe = Callable[..., np.ndarray]


class Known(NamedTuple):
    """What training tells of how to read later cells."""

    columns: Mapping[str, Column]
    levels: Mapping[str, KnownLevels]
    landmarks: Mapping[str, np.ndarray]  # some values of a number column, from least to greatest
    origin: Origin


class Trace(NamedTuple):
    """Values, each with its log-odds. `more` lie between them, and `part` says what they are."""

    points: list[tuple[Any, float]]
    part: str | None = None
    more: int = 0


class Kind(ABC):
    """One kind of column: how it is recognised, parsed, encoded, profiled and described.

    Parsed cells are floats with NaN for missing, or `Coded` strings. What a later cell becomes
    depends on its own row and on the model, and never on another row.
    """

    name: ClassVar[str]
    #: What `trace` lists: points on a "curve", "levels" or "words".
    shape: ClassVar[str] = "curve"
    #: Whether the parsed values are amounts, which could merely count the rows.
    is_amount: ClassVar[bool] = False
    #: Whether the parsed strings count by their words.
    has_terms: ClassVar[bool] = False
    #: Whether a later table may lack the column.
    is_optional: ClassVar[bool] = False
    #: The flag that helps with a file whose cells cannot be read, after the words for when.
    remedy: ClassVar[tuple[str, str]] = (
        "If that stands for a missing value, give it as",
        "missing",
    )

    _instances: ClassVar[dict[type, Any]] = {}

    def __new__(cls) -> Self:
        """Kinds are compared by identity, so a copy, as a worker gets, must be the same object."""
        return Kind._instances.setdefault(cls, super().__new__(cls))

    @property
    def stored_name(self) -> str:
        """In model files and results.json."""
        return self.name

    @abstractmethod
    def recognise(self, table: Table, values: pl.Series, forced: bool) -> Reading | None:
        """Read a training column; None if it is of another kind, unless the user `forced` it."""

    def parse(self, values: pl.Series) -> Values:
        """From the values of a `Reading`."""
        return parse_numbers(values)[0].to_numpy()

    @abstractmethod
    def parse_later(
        self, batch: Batch, cells: Mapping[str, Cells], known: Known, parsed: Parsed
    ) -> None:
        """Add to `parsed` the later cells of all the model's columns of this kind."""

    def encoded_cells(self, fitting: Fitting, name: str) -> int:
        """About how many numbers the column's output and encodings will hold."""
        return fitting.rows * (1 + bool(np.isnan(fitting.columns[name]).any()))

    def encode_together(self, fitting: Fitting, names: Sequence[str]) -> list[Block]:
        """What is made of all columns of this kind at once. It comes first in the output."""
        return []

    def encode(self, fitting: Fitting, name: str) -> list[Block]:
        """What is made of one column."""
        return []

    def profile(self, name: str, values: Any, weight: np.ndarray) -> ColumnProfile | None:
        """What later rows are checked against, besides the share of missing cells."""
        return None

    @abstractmethod
    def trace(self, probe: Probe, values: Any, written: pl.Series) -> Trace:
        """Which way the column acts. `values` are parsed, and `written` are a `Reading`'s."""


def extremes(values: Sequence[Any], log_odds: Sequence[float], ranks: np.ndarray) -> Trace:
    """The values that rank highest and lowest, from the riskiest to the safest."""
    order = np.argsort(-ranks, kind="stable").tolist()
    del order[_SHOWN_AT_EACH_END:-_SHOWN_AT_EACH_END]
    order.sort(key=lambda j: -log_odds[j])
    return Trace([(values[j], log_odds[j]) for j in order], more=len(values) - len(order))
