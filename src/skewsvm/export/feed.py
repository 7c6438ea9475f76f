"""`onnx_inputs`, and the part of a graph's metadata that it reads. Neither needs `onnx`."""

import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.errors import InputError
from skewsvm.tables.batch import batch_of
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.columns import Column
from skewsvm.tables.frames import as_matrix
from skewsvm.tables.options import Origin
from skewsvm.tables.parsed import Parsed
from skewsvm.tables.profile import Profile
from skewsvm.tables.schema import Schema

# With no word on a column's dates, those that can be read in one way alone, and months.
_ANY_PLAIN_DATE = "%Y-%m"
#: What the metadata says of an input of that kind.
FREE_TEXT = "free text; an empty string for a gap"


def onnx_inputs(X: Any, session: Any) -> dict[str, np.ndarray]:
    """Turn rows into the inputs of a graph from `to_onnx`, for ``session.run``.

    Columns are matched and cells are parsed by the code that the model itself uses, so the graph
    gives the probabilities of `predict_proba`. Only the session is needed, not the model.

    Parameters
    ----------
    X : data frame, dict, list of dicts or array
        Anything that the model's `predict` takes.
    session : onnxruntime.InferenceSession

    Returns
    -------
    dict of str to numpy.ndarray

    Raises
    ------
    InputError
        If a column is absent, or a cell is not the number or the date that its column needs. A
        graph from release 0.2.0 does not say how its training table was written, so with one, text
        such as ``1,234`` or ``01/02/2024`` is refused too.

    Examples
    --------
    >>> import onnxruntime
    >>> from skewsvm import TableModel, load_example, onnx_inputs, to_onnx
    >>> X, y = load_example("abalone9-18")
    >>> to_onnx(TableModel("dec", space={"C": [10]}).fit(X, y), "model.onnx")
    >>> session = onnxruntime.InferenceSession("model.onnx")
    >>> labels, probabilities = session.run(None, onnx_inputs(X, session))
    >>> probabilities.shape
    (731,)
    """
    metadata = session.get_modelmeta().custom_metadata_map if hasattr(session, "run") else {}
    if "inputs" not in metadata:
        raise InputError("Give an onnxruntime.InferenceSession of a graph that skewsvm exported.")
    ports, first = json.loads(metadata["inputs"]), session.get_inputs()[0]
    if len(first.shape) == 2:
        return {first.name: _matrix(X, first.shape[1])}
    facts = json.loads(metadata.get("schema", "null"))
    schema, batch = _schema(ports, facts or {}), batch_of(X)
    parsed, cells = schema.parse_batch(batch), schema.matcher.cells(batch)
    _refuse_doubts(parsed, schema, knows_marks=bool(facts))
    feed = {}
    for port, column in zip(ports, schema.columns, strict=True):
        values = parsed.columns[column.name]
        if column.kind == "date":
            values = _iso_dates(values)
        elif column.kind != "number":  # The graph finds the levels and the words itself.
            texts, codes = parsed.markers.texts(cells[column.name], column.name)
            if column.kind == "free text":
                texts = list(map(_normalised, texts))
            values = np.array(texts, object)[... if codes is None else codes]
        feed[port["name"]] = values
    return feed


def schema_facts(schema: Schema) -> dict[str, Any]:
    """What settles how later rows are matched and parsed, for a graph's metadata."""
    kept = ("names", "named", "separator", "decimal", "missing")
    return {
        "origin": {key: getattr(schema.origin, key) for key in kept},
        "target": schema.target,
        "date_formats": {c.name: c.date_format for c in schema.columns if c.date_format},
        "landmarks": {
            name: np.where(np.isfinite(values), values, np.array(None)).tolist()
            for name, values in schema.landmarks.items()
        },
    }


def _schema(ports: list[dict[str, str]], facts: Mapping[str, Any]) -> Schema:
    names = tuple(port["column"] for port in ports)
    named = not all(re.fullmatch(r"column_\d+", name) for name in names)
    origin = Origin(**facts.get("origin", {"names": names, "named": named}))
    formats = facts.get("date_formats", {})
    columns = tuple(
        Column(name, _kind(port), 0, "", date_format=formats.get(name, _ANY_PLAIN_DATE))
        for name, port in zip(names, ports, strict=True)
    )
    landmarks = {name: np.array(row, float) for name, row in facts.get("landmarks", {}).items()}
    levels, profile = dict.fromkeys(names, ()), Profile.of(0, {}, {})
    return Schema(
        columns, levels, landmarks, origin, profile, facts.get("target"), None, "the graph"
    )


def _kind(port: dict[str, str]) -> str:
    if port["type"].startswith("float"):
        return "number"
    if port["holds"].endswith(FREE_TEXT):
        return "free text"
    return "date" if "a date as " in port["holds"] else "category"


def _normalised(text: str) -> str:
    """In the form NFKC. A changed text gets a last mark, lest it now read as missing, like NA."""
    normal = unicodedata.normalize("NFKC", text)
    return text if normal == text else f"{normal} !"


def _refuse_doubts(parsed: Parsed, schema: Schema, knows_marks: bool) -> None:
    for name, strays in parsed.strays.items():
        if not (isinstance(strays.example, float) and np.isinf(strays.example)):
            raise InputError(
                f"Column {quoted(name)} holds {quoted(strays.example)}, which is not a "
                f"{schema.kinds[name].name} that the graph knows how to read. Convert the column, "
                "with None for a missing value."
            )
    for guess, (name, cells) in parsed.guesses.items():
        if not knows_marks and parsed.marks != {guess.mark}:
            raise InputError(
                f"Column {quoted(name)} holds {quoted(cells.example)}, and the graph does not say "
                "which decimal mark it was trained on. Convert the column to numbers."
            )


def _iso_dates(seconds: np.ndarray) -> np.ndarray:
    missing = np.isnan(seconds)
    moments = np.floor(np.where(missing, 0, seconds)).astype(np.int64).astype("M8[s]")
    return np.where(missing, "", np.datetime_as_string(moments)).astype(object)


def _matrix(X: Any, width: int) -> np.ndarray:
    matrix = as_matrix(X.toarray() if sparse.issparse(X) else X)
    if matrix.shape[1] != width:
        raise InputError(f"X has {matrix.shape[1]:,} columns, but the graph takes {width:,}.")
    return matrix.astype(np.float64)
