"""The answer in plain words, which the terminal, the page and the notebook all show."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skewsvm.comparison.contenders import FOREST
from skewsvm.comparison.results import Results
from skewsvm.report.words import (
    REFERENCE_TITLES,
    figure_range,
    joined,
    method_summary,
    percent,
    percent_range,
)
from skewsvm.scoring.goals import parse_goal
from skewsvm.tables.cells import counted, quoted

_LIMITED = {
    "recall": "{} of the rare cases were found",
    "precision": "{} of the flags were right",
    "fpr": "{} of the other rows were flagged",
    "top": "{} of the rows were flagged",
}
_SPLITS = {
    "stratified": "",
    "grouped": ", from groups that it had not seen",
    "time": ", all later than its training rows",
    "grouped time": ", later than its training rows and from other groups",
}


class KeyFigure(NamedTuple):
    title: str
    value: str
    basis: str
    interval: str


@dataclass(frozen=True)
class Answer:
    """``points`` holds short paragraphs by their titles."""

    headline: str
    subject: str
    key_figures: list[KeyFigure]
    points: dict[str, str]


def make_answer(results: Results) -> Answer:
    selected: Any = results["selected"]
    if selected["confusion"] is None:
        return Answer("The run was stopped before any SVM had finished.", _subject(results), [], {})
    reading = (_ManyClasses if selected["classes"] else _TwoClasses)(selected)
    no_signal = results["verdicts"]["no_signal"]
    points = {
        "What it means": _no_signal(selected) if no_signal else reading.meaning(),
        "The model": _model(results),
        "How sure": f"{_tested_on(results)} {reading.doubt()}",
        "The goal": _goal(results),
        "Other methods": _rivals(results),
    }
    headline = "No signal was found: the model cannot be told from guessing."
    return Answer(
        headline if no_signal else reading.headline(),
        _subject(results),
        reading.key_figures(),
        {title: text for title, text in points.items() if text},
    )


class _TwoClasses:
    def __init__(self, figures: Any) -> None:
        self.figures = figures
        (self.cleared, self.alarms), (self.missed, self.found) = self.figures["confusion"]
        self.rare, self.others = self.found + self.missed, self.alarms + self.cleared
        self.intervals = self.figures["intervals"]
        self.alarm_interval = [1 - end for end in self.intervals["specificity"][::-1]]

    def headline(self) -> str:
        return (
            f"The model finds {self.found:,} of the {self.rare:,} rare cases, with "
            f"{counted(self.alarms, 'false alarm')} among the {self.others:,} other rows."
        )

    def key_figures(self) -> list[KeyFigure]:
        shares = (
            ("Rare cases found", self.found, self.rare, "rare case", self.intervals["sensitivity"]),
            ("False alarms", self.alarms, self.others, "other row", self.alarm_interval),
            (
                "Flags that are right",
                self.found,
                self.found + self.alarms,
                "flag",
                self.intervals["precision"],
            ),
        )
        return [
            KeyFigure(
                title,
                percent(part / whole),
                f"{part:,} of {counted(whole, noun)}",
                percent_range(span),
            )
            for title, part, whole, noun, span in shares
            if whole
        ]

    def meaning(self) -> str:
        rows = self.rare + self.others
        batch = next(10**power for power in range(2, 20) if 10**power * self.rare >= 20 * rows)
        found, alarms, missed = (
            round(count * batch / rows) for count in (self.found, self.alarms, self.missed)
        )
        return (
            f"Of every {batch:,} rows like these, expect it to flag about {found + alarms:,}: "
            f"{counted(found, 'rare case')} and {counted(alarms, 'false alarm')}. It would miss "
            f"about {counted(missed, 'rare case')}."
        )

    def doubt(self) -> str:
        return (
            f"With {self.rare:,} rare cases to test on, it is likely (95% interval) that in new "
            f"rows it will find {percent_range(self.intervals['sensitivity'])} of the rare cases "
            f"and flag {percent_range(self.alarm_interval)} of the other rows."
        )


class _ManyClasses:
    def __init__(self, figures: Any) -> None:
        self.figures = figures
        self.classes, self.matrix = self.figures["classes"], np.array(self.figures["confusion"])
        self.rarest = self.classes[-1]
        self.weakest = min(range(len(self.classes)), key=lambda k: self.classes[k]["recall"])

    def headline(self) -> str:
        recalls = [
            percent(one["recall"]) for one in sorted(self.classes, key=lambda c: c["recall"])
        ]
        span = recalls[0] if recalls[0] == recalls[-1] else f"{recalls[0]} to {recalls[-1]}"
        return f"The model recognises {span} of the rows in each of the {len(recalls)} classes."

    def key_figures(self) -> list[KeyFigure]:
        average = KeyFigure(
            "Found, on average",
            percent(self.figures["sensitivity"]),
            f"mean of {len(self.classes)} classes",
            percent_range(self.figures["intervals"]["sensitivity"]),
        )
        rarest = len(self.classes) - 1
        roles = {self.weakest: "Hardest", rarest: "Rarest"}
        if len(roles) == 1:
            roles = {0: "Commonest", rarest: "Rarest and hardest"}
        return [average, *(self._class_figure(k, role) for k, role in roles.items())]

    def _class_figure(self, position: int, role: str) -> KeyFigure:
        one = self.classes[position]
        return KeyFigure(
            f"{role} class, {quoted(one['label'])}",
            percent(one["recall"]),
            f"{self.matrix[position, position]:,} of {one['rows']:,} found",
            percent_range(one["recall_interval"]),
        )

    def meaning(self) -> str:
        found = int(self.matrix[-1, -1])
        alarms = counted(int(self.matrix[:, -1].sum()) - found, "false alarm")
        text = (
            f"It finds {found:,} of the {self.rarest['rows']:,} rows of the rarest class, "
            f"{quoted(self.rarest['label'])}, with {alarms} from other classes."
        )
        errors = self.matrix - np.diag(self.matrix.diagonal())
        if not errors.any():
            return text
        pair = np.unravel_index(errors.argmax(), errors.shape)
        actual, called = (quoted(self.classes[k]["label"]) for k in pair)
        count = counted(int(errors.max()), "row")
        return f"{text} Its commonest mistake is to take class {actual} for {called} ({count})."

    def doubt(self) -> str:
        return (
            f"With {self.rarest['rows']:,} rows of the rarest class to test on, it is likely (95% "
            f"interval) to find {percent_range(self.rarest['recall_interval'])} of that class in "
            "new rows like these."
        )


def _subject(results: Results) -> str:
    data = results["data"]
    rare, rows = data["positives"], data["rows"]
    count = f"{rare:,} of {rows:,} rows ({percent(rare / rows)})"
    target, label = quoted(data["target"]), quoted(data["classes"][-1]["label"])
    if len(data["classes"]) == 2:
        return f"A rare case is a row where {target} is {label}: {count}."
    return f"The target is {target}. Its rarest class, {label}, has {count}."


def _no_signal(figures: Any) -> str:
    return (
        f"Do not act on this model. Its ROC AUC is {figures['roc_auc']:.2f} (95% interval "
        f"{figure_range(figures['intervals']['roc_auc'])}), and guessing scores 0.50. Either "
        "these columns say little about the target, or there are too few rare cases to show it."
    )


def _tested_on(results: Results) -> str:
    splits = _SPLITS[results["evaluation"]["splits"]]
    return (
        f"All figures are from held-out rows{splits}: no row helped to train, tune or choose the "
        "model that scored it."
    )


def _goal(results: Results) -> str:
    goal, figures = results["goal"], results["selected"]
    text = f"To {goal['description']}."
    if goal["limit"] is None or figures["goal_limited"] is None:
        interval = figure_range((figures["intervals"] or {})["goal_value"])
        value = f"{figures['goal_value']:.2f} (95% interval {interval})"
        return f"{text} On held-out rows, {goal['figure']} is {value}, where 1 is perfect."
    reached, limit = figures["goal_limited"], goal["limit"]
    # A narrow miss must not be rounded onto the limit.
    digits = next((n for n in range(2, 8) if percent(reached, n) != percent(limit, n)), 2)
    outcome = _LIMITED[parse_goal(goal["name"]).kind].format(percent(reached, digits))
    interval = percent_range((figures["intervals"] or {})["goal_limited"])
    verdict = "met" if figures["goal_met"] else "not met"
    return f"{text} This was {verdict} on held-out rows: {outcome} (95% interval {interval})."


def _model(results: Results) -> str:
    name, model = results["selected"]["method"], results["model"]
    if name is None:
        return ""
    summary = method_summary(name)
    if not summary[1].isupper():  # an acronym keeps its capital
        summary = summary[0].lower() + summary[1:]
    if name in REFERENCE_TITLES:
        summary = f"the {REFERENCE_TITLES[name]}"
    if model is None:
        return f"None has been saved. The leader so far is {name!r} ({summary})."
    rows = f"{model['rows']:,} rows" if model["rows"] < results["data"]["rows"] else "all rows"
    return f"The method chosen is {name!r} ({summary}), fitted on {rows}."


def _rivals(results: Results) -> str:
    ranked = {name: row for name, row in results["methods"].items() if row["rank"]}
    best, chosen = results["verdicts"]["best_method"], results["selected"]["method"]
    if best is None or len(ranked) < 2:
        return ""
    tied = [repr(name) for name, row in ranked.items() if row["tied_with_best"] and name != best]
    leader = (
        f"the {REFERENCE_TITLES[FOREST]} (not an SVM, and never saved)"
        if best == FOREST
        else repr(best)
    )
    text = f"Of {len(ranked)} methods, {leader} ranks first"
    if not tied:
        text += ", clearly ahead of the rest."
    elif len(tied) == len(ranked) - 1:
        text += ", but its lead over any other could be chance."
    else:
        text += f", but its lead over {joined(tied)} could be chance."
    if chosen != best and best != FOREST:
        text += f" The choice of {chosen!r} was made in tuning, not by this ranking."
    return f"{text} {_against_references(results)}".strip()


def _against_references(results: Results) -> str:
    if results["verdicts"]["nothing_beats_references"] is None:
        return ""
    methods = results["methods"]
    ran = [
        f"the {title}"
        for n, title in REFERENCE_TITLES.items()
        if n in methods and methods[n]["rank"]
    ]
    winners = [repr(name) for name, row in methods.items() if row["beats_references"]]
    if not winners:
        return f"Nothing clearly beats the best of the references ({joined(ran)})."
    return f"The references ({joined(ran)}) are clearly beaten by {joined(winners)}."
