"""Declaring flags, and groups of them that several commands take."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import typer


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

    parameters = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in signature.parameters.items()
        for member in (members[name].values() if name in groups else [parameter])
    ]
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
