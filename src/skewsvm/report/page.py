"""``report.html``: one file, with its style, script and charts inside it."""

import base64
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from inspect import getmembers, isfunction
from itertools import count
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from skewsvm.errors import counted
from skewsvm.report import effects, ranking, tables, words
from skewsvm.report.alerts import entity_note, money_sentence
from skewsvm.report.answer import held_out_reading, make_answer, other_models_note
from skewsvm.report.evaluation import evaluation_answer
from skewsvm.report.findings import reading_of, risk_sentence
from skewsvm.report.method_names import explanation
from skewsvm.report.subgroups import worst_served
from skewsvm.report.traces import PLACEHOLDER, acting_command, class_traces, slider_stops, traces
from skewsvm.results.comparison import PROCEDURE, Results
from skewsvm.results.evaluation import Evaluation
from skewsvm.tables.kinds import kind_title

# A name up to this long fits a phone's width, so it is never broken.
_LONGEST_WHOLE = 32
_LEAST_SPAN = 0.01


def render_page(results: Results, is_saved: bool = False) -> str:
    """The whole page. If it ``is_saved``, the model's file lies beside it."""
    script, curves, methods = render("slider.js"), traces(results), results["methods"]
    columns = results["data"]["columns"]  # Most of a wide table's are alike.
    return render(
        "page.html",
        **_answer_and_ranking(results),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        scoring=acting_command(results) if is_saved else None,
        evidence=held_out_reading(results).evidence() if results["selected"]["confusion"] else "",
        other_models=other_models_note(results),
        held_out=True,
        traces=curves,
        stops=slider_stops(curves[0], results) if curves else [],
        class_traces=class_traces(results),
        column_groups=words.grouped(((c["kind"], c["treatment"]), c) for c in columns),
        method_notes=words.grouped((note, m) for m in methods for note in methods[m]["notes"]),
    )


def render_notebook_view(results: Results) -> str:
    """The answer and the table alone, without the script and style that notebooks strip."""
    return render("notebook.html", **_answer_and_ranking(results))


def render_evaluation(found: Evaluation) -> str:
    """The page of one model on labelled rows, from the sections of a comparison's."""
    values = {"selected": found, "time": found["time"], "held_out": False, "script_hash": None}
    return render("evaluation.html", answer=evaluation_answer(found), **values)


def render_evaluation_view(found: Evaluation) -> str:
    return render("evaluation_notebook.html", answer=evaluation_answer(found), found=found)


def _answer_and_ranking(results: Results) -> dict[str, Any]:
    return {
        **results,
        "answer": make_answer(results),
        "measures": ranking.measures(results),
        "ranked": ranking.ranked_rows(results),
        "unfinished": ranking.unfinished(results),
    }


def render(template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("skewsvm.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(Axis=Axis, axis=Axis.around, zip=zip, tables=tables)
    environment.globals.update(
        reading_of=reading_of,
        explanation=explanation,
        PROCEDURE=PROCEDURE,
        MEASURES=ranking.MEASURES,
    )
    for module in (words, effects, ranking):
        environment.filters.update(getmembers(module, isfunction))
    for function in (
        name,
        command,
        contents,
        breakable,
        counted,
        kind_title,
        risk_sentence,
        entity_note,
        money_sentence,
        worst_served,
    ):
        environment.filters[function.__name__] = function
    environment.filters.update(figure="{:.3f}".format, thousands="{:,}".format)
    return environment


def name(value: object) -> Markup:
    text = str(value)
    if len(text) <= _LONGEST_WHOLE:
        return Markup("<bdi class={}>{}</bdi>").format("words" if " " in text else "whole", text)
    return breakable(text)


def breakable(text: str) -> Markup:
    """A name that may be broken after its separators, or anywhere if it has too few."""
    parts = re.split(r"(?<=[_./])", text)
    fits = all(len(word) <= _LONGEST_WHOLE for part in parts for word in part.split())
    joined = Markup("<wbr>").join(parts)
    return Markup("<bdi class={}>{}</bdi>").format("words" if fits else "endless", joined)


def command(text: str) -> Markup:
    """A browser would otherwise break a line after the dashes of a flag."""
    return Markup(" ").join(
        Markup("<{0}>{1}</{0}>").format("var" if word == PLACEHOLDER else "span", word)
        for word in text.split(" ")
    )


def contents(sections: Markup) -> Markup:
    """A list of links to the sections. Users' text in them is escaped, so it cannot add one."""
    found = re.findall(r'<section id="([\w-]+)">\s*<h2>(.*?)</h2>', sections)
    links = "".join(f'<li><a href="#{anchor}">{title}</a></li>' for anchor, title in found)
    return Markup(f'<nav aria-label="Contents"><b>Contents</b><ol>{links}</ol></nav>' * bool(found))


@dataclass(frozen=True)
class Axis:
    """A range with round ends, which places values as percentages of its length."""

    ticks: tuple[float, ...]

    @classmethod
    def around(cls, values: Iterable[float], most_ticks: int = 6) -> "Axis":
        low, high = np.quantile(list(values), [0, 1])
        low = min(low, high - _LEAST_SPAN) if low > _LEAST_SPAN else low
        high = max(high, low + _LEAST_SPAN)
        for step in (size * 10.0**power for power in count(-3) for size in (1, 2, 5)):
            first, last = np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9)
            if last - first < most_ticks:
                break
        return cls(tuple((np.arange(first, last + 1) * step).round(9).tolist()))

    def at(self, value: float) -> float:
        return round(100 * float(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)
