"""What `study` returns."""

from pathlib import Path
from typing import TYPE_CHECKING

from skewsvm.comparison.folder import locked
from skewsvm.errors import InputError
from skewsvm.report.canvas import axes_or_new
from skewsvm.report.study import diagram, findings
from skewsvm.report.study.latex import to_latex
from skewsvm.report.study.page import render_page
from skewsvm.results.study import PAGE, Analysis, StudyResults
from skewsvm.studies.folder import check_folder, write_study
from skewsvm.studies.measuring import Answers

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
