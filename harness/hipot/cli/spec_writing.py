"""The commands for those who write a spec: new, check, sweep, names and schema."""

import json
import os
import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hipot.cli.shared import (
    Backend,
    Data,
    Jobs,
    JsonFlag,
    Only,
    ProfileName,
    ProfileOption,
    Scheduler,
    Specs,
    data_files,
)
from hipot.errors import InputError, Status, suggestion

# hipot new


def new_command(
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
    noun = "table" if len(tables) == 1 else "tables"
    beside = f", and {len(tables)} {noun} beside it" if paper else ""
    message = f"Wrote {file}{beside}. Grade it with: hipot run {shlex.quote(str(file.parent))}"
    written = {"id": spec_id, "file": str(file), **({"tables": tables} if paper else {})}
    typer.echo(json.dumps(written) if as_json else message)


# hipot check


def check_command(specs: Specs = None, as_json: JsonFlag = False) -> None:
    """Check specs, their formulas and their experiments, without running any. Writes nothing."""
    from hipot.experiments.engine import check_study, studies
    from hipot.grading.options import Options
    from hipot.grading.pipeline import grade, load_specs

    loaded = load_specs(specs or ())
    results = grade(loaded, Options(profile="audit")).results
    for study in (study for spec in loaded for study in studies(spec)):
        check_study(study)
    checked = [
        {
            "id": paper.id,
            "claims": sum(claim.spec == paper.id for claim in results.claims),
            "untouched": ", ".join(
                name for kind in paper.coverage.values() for name in kind.untouched
            ),
        }
        for paper in results.specs
    ]
    if as_json:
        typer.echo(json.dumps({"specs": checked}, indent=1))
        return
    for row in checked:
        untouched = f" No claim touches {row['untouched']}." if row["untouched"] else ""
        typer.echo(f"{row['id']} is well formed, with {row['claims']} claims.{untouched}")


# hipot sweep


def sweep_command(
    spec: Annotated[str, typer.Argument(help="A bundled id, a file or a folder.")],
    assumption: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only these assumptions; by default all."),
    ] = None,
    together: Annotated[
        bool,
        typer.Option(
            "--search", help="Try the alternatives together, for the set that fits a printed table."
        ),
    ] = False,
    finalists: Annotated[
        int, typer.Option(min=1, help="With --search, the most sets to train networks on.")
    ] = 8,
    profile: ProfileOption = ProfileName.quick,
    data: Data = None,
    only: Only = None,
    jobs: Jobs = None,
    backend: Backend = "auto",
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Show which verdicts change with each alternative of a spec's assumptions, or search
    them together for the protocol behind a printed table."""
    from hipot.cli.sweep_output import show_search, show_sweep
    from hipot.grading.options import Options
    from hipot.grading.search import ProtocolSearch, search
    from hipot.grading.sweep import Sweep, sweep
    from hipot.spec.loader import load_spec

    options = Options(
        profile=profile.value,
        data=data_files(data),
        only=only or (),
        jobs=jobs,
        backend=backend,
        scheduler=scheduler,
        progress=True,
    )
    loaded, names, announce = load_spec(spec), assumption or (), partial(typer.echo, err=True)
    result: ProtocolSearch | Sweep
    if together:
        result = search(loaded, options, names, finalists=finalists, announce=announce)
    else:
        result = sweep(loaded, options, names, announce)
    if as_json:
        typer.echo(result.model_dump_json(indent=1))
    elif isinstance(result, ProtocolSearch):
        show_search(result)
    else:
        show_sweep(result)
    raise typer.Exit(Status.FAILED if result.errors else Status.DONE)


# hipot names


_NAMES_HELP = (
    "functions, implementations, estimators, sources, splits, steps, metrics or analyses; "
    "or one name, such as k-fold. By default, all."
)


def names_command(
    wanted: Annotated[str | None, typer.Argument(metavar="KIND|NAME", help=_NAMES_HELP)] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the functions, estimators, steps, metrics and all else that a spec may name."""
    from dataclasses import asdict

    from hipot.cli.registered_names import name_lines, registered_names

    known = registered_names()
    picked = {
        kind: matching
        for kind, listed in known.items()
        if (matching := [named for named in listed if wanted in (None, kind, named.name)])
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
        lines = (line for named in listed for line in name_lines(named))
        typer.echo("\n".join([f"{kind.capitalize()}:", *lines, ""]))


# hipot schema


def schema_command() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from hipot.experiments.engine import schema_with_settings
    from hipot.spec.schema import Spec

    schema = Spec.model_json_schema()
    schema["$defs"]["Experiment"] = schema_with_settings(schema["$defs"]["Experiment"])
    typer.echo(json.dumps(schema, indent=1))
