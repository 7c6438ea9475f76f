"""What a command may write over: its own kind of file, another only if asked, an input never."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skewsvm.errors import InputError
from skewsvm.io.folders import Folder
from skewsvm.persistence.atomic import prepare_file

if TYPE_CHECKING:
    from skewsvm.tables.options import Origin, ReadOptions

Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace what is there, even data or other results.")
]

_NOT_CSV = (".xlsx", ".xlsb", ".xls", ".ods", ".parquet", ".json", ".tsv", ".gz", ".zip")
_SCORES_HEADER = re.compile(r"(^|,)label,score(,probability|,reason_1|$)")
_PAGE_TITLE = re.compile(rb"<title>Evaluation on .* skewsvm</title>")
_ASK = "give another name, or --overwrite."


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Any], flag: str = "--out") -> None:
    """A file counts under any name, a link's too. Inputs that are None were not given."""
    read = [Path(given).expanduser() for given in inputs if given not in (None, "-", "")]
    folders = [folder for folder in map(Folder.of, read) if folder is not None]
    read += [file for folder in folders for file in folder.files()]
    for out in outputs:
        if out.is_file() and any(path.exists() and out.samefile(path) for path in read):
            raise InputError(
                f"{flag} would replace {out}, which is the data file and so also an input; give "
                "another name."
            )
        for folder in folders:
            if folder.would_read(out):
                raise InputError(
                    f"{out} would be read as data of {folder.name} the next time. Give {flag} a "
                    "place outside it, or a name that starts with _."
                )


def check_model_output(out: Path, source: str | Path, overwrite: bool, flag: str = "--out") -> None:
    from skewsvm.persistence.container import is_model_file

    refuse_inputs([out], [source], flag)
    if _has_content(out) and not (overwrite or out.suffix == ".skew" or is_model_file(out)):
        raise InputError(f"{flag} would replace {out}, which is not a model; {_ASK}")
    prepare_file(out)


def check_scores_output(
    out: Path, source: str | Path, overwrite: bool, origin: "Origin", options: "ReadOptions"
) -> None:
    from skewsvm.persistence.container import is_model_file

    if is_model_file(out):
        raise InputError(f"--out would replace the model {out}; give another name.")
    if out.suffix.lower() in _NOT_CSV:
        raise InputError(
            f"--out is {out}, but the scores are written as plain CSV; give a name such as "
            f"{out.name.partition('.')[0]}.csv."
        )
    refuse_inputs([out], [source])
    if _has_content(out) and not overwrite and _holds_data(out, origin, options):
        raise InputError(f"--out would replace {out}, which holds data and no scores; {_ASK}")
    prepare_file(out)


def check_page_output(out: Path, inputs: Iterable[Any], overwrite: bool) -> None:
    refuse_inputs([out], inputs)
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out is {out}, but it gets a page; give a name that ends in .html.")
    if _has_content(out) and not overwrite:
        with out.open("rb") as file:
            if _PAGE_TITLE.search(file.read(4096)) is None:
                raise InputError(f"--out would replace {out}, which is no evaluation; {_ASK}")
    prepare_file(out)


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _holds_data(path: Path, origin: "Origin", options: "ReadOptions") -> bool:
    """Whether the file is a table such as the model was trained on, and not its output."""
    from skewsvm.io.read import scan_table
    from skewsvm.tables.cells.text import match_names

    with path.open("rb") as file:
        start = file.readline(2**20)
    header = start.decode(errors="replace").strip()
    # A training table, too, may have columns named label and score.
    if _SCORES_HEADER.search(header) and not set(header.split(",")) <= set(origin.names):
        return False
    try:
        table = next(scan_table(path, options, origin))
    except InputError:  # A fault in one row does not make the others worthless.
        return sum(name.encode() in start for name in origin.names) > len(origin.names) / 2
    if table.matrix is not None:
        return True
    if table.named and origin.named:
        return len(match_names(origin.names, table.frame.columns)) >= len(origin.names) / 2
    return table.frame.width >= max(len(origin.names) - 1, 2)
