"""What a user can say about how to read a file, and what a model remembers of its file."""

import codecs
from dataclasses import dataclass

from skewsvm.errors import InputError, option

SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """Answers to what a file can leave open. ``None`` means: tell it from the file.

    Each field is the command line flag of the same name.
    """

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None  # 1-based; 0 when the file has no header
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    number: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    date_format: str | None = None

    def __post_init__(self) -> None:
        for name in ("missing", "number", "text"):  # Python callers may give one, or numbers.
            given = getattr(self, name)
            values = (given,) if isinstance(given, str | int | float) else given
            object.__setattr__(self, name, () if given is None else tuple(map(str, values)))
        if self.sheet is not None:
            object.__setattr__(self, "sheet", str(self.sheet))
        if self.separator is not None:
            mark = SEPARATOR_NAMES.get(self.separator.lower(), self.separator.replace(r"\t", "\t"))
            if len(mark) != 1 or mark in "\"'\r\n":
                raise InputError(
                    f"{_given('separator', self.separator)} give one character, "
                    f"or one of: {', '.join(SEPARATOR_NAMES)}."
                )
            object.__setattr__(self, "separator", mark)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{_given('decimal', self.decimal)} give '.' or ','.")
        if self.header_line is not None and self.header_line < 0:
            raise InputError(f"{_given('header-line', self.header_line)} give a line number, or 0.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "a".encode(self.encoding)
            except LookupError:
                raise InputError(
                    f"{_given('encoding', self.encoding)} give a name such as utf-8 or cp1251."
                ) from None


def _given(flag: str, value: object) -> str:
    return f"{option(flag, repr(value))} cannot be used;"


@dataclass(frozen=True)
class Origin:
    """The shape of a training table. It settles what a later file leaves open."""

    names: tuple[str, ...] = ()
    named: bool = False  # whether the names are the user's, and not made from positions
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    first_index: int = 1  # the number that a LIBSVM file gives its first column
    # Columns, each with a declared level that reads like a marker for missing, such as NA.
    declared: tuple[tuple[str, str], ...] = ()
