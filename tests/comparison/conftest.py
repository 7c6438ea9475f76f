import pytest

from skewsvm.comparison.engine import run_comparison
from skewsvm.comparison.settings import Settings
from skewsvm.tables.dataset import dataset_from_arrays


@pytest.fixture(scope="session")
def run():
    """A quick comparison of exactly these methods, each with two candidates."""

    def run(X, y, methods=("plain", "dec"), *, data=None, engine=None, **options):
        spaces = {name: {"C": [0.5, 8.0]} for name in methods}
        quick = {"references": False, "spaces": spaces, "folds": 3, "inner_folds": 3}
        settings = Settings(methods=methods, **{**quick, **options})
        return run_comparison(dataset_from_arrays(X, y, **data or {}), settings, **engine or {})

    return run


@pytest.fixture(scope="session")
def timeless():
    """Results without the figures that are times."""

    def timeless(results):
        methods = {name: {**row, "seconds": 0} for name, row in results["methods"].items()}
        return {**results, "methods": methods, "run": {**results["run"], "seconds": 0}}

    return timeless
