"""The `hipot` command. Each public module here is a sub-command, defined by its `command`.

Those modules import their work inside the function, which keeps `hipot --help` quick.
"""

import importlib
import pkgutil
import sys

import typer

from hipot.cli._streams import safe_streams
from hipot.errors import InputError, RunError, Status, UndecidedError

_STATUS = {InputError: Status.BAD_INPUT, RunError: Status.FAILED, UndecidedError: Status.UNDECIDED}


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Grade published claims about power transformers, and run their methods on your data.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            app.command(module.name)(importlib.import_module(f"{__name__}.{module.name}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 when a check or the run failed, 2 on bad input, 3 if undecided."""
    with safe_streams():
        try:
            build_app()(arguments, prog_name="hipot")
        except tuple(_STATUS) as error:
            print(error, file=sys.stderr)
            sys.exit(next(status for kind, status in _STATUS.items() if isinstance(error, kind)))
