"""The commands with which a researcher checks code and forecasts: leaks, grade and conformance."""

import json
import shutil
import textwrap
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hipot.cli.shared import Data, JsonFlag, Set, data_files, overrides, reads_a_table
from hipot.errors import InputError, Status

if TYPE_CHECKING:
    from hipot.conformance.grading import PipelineProblem
    from hipot.predictions.scoring import ScoringOptions
    from hipot.tables import ReadOptions


_LONGEST_TIMEOUT_SECONDS = 86_400


def _check_timeout(seconds: float) -> None:
    """Refuse a `--timeout` that is not above 0, or is longer than a day."""
    if not 0 < seconds <= _LONGEST_TIMEOUT_SECONDS:
        raise InputError(f"--timeout is {seconds:g}, but must be above 0 and at most a day.")


# hipot leaks

ScriptFile = Annotated[Path, typer.Argument(metavar="SCRIPT", help="A .py or .ipynb file.")]
Arguments = Annotated[
    list[str] | None, typer.Argument(metavar="[-- ARGUMENT...]", help="For the script itself.")
]
ScriptData = Annotated[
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
ScriptTimeout = Annotated[float, typer.Option(metavar="SECONDS", help="For one run of the script.")]
Sheet = Annotated[str | None, typer.Option(help="A workbook's sheet, by name or number.")]
Encoding = Annotated[str | None, typer.Option(help="The data's, if the wrong one is found.")]
TrainFully = Annotated[bool, typer.Option("--train-fully", help="Cut no training short.")]
Unconfined = Annotated[
    bool, typer.Option("--unconfined", help="Run the script with your rights to change files.")
]


def leaks_command(
    script: ScriptFile,
    data: ScriptData,
    arguments: Arguments = None,
    column: Columns = None,
    python: Python = None,
    watch: Watch = None,
    timeout: ScriptTimeout = 300,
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

    _check_timeout(timeout)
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


# hipot grade


_WIDTH = 100
_LONGEST_HORIZON = 10_000
_MISPLACED = (
    "Only --timeout, --set and --json can be used without --predictions FILE. "
    "forecast-pipeline also takes --horizon, and --data FILE with the options that read it."
)

InterfaceOrSpec = Annotated[
    str | None,
    typer.Argument(metavar="[INTERFACE|SPEC]", help="Leave out to list the interfaces."),
]
Code = Annotated[
    str | None,
    typer.Argument(metavar="[MODULE:ATTRIBUTE]", help="The function; also FILE.py:ATTRIBUTE."),
]
CallTimeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="For one call of the code: 10, or 60 for a pipeline."),
]
PredictionsOption = Annotated[
    Path | None,
    typer.Option(
        "--predictions",
        metavar="FILE",
        help="Score these forecasts on SPEC's split: a table, .npy, .npz or a folder of results.",
    ),
]
TruthOption = Annotated[
    Path | None,
    typer.Option("--truth", metavar="FILE", help="An array's true values, if not saved beside it."),
]
ScaleOption = Annotated[
    Literal["raw", "standardised", "min-max"] | None,
    typer.Option("--scale", help="The units of an array's forecasts, if they cannot be told."),
]
TemplateOption = Annotated[
    Path | None,
    typer.Option("--template", metavar="FILE", help="Write the rows to forecast to this new CSV."),
]
DatasetOption = Annotated[
    str | None,
    typer.Option("--dataset", metavar="NAME", help="The data set, if the file does not tell."),
]
HorizonOption = Annotated[
    int | None,
    typer.Option("--horizon", metavar="STEPS", help="How far ahead; by default as in the spec."),
]


@partial(reads_a_table, bare="series")
def grade_command(
    interface_or_spec: InterfaceOrSpec = None,
    code: Code = None,
    timeout: CallTimeout = None,
    assumptions: Set = None,
    predictions: PredictionsOption = None,
    template: TemplateOption = None,
    truth: TruthOption = None,
    scale: ScaleOption = None,
    dataset: DatasetOption = None,
    horizon: HorizonOption = None,
    data: Data = None,
    reading: "ReadOptions | None" = None,
    as_json: JsonFlag = False,
) -> None:
    """Grade your own code by the specs' properties, or your forecasts on a spec's split."""
    if predictions or template:
        from hipot.predictions.scoring import ScoringOptions
        from hipot.tables import ReadOptions

        if interface_or_spec is None or code is not None or timeout is not None or assumptions:
            raise InputError("Score forecasts as: hipot grade SPEC --predictions FILE")
        options = ScoringOptions(
            dataset=dataset,
            horizon=horizon,
            data=data_files(data),
            reading=reading or ReadOptions(),
            truth=truth,
            scale=scale,
        )
        _grade_predictions(interface_or_spec, predictions, template, options, as_json)
    elif dataset or truth or scale or (reading and not data):
        raise InputError(_MISPLACED)
    elif interface_or_spec is not None:
        problem = _pipeline_problem(data, horizon, reading)
        _grade_code(interface_or_spec, code, timeout, overrides(assumptions), problem, as_json)
    elif data or horizon:
        raise InputError(_MISPLACED)
    else:
        typer.echo(_interfaces_text(as_json))


def _pipeline_problem(
    data: list[str] | None, horizon: int | None, reading: "ReadOptions | None"
) -> "PipelineProblem | None":
    """Return the series and horizon on which the user wants a forecasting pipeline graded.

    The result is None if they gave neither `--data` nor `--horizon`.
    """
    if not data and horizon is None:
        return None
    from hipot.conformance.grading import PipelineProblem, read_series
    from hipot.tables import ReadOptions

    if data and len(data) > 1:
        raise InputError("A pipeline is graded on one series: give --data FILE once.")
    if horizon is not None and not 1 <= horizon <= _LONGEST_HORIZON:
        raise InputError(f"--horizon is {horizon}, but must be from 1 to {_LONGEST_HORIZON:,}.")
    series = read_series(Path(data[0]).expanduser(), reading or ReadOptions()) if data else None
    return PipelineProblem(series, horizon or 1)


def _interfaces_text(as_json: bool = False) -> str:
    """Return the list of the forms of function that `hipot grade` can test, as text or JSON."""
    from hipot.conformance.interfaces import INTERFACES

    if as_json:
        listed = [
            {"name": interface.name, "signature": interface.signature, "returns": interface.returns}
            for interface in INTERFACES
        ]
        return json.dumps({"interfaces": listed}, indent=1)
    column = 2 + max(len(interface.name) for interface in INTERFACES)
    contracts = [
        textwrap.fill(
            f"{interface.signature} -> {interface.returns}",
            _WIDTH,
            initial_indent=interface.name.ljust(column),
            subsequent_indent=" " * column,
            break_on_hyphens=False,
        )
        for interface in INTERFACES
    ]
    paragraphs = [
        "hipot grade INTERFACE MODULE:ATTRIBUTE grades a function F with one of these forms:",
        "\n".join(contracts),
        "hipot grade SPEC --predictions FILE scores forecasts made in any language.",
    ]
    return "\n\n".join(paragraphs)


def _grade_code(
    name: str,
    target: str | None,
    timeout: float | None,
    changed: dict[str, Any],
    problem: "PipelineProblem | None",
    as_json: bool,
) -> None:
    """Test a user's function against the properties of an interface, print each outcome, and exit.

    `target` is the function's `module:attribute`, and `changed` holds the values of `--set`.
    """
    from hipot.conformance.interfaces import PIPELINE, find_interface
    from hipot.conformance.isolation import IsolatedCode
    from hipot.trials.host import CodeLocation

    try:
        interface = find_interface(name)
        if target is None:
            raise InputError(f"Name the code to grade: hipot grade {name} MODULE:ATTRIBUTE")
    except InputError as error:
        raise InputError(f"{_interfaces_text()}\n\n{error}") from None
    if problem and interface.name != PIPELINE:
        raise InputError(_MISPLACED)
    if timeout is not None:
        _check_timeout(timeout)
    with closing(IsolatedCode(CodeLocation.parse(target), timeout or interface.timeout)) as code:
        from hipot.conformance.grading import outcomes
        from hipot.conformance.outcomes import CodeGrade
        from hipot.conformance.presentation import details, grade_json, status_line

        properties = []
        for outcome in outcomes(interface, code, overrides=changed, problem=problem):
            properties.append(outcome)
            typer.echo(status_line(outcome), err=as_json)
    grade = CodeGrade(
        interface=interface.name, target=target, overrides=changed, properties=properties
    )
    typer.echo(grade_json(grade) if as_json else details(properties))
    raise typer.Exit(grade.status)


def _grade_predictions(
    spec: str, file: Path | None, template: Path | None, options: "ScoringOptions", as_json: bool
) -> None:
    """Score the forecasts in `file` on a spec's split, or write the `template` to fill in.

    Just one of the two must be given. The scores, or the task that was set, are printed.
    """
    from hipot.predictions.array_files import holds_arrays
    from hipot.predictions.scorecard import scorecard_text, task_text
    from hipot.predictions.scoring import score_predictions, write_template
    from hipot.spec.loader import load_spec

    if (options.truth or options.scale) and not (file and holds_arrays(file)):
        raise InputError("--truth and --scale go with --predictions in a .npy or .npz file.")
    if file and not template:
        card = score_predictions(load_spec(spec), file, options)
        typer.echo(card.model_dump_json(indent=1) if as_json else scorecard_text(card))
    elif template and not file:
        task = write_template(load_spec(spec), template, options)
        typer.echo(task.model_dump_json(indent=1) if as_json else task_text(task))
        typer.echo(f"Wrote {template}. Fill in its forecast column.", err=True)
    else:
        raise InputError("Give either --predictions FILE to score or --template FILE to write.")


# hipot conformance


_BEGIN, _END = "<!-- conformance -->", "<!-- /conformance -->"

Update = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help=f"Put the tables between {_BEGIN} and {_END} in this page."),
]


def _text_around_tables(page: Path) -> tuple[str, str]:
    """Return a page's text up to the conformance tables, and after them, with the two markers."""
    try:
        text = page.read_text(encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {page}: {getattr(error, 'strerror', error)}.") from None
    before, _, rest = text.partition(_BEGIN)
    _, end, after = rest.partition(_END)
    if not end:
        raise InputError(f"{page} needs a line {_BEGIN} and, after it, a line {_END}.")
    return f"{before}{_BEGIN}\n\n", f"\n\n{_END}{after}"


def conformance_command(update: Update = None, as_json: JsonFlag = False) -> None:
    """Grade our EMD and fuzzy code, and the other libraries that are installed, side by side."""
    from hipot.conformance import libraries, presentation
    from hipot.conformance.outcomes import LibraryGrade
    from hipot.files import write_files

    if update:
        _text_around_tables(update)
    entries: list[LibraryGrade] = []
    for library in libraries.LIBRARIES:
        typer.echo(f"Grading {library.name}", err=True)
        entries += libraries.entries(library)
    tables = presentation.libraries_markdown(entries)
    if update:
        write_files({update: tables.join(_text_around_tables(update))})
    typer.echo(presentation.libraries_json(entries) if as_json else tables)
    # Another library's failure is a result. Ours is a fault.
    ours = [entry.grade for entry in entries if entry.library == libraries.LIBRARIES[0].name]
    if not all(grade and grade.passed for grade in ours):
        raise typer.Exit(Status.FAILED)
