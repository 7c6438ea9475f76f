"""Table 1 of Cervantes et al. under its own protocol, and the speed of the genetic search.

Each run splits a set 70 / 15 / 15 into training, fitness and test rows, and scales the columns to
[0, 1] without the test rows. C and gamma are chosen without them too. With --speed, one genetic fit
is timed against the same search with LIBSVM as its fitness.
"""

import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from scipy.stats import gmean as geometric_mean
from skewsvm.model_selection.sweep import sweep
from sklearn.model_selection import ParameterGrid, train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC as LibSVM

from benchmarks.common import data_folder_parser, load_set, print_table
from skewsvm import GeneticSVC, SkewSVMWarning, make
from skewsvm.methods.sampling.genetic.batch import TOL_FACTOR
from skewsvm.methods.sampling.genetic.fitness import Fitness, gmeans
from skewsvm.methods.sampling.genetic.sketch import Additions
from skewsvm.scoring.splits import make_folds

# The paper's G-means: oversampling, undersampling, SMOTE and its own method.
PAPER = {
    "bupa": (0.68, 0.69, 0.49, 0.85),
    "fourclass": (0.78, 0.80, 0.80, 1.00),
    "pima": (0.74, 0.75, 0.77, 0.85),
    "glass0": (0.66, 0.68, 0.68, 0.81),
    "glass1": (0.62, 0.67, 0.53, 0.90),
    "cleveland-0_vs_4": (0.81, 0.44, 0.77, 0.95),
    "segment0": (0.73, 0.76, 0.78, 0.80),
    "ecoli1": (0.87, 0.87, 0.87, 0.93),
    "ecoli3": (0.87, 0.88, 0.87, 0.97),
    "page-blocks-1-3_vs_4": (0.93, 0.93, 0.96, 1.00),
    "yeast4": (0.80, 0.79, 0.72, 0.94),
    "yeast6": (0.87, 0.86, 0.82, 0.92),
    "vehicle2": (0.93, 0.89, 0.94, 0.97),
    "vehicle3": (0.71, 0.68, 0.76, 0.85),
    "shuttle-c0-vs-c4": (0.84, 0.83, 0.85, 0.89),
}
BASELINES = ("oversample", "undersample", "smote")
GRID = list(ParameterGrid({"C": [1.0, 10.0, 100.0], "gamma": [0.25, 1.0, 4.0, 16.0]}))
LITERAL = {"keep_bits": False, "fitness": "gmean"}


def gmean(scores: np.ndarray, y: np.ndarray, smooth: bool = False) -> float:
    return float(gmeans(scores[None], 2.0 * y - 1.0, np.ones(len(y)), smooth)[0])


def tuned_genetic(X: np.ndarray, y: np.ndarray, seed: int, **settings: Any) -> GeneticSVC:
    """The search at the C and gamma whose first population holds the fittest individual."""
    settings = {"final_fit": "support", "pos_label": 1, "random_state": seed, **settings}
    cell = max(
        GRID, key=lambda c: GeneticSVC(max_generations=0, **settings, **c).fit(X, y).best_fitness_
    )
    return GeneticSVC(**settings, **cell).fit(X, y)


def undersampled_on_folds(X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    """The best baseline, with all the help in tuning that ``validation=3`` has."""
    model, folds = make("undersample", pos_label=1, random_state=seed), make_folds(y, 3, seed=seed)
    actual = np.concatenate([y[test] for _, test in folds])
    scores = sweep(model, GRID, X, y, folds).scores
    best = np.argmax([gmean(np.concatenate(each), actual, smooth=True) for each in scores])
    return model.set_params(**GRID[best]).fit(X, y)


def one_run(X: np.ndarray, y: np.ndarray, seed: int) -> dict[str, float]:
    """Every method's G-mean on one split. All share their fitness rows and their test rows."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.15, stratify=y, random_state=seed)
    scaler = MinMaxScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)

    def tested(model: Any) -> float:
        return gmean(model.decision_function(X_test), y_test)

    ours, literal = tuned_genetic(X, y, seed), tuned_genetic(X, y, seed, **LITERAL)
    folded = tuned_genetic(X, y, seed, validation=3)
    judges = ours.fitness_indices_
    train = np.setdiff1d(np.arange(len(y)), judges)
    figures = {
        "fitness rows": gmean(ours.decision_function(X[judges]), y[judges]),
        "final_fit='support'": tested(ours),
        "default": tested(ours.set_params(final_fit="balanced").fit(X, y)),
        "validation=3, final_fit='support'": tested(folded),
        "validation=3": tested(folded.set_params(final_fit="balanced").fit(X, y)),
        "literal, final_fit='support'": tested(literal),
        "literal": tested(literal.set_params(final_fit="equal").fit(X, y)),
    }
    for name in BASELINES:
        model = make(name, pos_label=1, random_state=seed)
        scores = [folds[0] for folds in sweep(model, GRID, X, y, [(train, judges)]).scores]
        exact, smoothed = (
            GRID[int(np.argmax([gmean(each, y[judges], smooth) for each in scores]))]
            for smooth in (False, True)
        )
        figures[name] = tested(model.set_params(**exact).fit(X[train], y[train]))
        figures[f"{name}, smoothed and refitted"] = tested(model.set_params(**smoothed).fit(X, y))
    figures["undersample, tuned on 3 folds"] = tested(undersampled_on_folds(X, y, seed))
    return figures


def quality(folder: Path, runs: int) -> None:
    results = []
    for name in PAPER:
        X, y = load_set(folder, name)
        results.append([one_run(X, y, seed) for seed in range(runs)])
    # For each method, a G-mean by set and run.
    tables = {
        key: np.array([[run[key] for run in per_set] for per_set in results])
        for key in results[0][0]
    }
    paper = np.array(list(PAPER.values()))
    columns = {
        "Paper": paper[:, 3],
        "Ours, test rows": tables["default"].mean(axis=1),
        "Ours, fitness rows": tables["fitness rows"].mean(axis=1),
        "Literal, test rows": tables["literal"].mean(axis=1),
    }
    for position, name in enumerate(BASELINES):
        columns[f"{name}, paper"] = paper[:, position]
        columns[f"{name}, ours"] = tables[name].mean(axis=1)
    rows = [[name, *(f"{c[i]:.2f}" for c in columns.values())] for i, name in enumerate(PAPER)]
    print_table(["Set", *columns], [*rows, ["Mean", *(float(c.mean()) for c in columns.values())]])
    del tables["fitness rows"]
    print_table(
        ["On test rows", "Mean", "Less undersample", "Sets better / level / worse"],
        [
            [key, float(table.mean()), *against(table, tables["undersample"])]
            for key, table in tables.items()
        ],
    )


def against(table: np.ndarray, baseline: np.ndarray) -> tuple[str, str]:
    """The mean difference with its standard error over the runs; level means within 0.005."""
    by_run, by_set = (table - baseline).mean(axis=0), (table - baseline).mean(axis=1)
    error = by_run.std(ddof=1) / np.sqrt(len(by_run))
    better, worse = int((by_set > 0.005).sum()), int((by_set < -0.005).sum())
    level = len(by_set) - better - worse
    return f"{by_run.mean():+.3f} ± {error:.3f}", f"{better} / {level} / {worse}"


class LibSVMFitness(Fitness):
    def _sketch_scores(self, position: int, added: Additions) -> np.ndarray:
        task, sketch = self._task, self._sketches[position]
        support, judges, scores = self._X[sketch.support], self._X[sketch.judges], []
        for own in map(slice, added.starts[:-1], added.starts[1:]):
            model = LibSVM(C=task.C, gamma=task.store.kernel.gamma, tol=TOL_FACTOR * task.tol).fit(
                np.concatenate([support, added.rows[own]]),
                np.concatenate([task.y[sketch.support], np.ones(len(added.weight[own]))]),
                np.concatenate([sketch.weight, added.weight[own]]),
            )
            scores.append(model.decision_function(judges))
        return np.array(scores)


class GeneticOnLibSVM(GeneticSVC):
    """Only the fitness differs: the operators, the first SVM and the final one stay ours."""

    _fitness_type = LibSVMFitness


def timed_fits(
    kind: type[GeneticSVC], X: np.ndarray, y: np.ndarray, clock: Callable[[], float]
) -> tuple[float, list[np.ndarray]]:
    """Seconds a fit over three seeds, as the median of three timings; and the fits' histories."""
    models = [kind(C=10.0, gamma=1 / X.shape[1], random_state=seed) for seed in range(3)]
    seconds = []
    for _ in range(3):
        started = clock()
        histories = [model.fit(X, y).fitness_history_ for model in models]
        seconds.append((clock() - started) / len(models))
    return float(np.median(seconds)), histories


def speed(folder: Path, clock: Callable[[], float]) -> None:
    rows, ratios = [], []
    for name in PAPER:
        X, y = load_set(folder, name)
        X = StandardScaler().fit_transform(X)
        GeneticSVC(random_state=0).fit(X, y)  # loads the compiled code
        ours, our_histories = timed_fits(GeneticSVC, X, y, clock)
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            peer, peer_histories = timed_fits(GeneticOnLibSVM, X, y, clock)
        pairs = list(zip(our_histories, peer_histories, strict=True))
        ratios.append(peer / ours)
        rows.append(
            [
                name,
                f"{ours * 1e3:.1f}",
                f"{peer * 1e3:.0f}",
                f"{ratios[-1]:.1f}x",
                f"{sum(map(len, our_histories))} / {sum(map(len, peer_histories))}",
                f"{max(np.abs(a[0] - b[0]).max() for a, b in pairs):.4f}",
            ]
        )
    print_table(
        ["Set", "Ours, ms", "LIBSVM, ms", "Ratio", "Populations", "First fitness differs by"],
        [*rows, ["Geometric mean", "", "", f"{geometric_mean(ratios):.1f}x", "", ""]],
    )


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--runs", type=int, default=30, help="splits of each set (at least 2)")
    parser.add_argument("--speed", action="store_true", help="time the search instead")
    parser.add_argument("--cpu-time", action="store_true", help="for --speed on a busy machine")
    arguments = parser.parse_args()
    if arguments.runs < 2:
        parser.error("--runs must be at least 2")
    warnings.simplefilter("ignore", SkewSVMWarning)
    if arguments.speed:
        speed(arguments.folder, time.process_time if arguments.cpu_time else time.perf_counter)
    else:
        quality(arguments.folder, arguments.runs)


if __name__ == "__main__":
    main()
