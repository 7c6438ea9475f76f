"""The members that AutoSVC tries. Those on one view would err on the same rows; these differ."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import scipy.sparse as sp

from skewsvm.core.arrays import Rows
from skewsvm.methods.auto import views
from skewsvm.methods.auto.members import HingeMember, LogisticMember, Member
from skewsvm.methods.auto.metric import MetricPrior

# Mixing columns takes a matrix of every pair, which few positives cannot fill.
_MOST_MIXED_COLUMNS = 128
# Coordinates of landmarks: 3.6 MB of a model file.
_MOST_STORED_VALUES = 450_000
# A fold's model only sets the shares, the calibration and the threshold, and a rougher one will do.
_FOLD_EFFORT = 0.6
_SMOOTH = MetricPrior("laplacian", column_freedom=1.0, segment_freedom=0.7, caution=0.3)
_SHARP = MetricPrior("laplacian", column_freedom=1.5, segment_freedom=1.0, caution=0.0)
_OBLIQUE = MetricPrior("rbf", column_freedom=0.7, segment_freedom=0.7, caution=0.5)
_GRID = tuple({"width": width, "C": C} for width in (0.5, 2.0) for C in (2.0, 0.5, 8.0))


@dataclass(frozen=True, eq=False)
class Family:
    """An estimator and its candidates. The first serves when there are too few rows to choose.

    If it `is_shared`, many classes learn one metric together; else each learns its own.
    """

    name: str
    estimator: Member
    candidates: tuple[dict[str, Any], ...] = ({},)
    is_shared: bool = False


_SPARSE = (
    Family("as given", HingeMember(view=views.as_given), _GRID),
    Family("bounded", HingeMember(view=views.bounded), _GRID),
    Family("contrast", HingeMember(view=views.contrast), _GRID),
)


def families_for(
    X: Rows, classes: int = 2, own_columns: int | None = None, has_limit: bool = False
) -> tuple[Family, ...]:
    """Many classes share the room in the model. Each may see only its `own_columns` of X.

    If the goal `has_limit`, its threshold must carry over closely, so the folds get full effort.
    """
    if sp.issparse(X):
        return _SPARSE
    is_many = classes > 2
    room = _MOST_STORED_VALUES // (3 * classes if is_many else 3)
    effort = 1.0 if has_limit else _FOLD_EFFORT
    member = partial(LogisticMember, most_values=room, thins=is_many, fold_effort=effort)
    # Of many classes, only the shared member sees all columns. They take more room than the rest.
    smooth = member(prior=_SMOOTH, most_values=2 * room if is_many else room)
    whitening = views.whitened if (own_columns or X.shape[1]) <= _MOST_MIXED_COLUMNS else None
    return (
        Family("smooth", smooth, is_shared=is_many),
        # An average gains most from a member that errs by noise, not by smoothness.
        Family("sharp", member(prior=_SHARP, width=1.5, C=2.0)),
        Family("oblique", member(prior=_OBLIQUE, view=whitening, width=1.5)),
    )


def quick_families_for(X: Rows, classes: int) -> tuple[Family, ...]:
    """For many classes and little time: the two that differ most, each with one metric for all."""
    smooth, _, oblique = families_for(X, classes)
    return (smooth,) if sp.issparse(X) else (smooth, replace(oblique, is_shared=True))
