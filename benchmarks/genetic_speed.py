"""A genetic fit, timed against the same search with LIBSVM as its fitness."""

import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import sklearn
from scipy.stats import gmean as geometric_mean
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC as LibSVM

from benchmarks.cervantes import PAPER
from benchmarks.common import data_folder_parser, load_set, print_table
from skewsvm import GeneticSVC, SkewSVMWarning
from skewsvm.methods.sampling.genetic.fitness import TOL_FACTOR, Additions, Fitness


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
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", SkewSVMWarning)
    speed(arguments.folder, time.process_time if arguments.cpu_time else time.perf_counter)


if __name__ == "__main__":
    main()
