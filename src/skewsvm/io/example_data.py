"""Access to the bundled example data."""

from pathlib import Path
from typing import TYPE_CHECKING

from skewsvm.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

EXAMPLES = ("yeast4", "abalone9-18", "payments")


def example_path(name: str) -> Path:
    if name not in EXAMPLES:
        raise InputError(f"There is no example {name!r}; choose from: {', '.join(EXAMPLES)}.")
    return Path(__file__).with_name("examples") / f"{name}.csv"


def load_example(name: str = "yeast4") -> tuple["pd.DataFrame", "pd.Series"]:
    """Load a small imbalanced data set that comes with the package.

    Parameters
    ----------
    name : {"yeast4", "abalone9-18", "payments"}, default="yeast4"
        ``yeast4`` has 1,484 proteins, 51 of them positive, in 8 number columns.
        ``abalone9-18`` has 731 shellfish, 42 of them positive, in 7 number columns and the
        text column ``Sex``. ``payments`` has 8,520 simulated card payments, 350 of them frauds,
        with the time ``ts`` and the entities ``customer`` and ``terminal``. Take a label to be
        known after three days.

    Returns
    -------
    X : pandas.DataFrame
        The features, not scaled.
    y : pandas.Series
        The labels, "positive" or "negative"; for ``payments``, "yes" for a fraud or "no".

    References
    ----------
    The first two are from the KEEL repository (Alcalá-Fdez et al. 2011), which took them from
    the UCI Machine Learning Repository.

    Examples
    --------
    >>> from skewsvm import load_example
    >>> X, y = load_example("yeast4")
    >>> X.shape, int((y == "positive").sum())
    ((1484, 8), 51)
    """
    import pandas as pd  # the command line imports this module, and must start quickly

    frame = pd.read_csv(example_path(name))
    return frame.iloc[:, :-1], frame.iloc[:, -1]
