"""`hipot names`"""

import json
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from hipot.cli._output import JsonFlag
from hipot.errors import InputError, suggestion

if TYPE_CHECKING:
    from hipot.grading.names import RegisteredName

_HELP = (
    "functions, implementations, estimators, sources, splits, steps, metrics or analyses; "
    "or one name, such as k-fold. By default, all."
)


def _lines(named: "RegisteredName") -> Iterator[str]:
    call = "" if named.arguments is None else f"({', '.join(named.arguments)})"
    tasks = f" (for {', '.join(named.tasks)})" if named.tasks else ""
    yield f"  {named.name}{call}{tasks}"
    explained = [f"{key}: {text}" for key, text in named.options.items() if text]
    if bare := [key for key, text in named.options.items() if not text]:
        explained.append(f"{'Also' if explained else 'Takes'} {', '.join(bare)}.")
    for text in (named.meaning, *explained):
        yield from textwrap.wrap(text, 100, initial_indent=" " * 6, subsequent_indent=" " * 8)


def command(
    wanted: Annotated[str | None, typer.Argument(metavar="KIND|NAME", help=_HELP)] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the functions, estimators, steps, metrics and all else that a spec may name."""
    from dataclasses import asdict

    from hipot.grading.names import names

    known = names()
    picked = {
        kind: own
        for kind, listed in known.items()
        if (own := [named for named in listed if wanted in (None, kind, named.name)])
    }
    if not picked:
        words = [*known, *(named.name for listed in known.values() for named in listed)]
        hint = suggestion(str(wanted), words)
        raise InputError(f'"{wanted}" is neither a kind nor a name that a spec may use.{hint}')
    if as_json:
        plain = {kind: [*map(asdict, listed)] for kind, listed in picked.items()}
        typer.echo(json.dumps(plain, indent=1))
        return
    for kind, listed in picked.items():
        lines = (line for named in listed for line in _lines(named))
        typer.echo("\n".join([f"{kind.capitalize()}:", *lines, ""]))
