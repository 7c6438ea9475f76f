"""What a fitted encoder does with each column, in words."""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from skewsvm.errors import counted
from skewsvm.tables.columns import Column
from skewsvm.tables.encodings import Crossing, Encoding, Lookup, MissingFlags, Numbers, Words
from skewsvm.tables.factors import Bins, DatePart, crossing_name

_SCHEMA = pl.Schema(
    {"column": pl.String(), "kind": pl.String(), "use": pl.String(), "outputs": pl.List(pl.String)}
)


def describe_columns(
    choices: Sequence[Column],
    kinds: Mapping[str, str],
    encodings: Sequence[Encoding],
    outputs: Iterable[tuple[str, tuple[str, ...]]],
) -> pl.DataFrame:
    """`outputs` has each output column's name, and the input columns that it reads."""
    uses: dict[str, list[str]] = {}
    for encoding in encodings:
        for source in encoding.sources:
            uses.setdefault(source, []).extend(_uses(encoding))
    readers: dict[str, list[str]] = {}
    for name, sources in outputs:
        for source in sources:
            readers.setdefault(source, []).append(name)
    rows = []
    for column in choices:
        use = column.action
        if column.name in kinds:
            use = ", ".join(dict.fromkeys(uses[column.name])) or "no weight: no link to the labels"
        kind = kinds.get(column.name, column.kind)
        rows.append((column.name, kind, use, readers.get(column.name, [])))
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def crossing_names(encodings: Sequence[Encoding]) -> list[str]:
    return [crossing_name(e.factors) for e in encodings if isinstance(e, Crossing)]


def _uses(encoding: Encoding) -> list[str]:
    """Nothing, for an encoding whose output is always 0."""
    match encoding:
        case Numbers():
            return ["scaled"]
        case MissingFlags():
            return ["a flag for missing"]
        case Crossing():
            return ["crossed with others"]
        case Words(terms=terms):
            return [f"its words ({counted(len(terms), 'term')})"] if terms else []
        case Lookup(table=table) if not table.any():
            return []
        case Lookup(factor=DatePart(part=part)):
            return [f"its {part}"]
        case Lookup(factor=Bins()):
            return ["each value's class rate"]
    levels = counted(encoding.factor.size - 1, "level")
    return [f"flags for {levels}" if encoding.holds_flags else f"class rates of {levels}"]
