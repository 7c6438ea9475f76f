"""Saving and loading a model."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skewsvm.errors import InputError
from skewsvm.persistence.classes import is_state, stored_name
from skewsvm.persistence.container import container_parts, read_container, write_container
from skewsvm.persistence.document import Decoder, Encoder, KernelNeeded, UnknownClass
from skewsvm.persistence.migrations import migrate
from skewsvm.version import __version__

if TYPE_CHECKING:
    from skewsvm.methods.base.method import Method
    from skewsvm.model_selection.kernel_search import KernelSearchCV
    from skewsvm.table_model.model import TableModel

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file of arrays and JSON.

    The file appears whole or not at all, and an earlier file at `path` survives any failure.
    It holds no code. So a kernel function must be given again to `load`, and a sampler, splitter,
    scorer or random generator from another library is stored by its name alone: the loaded model
    predicts without it, but needs it set again before another fit.

    Parameters
    ----------
    model : estimator or TableModel
        Any of skewsvm's, fitted.
    path : str or path
        By convention it ends in ``.skew``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skewsvm import SVC, load, save
    >>> model = SVC().fit([[0.0], [0.1], [1.0]], ["no", "no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, pathlib.Path(folder, "model.skew"))
    ...     load(pathlib.Path(folder, "model.skew")).predict([[0.0]]).tolist()
    ['no']
    """
    write_container(Path(path), *_encoded(model))


def model_hash(model: Any) -> str | None:
    """The SHA-256 of the file that `save` would write; None if it would refuse."""
    try:
        start, rest = container_parts(*_encoded(model))
    except InputError:
        return None
    digest = hashlib.sha256(start)
    digest.update(rest)
    return digest.hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _encoded(model: Any) -> tuple[Any, dict[str, Any]]:
    name = type(model).__name__
    if stored_name(type(model)) is None:
        raise InputError(
            f"Cannot save this {name}, which is a {type(model).__module__}.{name}: a model file "
            "holds only skewsvm's own estimators. Use joblib for a pipeline or a subclass."
        )
    if not _is_fitted(model):
        raise InputError(f"Cannot save this {name}: it is not a fitted model.")
    encoder = Encoder()
    document = {"skewsvm": __version__, "model": encoder.encode(model, name)}
    return document, encoder.arrays


def can_save(value: Any) -> bool:
    """Whether a model file could hold this estimator, or these parameters, once fitted."""
    try:
        Encoder().encode(value, "")
    except InputError:
        return False
    return True


def load(
    path: str | os.PathLike[str], *, kernel: Callable[[Any, Any], Any] | None = None
) -> "TableModel | Method | KernelSearchCV":
    """Read a model that `save` or the command line wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
    kernel : callable, optional
        The kernel function, for a model that was fitted with one.

    Returns
    -------
    estimator or TableModel
        What was saved; the command line saves a `TableModel`.

    Raises
    ------
    InputError
        If the file is missing, damaged, not a model file or from a newer version.
    """
    document, arrays = read_container(Path(path))
    try:
        model = Decoder(arrays, kernel).decode(migrate(document["model"]))
        if not _is_fitted(model):
            raise ValueError("it holds no fitted model")
    except KernelNeeded as function:
        raise InputError(
            f"{path} was fitted with the kernel function {function}, and a model file holds no "
            "code. In Python, give it again: load(path, kernel=function)."
        ) from None
    except UnknownClass as name:
        raise InputError(
            f"{path} holds a {name}, which skewsvm {__version__} does not have. "
            f"It was saved by version {document.get('skewsvm')}; upgrade if that is newer."
        ) from None
    except _MALFORMED as error:
        raise InputError(f"{path} is not a valid model file: {error}") from None
    return model


def _is_fitted(model: Any) -> bool:
    is_estimator = hasattr(model, "get_params") and not isinstance(model, type)
    return is_estimator and any(map(is_state, vars(model)))
