"""A label delay as people write it: 90s, 61m, 24h, 7d, 2w, or a number."""

import math
import numbers
import re
from datetime import timedelta
from typing import Any

import numpy as np

from skewsvm.errors import InputError, option

#: The seconds in each unit of time.
UNITS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_WRITTEN = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))\s*([wdhms]?)")


def parse_delay(delay: Any, is_dated: bool) -> float:
    """A label delay in the units of the times: seconds if they are dates."""
    given = option("label-delay", repr(delay))
    if isinstance(delay, np.timedelta64):  # months and years have no fixed length
        is_fixed = np.datetime_data(delay.dtype)[0] not in ("M", "Y")
        delay = delay.astype("timedelta64[us]").item() if is_fixed else None
    if isinstance(delay, timedelta):
        amount, unit = delay.total_seconds(), "s"
    elif isinstance(delay, numbers.Real) and not isinstance(delay, bool):
        amount, unit = float(delay), ""
    elif isinstance(delay, str) and (match := _WRITTEN.fullmatch(delay.strip())):
        amount, unit = float(match[1]), match[2]
    else:
        forms = "90s, 61m (minutes), 24h, 7d or 2w" if is_dated else "a number, such as 3"
        raise InputError(f"{given} is not a span of time. Write it as {forms}.")
    if not 0 <= amount < math.inf:
        raise InputError(f"{given} must be finite, and 0 or more.")
    if is_dated and amount and not unit:
        raise InputError(f"{given} needs a unit, as the times are dates: s, m, h, d or w.")
    if unit and amount and not is_dated:
        raise InputError(f"{given} has a unit, but the times are plain numbers. Give a number.")
    return amount * UNITS.get(unit, 1)
