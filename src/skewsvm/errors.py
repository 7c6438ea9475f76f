"""The errors and warnings that skewsvm raises on purpose."""


class InputError(ValueError):
    """The data or a setting cannot be used; the message says what to change."""


class TooFewRows(InputError):
    """A class has fewer rows than a method or a split needs."""


class TooLarge(InputError):
    """The input is past a stated size limit."""


class SkewSVMWarning(UserWarning):
    """The work went on, but not quite as asked."""


def counted(count: int, noun: str) -> str:
    """For messages: 1 row, 2,000 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
