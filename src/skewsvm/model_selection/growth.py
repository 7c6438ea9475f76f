"""The one loop that works against a clock: start small, and repeat on more rows while time allows.

So a usable result is always at hand, and the last attempt's time says how large the next may be.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from skewsvm.core.threads import OutOfTime, budget

_LEAST_GROWTH, _MOST_GROWTH = 1.3, 16.0
_NEARLY_ALL = 0.85
# An attempt is sized to use this share of the time left, as its cost is only a guess.
_CAUTION = 0.6


class Attempt(NamedTuple):
    result: Any
    rows: int
    seconds: float


def timed(attempt: Callable[[int], Any], rows: int) -> Attempt:
    start = time.monotonic()
    return Attempt(attempt(rows), rows, time.monotonic() - start)


def grow(
    attempt: Callable[[int], Any], last: Attempt, most: int, end: float, power: float = 2.0
) -> Attempt:
    """The largest `attempt(rows)` that ends by `end`, a `time.monotonic()` value; or else `last`.

    Time is taken to grow as rows to the `power`.
    """
    with suppress(OutOfTime), budget(deadline=end):
        while last.rows < most:
            room = _CAUTION * max(end - time.monotonic(), 0.0) / max(last.seconds, 1e-6)
            rows = int(last.rows * min(room ** (1 / power), _MOST_GROWTH))
            rows = most if rows > _NEARLY_ALL * most else rows
            if rows < min(most, _LEAST_GROWTH * last.rows):
                break
            last = timed(attempt, rows)
    return last
