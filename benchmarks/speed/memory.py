"""Time and peak memory as the rows grow, and as the kernel cache shrinks."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.preprocessing import scale

import skewsvm
from benchmarks.common import load_set, print_table
from benchmarks.speed.large import LARGE, fit_apart, large_set
from benchmarks.speed.timing import SETTINGS, timed

SIZES = (10_000, 30_000, 100_000, 300_000, 1_000_000)


def run_rows(options: Namespace) -> None:
    X, y = large_set(SIZES[-1])
    curves = {
        cls.__name__: [fit_apart(cls(random_state=0, **LARGE), X[:n], y[:n], 1)[:2] for n in SIZES]
        for cls in (skewsvm.SVC, skewsvm.ApproximateSVC)
    }
    rows = [
        [
            f"{size:,}",
            *(f"{curve[at][0]:.2f} s, {curve[at][1]:.0f} MB" for curve in curves.values()),
        ]
        for at, size in enumerate(SIZES)
    ]
    print_table(["Rows", *curves], rows)
    if options.plot:
        _plot(curves, options.plot)


def _plot(curves: dict[str, list[tuple[float, float]]], path: Path) -> None:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    time, memory = figure.subplots(1, 2)
    for (name, curve), style in zip(curves.items(), ("o-", "s--"), strict=True):
        time.loglog(SIZES, [seconds for seconds, _ in curve], style, label=name)
        memory.semilogx(SIZES, [peak for _, peak in curve], style)
    time.set(xlabel="Rows of 30 columns", ylabel="Fit time, seconds")
    memory.set(xlabel="Rows of 30 columns", ylabel="Peak memory of the process, MB", ylim=(0, None))
    time.legend(frameon=False)
    for axes in (time, memory):
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def run_cache(options: Namespace) -> None:
    X, y = load_set(options.folder, "sylva")
    X, sizes, times = scale(X), (2000, 100, 50, 25, 10, 1), []
    for size in sizes:
        model = skewsvm.SVC(C=10, gamma=1 / X.shape[1], **SETTINGS | {"cache_size": size})
        times.append(f"{1000 * timed(partial(model.fit, X, y), options.repeats)[0]:.0f}")
    print_table(["Cache, MB", *map(str, sizes)], [["Fit on sylva, ms", *times]])
