"""A plot of a model's decision boundary over two columns."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from matplotlib.colors import ListedColormap
from scipy import sparse
from scipy.spatial import KDTree

from skewsvm.core.forms import Centres
from skewsvm.errors import InputError
from skewsvm.report.canvas import BLUE, GREY, INK, ORANGE, axes_or_new
from skewsvm.report.wrappers import inner_rows, layers
from skewsvm.tables.cells import quoted
from skewsvm.tables.frames import has_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID_POINTS = 200
_RARER_COLOURS = (BLUE, "#2f8f5b", "#8b5bb5", "#c23b5a", "#8a6d3b", "#1a9fb0")


def plot_decision_boundary(model: Any, X: Any, y: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Plot what a model predicts over two columns, with its support vectors and synthetic rows.

    Rings mark the rows that the model keeps for prediction, and crosses the rows that it
    invented. Where a model has neither, or holds them in a space of its own, they are left out.

    Parameters
    ----------
    model : classifier
        Fitted on two number columns; it may be inside a pipeline, a search or a `TableModel`.
    X : array, data frame or sparse matrix of shape (n_samples, 2)
        The rows to draw; give the training rows to see the support vectors.
    y : array of shape (n_samples,)
        Their labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from skewsvm import SMOTESVC, plot_decision_boundary
    >>> X, y = make_moons((200, 20), noise=0.2, random_state=0)
    >>> ax = plot_decision_boundary(SMOTESVC(random_state=0).fit(X, y), X, y)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ["Class '0'", "Class '1'", 'Synthetic rows', 'Support vectors']
    """
    points, labels = _check(model, X, y)
    synthetic, support = _marked_rows(model, X, points)
    shown = np.vstack([points, synthetic])
    low, high = np.nanmin(shown, axis=0), np.nanmax(shown, axis=0)
    margin = 0.06 * np.where(high > low, high - low, 1.0)
    grid = np.meshgrid(*np.linspace(low - margin, high + margin, _GRID_POINTS).T)
    predicted = model.predict(_like(X, np.column_stack([axis.ravel() for axis in grid])))
    scores = _binary_scores(model, X, grid)

    ax = axes_or_new(ax, (6.0, 4.8))
    colours = _class_colours(labels, model.classes_)
    _draw_regions(ax, grid, np.asarray(predicted), scores, colours)
    for label, colour in colours.items():
        if (rows := labels == label).any():
            size = 10 if colour == GREY else 20
            ax.scatter(
                *points[rows].T,
                size,
                colour,
                linewidths=0,
                label=f"Class {quoted(label)}",
                zorder=3,
            )
    if len(synthetic):
        ax.scatter(*synthetic.T, 16, ORANGE, marker="x", linewidths=0.8, label="Synthetic rows")
    if len(support):
        ring: dict[str, Any] = {
            "facecolors": "none",
            "edgecolors": INK,
            "linewidths": 0.5,
            "alpha": 0.6,
        }
        ax.scatter(*support.T, 55, label="Support vectors", **ring)
    names = X.columns if has_names(X) else ("Column 1", "Column 2")
    ax.set_xlabel(str(names[0]), parse_math=False)
    ax.set_ylabel(str(names[1]), parse_math=False)
    for text in ax.legend(fontsize="small", loc="upper right").get_texts():
        text.set_parse_math(False)
    return ax


def _check(model: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    if not hasattr(model, "classes_"):
        raise InputError(f"This {type(model).__name__} is not a fitted classifier.")
    if any(getattr(part, "kernel", None) == "precomputed" for part in layers(model)):
        raise InputError("A precomputed kernel cannot score new points, so it has no plot.")
    try:
        points = _dense(X)
    except (TypeError, ValueError):
        raise InputError("A boundary is drawn over two number columns; X holds text.") from None
    if points.ndim != 2 or points.shape[1] != 2 or not len(points):
        raise InputError(
            f"X has shape {points.shape}, but a boundary is drawn over rows of two columns. Fit "
            "the model on two columns, or on two principal components."
        )
    labels = np.asarray(y).ravel()
    if len(labels) != len(points):
        raise InputError(f"X has {len(points):,} rows, but y has {len(labels):,} labels.")
    return points, labels


def _dense(rows: Any) -> np.ndarray:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, dtype=float)


def _like(X: Any, points: np.ndarray) -> Any:
    """The points in the kind of container that the model was given."""
    if isinstance(X, pl.DataFrame):
        return pl.DataFrame(points, X.columns, orient="row")
    if sparse.issparse(X):
        return sparse.csr_matrix(points)
    return type(X)(points, columns=X.columns) if hasattr(X, "iloc") else points


def _binary_scores(model: Any, X: Any, grid: Any) -> np.ndarray | None:
    if len(model.classes_) != 2 or not hasattr(model, "decision_function"):
        return None
    points = np.column_stack([axis.ravel() for axis in grid])
    return np.reshape(model.decision_function(_like(X, points)), grid[0].shape)


def _class_colours(labels: np.ndarray, classes: np.ndarray) -> dict[Any, str]:
    """Commonest first, so that rare rows are drawn on top."""
    known = dict.fromkeys([*classes.tolist(), *labels.tolist()])
    commonest, *rarer = sorted(known, key=lambda label: -(labels == label).sum())
    others = {label: _RARER_COLOURS[k % len(_RARER_COLOURS)] for k, label in enumerate(rarer)}
    return {commonest: GREY, **others}


def _draw_regions(
    ax: "Axes", grid: Any, predicted: np.ndarray, scores: np.ndarray | None, colours: dict[Any, str]
) -> None:
    regions = sum(k * (predicted == label) for k, label in enumerate(colours))
    regions = np.reshape(regions, grid[0].shape)
    shades = ListedColormap(["white", *list(colours.values())[1:]])
    extent = (grid[0].min(), grid[0].max(), grid[1].min(), grid[1].max())
    ax.imshow(
        regions,
        shades,
        vmin=0,
        vmax=len(colours) - 1,
        alpha=0.14,
        extent=extent,
        origin="lower",
        aspect="auto",
    )
    # Scores give a smooth line; without them, each region is outlined.
    edges = (
        [scores] if scores is not None else [(regions == k) - 0.5 for k in range(1, len(colours))]
    )
    for edge in edges:
        if edge.min() < 0 < edge.max():
            ax.contour(*grid, edge, [0], colors=INK, linewidths=1.1, zorder=4)


def _marked_rows(model: Any, X: Any, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The synthetic rows and the support vectors, in the units of X."""
    inner = list(layers(model))[-1]
    seen = _dense(inner_rows(model, X))
    whole = np.isfinite(points).all(axis=1)
    points, seen = points[whole], seen[whole]
    invented = getattr(inner, "synthetic_rows_", None)
    parts = [
        _dense(p) for p in (invented if isinstance(invented, list) else [invented]) if p is not None
    ]
    seen_synthetic = np.vstack([seen[:0], *parts])
    synthetic = _in_original_units(seen_synthetic, seen, points)
    kept = [
        v for v in _kept_vectors(getattr(inner, "_machines", ())) if v.shape[1:] == seen.shape[1:]
    ]
    if not kept:
        return synthetic, points[:0]
    # Only a vector that is one of the rows is ringed: any other may be in a space of its own.
    distances = KDTree(np.vstack(kept)).query(np.vstack([seen, seen_synthetic[: len(synthetic)]]))[
        0
    ]
    return synthetic, np.vstack([points, synthetic])[distances <= 1e-6 * np.ptp(seen)]


def _in_original_units(rows: np.ndarray, seen: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Undo whatever scaling turned ``points`` into ``seen``; no rows if it was not linear."""
    centre = seen.mean(axis=0)
    offsets = points - points.mean(axis=0)
    undo = np.linalg.lstsq(seen - centre, offsets)[0]
    if (abs((seen - centre) @ undo - offsets) > 1e-4 * abs(offsets).max(axis=0) + 1e-12).any():
        return points[:0]
    return np.asarray((rows - centre) @ undo + points.mean(axis=0))


def _kept_vectors(part: Any) -> Iterator[np.ndarray]:
    """The vectors of every expansion in a fitted form, however they are nested."""
    if isinstance(part, Centres):
        if len(part) and np.ndim(part.vectors) == 2:
            yield _dense(part.vectors)
    elif isinstance(part, tuple):
        for member in part:
            yield from _kept_vectors(member)
    elif is_dataclass(part):
        yield from _kept_vectors(tuple(getattr(part, field.name) for field in fields(part)))
