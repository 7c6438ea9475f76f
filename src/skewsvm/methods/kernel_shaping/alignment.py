"""Kernel target alignment, with even and uneven targets."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.core.kernels import Kernel, batches
from skewsvm.core.store import open_store
from skewsvm.core.threads import check_stop
from skewsvm.errors import InputError
from skewsvm.methods.base import SVMMethod
from skewsvm.methods.costs.dec import COST_RATIO, class_costs
from skewsvm.methods.kernel_shaping.spectrum import leading_eigenpairs
from skewsvm.methods.settings import estimator, integer, number, one_of, setting
from skewsvm.methods.task import Task

_GAMMA_FACTORS = 2.0 ** np.arange(-4, 5)


class _Aligned(NamedTuple):
    """The rows under the new kernel; if that is linear in features, they are `K @ projection`."""

    task: Task
    alignment: float
    projection: Floats | None = None


@estimator
class AlignmentSVC(SVMMethod):
    """SVM on a kernel that is reshaped to agree with the labels.

    The alignment of K with a target t is ``t'Kt / (t't |K|)``. With ``K = V diag(lambda) V'``, it
    is largest for the weights ``a_k = (v_k't)^2`` in place of the eigenvalues. A new row is
    projected on the same eigenvectors, so the model is an ordinary kernel expansion.

    Our choices: the cutoff and the cap on components, weights scaled to a mean diagonal of 1,
    class costs, and ``adapt="gamma"``. Each step of the eigenvalue search is a pass over the
    whole kernel matrix, so the limit is 30,000 rows.

    Parameters
    ----------
    target : {'uneven', 'even'}, default='uneven'
        'uneven' is 1 / n+ for the minority and -1 / n- for the majority; 'even' is +1 and -1.
    eigenvalue_cutoff : float, default=0.01
        Eigenvalues up to this share of the largest are dropped. Higher is smoother.
    max_components : int, default=200
        The most eigenvectors to keep.
    adapt : {'spectrum', 'gamma'}, default='spectrum'
        'gamma' keeps the kernel's form and takes the best aligned of gamma / 16, gamma / 8, ...,
        16 gamma.
    classifier : {'svm', 'parzen'}, default='svm'
        'parzen' scores ``sum_i t_i G(x, x_i)`` on the new kernel G, and ignores the costs.
    cost_ratio : 'balanced' or float, default='balanced'
        C- / C+. 'balanced' is n+ / n-: the uneven target does not replace costs.
    {shared}

    Attributes
    ----------
    alignment_ : float
        The alignment of the new kernel on the training rows.
    cost_ratio_ : float or None
        The ratio that the SVM used; None for ``classifier="parzen"``.
    n_components_ : int
        The eigenvectors that were kept; 0 if the spectrum was not reweighted.
    gamma_ : float or None
        The value that ``adapt="gamma"`` chose; otherwise None.

    References
    ----------
    N. Cristianini, J. Kandola, A. Elisseeff and J. Shawe-Taylor, "On kernel-target alignment",
    NIPS 14, 2002.

    J. Kandola and J. Shawe-Taylor, "Refining kernels for regression and uneven classification
    problems", AISTATS 2003.

    Examples
    --------
    >>> from skewsvm import AlignmentSVC
    >>> X, y = [[0], [1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 0, 1, 1]
    >>> AlignmentSVC().fit(X, y).predict([[2], [8]])
    array([0, 1])
    """

    target: str = setting("uneven", one_of("uneven", "even"))
    eigenvalue_cutoff: float = setting(1e-2, number(1e-10, 0.99))
    max_components: int = setting(200, integer(1))
    adapt: str = setting("spectrum", one_of("spectrum", "gamma"))
    classifier: str = setting("svm", one_of("svm", "parzen"))
    cost_ratio: float | str = setting("balanced", COST_RATIO)

    _max_rows = 30_000

    def _fit_binary(self, task: Task) -> Form:
        task.refuse_overflow()
        minority, majority = task.totals
        target = task.y if self.target == "even" else task.by_class(1 / minority, -1 / majority)
        adapt = self._reweight_spectrum if self.adapt == "spectrum" else _best_gamma
        aligned, agreement, projection = task.once("alignment", lambda _: adapt(task, target))
        aligned = task.adopt(aligned)
        if self.classifier == "parzen":
            coef, bias = task.weight * target, 0.0
            task.report(cost_ratio_=None)
        else:
            fit = aligned.solve(class_costs(task, self.cost_ratio))
            coef, bias = fit.coef, fit.bias
        task.report(
            alignment_=agreement,
            gamma_=aligned.store.kernel.gamma if self.adapt == "gamma" else None,
            n_components_=0 if projection is None else projection.shape[1],
        )
        if projection is None:
            return aligned.expansion(coef, bias)
        return task.expansion(projection @ (coef @ aligned.X), bias)

    def _reweight_spectrum(self, task: Task, target: Floats) -> _Aligned:
        values, vectors, images = leading_eigenpairs(
            task, target, self.eigenvalue_cutoff, self.max_components
        )
        weights, size = (vectors @ (task.weight * target)) ** 2, task.weight @ target**2
        if weights.sum() <= 1e-12 * size:
            task.note("No leading eigenvector agrees with the labels, so the kernel is unchanged.")
            return _Aligned(task, alignment(task, target))
        lengths = np.sqrt(weights * task.weight.sum() / weights.sum()) / values
        store = open_store(np.ascontiguousarray(images.T * lengths), Kernel("linear"))
        return _Aligned(
            replace(task, store=store, rows=np.arange(len(task))),
            float(np.linalg.norm(weights) / size),
            (task.weight * vectors).T * lengths,
        )


def alignment(task: Task, target: Floats) -> float:
    """`t'Kt / (t't |K|)`, with the Frobenius norm; a row of weight k counts as k rows."""
    rows, weighted = np.arange(len(task)), task.weight * target
    agreement = squares = 0.0
    for part in batches(len(task), len(task)):
        check_stop()
        block = task.gram(rows[part])
        agreement += weighted[part] @ block @ weighted
        squares += task.weight[part] @ block**2 @ task.weight
    return float(agreement / (weighted @ target) / np.sqrt(squares)) if squares else 0.0


def _best_gamma(task: Task, target: Floats) -> _Aligned:
    kernel = task.store.kernel
    if not kernel.is_named or kernel.name == "linear":
        raise InputError(
            f"adapt='gamma' needs a kernel that has a gamma; got a {kernel.name} kernel."
        )
    trials = (task.with_kernel(replace(kernel, gamma=kernel.gamma * f)) for f in _GAMMA_FACTORS)
    return max((_Aligned(t, alignment(t, target)) for t in trials), key=lambda a: a.alignment)
