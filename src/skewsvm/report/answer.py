"""The answer in plain words, which the terminal, the page and the notebook all show."""

from dataclasses import dataclass, field
from typing import Any

from skewsvm.errors import counted
from skewsvm.io.cells import quoted
from skewsvm.report.findings import KeyFigure, reading_of
from skewsvm.report.goal_verdict import goal_outcome, goal_status
from skewsvm.report.rivals import how_others_did, why_saved
from skewsvm.report.words import figure_range, percent
from skewsvm.results import Results
from skewsvm.scoring.goals import parse_goal

_SPLITS = {
    "stratified": "",
    "grouped": " Rows of one group stayed together.",
    "time": " Every held-out row was later than its model's training rows.",
    "grouped time": " Every held-out row was later than its model's rows, and from another group.",
}


@dataclass(frozen=True)
class Answer:
    """``points`` holds short paragraphs by their titles.

    ``leaks`` are the warnings that put every figure in doubt, each with its remedy.
    """

    headline: str
    subject: str
    key_figures: list[KeyFigure] = field(default_factory=list)
    points: dict[str, str] = field(default_factory=dict)
    leaks: list[str] = field(default_factory=list)
    goal_status: str | None = None


def make_answer(results: Results) -> Answer:
    selected: Any = results["selected"]
    leaks = [caution["message"] for caution in results["warnings"] if caution["serious"]]
    if selected["confusion"] is None:
        headline = "The run was stopped before any SVM had finished."
        return Answer(headline, _subject(results), leaks=leaks)
    reading = reading_of(selected)
    headline, meaning, doubt = reading.headline(), reading.meaning(), reading.doubt()
    if results["verdicts"]["no_signal"]:
        headline = "No signal was found: the model cannot be told from guessing."
        meaning = _no_signal(selected)
    elif leaks:
        meaning = f"{headline} That is with the data as it stands, and new rows may do far worse."
        headline = _leak_headline(results)
        doubt = "Not at all, until the warning is dealt with. No interval allows for such a fault."
    points = {
        "What it means": meaning,
        "How it was tested": _how_tested(results),
        "How sure": doubt,
        "The goal": _goal(results),
        "Outside data": _outside(results),
        "The model": why_saved(results),
        "Other methods": how_others_did(results),
    }
    return Answer(
        headline,
        _subject(results),
        reading.key_figures(),
        {title: text for title, text in points.items() if text},
        leaks,
        goal_status(selected),
    )


def _leak_headline(results: Results) -> str:
    columns = [c["column"] for c in results["warnings"] if c["serious"] and c["column"]]
    cause = f"column {quoted(columns[0])}" if columns else "repeated rows"
    return f"Do not rely on these figures yet: {cause} may give the answer away."


def _subject(results: Results) -> str:
    data = results["data"]
    rare, rows = data["positives"], data["rows"]
    share, selected = percent(rare / rows), results["selected"]
    if selected["weighted"] and (matrix := selected["confusion"]):
        share += f", or {percent(sum(matrix[-1]) / sum(map(sum, matrix)))} by weight"
    count = f"{rare:,} of {rows:,} rows ({share})"
    target, label = quoted(data["target"]), quoted(data["classes"][-1]["label"])
    if len(data["classes"]) > 2:
        return f"The target is {target}. Its rarest class, {label}, has {count}."
    return (
        f"A rare case is a row where {target} is {label}: {count}. The model flags the rows that "
        "it takes for rare cases, and a flag on any other row is a false alarm."
    )


def _no_signal(figures: Any) -> str:
    return (
        "Do not act on this model. The chance that it scores a rare case above another row (its "
        f"ROC AUC) is {figures['roc_auc']:.2f}, with a 95% interval of "
        f"{figure_range(figures['intervals']['roc_auc'])}, and guessing gets 0.50. Either these "
        "columns say little about the target, or there are too few rare cases to show it."
    )


def _how_tested(results: Results) -> str:
    evaluation = results["evaluation"]
    folds, repeats = evaluation["folds"], evaluation["repeats"]
    parts = f"{folds} parts of the rows, called folds, were each"
    text = (
        f"{'One part of the rows, called a fold, was' if folds == 1 else parts} held out: kept "
        "from a model while it was chosen and trained, and then used to test it."
        f"{_SPLITS[evaluation['splits']]} All figures are from such held-out rows"
    )
    if repeats > 1:
        text += f", averaged over {repeats} different splits"
    return (
        f"{text}{', and count each row by its weight' if results['selected']['weighted'] else ''}."
    )


def _goal(results: Results) -> str:
    goal, model = parse_goal(results["goal"]["name"]), results["model"]
    if model and model["keeps_limit"] is False and results["selected"]["goal_met"] is False:
        shortfall = " The saved model misses the limit on the rows that placed its threshold."
    else:
        shortfall = ""
    return f"To {goal.description}. {goal_outcome(goal, results['selected'])}{shortfall}"


def _outside(results: Results) -> str:
    outside: Any = results["validation"]
    if outside is None:
        return ""
    text = (
        f"The saved model was also tried on {counted(outside['rows'], 'row')} of "
        f"{outside['source']}. {reading_of(outside).headline()}"
    )
    if status := goal_status(outside):
        text += f" There the goal was {status}."
    inside: Any = results["selected"]
    if (
        outside["roc_auc"]
        and outside["intervals"]["roc_auc"][1] < inside["intervals"]["roc_auc"][0]
    ):
        text += " It ranks those rows clearly worse than held-out ones, so the two sources differ."
    return text
