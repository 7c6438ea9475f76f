"""Python's string methods, from the few operators that ONNX has. Tensors have one dimension."""

from collections.abc import Callable, Iterable, Mapping
from itertools import groupby

from skewsvm.export.graph import END, Tensor
from skewsvm.tables.cells.spelling import PADDING

# Marks the end of a cell. Unicode sets this code aside for a program's own use.
_END_MARK = "\uffff"


def literal(text: str) -> str:
    """A pattern for exactly this text, in the syntax of RE2, which ONNX uses."""
    return "".join(c if c.isascii() and c.isalnum() else rf"\x{{{ord(c):x}}}" for c in text)


def any_of(characters: Iterable[str]) -> str:
    """A pattern for one of these characters."""
    codes = enumerate(sorted(set(map(ord, characters))))
    runs = ([chr(code) for _, code in run] for _, run in groupby(codes, lambda c: c[1] - c[0]))
    return "[" + "".join(f"{literal(run[0])}-{literal(run[-1])}" for run in runs) + "]"


def matches(cells: Tensor, pattern: str) -> Tensor:
    return cells.op("RegexFullMatch", pattern=f"(?s){pattern}")


def is_one_of(cells: Tensor, texts: Iterable[str]) -> Tensor:
    """Whether each cell's `spelling.cell_text` is among `texts`."""
    padding, choice = any_of(PADDING), "|".join(map(literal, sorted(texts)))
    return matches(cells, rf"{padding}*(?:{choice}|'[\s\pZ]*(?:{choice})[\s\pZ]*'){padding}*")


def positions(cells: Tensor, table: Mapping[str, int]) -> Tensor:
    """Each cell's entry in `table`, or -1."""
    table = table or {"": -1}
    return cells.position_in(list(table), table.values())


def join(first: Tensor, *others: Tensor | str) -> Tensor:
    for other in others:
        first = first.op("StringConcat", other)
    return first


def lower_ascii(cells: Tensor) -> Tensor:
    # The default locale is one that most containers lack. The operator takes no empty tensor.
    filled = cells.op("Concat", ["a"], axis=0)
    return filled.op("StringNormalizer", case_change_action="LOWER", locale="C").slice(0, -1)


def partition(cells: Tensor, separator: str) -> tuple[Tensor, Tensor]:
    """What stands before the first `separator`, and what stands after it, if there is one."""
    # One more cell, which does hold the separator, makes sure of two columns.
    filled = cells.op("Concat", [separator + _END_MARK], axis=0)
    parts, _ = cells.graph.add_several("StringSplit", 2, filled, delimiter=separator, maxsplit=1)
    parts = parts.slice(0, -1)
    return parts.take(0, axis=1), parts.take(1, axis=1)


def replace_first(cells: Tensor, old: str, new: str = "") -> Tensor:
    before, after = partition(cells, old)
    if new:
        before = before.equals(cells).where(before, join(before, new))
    return join(before, after)


def drop_last(cells: Tensor, suffix: str) -> Tensor:
    """For cells that all end in `suffix`."""
    return partition(join(cells, _END_MARK), suffix + _END_MARK)[0]


def rewrite(
    cells: Tensor, pattern: str, step: Callable[[Tensor], Tensor], once: bool = False
) -> Tensor:
    """Pass the cells that match through `step`, again and again until none matches."""
    return cells.graph.repeat(cells, lambda c: matches(c, pattern), step, 1 if once else END)


def replace_all(cells: Tensor, replacements: Mapping[str, str]) -> Tensor:
    """No replacement may bring back what it, or another, takes away."""

    def step(chosen: Tensor) -> Tensor:
        for old, new in replacements.items():
            chosen = replace_first(chosen, old, new)
        return chosen

    return rewrite(cells, f".*(?:{'|'.join(map(literal, replacements))}).*", step)
