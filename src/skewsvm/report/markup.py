"""Users' names, and commands, as HTML that breaks only where a reader would."""

import re

from markupsafe import Markup

# A name up to this long fits a phone's width, so it is never broken.
_LONGEST_WHOLE = 32


def name(value: object) -> Markup:
    text = str(value)
    if len(text) <= _LONGEST_WHOLE:
        return Markup("<bdi class={}>{}</bdi>").format("words" if " " in text else "whole", text)
    parts = re.split(r"(?<=[_./])", text)
    fits = all(len(word) <= _LONGEST_WHOLE for part in parts for word in part.split())
    joined = Markup("<wbr>").join(parts)
    return Markup("<bdi class={}>{}</bdi>").format("words" if fits else "endless", joined)


def command(text: str) -> Markup:
    """A browser would otherwise break a line after the dashes of a flag."""
    return Markup(" ").join(Markup("<span>{}</span>").format(word) for word in text.split(" "))
