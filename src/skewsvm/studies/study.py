"""`study`: the command of the same name, for Python."""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from skewsvm.comparison.running.progress import show_progress
from skewsvm.comparison.settings import Methods, Settings
from skewsvm.errors import SkewSVMWarning
from skewsvm.report.study.findings import caveats
from skewsvm.studies.result import StudyResult
from skewsvm.studies.running import run_study
from skewsvm.studies.sources import find_sources
from skewsvm.table_model.plan import Grid


def study(
    datasets: str | Path | Mapping[str, Any],
    methods: Methods | None = None,
    *,
    metric: Any = None,
    control: str | None = None,
    goal: str = "gmean",
    threshold: str = "tuned",
    target: str | int | None = None,
    pos_label: Any = None,
    folds: int = 5,
    repeats: int = 1,
    inner_folds: int = 5,
    exhaustive: bool = False,
    spaces: Mapping[str, Grid] | None = None,
    time_budget: float | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> StudyResult:
    """Measure methods on many data sets by nested cross-validation, and test how they rank.

    A data set that cannot be used, or a method that fails, gets a warning and stops nothing else.

    Parameters
    ----------
    datasets : path or dict
        A folder with a file for each data set; or, by name, a file, ``(X, y)`` or
        ``(X, y, options)``. The options are a dict of `compare`'s arguments for the rows and
        columns, such as ``groups``, ``sample_weight``, ``pos_label`` and ``drop``.
    methods : list, dict or "all", optional
        As in `compare`: names, and any scikit-learn classifiers. No reference is added.
    metric : str or scorer, optional
        What leads the results; by default, the goal's figure. "gmean", "sensitivity",
        "specificity", "precision", "f1", "mcc", "average_precision", "roc_auc" and "seconds" are
        always measured. It may also be a scikit-learn scorer, or the name of one; that sees the
        rare class as 1. The metric does not steer the tuning: `goal` does.
    control : str, optional
        The method that every other is tested against. By default, the first.
    target : str or int, optional
        The column of labels in each file. By default, the last.
    pos_label : label, optional
        The class to find in each data set. By default, the rarer of two.
    goal, threshold, folds, repeats, inner_folds, exhaustive, spaces, random_state
        As in `compare`.
    time_budget : float, optional
        Seconds for each data set.
    n_jobs, scheduler, progress
        As in `compare`.
    out : path, optional
        A folder for ``study.html``, ``study.json`` and ``table.tex``. Finished work is kept there,
        so the same call resumes, and one with more methods or data sets runs only what is new.
    overwrite : bool, default=False
        Whether another study's results in ``out`` may be replaced.

    Returns
    -------
    StudyResult

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skewsvm import study
    >>> sets = {f"set {k}": make_classification(150, weights=[0.8], random_state=k) for k in (1, 2)}
    >>> result = study(sets, ["dec", GaussianNB()], folds=3, inner_folds=2, progress=False)
    >>> result.to_frame().columns.tolist()
    ['dec', 'GaussianNB']
    """
    settings = Settings(
        methods=methods,
        references=False,
        spaces=spaces or {},
        goal=goal,
        threshold=threshold,
        folds=folds,
        repeats=repeats,
        inner_folds=inner_folds,
        exhaustive=exhaustive,
        time_budget=time_budget,
        seed=random_state,
        n_jobs=n_jobs,
        scheduler=scheduler,
    )
    sources = find_sources(datasets, target, pos_label)
    with show_progress() if progress else nullcontext() as listener:
        results, answers = run_study(
            sources,
            settings,
            metric=metric,
            control=control,
            out=None if out is None else Path(out),
            overwrite=overwrite,
            listener=listener,
        )
    for caveat in caveats(results):
        warnings.warn(caveat, SkewSVMWarning, stacklevel=2)
    return StudyResult(results, answers)
