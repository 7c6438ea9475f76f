"""Declared directions: columns in which the rare class's probability may only rise, or only fall.

A direction is kept on its `Column`. The encoder gives such a column one rising output, ahead of all
others, and nothing else reads its values.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted, option
from skewsvm.tables.cells.text import listed, match_name, quoted, value_keys
from skewsvm.tables.columns import Column, Reading
from skewsvm.tables.encodings import FLAG, Lookup, MissingFlags, Numbers
from skewsvm.tables.factors import Levels
from skewsvm.tables.fitting import Block, Fitting
from skewsvm.tables.frames import as_features
from skewsvm.tables.kinds import kind_of
from skewsvm.tables.scaling import fit_curve, value_shares
from skewsvm.tables.table import Table

#: 1, -1 or 0, by a column's name or for each column in turn.
Constraints: TypeAlias = Mapping[str, int] | Sequence[int] | np.ndarray | None

DIRECTION_NAMES = {1: "increasing", -1: "decreasing"}
# As keys, under which False and True are 0 and 1.
_NO_AND_YES = (("0", "1"), ("no", "yes"), ("n", "y"), ("f", "t"), ("off", "on"))


class Direction(NamedTuple):
    """`levels` are those of an ordered category, as they are written, from the lowest."""

    sign: int
    levels: pl.Series | None = None


def find_directions(table: Table, given: Constraints, X: Any) -> dict[str, Direction]:
    """From `monotonic_cst`, for the table that was made of X."""
    if given is None:
        return {}
    if table.matrix is not None and not isinstance(given, Mapping):
        names = [str(j) for j in range(table.matrix.shape[1])]
    else:
        names = table.frame.columns
    if isinstance(given, Mapping) or hasattr(given, "iloc"):
        pairs = list(given.items())  # type: ignore[union-attr]
    elif np.ndim(given) == 1 and len(given) == len(names):
        pairs = list(zip(names, given, strict=True))
    else:
        raise InputError(
            "monotonic_cst must be a dict by column name, or have an entry for each of the "
            f"{counted(len(names), 'column')} of X; got {given!r}."
        )
    directions: dict[str, Direction] = {}
    for key, sign in pairs:
        if isinstance(sign, bool | np.bool_) or not np.isscalar(sign) or sign not in (-1, 0, 1):
            raise InputError(
                f"monotonic_cst has {sign!r} for {quoted(key)}. Give 1 for increasing, -1 for "
                "decreasing or 0 for neither."
            )
        if sign or table.matrix is None:
            name = _find_name(table, key)
            _add(
                directions,
                name,
                Direction(int(cast(int, sign)), _ordered_levels(X, names.index(name))),
            )
    return {name: direction for name, direction in directions.items() if direction.sign}


def flagged_directions(
    increasing: Iterable[str], decreasing: Iterable[str]
) -> dict[str, Direction]:
    """From the names that the two flags give."""
    directions: dict[str, Direction] = {}
    for sign, names in ((1, increasing), (-1, decreasing)):
        for name in names:
            _add(directions, name, Direction(sign))
    return directions


def _add(directions: dict[str, Direction], name: str, direction: Direction) -> None:
    if directions.setdefault(name, direction).sign != direction.sign:
        raise InputError(f"Column {quoted(name)} is given two directions.")


def _find_name(table: Table, key: Any) -> str:
    """Never by position: a count from 0 that was read as one from 1 would bind another column."""
    refuse_sparse(table)
    names = table.frame.columns
    if (name := match_name(str(key), names)) is None:
        other = "" if table.named else " Or give a sequence, with an entry for each column."
        raise InputError(
            f"monotonic_cst names {key!r}, but X has no such column. Give one of: "
            f"{listed(names, 20)}.{other}"
        )
    return name


def refuse_sparse(table: Table) -> None:
    if table.matrix is not None:
        raise InputError(
            f"Directions need a table of columns, and {table.name} is a sparse matrix. Make it "
            "dense, or reduce it to a few columns first."
        )


def _ordered_levels(X: Any, position: int) -> pl.Series | None:
    """Of a pandas category that is ordered, or a Polars Enum."""
    if isinstance(X, pl.DataFrame) and isinstance(kind := X.dtypes[position], pl.Enum):
        return kind.categories.cast(kind)
    if hasattr(X, "iloc") and X.ndim == 2 and getattr(X.dtypes.iloc[position], "ordered", False):
        levels = X.dtypes.iloc[position].categories.to_frame().astype("category")
        return as_features(levels).to_series()
    return None


def declare(
    readings: Iterable[Reading], directions: Mapping[str, Direction], roles: Mapping[str, str]
) -> list[Reading]:
    """The readings with their directions. A column that cannot take one is refused."""
    for name in directions:
        if roles.get(name, "dropped") not in ("dropped", "aside"):
            raise InputError(
                f"Column {quoted(name)} is the {roles[name]}, so it takes no direction."
            )
    return [
        replace(reading, column=_directed(reading, directions[reading.column.name]))
        if reading.column.name in directions
        else reading
        for reading in readings
    ]


def _directed(reading: Reading, direction: Direction) -> Column:
    column, word = reading.column, DIRECTION_NAMES[direction.sign]
    cannot = f"Column {quoted(column.name)} cannot be declared {word}"
    if reading.values is None:
        raise InputError(f"{cannot}, as the model does not read it. It is {column.action}.")
    kind, order = kind_of(column), tuple[str, ...]()
    if kind.shape != "curve":
        order = _order_of_levels(reading.values, direction.levels)
        if not order or kind.shape != "levels":
            raise InputError(
                f"{cannot}: its values, such as {column.summary or 'its texts'}, have no plain "
                "order. Numbers, dates, yes and no, and a data frame's ordered categories have "
                f"one. Write it as numbers, or give {option('number', quoted(column.name))} if "
                "it holds some."
            )
    moves = "falls" if direction.sign > 0 else "rises"
    along = f"from {quoted(order[0])} to {quoted(order[-1])}" if order else "as it grows"
    action = f"{word}: the probability never {moves} {along}"
    return replace(column, action=action, direction=direction.sign, order=order)


def _order_of_levels(values: pl.Series, declared: pl.Series | None) -> tuple[str, ...]:
    """The keys from the lowest, also of declared levels that no row holds; or none."""
    held = set(value_keys(values).drop_nulls())
    if declared is None:
        return next((pair for pair in _NO_AND_YES if held == set(pair)), ())
    order = tuple(value_keys(declared).drop_nulls())
    return order if held <= set(order) else ()


def too_many_classes(count: int, way_on: str) -> InputError:
    return InputError(
        f"A direction is that of one class's probability, and there are {count} classes. To set "
        f"one class against all others, {way_on}."
    )


def directions_of(columns: Iterable[Column]) -> dict[str, int]:
    return {column.name: column.direction for column in columns if column.direction}


def without_directions(columns: Iterable[Column]) -> tuple[Column, ...]:
    return tuple(replace(column, direction=0, order=()) for column in columns)


def directed_blocks(fitting: Fitting, columns: Iterable[Column]) -> list[Block]:
    """One rising output for each column that has a direction, then missing-value indicators.

    A missing cell has no place in the order. It gets the median's output, and its indicator.
    """
    encoded = [
        _encode_levels(fitting, column) if column.order else _encode_amounts(fitting, column.name)
        for column in columns
        if column.direction
    ]
    return [Block(own[0]) for own in encoded] + [Block(e) for own in encoded for e in own[1:]]


def _encode_amounts(fitting: Fitting, name: str) -> list[Any]:
    values = fitting.columns[name]
    curve = Numbers.of([name], [fit_curve(*value_shares(values, fitting.weight))])
    return [curve, MissingFlags((name,))] if np.isnan(values).any() else [curve]


def _encode_levels(fitting: Fitting, column: Column) -> list[Any]:
    name, count = column.name, len(column.order)
    factor = Levels(name, (*column.order, *[None] * bool(column.missing)))
    codes = factor.codes(fitting.columns)
    ranks = np.where(codes < count, codes, np.nan)
    knots, heights, median = fit_curve(*value_shares(ranks, fitting.weight))
    table = np.full(factor.size, median)
    table[:count] = np.interp(np.arange(count), knots, heights)
    rising = Lookup(factor, (name,), table[:, None])
    if not column.missing:
        return [rising]
    flag = FLAG * (np.arange(factor.size) == count)
    return [rising, Lookup(factor, (f"{name} missing",), flag[:, None], holds_flags=True)]
