"""Reads a polarization trace, for `hipot pdc` and for `--data pdc=`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hipot.errors import InputError
from hipot.tables.arrays import floats
from hipot.tables.columns import AMPERES, CELSIUS, SECONDS, Column, ReadOptions, Unit, names
from hipot.tables.reader import Table, read_table
from hipot.tables.voltages import voltage_of, while_on
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.dielectric.forecaster import MIN_SAMPLES

LONGEST_S = 2e6
LARGEST_CURRENT_A = 1e-3
"""Above any insulation current at the end of a test, and below any that is really in nA or pA."""

_NOMINAL_V = 1000.0

VOLTS = (Unit("V", ("volt", "volts", "V DC")), Unit("kV", ("kV DC",), 1e-3))
OHMS = tuple(
    Unit(f"{p}Ohm", (f"{p}\u03a9", f"{p}Ohms", f"{word}ohm", f"{word}ohms"), 1e-3**power)
    for power, (p, word) in enumerate(
        [("", ""), ("k", "kil"), ("M", "meg"), ("G", "giga"), ("T", "tera")]
    )
)
_SYNONYMS = {
    "time": "t, elapsed, elapsed time, test time, relative time, duration, seconds, minutes, sec, "
    "min, zeit, temps",
    "current": "polarization current, polarisation current, charging current, i pol, ip, "
    "polarization, polarisation, pol, current, leakage current, leakage, i, reading, "
    "strom, courant",
    "depolarization": "depolarization current, depolarisation current, depolarisation, "
    "discharging current, discharge current, i depol, i dep, depol",
    "resistance": "insulation resistance, IR, R, R iso, R ins, widerstand",
    "voltage": "actual voltage, measured voltage, voltage, test voltage, applied voltage, U, V",
    "temperature": "oil temperature, oil temp, top oil, temperature, temp, temperatur",
}
_UNITS = (SECONDS, AMPERES, AMPERES, OHMS, VOLTS, CELSIUS)
COLUMNS = tuple(
    Column(name, names(text), required=name == "time", units=units, laboratory=units is OHMS)
    for (name, text), units in zip(_SYNONYMS.items(), _UNITS, strict=True)
)


@dataclass(frozen=True)
class Trace:
    """Seconds from the voltage step, and amperes in the instrument's sign.

    Arrays are taken by position, and a reading that is masked is left out.
    """

    time_s: FloatArray
    current_a: FloatArray
    depolarization: tuple[FloatArray, FloatArray] | None = None
    """Seconds from the short circuit, which came at the last of `time_s`, and amperes."""
    source: str = "The trace"
    simulated: bool = False
    notes: tuple[str, ...] = ()
    voltage_v: float | None = None
    """The test voltage, if the file or its reader's caller stated it."""
    celsius: FloatArray | None = None
    """At each of `time_s`, if it was logged; NaN where it was not."""

    def __post_init__(self) -> None:
        time, current, celsius = _unmasked(self.time_s, self.current_a, self.celsius)
        back = self.depolarization and _unmasked(*self.depolarization)[:2]
        vars(self).update(time_s=time, current_a=current, celsius=celsius, depolarization=back)

    @property
    def polarity(self) -> float:
        return -1.0 if np.median(self.current_a) < 0 else 1.0


def _unmasked(time: Any, current: Any, celsius: Any = None) -> tuple[Any, ...]:
    seconds = floats(time, "time_s")
    amperes = floats(current, "current_a", seconds.size)
    kept = np.broadcast_to(~(np.ma.getmask(time) | np.ma.getmask(current)), seconds.shape)
    return (
        seconds[kept],
        amperes[kept],
        None if celsius is None else floats(celsius, "celsius", seconds.size)[kept],
    )


def _reversal(current: FloatArray) -> int | None:
    """Where one column goes on with the depolarization current: a jump to the opposite sign."""
    sense = current * np.sign(np.median(current[:5]))
    lowest = int(sense.argmin())
    if lowest == 0 or np.median(sense[lowest : lowest + 9]) >= 0 or lowest > sense.size - 3:
        return None
    start = int(np.flatnonzero(sense[:lowest] > 0).max(initial=0)) + 1
    return start if np.median(sense[max(0, start - 9) : start]) > 0 else None


def _currents(table: Table, voltage: float | None) -> FloatArray:
    """As logged, or from the resistance."""
    for name in ("current", "depolarization") if "depolarization" in table else ():
        if (
            name in table
            and name not in table.units
            and {"current", "depolarization"} & set(table.units)
        ):
            raise InputError(
                f'{table.source}, column "{table.headers[name]}" has no unit, though the other '
                f"current has one. State it with --unit {name}=UNIT."
            )
    if "current" in table:
        table.refuse(
            "current", abs(table.numbers["current"]) > 1e12, "is an instrument's overflow."
        )
        return table.numbers["current"]
    if "resistance" not in table:
        raise InputError(table.missing(["current"]))
    if "resistance" not in table.units:
        raise InputError(
            f"{table.source} gives a resistance, which needs its unit: --unit resistance=MOhm."
        )
    table.refuse("resistance", table.numbers["resistance"] <= 0, "is not a resistance.")
    table.refuse(
        "resistance",
        table.above["resistance"] | table.below["resistance"],
        "is out of the tester's range.",
    )
    return abs(voltage or _NOMINAL_V) / table.numbers["resistance"]


def _implied_voltage(table: Table, voltage: float | None) -> float | None:
    """A tester that saves both current and resistance has shown its voltage."""
    if not {"current", "resistance"} <= set(table.units):
        return voltage
    products = np.abs(table.numbers["current"] * table.numbers["resistance"])
    if not (products := products[(products > 0) & ~table.above["resistance"]]).size:
        return voltage
    implied = float(f"{np.median(products):.3g}")
    if voltage is not None and not 0.8 < abs(voltage) / implied < 1.25:
        raise InputError(
            f"{table.source}: current times resistance is {implied:g} V, but the voltage is "
            f"{voltage:g} V. Correct that, or leave one out, as with --column resistance=none."
        )
    return implied if voltage is None else voltage


def _out_of_range(current: FloatArray) -> int:
    """How many first readings are zeros, or the top of a range that resolves the rest finely."""
    same = int((current != current[:1]).argmax()) if current.size else 0
    is_clipped = same > 2 and np.unique(current[same : same + 5]).size == 5
    is_clipped = is_clipped and abs(current[0]) >= np.abs(current).max()
    return same if same and (is_clipped or current[0] == 0) else 0


def _check(
    table: Table, time: FloatArray, current: FloatArray, on_s: float, is_timed: bool
) -> None:
    if time.size < 2:
        raise InputError(f"{table.source} has {time.size} readings of current after time zero.")
    if (end := np.median(np.abs(current[-5:]))) > LARGEST_CURRENT_A:
        name, unit = ("current", "nA") if "current" in table else ("resistance", "MOhm")
        raise InputError(
            f'{table.source}, column "{table.headers[name]}": it ends at {end:.3g} A, which no '
            f'insulation passes. State its unit in the header, as in "{name} ({unit})", or with '
            f"--unit {name}={unit}."
        )
    if time[-1] < 60 and not is_timed:
        raise InputError(
            f'{table.source}, column "{table.headers["time"]}" has no unit, and in seconds the '
            f"test lasts only {time[-1]:g}. State it: --unit time=min, h:mm or s."
        )
    if time[0] - on_s > max(300, 10 * (time[1] - time[0])):
        reason = "is late for a first reading. Time counts from the voltage step, not by the clock."
        table.refuse("time", table.numbers["time"] == time[0], reason)


def _in_order(table: Table, values: FloatArray) -> IntArray:
    """The rows after time zero that have one of these values, by time."""
    clock = table.numbers["time"]
    table.refuse("time", np.isnan(clock) & ~np.isnan(values), "holds no value.")
    rows = np.flatnonzero((clock > 0) & ~np.isnan(values))
    rows = rows[np.argsort(clock[rows], kind="stable")]
    table.refuse(
        "time",
        np.isin(np.arange(clock.size), rows[1:][np.diff(clock[rows]) == 0]),
        "comes twice. Give one test a file, with any depolarization current in its own column.",
    )
    return rows


def read_trace(
    path: str | Path, options: ReadOptions | None = None, *, voltage_v: float | None = None
) -> Trace:
    """Read time and current or resistance, and what else the file has of the test.

    A depolarization current may be a column of its own, or follow the polarization current with
    the opposite sign or no voltage. `voltage_v` must agree with any voltage in the file.
    """
    table = read_table(path, COLUMNS, options)
    titles = not (options and options.columns.get("voltage") == "none")
    voltage = _implied_voltage(table, voltage_of(table, voltage_v, titles=titles))
    clock, current = table.numbers["time"], _currents(table, voltage)
    table.refuse("time", clock > LONGEST_S, "is too late for a time since the voltage step.")
    back = table.numbers.get("depolarization", np.full(len(table), np.nan))
    read, read_back = _in_order(table, current), _in_order(table, back)
    # Instruments write zeros once they are switched off, and in a column that they do not use.
    charging, after = (
        r[: np.trim_zeros(x[r], "b").size] for r, x in ((read, current), (read_back, back))
    )
    left_out = {
        "Rows at or before time zero": np.sum(clock <= 0),
        "Rows without a current": np.sum((clock > 0) & np.isnan(current) & np.isnan(back)),
        "Closing zeros": read.size
        - charging.size
        + (read_back.size - after.size) * bool(after.size),
    }
    recorded = charging.size
    charging, shorted, on_s = while_on(table, charging)
    if shorted.size and not after.size:
        after, back = shorted, current
        recorded -= shorted.size
    left_out["Rows without the full voltage"] = recorded - charging.size
    left_out["First readings beyond the tester's range"] = skip = _out_of_range(current[charging])
    charging = charging[skip:]
    notes = [*table.notes, *(f"{what} were left out: {n}." for what, n in left_out.items() if n)]
    if on_s:
        notes.append(f"The voltage came on after {on_s:g} s, and times count from then.")
    if voltage is None and "current" not in table:
        voltage = _NOMINAL_V
        notes.append(
            f"With no --voltage, currents are shown for {voltage:g} V. No result depends on it."
        )
    if "temperature" in table:
        celsius = table.numbers["temperature"]
        table.refuse("temperature", (celsius < -60) | (celsius > 200), "is no temperature of oil.")
    if charging.size and not after.size and (start := _reversal(current[charging])):
        (charging, after), back = np.split(charging, [start]), current
        notes.append(
            f"The current reverses after {clock[charging[-1]]:g} s; the rest is depolarization."
        )
    # Cells such as 0:10 pass for a unit, though they may be hours and minutes.
    is_timed = "time" in table.units and (
        ":" not in "".join(table.written("time", charging[-1:]))
        or ":" in table.headers["time"]
        or bool(options and "time" in options.units)
    )
    _check(table, clock[charging], current[charging], on_s, is_timed)
    if 0 < after.size < MIN_SAMPLES:
        notes.append(f"The {after.size} depolarization readings are too few, and were left out.")
    end = clock[charging[-1]]
    since_short = clock[after] - (end if after.size and clock[after[0]] > end else 0)
    return Trace(
        clock[charging] - on_s,
        current[charging],
        (since_short, back[after]) if after.size >= MIN_SAMPLES else None,
        table.source,
        notes=tuple(notes),
        voltage_v=voltage,
        celsius=table.numbers["temperature"][charging] if "temperature" in table else None,
    )
