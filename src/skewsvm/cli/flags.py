"""Declaring flags, and groups of them that several commands take."""

import functools
import inspect
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.models import OptionInfo

from skewsvm.errors import InputError

_NO_BEARING = ("out", "overwrite", "n_jobs", "scheduler", "verbose")


def flag(name: str, value: str, help: str, also: str | None = None) -> Any:
    names = [f"--{each}" for each in (name, also) if each]
    return typer.Option(*names, metavar=value, help=help, show_default=False)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter that is a dataclass, in that parameter's place."""
    signature = inspect.signature(command)
    groups = {p.name: p.annotation for p in signature.parameters.values()}
    groups = {name: kind for name, kind in groups.items() if is_dataclass(kind)}
    members = {name: inspect.signature(kind).parameters for name, kind in groups.items()}

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        for name, kind in groups.items():
            given[name] = kind(**{member: given.pop(member) for member in members[name]})
        command(**given)

    return _shown_as(
        wrapper,
        [
            member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, parameter in signature.parameters.items()
            for member in (members[name].values() if name in groups else [parameter])
        ],
    )


def recipe_of(command: Callable[..., None], given: Mapping[str, Any]) -> str:
    """The command line for these arguments, spelled in one way, for a model's card.

    It lacks what cannot change the model: defaults, folders, the output and where the work runs.
    """
    return shlex.join(["skewsvm", command.__name__, *_words(command, given)])


def _words(declared: Any, given: Mapping[str, Any]) -> Iterator[str]:
    for name, parameter in inspect.signature(declared).parameters.items():
        if is_dataclass(parameter.annotation):
            yield from _words(parameter.annotation, vars(given[name]))
        elif name not in _NO_BEARING and (value := given[name]) != parameter.default:
            option = get_args(parameter.annotation)[1]
            for each in value if isinstance(value, list) else [value]:
                if isinstance(option, OptionInfo):
                    yield str(option.default)
                if not isinstance(each, bool):
                    yield (Path(each).name or str(each)) if option.metavar == "DATA" else str(each)


def refusing_repeats(command: Callable[..., None]) -> Callable[..., None]:
    """Typer keeps only the last value of a flag that takes one, so have it collect them all."""
    parameters = inspect.signature(command).parameters
    singles = {name: found for name, p in parameters.items() if (found := _single_valued(p))}

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        for name, (_, option) in singles.items():
            values = list(dict.fromkeys(given[name] or [parameters[name].default]))
            if len(values) > 1:
                raise InputError(
                    f"{option.default} takes one value, but was given "
                    f"{' and '.join(repr(str(value)) for value in values)}."
                )
            given[name] = values[0]
        command(**given)

    def collecting(parameter: inspect.Parameter) -> inspect.Parameter:
        kind, option = singles[parameter.name]
        default = parameter.empty if parameter.default is parameter.empty else None
        return parameter.replace(annotation=Annotated[list[kind] | None, option], default=default)  # type: ignore[valid-type]

    return _shown_as(wrapper, [collecting(p) if n in singles else p for n, p in parameters.items()])


def _single_valued(parameter: inspect.Parameter) -> tuple[Any, OptionInfo] | None:
    """The type and the declaration of a flag that takes one value."""
    hint, declaration = get_args(parameter.annotation)
    kinds = [hint] if get_origin(hint) in (None, list) else get_args(hint)
    (kind,) = (kind for kind in kinds if kind is not NoneType)
    if not isinstance(declaration, OptionInfo) or kind is bool or get_origin(kind) is list:
        return None
    return kind, declaration


def _shown_as(wrapper: Any, parameters: list[inspect.Parameter]) -> Callable[..., None]:
    wrapper.__signature__ = inspect.Signature(parameters)
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
