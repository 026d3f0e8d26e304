"""`hipot sweep`"""

from functools import partial
from typing import Annotated

import typer

from hipot.cli import _grading as shared
from hipot.cli._output import JsonFlag


def command(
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
    profile: shared.ProfileOption = shared.ProfileName.quick,
    data: shared.Data = None,
    only: shared.Only = None,
    jobs: shared.Jobs = None,
    backend: shared.Backend = "auto",
    scheduler: shared.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Show which verdicts change with each alternative of a spec's assumptions, or search
    them together for the protocol behind a printed table."""
    from hipot.cli._sweep import show_search, show_sweep
    from hipot.grading.options import Options
    from hipot.grading.search import ProtocolSearch, search
    from hipot.grading.sweep import Sweep, sweep
    from hipot.spec.loader import load_spec

    options = Options(
        profile=profile.value,
        data=shared.data_files(data),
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
    raise typer.Exit(1 if result.errors else 0)
