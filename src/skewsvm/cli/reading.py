"""The arguments and flags that say which data to read, and how."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skewsvm.cli.flags import flag
from skewsvm.errors import InputError
from skewsvm.io.example_data import EXAMPLES, example_path
from skewsvm.tables.options import ReadOptions

if TYPE_CHECKING:
    pass

_DATA_HELP = (
    "CSV, TSV, text, Excel, Parquet, ARFF, KEEL or LIBSVM file; a folder of files, or a glob in "
    "quotes; - for standard input."
)

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from compare or fit.")]
Threshold = Annotated[
    list[str] | None,
    flag(
        "threshold",
        "P",
        "Flag rows whose probability is above P. With more than two classes, LABEL=P is for one "
        "class, and can be repeated. Default: the model's own.",
    ),
]
WeightKind = Annotated[
    str | None,
    flag(
        "weight-kind",
        "counts|relative",
        "Whether a weight counts cases, or only says how much one case matters. Default: counts "
        "for whole numbers in a table with one row for each combination and outcome.",
    ),
]
Since = Annotated[
    str | None,
    flag("since", "TIME", "Take only the rows from this time on; earlier ones are their history."),
]
Per = Annotated[
    str | None,
    flag(
        "per",
        "PERIOD",
        "hour, day, week, month, quarter or year of the time column; a step for numbered times. "
        "--top is then for each period.",
    ),
]
Amount = Annotated[
    str | None,
    flag(
        "amount",
        "COL",
        "What each row puts at stake. --top ranks by probability times amount, and in a cost= goal "
        "the number is for each unit of it.",
    ),
]
By = Annotated[
    list[str] | None,
    flag("by", "COL", "Compare the subgroups in this column; dates go by period. Can be repeated."),
]


def read_threshold(given: list[str] | None) -> float | dict[str, float] | None:
    thresholds: dict[str, float] = {}
    for text in given or ():
        label, _, number = text.rpartition("=")
        if label in thresholds or (thresholds and "" in (label, *thresholds)):
            raise InputError("Give one --threshold P, or one --threshold LABEL=P for each class.")
        try:
            thresholds[label] = float(number)
        except ValueError:
            raise InputError(f"--threshold {text} must be a probability, or LABEL=P.") from None
    return thresholds.get("", thresholds or None)


@dataclass(frozen=True)
class Data:
    data: Annotated[
        str | None, typer.Argument(metavar="DATA", help=_DATA_HELP, show_default=False)
    ] = None
    example: Annotated[
        str | None,
        flag("example", "NAME", f"Bundled data in place of DATA: {', '.join(EXAMPLES)}."),
    ] = None

    @property
    def source(self) -> str | Path:
        if self.example is None and self.data is not None:
            return self.data
        if self.example is not None and self.data is None:
            return example_path(self.example)
        raise InputError(f"Give either a data file or --example ({', '.join(EXAMPLES)}).")


@dataclass(frozen=True)
class Roles:
    target: Annotated[
        str | None,
        flag("target", "COL", "The labels, by name or position. Default: the last column."),
    ] = None
    positive: Annotated[
        str | None,
        flag(
            "positive", "LABEL", "The class to find, against all others. Default: the rarer of two."
        ),
    ] = None
    drop: Annotated[
        list[str] | None, flag("drop", "COL", "Leave a column out. Can be repeated.")
    ] = None
    group: Annotated[
        str | None,
        flag("group", "COL", "Keep rows that share this value on one side of each split."),
    ] = None
    time: Annotated[
        str | None,
        flag("time", "COL", "Always test on later rows. Several columns: year,month,day."),
    ] = None
    entity: Annotated[
        list[str] | None,
        flag("entity", "COL", "Learn from earlier rows with this value. Can be repeated."),
    ] = None
    label_delay: Annotated[
        str | None,
        flag("label-delay", "SPAN", "How long after its row a label is known, such as 7d or 3."),
    ] = None
    weight: Annotated[
        str | None, flag("weight", "COL", "How much each row counts, in fitting and in figures.")
    ] = None
    weight_kind: WeightKind = None
    free_text: Annotated[
        list[str] | None, flag("free-text", "COL", "Use a column by its words. Can be repeated.")
    ] = None
    drop_class: Annotated[
        list[str] | None,
        flag("drop-class", "LABEL", "Leave out the rows of a class. Can be repeated."),
    ] = None

    @property
    def options(self) -> dict[str, Any]:
        """As `file_roles` takes them."""
        return _given(self)


@dataclass(frozen=True)
class FileFlags:
    """Each is the field of ReadOptions that has its name."""

    separator: Annotated[
        str | None, flag("separator", "CHAR", "What separates cells: a character, tab or space.")
    ] = None
    decimal: Annotated[
        str | None,
        flag("decimal", "CHAR", "The decimal mark, '.' or ',', for numbers such as 1,234."),
    ] = None
    encoding: Annotated[
        str | None,
        flag("encoding", "NAME", "The text encoding, if not UTF-8, UTF-16 or Windows-1252."),
    ] = None
    header_line: Annotated[
        int | None, flag("header-line", "N", "The line that names the columns; 0 if none does.")
    ] = None
    sheet: Annotated[
        str | None, flag("sheet", "NAME", "The sheet of a workbook, by name or position.")
    ] = None
    missing: Annotated[
        list[str] | None,
        flag("missing", "TEXT", "One more marker for missing, such as -999. Can be repeated."),
    ] = None
    date_format: Annotated[
        str | None,
        flag("date-format", "FORMAT", "How dates are written, such as %d/%m/%Y."),
    ] = None

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(**_given(self))


@dataclass(frozen=True)
class TrainingFileFlags(FileFlags):
    """With the columns' kinds, which a saved model already knows."""

    number: Annotated[
        list[str] | None,
        flag("number", "COL", "Use a column as numbers, whatever it holds. Can be repeated."),
    ] = None
    text: Annotated[
        list[str] | None,
        flag(
            "category",
            "COL",
            "Use a column as categories, whatever it holds. Can be repeated.",
            also="text",
        ),
    ] = None


def _given(flags: object) -> dict[str, Any]:
    values = {name: value for name, value in vars(flags).items() if value is not None}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
