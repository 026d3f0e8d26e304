"""`hipot forecast`: a temperature log in; a forecast with intervals and a backtest out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hipot.cli import _tables
from hipot.cli._output import JsonFlag, pairs, print_table
from hipot.errors import InputError, suggestion

if TYPE_CHECKING:
    from hipot.forecast import Outlook
    from hipot.tables import ReadOptions
    from oilpaper.thermal import Transformer


@_tables.reads_a_table
def command(
    file: _tables.TableFile = None,
    horizon: Annotated[
        int | None, typer.Option(metavar="STEPS", help="How far ahead. By default, a day.")
    ] = None,
    limit: Annotated[
        float | None,
        typer.Option("--limit-celsius", "--limit", help="Say when the oil reaches this, in °C."),
    ] = None,
    hot_spot_limit: Annotated[
        float | None,
        typer.Option(help="An all-clear needs the hot spot under this, in °C. By default, 120."),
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
    plan_scale: Annotated[
        float | None,
        typer.Option(
            help="Multiply the planned loads by this. 1 confirms that their unit is right."
        ),
    ] = None,
    no_loads: Annotated[bool, typer.Option("--no-loads", help="Use no load column.")] = False,
    rated_load: Annotated[
        float | None, typer.Option(help="In the load's unit. It gives the hot spot and the ageing.")
    ] = None,
    thermal: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A thermal constant, such as hot_spot_gradient_k."),
    ] = None,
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
    if demo and any((load, no_loads, timezone, step_minutes, loads_file, plan_scale, reading)):
        raise InputError("--demo reads no file, so it takes no option about a file's columns.")

    from hipot.forecast import demo_log, forecast, presentation, read_logs
    from hipot.forecast.presentation import figure

    if file is None:
        logs = [demo_log()]
    else:
        logs = read_logs(
            file,
            options=reading,
            loads=[] if no_loads else load or None,
            loads_file=loads_file,
            timezone=timezone,
            step_minutes=step_minutes,
            stuck_hours=stuck_hours,
            plan_scale=plan_scale,
        )
    if len(logs) > 1 and rated_load:
        raise InputError("--rated-load is of one transformer. Choose it with --where.")
    outlooks = [
        forecast(
            log,
            horizon=horizon,
            model=model,
            level=level,
            limit_celsius=limit,
            hot_spot_limit_celsius=hot_spot_limit,
            epochs=epochs,
            rated_load=rated_load,
            transformer=_transformer(thermal),
        )
        for log in logs
    ]
    _tables.deliver(
        as_json=as_json,
        out=out,
        plot=plot,
        document=lambda: presentation.documents(outlooks),
        table=lambda: presentation.table(outlooks),
        figure=lambda: figure(outlooks),
        show=lambda: _show(outlooks),
    )


def _transformer(items: list[str] | None) -> "Transformer":
    from oilpaper.thermal import Transformer

    given, known = pairs(items, "--thermal"), vars(Transformer())
    for name in given.keys() - known.keys():
        raise InputError(f'--thermal: there is no "{name}".{suggestion(name, known)}')
    try:
        return Transformer(**{name: float(value) for name, value in given.items()})
    except ValueError as error:
        raise InputError(f"--thermal: {error}.") from None


def _show(outlooks: "list[Outlook]") -> None:
    """Every transformer's answer comes before any working."""
    from hipot.forecast import presentation

    for outlook in outlooks:
        lines = (*presentation.answer(outlook), *presentation.ageing_lines(outlook))
        typer.echo("\n".join([outlook.log.name, *lines, ""]))
    for outlook in outlooks:
        name = [f"\n{outlook.log.name}"] if len(outlooks) > 1 else []
        typer.echo("\n".join([*name, *presentation.heading(outlook)]))
        for table in (presentation.forecast_table, presentation.backtest_table):
            title, rows = table(outlook)
            typer.echo(f"\n{title}")
            print_table(*rows)
