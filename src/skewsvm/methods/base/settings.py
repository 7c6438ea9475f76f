"""Declaring an estimator's parameters once: name, default and allowed values.

Estimators are dataclasses, so the shared parameters are inherited and each still has the explicit
`__init__` that scikit-learn inspects.
"""

import dataclasses
import inspect
import math
import textwrap
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, dataclass_transform

import numpy as np

from skewsvm.errors import InputError

Class = TypeVar("Class", bound=type)

_SHARED_MARK = "{shared}"


class Rule(NamedTuple):
    """The values that a parameter may take. Join rules with `|`."""

    allows: Callable[[Any], bool]
    description: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.allows(value) or other.allows(value),
            f"{self.description} or {other.description}",
        )


def number(low: float = -math.inf, high: float = math.inf, *, above: bool = False) -> Rule:
    """A finite number from `low` to `high`; with `above`, not `low` itself."""

    def allows(value: Any) -> bool:
        if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
            return False
        return (low < float(value) if above else low <= float(value)) and float(value) <= high

    limits = [f"above {low:g}" if above else f"at least {low:g}"] if low > -math.inf else []
    limits += [f"at most {high:g}"] if high < math.inf else []
    return Rule(allows, f"a number {' and '.join(limits)}".strip())


def integer(low: int, high: float = math.inf) -> Rule:
    """A whole number from `low` to `high`."""
    inside = number(low, high)
    return Rule(
        lambda value: isinstance(value, Integral) and inside.allows(value),
        inside.description.replace("a number", "an integer"),
    )


def one_of(*choices: Any) -> Rule:
    return Rule(
        lambda value: (value is None or np.isscalar(value)) and value in choices,
        ", ".join(map(repr, choices)),
    )


def instance_of(kind: type | tuple[type, ...], description: str) -> Rule:
    return Rule(lambda value: isinstance(value, kind), description)


ANYTHING = Rule(lambda value: True, "anything")
NONE = one_of(None)
POSITIVE = number(0, above=True)
FRACTION = number(0, 1, above=True)
FLAG = instance_of((bool, np.bool_), "True or False")
FUNCTION = Rule(callable, "a function")
SEED = NONE | integer(0) | instance_of(np.random.RandomState, "a RandomState")


def setting(default: Any, rule: Rule, doc: str = "") -> Any:
    """A parameter. `doc` is for shared ones: `estimator` adds it to each subclass's docstring."""
    return dataclasses.field(default=default, metadata={"rule": rule, "doc": doc})


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(cls: Class) -> Class:
    """Give a class the `__init__` of its settings, and the shared ones' documentation.

    That goes where the docstring has `{shared}`, or else just before its Attributes.
    """
    dataclasses.dataclass(cls, kw_only=True, eq=False, repr=False)
    doc = inspect.cleandoc(cls.__doc__ or "")
    if _SHARED_MARK not in doc:
        doc = doc.replace("\n\nAttributes\n", f"\n{_SHARED_MARK}\n\nAttributes\n")
    entries = [_entry(field) for field in dataclasses.fields(cls) if field.metadata["doc"]]
    cls.__doc__ = doc.replace(_SHARED_MARK, "\n".join(entries))
    return cls


def _entry(field: dataclasses.Field[Any]) -> str:
    kind, text = field.metadata["doc"].split("\n", 1)
    body = textwrap.fill(text, 92, initial_indent="    ", subsequent_indent="    ")
    return f"{field.name} : {kind}, default={field.default!r}\n{body}"


def check_settings(model: Any) -> None:
    """Raise if a parameter has a value that its rule does not allow."""
    for field in dataclasses.fields(model):
        rule, value = field.metadata["rule"], getattr(model, field.name)
        if not rule.allows(value):
            raise InputError(
                f"The {field.name!r} parameter of {type(model).__name__} must be "
                f"{rule.description}. Got {value!r} instead."
            )
