"""Options that the grading commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hipot.cli._output import pairs


class ProfileName(StrEnum):
    audit = "audit"
    quick = "quick"
    paper = "paper"


DEFAULT_OUT = Path("hipot-report")

Specs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SPEC]...", help="Bundled ids, files or folders; all bundled by default."
    ),
]
ProfileOption = Annotated[
    ProfileName,
    typer.Option(
        help="audit: printed numbers. quick: also properties and shortened re-runs. "
        "paper: the full protocols."
    ),
]
Data = Annotated[
    list[str] | None, typer.Option(metavar="NAME=PATH", help="Use your file for a data set.")
]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override an assumption.")
]
Only = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help='Only these claims: an id, "Table 13", or a glob.'),
]
Jobs = Annotated[int | None, typer.Option(help="Worker processes; one per core by default.")]
Backend = Annotated[
    str,
    typer.Option(
        metavar="numba|tensorflow|jax",
        help="What trains the networks: by default tensorflow on a GPU, and otherwise numba.",
        show_default=False,
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Send trials to this Dask scheduler.")
]


def data_files(items: list[str] | None) -> dict[str, Path]:
    return {name.lower(): Path(path).expanduser() for name, path in pairs(items, "--data").items()}


def overrides(items: list[str] | None) -> dict[str, Any]:
    """Each value is read as YAML, as it would be in the spec."""
    from hipot.spec.document import parse_document, plain

    given = pairs(items, "--set").items()
    return {key: plain(parse_document(value, Path(f"--set {key}"))) for key, value in given}
