"""`hipot pdc`."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from hipot.cli import _tables
from hipot.cli._output import JsonFlag, print_table
from hipot.errors import InputError

if TYPE_CHECKING:
    from hipot.pdc import Assessment
    from hipot.tables import ReadOptions

_PER_FARAD = {"": 1.0, "u": 1e6, "µ": 1e6, "n": 1e9, "p": 1e12}


def _farads(text: str | None, option: str) -> float | None:
    from hipot.spelling import DECIMAL_POINT, E_POWER, SIGN

    if text is None:
        return None
    number = f"{SIGN}?{DECIMAL_POINT.ungrouped}{E_POWER}?"
    if found := re.fullmatch(rf"\s*({number})\s*([uµnp]?)f?\s*", text.lower()):
        return float(DECIMAL_POINT.for_python(found[1])) / _PER_FARAD[found[2]]
    raise InputError(f'{option} is "{text}", but must be farads, such as 1.2e-9, 1.2nF or 1200pF.')


@_tables.reads_a_table
def command(
    file: _tables.TableFile = None,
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
    demo: _tables.DemoFlag = False,
    as_json: JsonFlag = False,
    out: _tables.OutOption = None,
    plot: _tables.PlotOption = None,
    reading: "ReadOptions | None" = None,
) -> None:
    """Extrapolate a polarization current, bound the conductivity and say if the test can stop.

    FILE has the columns time, counted from the voltage step, and current or resistance; and
    depolarization, voltage and temperature if they were measured. Several windings may have a
    column each, or a column that names them. A current that rises or a resistance that collapses
    raises an alarm.
    """
    from hipot.pdc import assess, presentation, read_traces
    from hipot.pdc.presentation import figure
    from hipot.pdc.wording import SHARED_CAPACITANCE

    _tables.check_files(file, demo, out, plot)
    geometric = _farads(geometric_capacitance, "--geometric-capacitance")
    measured = _farads(measured_capacitance, "--measured-capacitance")
    if file is None:
        from hipot.pdc.demo import DEMO, demo_trace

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
    _tables.deliver(
        as_json=as_json,
        out=out,
        plot=plot,
        document=lambda: presentation.documents(results),
        table=lambda: presentation.table(results),
        figure=lambda: figure(results),
        show=lambda: _show(results),
    )


def _show(results: "list[Assessment]") -> None:
    """Every winding's answer comes before any working, and those with an alarm come first."""
    from hipot.pdc import presentation

    results = sorted(results, key=lambda result: not result.alarms)
    typer.echo("\n\n".join("\n".join(presentation.summary(result)) for result in results))
    for result in results:
        name = [result.trace.name] if len(results) > 1 else []
        typer.echo("\n".join(["", *name, *presentation.understood(result), *result.notes]))
        if result.fit:
            typer.echo()
            print_table(*presentation.excerpt(result))
