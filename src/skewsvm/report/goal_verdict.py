"""Whether a goal was met, and whether the rows are enough to show that it will hold."""

import math
from typing import Any

from skewsvm.report.words import figure_range, percent, percent_range
from skewsvm.scoring.goals import Goal

_LIMITED = {
    "recall": "{} of the rare cases were found",
    "precision": "{} of the flags were right",
    "fpr": "{} of the other rows were flagged",
    "top": "{} of the rows were flagged",
}
_TESTED_ON = {"recall": "rare cases", "precision": "flags", "fpr": "other rows"}


def goal_status(figures: Any) -> str | None:
    """To follow "The goal was"; None for a goal without a limit."""
    if figures["goal_met"] is None:
        return None
    if not figures["goal_met"]:
        return "not met"
    return "met, but not beyond doubt" if figures["goal_shown"] is False else "met"


def goal_outcome(goal: Goal, figures: Any) -> str:
    intervals = figures["intervals"]
    if not goal.has_limit:
        return (
            f"It sets no limit to meet or miss. The {goal.figure} reached is "
            f"{figures['goal_value']:.2f} (95% interval {figure_range(intervals['goal_value'])}), "
            "where 1 is perfect."
        )
    return f"It was {goal_status(figures)}: {goal_evidence(goal, figures)}"


def goal_evidence(goal: Goal, figures: Any) -> str:
    """What the limited figure came to, and what that shows."""
    reached, (low, high) = figures["goal_limited"], figures["intervals"]["goal_limited"]
    # A narrow miss must not be rounded onto the limit.
    digits = next((n for n in range(2, 8) if percent(reached, n) != percent(goal.level, n)), 2)
    outcome = _LIMITED[goal.kind].format(percent(reached, digits))
    text = f"{outcome} (95% interval {percent_range([low, high])})."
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
