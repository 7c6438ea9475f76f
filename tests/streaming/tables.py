"""Tables that are long beside a small `max_rows`, and ways to load them."""

import numpy as np
import polars as pl
from scipy.special import expit

from skewsvm.streaming.sources import Loader
from skewsvm.tables.options import ReadOptions

KEPT = 2_000


def sales(rows=20_000, seed=0, odds=-4.5):
    rng = np.random.default_rng(seed)
    size, shop = rng.normal(size=rows), rng.integers(30, size=rows)
    chance = expit(odds + 1.2 * size + (shop % 3 - 1))
    return pl.DataFrame(
        {
            "size": size,
            "shop": [f"shop {k}" for k in shop],
            "age": pl.Series(np.where(rng.random(rows) < 0.1, np.nan, size % 1), nan_to_null=True),
            "rare": 1 * (rng.random(rows) < chance),
        }
    )


def events(rows=12_000, seed=0):
    """Some cards are rare for a spell. Times repeat, and a few labels are blank."""
    rng = np.random.default_rng(seed)
    time, card = np.sort(rng.integers(rows // 3, size=rows)), rng.integers(300, size=rows)
    start = rng.uniform(0, rows, 300)[card]
    rare = rng.random(rows) < np.where((start < time) & (time < start + 900), 0.5, 0.005)
    frame = pl.DataFrame({"time": time, "card": card, "amount": rng.lognormal(size=rows)})
    return frame.with_columns(
        rare=pl.Series(1 * rare).set(pl.Series(rng.random(rows) < 0.02), None)
    )


def as_folder(frame, folder, files=4, kind="parquet"):
    folder.mkdir()
    for number, part in enumerate(frame.iter_slices(-(-len(frame) // files))):
        getattr(part, f"write_{kind}")(folder / f"part-{number}.{kind}")
    return folder


def from_files(path, tested=False, **roles):
    return Loader(KEPT, tested=tested).from_files(path, ReadOptions(), **roles)


def from_frame(frame, seed=0, tested=False, **roles):
    return Loader(KEPT, seed, tested).from_python(frame, "rare", **roles)
