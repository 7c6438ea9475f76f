"""A plot of the genetic search's fitness, generation by generation."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from skewsvm.errors import InputError
from skewsvm.report.canvas import BLUE, GREY, axes_or_new
from skewsvm.report.wrappers import layers
from skewsvm.tables.cells.text import quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_search_progress(model: Any, *, ax: "Axes | None" = None) -> "Axes":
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
    search = next((part for part in layers(model) if hasattr(part, "fitness_history_")), None)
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
    for text in ax.legend(fontsize="small").get_texts():
        text.set_parse_math(False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Generation", ylabel="G-mean on the fitness rows", title="Genetic search")
    return ax


def _search_titles(search: Any, count: int) -> list[str]:
    if not hasattr(search, "_machines"):
        return [f"Search {number + 1}" for number in range(count)]
    names = [quoted(label) for label in search.classes_]
    return [f"{names[m.minority]} against {names[m.majority]}" for m in search._machines]
