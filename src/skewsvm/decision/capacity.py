"""Flagging as many rows as can be worked through, or as are worth it."""

import numpy as np

from skewsvm.errors import InputError, counted, option


def top_rows(priorities: np.ndarray, places: int, periods: np.ndarray) -> np.ndarray:
    """Whether each row is among the `places` highest of its period. In a tie, the earlier is."""
    order = np.lexsort((-priorities, periods))
    ranks = np.arange(len(order)) - periods[order].searchsorted(periods[order])
    flags = np.zeros(len(order), bool)
    flags[order[ranks < min(places, len(order))]] = True
    return flags


def worth_flagging(probabilities: np.ndarray, amounts: np.ndarray, unit_cost: float) -> np.ndarray:
    """Where passing a row is expected to cost more than flagging it, which is Bayes' rule.

    A miss costs `unit_cost` false alarms for each unit of its amount.
    """
    return unit_cost * amounts * probabilities > 1 - probabilities


class Worklist:
    """`top_rows` for rows that come in batches. It keeps only those that have a place so far."""

    def __init__(self, places: int) -> None:
        self._places, self._seen = places, 0
        self._priorities, self._periods = np.zeros(0), np.zeros(0)
        self._rows = np.zeros(0, int)  # rising

    def add(self, priorities: np.ndarray, periods: np.ndarray) -> None:
        rows = np.append(self._rows, self._seen + np.arange(len(periods)))
        self._seen += len(periods)
        priorities = np.append(self._priorities, priorities)
        periods = np.append(self._periods, periods)
        kept = top_rows(priorities, self._places, periods)
        self._rows, self._priorities, self._periods = rows[kept], priorities[kept], periods[kept]

    def flags(self, start: int, count: int) -> np.ndarray:
        """For so many rows from this position on, once all have been added."""
        first, last = self._rows.searchsorted([start, start + count])
        return np.bincount(self._rows[first:last] - start, minlength=count) > 0


class Shortlist:
    """The threshold that flags the `places` highest scores of rows that come in batches."""

    def __init__(self, places: int) -> None:
        self.places = places
        self._highest = np.zeros(0)  # falling, with the first score that gets no place
        self._tied = 0  # the rows seen whose score is the last of those

    def add(self, scores: np.ndarray) -> None:
        if not len(scores):
            return
        before = self._highest
        self._highest = -np.sort(-np.concatenate([before, scores]))[: self.places + 1]
        last = self._highest[-1]
        earlier = self._tied if len(before) and before[-1] == last else (before == last).sum()
        self._tied = int(earlier + (scores == last).sum())

    @property
    def has_rows(self) -> bool:
        return bool(len(self._highest))

    @property
    def threshold(self) -> float:
        """The score halfway between the last row that has a place and the next."""
        if not self.has_rows:
            raise InputError(f"{option('top', self.places)} was given no rows to rank.")
        if len(self._highest) <= self.places:
            return float(np.nextafter(self._highest.min(initial=np.inf), -np.inf))
        above, below = self._highest[max(self.places - 1, 0)], self._highest[-1]
        middle = (above + below) / 2
        return float(middle if middle < above else below)

    @property
    def contested(self) -> int:
        """The places for which rows tie. No threshold can fill them."""
        return int((self._highest[: self.places] == self.threshold).sum()) if self.has_rows else 0

    def describe_tie(self) -> str:
        return f"{self._tied:,} rows tie for the last {counted(self.contested, 'place')}"
