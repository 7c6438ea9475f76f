"""Why one method was saved, and how the others did, in words."""

from skewsvm.report.words import joined
from skewsvm.results import Results


def why_saved(results: Results) -> str:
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


def how_others_did(results: Results) -> str:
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
