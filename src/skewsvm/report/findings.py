"""What a model's counts mean, in words, for two classes and for many."""

from typing import Any, NamedTuple

import numpy as np

from skewsvm.errors import counted
from skewsvm.metrics.counts import Confusion
from skewsvm.report.words import mean_count, percent, percent_range
from skewsvm.tables.cells.text import quoted


class KeyFigure(NamedTuple):
    title: str
    value: str
    basis: str
    interval: str


def reading_of(figures: Any, is_sample: bool = False) -> "TwoClasses | ManyClasses":
    """If the rows are a sample, its weights make the figures estimates for all rows."""
    return (ManyClasses if figures["classes"] else TwoClasses)(figures, is_sample)


def risk_sentence(figures: Any) -> str:
    risk = figures["risk"]
    low, high = risk["interval"]
    verdict = "too low" if risk["predicted"] < low else "too high"
    # A clear miss must not be rounded onto the interval's end.
    digits = 2 + (percent(risk["predicted"]) in map(percent, risk["interval"]))
    return (
        f"{'By weight, the' if figures['weighted'] else 'The'} probabilities average "
        f"{percent(risk['predicted'], digits)}, and {percent(risk['observed'])} of the rows are "
        f"rare cases (95% interval {percent(low, digits)} to {percent(high, digits)}), so on the "
        "whole they are "
        f"{'about right' if low <= risk['predicted'] <= high else verdict}."
    )


class TwoClasses:
    """With weights, counts are not numbers of rows, so it speaks in shares."""

    def __init__(self, figures: Any, is_sample: bool) -> None:
        self.figures, self.intervals = figures, figures["intervals"]
        self.by_weight = figures["weighted"] and not is_sample
        (tn, fp), (fn, tp) = figures["confusion"]
        self.counts = Confusion(tp, fp, fn, tn)
        self.rare, self.others = figures["positives"], figures["rows"] - figures["positives"]
        self.found, self.alarms = mean_count(tp), _mean_counted(fp, "false alarm")

    def _range(self, key: str) -> str:
        if key == "false_positive_rate":
            return percent_range([1 - end for end in self.intervals["specificity"][::-1]])
        return percent_range(self.intervals[key])

    def headline(self) -> str:
        if self.figures["weighted"]:
            return (
                f"{'By weight, the' if self.by_weight else 'The'} model finds "
                f"{percent(self.counts.sensitivity)} of the rare cases and flags "
                f"{percent(self.counts.false_positive_rate)} of the other rows."
            )
        is_mean = "." in self.found + self.alarms
        return (
            f"{'On average, the' if is_mean else 'The'} model finds {self.found} of the "
            f"{self.rare:,} rare cases, with {self.alarms} among the {self.others:,} other rows."
        )

    def key_figures(self) -> list[KeyFigure]:
        counts, shown = self.counts, []
        if self.rare:
            basis = f"{self.found} of {counted(self.rare, 'rare case')}"
            shown.append(self._key_figure("Rare cases found (recall)", "sensitivity", basis))
        if self.others:
            basis = f"{self.alarms} in {counted(self.others, 'other row')}"
            shown.append(self._key_figure("Other rows flagged", "false_positive_rate", basis))
        if flags := counts.tp + counts.fp:
            basis = f"{self.found} of {_mean_counted(flags, 'flag')}"
            shown.append(self._key_figure("Flags that are right (precision)", "precision", basis))
        return shown

    def _key_figure(self, title: str, key: str, basis: str) -> KeyFigure:
        if self.figures["weighted"]:
            basis = "counted by weight" if self.by_weight else "estimated for all rows"
        return KeyFigure(title, percent(getattr(self.counts, key)), basis, self._range(key))

    def meaning(self) -> str:
        counts = self.counts
        base_rate = (counts.tp + counts.fn) / counts.rows
        batch = next((10**power for power in range(2, 9) if 10**power * base_rate >= 19.999), 10**9)
        found, alarms, missed = (
            round(count * batch / counts.rows) for count in (counts.tp, counts.fp, counts.fn)
        )
        unit = "rows like these" + ", counted by weight" * self.by_weight
        return (
            f"Of every {batch:,} {unit}, expect it to flag about {found + alarms:,}: "
            f"{counted(found, 'rare case')} and {counted(alarms, 'false alarm')}. It would miss "
            f"about {counted(missed, 'rare case')}."
        )

    def evidence(self) -> str:
        """What the intervals rest on."""
        worth = round(self.figures["effective_rows"][1])
        fewer = f" (as much evidence as {worth:,} independent ones)" * (worth < 0.9 * self.rare)
        return counted(self.rare, "rare case") + fewer

    def doubt(self) -> str:
        return (
            f"Based on {self.evidence()}, the saved model will likely (95% interval) find "
            f"{self._range('sensitivity')} of new rare cases and flag "
            f"{self._range('false_positive_rate')} of other rows."
        )


def _mean_counted(count: float, noun: str) -> str:
    return f"{mean_count(count)} {noun}{'s' * (mean_count(count) != '1')}"


class ManyClasses:
    """The hardest class is the one of which the smallest share is found; of equals, the rarest."""

    def __init__(self, figures: Any, is_sample: bool) -> None:
        self.figures, self.by_weight = figures, figures["weighted"] and not is_sample
        self.classes, self.matrix = figures["classes"], np.array(figures["confusion"])
        present = [k for k, one in enumerate(self.classes) if one["rows"]]
        by_size = sorted(present, key=lambda k: (self.classes[k]["rows"], -k))
        self.by_recall = sorted(by_size, key=lambda k: self.classes[k]["recall"])
        self.rarest, self.hardest = by_size[0], self.by_recall[0]

    def headline(self) -> str:
        worst, best = self.classes[self.hardest], self.classes[self.by_recall[-1]]
        low, high, count = percent(worst["recall"]), percent(best["recall"]), len(self.by_recall)
        within = f"of the {'weight' if self.by_weight else 'rows'} in each of the {count}"
        if low == high:
            return f"The model recognises {low} {within} classes."
        return (
            f"The model recognises {low} to {high} {within} classes. "
            f"The hardest is {quoted(worst['label'])}."
        )

    def key_figures(self) -> list[KeyFigure]:
        roles = {self.hardest: "Hardest", self.rarest: "Rarest"}
        if len(roles) == 1:
            roles = {self.hardest: "Hardest and rarest", self.by_recall[-1]: "Easiest"}
        figures = [self._class_figure(k, role) for k, role in roles.items()]
        if self.figures["sensitivity"] is None:
            return figures
        average = KeyFigure(
            "Average class (macro recall)",
            percent(self.figures["sensitivity"]),
            f"mean of {len(self.classes)} classes",
            percent_range(self.figures["intervals"]["sensitivity"]),
        )
        return [*figures, average]

    def _class_figure(self, position: int, role: str) -> KeyFigure:
        one = self.classes[position]
        found = f"{mean_count(self.matrix[position, position])} of its {one['rows']:,} rows found"
        if self.figures["weighted"]:
            found = f"of its {'weight' if self.by_weight else 'rows'} found"
        return KeyFigure(
            f"{role} class, {quoted(one['label'])}",
            percent(one["recall"]),
            found,
            percent_range(one["recall_interval"]),
        )

    def meaning(self) -> str:
        k, matrix = self.hardest, self.matrix
        label, row = quoted(self.classes[k]["label"]), matrix[k] / matrix[k].sum()
        errors = np.where(np.arange(len(row)) == k, 0, row)
        if not errors.any():
            return "It made no mistake in any class."
        rival = int(errors.argmax())
        other = quoted(self.classes[rival]["label"])
        text = (
            f"Of the rows of the hardest class, {label}, it finds {percent(row[k])}. It most often "
            f"takes them for {other} ({percent(row[rival])} of them)."
        )
        if not matrix[:, k].any():
            return f"{text} It never answers {label}."
        right = percent(matrix[k, k] / matrix[:, k].sum())
        return f"{text} When it answers {label}, it is right {right} of the time."

    def evidence(self) -> str:
        return f"{counted(self.classes[self.hardest]['rows'], 'row')} of the hardest class"

    def doubt(self) -> str:
        interval = percent_range(self.classes[self.hardest]["recall_interval"])
        return (
            f"Based on {self.evidence()}, the saved model will likely (95% interval) find "
            f"{interval} of that class in new rows."
        )
