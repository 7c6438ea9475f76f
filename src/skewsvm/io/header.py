"""Finding the header, if there is one, among a table's first rows."""

import re
from collections import Counter
from dataclasses import dataclass
from math import isnan

from skewsvm.errors import InputError, counted, option
from skewsvm.io.source import Source
from skewsvm.io.splitting import CellRows
from skewsvm.tables.cells.numbers import NO_NUMBER, read_number
from skewsvm.tables.cells.spelling import MISSING
from skewsvm.tables.cells.text import distinct_names, listed, name_key, quoted

# Numbers in any notation, and dates: what a column's name rarely looks like.
_VALUE = re.compile(r"[-+\u2212($€£¥ ]*[.,]?\d[-+\d.,:/'\s%)$€£eETZ]*|[-+]?(?i:inf|infinity)")
# Words that fill a row of data, where a row of units has mm or kg.
_NO_VALUE = re.compile(r"(?i)missing|unknown|unk|undefined|nil|n\.?[ad]\.?|not \w+|no data|\?+")
# A rule under the header, or the units of columns that have none.
_DASHES = re.compile(r"[(\[:]?[-=\u2010-\u2015\u2212]*[)\]:]?")
_SAMPLE_ROWS, _SAMPLE_CELLS = 400, 200_000
NO_HEADER = "There is no header, so the columns are named column_1, column_2 and so on."


@dataclass(frozen=True)
class Header:
    names: list[str]
    cells: list[str] | None  # the header row as written; None when there is none
    first_row: int  # the position of the first row of data
    notes: list[str]


class _Sample:
    """The first rows. Their second half stands for the data, and the top is compared with it."""

    def __init__(self, rows: CellRows, missing: tuple[str, ...]) -> None:
        most = min(_SAMPLE_ROWS, max(20, _SAMPLE_CELLS // int(rows.counts.max())))
        self.rows = [rows.row(i) for i in range(min(most, len(rows)))]
        self.lines = rows.lines[:most].tolist()
        self.blank = MISSING | NO_NUMBER | set(missing)
        # Of three rows, the second may be units.
        half = self.rows[2:] if len(self.rows) == 3 else self.rows[len(self.rows) // 2 :]
        lengths = Counter(map(len, half))
        self.length = max(lengths, key=lambda length: (lengths[length], length))
        self.body = [row for row in half if len(row) == self.length]
        # The width leaves out the empty cells that a separator at the end of each line makes.
        self.width = max(_extent(row) for row in self.rows if len(row) == self.length)
        self.numeric = [self._mostly_values(j) for j in range(self.width)]

    def _mostly_values(self, column: int) -> bool:
        cells = [row[column] for row in self.body if row[column] not in self.blank]
        return 2 * sum(bool(_VALUE.fullmatch(cell)) for cell in cells) > len(cells)

    def is_full(self, row: list[str]) -> bool:
        return _filled(row) > 0.7 * self.width

    def recurring(self, row: list[str]) -> int:
        """How many of the row's words stand again in their columns, as categories and labels do."""
        # Among numbers, an exact copy of a wordy row is more likely a repeated header.
        others = [o for o in self.rows if o is not row and (o != row or not any(self.numeric))]
        return sum(
            any(len(other) > j and other[j] == cell for other in others)
            for j, cell in enumerate(row[: self.width])
            if not self.numeric[j] and cell not in self.blank
        )

    def has_known_word(self, row: list[str]) -> bool:
        """Whether the row has a category or a label of the data below it."""
        return any(
            other[j] == cell and other != row
            for j, cell in enumerate(row[: self.width])
            if not self.numeric[j] and cell not in self.blank
            for other in self.body
        )

    def is_wordy(self, row: list[str]) -> bool:
        """Whether the row has words where the data has numbers."""
        if len(row) == self.width - 1:
            row = ["", *row]
        cells = [c for c, numeric in zip(row, self.numeric, strict=False) if numeric]
        values = [cell for cell in cells if _VALUE.fullmatch(cell)]
        words = sum(not (cell in self.blank or _is_value(cell)) for cell in cells)
        if words == 0:
            return False
        if words > 1 and not values:
            return True
        years = all(map(str.isdecimal, values)) and len(set(values)) == len(values)
        # A name can also be a level, as in the header x,y over the labels y and n.
        allowed = row is self.rows[0] and not values
        return (words > len(values) or years) and self.recurring(row) <= allowed

    def is_numbering(self, row: list[str]) -> bool:
        """Whether the row is 0, 1, 2 ..., as pandas names the columns of an array."""
        counts = [cell for cell in row[:-1] if cell]
        if len(counts) < 2 or counts != list(map(str, range(len(counts)))):
            return False
        has_fractions = any("." in cell for other in self.body for cell in other[: len(counts)])
        rare_end = all(other[self.width - 1] != row[-1] for other in self.body)
        return has_fractions or (len(counts) > 2 and rare_end)


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell)) or not all(map(isnan, read_number(cell)))


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _extent(row: list[str]) -> int:
    return max((j + 1 for j, cell in enumerate(row) if cell), default=0)


def find_header(rows: CellRows, source: Source) -> Header:
    """Tell titles, the header and rows of units from the data below them."""
    sample = _Sample(rows, source.options.missing)
    position = _header_position(sample, source)
    if position is None:
        fits_model = sample.length <= len(source.origin.names or source.sibling.names)
        cells, names = None, distinct_names([""] * (sample.length if fits_model else sample.width))
        first = _skip_titles(sample, source)
        skipped = list(range(first))
        notes = [NO_HEADER]
    else:
        cells = sample.rows[position]
        names, notes = _name_columns(cells, sample)
        first = position + 1
        while first < len(sample.rows) - 1 and _is_units(sample.rows[first], sample):
            first += 1
        skipped = [i for i in range(first) if i != position]
    notes += [
        f"Line {sample.lines[i]} is neither column names nor data, and was skipped: "
        f"{quoted(' '.join(filter(None, sample.rows[i])))}."
        for i in skipped[:5]
    ]
    if len(skipped) > 5:
        notes.append(f"{counted(len(skipped) - 5, 'more line')} above the data went likewise.")
    return Header(names, cells, first, notes)


def _is_units(row: list[str], sample: _Sample) -> bool:
    # In a table of one column, a lone dash is more likely a missing value.
    if all(map(_DASHES.fullmatch, row)) and row != ["-"]:
        return True
    has_value = any(_VALUE.fullmatch(cell) or _NO_VALUE.fullmatch(cell) for cell in row)
    return not has_value and sample.is_wordy(row) and not sample.has_known_word(row)


def _header_position(sample: _Sample, source: Source) -> int | None:
    line = source.options.header_line
    if line == 0:
        return None
    if line is not None:
        if line not in sample.lines:
            raise InputError(
                f"{option('header-line', line)} names a line of {source.name} that is empty or "
                f"is not among its first {len(sample.lines)}."
            )
        return sample.lines.index(line)
    for other in (source.origin, source.sibling):
        if other.named and (known := _known_header(sample, other.names)) is not None:
            return known
    if not any(sample.numeric):
        too_few_to_tell = source.origin.names and len(sample.rows) < 20
        return None if too_few_to_tell else _header_among_words(sample)
    if not source.origin.names and sample.is_numbering(sample.rows[0]):
        return 0
    return _header_over_numbers(sample, source.name)


def _known_header(sample: _Sample, names: tuple[str, ...]) -> int | None:
    """The row that holds the names that a model knows."""
    keys = set(map(name_key, names))
    shared = [len(keys.intersection(map(name_key, row))) for row in sample.rows[:20]]
    best = shared.index(max(shared))
    # Names that are numbers could match data by chance, so nearly all of those must be there.
    are_words = not all(_VALUE.fullmatch(name) for name in names[:-1])
    needed = min(len(keys), sample.width) / 2 if are_words else max(len(keys) - 1, 2)
    return best if shared[best] >= needed else None


def _header_among_words(sample: _Sample) -> int | None:
    columns = zip(*sample.body, strict=True)
    categories = sum(2 * len(set(column)) <= len(column) for column in columns)
    for position, row in enumerate(sample.rows):
        if sample.is_full(row) or 1 < _filled(row) == sample.width - 1:
            return None if 2 * sample.recurring(row) >= max(categories, 1) else position
    return None


def _header_over_numbers(sample: _Sample, name: str) -> int | None:
    """Of the wordy rows above the data, the one with the most distinct cells."""
    distinct = {}
    for position, row in enumerate(sample.rows):
        if not sample.is_wordy(row):
            if sample.is_full(row) and len(row) >= sample.width:
                break
        elif len(row) >= sample.width - 1 and _filled(row) >= max(sample.width / 2, 1):
            distinct[position] = len(set(row) - {"", "-"})
    best = [position for position, count in distinct.items() if count == max(distinct.values())]
    if len(best) > 1:
        one, other = best[:2]
        raise InputError(
            f"Line {sample.lines[one]} ({listed(sample.rows[one], 3)}) and line "
            f"{sample.lines[other]} ({listed(sample.rows[other], 3)}) of {name} could each be "
            f"the header. Give {option('header-line')} with the one that names the columns."
        )
    return best[0] if best else None


def _skip_titles(sample: _Sample, source: Source) -> int:
    """Where a table without a header starts."""

    def is_data(row: list[str]) -> bool:
        has_value = any(_VALUE.fullmatch(cell) for cell in row)
        return len(row) >= sample.width and (has_value or _filled(row) > 1 or sample.width == 1)

    position = next((i for i, row in enumerate(sample.rows) if is_data(row)), 0)
    above = sample.rows[position - 1] if position else []
    if _filled(above) > 1 and source.options.header_line is None:
        raise InputError(
            f"Line {sample.lines[position - 1]} of {source.name} has {len(above)} cells, but the "
            f"rows below it have {sample.width}. Numbers with a decimal comma need quotes or "
            "another separator. If that line is a title and there is no header, give "
            f"{option('header-line', 0)}."
        )
    return position


def _name_columns(cells: list[str], sample: _Sample) -> tuple[list[str], list[str]]:
    given = cells[: _extent(cells)]
    row_names = len({row[0] for row in sample.body}) == len(sample.body)
    if len(cells) == sample.width - 1 and row_names:  # as R writes a table
        given = ["", *given]
    given += [""] * (sample.width - len(given))
    names = distinct_names(given)
    renamed = [
        new for old, new in zip(given, names, strict=True) if old and new.split() != old.split()
    ]
    note = f"Columns were renamed so that each can be told apart: {listed(renamed)}."
    return names, [note] if renamed else []
