"""``study.html``: one file, with its style and its diagram inside it."""

import base64
import io
import warnings

from skewsvm.report.page import render
from skewsvm.report.study import diagram, findings
from skewsvm.report.words import grouped
from skewsvm.results.study import Analysis, StudyResults


def render_page(results: StudyResults) -> str:
    leading = results["analyses"][results["metric"]]
    notes = (
        ((method, note), name)
        for name, facts in results["sets"].items()
        for method, cell in facts["methods"].items()
        for note in cell["notes"]
    )
    return render(
        "study.html",
        **results,
        leading=leading,
        findings=findings,
        caveats=findings.caveats(results),
        protocol=findings.protocol(results),
        diagram=leading["critical_difference"] and _diagram(leading),
        method_notes=grouped(notes),
    )


def _diagram(analysis: Analysis) -> str:
    """As a data URL. The browser sets the text, so that it shows any script."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure, image = Figure(diagram.size(analysis), layout="constrained"), io.BytesIO()
    diagram.draw(analysis, figure.subplots())
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
