"""`evaluate`: the command of the same name, for Python."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

from skewsvm.persistence.model_file import file_hash, load, model_hash
from skewsvm.predictor import Threshold
from skewsvm.report.evaluation import evaluation_records
from skewsvm.report.page import render_evaluation, render_evaluation_view
from skewsvm.report.terminal import evaluation_text
from skewsvm.results.evaluation import Evaluation
from skewsvm.table_model.evaluation import Named, Request, evaluate_rows
from skewsvm.table_model.labelled_rows import GivenRows
from skewsvm.table_model.policy import Policy
from skewsvm.table_model.saved import predictor_of
from skewsvm.tables.frames import collected, split_target
from skewsvm.tables.weights import check_weight_kind

if TYPE_CHECKING:
    import pandas as pd


class EvaluationResult:
    """The outcome of `evaluate`. It prints as the answer in words."""

    def __init__(self, results: Evaluation) -> None:
        self.results = results

    def to_frame(self) -> "pd.DataFrame":
        """A row for "all" rows, each period such as "2024-01", and each subgroup, "region=north".

        A figure's 95% interval is in the columns that end in ``_low`` and ``_high``.
        """
        import pandas as pd

        records = evaluation_records(self.results)
        frame = pd.DataFrame(list(records.values()), pd.Index(list(records), name="part"))
        return frame.dropna(axis=1, how="all").apply(pd.to_numeric)

    def to_html(self) -> str:
        """The text of the page that ``skewsvm evaluate --out`` writes."""
        return render_evaluation(self.results)

    def __repr__(self) -> str:
        return evaluation_text(self.results)

    def _repr_html_(self) -> str:
        return render_evaluation_view(self.results)


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    by: Any = None,
    per: str | float | None = None,
    top: int | None = None,
    amount: Any = None,
    against: Any = None,
    threshold: Threshold | None = None,
    since: Any = None,
    weight_kind: str = "auto",
) -> EvaluationResult:
    """Measure a fitted model on rows that it was not trained on. The model is not changed.

    Parameters
    ----------
    model : fitted estimator, or the path of a model file
    X : rows, as for the model's `predict`
    y : array of shape (n_samples,) or str
        The labels, or their column in `X`. A row whose label is blank is pending: it is in no
        figure, and the result says what the model expects of it.
    sample_weight : array of shape (n_samples,) or str, optional
        How much each row counts. This, `groups`, `by` and `amount` may name columns of `X`.
    groups : array of shape (n_samples,) or str, optional
        Rows with the same value are not independent, and the intervals allow for that. They
        allow for the model's time column automatically.
    by : array, str, list of those or frame, optional
        Subgroups to compare. Dates go by period.
    per : {"hour", "day", "week", "month", "quarter", "year"} or float, optional
        Give figures for each such period of the model's time; a number for numbered times.
    top : int, optional
        Flag this many of the riskiest rows, of each period with `per`, in place of a threshold.
    amount : array of shape (n_samples,) or str, optional
        What each row puts at stake. Rows are ranked by probability times amount, a cost goal is
        for each unit of it, and the figures add the share of the money caught.
    against : fitted estimator or path, optional
        Another model, to compare with on the same rows.
    threshold : float or dict, optional
        A probability in place of each model's own, as in `TableModel.adjusted`.
    since : date or float, optional
        Measure only the rows from this time on; earlier ones are their history.
    weight_kind : {"auto", "counts", "relative"}, default="auto"
        As in `TableModel`.

    Returns
    -------
    EvaluationResult
        `to_frame()` gives the figures of all rows, each period and each subgroup, and `to_html()`
        the page. `results` is the dictionary that ``skewsvm evaluate --json`` prints.

    Examples
    --------
    >>> from skewsvm import TableModel, evaluate, load_example
    >>> X, y = load_example("abalone9-18")
    >>> model = TableModel("logistic").fit(X[::2], y[::2])
    >>> result = evaluate(model, X[1::2], y[1::2], by="Sex", top=20)
    >>> sorted(result.to_frame().index)
    ['Sex=F', 'Sex=I', 'Sex=M', 'all']
    >>> result.results["capacity"]["flagged"]
    20
    """
    check_weight_kind(weight_kind, sample_weight is not None)
    first = named_model(model, "the model")
    other = None if against is None else named_model(against, "the other model")
    X, y, sample_weight, groups, amount = map(collected, (X, y, sample_weight, groups, amount))
    if isinstance(y, str):
        X, y = split_target(X, y)
    rows = GivenRows.of("X", X, y, weight=sample_weight, group=groups, amount=amount, by=by)
    start = None if since is None else str(since)
    request = Request(Policy(threshold, top, per), weight_kind, start, other)
    return EvaluationResult(evaluate_rows(first, rows, request))


def named_model(model: Any, name: str = "") -> Named:
    """A model, or its file, which then gives the name."""
    if isinstance(model, str | PathLike):
        name = str(model)
        return Named(name, predictor_of(load(Path(model)), name), file_hash(Path(model)))
    if hasattr(model, "fit"):
        check_is_fitted(model)
    return Named(name, predictor_of(model, name), model_hash(model))
