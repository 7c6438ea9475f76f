"""The errors and warnings that skewsvm raises on purpose, and their wording."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """The data or a setting cannot be used; the message says what to change."""


class TooFewRows(InputError):
    """A class has fewer rows than a method or a split needs."""


class TooFewToTrain(TooFewRows):
    """Its arguments are the method, a class's label, and the rows that it needs and got of it."""

    def __str__(self) -> str:
        method, label, needed, got = self.args
        return (
            f"{method} needs at least {needed} rows of class {label!r} to train on, and got {got}."
        )

    def in_a_fold(self, labels: Sequence[object], rows: Sequence[int]) -> TooFewRows:
        """For the user, whose classes have these labels and rows; a fold knows only positions."""
        method, position, needed, got = self.args
        return TooFewRows(
            f"{method} needs at least {needed} rows of class {labels[position]!r} to train on. "
            f"That class has {rows[position]}, but cross-validation leaves only {got}."
        )


class TooLarge(InputError):
    """The input is past a stated size limit."""


class SkewSVMWarning(UserWarning):
    """The work went on, but not quite as asked."""


def counted(count: int, noun: str) -> str:
    """For messages: 1 row, 2,000 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


# The Python argument for each flag whose name differs by more than its dashes.
_ARGUMENTS = {
    "category": "categories",
    "drop-class": "drop_classes",
    "entity": "entities",
    "group": "groups",
    "jobs": "n_jobs",
    "number": "numbers",
    "positive": "pos_label",
    "seed": "random_state",
    "time": "times",
    "weight": "sample_weight",
}
_on_command_line = False


@contextmanager
def on_command_line() -> Iterator[None]:
    """Make messages name flags, from every thread, until the block ends."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def option(flag: str, value: object = None) -> str:
    """For messages: an option as the interface in use spells it, `--drop 'a'` or `drop='a'`."""
    if _on_command_line:
        return f"--{flag}" if value is None else f"--{flag} {value}"
    return f"{_ARGUMENTS.get(flag, flag.replace('-', '_'))}={'' if value is None else value}"
