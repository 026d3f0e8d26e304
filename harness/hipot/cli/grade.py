"""`hipot grade`"""

import json
import textwrap
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hipot.cli import _predictions, _tables
from hipot.cli._grading import Data, Set, overrides
from hipot.cli._output import JsonFlag
from hipot.errors import InputError

if TYPE_CHECKING:
    from hipot.conformance.grading import PipelineProblem
    from hipot.tables import ReadOptions

_WIDTH = 100
_LONGEST_TIMEOUT = 86_400
_LONGEST_HORIZON = 10_000
_MISPLACED = (
    "Only --timeout, --set and --json can be used without --predictions FILE. "
    "forecast-pipeline also takes --horizon, and --data FILE with the options that read it."
)

What = Annotated[
    str | None,
    typer.Argument(metavar="[INTERFACE|SPEC]", help="Leave out to list the interfaces."),
]
Code = Annotated[
    str | None,
    typer.Argument(metavar="[MODULE:ATTRIBUTE]", help="The function; also FILE.py:ATTRIBUTE."),
]
Timeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="For one call of the code: 10, or 60 for a pipeline."),
]


@partial(_tables.reads_a_table, bare="series")
def command(
    what: What = None,
    code: Code = None,
    timeout: Timeout = None,
    assumptions: Set = None,
    predictions: _predictions.PredictionsOption = None,
    template: _predictions.TemplateOption = None,
    truth: _predictions.TruthOption = None,
    scale: _predictions.ScaleOption = None,
    dataset: _predictions.DatasetOption = None,
    horizon: _predictions.HorizonOption = None,
    data: Data = None,
    reading: "ReadOptions | None" = None,
    as_json: JsonFlag = False,
) -> None:
    """Grade your own code by the specs' properties, or your forecasts on a spec's split."""
    if predictions or template:
        if what is None or code is not None or timeout is not None or assumptions:
            raise InputError("Score forecasts as: hipot grade SPEC --predictions FILE")
        _predictions.grade_predictions(
            what,
            predictions,
            template=template,
            truth=truth,
            scale=scale,
            dataset=dataset,
            horizon=horizon,
            data=data,
            reading=reading,
            as_json=as_json,
        )
    elif (
        dataset or truth or scale or (reading and not data) or (what is None and (data or horizon))
    ):
        raise InputError(_MISPLACED)
    elif what is None:
        typer.echo(_interfaces(as_json))
    else:
        problem = _problem(data, horizon, reading)
        _grade_code(what, code, timeout, overrides(assumptions), problem, as_json)


def _problem(
    data: list[str] | None, horizon: int | None, reading: "ReadOptions | None"
) -> "PipelineProblem | None":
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


def _interfaces(as_json: bool = False) -> str:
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
    from hipot.conformance.interfaces import PIPELINE, find_interface
    from hipot.conformance.isolation import IsolatedCode
    from hipot.trials.host import CodeLocation

    try:
        interface = find_interface(name)
        if target is None:
            raise InputError(f"Name the code to grade: hipot grade {name} MODULE:ATTRIBUTE")
    except InputError as error:
        raise InputError(f"{_interfaces()}\n\n{error}") from None
    if problem and interface.name != PIPELINE:
        raise InputError(_MISPLACED)
    if timeout is not None and not 0 < timeout <= _LONGEST_TIMEOUT:
        raise InputError(f"--timeout is {timeout:g}, but must be above 0 and at most a day.")
    with closing(IsolatedCode(CodeLocation.parse(target), timeout or interface.timeout)) as code:
        from hipot.conformance.grading import outcomes
        from hipot.conformance.outcomes import CodeGrade
        from hipot.conformance.presentation import details, grade_json, status_line

        found = []
        for outcome in outcomes(interface, code, overrides=changed, problem=problem):
            found.append(outcome)
            typer.echo(status_line(outcome), err=as_json)
    grade = CodeGrade(interface=interface.name, target=target, overrides=changed, properties=found)
    typer.echo(grade_json(grade) if as_json else details(found))
    raise typer.Exit(grade.status)
