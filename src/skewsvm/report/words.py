"""Numbers and lists as they are written in sentences."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from skewsvm.tables.cells.text import quoted


def percent(share: float, digits: int = 2) -> str:
    """A share to so many significant digits. Only all is written 100%, and only none 0%."""
    if share in (0, 1):
        return f"{share:.0%}"
    while digits < 15 and float(f"{share:.{digits}g}") >= 1:
        digits += 1
    rounded = 100 * float(f"{share:.{digits}g}")
    return f"{rounded:.12f}".rstrip("0").rstrip(".") + "%"


def amount(value: float, weighted: bool = False) -> str:
    """A number of rows, or a sum of weights, which keeps three digits however small it is."""
    return f"{value:.3g}" if weighted and value < 100 else f"{round(value):,}"


def mean_count(value: float, weighted: bool = False) -> str:
    """A mean over repeats keeps a decimal, without which it would belie the share beside it."""
    if weighted or value >= 1000:
        return amount(value, weighted)
    return f"{value:.1f}".removesuffix(".0")


def ratio(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.0f}" if value < 1000 else ">999"


def percent_range(interval: Sequence[float]) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"


def figure_range(interval: Sequence[float]) -> str:
    return f"{interval[0]:.2f} to {interval[1]:.2f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def joined(items: Sequence[str], most: int = 5, word: str = "and") -> str:
    """Items with commas and a last "and"; a longer list ends in a count."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def grouped(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, list[Any]]:
    """Each thing to be said once, with all that it is said of."""
    groups: dict[Any, list[Any]] = {}
    for statement, subject in pairs:
        groups.setdefault(statement, []).append(subject)
    return groups


def directions_text(directions: Mapping[str, int], label: Any) -> str:
    """The promise that a model with these directions keeps."""
    promises = [
        f"never {moves} as {joined(names, len(names), 'or')} rises"
        for sign, moves in ((1, "falls"), (-1, "rises"))
        if (names := [quoted(name) for name, own in directions.items() if own == sign])
    ]
    return f"With all else the same, the probability of {quoted(label)} {', and '.join(promises)}."


def settings_text(params: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in params.items()
    )


def thresholds_sentence(by_label: dict[Any, float]) -> str:
    each = ", ".join(f"{quoted(label)} {percent(p, 3)}" for label, p in by_label.items())
    return (
        "A row gets the class whose threshold its probability passes by the largest factor, or "
        f"else the commonest class. The thresholds are: {each}."
    )
