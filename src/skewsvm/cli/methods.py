"""`skewsvm methods`: list the methods, or describe one."""

import inspect
from typing import Annotated

import typer

from skewsvm.cli.importing import importing
from skewsvm.cli.output import say, say_table


def methods(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A method to describe in full.")
    ] = None,
) -> None:
    """List the methods, or describe one and its settings."""
    with importing():
        from skewsvm.methods.registry import DEFAULT_METHODS, METHODS, make

        # Each method's class is imported when it is first asked for.
        estimator = None if name is None else type(make(name))
        limits = {} if estimator else {key: spec.max_rows for key, spec in METHODS.items()}

    if estimator is not None:
        say(f"{name} (skewsvm.{estimator.__name__})\n\n{inspect.getdoc(estimator)}")
        return
    rows = [
        (
            method.name + " *" * (method.name in DEFAULT_METHODS),
            method.family,
            method.summary
            + ("" if (most := limits[method.name]) is None else f" (up to {most:,} rows)"),
        )
        for method in METHODS.values()
    ]
    say_table(["Method", "Family", "What it does"], rows)
    say("\n* `skewsvm compare` runs these unless --methods is given.")
    say("`skewsvm methods NAME` describes a method and the settings that `fit --param` takes.")
