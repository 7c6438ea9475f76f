"""Rerun the table of Batuwita and Palade's FSVM-CIL paper (2010) on six of its ten data sets.

Columns are scaled to [-1, 1] on each outer training set. C, gamma and beta are chosen on five
inner folds and scored on five outer ones. As in the paper, a G-mean is the root of the mean
sensitivity times the mean specificity.
"""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import MinMaxScaler

import skewsvm
from benchmarks.common import data_folder_parser, load_set, print_table
from skewsvm.metrics.counts import confusion
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.out_of_fold import out_of_fold
from skewsvm.model_selection.samples import Samples
from skewsvm.model_selection.splits import Split, make_folds

FOLDS = 5
COLUMNS = {
    "SVM": ("plain", {}),
    "Under": ("undersample", {"random_state": 0}),
    "Over": ("oversample", {"random_state": 0}),
    "SMOTE": ("smote", {"random_state": 0}),
    "DEC": ("dec", {}),
    "z-SVM": ("z", {}),
    **{
        f"{distance}-{decay}": ("fuzzy-cil", {"distance": distance, "decay": decay})
        for distance in ("cen", "sph", "hyp")
        for decay in ("lin", "exp")
    },
}
# G-means in %, in the order of COLUMNS.
PAPER = {
    "page-blocks": "76.14 93.13 93.34 91.29 93.95 90.28 94.51 94.14 95.19 94.85 93.55 94.64",
    "yeast4": "58.68 83.31 83.77 83.23 83.66 78.89 85.03 84.93 83.40 83.93 83.86 84.46",
    "satimage4": "81.52 89.13 88.75 87.64 90.58 86.43 90.01 94.14 88.35 89.27 90.59 90.76",
    "ecoli1": "84.99 88.10 88.83 88.17 87.48 88.51 88.47 90.11 87.45 89.72 89.52 89.72",
    "haberman": "42.04 62.06 64.49 62.33 62.32 62.89 61.41 63.96 63.44 64.13 64.85 65.86",
    "pima": "68.94 72.51 72.77 73.08 72.44 74.94 71.36 72.63 73.52 73.22 71.17 73.13",
}
POSITIVE_LABELS = {"page-blocks": "5"}


class Grid(NamedTuple):
    """C and gamma are powers of 2; `refinements` are then tried round the best pair."""

    log_c: Sequence[float]
    log_gamma: Sequence[float]
    betas: Sequence[float]
    refinements: Sequence[float] = ()


COARSE = Grid((1, 5, 9, 13), (-7, -4, -1), (0.1, 0.4, 0.7, 1.0))
FULL = Grid(
    range(1, 16), range(-15, 0), [k / 10 for k in range(1, 11)], [k / 4 for k in range(-3, 4)]
)


def rates(
    model: Any, candidates: list[dict], X: np.ndarray, y: np.ndarray, folds: list[Split]
) -> np.ndarray:
    """Each candidate's sensitivity and specificity, averaged over the folds."""
    fits = out_of_fold(model, candidates, InnerFolds(Samples(X, y), None, folds))
    if errors := [fit.error for row in fits for fit in row if fit.error]:
        raise SystemExit(f"{model} failed: {errors[0]}")
    found = np.empty((len(candidates), len(folds), 2))
    for candidate, fold in np.ndindex(found.shape[:2]):
        counts = confusion(y[folds[fold][1]] == 1, fits[candidate][fold].labels == 1)
        found[candidate, fold] = counts.sensitivity, counts.specificity
    return found.mean(axis=1)


def tune(model: Any, grid: Grid, X: np.ndarray, y: np.ndarray, seed: int) -> dict:
    folds = make_folds(y, FOLDS, seed=seed)

    def best(space: dict) -> dict:
        candidates = list(ParameterGrid(space))
        return candidates[rates(model, candidates, X, y, folds).prod(axis=1).argmax()]

    space = {"C": np.exp2(grid.log_c), "gamma": np.exp2(grid.log_gamma)}
    if getattr(model, "decay", None) == "exp":
        space["beta"] = np.array(grid.betas)
    chosen = best(space)
    if not grid.refinements:
        return chosen
    nearby = {name: chosen[name] * np.exp2(grid.refinements) for name in ("C", "gamma")}
    return best({name: [value] for name, value in chosen.items()} | nearby)


def nested_gmean(model: Any, grid: Grid, X: np.ndarray, y: np.ndarray, seed: int) -> float:
    held_out = []
    for train, test in make_folds(y, FOLDS, seed=seed):
        scaled = MinMaxScaler((-1, 1)).fit(X[train]).transform(X)
        chosen = tune(model, grid, scaled[train], y[train], seed)
        held_out.append(rates(model, [chosen], scaled, y, [(train, test)])[0])
    return float(100 * np.sqrt(np.mean(held_out, axis=0).prod()))


def print_results(ours: dict[str, list[float]]) -> None:
    """One row per method: our figure and, in brackets, the paper's."""
    paper = [PAPER[name].split() for name in ours]
    figures = np.array([list(ours.values()), paper], float).T
    figures = np.concatenate([figures, figures.mean(axis=1, keepdims=True)], axis=1)
    print_table(
        ["Method", *ours, "Mean"],
        (
            [column, *(f"{measured:.1f} ({published:.1f})" for measured, published in row)]
            for column, row in zip(COLUMNS, figures, strict=True)
        ),
    )


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--full", action="store_true", help="the paper's whole grid; takes hours")
    parser.add_argument("--sets", nargs="+", choices=PAPER, default=list(PAPER))
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    options = parser.parse_args()
    grid, ours = FULL if options.full else COARSE, {}
    print(grid)
    models = [skewsvm.make(method, **settings) for method, settings in COLUMNS.values()]
    for name in options.sets:
        started = time.process_time()
        X, y = load_set(options.folder, name, POSITIVE_LABELS.get(name))
        ours[name] = [nested_gmean(model, grid, X, y, options.seed) for model in models]
        seconds = time.process_time() - started
        print(f"{name}: {y.sum()} of {len(y)} rows positive, {seconds:.0f} s of CPU", flush=True)
    print("\nG-mean in %, with the paper's in brackets:\n")
    print_results(ours)


if __name__ == "__main__":
    main()
