"""The `hipot` command. Each public module here is a sub-command, defined by its `command`.

Those modules import their work inside the function, which keeps `hipot --help` quick.
"""

import atexit
import gc
import importlib
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hipot.cli._output import safe_streams
from hipot.errors import InputError, RunError, Status, UndecidedError

_STATUS: dict[type[Exception], Status] = {
    InputError: Status.BAD_INPUT,
    RunError: Status.FAILED,
    UndecidedError: Status.UNDECIDED,
}
GROUPS = {
    "For reviewers, to check a paper": ("run", "explain", "list", "fetch", "diff"),
    "For researchers, to check code and forecasts": ("leaks", "grade", "conformance"),
    "For engineers, to assess a transformer": ("life", "forecast", "pdc"),
    "For those who write a spec": ("new", "check", "sweep", "names", "schema"),
}


class _ByUser(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Each with the whole first paragraph of its help, which by default is cut at one line."""
        for title, names in GROUPS.items():
            with formatter.section(title):
                helps = ((name, self.commands[name].help or "") for name in names)
                formatter.write_dl([(name.ljust(11), own.split("\n\n")[0]) for name, own in helps])


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"hipot {version('hipot')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Grade published claims about power transformers, and run their methods on your data."""


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """With only the command that the arguments name, if any, since each costs start-up time."""
    app = typer.Typer(
        cls=_ByUser,
        epilog="Start with `hipot run`, or with `hipot run PAPER.pdf`. "
        "`hipot COMMAND --help` has the options of each.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    names = [m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_")]
    for name in [name for name in names if name in arguments[:1]] or names:
        app.command(name)(importlib.import_module(f"{__name__}.{name}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 when a check or the run failed, 2 on bad input, 3 if undecided."""
    if arguments is None:  # The process is ours, and searching it for cycles took a fifth of a run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    with safe_streams():
        try:
            build_app(sys.argv[1:] if arguments is None else arguments)(
                arguments, prog_name="hipot"
            )
        except tuple(_STATUS) as error:
            print(error, file=sys.stderr)
            sys.exit(next(status for kind, status in _STATUS.items() if isinstance(error, kind)))
