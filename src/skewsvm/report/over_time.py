"""In words: which times were tested, and whether the figures hold up from period to period."""

from typing import Any

from skewsvm.errors import counted
from skewsvm.report.words import percent
from skewsvm.results.comparison import OverTime, Results, Swing, Time, matters
from skewsvm.tables.cells.text import quoted

_SHARES = {"sensitivity": "rare cases found", "false_positive_rate": "other rows flagged"}


def times_tested(results: Results) -> str:
    """With a space before it, to follow what is said of the folds."""
    time = results["time"]
    if time is None:
        return ""
    span = f"from {time['first']} to {time['last']}"
    span = f"at {time['first']}" if time["first"] == time["last"] else span
    text = f" By the column {quoted(time['column'])}, the rows tested are {span}."
    if time["gap"]:
        text += f" A gap of {time['gap']}, the label delay, lay between training and test rows."
    return text


def _periods_text(time: OverTime) -> str:
    """Such as "6 months" or "8 periods of 6 hours"."""
    count, unit = len(time["periods"]), time["unit"]
    return f"{counted(count, 'period')} of {unit}" if unit[0].isdigit() else counted(count, unit)


def holding_up(results: Results) -> str:
    """One sentence."""
    time = results["time"]
    if time is None:
        return ""
    if results["verdicts"]["no_signal"]:
        return "With no signal, there is nothing to hold up from one period to the next."
    return verdict_over_time(time, len(results["data"]["classes"]))


def verdict_over_time(time: Time, n_classes: int) -> str:
    periods, over = time["periods"], f"over the {_periods_text(time)} tested"
    if n_classes > 2:
        over += f", for class {quoted(time['label'])}"
    moves = ", and ".join(_move(time, swing) for swing in time["swings"] if matters(swing))
    moves += " (between the periods that differ most clearly)"
    if time["verdict"] == "swings":
        return f"The figures do not hold steady {over}: {moves}, more than chance explains."
    if time["verdict"] == "threshold":
        return (
            f"The ranking of rows shows no clear change {over}, but the threshold, which each fold "
            f"placed anew, does not hold steady: {moves}."
        )
    if len(periods) == 1:
        return "All the tested rows are of one period, so they cannot show if the figures hold up."
    if time["verdict"] == "unclear":
        return (
            f"These rows cannot show whether the figures hold up {over}: no large swing is beyond "
            "chance, but the rare cases are too few, or too bunched in time, to rule one out."
        )
    how = "no more than chance explains"
    if any(swing["beyond_chance"] for swing in time["swings"]):
        how = "a little more than chance explains, but not by much"
    return (
        f"The figures hold up {over}: the shares of rare cases found and of other rows flagged "
        f"vary {how}{_precision_aside(periods)}."
    )


def _precision_aside(periods: list[Any]) -> str:
    """Precision can swing while the model is steady, and its chart must not belie the sentence."""
    known = [period for period in periods if period["precision"] is not None]
    low = min(known, key=lambda period: period["intervals"]["precision"][1], default=None)
    high = max(known, key=lambda period: period["intervals"]["precision"][0], default=None)
    if not (low and high) or low["intervals"]["precision"][1] >= high["intervals"]["precision"][0]:
        return ""
    return (
        f", though the share of flags that are right moves between {percent(low['precision'])} "
        f"and {percent(high['precision'])} with how common rare cases are"
    )


def _move(time: OverTime, swing: Swing) -> str:
    ends: list[Any] = [p for p in time["periods"] if p["name"] in (swing["low"], swing["high"])]
    where = "in the week of" if time["unit"] == "week" else "on" if time["unit"] == "day" else "in"
    if ":" in swing["low"]:
        where = f"in the {time['unit']} from"
    before, after = (f"{percent(p[swing['figure']])} {where} {_name(p)}" for p in ends)
    verb = "falls" if ends[0]["name"] == swing["high"] else "rises"
    return f"the share of {_SHARES[swing['figure']]} {verb} from {before} to {after}"


def _name(period: Any) -> str:
    """A range has a dash here, since the sentence has a "to" of its own."""
    return period["name"].replace(" to ", "-")
