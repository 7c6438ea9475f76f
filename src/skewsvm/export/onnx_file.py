"""`to_onnx`. This module can be imported without the package `onnx`."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from skewsvm.errors import InputError
from skewsvm.persistence.atomic import prepare_file, write_atomically
from skewsvm.persistence.container import is_model_file


class MissingExtra(InputError, ImportError):
    """An optional package is not installed."""


def to_onnx(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model as one ONNX graph, which scores raw rows without skewsvm.

    The graph has an input for each column, under its name and with one value for each row. Numbers
    are float64, with NaN for a missing value. Categories, free text and ISO 8601 dates are strings,
    which are empty if missing. The outputs are `label` and `probability`, which is that of the rare
    class, or has a column for each of more than two classes. A model without probabilities gives
    `score` instead. A graph that reads free text uses ONNX Runtime's own operator `Tokenizer`.

    `onnx_inputs` makes the inputs from a data frame. Exporting needs the extra ``skewsvm[onnx]``.

    Parameters
    ----------
    model : TableModel or estimator
        Also a fitted search, or a pipeline of a `TableEncoder` and one of our estimators.
    path : str or path
        The file to write. It is either complete or not there, and never replaces a model file.

    Raises
    ------
    InputError
        If the model has a kernel that is a function or precomputed, or is not one of ours.
        The message says how to fit one that can be exported.

    Examples
    --------
    >>> from skewsvm import TableModel, load_example, to_onnx
    >>> X, y = load_example("abalone9-18")
    >>> to_onnx(TableModel("dec", space={"C": [10]}).fit(X, y), "model.onnx")
    """
    write_onnx(model, Path(path))


def write_onnx(model: Any, path: Path) -> dict[str, Any]:
    """Gives the facts in the graph's metadata."""
    if find_spec("onnx") is None:
        raise MissingExtra("Exporting needs the package onnx: pip install 'skewsvm[onnx]'")
    if isinstance(model, str | os.PathLike):
        raise InputError(f"Give the model itself, and not its path: load({os.fspath(model)!r}).")
    if is_model_file(path):
        raise InputError(f"The graph would replace the model {path}; give another name.")
    from skewsvm.export.conversion import convert

    graph, facts = convert(model)
    prepare_file(path)
    write_atomically(path, graph.SerializeToString())
    return facts
