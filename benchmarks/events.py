"""`TableModel` on tables of events, trained on the past and tested on the future, beside CatBoost.

Training has the rows before the cut, with a blank label where it is not known by then. A scored row
may use any earlier row, and any label known by its time. CatBoost has its defaults, and runs on the
raw columns and again with the history columns that our model chose.
"""

import time
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import skewsvm
from benchmarks.common import data_folder_parser, print_table
from benchmarks.tables import PEER, compile_first, new_model, with_categories
from skewsvm.history.training import with_history
from skewsvm.tables.dataset import dataset_from_arrays


class Protocol(NamedTuple):
    entities: list[str]
    delay: Any
    cut: Any


TABLES = {
    "cards": Protocol(["customer", "terminal"], pd.Timedelta("7D"), pd.Timestamp("2018-08-08")),
    "departures": Protocol(
        ["origin", "carrier", "tailnum"], pd.Timedelta("61min"), pd.Timestamp("2013-06-01")
    ),
    "engines": Protocol(["engine"], 16, 1300),
    "hospital": Protocol(["person"], 1, 1987),
    "stops": Protocol(["neighborhood"], pd.Timedelta("1D"), pd.Timestamp("2017-09-01")),
}
SINGLE_ROWS = 300


def read(folder: Path, name: str) -> pd.DataFrame:
    log = pd.read_parquet(folder / "events" / f"{name}.parquet")
    if name == "cards":
        log = log[log["time"].between("2018-06-25", "2018-08-15", inclusive="left")]
    return log.reset_index(drop=True)


def timed(work: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def row_milliseconds(model: Any, later: pd.DataFrame) -> float:
    """The median time to score one row, with each observed after it is scored."""
    seconds = []
    for row in later[:SINGLE_ROWS].to_dict("records"):
        label = row.pop("rare")
        seconds.append(timed(lambda row=row: model.predict_proba(row))[1])
        model.observe(row, label, repeats=True)
    return 1000 * float(np.median(seconds))


def peer_precision(X: pd.DataFrame, y: Any, known: Any, tested: Any, jobs: int) -> float:
    """A date is given as its hour and weekday, which is all that our model gets of it."""
    X, when = X.drop(columns="time"), X["time"]
    if when.dtype.kind == "M":
        X = X.assign(**{"time hour": when.dt.hour, "time weekday": when.dt.day_of_week})
    X = with_categories(X.astype(dict.fromkeys(X.select_dtypes(["category", "bool"]), object)))
    model = new_model(PEER, X, jobs).fit(X[known], y[known])
    return float(average_precision_score(y[tested], model.predict_proba(X[tested])[:, 1]))


def measure(name: str, options: Namespace) -> list[float]:
    log, (entities, delay, cut) = read(options.folder, name), TABLES[name]
    X, y, past = log.drop(columns="rare"), log["rare"], log["time"] < cut
    known, labels = past & (log["time"] + delay <= cut), y.astype(object)
    events = {"time": "time", "entities": entities, "label_delay": delay}
    training = X[past], labels.where(known)[past]
    model = skewsvm.TableModel(**events, n_jobs=options.jobs, warn_drift=False)
    fit_seconds = timed(lambda: model.fit(*training))[1]
    dataset = dataset_from_arrays(*training, times="time", entities=entities, label_delay=delay)
    alone = timed(lambda: with_history(dataset, seed=0))[1]
    ours = average_precision_score(y[~past], model.predict_proba(log)[~past, 1])
    peers = [np.nan, np.nan]
    if not options.no_peer:
        history = pd.DataFrame(model.history_.transform(log), columns=model.history_.names)
        few = [column for column in X if column not in entities or column in model.encoder_.kinds_]
        frames = X.astype(dict.fromkeys(entities, str)), X[few].join(history)
        peers = [peer_precision(frame, y, known, ~past, options.jobs) for frame in frames]
    kept = len(model.history_.names)
    return [
        ours,
        *peers,
        kept,
        fit_seconds,
        alone / fit_seconds,
        row_milliseconds(model, log[~past]),
    ]


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--tables", nargs="+", default=list(TABLES), choices=list(TABLES))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--no-peer", action="store_true", help="Leave CatBoost out.")
    options = parser.parse_args()
    warnings.simplefilter("ignore", skewsvm.SkewSVMWarning)
    compile_first()
    X, y = skewsvm.load_example("payments")
    skewsvm.HistoryEncoder("ts", "terminal", "3d").fit(X, y)
    rows = [[name, *measure(name, options)] for name in options.tables]
    rows.append(["Mean", *np.mean([row[1:] for row in rows], axis=0).tolist()])
    quality = ["skewsvm", "CatBoost", "CatBoost with our history"]
    cost = ["History columns", "Fit, CPU s", "History's share", "One row, ms"]
    print_table(["Table", *quality, *cost], rows)


if __name__ == "__main__":
    main()
