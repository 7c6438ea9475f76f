"""scikit-learn's configuration reaches every thread and worker. test_cluster.py has Dask's."""

import threading

import pandas as pd
import pytest
from sklearn import config_context, get_config
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skewsvm import SVC, KernelSearchCV, compare
from skewsvm.comparison.running import local
from skewsvm.comparison.running.jobs import Runner
from skewsvm.core.threads import iter_threads, map_threads
from tests.data import blobs

ROWS, Y = blobs(120, 24, shift=1.5)
X = pd.DataFrame(ROWS[:, :2], columns=["a", "b"])


def picking_by_name(last):
    """Its second step finds the names only if the first returns a frame."""
    first = make_column_transformer((StandardScaler(), ["a", "b"]), verbose_feature_names_out=False)
    return make_pipeline(first, make_column_transformer(("passthrough", ["b", "a"])), last)


@pytest.mark.parametrize(
    "run", [map_threads, lambda *given: [found for _, found in iter_threads(*given)]]
)
def test_a_thread_has_its_callers_configuration_and_keeps_none(run):
    both = threading.Barrier(2, timeout=30)

    def read(_):
        both.wait()
        return get_config()["working_memory"]

    usual = get_config()["working_memory"]
    with config_context(working_memory=7):
        assert run(read, range(2), 2) == [7, 7]
    assert run(read, range(2), 2) == [usual, usual]


def test_a_search_on_threads_equals_one_without():
    def scores(n_jobs):
        search = KernelSearchCV(picking_by_name(SVC()), {"svc__C": [0.1, 10]}, n_jobs=n_jobs)
        return search.fit(X, Y).cv_results_["mean_test_score"].tolist()

    with config_context(transform_output="pandas"):
        assert scores(2) == scores(1)


def compared(**options):
    methods = {"dec": "dec", "mine": picking_by_name(LogisticRegression())}
    quick = {"references": False, "folds": 3, "inner_folds": 2, "progress": False}
    with config_context(transform_output="pandas"):
        result = compare(X, Y, methods=methods, spaces={"dec": {"C": [1.0]}}, **quick, **options)
    assert [row["reason"] for row in result.results["methods"].values()] == [None, None]
    return result.held_out


@pytest.fixture(scope="module")
def expected():
    return compared(n_jobs=1)


def test_a_comparison_on_threads(expected, monkeypatch):
    monkeypatch.setattr(local, "process_count", lambda runner, jobs: 0)
    assert compared(n_jobs=2).equals(expected)


def test_a_comparison_in_a_worker_process(expected, monkeypatch):
    monkeypatch.setattr(local, "process_count", lambda runner, jobs: 1)
    monkeypatch.setattr(Runner, "run", None)  # so no job can fall back on this process
    assert compared(n_jobs=1).equals(expected)
