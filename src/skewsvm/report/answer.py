"""The answer in plain words, which the terminal, the page and the notebook all show."""

import math
from dataclasses import dataclass, field
from typing import Any, cast

from skewsvm.decision.goals import Goal, parse_goal
from skewsvm.errors import counted
from skewsvm.report.alerts import by_loss_sentence, capacity_sentence, money_sentence
from skewsvm.report.findings import KeyFigure, reading_of
from skewsvm.report.over_time import holding_up, times_tested
from skewsvm.report.subgroups import worst_served
from skewsvm.report.words import directions_text, figure_range, joined, percent, percent_range
from skewsvm.results.comparison import Results
from skewsvm.tables.cells.text import listed, quoted

_LIMITED = {
    "recall": "{} of the rare cases were found",
    "precision": "{} of the flags were right",
    "fpr": "{} of the other rows were flagged",
    "top": "{} of the rows were flagged",
}
_BY_WEIGHT = {kind: f"by weight, {text}" for kind, text in _LIMITED.items()}
_BY_WEIGHT["top"] = "the rows that were flagged hold {} of the weight"
_TESTED_ON = {"recall": "rare cases", "precision": "flags", "fpr": "other rows"}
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
        headline = "The run was stopped before any method that can be saved had finished."
        return Answer(headline, _subject(results), leaks=leaks)
    reading = reading_of(selected)
    headline, meaning, doubt = reading.headline(), reading.meaning(), reading.doubt()
    if results["verdicts"]["no_signal"]:
        headline = "No signal was found: the model cannot be told from guessing."
        meaning = _no_signal(selected)
    elif leaks:
        meaning = f"{headline} That is with the data as it stands, and new rows may do far worse."
        headline = f"Do not rely on these figures yet: {_cause(results)}."
        doubt = "Not at all, until the warning is dealt with. No interval allows for such a fault."
    if (leader := results["verdicts"]["unsaved_leader"]) and not leaks:
        flaw = "ignores the directions" if results["directions"] else "cannot be saved"
        headline += f" {_titled(results, leader)} did clearly better, but {flaw}."
    points = {
        "What it means": meaning,
        "How it was tested": _how_tested(results),
        "How sure": doubt,
        "At capacity": capacity_sentence(selected),
        "Money": money_sentence(selected) + by_loss_sentence(selected),
        "Over time": holding_up(results),
        "Subgroups": worst_served(selected),
        "The goal": _goal(results),
        "Outside data": _outside(results),
        "The model": _why_saved(results),
        "A better model": _unsaved_leader(results),
        "Directions": _directions(results),
        "Other methods": _how_others_did(results),
    }
    return Answer(
        headline,
        _subject(results),
        reading.key_figures(),
        {title: text for title, text in points.items() if text},
        leaks,
        goal_status(selected),
    )


def _cause(results: Results) -> str:
    caution = next((c for c in results["warnings"] if c["serious"] and c["column"]), None)
    if caution is None:
        return "repeated rows may give the answer away"
    column = quoted(caution["column"])
    return {
        "same-times": "they rest on seeing the same dates in training and testing",
        "same-entities": f"they rest on seeing the same {column} in training and testing",
    }.get(caution["kind"], f"column {column} may give the answer away")


def _subject(results: Results) -> str:
    data = results["data"]
    rare, rows = data["positives"], data["rows"]
    share, selected = percent(rare / rows), results["selected"]
    has_weights = any(column["kind"] == "weight" for column in data["columns"])
    if has_weights and selected["weighted"] and (matrix := selected["confusion"]):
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
    if results["selected"]["weighted"]:
        text += ", and count each row by its weight"
    if (kept := results["data"]["kept_rows"]) < (read := results["data"]["rows"]):
        text += f". Of {read:,} rows read, {kept:,} were kept, with weights that stand for the rest"
    if results["data"]["weights_are_counts"]:
        text += ". The weights were taken as counts, and each case was dealt to a part on its own"
    return f"{text}.{times_tested(results)}"


def _goal(results: Results) -> str:
    goal, model = parse_goal(results["goal"]["name"]), results["model"]
    figures: Any = results["selected"]
    words = results["goal"]["description"]
    if not goal.has_limit:
        return (
            f"To {words}. It sets no limit to meet or miss. The {goal.figure} reached "
            f"is {figures['goal_value']:.2f} (95% interval "
            f"{figure_range(figures['intervals']['goal_value'])}), where 1 is perfect."
        )
    text = f"To {words}. It was {goal_status(figures)}: {goal_evidence(goal, figures)}"
    if model and model["keeps_limit"] is False and figures["goal_met"] is False:
        text += " The saved model misses the limit on the rows that placed its threshold."
    return text


def goal_status(figures: Any) -> str | None:
    """To follow "The goal was"; None for a goal without a limit."""
    if figures["goal_met"] is None:
        return None
    if not figures["goal_met"]:
        return "not met"
    return "met, but not beyond doubt" if figures["goal_shown"] is False else "met"


def goal_evidence(goal: Goal, figures: Any) -> str:
    """What the limited figure came to, and what that shows."""
    reached, (low, high) = figures["goal_limited"], figures["intervals"]["goal_limited"]
    # A narrow miss must not be rounded onto the limit.
    digits = next((n for n in range(2, 8) if percent(reached, n) != percent(goal.level, n)), 2)
    outcome = (_BY_WEIGHT if figures["weighted"] else _LIMITED)[goal.kind]
    outcome = outcome.format(percent(reached, digits))
    text = f"{outcome} (95% interval {percent_range([low, high])})."
    if limited := [one for one in figures["classes"] or () if one["goal_met"] is not None]:
        worst = min(limited, key=lambda one: abs(one["goal_limited"] - reached))
        text = (
            f"for {quoted(worst['label'])}, the class furthest from it, {outcome} (95% interval "
            f"for whichever class is furthest, {percent_range([low, high])})."
        )
        if len(missing := [one["label"] for one in limited if not one["goal_met"]]) > 1:
            text += f" In all it was missed for {listed(missing)}."
    if figures["goal_shown"] is not False or not low <= goal.level <= high:
        return text
    if not figures["goal_met"]:
        return f"{text} The interval includes {percent(goal.level, 6)}, so the miss may be chance."
    return f"{text} These rows cannot show that it will hold on new ones. {_remedy(goal, figures)}"


def _remedy(goal: Goal, figures: Any) -> str:
    room = goal.level if goal.kind == "fpr" else 1 - goal.level
    # Without a single error in n trials, a 95% interval still reaches a rate of about 3 / n.
    needed = math.ceil(round(3 / room, 6))
    tested = {"recall": figures["positives"], "fpr": figures["rows"] - figures["positives"]}
    if tested.get(goal.kind, needed) < needed:
        return f"That would take at least {needed:,} {_TESTED_ON[goal.kind]}, even with no error."
    return f"A stricter limit would leave a margin, and more {_TESTED_ON[goal.kind]} would tell."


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
    least_inside = cast(Any, results["selected"])["intervals"]["roc_auc"][0]
    if outside["roc_auc"] and outside["intervals"]["roc_auc"][1] < least_inside:
        text += " It ranks those rows clearly worse than held-out ones, so the two sources differ."
    return f"{text} {worst_served(outside)}".strip()


def _why_saved(results: Results) -> str:
    name, model = results["selected"]["method"], results["model"]
    if name is None:
        return ""
    summary = results["methods"][name]["summary"].rstrip(".")
    if not summary[1:2].isupper():  # an acronym keeps its capital
        summary = summary[:1].lower() + summary[1:]
    if model is None:
        return f"None has been saved. The leader so far is {name!r} ({summary})."
    rows = f"{model['rows']:,} rows" if model["rows"] < results["data"]["rows"] else "all rows"
    return f"The method saved is {name!r} ({summary}), fitted on {rows}. {_reason(results, name)}"


def _reason(results: Results, name: str) -> str:
    values = {
        other: row["inner_value"]
        for other, row in results["methods"].items()
        if row["savable"] and row["inner_value"] is not None
    }
    if len(values) == 1:
        return "It was the only method to finish that can be saved."
    tuning = "in tuning, the trials that are run within the training rows alone"
    leader = max(values, key=values.__getitem__)
    if values[leader] <= values[name]:
        text = f"Of the methods that can be saved, it served the goal best {tuning}."
    elif any(leader in note for note in (results["model"] or {"notes": []})["notes"]):
        text = f"{leader!r} did better {tuning}, but could not be fitted on all rows."
    else:
        text = f"It is the simplest of the methods that were level at the top {tuning}."
    if results["verdicts"]["best_method"] != name:
        text += " Choosing by the held-out ranking instead would make the figures look too good."
    return text


def _titled(results: Results, name: str) -> str:
    """To start a sentence. A label that the user gave keeps its spelling."""
    title = results["methods"][name]["title"]
    return repr(name) if title == name else title[0].upper() + title[1:]


def _unsaved_leader(results: Results) -> str:
    leader, saved = results["verdicts"]["unsaved_leader"], results["selected"]["method"]
    if leader is None or saved is None:
        return ""
    ahead, behind = (cast(Any, results["methods"][name]) for name in (leader, saved))
    if ahead["goal_value"] > behind["goal_value"]:
        lead = f"has a {results['goal']['figure']} of {ahead['goal_value']:.3f}, against "
        lead += f"{behind['goal_value']:.3f} for {saved!r}"
    else:
        lead = f"comes nearer to the goal's limit than {saved!r}"
    text = f"{leader!r} {lead}, and the gap is more than chance."
    if results["directions"]:
        return f"{text} It ignores the directions, so it was not saved. Check that each is true."
    return (
        f"{text} It is there for comparison, so it was not saved. To use it, fit it in Python, "
        "where TableModel takes any scikit-learn classifier."
    )


def _directions(results: Results) -> str:
    directions = results["directions"]
    if directions is None:
        return ""
    text = (
        f"{directions_text(directions['columns'], results['data']['positive_label'])} Only "
        f"{joined(list(map(repr, directions['kept_by'])))} can guarantee that, so the other "
        "methods were fitted without it and cannot be saved."
    )
    if directions["cost"] is None:
        return f"{text} What it costs is not known, as the method without it did not finish."
    cost = directions["cost"]["average_precision"]
    low, high = cost["interval"]
    verdict = "a clear loss" if low > 0 else "a clear gain" if high < 0 else "no clear loss or gain"
    return (
        f"{text} Average precision is {cost['with_directions']:.3f} with the directions, and "
        f"{cost['without']:.3f} without ({directions['against']!r}) on the same rows. They cost "
        f"{cost['loss']:.3f} (95% interval {low:.3f} to {high:.3f}): {verdict}."
    )


def _how_others_did(results: Results) -> str:
    ranked = {name: row for name, row in results["methods"].items() if row["rank"]}
    best = results["verdicts"]["best_method"]
    if best is None or len(ranked) < 2:
        return ""
    close = [
        repr(n) for n, row in ranked.items() if row["tied_with_best"] is not False and n != best
    ]
    leader = repr(best)
    if not ranked[best]["savable"]:
        leader += " (there for comparison, and never saved)"
    text = f"Of {len(ranked)} methods, {leader} ranks first"
    if not close:
        text += ", clearly ahead of the rest."
    elif results["evaluation"]["folds"] == 1:
        text += f", but one fold is too little to say how it stands against {joined(close)}."
    elif len(close) == len(ranked) - 1:
        text += ", but its lead over any other could be chance."
    else:
        text += f", but its lead over {joined(close)} could be chance."
    return f"{text} {_against_references(results)}".strip()


def _against_references(results: Results) -> str:
    if results["verdicts"]["nothing_beats_references"] is None:
        return ""
    methods = results["methods"]
    ran = [row["title"] for row in methods.values() if row["reference"] and row["rank"]]
    yardsticks = f"the references, the standard methods that serve as yardsticks ({joined(ran)})"
    if winners := [repr(name) for name, row in methods.items() if row["beats_references"]]:
        return f"All of {yardsticks} are clearly beaten by {joined(winners)}."
    return f"Nothing clearly beats the best of {yardsticks}."
