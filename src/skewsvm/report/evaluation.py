"""An evaluation in plain words, which the terminal, the page and the notebook all show."""

from typing import Any

from skewsvm.decision.goals import parse_goal
from skewsvm.errors import counted
from skewsvm.report.alerts import capacity_sentence, loss_rule, money_sentence, top_rule
from skewsvm.report.answer import Answer, goal_evidence, goal_reached
from skewsvm.report.concerns import Concern, over_time_and_subgroups
from skewsvm.report.findings import reading_of
from skewsvm.report.over_time import verdict_over_time
from skewsvm.report.subgroups import worst_served
from skewsvm.report.tables import paired_title
from skewsvm.report.words import amount, joined, percent, thresholds_sentence
from skewsvm.tables.cells.text import quoted

_SHARES = ("flagged_share", "sensitivity", "false_positive_rate", "precision")
_IN_FRAME = (*_SHARES, "roc_auc", "average_precision", "money_caught")
_OF_ALL = ("specificity", "gmean", "f1", "mcc", "goal_value", "cost_saved")


def evaluation_answer(found: Any) -> Answer:
    if found["confusion"] is None:
        headline = "No row has a label yet, so nothing can be measured."
        points = {"Pending": _pending(found)}
        return Answer(headline, _flagging(found), points=points, concerns=_concerns(found))
    time = found["time"]
    points = {
        "Two models": _against(found),
        "At capacity": capacity_sentence(found),
        "Money": money_sentence(found),
        "Over time": verdict_over_time(time, len(found["labels"])) if time else "",
        "Pending": _pending(found),
        "Subgroups": worst_served(found),
        "Intervals": _clustering(found),
    }
    subject = [_flagging(found), _goal(found)]
    if found["gmean"] is None:
        subject.append("The file lacks one of the classes, so some figures cannot be worked out.")
    return Answer(
        _headline(found),
        "\n".join(filter(None, subject)),
        reading_of(found).key_figures(),
        {title: text for title, text in points.items() if text},
        concerns=_concerns(found),
    )


def _concerns(found: Any) -> list[Concern]:
    changes = counted(len(found["changes"]), "change")
    drift = Concern(f"Data drift: {changes} since training.", "notes")
    return [*over_time_and_subgroups(found, found["time"]), *[drift] * bool(found["changes"])]


def _headline(found: Any) -> str:
    labels, rows, reading = found["labels"], counted(found["rows"], "row"), reading_of(found)
    if len(labels) > 2:
        return f"{rows} in {len(labels)} classes. {reading.headline()}"
    if found["weighted"]:
        rare = f"{found['positives']:,} are labelled {quoted(labels[1])}"
        return f"Of {rows}, {rare}. {reading.headline()}"
    (cleared, alarms), (missed, hits) = found["confusion"]
    return (
        f"Of {rows}, the model finds {hits:,} of the {hits + missed:,} labelled "
        f"{quoted(labels[1])}, with {counted(alarms, 'false alarm')} among the other "
        f"{cleared + alarms:,}."
    )


def _flagging(found: Any) -> str:
    capacity, money = found["capacity"], found["money"]
    if found["flagged_by"] == "top" and capacity:
        return f"It flags {top_rule(capacity['top'], capacity['per'], money and money['column'])}."
    if found["flagged_by"] == "expected loss" and money:
        return f"It flags {loss_rule(money['column'], money['false_alarm_cost'])}."
    if (threshold := found["probability_threshold"]) is not None:
        return f"It flags rows whose probability is above {percent(threshold, 3)}."
    thresholds = {one["label"]: one["probability"] for one in found["probability_thresholds"] or ()}
    meaning = [reading_of(found).meaning()] if found["classes"] else []
    return "\n".join(meaning + [thresholds_sentence(thresholds)] * bool(thresholds))


def _goal(found: Any) -> str:
    goal = parse_goal(found["goal"])
    if goal.kind == "cost" and found["goal_value"] is not None:
        return f"The goal is {goal}. {goal_reached(goal, found)}"
    if found["goal_met"] is None:
        return ""
    status = "met" if found["goal_met"] else "not met"
    return f"The goal {goal} is {status} here: {goal_evidence(goal, found)}"


def _against(found: Any) -> str:
    against = found["against"]
    if against is None:
        return ""
    model, other, figures = found["model"], against["other"], against["figures"]
    text = f"There is no clear difference between {model} and {other}"
    if against["verdict"] != "no clear difference":
        text = f"On the same rows, {model} is clearly {against['verdict']} than {other}"
    if against["figure"] not in figures:
        return f"{text}: these rows lack a class, or any money, to tell by."
    lead = figures[against["figure"]]
    text += (
        f". {paired_title(found, against['figure'])} is {lead['model']:.3f} against "
        f"{lead['other']:.3f}, a difference of {lead['difference']:+.3f} (paired 95% interval "
        f"{lead['interval'][0]:+.3f} to {lead['interval'][1]:+.3f})."
    )
    low, high = figures["average_precision"]["interval"]
    ranking = "better" if low > 0 else "worse" if high < 0 else against["verdict"]
    if ranking != against["verdict"]:
        text += f" By average precision, though, it ranks the rows clearly {ranking}."
    return text


def _pending(found: Any) -> str:
    pending = found["pending"]
    if pending is None:
        return ""
    rows, weighted = pending["rows"], bool(found["weighted"])
    text = (
        f"{counted(rows, 'row')} {'has' if rows == 1 else 'have'} no label yet, and the model "
        f"gives {pending['flagged']:,} of them the label {quoted(pending['label'])}."
    )
    if pending["positives"] is None:
        return text
    low, high = (amount(end, weighted) for end in pending["interval"])
    shares = {"precision": "a precision of {}", "sensitivity": "a recall of {}"}
    shares["money_caught"] = "{} of the money caught"
    expected = [t.format(percent(pending[k])) for k, t in shares.items() if pending[k] is not None]
    return (
        f"{text} If its probabilities are right, about {amount(pending['positives'], True)} "
        f"{'of their weight is in' if weighted else 'are'} rare cases (likely {low} to {high})"
        f"{', with ' * bool(expected)}{joined(expected)}."
    )


def _clustering(found: Any) -> str:
    if not found["clustered_by"] or found["classes"] or not found["positives"]:
        return ""
    rare, worth = found["positives"], round(found["effective_rows"][1])
    text = f"They allow for rows that are alike by {joined([*map(quoted, found['clustered_by'])])}"
    if worth >= 0.9 * rare:
        return f"{text}."
    return f"{text}. The {rare:,} rare cases tell as much as {worth:,} independent ones."


def evaluation_records(found: Any) -> dict[str, dict[str, Any]]:
    """The figures of all rows, of each period and of each subgroup, by name."""
    pending, time = found["pending"] or {"periods": {}}, found["time"] or {"periods": []}
    records = {"all": _record(_of_all(found), _IN_FRAME + _OF_ALL) if found["confusion"] else {}}
    records |= {period["name"]: _record(period, _IN_FRAME) for period in time["periods"]}
    for name, expected in {"all": found["pending"], **pending["periods"]}.items():
        if expected:
            record = records.setdefault(name, {})
            record.update(pending=expected["rows"], pending_positives=expected["positives"])
    for by in found["subgroups"]:
        records |= {f"{by['column']}={g['name']}": _record(g, _IN_FRAME) for g in by["groups"]}
    return records


def _of_all(found: Any) -> dict[str, Any]:
    """With the keys that a subgroup has."""
    money = found["money"] or {"intervals": {}}
    whole = {**money, **found, "intervals": money["intervals"] | found["intervals"]}
    if not found["classes"]:
        whole["flagged_share"] = reading_of(found).counts.flagged_share  # type: ignore[union-attr]
    if found["specificity"] is not None:
        whole["false_positive_rate"] = 1 - found["specificity"]
        ends = found["intervals"]["specificity"]
        whole["intervals"]["false_positive_rate"] = [1 - end for end in reversed(ends)]
    return whole


def _record(part: Any, figures: tuple[str, ...]) -> dict[str, Any]:
    found = {name: (part.get(name), part["intervals"].get(name)) for name in figures}
    if risk := part["risk"]:
        found["predicted_risk"] = risk["predicted"], None
        found["observed_risk"] = risk["observed"], risk["interval"]
    for name, times in part.get("ratios", {}).items():
        found[f"{name}_ratio"] = times["value"], times["interval"]
    record = {"rows": part["rows"], "positives": part["positives"]}
    for name, (value, interval) in found.items():
        low, high = interval or (None, None)
        record |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return record
