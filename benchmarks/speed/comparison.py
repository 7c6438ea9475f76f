"""A nested 5 x 5 comparison on yeast4, against the same five methods in scikit-learn."""

from argparse import Namespace
from functools import partial

import numpy as np
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import svm
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

import skewsvm
from benchmarks.common import load_set, print_table
from benchmarks.speed.search import COSTS
from benchmarks.speed.timing import timed, times_faster
from skewsvm.comparison.engine import run_comparison
from skewsvm.comparison.settings import Settings
from skewsvm.tables.dataset import dataset_from_arrays

PEERS = {
    "plain": ("passthrough", None),
    "dec": ("passthrough", "balanced"),
    "undersample": (RandomUnderSampler(random_state=0), None),
    "oversample": (RandomOverSampler(random_state=0), None),
    "smote": (SMOTE(random_state=0), None),
}


def _peer(X: np.ndarray, y: np.ndarray, grid: dict) -> dict[str, float]:
    folds, gmeans = StratifiedKFold(5, shuffle=True, random_state=0), {}
    grid = {f"svc__{name}": values for name, values in grid.items()}
    for name, (sampler, weight) in PEERS.items():
        model = svm.SVC(class_weight=weight, cache_size=2000)
        steps = Pipeline([("scale", StandardScaler()), ("sample", sampler), ("svc", model)])
        search = GridSearchCV(steps, grid, scoring="balanced_accuracy", cv=folds, n_jobs=-1)
        gmeans[name] = geometric_mean_score(y, cross_val_predict(search, X, y, cv=folds))
    return gmeans


def _ours(X: np.ndarray, y: np.ndarray, settings: Settings) -> dict[str, float]:
    methods = run_comparison(dataset_from_arrays(X, y), settings).results["methods"]
    failed = {name: row["reason"] for name, row in methods.items() if row["status"] != "ok"}
    if failed:
        raise SystemExit(f"Some methods did not run: {failed}")
    return {name: row["gmean"] for name, row in methods.items()}


def run(options: Namespace) -> None:
    X, y = load_set(options.folder, "yeast4")
    grid = {"C": COSTS, "gamma": [4.0**power / X.shape[1] for power in range(-2, 2)]}
    spaces = dict.fromkeys(PEERS, grid)
    five = Settings(
        methods=list(PEERS), references=False, spaces=spaces, threshold="native", exhaustive=True
    )
    skewsvm.SVC(C=100).fit(X, y)
    peer_seconds, peer = timed(partial(_peer, X, y, grid), options.repeats)
    five_seconds, ours = timed(partial(_ours, X, y, five), options.repeats)
    all_seconds, everything = timed(partial(_ours, X, y, Settings(methods="all")), options.repeats)
    runs = {
        "Five methods in scikit-learn": peer_seconds,
        "The same five, exhaustively": five_seconds,
        f"`--methods all` ({len(everything)} rows)": all_seconds,
    }
    rows = [[name, f"{t:.1f}", times_faster(peer_seconds, t)] for name, t in runs.items()]
    print_table(["Compare", "Seconds", "Against scikit-learn's five"], rows)
    gmeans = [["scikit-learn", *peer.values()], ["skewsvm", *(ours[name] for name in PEERS)]]
    print_table(["G-mean (each on its own folds and draws)", *PEERS], gmeans)
