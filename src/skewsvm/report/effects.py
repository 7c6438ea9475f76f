"""The small charts of which way each leading column acts."""

import math
from dataclasses import dataclass

import numpy as np

from skewsvm.history.events import format_span
from skewsvm.results.comparison import Effect

# From one gridline to the next, the odds grow by one of these factors.
_FACTORS = (1.1, 1.25, 1.5, 2, 3, 5, 10, 100, 1e4)
_MOST_GRIDLINES = 5
_CHARACTERS_PER_AXIS = 26
# Within this, which level or value comes first is mostly noise.
_SLIGHT = math.log(1.25)
_PART_TITLES = {"hour": "by hour", "weekday": "by weekday", "day": "by day of the month"}


@dataclass(frozen=True)
class EffectChart:
    """A curve has `ticks`, each a place from 0 to 100 and its text; without them it is bars."""

    effect: Effect
    caption: str
    ticks: list[tuple[float, str]]
    names: list[str]


def odds_text(log_odds: float) -> str:
    return "\N{MULTIPLICATION SIGN}" + _short(math.exp(min(max(log_odds, -50), 50)), digits=2)


def gridlines(effects: list[Effect]) -> tuple[float, ...]:
    """In log-odds; 0 is always among them."""
    values = [0.0, *(point["log_odds"] for effect in effects for point in effect["points"])]
    for step in (*map(math.log, _FACTORS), max(map(abs, values))):
        first, last = math.floor(min(values) / step), math.ceil(max(values) / step)
        if last - first < _MOST_GRIDLINES:
            break
    return tuple(step * k for k in range(first, max(last, first + 1) + 1))


def effect_chart(effect: Effect) -> EffectChart:
    points = effect["points"]
    names = [_value_text(point["value"], effect.get("unit")) for point in points]
    is_curve = effect["shape"] == "curve" and len(points) > 2
    if np.ptp([point["log_odds"] for point in points]) < _SLIGHT:
        caption = "Little effect in the saved model"
    else:
        caption = _course(effect, names) if is_curve else _listing(effect)
    if not is_curve:
        return EffectChart(effect, caption, [], names)
    count = int(np.clip(_CHARACTERS_PER_AXIS // (max(map(len, names)) + 1), 2, 5))
    shown = np.unique(np.linspace(0, len(points) - 1, count).round().astype(int))
    ticks = [(round(100 * j / (len(points) - 1), 2), names[j]) for j in shown]
    return EffectChart(effect, caption, ticks, names)


def _value_text(value: str | float, unit: str | None) -> str:
    if isinstance(value, str):
        return value
    if unit == "seconds":
        return format_span(value, is_dated=True)
    return f"{value:.0%}" if unit == "share" else _short(value, digits=4)


def _listing(effect: Effect) -> str:
    if effect["shape"] == "words":
        return "Texts that hold the word"
    if effect["more"]:
        return f"The riskiest and safest of {len(effect['points']) + effect['more']} common levels"
    return "From riskiest to safest" if effect["shape"] == "levels" else "For each value"


def _course(effect: Effect, names: list[str]) -> str:
    values = np.array([point["log_odds"] for point in effect["points"]])
    rise, low, high = values[-1] - values[0], int(values.argmin()), int(values.argmax())
    if effect["part"] is None and abs(rise) > 0.8 * np.ptp(values):
        verb = "Rises" if rise > 0 else "Falls"
        return f"{verb} from {odds_text(values[0])} to {odds_text(values[-1])}"
    course = f"Risk is highest at {names[high]} and lowest at {names[low]}"
    part = effect["part"]
    return f"{course}, {_PART_TITLES.get(part, f'by {part}')}" if part else course


def _short(value: float, digits: int) -> str:
    """So many significant digits, but a whole part is never rounded, and a year gets no comma."""
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    return f"{value:.{digits}g}"
