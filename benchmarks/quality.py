"""AutoSVC against the usual choices for imbalanced data, on every set of the suite.

Each split seed gives five stratified folds. Columns are standardised on the training part, and
figures are averaged over folds, then seeds, then sets. For the time ratio alone, on an idle
machine: --seeds 0 --timed-pair.
"""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import skewsvm
from benchmarks.common import data_folder_parser, load_set, print_table, suite_names

OURS, TUNED = "AutoSVC", "Tuned balanced SVC"
METRICS = ("G-mean", "Average precision", "ROC AUC")
WANTED_LEADS = (0.007, 0.010, 0.007)
TIE = 0.005


def tuned_svc(columns: int, jobs: int) -> GridSearchCV:
    grid = {"C": 2.0 ** np.arange(-3, 10, 2), "gamma": 4.0 ** np.arange(-2, 2) / columns}
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    model = SVC(class_weight="balanced")
    return GridSearchCV(model, grid, scoring="balanced_accuracy", cv=folds, n_jobs=jobs)


MODELS: dict[str, Callable[[int, int], Any]] = {
    "SVC, untuned": lambda columns, jobs: SVC(),
    "Balanced gradient boosting": lambda columns, jobs: HistGradientBoostingClassifier(
        class_weight="balanced", random_state=0
    ),
    "SMOTE + SVC": lambda columns, jobs: make_pipeline(SMOTE(random_state=0), SVC()),
    "Balanced random forest": lambda columns, jobs: BalancedRandomForestClassifier(random_state=0),
    TUNED: tuned_svc,
    OURS: lambda columns, jobs: skewsvm.AutoSVC(random_state=0, n_jobs=jobs),
}


def evaluate(name: str, X: np.ndarray, y: np.ndarray, seed: int, jobs: int) -> list[float]:
    """The mean of each metric over the folds, then the mean seconds of a fit."""
    clock = time.process_time if jobs == 1 else time.perf_counter
    figures = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        scaled = StandardScaler().fit(X[train]).transform(X)
        model, start = MODELS[name](X.shape[1], jobs), clock()
        model.fit(scaled[train], y[train])
        seconds = clock() - start
        if hasattr(model, "decision_function"):
            scores = model.decision_function(scaled[test])
        else:
            scores = model.predict_proba(scaled[test])[:, 1]
        gmean = np.sqrt(recall_score(y[test], model.predict(scaled[test]), average=None).prod())
        ranking = average_precision_score(y[test], scores), roc_auc_score(y[test], scores)
        figures.append([gmean, *ranking, seconds])
    return np.mean(figures, axis=0).tolist()


def report(results: dict[str, np.ndarray], sets: list[str], seeds: list[int]) -> None:
    """`results[model]` has the axes set, seed and figure."""
    by_set = {name: figures.mean(axis=1) for name, figures in results.items()}
    means = {name: figures.mean(axis=0) for name, figures in by_set.items()}
    print_table(["Model", *METRICS, "Seconds a fit"], [[name, *means[name]] for name in means])
    print(f"{OURS} takes {means[OURS][3] / means[TUNED][3]:.2f} of the time of the {TUNED}.\n")
    peers, rows = [name for name in results if name != OURS], []
    for k, metric in enumerate(METRICS):
        best = max(peers, key=lambda name: means[name][k])
        leads = (results[OURS] - results[best])[:, :, k].mean(axis=0)
        shown = [f"{lead:+.4f}" for lead in (leads.mean(), *leads)]
        rows.append([metric, best, f"{WANTED_LEADS[k]:+.3f}", *shown])
    print_table(["Metric", "Best peer", "Target", "Lead", *(f"Seed {s}" for s in seeds)], rows)
    gaps = {name: (by_set[OURS] - by_set[name])[:, :3] for name in peers}
    print_table(
        ["Wins, ties, losses against", *METRICS],
        [[name, *map(wins_ties_losses, gaps[name].T)] for name in peers],
    )
    cells = np.char.add(
        np.char.mod("%.3f", by_set[OURS][:, :3]), np.char.mod(" (%+.3f)", gaps[TUNED])
    )
    print_table(["Set", *METRICS], [[name, *row] for name, row in zip(sets, cells, strict=True)])


def wins_ties_losses(gaps: np.ndarray) -> str:
    return f"{(gaps > TIE).sum()}, {(abs(gaps) <= TIE).sum()}, {(gaps < -TIE).sum()}"


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="split seeds")
    parser.add_argument("--sets", nargs="+", help="names of sets; default: the whole suite")
    parser.add_argument("--timed-pair", action="store_true", help=f"only {OURS} and the {TUNED}")
    parser.add_argument("--peers", type=Path, help="a JSON file that keeps the peers' results")
    parser.add_argument(
        "--jobs", type=int, default=-1, help="cores for each side; with 1, times are CPU seconds"
    )
    options = parser.parse_args()
    sets = options.sets or suite_names(options.folder)
    kept = json.loads(options.peers.read_text()) if options.peers and options.peers.exists() else {}
    results = defaultdict(list)
    for set_name in sets:
        X, y = load_set(options.folder, set_name)
        for name in (TUNED, OURS) if options.timed_pair else MODELS:
            for seed in options.seeds:
                key = f"{name}|{set_name}|{seed}|{options.jobs}"
                with threadpool_limits(None if options.jobs < 0 else options.jobs):
                    figures = kept.get(key) or evaluate(name, X, y, seed, options.jobs)
                results[name].append(figures)
                if options.peers and name != OURS:
                    kept[key] = figures
                    options.peers.write_text(json.dumps(kept))
    shape = (len(sets), len(options.seeds), -1)
    report({name: np.reshape(rows, shape) for name, rows in results.items()}, sets, options.seeds)


if __name__ == "__main__":
    main()
