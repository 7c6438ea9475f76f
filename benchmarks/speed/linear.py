"""The linear kernel on wide sparse rows like those of text, against `LinearSVC`."""

from argparse import Namespace
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import average_precision_score
from sklearn.svm import LinearSVC

import skewsvm
from benchmarks.common import print_table
from benchmarks.speed.timing import timed, times_faster

ROWS, WORDS, LENGTH = 50_000, 100_000, 100


def documents(count: int) -> tuple[sp.csr_matrix, np.ndarray]:
    """Tf-idf of words drawn by Zipf's law; 3% of the documents also draw on a topic."""
    rng = np.random.default_rng(0)
    y, frequency = 1 * (rng.random(count) < 0.03), 1 / np.arange(10, WORDS + 10)
    words = rng.choice(WORDS, (count, LENGTH), p=frequency / frequency.sum())
    topical = (rng.random(words.shape) < 0.05) & (y[:, None] == 1)
    words[topical] = rng.choice(rng.choice(5000, 300, replace=False), topical.sum())
    cells = (np.repeat(np.arange(count), LENGTH), words.ravel())
    counts = sp.csr_matrix((np.ones(words.size), cells), (count, WORDS))
    return TfidfTransformer().fit_transform(counts), y


def run(options: Namespace) -> None:
    X, y = documents(ROWS + 20_000)
    train, rows = (X[:ROWS], y[:ROWS]), []
    skewsvm.SVC(kernel="linear").fit(X[:2000], y[:2000])
    for C in (0.1, 1.0, 10.0):
        shared = {"C": C, "class_weight": "balanced"}
        models = (
            skewsvm.SVC(kernel="linear", **shared),
            LinearSVC(**shared),
            LinearSVC(loss="hinge", **shared),
        )
        ours, *peers = (timed(partial(model.fit, *train), options.repeats)[0] for model in models)
        precisions = (
            average_precision_score(y[ROWS:], m.decision_function(X[ROWS:])) for m in models
        )
        ratios = (times_faster(peer, ours) for peer in peers)
        rows.append([f"{C:g}", f"{ours:.2f}", *ratios, ", ".join(f"{p:.3f}" for p in precisions)])
    print_table(["C", "Ours, s", "LinearSVC", "With hinge loss", "Average precisions"], rows)
