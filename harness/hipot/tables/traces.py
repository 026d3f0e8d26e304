"""Reads polarization traces, for `hipot pdc` and for `--data pdc=`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hipot.errors import InputError, Remedy
from hipot.tables.arrays import floats
from hipot.tables.columns import AMPERES, ReadOptions, impossible_oil, unit_remedy
from hipot.tables.reader import Table
from hipot.tables.voltages import voltage_of, while_on
from hipot.tables.windings import OHMS, read_windings
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.dielectric.faults import Readings
from oilpaper.dielectric.forecaster import MIN_SAMPLES

LONGEST_S = 2e6
LARGEST_CURRENT_A = 1e-3
"""Above any insulation current at the end of a test, and below any that is really in nA or pA."""

_NOMINAL_V = 1000.0
_COARSEST_DIGIT = 0.15
"""A table of 2 GΩ and then 1 GΩ shows a real fall, though its last digit could explain it."""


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
    winding: str | None = None
    """What was tested, if the file names it."""
    bounds: Readings | None = None
    """The readings beyond the tester's range, as bounds on the size of the current.

    They are kept out of `time_s` and `current_a`, so that nothing can take them for values. A bound
    is NaN if neither the cell nor any other reading shows where the range ends.
    """
    resolution: float = 0.0
    """The last written digit as a share of a usual reading, if it is known."""

    def __post_init__(self) -> None:
        time, current, celsius = _unmasked(self.time_s, self.current_a, self.celsius)
        back = self.depolarization and _unmasked(*self.depolarization)[:2]
        vars(self).update(time_s=time, current_a=current, celsius=celsius, depolarization=back)

    @property
    def polarity(self) -> float:
        return -1.0 if self.current_a.size and np.median(self.current_a) < 0 else 1.0

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.source, self.winding]))

    @cached_property
    def readings(self) -> Readings:
        """The values and the bounds together, in order of time and in a positive sense."""
        parts = [(self.time_s, self.polarity * self.current_a, np.zeros(self.time_s.size, int))]
        if self.bounds:
            parts.append((self.bounds.time_s, self.bounds.current, self.bounds.sides))
        time, current, sides = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(time, kind="stable")
        return Readings(time[order], current[order], sides[order], self.resolution)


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


def _currents(table: Table, voltage: float | None) -> tuple[FloatArray, IntArray, float]:
    """Return each row's current, as logged or from the resistance, its side, and the resolution.

    The side is -1 or 1 where the true size of the current lies below or above the one given.
    """
    for name in ("current", "depolarization") if "depolarization" in table else ():
        if (
            name in table
            and name not in table.units
            and {"current", "depolarization"} & set(table.units)
        ):
            raise InputError(
                f'{table.source}, column "{table.headers[name]}" has no unit, though the other '
                "current has one.",
                unit_remedy(f"State it with --unit {name}=UNIT.", f"{name} (nA)"),
            )
    name = _reading(table)
    numbers, sides = table.numbers[name].copy(), table.above[name] - table.below[name].astype(int)
    is_value = (sides == 0) & (np.abs(numbers) > 0)
    digit = _last_digit(numbers[is_value], table.units.get(name, "A"))
    if name == "current":
        table.refuse(name, np.abs(numbers) > 1e12, "is an instrument's overflow.")
    else:
        table.refuse(name, numbers < 0, "is not a resistance.")
        is_short = (numbers == 0) & (sides == 0)
        numbers[is_short], sides[is_short] = digit, -1
    # Where a cell such as "OL" states no limit, the range reaches as far as any other cell does.
    for side, extreme in ((1, np.max), (-1, np.min)):
        sizes = np.abs(numbers[(np.abs(numbers) > 0) & (sides != -side)])
        numbers[(numbers == 0) & (sides == side)] = extreme(sizes) if sizes.size else np.inf
    share = digit / float(np.median(np.abs(numbers[is_value]))) if is_value.any() else 0.0
    if name == "resistance":
        ohms = numbers
        numbers, sides = np.where(np.isinf(ohms), np.inf, abs(voltage or _NOMINAL_V) / ohms), -sides
    return numbers, sides, min(share, _COARSEST_DIGIT)


def _reading(table: Table) -> str:
    """Name the column that the current comes from."""
    if "current" in table:
        return "current"
    if "resistance" not in table:
        raise table.missing(["current"])
    if "resistance" not in table.units:
        raise InputError(
            f"{table.source} gives a resistance, which needs its unit.",
            unit_remedy("Give --unit resistance=MOhm.", "Resistance (MOhm)"),
        )
    return "resistance"


def _last_digit(numbers: FloatArray, unit_name: str) -> float:
    """Return the finest decimal place that the numbers use, as they were written in that unit."""
    unit = next(unit for unit in (*AMPERES, *OHMS) if unit.name == unit_name)
    written, digits = numbers[-200:] * unit.per_base, 10.0 ** -np.arange(20)[:, None]
    fits = np.isclose(np.round(written / digits) * digits, written, rtol=1e-9, atol=0).all(axis=1)
    return float(digits[fits.argmax() if fits.any() else -1, 0]) / unit.per_base


def _implied_voltage(table: Table, voltage: float | None) -> float | None:
    """A tester that saves both current and resistance has shown its voltage."""
    if not {"current", "resistance"} <= set(table.units):
        return voltage
    products = np.abs(table.numbers["current"] * table.numbers["resistance"])
    for name in ("current", "resistance"):
        products[table.above[name] | table.below[name]] = 0
    if not (products := products[products > 0]).size:
        return voltage
    implied = float(f"{np.median(products):.3g}")
    if voltage is not None and not 0.8 < abs(voltage) / implied < 1.25:
        raise InputError(
            f"{table.source}: current times resistance is {implied:g} V, but the voltage is "
            f"{voltage:g} V.",
            Remedy(
                "Correct that, or leave one out, as with --column resistance=none.",
                "Correct that, or delete one of the columns.",
            ),
        )
    return implied if voltage is None else voltage


def _out_of_range(current: FloatArray) -> int:
    """How many first readings are zeros, or the top of a range that resolves the rest finely."""
    same = int((current != current[:1]).argmax()) if current.size else 0
    is_clipped = same > 2 and np.unique(current[same : same + 5]).size == 5
    is_clipped = is_clipped and abs(current[0]) >= np.abs(current).max()
    return same if same and (is_clipped or current[0] == 0) else 0


def _check(
    table: Table, rows: IntArray, current: FloatArray, on_s: float, is_unit_told: bool
) -> None:
    """Refuse readings or times that only a wrong unit or a clock can explain."""
    time, name = table.numbers["time"][rows], _reading(table)
    # Insulation that has broken down may pass any current, so a stated prefix is believed.
    sizes = np.abs(current[rows][np.isfinite(current[rows])])
    is_stated = table.units.get(name, "A") not in ("A", "Ohm")
    if not is_stated and sizes.size and (low := np.quantile(sizes, 0.1)) > LARGEST_CURRENT_A:
        unit = "nA" if name == "current" else "MOhm"
        in_header = f'State its unit in the header, as in "{name} ({unit})"'
        raise InputError(
            f'{table.source}, column "{table.headers[name]}": it stays near {low:.3g} A or more, '
            "which no insulation passes.",
            Remedy(f"{in_header}, or with --unit {name}={unit}.", f"{in_header}."),
        )
    # Cells such as 0:10 pass for a unit, though they may be hours and minutes.
    is_timed = "time" in table.units and (
        ":" not in "".join(table.written("time", rows[-1:]))
        or ":" in table.headers["time"]
        or is_unit_told
    )
    if time[-1] < 60 and not is_timed:
        raise InputError(
            f'{table.source}, column "{table.headers["time"]}" has no unit, and in seconds the '
            f"test lasts only {time[-1]:g}.",
            unit_remedy("State it: --unit time=min, h:mm or s.", "Time (min)"),
        )
    if time[0] - on_s > max(300, 10 * np.ptp(time[:2])):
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
        "comes twice.",
        Remedy(
            "Name each row's winding in a column (--column winding=HEADER), and give any "
            "depolarization current its own column.",
            "Keep the rows of one winding, and give any depolarization current its own column.",
        ),
    )
    return rows


def read_traces(
    path: str | Path, options: ReadOptions | None = None, *, voltage_v: float | None = None
) -> list[Trace]:
    """Read time and current or resistance, and what else the file has, for each of its windings.

    A depolarization current may be a column of its own, or follow the polarization current with
    the opposite sign or no voltage. `voltage_v` must agree with any voltage in the file.
    """
    options = options or ReadOptions()
    return [_trace(table, name, options, voltage_v) for name, table in read_windings(path, options)]


def read_trace(
    path: str | Path, options: ReadOptions | None = None, *, voltage_v: float | None = None
) -> Trace:
    """Read a file that holds the test of one winding, as `read_traces` does."""
    trace, *others = read_traces(path, options, voltage_v=voltage_v)
    if others:
        raise InputError(
            f"{trace.source} holds {1 + len(others)} windings, and one is needed here. Give a file "
            "with one, or in Python call read_traces."
        )
    return trace


def _trace(
    table: Table, winding: str | None, options: ReadOptions, voltage_v: float | None
) -> Trace:
    titles = options.columns.get("voltage") != "none"
    voltage = _implied_voltage(table, voltage_of(table, voltage_v, titles=titles))
    clock, (current, sides, resolution) = table.numbers["time"], _currents(table, voltage)
    table.refuse("time", clock > LONGEST_S, "is too late for a time since the voltage step.")
    back = table.numbers.get("depolarization", np.full(len(table), np.nan))
    if "depolarization" in table:  # A bound on this current is of no use to the fit.
        back = np.where(table.above["depolarization"] | table.below["depolarization"], np.nan, back)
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
    charging, shorted, on_s = while_on(table, charging, current[charging])
    if shorted.size and not after.size:
        after, back = shorted[sides[shorted] == 0], current
        recorded -= shorted.size
    left_out["Rows without the full voltage"] = recorded - charging.size
    beyond, charging = charging[sides[charging] != 0], charging[sides[charging] == 0]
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
        table.refuse("temperature", impossible_oil(celsius), "is no temperature of oil.")
    if charging.size and not after.size and (start := _reversal(current[charging])):
        (charging, after), back = np.split(charging, [start]), current
        notes.append(
            f"The current reverses after {clock[charging[-1]]:g} s; the rest is depolarization."
        )
        beyond = beyond[clock[beyond] < clock[after[0]]]
    rows = np.r_[charging, beyond]
    rows = rows[np.argsort(clock[rows], kind="stable")]
    if rows.size < (1 if winding else 2):
        name = ", ".join(filter(None, [table.source, winding]))
        raise InputError(f"{name} has {rows.size} readings of current after time zero.")
    _check(table, rows, current, on_s, "time" in options.units)
    if 0 < after.size < MIN_SAMPLES:
        notes.append(f"The {after.size} depolarization readings are too few, and were left out.")
    end, limits = clock[rows[-1]], np.where(np.isinf(current[beyond]), np.nan, current[beyond])
    since_short = clock[after] - (end if after.size and clock[after[0]] > end else 0)
    return Trace(
        clock[charging] - on_s,
        current[charging],
        (since_short, back[after]) if after.size >= MIN_SAMPLES else None,
        table.source,
        notes=tuple(notes),
        voltage_v=voltage,
        celsius=table.numbers["temperature"][charging] if "temperature" in table else None,
        winding=winding,
        bounds=Readings(clock[beyond] - on_s, abs(limits), sides[beyond]) if beyond.size else None,
        resolution=resolution,
    )
