"""How often `check` objects to fresh rows, how often it finds a fault, and what it calls serious.

Each table of tables/ is split at random. A model is trained on one half, on 500 rows of it, or on a
weighted sample of it, and batches are drawn from the other. Each table of events/ is split in time,
and its later rows are checked in five stretches, each observed before the next. Each fault is
planted in one column, drawn from those it suits.
"""

import sys
import warnings
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import events
from benchmarks.common import data_folder_parser, print_table
from skewsvm import TableModel

SIZES = {"1": 1, "10": 10, "100": 100, "1,000": 1000, "Half the table": None}
DRAWS = {1: 100, 10: 30, 100: 20, 1000: 5, None: 1}
FAULTS_DRAWN = 3
THINNING = 5  # One common row in this many is kept.
STRETCHES, EVENTS = 5, "Events"
# Of the rows flagged with the fault or without it, the share that is not flagged both ways.
HARMS = {"Under 10%": 0.1, "10% to 20%": 0.2, "20% to 40%": 0.4, "Over 40%": np.inf}
FEWEST_FLAGS = 20

Outcomes = dict[str, dict[str, list[bool]]]


def _every(step: int, column: pd.Series, value: Any) -> pd.Series:
    return column.astype(object).mask(np.arange(len(column)) % step == 0, value)


FAULTS: dict[str, tuple[str, Callable[[pd.Series, pd.Series], Any]]] = {
    "A number column emptied": ("number", lambda new, old: np.nan),
    "A category emptied": ("category", lambda new, old: None),
    "One cell in five emptied": ("number", lambda new, old: _every(5, new, None)),
    "Every level renamed": ("category", lambda new, old: "new " + new),
    "Texts cut to 15 characters": ("free text", lambda new, old: new.str[:15]),
    "Texts in other words": ("free text", lambda new, old: new.str[::-1]),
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
    columns = [name for name in columns if name in trained]
    typed = [n for n in columns if pd.api.types.is_numeric_dtype(trained[n]) == (kind == "number")]
    return [name for name in typed if (trained[name].astype(object).fillna(0) != 0).mean() > 0.5]


def fit(model: TableModel, name: str, X: Any, y: Any, weight: Any = None) -> TableModel:
    print(f"Fitting on {name}", file=sys.stderr)
    return model.fit(X, y, sample_weight=weight)


class Trials:
    def __init__(self, options: Namespace) -> None:
        self.options, self.rng = options, np.random.default_rng(options.seed)
        self.fresh: Outcomes = defaultdict(lambda: defaultdict(list))
        self.later: Outcomes = defaultdict(lambda: defaultdict(list))
        self.found: Outcomes = defaultdict(lambda: defaultdict(list))
        self.serious: Outcomes = defaultdict(lambda: defaultdict(list))

    def table(self, path: Path) -> None:
        rng = self.rng
        table = pd.read_csv(path).sample(frac=1, random_state=self.options.seed)
        X, y, half = table.iloc[:, :-1], table.iloc[:, -1], len(table) // 2
        weight = np.where(y == "yes", 1, THINNING)
        thinned = np.flatnonzero(np.arange(half) % weight[:half] == 0)
        for title, rows, weights in (
            ("500 rows", np.arange(500), None),
            ("a weighted sample", thinned, weight[thinned]),
            ("half", np.arange(half), None),
        ):
            model = TableModel(self.options.method, pos_label="yes", n_jobs=1)
            model = fit(model, f"{path.name}, {title}", X.iloc[rows], y.iloc[rows], weights)
            for label, size in SIZES.items():
                for batch in batches(X[half:], size, DRAWS[size], rng):
                    found = self.check(model, batch, path.name, title, label)
                    self.fresh[f"Trained on {title}: any change"][label].append(len(found) > 0)
                    self.fresh[f"Trained on {title}: a serious one"][label].append(
                        found.serious.any()
                    )
        for label, size in SIZES.items():
            for batch in batches(X[half:], size, FAULTS_DRAWN * bool(size), rng):
                self.plant(model, X[:half], batch, label)

    def events(self, name: str) -> None:
        log, (entities, delay, cut) = events.read(self.options.folder, name), events.TABLES[name]
        if name == "cards":  # a sample, for time's sake
            log = log[log["terminal"].factorize()[0] % 4 == 0]
        past, later = log[log["time"] < cut], log[log["time"] >= cut]
        model = TableModel(
            self.options.method, time="time", entities=entities, label_delay=delay, n_jobs=1
        )
        model = fit(model, name, past.drop(columns="rare"), past["rare"])
        ends = np.quantile(later["time"], np.arange(1, STRETCHES) / STRETCHES, method="lower")
        for number, stretch in later.groupby(ends.searchsorted(later["time"])):
            found = self.check(model, stretch, name, number)
            of_columns, outcomes = found[found.column != "(table)"], self.later[name]
            outcomes["A column changed"].append(len(of_columns) > 0)
            outcomes["Seriously"].append(of_columns.serious.any())
            outcomes["The share flagged doubled or halved"].append(
                found.serious[found.kind == "flagged"].any()
            )
            self.plant(model, past.drop(columns=entities), stretch, EVENTS, found)
            model.observe(stretch, repeats=True)

    def check(self, model: TableModel, rows: pd.DataFrame, *place: Any) -> pd.DataFrame:
        found = model.check(rows)
        for change in found[:4].itertuples() if self.options.verbose else ():
            print(*place, change.serious, change.message, sep=" | ")
        return found

    def plant(
        self, model: TableModel, trained: Any, rows: Any, label: str, before: Any = None
    ) -> None:
        """Columns that had changed `before` any fault get none."""
        flags = model.predict(rows) == model.pos_label_
        for fault, (kind, plant) in FAULTS.items():
            changed = () if before is None else set(before.column)
            if not (names := [n for n in suitable(model, trained, kind) if n not in changed]):
                continue
            name = names[self.rng.integers(len(names))]
            cells = rows[name] if kind == "number" else rows[name].astype(object)
            faulty = rows.assign(**{name: plant(cells, trained[name])})
            found = model.check(faulty)
            found = found[found.column == name]
            self.found[fault][label].append(len(found) > 0)
            if flags.sum() >= FEWEST_FLAGS and len(rows) > 100:
                now = model.predict(faulty) == model.pos_label_
                harm = (now != flags).sum() / (now | flags).sum()
                band = next(band for band, most in HARMS.items() if harm < most)
                source = EVENTS if label == EVENTS else "Tables"
                self.serious[source][band].append(found.serious.any())


def show(heading: str, outcomes: Outcomes, columns: Iterable[str]) -> None:
    columns = list(columns)
    print_table(
        [heading, *columns],
        (
            [name, *(f"{sum(own[c]):,} of {len(own[c]):,}" if own[c] else "" for c in columns)]
            for name, own in outcomes.items()
        ),
    )


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="print changes in untouched rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    trials = Trials(options)
    for path in sorted((options.folder / "tables").glob("*.csv.gz")):
        trials.table(path)
    for name in events.TABLES:
        trials.events(name)
    show("Fresh rows", trials.fresh, SIZES)
    show("Later events", trials.later, next(iter(trials.later.values())))
    show("Fault found", trials.found, [*list(SIZES)[:-1], EVENTS])
    show("Called serious, by the flags that it changes", trials.serious, HARMS)


if __name__ == "__main__":
    main()
