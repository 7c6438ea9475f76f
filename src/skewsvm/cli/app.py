"""The Typer application. Commands import the library inside their bodies, so help is quick."""

from typing import Annotated

import typer

from skewsvm.cli.check import check
from skewsvm.cli.compare import compare
from skewsvm.cli.evaluate import evaluate
from skewsvm.cli.export import export
from skewsvm.cli.fit import fit
from skewsvm.cli.flags import refusing_repeats, with_groups
from skewsvm.cli.help import GroupedHelp
from skewsvm.cli.inspect import inspect
from skewsvm.cli.methods import methods
from skewsvm.cli.predict import predict
from skewsvm.cli.study import study
from skewsvm.version import __version__

app = typer.Typer(
    name="skewsvm",
    help="Support vector machines for data in which the class that matters is rare.",
    epilog="Start with: skewsvm compare --example yeast4",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

COMMANDS = (compare, fit, predict, evaluate, check, export, inspect, study, methods)
for command in COMMANDS:
    app.command(cls=GroupedHelp)(refusing_repeats(with_groups(command)))


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"skewsvm {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
