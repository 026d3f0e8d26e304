"""The options and the output step of the commands that read a user's table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hipot.cli._output import pairs
from hipot.errors import InputError

if TYPE_CHECKING:
    from hipot.records import Figure
    from hipot.tables import ReadOptions

TableFile = Annotated[
    Path | None, typer.Argument(metavar="FILE", help="CSV, TSV or xlsx.", show_default=False)
]
DemoFlag = Annotated[bool, typer.Option("--demo", help="Run on simulated data instead of a file.")]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=HEADER", help="Read NAME from this column. Repeatable."),
]
UnitOption = Annotated[
    list[str] | None,
    typer.Option("--unit", metavar="NAME=UNIT", help="The unit of a column whose header has none."),
]
DateOrderOption = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    typer.Option("--date-order", help="Settles dates such as 01/02/2024."),
]
DecimalOption = Annotated[
    Literal["point", "comma"] | None,
    typer.Option("--decimal", help="The decimal mark; settles numbers such as 1,234."),
]
SeparatorOption = Annotated[
    str | None,
    typer.Option("--separator", help="One character, tab or space, if the wrong one is found."),
]
SheetOption = Annotated[
    str | None, typer.Option("--sheet", help="A workbook's sheet, by name or number.")
]
EncodingOption = Annotated[
    str | None, typer.Option("--encoding", help="Such as cp1252, if the wrong one is found.")
]
OutOption = Annotated[
    Path | None, typer.Option("--out", help="Write the result to this .csv or .json file.")
]
PlotOption = Annotated[
    Path | None, typer.Option("--plot", help="Draw the result to this .png, .svg or .pdf file.")
]


def read_options(
    *,
    column: list[str] | None = None,
    unit: list[str] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> "ReadOptions":
    from hipot.tables import ReadOptions

    def by_name(items: list[str] | None, option: str) -> dict[str, str]:
        given = pairs(items, option).items()
        return {name.lower().replace("-", "_"): value for name, value in given}

    columns, units = by_name(column, "--column"), by_name(unit, "--unit")
    return ReadOptions(columns, units, date_order, decimal, separator, sheet, encoding)


def check_files(
    file: Path | None, demo: bool, out: Path | None, plot: Path | None, *inputs: Path | None
) -> None:
    """Refuse, before any work, a missing input or an output that would replace an input."""
    if (file is None) != demo:
        raise InputError("Give either a FILE to read or --demo.")
    for option, path, suffixes in (
        ("--out", out, (".csv", ".json")),
        ("--plot", plot, (".png", ".svg", ".pdf")),
    ):
        if path is not None:
            if path.suffix.lower() not in suffixes:
                raise InputError(f"{option} {path}: the name must end in {' or '.join(suffixes)}.")
            refuse_overwrite(option, path, file, *inputs)


def refuse_overwrite(option: str, path: Path, *others: Path | None) -> None:
    if path.is_dir():
        raise InputError(f"{option} {path} is a folder.")
    for other in filter(None, others):
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            raise InputError(f"{option} {path} would overwrite {other}. Choose another name.")


def deliver(
    *,
    as_json: bool,
    out: Path | None,
    plot: Path | None,
    document: Callable[[], Mapping[str, object]],
    table: Callable[[], tuple[Sequence[str], Iterable[Sequence[object]]]],
    figure: Callable[[], "Figure"],
    show: Callable[[], None],
    also: Mapping[Path, str] | None = None,
) -> None:
    """Write the files asked for, all or none, then print JSON or call `show`.

    Each form of the result is made only if it is wanted. NaN in `document` becomes null.
    """
    from pydantic_core import to_json

    from hipot.outputs import write_outputs
    from hipot.tables import csv_text

    json_file = out is not None and out.suffix.lower() == ".json"
    json = to_json(document(), indent=1, inf_nan_mode="null") if as_json or json_file else b""
    files: dict[Path, bytes | str] = {**(also or {})}
    if out is not None:
        files[out] = json + b"\n" if json_file else csv_text(*table())
    if plot is not None:
        from hipot.report.figures import draw

        files[plot] = draw(figure(), plot.suffix.lower().lstrip("."))
    write_outputs(files)
    if as_json:
        typer.echo(json.decode())
    else:
        show()
    for path in files:
        typer.echo(f"Wrote {path}", err=True)
