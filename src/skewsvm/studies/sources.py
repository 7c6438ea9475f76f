"""Where a study's data sets come from. Each is read when it is needed, and then let go."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from skewsvm.errors import InputError
from skewsvm.io.read import read_file
from skewsvm.results.study import JSON, LATEX, PAGE
from skewsvm.tables.dataset import Dataset, dataset_from_arrays, make_dataset
from skewsvm.tables.options import ReadOptions

#: Gives a data set, and the user's own X if there is one.
Source = Callable[[], tuple[Dataset, Any]]


def files_in(folder: Path) -> dict[str, Path]:
    """A folder's files by name, less the ending if that leaves the name their own."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(
            f"{folder} {problem}. A study takes a folder with a file for each data set."
        )
    paths = [
        path
        for path in sorted(folder.iterdir())
        if not path.is_dir()
        and not path.name.startswith((".", "~$"))
        and path.name not in (JSON, LATEX, PAGE)
    ]
    if not paths:
        raise InputError(f"{folder} holds no files. Folders inside it are not searched.")
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    uses = Counter([*stems, *(p.name for p, s in zip(paths, stems, strict=True) if p.name != s)])
    return {s if uses[s] == 1 else p.name: p for p, s in zip(paths, stems, strict=True)}


def find_sources(datasets: Any, target: str | int | None, pos_label: Any) -> dict[str, Source]:
    """From `study`'s argument: a folder, or by name a file or `(X, y)`."""
    if isinstance(datasets, str | PathLike):
        datasets = files_in(Path(datasets))
    if not isinstance(datasets, Mapping) or not datasets:
        raise InputError("datasets must be a folder, or a dict such as {'name': (X, y)}.")
    return {str(name): partial(_load, given, target, pos_label) for name, given in datasets.items()}


def _load(given: Any, target: str | int | None, pos_label: Any) -> tuple[Dataset, Any]:
    if isinstance(given, str | PathLike):
        table = read_file(Path(given), ReadOptions())
        return make_dataset(table, target=target, positive=pos_label), None
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise InputError(
            f"A data set is a file, (X, y) or (X, y, options); got a {type(given).__name__}."
        )
    X, y, options = given[0], given[1], dict(given[2] if len(given) == 3 else {})
    return dataset_from_arrays(X, y, positive=options.pop("pos_label", pos_label), **options), X
