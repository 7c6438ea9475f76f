"""``study.html``: one file, with its style and its diagram inside it."""

import io
import re
import warnings

from markupsafe import Markup

from skewsvm.report.canvas import BLUE, GREY, INK
from skewsvm.report.page import render
from skewsvm.report.study import diagram, findings
from skewsvm.report.words import grouped
from skewsvm.results.study import LATEX, Analysis, StudyResults

_PAGE_COLOURS = {INK: "var(--ink)", BLUE: "var(--blue)", GREY: "var(--grey)"}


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
        latex=LATEX,
        findings=findings,
        caveats=findings.caveats(results),
        protocol=findings.protocol(results),
        diagram=leading["critical_difference"] and _diagram(leading),
        data_notes=grouped(
            (n, name) for name, own in results["sets"].items() for n in own["notes"]
        ),
        method_notes=grouped(notes),
    )


def _diagram(analysis: Analysis) -> Markup:
    """Part of the page, so that it takes the theme's colours. Matplotlib escapes its text."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure, image = Figure(diagram.size(analysis), layout="constrained"), io.StringIO()
    diagram.draw(analysis, figure.subplots())
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="svg", transparent=True, metadata={"Date": None})
    svg = re.sub(r"^.*?(?=<svg)|<metadata>.*?</metadata>", "", image.getvalue(), flags=re.DOTALL)
    return Markup(re.sub(r"(?<=: )#\w{6}", lambda code: _PAGE_COLOURS.get(code[0], code[0]), svg))
