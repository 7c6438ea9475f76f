"""Counts of later rows, gathered batch by batch in bounded memory."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skewsvm.tables.batch import Batch
from skewsvm.tables.parsed import Coded, Guess, Oddity, Parsed, as_coded, gap_mask
from skewsvm.tables.profile import LevelProfile, Profile, TextProfile, text_lengths, word_counts

_MOST_KEPT = 1_000
_MOST_WORDS = 5_000


@dataclass
class Sighting:
    """How many cells were odd in one way, and the first of them."""

    count: int
    example: Any
    line: int


@dataclass
class NumberTally:
    at_most: np.ndarray  # how many values were at most each of the profile's cuts
    present: int = 0
    quartile_sums: np.ndarray = field(default_factory=lambda: np.zeros(3))
    # The values farthest outside the training range, and where they were.
    outside: np.ndarray = field(default_factory=lambda: np.zeros(0))
    lines: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def quartiles(self) -> np.ndarray:
        """Exact for one batch, and else the mean of the batches'."""
        return self.quartile_sums / self.present

    def add(self, values: np.ndarray, cuts: np.ndarray, lines: np.ndarray) -> None:
        ordered = np.sort(values)  # NaN goes last
        present = int(ordered.searchsorted(np.inf))
        if not present:
            return
        self.present += present
        self.at_most += ordered.searchsorted(cuts, "right")
        self.quartile_sums += present * ordered[np.arange(1, 4) * (present - 1) // 4]
        if ordered[0] <= cuts[0] or ordered[present - 1] > cuts[-1]:
            rows = np.flatnonzero((values <= cuts[0]) | (values > cuts[-1]))
            outside, lines = (
                np.append(self.outside, values[rows]),
                np.append(self.lines, lines[rows]),
            )
            nearness = np.minimum(outside - cuts[0], cuts[-1] - outside)
            kept = np.sort(np.argsort(nearness, kind="stable")[:_MOST_KEPT])
            self.outside, self.lines = outside[kept], lines[kept]


@dataclass
class LevelTally:
    counts: np.ndarray  # of each level in the profile
    unknown: int = 0
    examples: dict[str, None] = field(default_factory=dict)


@dataclass
class TextTally:
    at_most: np.ndarray  # how many texts were at most each of the profile's lengths
    words: Counter[str] = field(default_factory=Counter)  # the profile's, and the commonest others

    def add(self, texts: Coded, profile: TextProfile) -> None:
        self.at_most += np.sort(text_lengths(texts)).searchsorted(profile.lengths, "right")
        self.words.update(word_counts(texts))
        if len(self.words) > 2 * _MOST_WORDS:
            known = {word: self.words[word] for word in profile.words}
            self.words = Counter(dict(self.words.most_common(_MOST_WORDS)) | known)


class Tally:
    """What `find_changes` needs to know."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.rows = 0
        self.gaps: Counter[str] = Counter()  # missing and unparsable cells
        self.empty_rows: Sighting | None = None
        self.strays: dict[str, Sighting] = {}
        self.guesses: dict[Guess, tuple[str, Sighting]] = {}
        self.marks: set[str] = set()
        width = profile.numbers.cuts.shape[1]
        self.numbers: dict[str, NumberTally] = defaultdict(
            lambda: NumberTally(np.zeros(width, int))
        )
        self.levels = {c.name: LevelTally(np.zeros(len(c.levels), int)) for c in profile.categories}
        self.texts = {t.name: TextTally(np.zeros(len(t.lengths), int)) for t in profile.texts}
        self.sums: Any = 0.0  # of each row of `Parsed.numbers`
        self.present: Any = 0  # how many numbers each of those adds up
        self.last: tuple[Batch, Parsed] | None = None

    def add(self, rows: Batch, parsed: Parsed) -> None:
        if not rows.height:
            return
        self.rows += rows.height
        self.last, lines, profile = (rows, parsed), rows.lines, self.profile
        missing = np.isnan(parsed.numbers)
        self.present += rows.height - missing.sum(axis=1)
        with np.errstate(over="ignore", invalid="ignore"):
            self.sums += parsed.numbers.sum(axis=1, where=~missing)
            for name, cuts in zip(profile.numbers.names, profile.numbers.cuts, strict=True):
                self.numbers[name].add(np.asarray(parsed.columns[name]), cuts, lines)
        is_empty = np.ones(rows.height, bool)
        for name, values in parsed.columns.items():
            is_gap = gap_mask(values)
            self.gaps[name] += int(np.count_nonzero(is_gap))
            is_empty &= is_gap
        if is_empty.any():
            self.empty_rows = self.empty_rows or Sighting(0, None, int(lines[is_empty.argmax()]))
            self.empty_rows.count += int(is_empty.sum())
        for category in profile.categories:
            self._add_levels(category, parsed)
        for text in profile.texts:
            self.texts[text.name].add(as_coded(parsed.columns[text.name]), text)
        for name, oddity in parsed.strays.items():
            self.strays.setdefault(name, _first(oddity, lines)).count += len(oddity.rows)
        for guess, (name, oddity) in parsed.guesses.items():
            self.guesses.setdefault(guess, (name, _first(oddity, lines)))
        self.marks |= parsed.marks

    def _add_levels(self, category: LevelProfile, parsed: Parsed) -> None:
        values = parsed.columns[category.name]
        if isinstance(values, Coded):
            keys = values.distinct.values.tolist()
            counts = np.bincount(values.codes, minlength=len(keys)).tolist()
        else:
            keys, counts = values.tolist(), [1] * len(values)
        tally = self.levels[category.name]
        for key, count in zip(keys, counts, strict=True):
            if (position := category.positions.get(key)) is not None:
                tally.counts[position] += count
            elif key is not None and count:
                tally.unknown += count
                if len(tally.examples) < 3:
                    tally.examples[parsed.spelling(category.name, key)] = None


def _first(oddity: Oddity, lines: np.ndarray) -> Sighting:
    return Sighting(0, oddity.example, int(lines[oddity.rows[0]]))
