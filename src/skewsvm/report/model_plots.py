"""Plots of a fitted model, which may be inside a pipeline, a search or a table model."""

import warnings
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.pipeline import Pipeline

from skewsvm.core.forms import Centres
from skewsvm.errors import InputError, SkewSVMWarning
from skewsvm.report.canvas import BLUE, GREY, INK, ORANGE, add_legend, axes_or_new
from skewsvm.table_model.model import TableModel
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.frames import has_names
from skewsvm.tables.schema import LaterTable

_GRID_POINTS = 200
_RARER_COLOURS = (BLUE, "#2f8f5b", "#8b5bb5", "#c23b5a", "#8a6d3b", "#1a9fb0")
_CROSSES = {"s": 16, "c": ORANGE, "marker": "x", "linewidths": 0.8}
_RINGS = {"s": 55, "facecolors": "none", "edgecolors": INK, "linewidths": 0.5, "alpha": 0.6}


def plot_decision_boundary(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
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
    colours = _class_colours(labels, model.classes_)
    grid = _grid_around(np.vstack([points, synthetic]))
    with warnings.catch_warnings():  # The grid would use up the model's one warning of drift.
        warnings.simplefilter("ignore", SkewSVMWarning)
        regions, edges = _survey(deepcopy(model), _like(X, grid.reshape(2, -1).T), list(colours))

    ax = axes_or_new(ax, (6.0, 4.8))
    _draw_regions(ax, grid, regions, edges, list(colours.values()))
    marks: list[tuple[str, np.ndarray, dict[str, Any]]] = []
    for label, colour in colours.items():
        dots = {"s": 10 if colour == GREY else 20, "c": colour, "linewidths": 0, "zorder": 3}
        marks.append((f"Class {quoted(label)}", points[labels == label], dots))
    marks += [("Synthetic rows", synthetic, _CROSSES), ("Support vectors", support, _RINGS)]
    for title, rows, style in marks:
        if len(rows):
            ax.scatter(rows[:, 0], rows[:, 1], label=title, **style)
    names = X.columns if has_names(X) else ("Column 1", "Column 2")
    ax.set_xlabel(str(names[0]), parse_math=False)
    ax.set_ylabel(str(names[1]), parse_math=False)
    add_legend(ax)
    return ax


def _check(model: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    if not hasattr(model, "classes_"):
        raise InputError(f"This {type(model).__name__} is not a fitted classifier.")
    if any(getattr(part, "kernel", None) == "precomputed" for part in _layers(model)):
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


def _grid_around(points: np.ndarray) -> np.ndarray:
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = 0.06 * np.where(high > low, high - low, 1.0)
    return np.array(np.meshgrid(*np.linspace(low - margin, high + margin, _GRID_POINTS).T))


def _survey(model: Any, rows: Any, classes: list[Any]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each row's predicted place in ``classes``, and values that cross 0 at the boundaries."""
    predicted = np.asarray(model.predict(rows))
    regions = np.argmax([predicted == label for label in classes], axis=0)
    if len(model.classes_) == 2 and hasattr(model, "decision_function"):
        return regions, [model.decision_function(rows)]  # a smoother line than labels give
    return regions, [(regions == k) - 0.5 for k in range(1, len(classes))]


def _class_colours(labels: np.ndarray, classes: np.ndarray) -> dict[Any, str]:
    """Commonest first, so that rare rows are drawn on top."""
    known = dict.fromkeys([*classes.tolist(), *labels.tolist()])
    commonest, *rarer = sorted(known, key=lambda label: -(labels == label).sum())
    others = {label: _RARER_COLOURS[k % len(_RARER_COLOURS)] for k, label in enumerate(rarer)}
    return {commonest: GREY, **others}


def _draw_regions(
    ax: Axes, grid: np.ndarray, regions: np.ndarray, edges: list[np.ndarray], colours: list[str]
) -> None:
    x, y = grid
    tints = to_rgba_array(["white", *colours[1:]], alpha=0.14)[regions.reshape(x.shape)]
    ax.imshow(tints, extent=(x.min(), x.max(), y.min(), y.max()), origin="lower", aspect="auto")
    for edge in edges:
        if edge.min() < 0 < edge.max():
            ax.contour(x, y, edge.reshape(x.shape), [0], colors=INK, linewidths=1.1, zorder=4)


def _marked_rows(model: Any, X: Any, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The synthetic rows and the support vectors, in the units of X."""
    inner = list(_layers(model))[-1]
    seen = _dense(_inner_rows(model, X))
    whole = np.isfinite(points).all(axis=1)
    points, seen = points[whole], seen[whole]
    invented = getattr(inner, "synthetic_rows_", None)
    parts = invented if isinstance(invented, list) else [invented]
    seen_synthetic = np.vstack([seen[:0], *(_dense(part) for part in parts if part is not None)])
    synthetic = _in_original_units(seen_synthetic, seen, points)
    vectors = _kept_vectors(getattr(inner, "_machines", ()))
    kept = [v for v in vectors if v.shape[1:] == seen.shape[1:]]
    if not kept:
        return synthetic, points[:0]
    # Only a vector that is one of the rows is ringed: any other may be in a space of its own.
    rows = np.vstack([seen, seen_synthetic[: len(synthetic)]])
    distances, _ = KDTree(np.vstack(kept)).query(rows)
    return synthetic, np.vstack([points, synthetic])[distances <= 1e-6 * np.ptp(seen)]


def _in_original_units(rows: np.ndarray, seen: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Undo whatever scaling turned ``points`` into ``seen``; no rows if it cannot be undone."""
    centre = seen.mean(axis=0)
    offsets = points - points.mean(axis=0)
    undo = np.linalg.lstsq(seen - centre, offsets)[0]
    if (abs((seen - centre) @ undo - offsets) > 1e-4 * abs(offsets).max(axis=0) + 1e-12).any():
        return _along_rising_columns(rows, seen, points)
    return np.asarray((rows - centre) @ undo + points.mean(axis=0))


def _along_rising_columns(rows: np.ndarray, seen: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Undo a scaling that bends each column by itself, as one by ranks does."""
    columns = []
    for original in points.T:
        order = np.argsort(original)
        steps = np.diff(seen[order], axis=0)
        rises = np.where((steps >= 0).all(axis=0), (steps > 0).sum(axis=0), 0)
        if rises.max() < (len(np.unique(original)) - 1) / 2:
            return points[:0]
        best = rises.argmax()
        columns.append(np.interp(rows[:, best], seen[order, best], original[order]))
    return np.column_stack(columns)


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


def plot_search_progress(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the best and the mean fitness in each generation of a genetic search.

    Fitness is measured on the rows that steer the search, so it overstates how well the model
    does on new rows. With more than two classes, each pair's best fitness gets a line.

    Parameters
    ----------
    model : GeneticSVC or GeneticSampler
        Fitted; it may be inside a pipeline, a search or a `TableModel`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from skewsvm import GeneticSVC, plot_search_progress
    >>> X, y = make_moons((200, 30), noise=0.3, random_state=0)
    >>> plot_search_progress(GeneticSVC(random_state=0).fit(X, y)).get_xlabel()
    'Generation'
    """
    search = next((part for part in _layers(model) if hasattr(part, "fitness_history_")), None)
    if search is None:
        raise InputError(
            f"This {type(model).__name__} holds no fitness history. Give a fitted GeneticSVC or "
            "GeneticSampler."
        )
    history = search.fitness_history_
    histories = history if isinstance(history, list) else [history]
    ax = axes_or_new(ax, (5.6, 3.6))
    if len(histories) == 1:
        best, mean = np.asarray(histories[0]).T
        ax.plot(best, "o-", color=BLUE, label="Best individual")
        ax.plot(mean, ".--", color=GREY, label="Mean of the population")
    else:
        for title, one in zip(_search_titles(search, len(histories)), histories, strict=True):
            ax.plot(np.asarray(one)[:, 0], "o-", markersize=4, label=title)
    add_legend(ax)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Generation", ylabel="G-mean on the fitness rows", title="Genetic search")
    return ax


def _search_titles(search: Any, count: int) -> list[str]:
    if not hasattr(search, "_machines"):
        return [f"Search {number + 1}" for number in range(count)]
    names = [quoted(label) for label in search.classes_]
    return [f"{names[m.minority]} against {names[m.majority]}" for m in search._machines]


def _layers(model: Any) -> Iterator[Any]:
    """The model and all that it wraps, in the order that rows pass through them."""
    yield model
    if isinstance(model, Pipeline):
        inner = [step for _, step in model.steps]
    elif isinstance(model, TableModel):
        inner = [model.preprocessor, model.estimator]
    else:
        inner = [model.best_estimator_] if hasattr(model, "best_estimator_") else []
    for part in inner:
        yield from _layers(part)


def _inner_rows(model: Any, X: Any) -> Any:
    """The rows as they reach the innermost estimator."""
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
        return _inner_rows(model[-1], X)
    if isinstance(model, TableModel):
        return model._predictor.encode(model._predictor.take(LaterTable(model._schema), X))
    return _inner_rows(model.best_estimator_, X) if hasattr(model, "best_estimator_") else X
