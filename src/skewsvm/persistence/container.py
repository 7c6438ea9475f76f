"""The bytes of a model file: safetensors, with a format number and a checksum of it all."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from skewsvm.errors import InputError
from skewsvm.persistence.atomic import atomic_writer

FORMAT = 3
_DOCUMENT = "document"
_NO_CHECKSUM = "0" * 64
_START = b'{"__metadata__":{"skewsvm":'
_STAMP = re.compile(re.escape(_START) + rb'"format=(\d{1,6})(?: sha256=([0-9a-f]{64}))?')
_LENGTH_BYTES = 8  # safetensors starts with the length of its JSON header
_MALFORMED = (safetensors.SafetensorError, ValueError, KeyError, RecursionError)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)


def is_model_file(path: Path) -> bool:
    return path.is_file() and _first_bytes(path).startswith(_START, _LENGTH_BYTES)


def write_container(path: Path, document: Any, arrays: dict[str, np.ndarray]) -> None:
    parts = container_parts(document, arrays)
    with atomic_writer(path) as file:
        for part in parts:
            file.write(part)


def container_parts(document: Any, arrays: dict[str, np.ndarray]) -> tuple[bytes, memoryview]:
    """The file's bytes, in two parts so that they are not copied."""
    text = json.dumps(document, allow_nan=False, separators=(",", ":")).encode()
    content = safetensors.numpy.save(
        {**arrays, _DOCUMENT: np.frombuffer(text, np.uint8)},
        metadata={"skewsvm": f"format={FORMAT} sha256={_NO_CHECKSUM}"},
    )
    start = content.index(_NO_CHECKSUM.encode())
    rest = memoryview(content)[start + len(_NO_CHECKSUM) :]
    return content[:start] + _checksum(content, start), rest


def _checksum(content: bytes, start: int) -> bytes:
    """SHA-256 of every byte but the checksum's own, which begin at `start`."""
    digest = hashlib.sha256(content[:start])
    digest.update(memoryview(content)[start + len(_NO_CHECKSUM) :])
    return digest.hexdigest().encode()


def read_container(path: Path) -> tuple[Any, dict[str, np.ndarray]]:
    if not is_model_file(path):
        raise InputError(_not_a_model(path))
    content = path.read_bytes()
    stamp = _STAMP.match(content, _LENGTH_BYTES)
    if stamp and int(stamp[1]) > FORMAT:
        raise InputError(
            f"{path} is in model format {int(stamp[1])}, but this version of skewsvm reads up to "
            f"format {FORMAT}. Upgrade skewsvm."
        )
    if not (stamp and stamp[2] and stamp[2] == _checksum(content, stamp.start(2))):
        raise InputError(
            f"{path} is damaged: it was cut short or altered after it was saved, so its checksum "
            "does not match. Copy it again, or fit the model again."
        )
    try:
        arrays = safetensors.numpy.load(content)
        document = json.loads(arrays.pop(_DOCUMENT).tobytes())
    except _MALFORMED as error:
        raise InputError(f"{path} is not a valid model file: {error}") from None
    return document, {
        name: np.require(array, requirements=["A", "W"]) for name, array in arrays.items()
    }


def _not_a_model(path: Path) -> str:
    if path.is_dir():
        return f"{path} is a folder; give the model file, such as {path / 'model.skew'}."
    if not path.is_file():
        return f"There is no file {path}."
    start = _first_bytes(path)
    if _START.startswith(start[_LENGTH_BYTES:]):
        return f"{path} is empty or cut short: it has only {len(start)} bytes."
    pickle = " It looks like a pickle, which skewsvm never loads." * (start[0] == 0x80)
    return f"{path} is not a skewsvm model file.{pickle}"
