"""`hipot fetch`: the one command that downloads anything."""

import json
from typing import Annotated

import typer

from hipot.cli._output import JsonFlag, print_table


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...", help="etth1, ettm1, etth2 or ettm2. By default, all four."
        ),
    ] = None,
    mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Download from this folder, which holds ETTh1.csv etc."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Download the ETT oil-temperature logs into the data folder (HIPOT_DATA), checksummed."""
    from hipot.data.download import download
    from hipot.data.ett import FILES, ORIGIN, ett_file

    files = {name.lower(): ett_file(name.lower()) for name in names or FILES}
    mirror = ORIGIN if mirror is None else mirror
    states = {name: download(file, mirror) for name, file in files.items()}
    if as_json:
        rows = [
            {"name": name, "path": str(file.path), "sha256": file.sha256, "state": states[name]}
            for name, file in files.items()
        ]
        typer.echo(json.dumps({"files": rows}, indent=2))
    else:
        print_table(["Name", "State", "File"], [(n, states[n], f.path) for n, f in files.items()])
        typer.echo("\nThe data is by Zhou et al. (Informer, AAAI 2021), under CC BY-ND 4.0.")
