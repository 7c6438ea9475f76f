"""The members that AutoSVC tries. Those on one view would err on the same rows; these differ."""

from dataclasses import dataclass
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
_SMOOTH = MetricPrior("laplacian", column_freedom=1.0, segment_freedom=0.7, caution=0.3)
_SHARP = MetricPrior("laplacian", column_freedom=1.5, segment_freedom=1.0, caution=0.0)
_OBLIQUE = MetricPrior("rbf", column_freedom=0.7, segment_freedom=0.7, caution=0.5)
_GRID = tuple({"width": width, "C": C} for width in (0.5, 2.0) for C in (2.0, 0.5, 8.0))


@dataclass(frozen=True, eq=False)
class Family:
    """An estimator and its candidates. The first serves when there are too few rows to choose."""

    name: str
    estimator: Member
    candidates: tuple[dict[str, Any], ...] = ({},)


_SPARSE = (
    Family("as given", HingeMember(view=views.as_given), _GRID),
    Family("bounded", HingeMember(view=views.bounded), _GRID),
    Family("contrast", HingeMember(view=views.contrast), _GRID),
)


def families_for(X: Rows, pairs: int = 1) -> tuple[Family, ...]:
    """For one of this many pairs of classes, which share the room in the model."""
    if sp.issparse(X):
        return _SPARSE
    member = partial(LogisticMember, most_values=_MOST_STORED_VALUES // (3 * pairs))
    whitening = views.whitened if X.shape[1] <= _MOST_MIXED_COLUMNS else None
    return (
        Family("smooth", member(prior=_SMOOTH)),
        # An average gains most from a member that errs by noise, not by smoothness.
        Family("sharp", member(prior=_SHARP, width=1.5, C=2.0)),
        Family("oblique", member(prior=_OBLIQUE, view=whitening, width=1.5)),
    )
