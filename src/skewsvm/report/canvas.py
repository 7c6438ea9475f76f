"""The colours and axes that the Matplotlib plots share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, BLUE, GREY, ORANGE = "#1b2430", "#1d5fa7", "#8d97a3", "#d9781f"


def axes_or_new(ax: "Axes | None", size: tuple[float, float] = (5.6, 4.4)) -> "Axes":
    """The caller's axes as they are, or new ones in our style."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # slow, and most comparisons are never plotted

    _, new = plt.subplots(figsize=size, layout="constrained")
    new.spines[["top", "right"]].set_visible(False)
    return new


def add_legend(ax: "Axes", title: str | None = None) -> None:
    """A dollar sign in a user's label starts no formula."""
    for text in ax.legend(fontsize="small", title=title).get_texts():
        text.set_parse_math(False)
