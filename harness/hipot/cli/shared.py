"""The options that several commands share, and the reading of their values."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hipot.errors import InputError

if TYPE_CHECKING:
    from hipot.tables import ReadOptions

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def pairs(items: Iterable[str] | None, option: str) -> dict[str, str]:
    """Return the values of a repeatable `NAME=VALUE` option by name, or refuse a malformed one."""
    values = {}
    for item in items or ():
        name, equals, value = item.partition("=")
        if not (name and equals and value):
            raise InputError(f'{option} takes NAME=VALUE, not "{item}".')
        values[name.strip()] = value.strip()
    return values


# The options of a grading run


class ProfileName(StrEnum):
    """The choices of `--profile`."""

    audit = "audit"
    quick = "quick"
    paper = "paper"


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
    """Return the files of `--data NAME=PATH`, by the data set's name in lower case."""
    return {name.lower(): Path(path).expanduser() for name, path in pairs(items, "--data").items()}


def overrides(items: list[str] | None) -> dict[str, Any]:
    """Return the values of `--set KEY=VALUE` by key, each read as YAML, as in a spec."""
    from hipot.spec.document import parse_document, plain

    given = pairs(items, "--set").items()
    return {key: plain(parse_document(value, Path(f"--set {key}"))) for key, value in given}


# The options that say how to read a user's table

_READING_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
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
"""The type, the placeholder and the help of each option."""


def reads_a_table(command: Callable[..., None], bare: str | None = None) -> Callable[..., None]:
    """Decorate a command to take `--column`, `--sheet` and the other options for a table.

    The command gets them together as its argument `reading`, which is None if none is set. If it
    reads only one column, `bare` is the NAME for which `--column HEADER` stands.
    """

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        """Call the command with the reading options gathered into its argument `reading`."""
        stated = {
            name: value for name in _READING_OPTIONS if (value := given.pop(name)) is not None
        }
        if bare and "column" in stated:
            stated["column"] = [
                item if "=" in item else f"{bare}={item}" for item in stated["column"]
            ]
        command(**given, reading=_read_options(**stated) if stated else None)

    signature = inspect.signature(command)
    parameters = [
        parameter for parameter in signature.parameters.values() if parameter.name != "reading"
    ]
    for name, (kind, metavar, text) in _READING_OPTIONS.items():
        option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
        annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    vars(with_options)["__signature__"] = signature.replace(parameters=parameters)
    with_options.__annotations__ = {
        parameter.name: parameter.annotation for parameter in parameters
    }
    return with_options


def _read_options(
    column: Sequence[str] = (), unit: Sequence[str] = (), **rest: Any
) -> "ReadOptions":
    """Return the reading options as a record, with `--column` and `--unit` split into pairs."""
    from hipot.tables import ReadOptions

    def by_name(items: Sequence[str], option: str) -> dict[str, str]:
        """Return an option's `NAME=VALUE` pairs, with each name in lower case and underscores."""
        given = pairs(items, option).items()
        return {name.lower().replace("-", "_"): value for name, value in given}

    return ReadOptions(by_name(column, "--column"), by_name(unit, "--unit"), **rest)
