"""What held-out counts mean, in words, for two classes and for many."""

from typing import Any, NamedTuple

import numpy as np

from skewsvm.errors import counted
from skewsvm.io.cells import quoted
from skewsvm.report.words import percent, percent_range


class KeyFigure(NamedTuple):
    title: str
    value: str
    basis: str
    interval: str


class TwoClasses:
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


class ManyClasses:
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
