"""`hipot life`: the remaining life of a fleet's paper, from its oil tests."""

import textwrap
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hipot.cli import _tables
from hipot.cli._output import JsonFlag, print_table
from hipot.errors import InputError

if TYPE_CHECKING:
    from hipot.life import FleetAssessment
    from hipot.tables import ReadOptions


@_tables.reads_a_table
def command(
    file: _tables.TableFile = None,
    paper: Annotated[
        Literal["kraft", "upgraded"] | None, typer.Option(help="For rows that state no paper type.")
    ] = None,
    hot_spot_celsius: Annotated[
        float | None,
        typer.Option(help="The hot-spot temperature, not its rise, for rows that state none."),
    ] = None,
    as_of: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="Assess the fleet as of this day. By default, today.",
        ),
    ] = None,
    relation: Annotated[
        str | None,
        typer.Option(help="From furan to DP: chendong, stebbins, de-pablo, burton or vuarchex."),
    ] = None,
    furan_unit: Annotated[
        Literal["ppm", "ppb"] | None,
        typer.Option(help="If the header states none, or the values contradict it."),
    ] = None,
    detection_limit: Annotated[
        float | None,
        typer.Option(help="What ND and 0 furan lie below, in its unit; else the file's lowest."),
    ] = None,
    mineral_oil: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A fluid in the file that is mineral oil. Repeatable."),
    ] = None,
    arrhenius_constant: Annotated[
        float | None,
        typer.Option(help="Per hour, in place of the cases of moisture and oxygen."),
    ] = None,
    furan_factor: Annotated[
        float, typer.Option(help="The factor by which furan may be off; it sets the ranges.")
    ] = 2.0,
    method: Annotated[
        Literal["default", "paper"],
        typer.Option(help="The ANFIS to train: the safe one, or the paper's 5-2-3-3."),
    ] = "default",
    model: Annotated[
        Path | None, typer.Option(help="Use this saved model for rows without furan.")
    ] = None,
    save_model: Annotated[
        Path | None, typer.Option(help="Save the model trained on this file, as JSON.")
    ] = None,
    top: Annotated[int, typer.Option(min=0, help="How many units to print; 0 for all.")] = 10,
    ranking: Annotated[
        Path | None, typer.Option(help="Write one row for each transformer to this .csv file.")
    ] = None,
    demo: _tables.DemoFlag = False,
    as_json: JsonFlag = False,
    out: _tables.OutOption = None,
    plot: _tables.PlotOption = None,
    reading: "ReadOptions | None" = None,
) -> None:
    """Estimate the DP and remaining life of a fleet's paper from its oil tests."""
    from hipot import life
    from hipot.life import presentation
    from hipot.tables import csv_text

    _tables.check_files(file, demo, out, plot, model)
    if model and (save_model or method != "default"):
        raise InputError("--model uses a saved model; --method and --save-model train a new one.")
    if save_model:
        _tables.refuse_overwrite("--save-model", save_model, file, out, plot, ranking)
    if ranking:
        _tables.refuse_overwrite("--ranking", ranking, file, out, plot, model)
    if file is None:
        fleet = life.demo_fleet(paper=paper, hot_spot_celsius=hot_spot_celsius, relation=relation)
    else:
        fleet = life.read_fleet(
            file,
            paper=paper,
            hot_spot_celsius=hot_spot_celsius,
            furan_unit=furan_unit,
            detection_limit=detection_limit,
            relation=relation,
            mineral_oils=mineral_oil or (),
            options=reading,
        )
    fitted, to_save = life.load_model(model) if model else None, {}
    if save_model:
        fitted = life.train(fleet, method)
        to_save = {save_model: fitted.to_json()}
    result = life.assess(
        fleet,
        model=fitted or method,
        as_of=as_of.date() if as_of else None,
        arrhenius_constant=arrhenius_constant,
        furan_factor=furan_factor,
    )
    if ranking:
        to_save[ranking] = csv_text(
            *presentation.csv_table(result, presentation.transformer_columns(result))
        )
    _tables.deliver(
        as_json=as_json,
        out=out,
        plot=plot,
        document=lambda: presentation.document(result),
        table=lambda: presentation.csv_table(result, presentation.sample_columns(result)),
        figure=lambda: _drawing(result),
        show=lambda: _show(result, top),
        also=to_save,
    )


def _drawing(life: "FleetAssessment") -> Callable[[str], bytes]:
    from hipot.life.figure import draw

    return partial(draw, life)


def _show(life: "FleetAssessment", top: int) -> None:
    from hipot.life import presentation

    def say(label: str, text: str) -> None:
        start, indent = f"{label:<10}", " " * 10
        typer.echo(textwrap.fill(text, 100, initial_indent=start, subsequent_indent=indent))

    count = len(life.transformers.units)
    typer.echo(f"{life.fleet.source}. Transformers: {count:,}. Samples: {len(life.fleet):,}.")
    typer.echo(" ".join(presentation.headline(life)) + "\n")
    print_table(*presentation.ranking_table(life, top or None))
    if 0 < top < count:
        typer.echo(f"... and {count - top:,} more: give --top 0 or --ranking FILE.csv.")
    typer.echo()
    understood = (
        (presentation.LABELS[name], text) for name, text in presentation.understood(life).items()
    )
    notes = (("Note", note) for note in presentation.notes(life))
    for label, text in (*presentation.retest_lines(life), *understood, *notes):
        say(label, text)
