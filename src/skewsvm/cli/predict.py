"""`skewsvm predict`: score a file with a saved model."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, BinaryIO

from skewsvm.cli.flags import flag
from skewsvm.cli.output import tell
from skewsvm.cli.reading import Data, FileFlags, ModelPath
from skewsvm.errors import InputError, counted
from skewsvm.persistence.atomic import atomic_writer, prepare_file

_NOT_CSV = (".xlsx", ".xlsb", ".xls", ".ods", ".parquet", ".json", ".tsv", ".gz", ".zip")


def predict(
    model_path: ModelPath,
    data: Data,
    out: Annotated[
        Path | None, flag("out", "CSV", "The file to write. Default: standard output.")
    ] = None,
    carried: Annotated[
        list[str] | None, flag("id", "COL", "Copy a column to the output. Can be repeated.")
    ] = None,
    *,
    reading: FileFlags,
) -> None:
    """Score new rows with a saved model.

    Writes CSV with one row for each row of DATA, in order: label, score, and probability where
    the model has one. Columns are matched by name; extra ones are ignored.
    """
    from skewsvm.io.cells import quoted
    from skewsvm.persistence.as_table_model import load_table_model
    from skewsvm.table_model.predictions import misalignment, prediction_frame, score_file, to_csv

    source = data.source
    model = load_table_model(model_path)
    out = None if str(out) == "-" else out
    if out is not None:
        _check_output(out, model_path, Path(source))
    rows = flagged = 0
    notes: dict[str, None] = {}
    slips: list[str] = []
    with nullcontext(sys.stdout.buffer) if out is None else atomic_writer(out) as file:
        for batch, (table, scored) in enumerate(score_file(model, source, reading.options)):
            frame = prediction_frame(model, table, scored, carried or ())
            _write_all(file, to_csv(frame, header=batch == 0))
            rows += frame.height
            flagged += int((model.classes_ == model.pos_label_)[scored.positions].sum())
            notes |= dict.fromkeys(table.notes[1:])  # The first only names the format.
            slips += [] if carried or slips else misalignment(table)
        file.flush()
    for note in (*notes, *slips):
        tell(note)
    summary = f"Scored {counted(rows, 'row')}"
    if model.pos_label_ is not None:
        summary += f" and labelled {flagged:,} as {quoted(model.pos_label_)}"
    tell(f"{summary}." if out is None else f"{summary}. Wrote {out}")


def _write_all(file: BinaryIO, content: bytes) -> None:
    """Unbuffered standard output may take only a part, and raise no error until the next write."""
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]


def _check_output(out: Path, *inputs: Path) -> None:
    from skewsvm.persistence.container import is_model_file

    if is_model_file(out):
        raise InputError(f"--out would replace the model {out}; give another name.")
    if out.suffix.lower() in _NOT_CSV:
        raise InputError(
            f"--out is {out}, but the scores are written as plain CSV; give a name such as "
            f"{out.name.partition('.')[0]}.csv."
        )
    if out.is_file() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"--out is {out}, which is also an input; give another file.")
    prepare_file(out)
