"""`study`, the command of the same name for Python, and what it returns."""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skewsvm.comparison.folder import locked
from skewsvm.comparison.running.progress import show_progress
from skewsvm.comparison.settings import Methods, Settings
from skewsvm.errors import InputError, SkewSVMWarning
from skewsvm.report.canvas import axes_or_new
from skewsvm.report.study import diagram, findings
from skewsvm.report.study.latex import to_latex
from skewsvm.report.study.page import render_page
from skewsvm.results.study import PAGE, Analysis, StudyResults
from skewsvm.studies.folder import check_folder, write_study
from skewsvm.studies.measuring import Answers
from skewsvm.studies.running import run_study
from skewsvm.studies.sources import find_sources
from skewsvm.table_model.plan import Grid

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class StudyResult:
    """The outcome of `study`. It prints as its findings in words.

    A method that takes a `metric` uses the study's own by default. The names are the keys of
    ``results["analyses"]``.

    Attributes
    ----------
    results : dict
        Everything that was measured: the content of ``study.json``.
    """

    def __init__(self, results: StudyResults, answers: list[Answers]) -> None:
        self.results, self._answers = results, answers

    def to_frame(self, metric: str | None = None, *, spread: bool = False) -> "pd.DataFrame":
        """Data sets by methods: the mean over the test folds, or with `spread` their standard
        deviation. A method that did not finish on a data set has NaN there.
        """
        import pandas as pd

        analysis = self._analysis(metric)
        rows = analysis["spreads"] if spread else analysis["means"]
        methods = pd.Index(self.results["methods"], name="method")
        return pd.DataFrame(list(rows.values()), pd.Index(rows, name="set"), methods, float)

    def ranking(self, metric: str | None = None) -> "pd.DataFrame":
        """A row for each method, best first: its mean, its mean rank, and its wins, ties, losses
        and Wilcoxon test against the control.
        """
        import pandas as pd

        standings = self._analysis(metric)["ranking"]
        rows = [
            {"mean": row["mean"], "mean_rank": row["mean_rank"], **(row["versus_control"] or {})}
            for row in standings.values()
        ]
        frame = pd.DataFrame(rows, pd.Index(standings, name="method"))
        return frame.astype({name: "Int64" for name in ("wins", "ties", "losses") if name in frame})

    @property
    def held_out(self) -> "pd.DataFrame":
        """Each method's answer for each test row, with the columns ``set``, ``method``, ``fold``,
        ``row``, ``actual``, ``label`` and, for two classes, ``score``.
        """
        import pandas as pd

        return pd.concat(map(pd.DataFrame, self._answers), ignore_index=True).infer_objects()

    def to_latex(self, metric: str | None = None) -> str:
        """The table of means and spreads, with ranks and tests. It needs no LaTeX package."""
        return to_latex(self.results, self._name(metric))

    def to_html(self) -> str:
        """The text of ``study.html``."""
        return render_page(self.results)

    def plot_critical_difference(
        self, metric: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Mean ranks on a line, with a bar under methods that Nemenyi's test cannot tell apart."""
        analysis = self._analysis(metric)
        if analysis["critical_difference"] is None:
            raise InputError("The diagram needs two methods that finished on two data sets.")
        return diagram.draw(analysis, axes_or_new(ax, diagram.size(analysis)))

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write ``study.html``, ``study.json`` and ``table.tex``; return the page's path."""
        cells = (cell for s in self.results["sets"].values() for cell in s["methods"].values())
        with locked(Path(folder)):
            check_folder(Path(folder), (cell["fingerprint"] for cell in cells), overwrite)
            write_study(Path(folder), self.results)
        return Path(folder) / PAGE

    def _name(self, metric: str | None) -> str:
        name, known = metric or self.results["metric"], self.results["analyses"]
        if name not in known:
            raise InputError(f"This study measured {', '.join(known)}; got {name!r}.")
        return name

    def _analysis(self, metric: str | None) -> Analysis:
        return self.results["analyses"][self._name(metric)]

    def __repr__(self) -> str:
        analysis, control = self._analysis(None), self.results["control"]
        sentences = [findings.headline(analysis), *findings.verdicts(analysis, control)]
        return "\n".join([*sentences, *findings.caveats(self.results)])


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
        The metric that ranks; by default, the goal's figure. "gmean", "sensitivity",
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
    for caveat in findings.caveats(results):
        warnings.warn(caveat, SkewSVMWarning, stacklevel=2)
    return StudyResult(results, answers)
