import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from skewsvm import compare
from tests.data import blobs

ONE_CANDIDATE = {"C": [1.0], "gamma": [0.3]}


@pytest.fixture(scope="session")
def quick_compare():
    def run(X, y, methods=("plain", "dec", "smote"), **options):
        spaces = dict.fromkeys(methods, ONE_CANDIDATE)
        quick = {"folds": 3, "inner_folds": 2, "references": False, "progress": False}
        return compare(X, y, methods=list(methods), spaces=spaces, **{**quick, **options})

    return run


@pytest.fixture(scope="session")
def claims():
    """Names and labels that mean something in HTML, Jinja, Rich, mathtext and a terminal."""
    X, y = blobs(270, 30, shift=1.3, columns=4)
    names = [
        "<img src=x onerror=window.injected=1>",
        "</script><script>window.injected=1</script>",
        r"$\nosuchsymbol$ {{ 7*7 }}",
        "'\"[bold]&amp;" + "w" * 70,
    ]
    labels = np.array(["<i>ok</i>", "<b>$fraud^$</b>\x1b[2J"])[y]
    return pd.DataFrame(X, columns=names), pd.Series(labels, name="<u>outcome</u>")


@pytest.fixture(scope="session")
def binary(quick_compare, claims):
    return quick_compare(*claims)


@pytest.fixture(scope="session")
def multiclass(quick_compare):
    y = np.repeat(["common", "<b>middle</b>", "rare"], [150, 60, 24])
    X = np.random.default_rng(0).standard_normal((len(y), 2))
    X[150:210, 0] += 3
    X[210:, 1] += 2
    return quick_compare(X, y, ["plain", "dec"])


@pytest.fixture(scope="session")
def noise(quick_compare):
    return quick_compare(*blobs(180, 18, shift=0, columns=6), ["dec"])


@pytest.fixture
def figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")
