"""Flagging as many rows as can be worked through."""

import numpy as np

from skewsvm.errors import InputError, counted, option


class Shortlist:
    """The `places` highest scores of rows that come in batches."""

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
