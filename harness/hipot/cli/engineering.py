"""The commands with which an engineer assesses a transformer: life, forecast and pdc.

Each reads a user's table, or with `--demo` simulates one. All three check their files with
`_check_files` before any work, and hand their result to `_deliver` to be written and printed.
"""

import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hipot.cli.output import print_table
from hipot.cli.shared import JsonFlag, pairs, reads_a_table
from hipot.errors import InputError, suggestion

if TYPE_CHECKING:
    from hipot.forecast import Outlook
    from hipot.life import FleetAssessment
    from hipot.pdc import Assessment
    from hipot.records import FigureData
    from hipot.tables import ReadOptions
    from oilpaper.thermal import Transformer

TableFile = Annotated[
    Path | None, typer.Argument(metavar="FILE", help="CSV, TSV or xlsx.", show_default=False)
]
DemoFlag = Annotated[bool, typer.Option("--demo", help="Run on simulated data instead of a file.")]
OutOption = Annotated[
    Path | None, typer.Option("--out", help="Write the result to this .csv or .json file.")
]
PlotOption = Annotated[
    Path | None, typer.Option("--plot", help="Draw the result to this .png, .svg or .pdf file.")
]


def _check_files(
    file: Path | None, demo: bool, out: Path | None, plot: Path | None, *inputs: Path | None
) -> None:
    """Refuse, before any work, a missing input, or an output that is misnamed or replaces an input.

    Just one of `file` and `demo` must be given. `inputs` are any further files that are read.
    """
    if (file is None) != demo:
        raise InputError("Give either a FILE to read or --demo.")
    for option, path, suffixes in (
        ("--out", out, (".csv", ".json")),
        ("--plot", plot, (".png", ".svg", ".pdf")),
    ):
        if path is not None:
            if path.suffix.lower() not in suffixes:
                raise InputError(f"{option} {path}: the name must end in {' or '.join(suffixes)}.")
            _refuse_overwrite(option, path, file, *inputs)


def _refuse_overwrite(option: str, path: Path, *others: Path | None) -> None:
    """Refuse an option's output path if it is a folder, or the same file as one of the others."""
    if path.is_dir():
        raise InputError(f"{option} {path} is a folder.")
    for other in filter(None, others):
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            raise InputError(f"{option} {path} would overwrite {other}. Choose another name.")


def _deliver(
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
    """Write a command's result to `--out` and `--plot`, all or none, then print it.

    The callables make each form of the result, and are called only if that form is wanted.
    `document` gives the JSON, in which NaN becomes null, and `table` the columns and rows of the
    CSV. `figure` gives a record to draw, or a function from a file format to the image. `show`
    prints the result as text. `also` holds further files to write with these.
    """
    from pydantic_core import to_json

    from hipot.files import write_outputs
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


# hipot life


@reads_a_table
def life_command(
    file: TableFile = None,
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
    demo: DemoFlag = False,
    as_json: JsonFlag = False,
    out: OutOption = None,
    plot: PlotOption = None,
    reading: "ReadOptions | None" = None,
) -> None:
    """Estimate the DP and remaining life of a fleet's paper from its oil tests."""
    from hipot import life
    from hipot.life import presentation
    from hipot.tables import csv_text

    _check_files(file, demo, out, plot, model)
    if model and (save_model or method != "default"):
        raise InputError("--model uses a saved model; --method and --save-model train a new one.")
    if save_model:
        _refuse_overwrite("--save-model", save_model, file, out, plot, ranking)
    if ranking:
        _refuse_overwrite("--ranking", ranking, file, out, plot, model)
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
    _deliver(
        as_json=as_json,
        out=out,
        plot=plot,
        document=lambda: presentation.document(result),
        table=lambda: presentation.csv_table(result, presentation.sample_columns(result)),
        figure=lambda: _life_drawer(result),
        show=lambda: _show_life(result, top),
        also=to_save,
    )


def _life_drawer(life: "FleetAssessment") -> Callable[[str], bytes]:
    """Return a function that draws a fleet's assessment as an image in a given file format."""
    from hipot.life.figure import draw

    return partial(draw, life)


def _show_life(life: "FleetAssessment", top: int) -> None:
    """Print a fleet's assessment: its headline, the `top` units or all for 0, and the notes."""
    from hipot.life import presentation

    def say(label: str, text: str) -> None:
        """Print a note, wrapped and indented beside its label."""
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
        (presentation.LABELS[name], text) for name, text in presentation.settings_used(life).items()
    )
    notes = (("Note", note) for note in presentation.notes(life))
    for label, text in (*presentation.retest_lines(life), *understood, *notes):
        say(label, text)


# hipot forecast


@reads_a_table
def forecast_command(
    file: TableFile = None,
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
    demo: DemoFlag = False,
    out: OutOption = None,
    plot: PlotOption = None,
    as_json: JsonFlag = False,
    reading: "ReadOptions | None" = None,
) -> None:
    """Forecast oil temperature from a log with the columns time and temperature."""
    _check_files(file, demo, out, plot, loads_file)
    if load and no_loads:
        raise InputError("Give either --load or --no-loads.")
    if demo and any((load, no_loads, timezone, step_minutes, loads_file, plan_scale, reading)):
        raise InputError("--demo reads no file, so it takes no option about a file's columns.")

    from hipot.forecast import demo_log, forecast, presentation, read_logs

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
    _deliver(
        as_json=as_json,
        out=out,
        plot=plot,
        document=lambda: presentation.documents(outlooks),
        table=lambda: presentation.table(outlooks),
        figure=lambda: presentation.figure(outlooks),
        show=lambda: _show_forecast(outlooks),
    )


def _transformer(items: list[str] | None) -> "Transformer":
    """Return the default thermal constants, with those of `--thermal NAME=VALUE` in their place."""
    from oilpaper.thermal import Transformer

    given, known = pairs(items, "--thermal"), vars(Transformer())
    for name in given.keys() - known.keys():
        raise InputError(f'--thermal: there is no "{name}".{suggestion(name, known)}')
    try:
        return Transformer(**{name: float(value) for name, value in given.items()})
    except ValueError as error:
        raise InputError(f"--thermal: {error}.") from None


def _show_forecast(outlooks: "list[Outlook]") -> None:
    """Print each transformer's answer, and only then each one's forecast and backtest tables."""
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


# hipot pdc


_PER_FARAD = {"": 1.0, "u": 1e6, "µ": 1e6, "n": 1e9, "p": 1e12}


def _farads(text: str | None, option: str) -> float | None:
    """Return a capacitance such as "1.2nF" or "1.2e-9" in farads, or None if none was given."""
    from hipot.spelling import DECIMAL_POINT, E_POWER, SIGN

    if text is None:
        return None
    number = f"{SIGN}?{DECIMAL_POINT.ungrouped}{E_POWER}?"
    if match := re.fullmatch(rf"\s*({number})\s*([uµnp]?)f?\s*", text.lower()):
        return float(DECIMAL_POINT.for_python(match[1])) / _PER_FARAD[match[2]]
    raise InputError(f'{option} is "{text}", but must be farads, such as 1.2e-9, 1.2nF or 1200pF.')


@reads_a_table
def pdc_command(
    file: TableFile = None,
    voltage: Annotated[
        float | None, typer.Option(metavar="VOLTS", help="The test voltage, if the file has none.")
    ] = None,
    geometric_capacitance: Annotated[
        str | None,
        typer.Option(metavar="FARADS", help="Of the electrodes in vacuum: 1.2e-9 or 1.2nF."),
    ] = None,
    measured_capacitance: Annotated[
        str | None,
        typer.Option(metavar="FARADS", help="Instead, as a bridge reads it; needs --permittivity."),
    ] = None,
    permittivity: Annotated[
        float | None, typer.Option(help="Relative, at the frequency of that measurement.")
    ] = None,
    steady_temperature: Annotated[
        bool, typer.Option("--steady-temperature", help="It did not change during the test.")
    ] = False,
    at_celsius: Annotated[
        float | None, typer.Option(help="Give the conductivity at this temperature.")
    ] = None,
    until: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="Forecast to this time. [default: 1,300 s past the end]"
        ),
    ] = None,
    precision: Annotated[
        float, typer.Option(metavar="PERCENT", help="Wanted of the conductivity, either way.")
    ] = 10,
    model: Annotated[
        str, typer.Option(help="physical, or a model of the paper such as residual-lstm.")
    ] = "physical",
    demo: DemoFlag = False,
    as_json: JsonFlag = False,
    out: OutOption = None,
    plot: PlotOption = None,
    reading: "ReadOptions | None" = None,
) -> None:
    """Extrapolate a polarization current, bound the conductivity and say if the test can stop.

    FILE has the columns time, counted from the voltage step, and current or resistance; and
    depolarization, voltage and temperature if they were measured. Several windings may have a
    column each, or a column that names them. A current that rises or a resistance that collapses
    raises an alarm.
    """
    from hipot.pdc import assess, presentation, read_traces
    from hipot.pdc.wording import SHARED_CAPACITANCE

    _check_files(file, demo, out, plot)
    geometric = _farads(geometric_capacitance, "--geometric-capacitance")
    measured = _farads(measured_capacitance, "--measured-capacitance")
    if file is None:
        from hipot.pdc.presentation import DEMO, demo_trace

        if any(given is not None for given in (voltage, geometric, measured, permittivity)):
            raise InputError("--demo has its own voltage and capacitance. Leave those options out.")
        traces = [demo_trace()]
        voltage, geometric = DEMO.specimen.voltage_v, DEMO.specimen.capacitance_f
    else:
        traces = read_traces(file, reading, voltage_v=voltage)
    if len(traces) > 1 and (geometric or measured):
        traces = [replace(trace, notes=(*trace.notes, SHARED_CAPACITANCE)) for trace in traces]
    results = [
        assess(
            trace,
            voltage_v=voltage,
            geometric_capacitance_f=geometric,
            measured_capacitance_f=measured,
            permittivity=permittivity,
            steady_temperature=steady_temperature,
            at_celsius=at_celsius,
            until_s=until,
            precision=precision / 100,
            model=model,
        )
        for trace in traces
    ]
    _deliver(
        as_json=as_json,
        out=out,
        plot=plot,
        document=lambda: presentation.documents(results),
        table=lambda: presentation.table(results),
        figure=lambda: presentation.figure(results),
        show=lambda: _show_pdc(results),
    )


def _show_pdc(results: "list[Assessment]") -> None:
    """Print each winding's answer, those with an alarm first, and only then each one's working."""
    from hipot.pdc import presentation

    results = sorted(results, key=lambda result: not result.alarms)
    typer.echo("\n\n".join("\n".join(presentation.summary(result)) for result in results))
    for result in results:
        name = [result.trace.name] if len(results) > 1 else []
        typer.echo("\n".join(["", *name, *presentation.setup_lines(result), *result.notes]))
        if result.fit:
            typer.echo()
            print_table(*presentation.forecast_excerpt(result))
