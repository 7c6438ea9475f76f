"""`skewsvm export`: write a saved model as an ONNX graph."""

from pathlib import Path
from typing import Annotated

from skewsvm.cli.flags import flag
from skewsvm.cli.importing import importing
from skewsvm.cli.output import say, say_table
from skewsvm.cli.reading import ModelPath
from skewsvm.errors import InputError


def export(
    model_path: ModelPath,
    out: Annotated[
        Path | None, flag("out", "FILE", "The file to write. Default: MODEL's name with .onnx.")
    ] = None,
) -> None:
    """Export a saved model to ONNX.

    The graph runs without skewsvm. It takes raw columns under their names, and gives label and
    probability. What each input takes is printed, and kept in the graph's metadata.
    """
    with importing():
        from skewsvm.export.onnx_file import write_onnx
        from skewsvm.persistence.model_file import load

    model = load(model_path)
    out = out or model_path.with_suffix(".onnx")
    if out.suffix.lower() != ".onnx" and not out.is_dir():  # a slip must not cost a data file
        raise InputError(f"--out is {out}; give a name that ends in .onnx, such as model.onnx.")
    facts = write_onnx(model, out)
    for heading, ports in (("Input", facts["inputs"]), ("Output", facts["outputs"])):
        say_table((heading, "Type", "Holds"), ((p["name"], p["type"], p["holds"]) for p in ports))
        say()
    say(f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB). N is the number of rows.")
