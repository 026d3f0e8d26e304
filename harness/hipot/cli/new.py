"""`hipot new`"""

import json
import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from hipot.cli._output import JsonFlag
from hipot.errors import InputError


def command(
    spec_id: Annotated[
        str, typer.Argument(metavar="ID", help="Letters, digits, hyphens and underscores.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to make the spec's folder.")
    ] = Path(),
    paper: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Draft it from this paper's file."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Start a spec for another paper, as ID/ID.spec.yaml."""
    from importlib.resources import files

    from hipot.files import check_writable, write_files
    from hipot.spec.fields import usable_id

    try:
        usable_id(spec_id)
    except ValueError as error:
        raise InputError(f"{error}.") from None
    file = out / spec_id / f"{spec_id}.spec.yaml"
    if os.path.lexists(file):
        raise InputError(f"{file} already exists, and is left as it is. Choose another id.")
    check_writable(file.parent)
    if paper is None:
        template = files("hipot.spec").joinpath("template.yaml").read_text(encoding="utf-8")
        texts = {file.name: template.replace("$id", spec_id)}
    else:
        from hipot.papers.draft import draft

        texts = draft(paper, spec_id).files()
    contents: dict[Path, bytes | str] = {file.with_name(name): text for name, text in texts.items()}
    if taken := next(filter(os.path.lexists, contents), None):
        raise InputError(f"{taken} already exists, and is left as it is. Choose another id.")
    write_files(contents)
    tables = [str(path) for path in contents if path != file]
    beside = f", and {len(tables)} table{'s' * (len(tables) != 1)} beside it" if paper else ""
    message = f"Wrote {file}{beside}. Grade it with: hipot run {shlex.quote(str(file.parent))}"
    written = {"id": spec_id, "file": str(file), **({"tables": tables} if paper else {})}
    typer.echo(json.dumps(written) if as_json else message)
