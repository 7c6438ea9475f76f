"""Each fitted form as a graph, from a matrix of rows to a column of scores."""

import warnings
from collections.abc import Callable
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Rows
from skewsvm.core.forms import Centres, Expansion
from skewsvm.core.kernels import Kernel, linear_weights
from skewsvm.errors import InputError, SkewSVMWarning
from skewsvm.export.graph import Tensor, check_size, concatenate
from skewsvm.export.interpolation import interpolate
from skewsvm.methods.auto import blend
from skewsvm.methods.base.neighbours import nearest_rows
from skewsvm.methods.ensembles.vote import TIE, Vote
from skewsvm.methods.hybrids.hkme import Fusion
from skewsvm.methods.kernel_shaping.stretch import FAINTEST, Stretch, StretchedExpansion
from skewsvm.methods.linear.logistic import Linear
from skewsvm.methods.other_kernel_models.density_knn import FARTHEST, NeighbourVote
from skewsvm.methods.other_kernel_models.neural_gas import Prototypes

# Past this exponent, the rounding of distances that come from dot products would show.
_WIDEST_BY_PRODUCTS = 1e7


def apply(part: Any, X: Tensor) -> Tensor:
    """A form's scores, or the rows in a view."""
    if type(part) not in CONVERTERS:
        raise InputError(f"The model holds a {type(part).__name__}, which has no form in ONNX.")
    return CONVERTERS[type(part)](part, X)


def _expansion(form: Expansion, X: Tensor) -> Tensor:
    centres = form.centres
    if centres.kernel.is_named and (centres.kernel.name == "linear" or not len(centres)):
        return X @ linear_weights(centres.vectors, form.coef)[:, None] + float(form.bias)

    def sums(rows: Tensor) -> Tensor:
        return _similarity(centres, rows) @ form.coef[:, None]

    return X.graph.in_batches(X, len(centres), sums) + float(form.bias)


def _vote(form: Vote, X: Tensor) -> Tensor:
    scores = concatenate([apply(member, X) for member in form.members])
    weight = np.maximum(np.abs(form.yes), np.abs(form.no)).sum()
    yes, no = form.yes / weight, form.no / weight
    ballots = (scores > 0.0).where(yes, -no)
    if form.soft:
        return (ballots * abs(scores.op("Tanh"))).sum(keepdims=True)
    votes, mean = ballots.sum(keepdims=True), scores @ ((yes + no) / 2)[:, None]
    step, tied = 1 / len(form.members), abs(votes) < TIE
    room = tied.where(step, abs(votes).op("Min", step)) / 2.0
    return tied.where(0.0, votes) + room * mean / (abs(mean) + 1.0)


def _fusion(form: Fusion, X: Tensor) -> Tensor:
    scores = concatenate([apply(member, X) for member in form.members])
    odds = scores * form.sigmoids[:, 0] + form.sigmoids[:, 1]
    z = (odds if form.on_log_odds else odds.op("Sigmoid")).op("Pad", [0, 1, 0, 0], 1.0)
    return (z @ form.rule * z).sum(keepdims=True)


def _stretched(form: StretchedExpansion, X: Tensor) -> Tensor:
    sums = apply(form.expansion, X)

    def product(rows: Tensor) -> Tensor:
        own = _own_similarity(form.expansion.centres.kernel, rows)
        scale = X.graph.constant(1.0)
        for stretch in form.stretches:
            scale *= _stretch(stretch, rows, own, scale)
        return scale

    if form.stretches:
        sums *= X.graph.in_batches(X, max(max(s.mix.shape) for s in form.stretches), product)
    return sums + float(form.bias)


def _stretch(stretch: Stretch, X: Tensor, own: Tensor, scale: Tensor) -> Tensor:
    if stretch.by_l1:
        distances = _l1_distances(X, _dense(stretch.centres.vectors))
    else:
        mixed = _times_sparse(_similarity(stretch.centres, X), stretch.mix)
        distances = mixed * (scale * -2.0) + scale * scale * own + stretch.norms
    exponents = (distances * (-1 / stretch.widths)).op("Clip", FAINTEST, 0.0)
    return exponents.op("Exp") @ stretch.heights[:, None]


def _times_sparse(X: Tensor, matrix: Any) -> Tensor:
    """`X @ matrix.T`, for a matrix with a few entries in each row."""
    matrix = matrix.tocsr()
    counts = np.diff(matrix.indptr)
    filled = np.arange(counts.max(initial=1)) < counts[:, None]
    columns, values = np.zeros(filled.shape, np.int64), np.zeros(filled.shape)
    columns[filled], values[filled] = matrix.indices, matrix.data
    return (X.take(columns, axis=1) * values).sum()


def _prototypes(form: Prototypes, X: Tensor) -> Tensor:
    half = len(form.norms) // 2

    def score(rows: Tensor) -> Tensor:
        distances = _similarity(form.centres, rows) @ (-2 * form.mix.T) + form.norms
        minority, majority = distances.slice(0, half, axis=1), distances.slice(half, axis=1)
        return majority.op("ReduceMin", [1]) - minority.op("ReduceMin", [1])

    return X.graph.in_batches(X, len(form.centres), score)


def _neighbour_vote(form: NeighbourVote, X: Tensor) -> Tensor:
    vectors, gamma = _dense(form.vectors), 0.5 / form.bandwidth**2
    count = min(int(form.n_neighbors), len(vectors))
    _warn_of_ties(form, vectors)

    def score(rows: Tensor) -> Tensor:
        distances = _squared_distances(rows, vectors, gamma)
        distances, nearest = X.graph.add_several("TopK", 2, distances, [count], largest=0)
        copies = nearest.look_up(form.copies)
        places = float(form.n_neighbors) - copies.op("CumSum", 1, exclusive=1)
        closeness = ((distances.slice(0, 1, axis=1) - distances) * gamma).op("Exp")
        votes = places.op("Max", 0.0).op("Min", copies) * closeness * nearest.look_up(form.votes)
        return votes.sum(keepdims=True) / abs(votes).sum(keepdims=True)

    return X.graph.in_batches(X.op("Clip", -FARTHEST, FARTHEST), len(vectors), score)


def _warn_of_ties(form: NeighbourVote, vectors: np.ndarray) -> None:
    sample = vectors[:: len(vectors) // 200 + 1]
    distances, nearest = nearest_rows(vectors, sample, form.n_neighbors + 1)
    last_votes = form.copies[nearest].cumsum(axis=1)[:, 1:] > form.n_neighbors
    if (last_votes & np.isclose(distances[:, 1:], distances[:, :-1], 1e-12, 0)).any():
        warnings.warn(
            "Some training rows are equally near to others. Where such rows compete for a vote's "
            "last place, the graph may take another than the model does, and give another score.",
            SkewSVMWarning,
            stacklevel=2,
        )


def _blend(form: blend.Blend, X: Tensor) -> Tensor:
    seen = [(apply(part.view, X), part.expansions) for part in form.parts]
    scores = (apply(expansion, rows) for rows, expansions in seen for expansion in expansions)
    return reduce(add, scores) - float(form.threshold)


def _class_blend(form: blend.ClassBlend, X: Tensor) -> Tensor:
    seen = [(apply(part.view, X), part.expansions) for part in form.parts]
    scores = [apply(expansion, rows) for rows, expansions in seen for expansion in expansions]
    return concatenate(scores) @ np.eye(form.n_classes)[form.classes]


def _curved_columns(view: blend.CurvedColumns, X: Tensor) -> Tensor:
    return interpolate(list(zip(view.knots, view.heights, strict=True)), X)


def _ramp_products(view: blend.RampProducts, X: Tensor) -> Tensor:
    factors = zip(view.columns.T, view.slopes.T, view.shifts.T, strict=True)
    return reduce(mul, ((X.take(j, axis=1) * a + b).op("Clip", 0.0, 1.0) for j, a, b in factors))


def _chained_columns(view: blend.ChainedColumns, X: Tensor) -> Tensor:
    for link in view.views:
        X = apply(link, X)
    return X


def _similarity(centres: Centres, X: Tensor) -> Tensor:
    """k(X, centres)."""
    kernel = centres.kernel
    if not kernel.is_named:
        given = "a function" if kernel.function else "precomputed"
        raise InputError(
            f"The model's kernel is {given}, which ONNX cannot express. Fit it again with a "
            "kernel that has a name, such as 'rbf'."
        )
    vectors, gamma = _dense(centres.vectors), float(kernel.gamma)
    if kernel.name == "rbf":
        return (_squared_distances(X, vectors, gamma) * -gamma).op("Exp")
    if kernel.name == "laplacian":
        return (_l1_distances(X, vectors) * -gamma).op("Exp")
    return _of_dot_products(kernel, lambda factor: X @ (factor * vectors.T))


def _own_similarity(kernel: Kernel, X: Tensor) -> Tensor:
    """k(x, x), as a column."""
    if kernel.name in ("rbf", "laplacian"):
        return X.graph.constant(1.0)
    return _of_dot_products(kernel, lambda factor: (X * X).sum(keepdims=True) * factor)


def _of_dot_products(kernel: Kernel, scaled_products: Callable[[float], Tensor]) -> Tensor:
    # A runtime would fuse a factor that follows a matrix product into it, in single precision.
    if kernel.name == "linear":
        return scaled_products(1.0)
    base = scaled_products(float(kernel.gamma)) + float(kernel.coef0)
    return base.op("Pow", float(kernel.degree)) if kernel.name == "poly" else base.op("Tanh")


def _l1_distances(X: Tensor, vectors: Floats) -> Tensor:
    return _summed_differences(X, vectors, abs)


def _squared_distances(X: Tensor, vectors: Floats, gamma: float) -> Tensor:
    """Precise enough for `exp(-gamma * distance)`."""
    centre = vectors.mean(axis=0)
    vectors, X = vectors - centre, X - centre
    norms = np.square(vectors).sum(axis=1)
    if gamma * norms.max() > _WIDEST_BY_PRODUCTS:
        return _summed_differences(X, vectors, lambda gaps: gaps * gaps)
    return (X * X).sum(keepdims=True) + (X @ (-2 * vectors.T) + norms)


def _summed_differences(X: Tensor, vectors: Floats, size: Callable[[Tensor], Tensor]) -> Tensor:
    def add_up(rows: Tensor) -> Tensor:
        return size(rows.unsqueeze(1) - vectors).sum()

    return X.graph.in_batches(X, 2 * vectors.size, add_up)


def _dense(vectors: Rows) -> Floats:
    check_size(vectors.shape[0] * vectors.shape[1])
    return vectors.toarray() if sp.issparse(vectors) else vectors


CONVERTERS: dict[type, Callable[[Any, Tensor], Tensor]] = {
    Expansion: _expansion,
    Linear: lambda form, X: X @ form.weights[:, None] + float(form.bias),
    Vote: _vote,
    Fusion: _fusion,
    StretchedExpansion: _stretched,
    Prototypes: _prototypes,
    NeighbourVote: _neighbour_vote,
    blend.Blend: _blend,
    blend.ClassBlend: _class_blend,
    blend.ChosenColumns: lambda view, X: X.take(np.flatnonzero(view.chosen), axis=1),
    blend.ScaledColumns: lambda view, X: X * view.factors,
    blend.MixedColumns: lambda view, X: (X - view.centre) @ view.matrix,
    blend.CurvedColumns: _curved_columns,
    blend.RampProducts: _ramp_products,
    blend.ChainedColumns: _chained_columns,
}
