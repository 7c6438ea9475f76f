"""How often `check` objects to fresh rows from the same source, and how often it finds a fault.

Each table of tables/ is split at random. A model is trained on one half, or on 500 rows of it, and
batches are drawn from the other. Each fault is planted in one column, drawn from those it suits.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import data_folder_parser, print_table
from skewsvm import TableModel

SIZES = {"1": 1, "10": 10, "100": 100, "1,000": 1000, "Half the table": None}
DRAWS = {1: 100, 10: 30, 100: 20, 1000: 5, None: 1}
FAULTS_DRAWN = 3


def _every(step: int, column: pd.Series, value: Any) -> pd.Series:
    return column.astype(object).mask(np.arange(len(column)) % step == 0, value)


FAULTS: dict[str, tuple[str, Callable[[pd.Series, pd.Series], Any]]] = {
    "A number column emptied": ("number", lambda new, old: np.nan),
    "A category emptied": ("category", lambda new, old: None),
    "One cell in five emptied": ("number", lambda new, old: _every(5, new, None)),
    "Every level renamed": ("category", lambda new, old: "new " + new),
    "Numbers times 12": ("number", lambda new, old: new * 12),
    "Numbers divided by 1,000": ("number", lambda new, old: new / 1000),
    "A shift of one standard deviation": ("number", lambda new, old: new + old.std()),
    "One cell at 100 times the greatest": (
        "number",
        lambda new, old: _every(len(new), new, 100 * old.abs().max()),
    ),
}


def batches(rows: pd.DataFrame, size: int | None, count: int, rng: Any) -> Iterator[pd.DataFrame]:
    for _ in range(count):
        yield rows if size is None else rows.sample(min(size, len(rows)), random_state=rng)


def suitable(model: TableModel, trained: pd.DataFrame, kind: str) -> list[str]:
    """Columns that are mostly neither empty nor 0, so that a fault changes them."""
    columns = [name for name, own in model.encoder_.kinds_.items() if own == kind]
    typed = [n for n in columns if pd.api.types.is_numeric_dtype(trained[n]) == (kind == "number")]
    return [name for name in typed if (trained[name].fillna(0) != 0).mean() > 0.5]


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="print each false warning")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(options.seed)
    outcomes: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted((options.folder / "tables").glob("*.csv.gz")):
        table = pd.read_csv(path).sample(frac=1, random_state=rng)
        X, y, half = table.iloc[:, :-1], table.iloc[:, -1], len(table) // 2
        for title, rows in (("500 rows", 500), ("half", half)):
            model = TableModel(options.method, n_jobs=1).fit(X[:rows], y[:rows])
            for label, size in SIZES.items():
                for batch in batches(X[half:], size, DRAWS[size], rng):
                    found = model.check(batch)
                    outcomes[f"Trained on {title}: any change"][label].append(len(found) > 0)
                    outcomes[f"Trained on {title}: a serious one"][label].append(
                        found.serious.any()
                    )
                    if options.verbose and len(found):
                        print(path.name, rows, label, *found.message[:2], sep=" | ")
        for fault, (kind, plant) in FAULTS.items():
            names = suitable(model, X[:half], kind)
            for label, size in SIZES.items():
                for batch in batches(X[half:], size, FAULTS_DRAWN * bool(names and size), rng):
                    name = names[rng.integers(len(names))]
                    found = model.check(batch.assign(**{name: plant(batch[name], X[name][:half])}))
                    outcomes[fault][label].append(name in set(found.column))
    for heading, faulty in (("Fresh rows", False), ("Fault found", True)):
        sizes = [label for label, size in SIZES.items() if size or not faulty]
        print_table(
            [heading, *sizes],
            (
                [name, *(f"{sum(by_size[s]):,} of {len(by_size[s]):,}" for s in sizes)]
                for name, by_size in outcomes.items()
                if (name in FAULTS) == faulty
            ),
        )


if __name__ == "__main__":
    main()
