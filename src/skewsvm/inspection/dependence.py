"""Which way a column acts: the log-odds as its value changes and the other columns stay."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from skewsvm.core.arrays import Floats, Indices
from skewsvm.inspection.explainer import Explainer
from skewsvm.results.comparison import Effect, EffectPoint
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.factors import DATE_PARTS, DAY, DatePart
from skewsvm.tables.words import words_of

_MOST_ROWS = 20_000
_CURVE_POINTS, _TRIMMED_SHARE = 21, 0.02
_LEVELS_TRIED, _SHOWN_AT_EACH_END = 60, 4
# A level, word or part of a date that fewer rows hold says little about the model.
_FEWEST_ROWS = 5
# Dates and texts are averaged over many training rows, so each meets fewer background rows.
_AVERAGED_ROWS, _FEWER_BACKGROUND_ROWS = 1500, 6
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_PART_NAMES: dict[str, Callable[[int], str]] = {
    "hour": "{}:00".format,
    "weekday": _WEEKDAYS.__getitem__,
    "day": lambda day: str(day + 1),
    "month": _MONTHS.__getitem__,
}

#: For some training rows, the effect of their values in one column.
_Probe = Callable[..., Floats]
_Points = list[EffectPoint]


class _Traced(NamedTuple):
    points: _Points
    part: str | None = None
    more: int = 0


def column_effects(
    explainer: Explainer, dataset: Dataset, kinds: dict[str, str], names: Sequence[str]
) -> list[Effect]:
    """For each of `names`, among the model's columns, which `kinds` lists in order."""
    drawn = np.random.RandomState(0).permutation(len(dataset.labels))[:_MOST_ROWS]
    table, effects = dataset.samples.X[drawn], []

    def probe(name: str, rows: Indices, most: int | None = None) -> Floats:
        return explainer.dependence(table[rows], list(kinds).index(name), most)

    for name in names:
        written, values = dataset.features[name].gather(drawn), table.columns[name]
        points, part, more = _TRACERS[kinds[name]](partial(probe, name), values, written)
        gaps = written.is_null().arg_true().to_numpy()
        missing = float(probe(name, gaps[:1])[0]) if len(gaps) >= _FEWEST_ROWS else None
        if points:
            effects.append(
                Effect(
                    column=name,
                    kind=kinds[name],
                    part=part,
                    points=points,
                    more=more,
                    missing=missing,
                )
            )
    return effects


def _points(values: Any, log_odds: Any) -> _Points:
    pairs = zip(values, log_odds, strict=True)
    return [EffectPoint(value=value, log_odds=float(effect)) for value, effect in pairs]


def _trace_number(probe: _Probe, values: Floats, written: pl.Series) -> _Traced:
    rows = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(rows):
        return _Traced([])
    shares = np.linspace(_TRIMMED_SHARE, 1 - _TRIMMED_SHARE, _CURVE_POINTS)
    firsts = rows[np.unique(values[rows], return_index=True)[1]]
    picked = rows[np.rint(shares * (len(rows) - 1)).astype(int)]
    if len(np.unique(values[picked])) < 3:  # nearly all rows share a value or two
        picked = firsts[np.rint(shares * (len(firsts) - 1)).astype(int)]
    distinct, first = np.unique(values[picked], return_index=True)
    return _Traced(_points(distinct.tolist(), probe(picked[first])))


def _trace_category(probe: _Probe, values: Any, written: pl.Series) -> _Traced:
    rows = written.is_not_null().arg_true().to_numpy()
    _, first, counts = np.unique(values.codes[rows], return_index=True, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_LEVELS_TRIED]
    picked = rows[first[common[counts[common] >= _FEWEST_ROWS]]]
    if not len(picked):
        return _Traced([])
    effects = probe(picked)
    return _extremes(_points(written.gather(picked).cast(pl.String), effects), effects)


def _trace_text(probe: _Probe, values: Any, written: pl.Series) -> _Traced:
    """A word's effect is the mean of the texts that hold it."""
    rows = np.arange(min(len(written), _AVERAGED_ROWS))
    by_word = defaultdict(list)
    for text, effect in zip(written[: len(rows)], probe(rows, _FEWER_BACKGROUND_ROWS), strict=True):
        for word in dict.fromkeys(words_of(text or "")):
            by_word[word].append(effect)
    common = {word: effects for word, effects in by_word.items() if len(effects) >= _FEWEST_ROWS}
    # Ranked as if each word were also in a few texts of no effect, so that frequent words lead.
    ranks = [sum(effects) / (len(effects) + 4 * _FEWEST_ROWS) for effects in common.values()]
    return _extremes(_points(common, map(np.mean, common.values())), np.array(ranks))


def _trace_date(probe: _Probe, values: Floats, written: pl.Series) -> _Traced:
    """By whichever accounts for most of the effect: a part of the date, or the passing of time."""
    rows = np.flatnonzero(~np.isnan(values))[:_AVERAGED_ROWS]
    if not len(rows):
        return _Traced([])
    seconds, effects = values[rows], probe(rows, _FEWER_BACKGROUND_ROWS)
    starts = np.unique(np.quantile(seconds, np.arange(12) / 12, method="lower"))
    unit = "D" if np.ptp(seconds) > 12 * DAY else "m"
    moments = np.datetime_as_string(starts.astype("M8[s]"), unit).tolist()  # type: ignore[call-overload]
    ways = {None: (starts.searchsorted(seconds, "right") - 1, moments.__getitem__)} | {
        part: (DatePart("", part).codes({"": seconds}), _PART_NAMES[part]) for part in DATE_PARTS
    }
    traced = []
    for part, (codes, name_of) in ways.items():
        found, positions, counts = np.unique(codes, return_inverse=True, return_counts=True)
        means = np.bincount(positions, effects) / counts
        # A part must be clearly better than the passing of time, which a single year mimics.
        spread = means[positions].var() * (1.1 if part is None else 1.0)
        sure = counts >= _FEWEST_ROWS
        points = _points(map(name_of, found[sure].tolist()), means[sure])
        traced.append((spread, _Traced(points, part)))
    return max(traced, key=lambda way: way[0])[1]


def _extremes(points: _Points, ranks: Floats) -> _Traced:
    """Those that rank highest and lowest, from the riskiest to the safest."""
    order = np.argsort(-ranks, kind="stable").tolist()
    del order[_SHOWN_AT_EACH_END:-_SHOWN_AT_EACH_END]
    shown = sorted((points[j] for j in order), key=lambda point: -point["log_odds"])
    return _Traced(shown, more=len(points) - len(shown))


_TRACERS: dict[str, Callable[..., _Traced]] = {
    "number": _trace_number,
    "category": _trace_category,
    "date": _trace_date,
    "free text": _trace_text,
}
