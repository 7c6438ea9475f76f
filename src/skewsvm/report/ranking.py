"""Which figures a table of methods shows for a goal, and its rows."""

from typing import Any, NamedTuple

from skewsvm.decision.goals import Goal, parse_goal
from skewsvm.report.words import grouped
from skewsvm.results.comparison import PROCEDURE, Results


class Measure(NamedTuple):
    key: str  # in the results
    title: str
    short: str
    meaning: str


MEASURES = {
    measure.key: measure
    for measure in (
        Measure(
            "gmean", "G-mean", "G-mean", "the geometric mean of the shares found in each class"
        ),
        Measure("sensitivity", "Recall", "Recall", "the share of rare cases found, or sensitivity"),
        Measure("specificity", "Specificity", "Spec.", "the share of other rows left unflagged"),
        Measure("precision", "Precision", "Prec.", "the share of flags that are right"),
        Measure("f1", "F1", "F1", "the harmonic mean of recall and precision"),
        Measure("mcc", "MCC", "MCC", "the Matthews correlation of predicted with actual classes"),
        Measure(
            "average_precision",
            "Average precision",
            "AP",
            "the share of flags that are right, averaged over all thresholds",
        ),
        Measure(
            "roc_auc",
            "ROC AUC",
            "AUC",
            "the chance that a rare case scores above another row; guessing gives 0.5",
        ),
    )
}
_IN_TOP = Measure(
    "goal_value",
    "Found in the top",
    "In top",
    "the share of rare cases found when every method flags exactly the goal's share of rows",
)
_FLAGGED = Measure("goal_limited", "Flagged", "Flag.", "the share of all rows that are flagged")
_COST_REDUCTION = Measure(
    "goal_value",
    "Cost reduction",
    "Reduct.",
    "the share of the cost that is avoided, against the cheaper of flagging all rows and none",
)

# By the kind of goal: the figure that ranks the methods, and the two that best explain it.
_LEADING: dict[str, tuple[str | Measure, ...]] = {
    "gmean": ("gmean", "sensitivity", "specificity"),
    "mcc": ("mcc", "sensitivity", "specificity"),
    "recall": ("specificity", "sensitivity", "gmean"),
    "precision": ("sensitivity", "precision", "specificity"),
    "fpr": ("sensitivity", "specificity", "gmean"),
    "top": (_IN_TOP, _FLAGGED, "precision"),
    "cost": (_COST_REDUCTION, "sensitivity", "specificity"),
}


def measures(results: Results) -> list[Measure]:
    """Five figures, of which the first is the one that ranks the methods."""
    goal = parse_goal(results["goal"]["name"])
    f_score = Measure("goal_value", goal.figure, goal.figure[:6], MEASURES["f1"].meaning)
    leading = _LEADING.get(goal.kind, (f_score, "sensitivity", "precision"))
    if len(results["data"]["classes"]) > 2:
        leading = _leading_of_many(goal) or leading
    chosen = (*leading, "average_precision", "roc_auc")
    return [MEASURES[item] if isinstance(item, str) else item for item in chosen]


def _leading_of_many(goal: Goal) -> tuple[str | Measure, ...]:
    """A limit leaves out the commonest class, which the usual means take in."""
    if not goal.has_limit:
        return ()
    raised = ("Rare found", "Found", "the share found of each class but the commonest, averaged")
    if goal.kind == "recall":
        raised = ("Left alone", "Left", "the share of the commonest class that gets its own label")
    worst = f"what the limit {goal} came to, for the class that is furthest from it"
    limited = Measure("goal_limited", "Worst class", "Worst", worst)
    return Measure("goal_value", *raised), limited, "gmean"


def ranked_rows(results: Results) -> dict[str, Any]:
    """The methods that finished, best first, and then the whole procedure."""
    rows: dict[str, Any] = {name: row for name, row in results["methods"].items() if row["rank"]}
    if results["selected"]["confusion"] is not None:
        rows[PROCEDURE] = results["selected"]
    return rows


def chance_note(figures: Any) -> str:
    """What average precision must be read against, with the bias of few rows where it shows."""
    chance, sizes = figures["average_precision_by_chance"], list(map(sum, figures["confusion"]))
    base_rate = sizes[1] / sum(sizes) if len(sizes) == 2 else 1 / len(sizes)
    text = f"Guessing gets an average precision of {chance:.3f} here"
    if chance < 1.25 * base_rate:
        return f"{text}."
    cause = "such uneven weights" if figures["weighted"] else "so few rare cases to test on"
    return f"{text}, not {base_rate:.3f}: with {cause}, this figure runs high."


def unfinished(results: Results) -> list[tuple[str, str, list[str]]]:
    """The status and reason of methods without a result, with the names that share them."""
    rows = results["methods"].items()
    groups = grouped(((r["status"], r["reason"] or ""), n) for n, r in rows if r["status"] != "ok")
    return [(status, reason, names) for (status, reason), names in groups.items()]
