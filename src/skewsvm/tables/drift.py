"""How later rows differ from the training rows.

A difference is reported if it is both large enough to matter and too large for chance. Chance is
judged for the numbers of rows on both sides, so a few rows need a plainer difference than many.
Common things are judged by the difference of two shares, and rare things by their ratio.

A change is first called serious by its size. `check` then goes by its effect on the scores.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import exprel, xlogy

from skewsvm.errors import counted
from skewsvm.tables.cells.numbers import ask_for_decimal
from skewsvm.tables.cells.text import listed, quoted
from skewsvm.tables.columns import Change
from skewsvm.tables.profile import LevelProfile, Profile, TextProfile
from skewsvm.tables.tally import NumberTally, Tally
from skewsvm.tables.totals import has_caption, sums_up

# Evidence is half the G statistic. By chance it exceeds x with a probability of at most exp(-x).
_EVIDENCE = 9.0
_EVIDENCE_IF_NEVER_SEEN = 5.0  # One cell is enough, if it is the only row.
_FAR_CHANCE = 0.003  # that some value of a table from the same source counts as far out
_FARTHEST = 30  # training ranges past its end, where a value is far out however heavy the tail
# Shares of the rows.
_RISE, _SERIOUS_RISE = 0.02, 0.1
_SHIFT, _SERIOUS_SHIFT = 0.1, 0.25
# A rare thing must be this many times as common on one side, and have the least share there.
_RARE_RATIO, _LEAST_SHARE = 3.0, 0.001
_MANY, _LEAST_SHARE_OF_MANY = 30, 0.01  # Of many levels or words, some always come and go.
_OTHER_SCALE = 1.8
_ROWS_FOR_SHAPE = 10
_FLAGGED_RATIO, _SERIOUS_FLAGGED_RATIO = 1.5, 2.0


class Checked(NamedTuple):
    rows: int
    changes: list[Change]
    flagged: Change | None


WHOLE_TABLE = "(table)"
#: The kinds of change that are drift. The other kinds are problems in reading the table.
DRIFT = ("distribution", "scale", "gaps", "empty", "unseen", "range", "length", "words")


def evidence(count: Any, rows: Any, trained: Any, trained_rows: Any) -> Any:
    """Half the G statistic for `count` of `rows` against `trained` of `trained_rows`."""

    def log_likelihood(hits: Any, total: Any) -> Any:
        misses = np.maximum(total - hits, 0)  # Weighted counts are rounded.
        return xlogy(hits, hits) + xlogy(misses, misses) - xlogy(total, total)

    apart = log_likelihood(count, rows) + log_likelihood(trained, trained_rows)
    return apart - log_likelihood(count + trained, rows + trained_rows)


def find_changes(tally: Tally) -> list[Change]:
    """The serious ones first."""
    if tally.last is None:
        return []
    judge = _Judge(tally)
    changes = [*judge.totals(), *judge.decimal_marks(), *judge.strays()]
    profile = tally.profile
    if profile.rows:
        changes += judge.empty_rows()
        changes += (change for name in profile.gaps for change in judge.gaps(name))
        changes += (change for j in range(len(profile.numbers.names)) for change in judge.number(j))
        changes += (change for category in profile.categories for change in judge.levels(category))
        changes += (change for text in profile.texts for change in judge.text(text))
    return sorted(changes, key=lambda change: not change.serious)


def with_flagged(
    changes: list[Change], profile: Profile, flagged: int, rows: int, label: Any
) -> Checked:
    """The share flagged counts as a change if it has moved, or if something else has."""
    if not rows:
        return Checked(0, changes, None)
    share, moved = _flagged_change(profile, flagged, rows, label)
    return Checked(rows, [*changes, share] if moved or changes else changes, share)


def _flagged_change(profile: Profile, flagged: int, rows: int, label: Any) -> tuple[Change, bool]:
    """The share of rows flagged, and whether it has moved."""
    start = f"The model labels {_share(flagged, rows)} as {quoted(label)}"
    if profile.flagged is None:
        return Change(WHOLE_TABLE, "flagged", False, f"{start}."), False
    share, before = flagged / rows, profile.flagged
    low, high = sorted((share, before))
    sure = evidence(flagged, rows, before * profile.flagged_of, profile.flagged_of) > _EVIDENCE
    moved = bool(sure and high > _FLAGGED_RATIO * low)
    serious = moved and high > _SERIOUS_FLAGGED_RATIO * low
    message = f"{start}, against {_percent(before)} of held-out rows in training."
    return Change(WHOLE_TABLE, "flagged", serious, message), moved


class _Judge:
    def __init__(self, tally: Tally) -> None:
        assert tally.last is not None
        self.tally, self.profile, self.rows = tally, tally.profile, tally.rows
        self.source, self.parsed = tally.last
        self.needed = _EVIDENCE + math.log(max(len(self.profile.gaps), 1))  # for all the columns
        self.totals_line: int | None = None

    def totals(self) -> Iterator[Change]:
        line, tally = int(self.source.lines[-1]), self.tally
        is_odd = any(line in column.lines[-1:] for column in tally.numbers.values())
        if self.rows < 3 or not (is_odd or tally.strays or not tally.numbers):
            return
        row = self.parsed.numbers[:, -1]
        above = tally.sums - np.nan_to_num(row), tally.present - ~np.isnan(row)
        if sums_up(row, *above, has_caption(self.source.last_cells())):
            self.totals_line = line
            message = (
                f"The last row of {self.source.name}, {self._place(line)}, holds the totals or "
                "averages of the others. Its score means nothing."
            )
            yield Change(WHOLE_TABLE, "totals", False, message)

    def empty_rows(self) -> Iterator[Change]:
        """If some column was always filled, training had no such row."""
        if (empty := self.tally.empty_rows) and 0 in self.profile.gaps.values():
            message = (
                f"No column that the model reads has a value in {counted(empty.count, 'row')}, "
                f"the first on {self._place(empty.line)}. The score of such a row means nothing."
            )
            yield Change(WHOLE_TABLE, "empty", empty.count >= _SERIOUS_RISE * self.rows, message)

    def decimal_marks(self) -> Iterator[Change]:
        for guess, (name, cell) in self.tally.guesses.items():
            if doubt := guess.doubt(self.tally.marks):
                advice = ask_for_decimal() if self.source.table else "Give numbers, and not text."
                example = f"{quoted(cell.example)} on {self._place(cell.line)}"
                message = f"Column {quoted(name)} has {example}; {doubt}. {advice}"
                yield Change(name, "decimal", True, message)

    def strays(self) -> Iterator[Change]:
        for name, cells in self.tally.strays.items():
            if cells.line != self.totals_line:
                message = (
                    f"Column {quoted(name)} has {counted(cells.count, 'cell')} that cannot be "
                    f"read, such as {quoted(cells.example)} on {self._place(cells.line)}; taken "
                    "as missing."
                )
                yield Change(name, "unreadable", cells.count >= _SERIOUS_RISE * self.rows, message)

    def gaps(self, name: str) -> Iterator[Change]:
        strays = self.tally.strays.get(name)
        count, trained = (
            self.tally.gaps[name] - (strays.count if strays else 0),
            self.profile.gaps[name],
        )
        rise = count / self.rows - trained / self.profile.rows
        moved, _ = self._largest_shift([count], self.rows, [trained], self.profile.rows)
        if moved or self._rose(count, self.rows, trained, self.profile.rows):
            message = (
                f"Column {quoted(name)} is empty in {_share(count, self.rows)}, against "
                f"{_percent(trained / self.profile.rows)} in training."
            )
            yield Change(name, "gaps", rise >= _SERIOUS_RISE or rise <= -_SERIOUS_SHIFT, message)

    def levels(self, category: LevelProfile) -> Iterator[Change]:
        name, tally = category.name, self.tally.levels[category.name]
        rows = self.rows - self.tally.gaps[name]
        trained_rows = self.profile.rows - self.profile.gaps.get(name, 0)
        novel = min(category.novel, trained_rows)
        if not rows or not trained_rows:
            return
        if self._rose(tally.unknown, rows, novel, trained_rows):
            share, usual = tally.unknown / rows, novel / trained_rows
            message = (
                f"Column {quoted(name)} has levels not seen{'' if category.complete else ' often'} "
                f"in training, such as {listed(tally.examples)}, in "
                f"{_share(tally.unknown, self.rows)}."
            ) + f" About {_percent(usual)} would be usual." * bool(novel and len(category.counts))
            serious = share - usual >= _SERIOUS_RISE or 2 * (1 - share) < 1 - usual
            yield Change(name, "unseen", serious, message)
        elif len(category.counts):
            shares, before = tally.counts / rows, category.counts / trained_rows
            shift, j = self._largest_shift(tally.counts, rows, category.counts, trained_rows)
            if shift:
                level = self.parsed.spelling(name, category.levels[j])
                message = (
                    f"Column {quoted(name)} has changed: {quoted(level)} is "
                    f"{_percent(shares[j])} of its values, against {_percent(before[j])} in "
                    "training."
                )
                yield Change(name, "distribution", shift >= _SERIOUS_SHIFT, message)

    def text(self, text: TextProfile) -> Iterator[Change]:
        name, tally = text.name, self.tally.texts[text.name]
        rows, trained_rows = self.rows - self.tally.gaps[name], text.at_most[-1]
        if not rows or not trained_rows:
            return
        shift, cut = self._largest_shift(tally.at_most, rows, text.at_most, trained_rows)
        if shift:
            share, before = tally.at_most[cut] / rows, text.at_most[cut] / trained_rows
            side, shares = _rarer_side(share, before)
            message = (
                f"Column {quoted(name)} has {'shorter' if share > before else 'longer'} texts: the "
                f"length of {shares[0]} is {side} {counted(int(text.lengths[cut]), 'character')}, "
                f"against {shares[1]} in training."
            )
            yield Change(name, "length", shift >= _SERIOUS_SHIFT, message)
        known = set(text.words)
        new = [word for word, _ in tally.words.most_common(len(known) + _MANY) if word not in known]
        words = [*text.words, *new]
        counts = np.array([tally.words[word] for word in words])
        bounds = np.minimum(counts[len(known) :] * trained_rows / rows, text.others)
        trained = np.append(text.counts, bounds)
        shift, j = self._largest_shift(counts, rows, trained, trained_rows)
        if shift:
            at_most = "at most " * (j >= len(known) and text.others > 0)
            message = (
                f"Column {quoted(name)} has other words: {quoted(words[j])} is in "
                f"{_percent(counts[j] / rows)} of its texts, against "
                f"{at_most}{_percent(trained[j] / trained_rows)} in training."
            )
            yield Change(name, "words", shift >= _SERIOUS_SHIFT, message)

    def number(self, j: int) -> Iterator[Change]:
        numbers = self.profile.numbers
        name, tally = numbers.names[j], self.tally.numbers[numbers.names[j]]
        if not tally.present:
            return
        rows, trained_rows = tally.present, float(numbers.most[j, -1])
        # Of the counts that the profile allows, the nearest.
        trained = np.clip(tally.at_most * trained_rows / rows, numbers.fewest[j], numbers.most[j])
        shift, cut = self._largest_shift(tally.at_most, rows, trained, trained_rows)
        ratio = _scale_ratio(tally.quartiles, numbers.summaries[j, 1:4]) if shift else None
        if ratio:
            size = (
                f"{ratio:,.3g} times as large as" if ratio > 1 else f"1/{1 / ratio:,.3g} of those"
            )
            message = (
                f"Column {quoted(name)} has values about {size} in training: its median is "
                f"{tally.quartiles[1]:.6g}, against {numbers.summaries[j, 2]:.6g}. Has its unit "
                "changed?"
            )
            yield Change(name, "scale", True, message)
            return
        outside = list(self._outside(j, tally, trained_rows))
        yield from outside
        if shift >= _SHIFT or (shift and not outside):
            limit = numbers.cuts[j, cut] if cut else numbers.summaries[j, 0]
            side, shares = _rarer_side(tally.at_most[cut] / rows, trained[cut] / trained_rows)
            message = (
                f"Column {quoted(name)} has changed: {shares[0]} of its values are "
                f"{side if cut else 'below'} {limit:.5g}, against {shares[1]} in training."
            )
            yield Change(name, "distribution", shift >= _SERIOUS_SHIFT, message)

    def _outside(self, j: int, tally: NumberTally, trained_rows: float) -> Iterator[Change]:
        """Values far past the training range, or more past it than chance would put there."""
        if not len(tally.outside):
            return
        numbers = self.profile.numbers
        name, (low, _, median, _, high) = numbers.names[j], numbers.summaries[j]
        count = int(tally.at_most[0] + tally.present - tally.at_most[-1])
        named = tally.lines != self.totals_line
        if not self._rose(count, tally.present, 2, max(trained_rows, 2)):
            new_extremes = 2 * len(numbers.names) * tally.present / trained_rows  # to be expected
            depth = max(math.log(new_extremes / _FAR_CHANCE), 1.0)
            scales, shapes = numbers.tails[j].T
            with np.errstate(over="ignore", invalid="ignore"):
                reach = scales * depth * exprel(shapes * depth)
                nearest = np.array([median - low, high - median])
                below, above = np.clip(reach, nearest, _FARTHEST * (high - low))
            named &= (tally.outside < low - below) | (tally.outside > high + above)
            count = int(named.sum())
        if named.any():
            values, lines = tally.outside[named], tally.lines[named]
            shown = np.sort(np.argsort(-np.abs(values / 2 - median / 2), kind="stable")[:5])
            cells = ", ".join(f"{values[i]:.7g} on {self._place(lines[i])}" for i in shown)
            message = (
                f"Column {quoted(name)} has {counted(count, 'value')} outside its training range "
                f"of {low:.6g} to {high:.6g}{', such as' if count > len(shown) else ':'} {cells}. "
                "The model has seen no such rows, so their scores may be wrong."
            )
            yield Change(name, "range", count >= _SERIOUS_RISE * self.rows, message)

    def _rose(self, count: int, rows: int, trained: float, trained_rows: float) -> bool:
        share, before = count / rows, trained / trained_rows
        is_large = share - before >= _RISE
        if not (is_large or share >= max(_RARE_RATIO * before, _LEAST_SHARE)):
            return False
        needed = _EVIDENCE_IF_NEVER_SEEN if is_large and not trained else self.needed
        return bool(evidence(count, rows, trained, trained_rows) > needed)

    def _largest_shift(
        self, counts: Any, rows: int, trained: Any, trained_rows: float
    ) -> tuple[float, int]:
        """The largest significant difference between two lists of shares, or 0; and its place."""
        if rows < _ROWS_FOR_SHAPE or not len(counts):
            return 0.0, 0
        counts, trained = np.asarray(counts), np.asarray(trained)
        shares, before = counts / rows, trained / trained_rows
        shifts = np.abs(shares - before)
        # The smaller of the two shares, or of their complements, for the ratio test of rare values.
        low = np.minimum(np.minimum(shares, before), 1 - np.maximum(shares, before))
        is_many = len(counts) > _MANY
        least = _LEAST_SHARE_OF_MANY if is_many else _LEAST_SHARE
        matters = (shifts >= _SHIFT) | (low + shifts >= np.maximum(_RARE_RATIO * low, least))
        if not matters.any():
            return 0.0, 0
        needed = self.needed + math.log(len(counts) / _MANY) * is_many
        shifts *= matters & (evidence(counts, rows, trained, trained_rows) > needed)
        return float(shifts.max()), int(shifts.argmax())

    def _place(self, line: int) -> str:
        return self.source.place_of(line)


def _scale_ratio(quartiles: np.ndarray, trained: np.ndarray) -> float | None:
    """The factor by which the quartiles all seem to be multiplied, if it is far from 1.

    Another unit multiplies their spread too, which a shift leaves as it was.
    """
    known = ~np.isnan(trained)
    size, trained_size = np.abs(quartiles[known]).sum(), np.abs(trained[known]).sum()
    if not size or not trained_size:
        return None
    ratio = float(size / trained_size)
    fits = np.abs(quartiles[known] - ratio * trained[known]).sum() < 0.4 * size
    if (trained_spread := trained[2] - trained[0]) > 0:
        stretch = (quartiles[2] - quartiles[0]) / trained_spread
        fits &= stretch > 0 and abs(math.log(stretch / ratio)) < abs(math.log(ratio)) / 2
    return ratio if fits and max(ratio, 1 / ratio) > _OTHER_SCALE else None


def _rarer_side(share: float, before: float) -> tuple[str, list[str]]:
    """Word two cumulative shares as "at most", or as "above" if both are over 75%."""
    if min(share, before) > 0.75:
        return "above", [_percent(1 - share), _percent(1 - before)]
    return "at most", [_percent(share), _percent(before)]


def _share(count: int, rows: int) -> str:
    if count == rows:
        return "the one row" if rows == 1 else f"all {rows:,} rows"
    return f"{count:,} of {counted(rows, 'row')} ({_percent(count / rows)})"


def _percent(share: float) -> str:
    share = round(share, 9)  # Weighted counts are rounded.
    if 0 < share < 0.001:
        return f"{100 * share:.1g}%" if share >= 1e-6 else "under 0.0001%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"
