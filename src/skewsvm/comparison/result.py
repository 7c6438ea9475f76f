"""What `compare` returns."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skewsvm.comparison.engine import Comparison
from skewsvm.comparison.folder import OutputFolder, locked
from skewsvm.persistence.model_file import model_hash
from skewsvm.report import plots
from skewsvm.report.page import render_notebook_view, render_page
from skewsvm.report.terminal import answer_text
from skewsvm.results.comparison import PROCEDURE, REPORT

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_COLUMNS = (
    *("rank", "goal_value", "goal_low", "goal_high", "goal_met", "tied_with_best"),
    *("gmean", "sensitivity", "specificity", "precision", "f1", "mcc"),
    *("average_precision", "roc_auc", "positives", "seconds", "status", "reason"),
)
_NULLABLE = {
    "rank": "Int64",
    "positives": "Int64",
    "goal_met": "boolean",
    "tied_with_best": "boolean",
}


class ComparisonResult:
    """The outcome of `compare`. It prints as the answer in words, and shows itself in a notebook.

    Each ``plot_`` method draws on the Matplotlib axes given, or on new ones, and returns them.

    Attributes
    ----------
    model : TableModel
        The best method, fitted on all rows. It scores raw rows.
    results : dict
        Everything that was measured: the content of ``results.json``.

    Examples
    --------
    >>> from skewsvm import compare, load_example
    >>> X, y = load_example("abalone9-18")
    >>> result = compare(X, y, methods=["dec"], references=False, progress=False)
    >>> result.model.method
    'dec'
    >>> int(result.to_frame().loc["whole procedure", "positives"])
    42
    """

    def __init__(self, comparison: Comparison, folder: Path | None = None) -> None:
        self.model, self.results = comparison.model, comparison.results
        self._table, self._folder = comparison.table, folder

    @cached_property
    def held_out(self) -> "pd.DataFrame":
        """The answer for each held-out row, from models that never saw it; as ``held_out.csv``.

        ``row`` is its position in `X`, and ``fold`` counts from 0 too. ``actual`` is its true
        label. ``label`` and ``probability`` are the whole procedure's. ``score_LABEL`` is each
        method's score, which rises with the rare class; each fold's has a scale of its own.
        """
        import pandas as pd

        return pd.DataFrame({column.name: column.to_numpy() for column in self._table})

    def to_frame(self) -> "pd.DataFrame":
        """Held-out figures, a row for each method, best first.

        The last row, "whole procedure", includes the choice of method and is the one to quote.
        ``goal_value`` is the figure that ranks, with its 95% interval in ``goal_low`` and
        ``goal_high``. A method that did not finish has a ``reason`` and no figures.
        """
        import pandas as pd

        rows = {**self.results["methods"], PROCEDURE: self.results["selected"]}
        records = []
        for row in rows.values():
            low, high = row["intervals"]["goal_value"] if row["intervals"] else (None, None)
            records.append({"status": "ok", **row, "goal_low": low, "goal_high": high})
        frame = pd.DataFrame(records, pd.Index(list(rows), name="method"), list(_COLUMNS))
        return frame.astype(_NULLABLE)

    def to_html(self) -> str:
        """The text of ``report.html``."""
        return render_page(self.results, is_saved=self._folder is not None)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write the report, the results, the held-out rows and the model; return the page's path.

        Another run's results in the folder are replaced only with ``overwrite=True``.
        """
        with locked(Path(folder)):
            output = OutputFolder(Path(folder), self.results["run"]["fingerprint"], overwrite)
            assert self.results["model"] is not None
            self.results["model"]["sha256"] = model_hash(self.model)  # It may have observed rows.
            output.write(self.results, self.model, self._table)
        self._folder = output.path
        return output.path / REPORT

    def plot_methods(self, ax: "Axes | None" = None) -> "Axes":
        """Each method's figure for the goal, with its 95% interval."""
        return plots.plot_methods(self.results, ax)

    def plot_precision_recall(self, ax: "Axes | None" = None) -> "Axes":
        """The held-out precision-recall curve, with the threshold marked. Two classes only."""
        return plots.plot_precision_recall(self.results, ax)

    def plot_roc(self, ax: "Axes | None" = None) -> "Axes":
        """The held-out ROC curve, with the threshold marked. Two classes only."""
        return plots.plot_roc(self.results, ax)

    def plot_calibration(self, ax: "Axes | None" = None) -> "Axes":
        """Probabilities given against rates observed. Two classes only."""
        return plots.plot_calibration(self.results, ax)

    def plot_importance(self, ax: "Axes | None" = None) -> "Axes":
        """The held-out ROC AUC that is lost by shuffling each of the columns that matter most."""
        return plots.plot_importance(self.results, ax)

    def __repr__(self) -> str:
        return answer_text(self.results)

    def _repr_html_(self) -> str:
        return render_notebook_view(self.results)
