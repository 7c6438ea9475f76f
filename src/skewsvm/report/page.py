"""``report.html``: one file, with its style, script and charts inside it."""

import base64
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from skewsvm.errors import counted
from skewsvm.report import effects, ranking, tables, words
from skewsvm.report.answer import make_answer
from skewsvm.report.findings import reading_of, risk_sentence
from skewsvm.report.roc_pr import class_traces, traces
from skewsvm.report.slider import scoring_command, slider_stops
from skewsvm.results.comparison import ColumnFacts, Results
from skewsvm.tables.kinds import kind_title

# A name up to this long fits a phone's width, so it is never broken.
_LONGEST_WHOLE = 32


def name(value: object) -> Markup:
    text = str(value)
    if len(text) <= _LONGEST_WHOLE:
        return Markup("<bdi class={}>{}</bdi>").format("words" if " " in text else "whole", text)
    parts = re.split(r"(?<=[_./])", text)
    fits = all(len(word) <= _LONGEST_WHOLE for part in parts for word in part.split())
    joined = Markup("<wbr>").join(parts)
    return Markup("<bdi class={}>{}</bdi>").format("words" if fits else "endless", joined)


def command(text: str) -> Markup:
    """A browser would otherwise break a line after the dashes of a flag."""
    return Markup(" ").join(Markup("<span>{}</span>").format(word) for word in text.split(" "))


_LEAST_SPAN = 0.01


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


def render_page(results: Results, folder: Path | None = None) -> str:
    """The whole page. ``folder`` is where the model is saved, if it is."""
    script = templates().get_template("slider.js").render()
    curves = traces(results)
    return _render(
        "page.html",
        results,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        scoring=None if folder is None else scoring_command(folder),
        traces=curves,
        stops=slider_stops(curves[0], results, folder) if curves else [],
        class_traces=class_traces(results),
        column_groups=_column_groups(results["data"]["columns"]),
        method_notes=_method_notes(results),
    )


def render_notebook_view(results: Results) -> str:
    """The answer and the table alone, without the script and style that notebooks strip."""
    return _render("notebook.html", results)


def _render(template: str, results: Results, **more: Any) -> str:
    return (
        templates()
        .get_template(template)
        .render(
            **results,
            answer=make_answer(results),
            measures=ranking.measures(results),
            ranked=ranking.ranked_rows(results),
            unfinished=ranking.unfinished(results),
            **more,
        )
    )


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("skewsvm.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        Axis=Axis,
        axis=Axis.around,
        zip=zip,
        tables=tables,
        reading_of=reading_of,
        PROCEDURE=ranking.PROCEDURE,
        MEASURES=ranking.MEASURES,
    )
    environment.filters.update(
        percent=words.percent,
        percent_range=words.percent_range,
        figure_range=words.figure_range,
        duration=words.duration,
        joined=words.joined,
        settings_text=words.settings_text,
        amount=words.amount,
        chance_note=ranking.chance_note,
        risk_sentence=risk_sentence,
        name=name,
        kind_title=kind_title,
        effect_chart=effects.effect_chart,
        gridlines=effects.gridlines,
        odds_text=effects.odds_text,
        command=command,
        counted=counted,
        figure="{:.3f}".format,
        thousands="{:,}".format,
    )
    return environment


def _column_groups(columns: list[ColumnFacts]) -> dict[tuple[str, str], list[ColumnFacts]]:
    """Columns by their kind and treatment, since most of a wide table's are alike."""
    groups: dict[tuple[str, str], list[ColumnFacts]] = {}
    for column in columns:
        groups.setdefault((column["kind"], column["treatment"]), []).append(column)
    return groups


def _method_notes(results: Results) -> dict[str, list[str]]:
    """Each note once, with the methods that it is about."""
    names: dict[str, list[str]] = {}
    for name, row in results["methods"].items():
        for note in row["notes"]:
            names.setdefault(note, []).append(name)
    return names
