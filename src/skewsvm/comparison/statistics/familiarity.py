"""Warnings for a score that rests on meeting the same days or entities on both sides of a split.

A quick model is tested on shuffled rows, then with whole days or entities held out, and then in
time order. Each time it learns from two thirds of the rows, and figures that are compared are of
the same test rows. A lasting effect, such as a season's, survives the second test, and a slow drift
fails only the third; so a warning needs a fall in both.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skewsvm.comparison.statistics.when_and_who import When, Who, entities_in, times_in
from skewsvm.errors import option
from skewsvm.evaluation.periods import Clock
from skewsvm.methods.costs.dec import CostSensitiveSVC
from skewsvm.metrics.counts import roc_auc
from skewsvm.metrics.ranking import Area, Ranking
from skewsvm.model_selection.fitting import fit
from skewsvm.model_selection.samples import Samples, sample_indices
from skewsvm.report.words import joined
from skewsvm.results.comparison import Caution, Trial
from skewsvm.table_model.training import quiet_fits
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.encoder import inner_encoder

_MOST_ROWS, _SVM_ROWS = 20_000, 2_000
_FOLDS = 3
_FEWEST_RARE_ROWS = 5  # on either side of a split
# Short enough that other folds still show a season, and long enough to hold a bad week.
_BLOCKS = 60
_MOST_TRIED = 2
# A day or entity is tested only if its other rows' labels predict a row's with this ROC AUC.
_MEMORABLE = 0.55
# A fall counts if it is this much ROC AUC, and this share of the shuffled score's lead over 0.5.
_LEAST_FALL, _LEAST_SHARE = 0.03, 0.1
# Standard errors that a fall needs in the first test, and in the time-ordered one, which has fewer
# days to test on.
_SURE, _CONFIRMED = 2.5, 1.0


class Fall(NamedTuple):
    """The ROC AUC of the same rows, when shuffled and when kept apart."""

    shuffled: float
    apart: float
    error: float
    rows: int

    def is_clear(self, errors: float) -> bool:
        least = max(_LEAST_FALL, _LEAST_SHARE * (self.shuffled - 0.5), errors * self.error)
        return self.shuffled - max(self.apart, 0.5) >= least


def familiarity_in(dataset: Dataset) -> list[Caution]:
    """At most one warning. Nothing is fitted unless labels cluster by day or entity."""
    if dataset.times is not None or not dataset.kinds:
        return []
    rows = sample_indices(dataset.samples.y, _MOST_ROWS, seed=0)
    minor = []
    with quiet_fits():
        for caution in _cautions(dataset, rows):
            if caution["serious"]:
                return [caution]
            minor.append(caution)
    return minor[:1]


def _cautions(dataset: Dataset, rows: np.ndarray) -> Iterator[Caution]:
    times, entities = times_in(dataset, rows), list(entities_in(dataset, rows))
    if not (times or entities):
        return
    trials = _Trials(dataset.samples.take(rows))
    days = [_stretches(when.clock, len(rows)) for when in times]
    for place in trials.memorable(days):
        blocks = _stretches(times[place].clock, _BLOCKS)
        if (fall := trials.held_out(blocks)) and fall.is_clear(_SURE):
            later = trials.in_time_order(times[place].clock, days[place])
            if later and later.is_clear(_CONFIRMED):
                yield _same_times(times[place], later)
    if dataset.groups is not None:
        return
    for place in trials.memorable([who.codes for who in entities]):
        who = entities[place]
        if not ((fall := trials.held_out(who.codes)) and fall.is_clear(_SURE)):
            continue
        # A lasting effect of an entity is fair to learn, since it holds for its later rows.
        later = trials.in_time_order(times[0].clock, who.codes) if times else None
        if later is None:
            yield _same_entities(who, fall, who.is_sure)
        elif later.is_clear(_SURE):
            yield _same_entities_later(who, times[0], later)
        elif who.is_sure:
            yield _same_entities(who, fall, serious=False)


def _stretches(clock: Clock, count: int) -> np.ndarray:
    """Each row's block of time, in order. A row without a time has one to itself."""
    known = np.isfinite(clock.times)
    blocks = len(known) + np.arange(len(known))
    count = min(count, max(_BLOCKS, len(known) // 5))
    blocks[known] = Clock(clock.times[known], clock.is_dated).blocks(count)
    return blocks


class _Trials:
    """An untuned, cost-balanced SVM on the encoded rows, for all classes against the commonest."""

    def __init__(self, samples: Samples) -> None:
        self.hit = samples.y != 0
        self.samples = Samples(samples.X, self.hit.astype(int), samples.weight)
        self.mass = np.ones(len(samples)) if samples.weight is None else samples.weight
        self.groups = np.arange(len(samples)) if samples.groups is None else samples.groups

    def memorable(self, groupings: list[np.ndarray]) -> list[int]:
        """The positions of the groupings whose other rows best predict a row's label."""
        told = []
        for units in groupings:
            rows, hits = (np.bincount(units, counted)[units] for counted in (None, self.hit))
            base = self.hit.mean()
            told.append(roc_auc(self.hit, (hits - self.hit - base * (rows - 1)) / rows))
        return [k for k in np.argsort(told)[::-1][:_MOST_TRIED] if told[k] >= _MEMORABLE]

    def held_out(self, units: np.ndarray) -> Fall | None:
        return self._fall(self._cross_validated(_dealt(units)), units)

    def in_time_order(self, clock: Clock, units: np.ndarray) -> Fall | None:
        times = clock.times
        cut = np.nanquantile(times, 1 - 1 / _FOLDS, method="lower")
        cut = min(cut, times[times < np.nanmax(times)].max(initial=-np.inf))
        return self._fall(self._scores(times <= cut, times > cut), units)

    @cached_property
    def _shuffled(self) -> np.ndarray:
        """As the comparison splits them: groups, if there are any, stay together."""
        _, groups = np.unique(self.groups, return_inverse=True)
        order = np.random.default_rng(0).permutation(groups.max() + 1)
        return self._cross_validated(order[groups] % _FOLDS)

    def _cross_validated(self, folds: np.ndarray) -> np.ndarray:
        scores = [self._scores(folds != fold, folds == fold) for fold in range(_FOLDS)]
        return np.choose(folds, scores)

    def _scores(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """NaN for the rows that are not tested, which is all if there are too few."""
        scores = np.full(len(test), np.nan)
        if not (test.any() and self._has_enough(train)):
            return scores
        encoder, learned = inner_encoder(), self.samples.take(np.flatnonzero(train))
        learned = learned.with_rows(fit(encoder, learned, "fit_transform"))
        model = fit(CostSensitiveSVC(), learned.take(sample_indices(learned.y, _SVM_ROWS, 0)))
        scores[test] = model.decision_function(encoder.transform(self.samples.X[test]))
        return scores

    def _has_enough(self, rows: np.ndarray) -> bool:
        return bool(np.bincount(self.hit[rows], minlength=2).min() >= _FEWEST_RARE_ROWS)

    def _fall(self, apart: np.ndarray, units: np.ndarray) -> Fall | None:
        """Its standard error is DeLong's for a paired difference, summed by unit."""
        rows = ~np.isnan(apart + self._shuffled)
        if not self._has_enough(rows):
            return None

        def area(scores: np.ndarray) -> Area:
            everything = [np.arange(rows.sum())]
            return Ranking(self.hit[rows], scores[rows], self.mass[rows], everything).roc_auc()

        before, after = area(self._shuffled), area(apart)
        sums = np.bincount(units[rows], before.influence - after.influence)
        return Fall(before.value, after.value, float(np.sqrt(sums @ sums)), int(rows.sum()))


def _dealt(units: np.ndarray) -> np.ndarray:
    """Each row's fold. Neighbouring units go to different folds, in no order that repeats."""
    _, places = np.unique(units, return_inverse=True)
    rounds = np.tile(range(_FOLDS), (places.max() // _FOLDS + 1, 1))
    return np.random.default_rng(0).permuted(rounds, axis=1).ravel()[places]


def _time_option(when: When) -> str:
    return option("time", repr(",".join(when.columns)))


def _in_time_order(fall: Fall) -> str:
    return (
        f"In a quick trial, an untuned SVM scored the same {fall.rows:,} late rows at a ROC AUC of "
        f"{fall.shuffled:.2f} after learning from shuffled rows, but {fall.apart:.2f} in time "
        "order, after learning from earlier ones."
    )


def _trial(fall: Fall, split: str) -> Trial:
    return Trial(split=split, rows=fall.rows, shuffled=fall.shuffled, apart=fall.apart)


def _same_times(when: When, fall: Fall) -> Caution:
    what = "days" if when.clock.is_dated else "times"
    message = (
        f"The score rests on seeing the same {what}, by {joined(list(map(quoted, when.columns)))}, "
        f"in both training and test rows. {_in_time_order(fall)} To be tested on the future, give "
        f"{_time_option(when)}."
    )
    column, trial = ",".join(when.columns), _trial(fall, "time")
    return Caution(kind="same-times", column=column, message=message, serious=True, trial=trial)


def _rests_on(who: Who) -> str:
    return (
        f"The score rests on seeing the same values of {quoted(who.column)} in both training and "
        "test rows."
    )


def _same_entities_later(who: Who, when: When, fall: Fall) -> Caution:
    message = (
        f"{_rests_on(who)} {_in_time_order(fall)} To be tested on the future, and to learn from "
        f"each one's past, give {_time_option(when)} and {option('entity', repr(who.column))}."
    )
    trial = _trial(fall, "time")
    return Caution(
        kind="same-entities", column=who.column, message=message, serious=True, trial=trial
    )


def _same_entities(who: Who, fall: Fall, serious: bool) -> Caution:
    message = (
        f"{_rests_on(who)} In a quick trial, an untuned SVM scored {fall.rows:,} rows at a ROC AUC "
        f"of {fall.shuffled:.2f} when they were shuffled, but {fall.apart:.2f} when their values "
        f"were new to it. If the rows to be scored will have new ones, give "
        f"{option('group', repr(who.column))}."
    )
    trial = _trial(fall, "grouped")
    return Caution(
        kind="same-entities", column=who.column, message=message, serious=serious, trial=trial
    )
