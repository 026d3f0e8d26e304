"""The options and the output step of the commands that read a user's table."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hipot.cli._output import pairs
from hipot.errors import InputError

if TYPE_CHECKING:
    from hipot.records import FigureData
    from hipot.tables import ReadOptions

TableFile = Annotated[
    Path | None, typer.Argument(metavar="FILE", help="CSV, TSV or xlsx.", show_default=False)
]
DemoFlag = Annotated[bool, typer.Option("--demo", help="Run on simulated data instead of a file.")]
_READING: dict[str, tuple[Any, str | None, str]] = {
    "column": (list[str], "NAME=HEADER", "Read NAME from this column. Repeatable."),
    "unit": (list[str], "NAME=UNIT", "The unit of a column whose header has none."),
    "where": (
        list[str],
        "HEADER=VALUE",
        "Keep only these rows, or with != all others. Repeatable.",
    ),
    "ignore": (list[str], "HEADER", "Pass over this column. Repeatable."),
    "last_row": (int, "ROW", "The records end here, and none of them is a summary."),
    "date_order": (Literal["dmy", "mdy", "ymd"], None, "Settles dates such as 01/02/2024."),
    "decimal": (
        Literal["point", "comma"],
        None,
        "The decimal mark; settles numbers such as 1,234.",
    ),
    "separator": (str, None, "One character, tab or space, if the wrong one is found."),
    "sheet": (str, None, "A workbook's sheet, by name or number; or all."),
    "encoding": (str, None, "Such as cp1252, if the wrong one is found."),
}
OutOption = Annotated[
    Path | None, typer.Option("--out", help="Write the result to this .csv or .json file.")
]
PlotOption = Annotated[
    Path | None, typer.Option("--plot", help="Draw the result to this .png, .svg or .pdf file.")
]


def reads_a_table(command: Callable[..., None], bare: str | None = None) -> Callable[..., None]:
    """Give a command the options about a file, as `reading`. That is None if none is set.

    `bare` is the NAME that `--column HEADER` stands for, if the command reads one column.
    """

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        stated = {name: value for name in _READING if (value := given.pop(name)) is not None}
        if bare and "column" in stated:
            stated["column"] = [x if "=" in x else f"{bare}={x}" for x in stated["column"]]
        command(**given, reading=_read_options(**stated) if stated else None)

    signature = inspect.signature(command)
    parameters = [each for each in signature.parameters.values() if each.name != "reading"]
    for name, (kind, metavar, text) in _READING.items():
        option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
        annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    vars(with_options)["__signature__"] = signature.replace(parameters=parameters)
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def _read_options(
    column: Sequence[str] = (), unit: Sequence[str] = (), **rest: Any
) -> "ReadOptions":
    from hipot.tables import ReadOptions

    def by_name(items: Sequence[str], option: str) -> dict[str, str]:
        given = pairs(items, option).items()
        return {name.lower().replace("-", "_"): value for name, value in given}

    return ReadOptions(by_name(column, "--column"), by_name(unit, "--unit"), **rest)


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
    figure: Callable[[], "FigureData | Callable[[str], bytes]"],
    show: Callable[[], None],
    also: Mapping[Path, str] | None = None,
) -> None:
    """Write the files asked for, all or none, then print JSON or call `show`.

    Each form of the result is made only if it is wanted. NaN in `document` becomes null.
    `figure` gives a record to draw, or a function from a file format to the image.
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

        drawn, file_format = figure(), plot.suffix.lower().lstrip(".")
        files[plot] = drawn(file_format) if callable(drawn) else draw(drawn, file_format)
    write_outputs(files)
    if as_json:
        typer.echo(json.decode())
    else:
        show()
    for path in files:
        typer.echo(f"Wrote {path}", err=True)
