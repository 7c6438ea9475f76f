"""In words: which subgroup is served worst, or that none clearly is."""

from typing import Any

from skewsvm.report.words import joined, percent, ratio
from skewsvm.tables.cells.text import quoted

_ERRORS = {
    "sensitivity": "{} of its rare cases are found",
    "false_positive_rate": "{} of its other rows are flagged",
}


def worst_served(account: Any) -> str:
    """One sentence for all the columns; none without subgroups."""
    columns = account["subgroups"]
    if not columns:
        return ""
    names = joined([quoted(by["column"]) for by in columns], word="or")
    if not any(_ERRORS.keys() & by["best"].keys() for by in columns):
        return f"These rows have no two subgroups of {names} to compare."
    gaps = [(by, gap) for by in columns for gap in by["worst"]]
    if not gaps:
        return (
            f"No subgroup of {names} clearly differs from the best-served one, in rare cases found "
            "or in false alarms."
        )
    # One subgroup may get the false alarms and another the misses. The surer gap leads.
    (by, gap), *rest = sorted(gaps, key=lambda pair: pair[1]["p_value"])
    text = (
        f"{'By weight, the' if account['weighted'] else 'The'} worst-served subgroup is "
        f"{_whom(by, gap)}: {_shares(by, gap)} for {quoted(by['best'][gap['figure']])}"
    )
    if times := _group(by, gap["group"])["ratios"].get(gap["figure"]):
        low, high = map(ratio, times["interval"])
        text += f" (a ratio of {ratio(times['value'])}, 95% interval {low} to {high})"
    second = [pair for pair in rest if pair[1]["figure"] != gap["figure"]][:1]
    text += "".join(f", while for {_whom(*pair)} {_shares(*pair)}" for pair in second)
    named = {by["column"], *(other["column"] for other, _ in second)}
    if more := [quoted(c["column"]) for c in columns if c["worst"] and c["column"] not in named]:
        text += f"; there is a clear gap in {joined(more)} too"
    return f"{text}."


def _group(by: Any, name: str) -> Any:
    return next(group for group in by["groups"] if group["name"] == name)


def _whom(by: Any, gap: Any) -> str:
    return f"{quoted(gap['group'])} in {quoted(by['column'])}"


def _shares(by: Any, gap: Any) -> str:
    figure = gap["figure"]
    worst, best = (percent(_group(by, n)[figure]) for n in (gap["group"], by["best"][figure]))
    return f"{_ERRORS[figure].format(worst)}, against {best}"
