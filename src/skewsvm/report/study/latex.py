"""A study's table in LaTeX that needs no package."""

import math
import re
import textwrap
import unicodedata
from itertools import pairwise

from skewsvm.report.study import findings
from skewsvm.results.study import Analysis, StudyResults

# What fits a page of the standard article class. A larger table is continued.
_SETS_PER_TABLE, _WIDTH = 40, 345
# In points: a column of figures, and a letter of a name.
_COLUMN, _LETTER = 54, 4.3
# Longer names are broken into lines.
_METHOD_LETTERS, _SET_LETTERS = 11, 40
_SUMMARIES = ("Mean", "Mean rank", "Wins/ties/losses", "Holm p-value")
_SPECIAL = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    "\\": r"$\backslash$",
    "~": r"\~{}",
    "^": r"\^{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    **{sign: f"${sign}$" for sign in "<>|"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def escape(text: str) -> str:
    """As ASCII that any LaTeX sets. A character that it has no glyph for shows its code point."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(sign: str) -> str:
    parts = unicodedata.normalize("NFD", sign)
    base, marks = parts[0], parts[1:]
    if base.isascii() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{base}}}"
    return _SPECIAL.get(sign, sign if " " <= sign <= "~" else f"[U+{ord(sign):04X}]")


def to_latex(results: StudyResults, metric: str) -> str:
    analysis, sets, methods = results["analyses"][metric], [*results["sets"]], results["methods"]
    longest = min(max(len(name) for name in (*sets, *_SUMMARIES)), _SET_LETTERS)
    tables: list[str] = []
    for shown in _even_parts(methods, int((_WIDTH - _LETTER * longest) // _COLUMN)):
        for names in _even_parts(sets, _SETS_PER_TABLE):
            blocks = [
                [_line("Data set", [_stacked(method, _METHOD_LETTERS, "c") for method in shown])],
                [_set_line(analysis, name, shown) for name in names],
            ]
            if names[-1] == sets[-1]:
                blocks.append(_summary_lines(analysis, shown))
            caption = "Continued." if tables else _caption(results, analysis)
            tables.append(_table(caption, len(shown), blocks))
    return "\n".join(tables)


def _even_parts(names: list[str], most: int) -> list[list[str]]:
    """As few parts as can be, so even that none is left with a single name."""
    count = math.ceil(len(names) / most)
    ends = [math.ceil(len(names) * part / count) for part in range(count + 1)]
    return [names[start:end] for start, end in pairwise(ends)]


def _stacked(name: str, letters: int, alignment: str) -> str:
    """Braces keep a line that starts with [ or * from being read as part of the break before."""
    lines = [""]
    for word in re.split(r"(?<=[-_.: ])|(?<=[a-z])(?=[A-Z])", name):
        if len(lines[-1] + word) <= letters:
            lines[-1] += word
        else:
            lines += textwrap.wrap(word, letters, drop_whitespace=False)
    text = r"\\".join(f"{{{escape(line)}}}" for line in lines if line)
    return text if len(name) <= letters else f"\\shortstack[{alignment}]{{{text}}}"


def _table(caption: str, columns: int, blocks: list[list[str]]) -> str:
    return "\n".join(
        [
            r"\begin{table*}[tp]",  # The star spans both columns of a two-column article.
            f"\\caption{{{caption}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            f"\\begin{{tabular}}{{l{'c' * columns}}}",
            *(line for block in blocks for line in (r"\hline", *block)),
            r"\hline",
            r"\end{tabular}",
            "\\end{table*}\n",
        ]
    )


def _caption(results: StudyResults, analysis: Analysis) -> str:
    sentences = [
        f"Mean and standard deviation of {analysis['title']} over test folds; the best is bold.",
        findings.protocol(results),
        f"Wins, ties, losses and Wilcoxon tests are against {results['control']}.",
    ]
    if test := analysis["friedman"]:
        statistic, p_value = test["statistic"], findings.p_clause(test["p_value"])
        sentences.append(
            f"Friedman chi-square {statistic:.2f}, {p_value}: {findings.significance(analysis)}."
        )
    if len(analysis["ranked_sets"]) < len(results["sets"]):
        sentences.append("The last lines cover only the data sets on which every method finished.")
    return escape(" ".join(sentences))


def _line(name: str, cells: list[str]) -> str:
    return " & ".join([_stacked(name, _SET_LETTERS, "l"), *cells]) + r" \\"


def _set_line(analysis: Analysis, name: str, methods: list[str]) -> str:
    means, spreads = analysis["means"][name], analysis["spreads"][name]
    best = findings.best_on(analysis, name)

    def cell(method: str) -> str:
        mean = f"\\mathbf{{{means[method]:.3f}}}" if method in best else f"{means[method]:.3f}"
        return f"${mean}\\,{{\\scriptstyle\\pm {spreads[method]:.3f}}}$"

    return _line(name, [cell(method) if method in means else "--" for method in methods])


def _summary_lines(analysis: Analysis, methods: list[str]) -> list[str]:
    """The figures of `findings.ranking_table`, with a column for each method."""
    cells = {}
    for method, rank, mean, _, *record, _, holm in findings.ranking_table(analysis, "")[1]:
        cells[method] = f"${mean}$", f"${rank}$", holm and "/".join(record), holm and f"${holm}$"
    return [
        _line(name, [(method in cells and cells[method][k]) or "--" for method in methods])
        for k, name in enumerate(_SUMMARIES)
    ]
