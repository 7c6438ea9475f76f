"""In words: what a capacity of alerts finds, and how much of the money is caught."""

from typing import Any

from skewsvm.report.words import amount, joined, percent, percent_range
from skewsvm.tables.cells.text import quoted


def period_name(per: Any) -> str:
    """Such as "day" or "period of 10"."""
    per = str(per).strip().lower()
    return per if per.isalpha() else "period" if per == "1" else f"period of {per}"


def top_rule(top: int, per: Any, amounts: str | None) -> str:
    rows = "the riskiest row" if top == 1 else f"the {top:,} riskiest rows"
    rows += "" if per is None else f" of each {period_name(per)}"
    return rows if amounts is None else f"{rows}, by probability times {quoted(amounts)}"


def loss_rule(amounts: str, false_alarm_cost: float) -> str:
    return (
        f"the rows whose expected loss of {quoted(amounts)} outweighs the risk of a false alarm, "
        f"which the goal puts at {false_alarm_cost:.6g}"
    )


def _likely(outcome: Any, key: str) -> str:
    return f"{percent(outcome[key])} ({percent_range(outcome['intervals'][key])})"


def capacity_sentence(account: Any) -> str:
    capacity, money = account["capacity"], account["money"]
    if capacity is None:
        return ""
    rule = top_rule(capacity["top"], capacity["per"], money and money["column"])
    titles = {
        "precision": "a precision of {}",
        "sensitivity": "a recall of {}",
        "money_caught": "{} of the money",
    }
    reached = [t.format(_likely(capacity, k)) for k, t in titles.items() if capacity[k] is not None]
    start = "By weight, flagging" if account["weighted"] else "Flagging"
    text = f"{start} {rule}{',' * bool(money)} gives {joined(reached) or 'nothing'}."
    if capacity["money_caught"] is not None:
        plain = percent(capacity["by_probability"]["money_caught"])
        text += f" By probability alone it would be {plain} of the money."
    return f"{text} Brackets hold 95% intervals."


def money_sentence(account: Any) -> str:
    money = account["money"]
    if money is None:
        return ""
    if money["money_caught"] is None:
        return f"The rare cases put none of {quoted(money['column'])} at stake."
    return (
        f"The rare cases put {amount(money['at_stake'], True)} of {quoted(money['column'])} at "
        f"stake, and the flags catch {percent(money['money_caught'])} of that (95% interval "
        f"{percent_range(money['intervals']['money_caught'])})."
    )


def by_loss_sentence(account: Any) -> str:
    """For figures at the model's threshold, which is placed for a miss of the usual amount."""
    money = account["money"]
    outcome = money and money["by_expected_loss"]
    if not outcome or outcome["cost_saved"] is None:
        return ""
    rule = loss_rule(money["column"], money["false_alarm_cost"])
    return (
        f" With --amount, predict instead flags {rule}. That catches "
        f"{percent(outcome['money_caught'])} of the money, and saves "
        f"{percent(outcome['cost_saved'])} of the cost in place of {percent(money['cost_saved'])}."
    )


def entity_note(capacity: Any) -> str:
    if not capacity["entities"]:
        return ""
    period = "" if capacity["per"] is None else f" in each {period_name(capacity['per'])}"
    return (
        "The lines named after a column flag as many of its entities in place of rows. Each counts "
        f"once{period}, as a rare case if any of its rows is one."
    )
