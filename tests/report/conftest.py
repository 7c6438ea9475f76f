from contextlib import nullcontext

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


@pytest.fixture(scope="session")
def interrupt(quick_compare):
    """Gives the results of a run that gets a Ctrl-C after so many steps."""

    def run(steps, **options):
        def listener(event):
            if event.done >= steps:
                raise KeyboardInterrupt

        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
            patch.setattr("skewsvm.comparison.compare.show_progress", lambda: nullcontext(listener))
            quick_compare(*blobs(100, 20, shift=2), progress=True, **options)
        return caught.value.results

    return run


@pytest.fixture(scope="session")
def interrupted(interrupt):
    return interrupt(5, n_jobs=1, folds=2)


@pytest.fixture
def figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def loans():
    """Draws rows from one source, with long column names and a subgroup."""

    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        y = rng.random(rows) < 0.12
        columns = {
            "total_installment_credit_limit": rng.normal(1.2 * y),
            "months_since_most_recent_bankcard_delinquency": rng.normal(0.6 * y),
            "region": rng.choice(["Northumberland", "Mecklenburg-Vorpommern", "Kent"], rows),
        }
        return pd.DataFrame(columns), pd.Series(np.where(y, "bad", "good"), name="outcome")

    return draw


@pytest.fixture(scope="session")
def complete(quick_compare, loans):
    """A result with every section of the page."""
    options = {"goal": "recall>=0.7", "by": "region", "validation": loans(400, 1)}
    return quick_compare(*loans(1500, 0), ["dec"], **options)


@pytest.fixture(scope="session")
def fading():
    """A year of rows whose one sign stops working in November."""
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.random(3000) * 366, "D")
    y = rng.random(3000) < 0.12
    return pd.DataFrame({"paid_at": when, "sign": rng.normal(2.5 * y * (when.month < 11))}), y


@pytest.fixture(scope="session")
def timed(quick_compare, fading):
    return quick_compare(*fading, ["dec"], times="paid_at", label_delay="7d")
