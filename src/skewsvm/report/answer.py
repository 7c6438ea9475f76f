"""The answer in plain words, which the terminal, the page and the notebook all show."""

import math
from dataclasses import dataclass, field
from typing import Any, cast

from skewsvm.decision.goals import Goal, parse_goal
from skewsvm.errors import counted
from skewsvm.report.alerts import by_loss_sentence, capacity_sentence, money_sentence
from skewsvm.report.concerns import Concern, budget_notice, cautions, concerns, is_worse_outside
from skewsvm.report.findings import KeyFigure, ManyClasses, TwoClasses, reading_of
from skewsvm.report.method_names import Introductions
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


@dataclass(frozen=True)
class Answer:
    """``points`` holds short paragraphs by their titles.

    ``leaks`` are the warnings that put every figure in doubt, each with its remedy. ``notice``
    says what a time budget left undone, and ``concerns`` are all the other warnings.
    """

    headline: str
    subject: str
    key_figures: list[KeyFigure] = field(default_factory=list)
    points: dict[str, str] = field(default_factory=dict)
    leaks: list[str] = field(default_factory=list)
    goal_status: str | None = None
    notice: str = ""
    concerns: list[Concern] = field(default_factory=list)


def make_answer(results: Results) -> Answer:
    selected: Any = results["selected"]
    leaks, others = cautions(results, serious=True), concerns(results)
    if selected["confusion"] is None:
        headline = "The run was stopped before any method that can be saved had finished."
        return Answer(headline, _subject(results), leaks=leaks, concerns=others)
    reading, named = held_out_reading(results), Introductions(results)
    headline, meaning, doubt = reading.headline(), reading.meaning(), reading.doubt()
    if results["verdicts"]["no_signal"]:
        headline = "No signal was found: the model is not significantly better than guessing."
        meaning = _no_signal(selected)
    elif leaks:
        meaning = f"{headline} That is with the data as it stands, and new rows may do far worse."
        headline = f"Do not rely on these figures yet: {_cause(results)}."
    if leaks:
        doubt = "Not at all, until the warning is dealt with. No interval allows for such a fault."
    if (leader := results["verdicts"]["unsaved_leader"]) and not leaks:
        flaw = "ignores the directions" if results["directions"] else "cannot be saved"
        headline += f" {_titled(results, leader, named)} did clearly better, but {flaw}."
    points = {
        "What it means": meaning,
        "How it was tested": _how_tested(results),
        "How sure": doubt,
        "At capacity": capacity_sentence(selected),
        "Money": money_sentence(selected) + by_loss_sentence(selected),
        "Over time": holding_up(results),
        "Subgroups": worst_served(selected),
        "Validation data": _outside(results),
        "The goal": _goal(results),
        "The model": _why_saved(results, named),
        "A better model": _unsaved_leader(results, named),
        "Directions": _directions(results, named),
        "Other methods": _how_others_did(results, named),
    }
    return Answer(
        headline,
        _subject(results),
        reading.key_figures(),
        {title: text for title, text in points.items() if text},
        leaks,
        goal_status(selected),
        budget_notice(results),
        others,
    )


def _has_weights(results: Results) -> bool:
    return any(column["kind"] == "weight" for column in results["data"]["columns"])


def held_out_reading(results: Results) -> "TwoClasses | ManyClasses":
    """The held-out counts in words. A streamed table's sampling weights are not mentioned."""
    is_sample = results["data"]["kept_rows"] < results["data"]["rows"]
    return reading_of(results["selected"], is_sample and not _has_weights(results))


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
    if _has_weights(results) and selected["weighted"] and (matrix := selected["confusion"]):
        share += f", or {percent(sum(matrix[-1]) / sum(map(sum, matrix)))} by weight"
    count = f"{rare:,} of {rows:,} rows ({share})"
    target, label = quoted(data["target"]), quoted(data["classes"][-1]["label"])
    if len(data["classes"]) > 2:
        return (
            f"The target is {target}. Its rarest class, {label}, has {count}.{rows_tested(results)}"
        )
    return (
        f"A rare case is a row where {target} is {label}: {count}.{rows_tested(results)} "
        "A false alarm is any other row that the model flags."
    )


def rows_tested(results: Results) -> str:
    """Why the headline counts fewer rows than the data has; with a space before it."""
    data, selected = results["data"], results["selected"]
    if data["kept_rows"] < data["rows"]:
        return f" The figures are estimated from a sample of {data['kept_rows']:,} rows."
    if selected["rows"] is None or selected["rows"] >= data["rows"]:
        return ""
    return (
        f" The earliest rows are used only for training, so {selected['positives']:,} rare cases "
        f"in {selected['rows']:,} rows were tested."
    )


def _no_signal(figures: Any) -> str:
    return (
        "Do not act on this model. The chance that it scores a rare case above another row (its "
        f"ROC AUC) is {figures['roc_auc']:.2f}, with a 95% interval of "
        f"{figure_range(figures['intervals']['roc_auc'])}, and guessing gets 0.50. Either these "
        "columns say little about the target, or there are too few rare cases to show it."
    )


def validation_name(results: Results) -> str:
    evaluation = results["evaluation"]
    folds, splits = evaluation["folds"], evaluation["splits"]
    name = "a single train-test split" if folds == 1 else f"{folds}-fold cross-validation"
    if "grouped" in splits:
        columns = [quoted(c["name"]) for c in results["data"]["columns"] if c["kind"] == "group"]
        name += f", grouped by {columns[0]}" if columns else ", grouped"
    return name + ", in time order" * ("time" in splits)


def _how_tested(results: Results) -> str:
    evaluation, data = results["evaluation"], results["data"]
    splits, repeats = evaluation["splits"], evaluation["repeats"]
    rule = "only earlier rows" if "time" in splits else "the other rows"
    text = (
        f"By {validation_name(results)}: {'one' if evaluation['folds'] == 1 else 'each'} part of "
        f"the rows, called a fold, was held out to test a model that was chosen and trained on "
        f"{rule}."
    )
    if "grouped" in splits:
        text += " No group was in both training and test rows."
    if repeats > 1:
        text += f" Figures are averaged over {repeats} different splits."
    if data["kept_rows"] < data["rows"]:
        text += (
            f" Of {data['rows']:,} rows read, {data['kept_rows']:,} were kept, with weights that "
            "stand for the rest."
        )
    if results["selected"]["weighted"] and _has_weights(results):
        text += " Each row counts by its weight."
    if data["weights_are_counts"]:
        text += " The weights were taken as counts of cases, and cases were split one by one."
    return text + times_tested(results)


def _goal(results: Results) -> str:
    goal, model = parse_goal(results["goal"]["name"]), results["model"]
    figures: Any = results["selected"]
    words = results["goal"]["description"]
    if not goal.has_limit:
        return f"To {words}. {goal_reached(goal, figures)}"
    text = f"To {words}. It was {goal_status(figures)}: {goal_evidence(goal, figures)}"
    if model and model["keeps_limit"] is False and figures["goal_met"] is False:
        text += " The saved model also misses the limit in tuning."
    return text


def goal_reached(goal: Goal, figures: Any) -> str:
    """For a goal without a limit."""
    value, interval = figures["goal_value"], figures["intervals"]["goal_value"]
    if goal.kind == "cost":
        return (
            f"It saves {percent(value)} of the cost (95% interval {percent_range(interval)}), "
            "against the cheaper of flagging all rows and none."
        )
    return (
        f"The {goal.figure} is {value:.2f} (95% interval {figure_range(interval)}); 1 is perfect."
    )


def goal_status(figures: Any) -> str | None:
    """To follow "The goal was"; None for a goal without a limit."""
    if figures["goal_met"] is None:
        return None
    if not figures["goal_met"]:
        return "not met"
    return "met, but within the margin of error" if figures["goal_shown"] is False else "met"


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
    return (
        f"For a safety margin, ask for a stricter limit. More {_TESTED_ON[goal.kind]} would "
        "narrow the interval."
    )


def _outside(results: Results) -> str:
    outside: Any = results["validation"]
    if outside is None:
        return ""
    text = (
        f"The saved model was also tested on {counted(outside['rows'], 'row')} of "
        f"{outside['source']}. {reading_of(outside).headline()}"
    )
    if status := goal_status(outside):
        text += f" There the goal was {status}."
    if is_worse_outside(results):
        text += " It ranks those rows clearly worse than held-out ones, so the two sources differ."
    return f"{text} {worst_served(outside)}".strip()


def saved_model(results: Results, named: Introductions) -> str:
    name, model, data = results["selected"]["method"], results["model"], results["data"]
    if name is None:
        return ""
    if model is None:
        return f"No model has been saved. The leader so far is {named(name)}."
    rows = "all rows"
    if model["rows"] < data["rows"]:
        rows = f"a sample of {model['rows']:,} of the {data['rows']:,} rows"
    return f"The saved model is {named(name)}, fitted on {rows}."


def _why_saved(results: Results, named: Introductions) -> str:
    text, model = saved_model(results, named), results["model"]
    if model is None:
        return text
    name, methods = model["method"], results["methods"]
    values = {
        other: row["inner_value"]
        for other, row in methods.items()
        if row["savable"] and row["inner_value"] is not None
    }
    if len(values) == 1:
        return f"{text} It was the only method to finish that can be saved."
    tuning = "in cross-validation on the training rows"
    leader = max(values, key=values.__getitem__)
    if values[leader] <= values[name]:
        text += f" Of the {len(values)} finished methods that can be saved, it was best {tuning}."
    elif any(leader in note for note in model["notes"]):
        text += f" {named(leader)} did better {tuning}, but its final fit failed."
    else:
        text += f" It is the simplest of the methods that tied for best {tuning}."
    if results["verdicts"]["best_method"] != name:
        text += " Choosing by the test rows instead would make the figures look too good."
    return text


def _titled(results: Results, name: str, named: Introductions) -> str:
    """To start a sentence. A label that the user gave keeps its spelling."""
    title = results["methods"][name]["title"]
    return named(name) if title == name else title[0].upper() + title[1:]


def _unsaved_leader(results: Results, named: Introductions) -> str:
    leader, saved = results["verdicts"]["unsaved_leader"], results["selected"]["method"]
    if leader is None or saved is None:
        return ""
    ahead, behind = (cast(Any, results["methods"][name]) for name in (leader, saved))
    if ahead["goal_value"] > behind["goal_value"]:
        lead = f"has a {results['goal']['figure']} of {ahead['goal_value']:.3f}, against "
        lead += f"{behind['goal_value']:.3f} for {saved!r}"
    else:
        lead = f"comes nearer to the goal's limit than {saved!r}"
    text = f"{named(leader)} {lead}, and the gap is significant."
    if results["directions"]:
        return f"{text} It ignores the directions, so it was not saved. Check that each is true."
    return (
        f"{text} It is there for comparison, so it was not saved. To use it, fit it in Python, "
        "where TableModel takes any scikit-learn classifier."
    )


def _directions(results: Results, named: Introductions) -> str:
    directions = results["directions"]
    if directions is None:
        return ""
    text = (
        f"{directions_text(directions['columns'], results['data']['positive_label'])} Only "
        f"{joined(list(map(named, directions['kept_by'])))} can guarantee that, so the other "
        "methods were fitted without it and cannot be saved."
    )
    return f"{text} {cost_of_directions(results)}"


def cost_of_directions(results: Results) -> str:
    if (directions := results["directions"]) is None:
        return ""
    if directions["cost"] is None:
        return "What the directions cost is not known: the method without them did not finish."
    cost = directions["cost"]["average_precision"]
    low, high = cost["interval"]
    verdict = "a clear loss" if low > 0 else "a clear gain" if high < 0 else "no clear loss or gain"
    return (
        f"Average precision is {cost['with_directions']:.3f} with the directions, and "
        f"{cost['without']:.3f} without them on the same rows. They cost "
        f"{cost['loss']:.3f} (95% interval {low:.3f} to {high:.3f}): {verdict}."
    )


def _how_others_did(results: Results, named: Introductions) -> str:
    ranked = {name: row for name, row in results["methods"].items() if row["rank"]}
    best = results["verdicts"]["best_method"]
    if best is None or len(ranked) < 2:
        return ""
    close = sum(row["tied_with_best"] is not False for row in ranked.values()) - 1
    finished = " that finished" * (len(ranked) < len(results["methods"]))
    text = f"Of the {len(ranked)} methods{finished}, {named(best)} ranks first on the test rows"
    if not close:
        text += ", significantly ahead of the rest."
    elif results["evaluation"]["folds"] == 1:
        text += f", but one fold is too little to compare it with {counted(close, 'other')}."
    else:
        others = "any other" if close == len(ranked) - 1 else f"{close} of the others"
        text += f", but its lead over {others} is not significant."
    if not ranked[best]["savable"]:
        text += " It is there for comparison, and is never saved."
    return f"{text} {_against_references(results, named)}".strip()


def _against_references(results: Results, named: Introductions) -> str:
    if results["verdicts"]["nothing_beats_references"] is None:
        return ""
    methods = results["methods"]
    ran, missing = (
        [row["title"] for row in methods.values() if row["reference"] and bool(row["rank"]) == done]
        for done in (True, False)
    )
    references = f"standard reference methods{' that finished' * bool(missing)} ({joined(ran)})"
    text = f"No method is significantly better than the best of the {references}."
    if winners := [name for name, row in methods.items() if row["beats_references"]]:
        who = named(winners[0]) if len(winners) == 1 else f"{len(winners)} methods"
        text = f"All the {references} are significantly beaten by {who}."
    return text + f" There is no result for {joined(missing)}." * bool(missing)


def other_models_note(results: Results) -> str:
    """For a chart of held-out rows, if not all were scored by the saved method."""
    model, selected = results["model"], results["selected"]
    winners = selected["fold_methods"]
    others = [name for name in winners if model and name != model["method"]]
    if model is None or not others:
        return ""
    return (
        f"This shows the model chosen in each fold. In {len(others)} of "
        f"{counted(len(winners), 'fold')} that was "
        f"{joined(list(map(repr, dict.fromkeys(others))), word='or')}, not the saved method "
        f"{model['method']!r}, so the saved model may differ."
    )
