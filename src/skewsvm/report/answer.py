"""The answer in plain words, which the terminal, the page and the notebook all show."""

from dataclasses import dataclass
from typing import Any

from skewsvm.io.cells import quoted
from skewsvm.report.findings import KeyFigure, ManyClasses, TwoClasses
from skewsvm.report.words import (
    REFERENCE_TITLES,
    figure_range,
    joined,
    method_summary,
    percent,
    percent_range,
)
from skewsvm.results import FOREST, Results
from skewsvm.scoring.goals import parse_goal

_LIMITED = {
    "recall": "{} of the rare cases were found",
    "precision": "{} of the flags were right",
    "fpr": "{} of the other rows were flagged",
    "top": "{} of the rows were flagged",
}
_SPLITS = {
    "stratified": "",
    "grouped": ", from groups that it had not seen",
    "time": ", all later than its training rows",
    "grouped time": ", later than its training rows and from other groups",
}


@dataclass(frozen=True)
class Answer:
    """``points`` holds short paragraphs by their titles."""

    headline: str
    subject: str
    key_figures: list[KeyFigure]
    points: dict[str, str]


def make_answer(results: Results) -> Answer:
    selected: Any = results["selected"]
    if selected["confusion"] is None:
        return Answer("The run was stopped before any SVM had finished.", _subject(results), [], {})
    reading = (ManyClasses if selected["classes"] else TwoClasses)(selected)
    no_signal = results["verdicts"]["no_signal"]
    points = {
        "What it means": _no_signal(selected) if no_signal else reading.meaning(),
        "The model": _model(results),
        "How sure": f"{_tested_on(results)} {reading.doubt()}",
        "The goal": _goal(results),
        "Other methods": _rivals(results),
    }
    headline = "No signal was found: the model cannot be told from guessing."
    return Answer(
        headline if no_signal else reading.headline(),
        _subject(results),
        reading.key_figures(),
        {title: text for title, text in points.items() if text},
    )


def _subject(results: Results) -> str:
    data = results["data"]
    rare, rows = data["positives"], data["rows"]
    count = f"{rare:,} of {rows:,} rows ({percent(rare / rows)})"
    target, label = quoted(data["target"]), quoted(data["classes"][-1]["label"])
    if len(data["classes"]) == 2:
        return f"A rare case is a row where {target} is {label}: {count}."
    return f"The target is {target}. Its rarest class, {label}, has {count}."


def _no_signal(figures: Any) -> str:
    return (
        f"Do not act on this model. Its ROC AUC is {figures['roc_auc']:.2f} (95% interval "
        f"{figure_range(figures['intervals']['roc_auc'])}), and guessing scores 0.50. Either "
        "these columns say little about the target, or there are too few rare cases to show it."
    )


def _tested_on(results: Results) -> str:
    splits = _SPLITS[results["evaluation"]["splits"]]
    return (
        f"All figures are from held-out rows{splits}: no row helped to train, tune or choose the "
        "model that scored it."
    )


def _goal(results: Results) -> str:
    goal, figures = results["goal"], results["selected"]
    text = f"To {goal['description']}."
    if goal["limit"] is None or figures["goal_limited"] is None:
        interval = figure_range((figures["intervals"] or {})["goal_value"])
        value = f"{figures['goal_value']:.2f} (95% interval {interval})"
        return f"{text} On held-out rows, {goal['figure']} is {value}, where 1 is perfect."
    reached, limit = figures["goal_limited"], goal["limit"]
    # A narrow miss must not be rounded onto the limit.
    digits = next((n for n in range(2, 8) if percent(reached, n) != percent(limit, n)), 2)
    outcome = _LIMITED[parse_goal(goal["name"]).kind].format(percent(reached, digits))
    interval = percent_range((figures["intervals"] or {})["goal_limited"])
    verdict = "met" if figures["goal_met"] else "not met"
    return f"{text} This was {verdict} on held-out rows: {outcome} (95% interval {interval})."


def _model(results: Results) -> str:
    name, model = results["selected"]["method"], results["model"]
    if name is None:
        return ""
    summary = method_summary(name)
    if not summary[1].isupper():  # an acronym keeps its capital
        summary = summary[0].lower() + summary[1:]
    if name in REFERENCE_TITLES:
        summary = f"the {REFERENCE_TITLES[name]}"
    if model is None:
        return f"None has been saved. The leader so far is {name!r} ({summary})."
    rows = f"{model['rows']:,} rows" if model["rows"] < results["data"]["rows"] else "all rows"
    return f"The method chosen is {name!r} ({summary}), fitted on {rows}."


def _rivals(results: Results) -> str:
    ranked = {name: row for name, row in results["methods"].items() if row["rank"]}
    best, chosen = results["verdicts"]["best_method"], results["selected"]["method"]
    if best is None or len(ranked) < 2:
        return ""
    tied = [repr(name) for name, row in ranked.items() if row["tied_with_best"] and name != best]
    leader = (
        f"the {REFERENCE_TITLES[FOREST]} (not an SVM, and never saved)"
        if best == FOREST
        else repr(best)
    )
    text = f"Of {len(ranked)} methods, {leader} ranks first"
    if not tied:
        text += ", clearly ahead of the rest."
    elif len(tied) == len(ranked) - 1:
        text += ", but its lead over any other could be chance."
    else:
        text += f", but its lead over {joined(tied)} could be chance."
    if chosen != best and best != FOREST:
        text += f" The choice of {chosen!r} was made in tuning, not by this ranking."
    return f"{text} {_against_references(results)}".strip()


def _against_references(results: Results) -> str:
    if results["verdicts"]["nothing_beats_references"] is None:
        return ""
    methods = results["methods"]
    ran = [
        f"the {title}"
        for n, title in REFERENCE_TITLES.items()
        if n in methods and methods[n]["rank"]
    ]
    winners = [repr(name) for name, row in methods.items() if row["beats_references"]]
    if not winners:
        return f"Nothing clearly beats the best of the references ({joined(ran)})."
    return f"The references ({joined(ran)}) are clearly beaten by {joined(winners)}."
