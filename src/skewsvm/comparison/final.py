"""Fitting one method on all rows, as a model that scores raw tables."""

import math
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skewsvm import registry
from skewsvm.comparison.contenders import Contender
from skewsvm.comparison.problem import number_classes
from skewsvm.comparison.rows import Rows
from skewsvm.comparison.running.schedule import Allowance
from skewsvm.comparison.settings import Settings
from skewsvm.comparison.tuning import Tuner
from skewsvm.core.threads import budget
from skewsvm.errors import SkewSVMWarning
from skewsvm.preprocessing.dataset import Dataset
from skewsvm.preprocessing.one_hot import Preprocessor
from skewsvm.results import Model
from skewsvm.scoring.goals import parse_goal
from skewsvm.scoring.splits import make_folds
from skewsvm.table_model.model import TableModel


@dataclass(frozen=True)
class Fitted:
    """``inner_confusion`` counts the out-of-fold rows that also chose parameters and threshold."""

    model: TableModel
    facts: Model
    inner_confusion: np.ndarray


@contextmanager
def quiet_fits() -> Iterator[None]:
    """Silence what a search sets right, such as a model whose own boundary flags nothing."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SkewSVMWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def fit_final(
    dataset: Dataset, contender: Contender, settings: Settings, allowance: Allowance
) -> Fitted:
    y, labels = number_classes(dataset)
    preprocessor = Preprocessor()
    rows = Rows(preprocessor.fit_transform(dataset.features), y, dataset.groups, dataset.times)
    tuned = Tuner(contender, rows, settings).run(allowance)
    model = TableModel.from_dataset(
        dataset, preprocessor, tuned.estimator, tuned.decision, method=contender.name, labels=labels
    )
    facts = Model(
        method=contender.name,
        params=tuned.params,
        rows=tuned.rows,
        threshold=model.threshold_,
        probability_threshold=tuned.decision.probability_threshold,
        notes=list(tuned.notes),
    )
    return Fitted(model, facts, np.array(tuned.inner_confusion))


def named_contender(method: str, params: Mapping[str, Any]) -> Contender:
    """Refuses an unknown method or parameter."""
    contender = Contender(registry.find(method).name, fixed=params, exact_rows=math.inf)
    contender.check()
    return contender


def fit_method(
    dataset: Dataset,
    method: str,
    params: Mapping[str, Any],
    settings: Settings,
    started: float | None = None,
) -> Fitted:
    """What ``skewsvm fit`` does: search what ``params`` leaves open, then fit on all rows.

    The method was asked for by name, so only a time budget makes it fit on a sample. The budget
    counts from ``started``, a ``time.monotonic()`` value.
    """
    started = time.monotonic() if started is None else started
    contender = named_contender(method, params)
    contender.check_size(len(dataset.labels))
    parse_goal(settings.goal).check_classes(len(np.unique(dataset.labels)))
    make_folds(dataset.labels, 2, groups=dataset.groups, times=dataset.times)  # refuses by label
    seconds = settings.time_budget
    if seconds is not None:
        seconds = max(0.0, 0.95 * seconds - (time.monotonic() - started))
    with budget(threads=settings.n_jobs), quiet_fits():
        return fit_final(dataset, contender, settings, Allowance(seconds))
