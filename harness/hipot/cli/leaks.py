"""`hipot leaks`"""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from hipot.cli._output import JsonFlag
from hipot.errors import InputError

_LONGEST_TIMEOUT = 86_400

ScriptFile = Annotated[Path, typer.Argument(metavar="SCRIPT", help="A .py or .ipynb file.")]
Arguments = Annotated[
    list[str] | None, typer.Argument(metavar="[-- ARGUMENT...]", help="For the script itself.")
]
DataOption = Annotated[
    Path, typer.Option(metavar="FILE", help="The CSV, .xlsx or .npy file that the script reads.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Change only this column, not all measured. Repeatable."),
]
Python = Annotated[
    str | None, typer.Option(metavar="EXE", help="The script's own interpreter, 3.6 or later.")
]
Watch = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A variable, or a file that it writes, with its forecasts."),
]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="For one run of the script.")]
Sheet = Annotated[str | None, typer.Option(help="A workbook's sheet, by name or number.")]
Encoding = Annotated[str | None, typer.Option(help="The data's, if the wrong one is found.")]
TrainFully = Annotated[bool, typer.Option("--train-fully", help="Cut no training short.")]
Unconfined = Annotated[
    bool, typer.Option("--unconfined", help="Run the script with your rights to change files.")
]


def command(
    script: ScriptFile,
    data: DataOption,
    arguments: Arguments = None,
    column: Columns = None,
    python: Python = None,
    watch: Watch = None,
    timeout: Timeout = 300,
    train_fully: TrainFully = False,
    unconfined: Unconfined = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    as_json: JsonFlag = False,
) -> None:
    """Test whether a forecasting script or notebook looks ahead. It cannot change your files."""
    from pydantic_core import to_json

    from hipot.leaks.datafile import read_data
    from hipot.leaks.examination import examine
    from hipot.leaks.presentation import as_text, document
    from hipot.leaks.runs import ScriptOptions
    from hipot.leaks.scripts import read_script
    from hipot.tables import ReadOptions

    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise InputError(f"--timeout is {timeout:g}, but must be above 0 and at most a day.")
    if python and not shutil.which(python):
        raise InputError(f'--python: there is no program "{python}".')
    source = read_script(script)
    table = read_data(data, column or (), ReadOptions(sheet=sheet, encoding=encoding))
    options = ScriptOptions(python, arguments or (), watch, timeout, train_fully, unconfined)
    examination = examine(source, table, options)
    if as_json:
        typer.echo(to_json(document(examination), indent=1, inf_nan_mode="null").decode())
    else:
        typer.echo(as_text(examination))
    raise typer.Exit(examination.verdict.status)
