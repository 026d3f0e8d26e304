"""The `hipot` command, which turns options into calls, and results and errors into output.

The commands are grouped by their users, in `hipot --help` and in the modules `reviewing`,
`researching`, `engineering` and `spec_writing`. To add one, write a function `NAME_command` in its
group's module and list NAME in `GROUPS`. Its docstring is its help. It imports its work inside the
function, which keeps `hipot --help` and the other commands quick to start.

`shared` has the options that several commands take, and `output` makes printing safe.
`sweep_output` and `registered_names` make the text of `hipot sweep` and `hipot names`.
"""

import atexit
import gc
import importlib
import sys
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperGroup

from hipot.cli.output import safe_streams
from hipot.errors import InputError, RunError, Status, UndecidedError

_STATUS: dict[type[Exception], Status] = {
    InputError: Status.BAD_INPUT,
    RunError: Status.FAILED,
    UndecidedError: Status.UNDECIDED,
}


class CommandGroup(NamedTuple):
    """The commands for one kind of user."""

    module: str
    title: str
    """The heading above them in `hipot --help`."""
    commands: tuple[str, ...]


GROUPS = (
    CommandGroup(
        "reviewing", "For reviewers, to check a paper", ("run", "explain", "list", "fetch", "diff")
    ),
    CommandGroup(
        "researching",
        "For researchers, to check code and forecasts",
        ("leaks", "grade", "conformance"),
    ),
    CommandGroup(
        "engineering", "For engineers, to assess a transformer", ("life", "forecast", "pdc")
    ),
    CommandGroup(
        "spec_writing", "For those who write a spec", ("new", "check", "sweep", "names", "schema")
    ),
)


class _GroupedHelp(TyperGroup):
    """The top-level command, whose help lists the commands under the users that they serve."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Write each group's commands into the help, with the whole first paragraph of each."""
        for group in GROUPS:
            helps = ((name, self.commands[name].help or "") for name in group.commands)
            with formatter.section(group.title):
                formatter.write_dl(
                    [(name.ljust(11), text.split("\n\n")[0]) for name, text in helps]
                )


def _print_version(wanted: bool) -> None:
    """Print hipot's version and exit, if `--version` was given."""
    if wanted:
        from importlib.metadata import version

        typer.echo(f"hipot {version('hipot')}")
        raise typer.Exit


def _top_level_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Grade published claims about power transformers, and run their methods on your data."""


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """Return the Typer application with all commands, or only the one that the arguments name.

    Each command that is registered costs start-up time.
    """
    app = typer.Typer(
        cls=_GroupedHelp,
        epilog="Start with `hipot run`, or with `hipot run PAPER.pdf`. "
        "`hipot COMMAND --help` has the options of each.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_top_level_options)
    module_of = {name: group.module for group in GROUPS for name in group.commands}
    names = [name for name in arguments[:1] if name in module_of] or module_of
    for name in names:
        module = importlib.import_module(f"{__name__}.{module_of[name]}")
        app.command(name)(getattr(module, f"{name}_command"))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the `hipot` command with these arguments, or those of the process, and exit.

    The status is 0 when done, 1 when a check or the run failed, 2 on bad input, and 3 if nothing
    could be decided. Our own errors are printed as a message, with no traceback.
    """
    if (
        arguments is None
    ):  # The process is ours, and searching it for cycles takes a fifth of a run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    with safe_streams():
        try:
            app = build_app(sys.argv[1:] if arguments is None else arguments)
            app(arguments, prog_name="hipot")
        except tuple(_STATUS) as error:
            print(error, file=sys.stderr)
            sys.exit(next(status for kind, status in _STATUS.items() if isinstance(error, kind)))
