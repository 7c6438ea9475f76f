"""Kernel target alignment, with even and uneven targets."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import eigh_tridiagonal

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.core.kernels import Kernel, batches
from skewsvm.core.store import open_store
from skewsvm.core.threads import check_stop
from skewsvm.errors import InputError
from skewsvm.methods.base.method import SVMMethod
from skewsvm.methods.base.settings import estimator, integer, number, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.base.validation import check_rows
from skewsvm.methods.costs.dec import CostRatio, class_costs

_STEPS_BETWEEN_CHECKS = 8
_STEPS_PER_EIGENPAIR = 5
_NEGLIGIBLE = 1e-12
_GAMMA_FACTORS = 2.0 ** np.arange(-4, 5)
# An eigenvector with less than this of its fair share on the labelled rows cannot be weighed.
_LEAST_SHARE = 0.01


class Spectrum(NamedTuple):
    """Row k of `vectors` is v_k, with `sum(weight * v_k**2) = 1`; `images` is K (weight v_k)."""

    values: Floats
    vectors: Floats
    images: Floats


def leading_eigenpairs(task: Task, start: Floats, threshold: float, most: int) -> Spectrum:
    """The eigenpairs above `threshold` times the largest, among those that `start` has a part in.

    Of a repeated eigenvalue this finds one vector, the projection of `start`, where a full
    decomposition would return an arbitrary basis. A row of weight k counts as k rows.
    """
    limit = min(len(task), _STEPS_PER_EIGENPAIR * (most + _STEPS_BETWEEN_CHECKS))
    basis, images = np.empty((limit, len(task))), np.empty((limit, len(task)))
    diagonal, beside = np.empty(limit), np.empty(limit)
    rest, length = start, np.sqrt(task.weight @ start**2)
    for size in range(1, limit + 1):
        check_stop()
        basis[size - 1] = rest / length
        weighted = task.weight * basis[size - 1]
        rest = images[size - 1] = task.sums(weighted)
        diagonal[size - 1] = weighted @ rest
        for _ in range(2):  # one pass leaves rounding that grows into false copies of eigenvalues
            rest = rest - basis[:size] @ (task.weight * rest) @ basis[:size]
        length = beside[size - 1] = np.sqrt(task.weight @ rest**2)
        exhausted = size == limit or length <= _NEGLIGIBLE * np.abs(diagonal[:size]).max()
        if exhausted or size % max(_STEPS_BETWEEN_CHECKS, size // 8) == 0:
            values, rotation = eigh_tridiagonal(diagonal[:size], beside[: size - 1])
            values, rotation = values[::-1], rotation.T[::-1]
            cut = max(0.0, threshold * values[0])
            count = min(most, int((values > cut).sum()))
            # The first value left out must have settled too, or it might yet rise past the cut.
            errors = length * np.abs(rotation[: count + 1, -1])
            if exhausted or (errors <= task.tol * np.maximum(values[: count + 1], cut)).all():
                break
    rotation = np.ascontiguousarray(rotation[:count])
    return Spectrum(values[:count], rotation @ basis[:size], rotation @ images[:size])


class _Aligned(NamedTuple):
    """The rows under the new kernel; if that is linear in features, they are `K @ projection`,
    where K has a column for each row of `centres`.
    """

    task: Task
    alignment: float
    projection: Floats | None = None
    centres: Task | None = None


@estimator
class AlignmentSVC(SVMMethod, CostRatio):
    """SVM on a kernel that is reshaped to agree with the labels.

    The alignment of K with a target t is ``t'Kt / (t't |K|)``. With ``K = V diag(lambda) V'``, it
    is largest for the weights ``a_k = (v_k't)^2`` in place of the eigenvalues. A new row is
    projected on the same eigenvectors, so the model is an ordinary kernel expansion.

    With ``fit(X, y, unlabeled=rows)`` it is transductive: the eigenvectors are those of the
    labelled and unlabelled rows together. With u_k the labelled part of v_k, the weights are
    ``a_k = (u_k't)^2 / (u_k'u_k)^2``; that formula is recalled from the first paper, not confirmed.

    Our choices: the cutoff and the cap on components, weights scaled to a mean diagonal of 1,
    class costs, and ``adapt="gamma"``. In the transductive form, later rows are projected too, and
    an eigenvector that all but vanishes on the labelled rows is dropped. Each step of the
    eigenvalue search is a pass over the whole kernel matrix, so the limit is 30,000 rows.

    Parameters
    ----------
    target : {'uneven', 'even'}, default='uneven'
        'uneven' is 1 / n+ for the minority and -1 / n- for the majority; 'even' is +1 and -1.
        The uneven target does not replace costs.
    eigenvalue_cutoff : float, default=0.01
        Eigenvalues up to this share of the largest are dropped. Higher is smoother.
    max_components : int, default=200
        The most eigenvectors to keep.
    adapt : {'spectrum', 'gamma'}, default='spectrum'
        'gamma' keeps the kernel's form and takes the best aligned of gamma / 16, gamma / 8, ...,
        16 gamma.
    classifier : {'svm', 'parzen'}, default='svm'
        'parzen' scores ``sum_i t_i G(x, x_i)`` on the new kernel G, and ignores the costs.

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

    _max_rows = 30_000

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        *,
        unlabeled: Any = None,
    ) -> Self:
        """Fit the model, as every method does.

        `unlabeled` holds rows like those of X whose labels are unknown, usually the ones to be
        scored. They help to shape the kernel. They need vectors, and ``adapt="spectrum"``.
        """
        if unlabeled is not None and self.adapt != "spectrum":
            raise InputError("Unlabeled rows shape the spectrum, so they need adapt='spectrum'.")
        self._unlabeled = unlabeled
        try:
            return super().fit(X, y, sample_weight, groups, times)
        finally:
            del self._unlabeled

    def _fit_binary(self, task: Task) -> Form:
        task.refuse_overflow()
        minority, majority = task.totals
        target = task.y if self.target == "even" else task.by_class(1 / minority, -1 / majority)
        adapt = self._reweight_spectrum if self.adapt == "spectrum" else _best_gamma
        aligned, agreement, projection, centres = task.once(
            "alignment", lambda _: adapt(task, target)
        )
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
        if projection is None or centres is None:
            return aligned.expansion(coef, bias)
        return centres.expansion(projection @ (coef @ aligned.X), bias)

    def _reweight_spectrum(self, task: Task, target: Floats) -> _Aligned:
        joint, count = self._with_unlabeled(task), len(task)
        start = np.pad(target, (0, len(joint) - count))
        values, vectors, images = leading_eigenpairs(
            joint, start, self.eigenvalue_cutoff, self.max_components
        )
        labelled, total = vectors[:, :count], task.weight.sum()
        shares, size = labelled**2 @ task.weight, task.weight @ target**2
        shares[shares < _LEAST_SHARE * total / joint.weight.sum()] = np.inf
        fits = (labelled @ (task.weight * target)) ** 2 / shares  # each a_k times u_k'u_k
        if fits.sum() <= 1e-12 * size:
            task.note("No leading eigenvector agrees with the labels, so the kernel is unchanged.")
            return _Aligned(task, alignment(task, target))
        lengths = np.sqrt(fits / shares * total / fits.sum()) / values
        features = np.ascontiguousarray(images[:, :count].T * lengths)
        agreement = np.sum(((task.weight * target) @ features) ** 2) / size
        return _Aligned(
            replace(task, store=open_store(features, Kernel("linear")), rows=np.arange(count)),
            float(agreement / np.linalg.norm(task.weight * features.T @ features)),
            (joint.weight * vectors).T * lengths,
            joint,
        )

    def _with_unlabeled(self, task: Task) -> Task:
        """The task's rows, then the unlabelled ones, which count as an average row does."""
        given = vars(self).get("_unlabeled")
        if given is None:
            return task
        rows = check_rows(self, given, reset=False)
        self._check_size(len(task) + rows.shape[0])
        return task.with_synthetic(rows, task.weight.mean())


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
