"""`compare`: the command of the same name, for Python."""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any

from skewsvm.comparison.engine import run_comparison
from skewsvm.comparison.result import ComparisonResult
from skewsvm.comparison.running.progress import show_pass, show_progress
from skewsvm.comparison.settings import Methods, Settings
from skewsvm.comparison.validation import outside_rows
from skewsvm.streaming.sources import Loader
from skewsvm.streaming.stream import unwatched
from skewsvm.table_model.plan import Grid
from skewsvm.tables.directions import Constraints
from skewsvm.tables.reading import ColumnNames

# A longer list of words is a value for each row.
_MOST_NAMES = 10


def compare(
    X: Any,
    y: Any,
    *,
    methods: Methods | None = None,
    goal: str = "gmean",
    pos_label: Any = None,
    groups: Any = None,
    times: Any = None,
    entities: ColumnNames = None,
    label_delay: Any = None,
    sample_weight: Any = None,
    weight_kind: str = "auto",
    by: Any = None,
    top: int | None = None,
    per: str | float | None = None,
    amount: Any = None,
    validation: tuple[Any, ...] | None = None,
    categories: ColumnNames = None,
    numbers: ColumnNames = None,
    free_text: ColumnNames = None,
    drop: ColumnNames = None,
    drop_classes: Any = None,
    monotonic_cst: Constraints = None,
    threshold: str = "tuned",
    folds: int = 5,
    repeats: int = 1,
    inner_folds: int = 5,
    exhaustive: bool = False,
    spaces: Mapping[str, Grid] | None = None,
    references: bool = True,
    time_budget: float | None = None,
    max_rows: int | None = None,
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
        Raw rows. They are encoded, imputed and scaled within each fold.
    y : array of shape (n_samples,)
        Class labels.
    methods : list, dict or "all", optional
        Names from `METHODS`, and any scikit-learn classifiers or pipelines; as a dict, under
        labels of your choice. By default, a set that suits most data. A classifier is given the
        encoded rows, unless it starts with a step made for tables, such as a ``ColumnTransformer``.
        One that a model file cannot hold is ranked, but never chosen.
    goal : str, default="gmean"
        What tuning, thresholds and ranking optimise: "gmean", "f1" or another F-beta, "mcc",
        "recall>=0.9", "precision>=0.5", "fpr<=0.01", "top=2%" or "cost=20".
    pos_label : label, optional
        The class to find; all others are merged. By default, the rarer of two.
    groups : array of shape (n_samples,), optional
        Rows with the same value stay on one side of every split.
    times : array of shape (n_samples,), optional
        In every split, test rows are later than training rows. A date in several columns of `X`
        is given as ``"year,month,day"``.
    entities, label_delay : optional
        As in `TableModel`; `times` must then name a column. Every method gets the same history.
    sample_weight : array of shape (n_samples,), optional
        How much each row counts: in fitting, tuning, the threshold, calibration and every figure.
    weight_kind : {"auto", "counts", "relative"}, default="auto"
        As in `TableModel`.
    by : array of shape (n_samples,), or a list or frame of those, optional
        Each row's subgroups, to compare. Dates go by period. This, `amount`, `groups`, `times` and
        `sample_weight` may also name a column of `X`; the first two then stay features, and
        dated `times` give their hour, weekday and so on.
    top : int, optional
        Also report precision and recall in this many of the riskiest held-out rows.
    per : {"hour", "day", "week", "month", "quarter", "year"} or float, optional
        The period of `times` that `top` is for, and that figures are followed by.
    amount : array of shape (n_samples,), optional
        What each row puts at stake. `top` then ranks by probability times amount, a cost goal is
        for each unit of it, and the figures add the share of the money caught.
    validation : tuple, optional
        A second table to test the saved model on, as ``(X, y)`` or ``(X, y, sample_weight)``.
        Columns that `sample_weight`, `groups`, `by` or `amount` name are used too, if `X` has them.
    categories, numbers, free_text, drop : list of str or int, optional
        As in `TableEncoder`.
    drop_classes : label or list of labels, optional
        Classes whose rows are left out, such as one that has too few to be tested.
    monotonic_cst : dict or sequence, optional
        Constraints, as in `TableModel`. A method that cannot guarantee them is fitted without them
        and ranked, but never chosen. So is "auto-free", which shows what they cost "auto".
    threshold : {"tuned", "native"}, default="tuned"
        Place each threshold for the goal, or keep each method's own boundary.
    folds, inner_folds : int, default=5
        For testing and for tuning. There are fewer when the rarest class is too small.
    repeats : int, default=1
        How many times to draw the folds for testing.
    exhaustive : bool, default=False
        Whether every candidate is tried on every inner fold and fitted on all training rows. By
        default, those that are plainly behind are dropped early.
    spaces : dict, optional
        By a method's label, a parameter grid to search in place of the method's own.
    references : bool, default=True
        Whether to add the plain and the cost-balanced SVM, logistic regression, gradient boosting
        and a balanced random forest.
    time_budget : float, optional
        Seconds for everything; methods are fitted on samples if need be.
    max_rows : int, optional
        As in `TableModel`, whose `fit` also says how to give a table that is larger than memory.
    random_state : int, default=0
        The same seed gives the same results.
    n_jobs : int, optional
        Threads. By default, every core.
    scheduler : str or distributed.Client, optional
        A Dask cluster to spread the work over.
    out : path, optional
        A folder for ``report.html``, ``results.json``, ``held_out.csv`` and ``model.skew``.
        Finished work is kept there as it ends, so the same call resumes after an interruption.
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
        repeats=repeats,
        inner_folds=inner_folds,
        exhaustive=exhaustive,
        time_budget=time_budget,
        seed=random_state,
        n_jobs=n_jobs,
        scheduler=scheduler,
        top=top,
        per=per,
    )
    columns: dict[str, Any]
    columns = {"categories": categories, "numbers": numbers, "free_text": free_text, "drop": drop}
    columns |= {"drop_classes": drop_classes, "entities": entities, "label_delay": label_delay}
    columns["monotonic_cst"] = monotonic_cst
    per_row = {"groups": groups, "times": times, "sample_weight": sample_weight, "by": by}
    per_row["amount"] = amount
    columns |= {} if weight_kind == "auto" else {"weight_kind": weight_kind}
    loader = Loader(max_rows, settings.seed, True, scheduler, show_pass if progress else unwatched)
    dataset = loader.from_python(X, y, positive=pos_label, **per_row, **columns)
    columns["max_rows"] = max_rows
    outside = None if validation is None else outside_rows(validation, dataset, settings)
    folder = None if out is None else Path(out)
    with show_progress() if progress else nullcontext() as listener:
        comparison = run_comparison(
            dataset,
            settings,
            given=None if isinstance(y, str) else X,
            validation=outside,
            out=folder,
            overwrite=overwrite,
            listener=listener,
            command=_call_text(
                settings, {**per_row, "validation": validation}, {"pos_label": pos_label, **columns}
            ),
            started=started,
        )
    return ComparisonResult(comparison, folder)


def _call_text(settings: Settings, per_row: dict[str, Any], others: dict[str, Any]) -> str:
    """The call that repeats a comparison, with the arguments that bear on its results."""
    arguments = ["X", "y"]
    for name, value in per_row.items():
        if value is not None:
            are_names = name == "by" and isinstance(value, list) and len(value) < _MOST_NAMES
            is_named = isinstance(value, str) or (are_names and {*map(type, value)} == {str})
            arguments.append(f"{name}={repr(value) if is_named else name}")
    arguments += [f"{name}={value!r}" for name, value in others.items() if value is not None]
    for field in fields(settings):
        value = repr(getattr(settings, field.name))
        changed = value != repr(getattr(Settings(), field.name))
        if changed and field.name not in ("seed", "n_jobs", "scheduler"):
            arguments.append(f"{field.name}={value}")
    return f"skewsvm.compare({', '.join(arguments)}, random_state={settings.seed})"
