"""`read_table`: a file as X and y, by the command line's rules."""

import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from skewsvm.errors import SkewSVMWarning
from skewsvm.io.read import read_file
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.text import is_nested, listed
from skewsvm.tables.dataset import Dataset, make_dataset
from skewsvm.tables.kinds import CATEGORY
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.reading import ColumnNames

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    path: str | os.PathLike[str],
    target: str | int | None = None,
    *,
    pos_label: Any = None,
    categories: ColumnNames = None,
    numbers: ColumnNames = None,
    drop: ColumnNames = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    missing: Sequence[str] | str = (),
    date_format: str | None = None,
) -> tuple["pd.DataFrame", "pd.Series"]:
    r"""Read any file that the command line reads, by the same rules.

    Parameters
    ----------
    path : str or path
        CSV, TSV, text, Excel, Parquet, ARFF, KEEL or LIBSVM; or a folder or a glob of files.
    target : str or int, optional
        The column of labels, by name or by position from 1. By default, the last.
    pos_label : label, optional
        The class to find; all others are merged.
    categories, numbers, drop : list of str or int, optional
        As in `TableEncoder`.
    separator, decimal, encoding, header_line, sheet, missing, date_format : optional
        What the flags of these names say of a file that leaves them open.

    Returns
    -------
    X : pandas.DataFrame
        The other columns, as numbers, dates or text, in the rows that have a label. Identifiers
        are kept, for use as groups; a model leaves them out. A LIBSVM file gives a sparse matrix.
    y : pandas.Series

    Examples
    --------
    >>> import pathlib
    >>> from skewsvm import read_table
    >>> _ = pathlib.Path("tiny.csv").write_text("size;state\n1,5;ok\n2,5;ok\n9,25;fault\n")
    >>> X, y = read_table("tiny.csv")
    >>> X["size"].tolist(), y.tolist()
    ([1.5, 2.5, 9.25], ['ok', 'ok', 'fault'])
    """
    import pandas as pd  # the command line imports this package, and must start quickly

    several: dict[str, Any] = {"missing": missing, "number": numbers, "text": categories}
    options = ReadOptions(
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header_line=header_line,
        sheet=sheet,
        date_format=date_format,
        **several,
    )
    table = read_file(os.fspath(path), options)
    dataset = make_dataset(table, target=target, positive=pos_label, drop=drop)
    if (lost := table.frame.height - len(dataset.rows)) > 0:
        warnings.warn(
            f"Rows of totals or without a label were left out: {lost:,}.", SkewSVMWarning, 2
        )
    y = pd.Series(dataset.labels, name=dataset.target_name)
    if not isinstance(dataset.features, pl.DataFrame):
        return dataset.features, y
    cells = table.frame[dataset.rows]
    names = [c.name for c in dataset.columns if c.kind not in ("target", "dropped", "aside")]
    if nested := [name for name in names if is_nested(cells[name])]:
        message = f"Columns of lists, records or bytes were left out: {listed(nested)}."
        warnings.warn(message, SkewSVMWarning, 2)
    names = [name for name in names if name not in nested]
    return pd.DataFrame({n: _typed(cells[n], dataset, table.options.decimal) for n in names}), y


def _typed(cells: pl.Series, dataset: Dataset, decimal: str | None) -> Any:
    """In a type under which a model reads the column as the command line would."""
    import pandas as pd

    if cells.name not in dataset.features.columns:
        if cells.dtype != pl.String:
            return cells.to_numpy()
        numbers, strays = parse_numbers(cells, decimal or ".")
        return (cells if strays.any() or (numbers.abs() > 2**53).any() else numbers).to_numpy()
    values = dataset.features[cells.name]
    if isinstance(values.dtype, pl.Enum):
        return pd.Categorical(values.to_numpy(), values.dtype.categories.to_list())
    if values.dtype == pl.Categorical:
        return pd.Categorical(values.to_numpy())
    if values.dtype != pl.String:
        return values.to_numpy()
    is_category = dataset.kinds[cells.name] is CATEGORY
    passes_for_other = cells.name in dataset.asked or values.str.contains(r"^\W*\d").all()
    return (
        pd.Categorical(values.to_numpy()) if is_category and passes_for_other else values.to_numpy()
    )
