"""Table 1 of Cervantes et al., under its own protocol.

Each run splits a set 70 / 15 / 15 into training, fitness and test rows, and scales the columns to
[0, 1] without the test rows. C and gamma are chosen without them too.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, train_test_split
from sklearn.preprocessing import MinMaxScaler

from benchmarks.common import data_folder_parser, load_set, print_table
from skewsvm import GeneticSVC, SkewSVMWarning, make
from skewsvm.methods.sampling.genetic.fitness import gmeans
from skewsvm.metrics.counts import confusion
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.out_of_fold import out_of_fold
from skewsvm.model_selection.samples import Samples

BASELINES = ("oversample", "undersample", "smote")
# Sensitivity, specificity and G-mean in %, for each baseline and then for the paper's method.
PAPER = {
    "bupa": "68 69 68, 64 75 69, 89 28 49, 92 80 85",
    "fourclass": "78 78 78, 81 80 80, 91 71 80, 100 100 100",
    "pima": "67 82 74, 72 79 75, 74 82 77, 77 94 85",
    "glass0": "100 44 66, 99 47 68, 100 47 68, 92 72 81",
    "glass1": "84 46 62, 80 57 67, 91 31 53, 84 97 90",
    "cleveland-0_vs_4": "95 70 81, 20 99 44, 60 99 77, 100 92 95",
    "segment0": "65 84 73, 70 83 76, 72 80 78, 72 90 80",
    "ecoli1": "92 84 87, 89 86 87, 91 84 87, 98 89 93",
    "ecoli3": "93 83 87, 89 88 88, 83 92 87, 100 96 97",
    "page-blocks-1-3_vs_4": "98 90 93, 90 98 93, 94 100 96, 100 100 100",
    "yeast4": "75 87 80, 71 88 79, 54 97 72, 100 89 94",
    "yeast6": "86 88 87, 81 92 86, 70 98 82, 92 94 92",
    "vehicle2": "97 91 93, 82 98 89, 97 93 94, 100 96 97",
    "vehicle3": "76 67 71, 57 82 68, 88 66 76, 87 85 85",
    "shuttle-c0-vs-c4": "81 88 84, 78 89 83, 84 87 85, 87 92 89",
}
GRID = list(ParameterGrid({"C": [1.0, 10.0, 100.0], "gamma": [0.25, 1.0, 4.0, 16.0]}))
LITERAL = {"keep_bits": False, "fitness": "gmean"}


def rates(model: Any, X: np.ndarray, y: np.ndarray) -> list[float]:
    counts = confusion(y == 1, model.predict(X) == 1)
    return [counts.sensitivity, counts.specificity, counts.gmean]


def tuned_genetic(X: np.ndarray, y: np.ndarray, seed: int, **settings: Any) -> GeneticSVC:
    """The search at the C and gamma whose first population holds the fittest individual."""
    settings = {"final_fit": "support", "pos_label": 1, "random_state": seed, **settings}
    cell = max(
        GRID, key=lambda c: GeneticSVC(max_generations=0, **settings, **c).fit(X, y).best_fitness_
    )
    return GeneticSVC(**settings, **cell)


def one_run(X: np.ndarray, y: np.ndarray, seed: int) -> dict[str, list[float]]:
    """Every method's rates on one split. All share their fitness rows and their test rows."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.15, stratify=y, random_state=seed)
    scaler = MinMaxScaler().fit(X)
    X, test = scaler.transform(X), (scaler.transform(X_test), y_test)
    ours, literal = tuned_genetic(X, y, seed).fit(X, y), tuned_genetic(X, y, seed, **LITERAL)
    judges = ours.fitness_indices_
    train = np.setdiff1d(np.arange(len(y)), judges)
    figures = {
        "genetic, on its fitness rows": rates(ours, X[judges], y[judges]),
        "genetic": rates(ours.set_params(final_fit="balanced").fit(X, y), *test),
        "genetic, literal": rates(literal.set_params(final_fit="equal").fit(X, y), *test),
    }
    split = InnerFolds(Samples(X, y), None, [(train, judges)])
    for name in BASELINES:
        model = make(name, pos_label=1, random_state=seed)
        scores = np.array([fits[0].scores for fits in out_of_fold(model, GRID, split)])
        exact, smoothed = (
            GRID[gmeans(scores, 2.0 * y[judges] - 1, np.ones(len(judges)), smooth).argmax()]
            for smooth in (False, True)
        )
        figures[name] = rates(model.set_params(**exact).fit(X[train], y[train]), *test)
        refitted = model.set_params(**smoothed).fit(X, y)
        figures[f"{name}, smoothed and refitted"] = rates(refitted, *test)
    return figures


def triple(values: np.ndarray) -> str:
    return " / ".join(f"{100 * value:.0f}" for value in values)


def print_tables(ours: dict[str, np.ndarray]) -> None:
    """Each method's rates are by set, then run."""
    published = np.array(
        [[part.split() for part in row.split(",")] for row in PAPER.values()], float
    )
    paper = dict(zip((*BASELINES, "genetic"), published.transpose(1, 0, 2) / 100, strict=True))
    columns = [paper["genetic"], *(ours[name].mean(axis=1) for name in ("genetic", *BASELINES))]
    print_table(
        ["Set", "The paper's method, as published", "genetic", *BASELINES],
        ([name, *(triple(column[k]) for column in columns)] for k, name in enumerate(PAPER)),
    )
    rows = []
    for name, table in ours.items():
        by_run = (table - ours["undersample"])[..., 2].mean(axis=0)
        gain = f"{by_run.mean():+.3f} ± {by_run.std(ddof=1) / np.sqrt(len(by_run)):.3f}"
        as_published = triple(paper[name].mean(axis=0)) if name in paper else ""
        rows.append([name, *table.mean(axis=(0, 1)).tolist(), gain, as_published])
    headings = ["Method", "Sensitivity", "Specificity", "G-mean", "Minus undersample", "Published"]
    print_table(headings, rows)


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--runs", type=int, default=30, help="splits of each set (at least 2)")
    arguments = parser.parse_args()
    if arguments.runs < 2:
        parser.error("--runs must be at least 2")
    warnings.simplefilter("ignore", SkewSVMWarning)
    sets = (load_set(arguments.folder, name) for name in PAPER)
    runs = [[one_run(X, y, seed) for seed in range(arguments.runs)] for X, y in sets]
    print_tables({key: np.array([[run[key] for run in row] for row in runs]) for key in runs[0][0]})


if __name__ == "__main__":
    main()
