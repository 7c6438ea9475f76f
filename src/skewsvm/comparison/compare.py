"""`compare`: the command of the same name, for Python."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from skewsvm.comparison.result import ComparisonResult
from skewsvm.comparison.settings import Grid, Settings
from skewsvm.comparison.with_report import run_with_report
from skewsvm.preprocessing.dataset import Dataset, dataset_from_arrays


def compare(
    X: Any,
    y: Any,
    *,
    methods: Sequence[str] | str | None = None,
    goal: str = "gmean",
    pos_label: Any = None,
    groups: Any = None,
    times: Any = None,
    threshold: str = "tuned",
    folds: int = 5,
    inner_folds: int = 5,
    spaces: Mapping[str, Grid] | None = None,
    references: bool = True,
    time_budget: float | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> ComparisonResult:
    """Try the methods by nested cross-validation, and fit the best one on all rows.

    Parameters
    ----------
    X : array, pandas or Polars frame, or sparse matrix of shape (n_samples, n_features)
        Raw rows. Text is encoded, gaps are filled and columns are scaled within each fold.
    y : array of shape (n_samples,)
        Class labels.
    methods : list of str or "all", optional
        Names from `METHODS`. By default, a set that suits most data.
    goal : str, default="gmean"
        What tuning, the threshold and the ranking serve: "gmean", "f1" or another F-beta, "mcc",
        "recall>=0.9", "precision>=0.5", "fpr<=0.01", "top=2%" or "cost=20".
    pos_label : label, optional
        The class to find; all others are merged. By default, the rarer of two.
    groups : array of shape (n_samples,), optional
        Rows with the same value stay on one side of every split.
    times : array of shape (n_samples,), optional
        In every split, test rows are later than training rows.
    threshold : {"tuned", "native"}, default="tuned"
        Place each threshold for the goal, or keep each method's own boundary.
    folds, inner_folds : int, default=5
        For testing and for tuning. There are fewer when the rarest class is too small.
    spaces : dict, optional
        By method name, a parameter grid to search in place of the method's own.
    references : bool, default=True
        Whether to add the plain SVM, the cost-balanced SVM and a balanced random forest.
    time_budget : float, optional
        Seconds for everything; methods are fitted on samples if need be.
    random_state : int, default=0
        The same seed gives the same results.
    n_jobs : int, optional
        Threads. By default, every core.
    scheduler : str or distributed.Client, optional
        A Dask cluster to spread the work over.
    out : path, optional
        A folder for ``report.html``, ``results.json`` and ``model.skew``. Finished work is kept
        there as it ends, so the same call resumes after an interruption.
    overwrite : bool, default=False
        Whether another run's results in ``out`` may be replaced.
    progress : bool, default=True
        Whether to show progress on standard error.

    Returns
    -------
    ComparisonResult

    Examples
    --------
    >>> from skewsvm import compare, load_example
    >>> X, y = load_example("abalone9-18")
    >>> result = compare(X, y, methods=["plain", "dec"], references=False, progress=False)
    >>> sorted(result.to_frame().index)
    ['dec', 'plain', 'whole procedure']
    >>> result.model.predict(X[:3]).shape
    (3,)
    """
    started = time.monotonic()
    settings = Settings(
        methods=methods,
        references=references,
        spaces=spaces or {},
        goal=goal,
        threshold=threshold,
        folds=folds,
        inner_folds=inner_folds,
        time_budget=time_budget,
        seed=random_state,
        n_jobs=n_jobs,
        scheduler=scheduler,
    )
    dataset = dataset_from_arrays(X, y, positive=pos_label, groups=groups, times=times)
    folder = None if out is None else Path(out)
    comparison = run_with_report(
        dataset,
        settings,
        out=folder,
        overwrite=overwrite,
        command=_call_text(dataset, settings, pos_label is not None),
        started=started,
        progress=progress,
    )
    return ComparisonResult(comparison, folder)


def _call_text(dataset: Dataset, settings: Settings, named_positive: bool) -> str:
    """The call that repeats a comparison, with the arguments that bear on its results."""
    arguments = ["X", "y"]
    arguments += [
        f"{name}={name}" for name in ("groups", "times") if getattr(dataset, name) is not None
    ]
    if named_positive:
        arguments.append(f"pos_label={dataset.positive_label!r}")
    for field in fields(settings):
        value = repr(getattr(settings, field.name))
        changed = value != repr(getattr(Settings(), field.name))
        if changed and field.name not in ("seed", "n_jobs", "scheduler"):
            arguments.append(f"{field.name}={value}")
    return f"skewsvm.compare({', '.join(arguments)}, random_state={settings.seed})"
