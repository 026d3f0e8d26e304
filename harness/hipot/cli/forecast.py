"""`hipot forecast`: a temperature log in; a forecast with intervals and a backtest out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hipot.cli import _tables
from hipot.cli._output import JsonFlag, print_table
from hipot.errors import InputError

if TYPE_CHECKING:
    from hipot.forecast import Outlook
    from hipot.tables import ReadOptions


@_tables.reads_a_table
def command(
    file: _tables.TableFile = None,
    horizon: Annotated[
        int | None, typer.Option(metavar="STEPS", help="How far ahead. By default, a day.")
    ] = None,
    limit: Annotated[
        float | None,
        typer.Option("--limit-celsius", "--limit", help="Say when this is first reached, in °C."),
    ] = None,
    model: Annotated[
        str,
        typer.Option(
            help="best (in the backtest), adaptive, autoregression, same-time-yesterday, "
            "repeat-last-value, or a model of the paper, such as emd-bilstm."
        ),
    ] = "best",
    epochs: Annotated[
        int | None, typer.Option(help="Training epochs of the paper's model. By default, its own.")
    ] = None,
    level: Annotated[float, typer.Option(help="The share that the intervals should hold.")] = 0.9,
    load: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER", help="A load column. Repeatable. By default, all numbers."),
    ] = None,
    loads_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A second log, which holds the loads.")
    ] = None,
    no_loads: Annotated[bool, typer.Option("--no-loads", help="Use no load column.")] = False,
    timezone: Annotated[
        str | None, typer.Option(help="The zone of the logger's clock, such as Europe/Berlin.")
    ] = None,
    step_minutes: Annotated[
        float | None, typer.Option(help="The length of a step. By default, the log's own.")
    ] = None,
    stuck_hours: Annotated[
        float, typer.Option(help="Disbelieve a value repeated for longer than this; 0 for never.")
    ] = 6.0,
    demo: _tables.DemoFlag = False,
    out: _tables.OutOption = None,
    plot: _tables.PlotOption = None,
    as_json: JsonFlag = False,
    reading: "ReadOptions | None" = None,
) -> None:
    """Forecast oil temperature from a log with the columns time and temperature."""
    _tables.check_files(file, demo, out, plot, loads_file)
    if load and no_loads:
        raise InputError("Give either --load or --no-loads.")
    if demo and (load or no_loads or timezone or step_minutes or loads_file or reading):
        raise InputError("--demo reads no file, so it takes no option about a file's columns.")

    from hipot.forecast import demo_log, forecast, presentation, read_log

    if file is None:
        log = demo_log()
    else:
        log = read_log(
            file,
            options=reading,
            loads=[] if no_loads else load or None,
            loads_file=loads_file,
            timezone=timezone,
            step_minutes=step_minutes,
            stuck_hours=stuck_hours,
        )
    outlook = forecast(
        log, horizon=horizon, model=model, level=level, limit_celsius=limit, epochs=epochs
    )
    _tables.deliver(
        as_json=as_json,
        out=out,
        plot=plot,
        document=lambda: presentation.document(outlook),
        table=lambda: presentation.table(outlook),
        figure=lambda: presentation.figure(outlook),
        show=lambda: _show(outlook),
    )


def _show(outlook: "Outlook") -> None:
    from hipot.forecast import presentation

    typer.echo("\n".join(presentation.heading(outlook)))
    for title, rows in (presentation.forecast_table(outlook), presentation.backtest_table(outlook)):
        typer.echo(f"\n{title}")
        print_table(*rows)
    if sentence := presentation.limit_sentence(outlook):
        typer.echo(f"\n{sentence}")
