"""The arguments and flags that every command which reads data shares."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from skewsvm.errors import InputError
from skewsvm.tables.example_data import EXAMPLES, example_path
from skewsvm.tables.options import ReadOptions

_DATA_HELP = "CSV, TSV, text, Excel, Parquet, ARFF, KEEL or LIBSVM file; - for standard input."


def flag(name: str, value: str, help: str) -> Any:
    return typer.Option(f"--{name}", metavar=value, help=help, show_default=False)


Data = Annotated[str | None, typer.Argument(metavar="DATA", help=_DATA_HELP, show_default=False)]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from compare or fit.")]
Example = Annotated[
    str | None, flag("example", "NAME", f"Bundled data in place of DATA: {', '.join(EXAMPLES)}.")
]
Target = Annotated[
    str | None, flag("target", "COL", "The labels, by name or position. Default: the last column.")
]
Positive = Annotated[
    str | None,
    flag("positive", "LABEL", "The class to find, against all others. Default: the rarer of two."),
]
Drop = Annotated[list[str] | None, flag("drop", "COL", "Leave a column out. Can be repeated.")]
Group = Annotated[
    str | None, flag("group", "COL", "Keep rows that share this value on one side of each split.")
]
Time = Annotated[
    str | None, flag("time", "COL", "Always test on rows later than the training rows.")
]

# Each is a field of ReadOptions: its type as a flag, the name of its value, and its help.
_FILE_FLAGS = {
    "separator": (str, "CHAR", "What separates cells: a character, tab or space."),
    "decimal": (str, "CHAR", "The decimal mark, '.' or ',', for numbers such as 1,234."),
    "encoding": (str, "NAME", "The text encoding, if not UTF-8, UTF-16 or Windows-1252."),
    "header_line": (int, "N", "The line that names the columns; 0 if none does."),
    "sheet": (str, "NAME", "The sheet of a workbook, by name or position."),
    "missing": (list[str], "TEXT", "One more marker for missing, such as -999. Can be repeated."),
}
_COLUMN_FLAGS = {
    "number": (list[str], "COL", "Use a column as numbers, whatever it holds. Can be repeated."),
    "text": (list[str], "COL", "Use a column as categories, whatever it holds. Can be repeated."),
    "date_format": (str, "FORMAT", "How the --time column writes dates, such as %d/%m/%Y."),
}

Command = Callable[..., None]


def _with_flags(flags: dict[str, Any], command: Command) -> Command:
    """Show Typer these flags in place of the command's keyword parameter `reading`."""

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        values = {name: value for name in flags if (value := given.pop(name)) is not None}
        fields: Any = {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
        command(**given, reading=ReadOptions(**fields))

    signature = inspect.signature(command, eval_str=True)
    parameters = [p for p in signature.parameters.values() if p.name != "reading"]
    for name, (kind, value, help) in flags.items():
        annotation = Annotated[kind | None, flag(name.replace("_", "-"), value, help)]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper


def reads_training_data(command: Command) -> Command:
    """Add the flags on a file and on its columns' kinds; they arrive as `reading`."""
    return _with_flags(_FILE_FLAGS | _COLUMN_FLAGS, command)


def reads_new_data(command: Command) -> Command:
    """Add the flags on a file alone: the model already knows its columns' kinds."""
    return _with_flags(_FILE_FLAGS, command)


def data_source(data: str | None, example: str | None) -> str | Path:
    if example is None and data is not None:
        return data
    if example is not None and data is None:
        return example_path(example)
    raise InputError(f"Give either a data file or --example ({', '.join(EXAMPLES)}).")
