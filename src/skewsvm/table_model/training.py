"""Tuning one method on a data set, and fitting it on all rows."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skewsvm.core.compiler import seconds_compiling
from skewsvm.core.threads import budget
from skewsvm.errors import InputError, SkewSVMWarning, TooFewRows, TooFewToTrain, option
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.samples import Samples
from skewsvm.model_selection.settings import TuningSettings
from skewsvm.model_selection.splits import Split, make_folds
from skewsvm.model_selection.tuner import Tuned, tune
from skewsvm.table_model.plan import MethodPlan
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.directions import directions_of
from skewsvm.tables.encoder import TableEncoder, inner_encoder

# The rest of a time budget is for saving.
_FITTING_SHARE = 0.95
_TOLERATED_OVERRUN = 1.05
_NOTABLE_COMPILING = 0.1  # of the time taken


@contextmanager
def quiet_fits() -> Iterator[None]:
    """Silence what a search sets right, such as a model whose own boundary flags nothing."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SkewSVMWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


@contextmanager
def naming_classes(dataset: Dataset) -> Iterator[None]:
    """Restate a fold's lack of rows with the user's own labels and counts."""
    try:
        yield
    except TooFewToTrain as error:
        raise error.in_a_fold(dataset.classes, np.bincount(dataset.samples.y).tolist()) from None


def inner_splits(samples: Samples, settings: TuningSettings, labels: Any = None) -> list[Split]:
    """Rows that all share one time have no order to respect. A refusal names `labels`, if given."""
    times = samples.times
    gap = samples.label_delay
    times = None if times is None or (times.min() == times.max() and not gap) else times
    y = samples.y if labels is None else labels
    return make_folds(
        y, settings.inner_folds, groups=samples.groups, times=times, gap=gap, seed=settings.seed
    )


def encoded_folds(samples: Samples, settings: TuningSettings) -> InnerFolds:
    encoder = inner_encoder(settings.seed)
    return InnerFolds(samples, encoder, inner_splits(samples, settings), settings.seed)


def train(
    dataset: Dataset,
    plan: MethodPlan,
    settings: TuningSettings,
    started: float,
    exact_rows: float = math.inf,
) -> tuple[TableEncoder, Tuned]:
    """A time budget counts from `started`, a `time.monotonic()` value."""
    samples, seconds = dataset.samples, settings.time_budget
    plan.check_size(min(len(samples), exact_rows))
    if directions_of(dataset.columns) and not plan.keeps_directions:
        raise InputError(
            f"{plan.name} cannot guarantee a direction. Use {option('method', repr('auto'))}, "
            "which can, or declare none."
        )
    settings.objective.goal.check_classes(samples.n_classes)
    try:
        folds = encoded_folds(samples, settings)
    except TooFewRows:
        inner_splits(samples, settings, dataset.labels)
        raise
    with budget(threads=settings.n_jobs), quiet_fits(), naming_classes(dataset):
        search = plan.search(folds.whole.X.shape[1], dataset.classes, settings.seed)
        if seconds is not None:
            seconds = max(0.0, _FITTING_SHARE * seconds - (time.monotonic() - started))
        tuned = tune(replace(search, exact_rows=exact_rows), folds, settings, seconds)
    notes = (*tuned.notes, *overrun_notes(settings, time.monotonic() - started))
    return folds.encoder, replace(tuned, params=plan.describe(tuned.params), notes=notes)


def overrun_notes(settings: TuningSettings, seconds: float) -> list[str]:
    """A note if work that took these seconds has passed its time budget."""
    if settings.time_budget is None or seconds <= _TOLERATED_OVERRUN * settings.time_budget:
        return []
    took = f"This took {seconds:.1f} s, over the time budget of {settings.time_budget:g} s"
    compiling = seconds_compiling(since=time.monotonic() - seconds)
    fits = "the smallest fits that give a model"
    once = f"{compiling:.1f} s went to compiling for this processor, which later runs skip"
    if seconds - compiling <= _TOLERATED_OVERRUN * settings.time_budget:
        return [f"{took}: {once}."]
    if compiling >= _NOTABLE_COMPILING * seconds:
        return [f"{took}: {once}, and {fits} need the rest."]
    return [f"{took}: even {fits} need that long on these rows and classes."]
