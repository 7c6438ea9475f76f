"""How well a kernel suits the labels, and which way each row should move to suit them better.

The measure is the evidence (marginal likelihood) of kernel logistic regression on a few landmarks,
in Laplace's approximation. It rewards fit and charges for flexibility, so it needs no held-out
rows. Matrices have a row for each landmark and a column for each training row.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import compiled
from skewsvm.core.kernels import Kernel
from skewsvm.core.points import padded
from skewsvm.core.simd import LANES, filled, load, store, times_sign

#: Added to the landmarks' own kernel values, so that equal rows and float32 leave it invertible.
JITTER = 1e-3
#: The penalty on the bias, which only has to keep it finite.
BIAS_PENALTY = 1e-2
KERNEL_ERROR = 1e-5


class Quadratic(NamedTuple):
    """The logistic loss near some scores, as `curvature * f**2 / 2 - pull * f` for each row."""

    curvature: Floats
    pull: Floats


class Gradients(NamedTuple):
    """Of the negative log evidence."""

    points: Floats
    log_penalties: Floats


def similarities(kernel: str, landmarks: Floats, points: Floats) -> Floats:
    """Kernel values in float32. The points' coordinates hold the width, so gamma is 1."""
    return Kernel(kernel).matrix(points, landmarks, KERNEL_ERROR).T.astype(np.float32, copy=False)


def inverse_root(matrix: Floats) -> Floats:
    """The triangular R for which `R.T @ R` is the inverse of a positive definite matrix."""
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:  # rounding has cancelled the smallest eigenvalues
        return inverse_root(np.asarray_chkfinite(matrix + 1e-4 * np.diag(matrix.diagonal())))
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


class Landmarks:
    """Features whose products approximate the kernel (Nyström's method). Classes share them."""

    def __init__(self, kernel: str, points: Floats, rows: Indices) -> None:
        self.kernel, self.points, self.rows = kernel, points, rows
        self.values = similarities(kernel, points[rows], points)
        own = self.values[:, rows] + JITTER * np.eye(len(rows))
        self.root = inverse_root(own).astype(np.float32)
        self.features = np.ones((len(rows) + 1, len(points)), np.float32)
        np.matmul(self.root, self.values, out=self.features[:-1])

    def gradients(self, models: Sequence["LandmarkModel"], caution: float) -> Gradients:
        """Of the models' summed evidence. `caution` scales Titsias's charge for what the landmarks
        cannot express. Without it, a kernel can grow so narrow that a rare row fits only itself.
        """
        by_value = np.zeros_like(self.values)
        log_penalties = [model.add_gradient(by_value, caution) for model in models]
        by_value *= self.values
        return Gradients(self._by_point(by_value), np.array(log_penalties))

    def _by_point(self, by_log_value: Floats) -> Floats:
        """The chain rule, from the logarithms of the kernel values to the coordinates."""
        points = self.points.astype(np.float32)
        centres, pulls = points[self.rows], _PULLS[self.kernel]
        gradient = pulls(by_log_value, centres, points)
        gradient[self.rows] += pulls(by_log_value.T, points, centres)
        return gradient


class LandmarkModel:
    """The linear model on those features that minimises a penalised loss: one Newton step.

    Only the `rows` given are read, so the loss must have been weighted to stand for the others.
    """

    def __init__(
        self, landmarks: Landmarks, loss: Quadratic, penalty: float, rows: Any = slice(None)
    ) -> None:
        self.landmarks, self.loss, self.penalty, self.rows = landmarks, loss, penalty, rows
        features, self.scale = landmarks.features, np.sqrt(loss.curvature[rows]).astype(np.float32)
        self.scaled = features[:, rows] * self.scale
        self.gram = self.scaled @ self.scaled.T
        penalties = np.append(np.full(len(landmarks.rows), penalty), BIAS_PENALTY)
        root = inverse_root(self.gram + np.diag(penalties))
        self.covariance = root.T @ root
        self.weights = self.covariance @ (features @ loss.pull.astype(np.float32))
        self.scores = (self.weights.astype(np.float32) @ features).astype(np.float64)

    @property
    def coef(self) -> Floats:
        """The solution as a coefficient for each landmark; the bias is the last of `weights`."""
        return self.weights[:-1] @ self.landmarks.root

    @property
    def unexpressed(self) -> float:
        """About how many degrees of freedom the whole kernel has beyond those of the landmarks."""
        return float(self.loss.curvature.sum() - np.trace(self.gram[:-1, :-1])) / self.penalty

    def add_gradient(self, by_value: Floats, caution: float) -> float:
        """Add the gradient by each kernel value, and return that by the penalty's logarithm."""
        root, penalty, weights = self.landmarks.root, self.penalty, self.weights[:-1]
        count, spread = len(root), weights @ weights + np.trace(self.covariance[:-1, :-1])
        inner = self.covariance[:-1] - caution / penalty * np.eye(count, count + 1)
        inner, coef = root.T @ inner.astype(np.float32), self.coef.astype(np.float32)
        residual = (self.loss.curvature * self.scores - self.loss.pull).astype(np.float32)
        part = inner @ self.scaled
        part *= self.scale
        part = blas.sger(1.0, residual[self.rows], coef, a=part.T, overwrite_a=True).T
        by_value[:, self.rows] += part
        own = inner @ self.gram[:, :-1] @ root - np.float32(penalty) * np.outer(coef, coef)
        by_value[:, self.landmarks.rows] -= own / 2
        return float(penalty * spread - count - caution * self.unexpressed) / 2


def _rbf_pulls(strengths: Floats, sources: Floats, targets: Floats) -> Floats:
    return 2 * (strengths.T @ sources - strengths.sum(axis=0)[:, None] * targets)


def _laplacian_pulls(strengths: Floats, sources: Floats, targets: Floats) -> Floats:
    (count, width), room = targets.shape, padded(len(targets))
    wide, columns, pulls = (np.zeros((n, room), np.float32) for n in (len(sources), width, width))
    wide[:, :count], columns[:, :count] = strengths, targets.T
    _add_signed(wide, sources, columns, pulls)
    return pulls[:, :count].T


@compiled
def _add_signed(strengths: Floats, sources: Floats, columns: Floats, pulls: Floats) -> None:
    """Sum the strengths by whether each source lies above or below, two columns at a time."""
    (width, room), zero = columns.shape, filled(pulls, 0.0)
    for tile in range(0, room, LANES):
        for k in range(0, width, 2):
            other = min(k + 1, width - 1)
            x, z = load(columns, k * room + tile), load(columns, other * room + tile)
            a = b = zero
            for j in range(len(sources)):
                strength = load(strengths, j * room + tile)
                a = a + times_sign(strength, sources[j, np.uintp(k)] - x)
                b = b + times_sign(strength, sources[j, np.uintp(other)] - z)
            store(pulls, k * room + tile, a)
            store(pulls, other * room + tile, b)


_PULLS = {"rbf": _rbf_pulls, "laplacian": _laplacian_pulls}
