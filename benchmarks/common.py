"""What the benchmarks share: finding data sets and printing tables."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skewsvm.io.read import read_file
from skewsvm.tables.dataset import Dataset, make_dataset
from skewsvm.tables.options import ReadOptions


def data_folder_parser(doc: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=doc, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the folder that holds suite/, speed/ and wild/")
    return parser


def suite_names(folder: Path) -> list[str]:
    return sorted(path.stem for path in (Path(folder) / "suite").iterdir())


def load_dataset(folder: Path, name: str, positive: str | None = None) -> Dataset:
    """A set by its file's stem, as the command line reads it."""
    paths = sorted(Path(folder).glob(f"*/{name}.*"))
    if not paths:
        raise SystemExit(f"There is no data set called {name} under {folder}.")
    return make_dataset(read_file(paths[0], ReadOptions()), positive=positive)


def one_hot_encoder(frame: Any, *after_filling: Any) -> ColumnTransformer:
    """Numbers with their medians filled in, and then flags for the 50 commonest levels of text."""
    numbers = list(frame.select_dtypes("number"))
    flags = OneHotEncoder(max_categories=51, handle_unknown="infrequent_if_exist")
    filled = make_pipeline(SimpleImputer(strategy="median"), *after_filling)
    parts = [("numbers", filled, numbers), ("text", flags, [c for c in frame if c not in numbers])]
    return ColumnTransformer(parts, sparse_threshold=0)


def load_set(folder: Path, name: str, positive: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """As arrays: text one-hot, gaps filled, not scaled; y is 1 for the positives."""
    dataset = load_dataset(folder, name, positive)
    frame = dataset.features.to_pandas()
    y = dataset.labels == dataset.positive_label
    return one_hot_encoder(frame).fit_transform(frame), y.astype(int)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table; floats get three decimals."""
    print("| " + " | ".join(headers) + " |\n|" + "---|" * len(headers))
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
