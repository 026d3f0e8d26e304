"""What a trace's file says of the test voltage: how high it was, and when it was on.

Reads polarization traces, for `hipot pdc` and for `--data pdc=`.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hipot.errors import InputError, Remedy
from hipot.tables.body import printable
from hipot.tables.columns import AMPERES, WORDS, ReadOptions, impossible_oil, unit_remedy
from hipot.tables.reader import UserTable
from hipot.tables.values import float_column
from hipot.tables.windings import OHMS, read_windings
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.dielectric.faults import CurrentReadings
from oilpaper.dielectric.relaxation import MIN_SAMPLES

_LEEWAY = 0.1
"""A tester's own voltage is a few percent above its dial."""
_RESIDUAL_SHARE = 0.02
"""A voltage below this share of the full one is only what the insulation has kept."""
_SHORT_CIRCUIT = 10
"""As a multiple of the largest current at the full voltage."""
_HIGHEST_TEST_V = 15_000
_IN_TITLE = re.compile(
    r"(?P<label>\b([^\W\d]{1,12}[ .-]?){0,2}"
    r"(voltage|spannung|tensi[oó]n|\b[uv][ _]?test)( d\S+( \w+)?)?"
    r"|(test(ed)?|measured|current|resistance|\bIR) ?(?P<at>at|@))"
    r"[^\w\n]*((?P<before>k?V)(olts?| ?DC)?[^\w\n]*)?"
    r"(?P<number>\d+([., ]\d{3}(?!\d)|[.,]\d+)*)[^\w\n]*(?P<after>k?V)?",
    re.I,
)


def _in_titles(table: UserTable) -> list[tuple[float, str, bool]]:
    """Each voltage outside the records, where it stands, and whether it is surely the test's."""
    found = []
    for line in (*table.margins, *table.headers.values()):
        for match in _IN_TITLE.finditer(line[:1000]):
            unit, number = (match["after"] or match["before"] or "").lower(), match["number"]
            if match["at"] and not unit:
                continue  # A time or a temperature.
            if unit != "kv":
                number = re.sub(r"[., ](?=\d{3}(?!\d))", "", number)
            volts = float(re.findall(r"\d+\.?\d*", number.replace(",", "."))[0])
            volts *= 1000 if unit == "kv" or (not unit and volts < 20) else 1
            is_test = bool(WORDS["test_voltage"].find(match["label"]))
            if 0 < volts <= _HIGHEST_TEST_V and (
                is_test or not WORDS["rated_voltage"].find(match["label"])
            ):
                found.append((volts, f'"{printable(match[0].strip())}"', is_test and bool(unit)))
    return found


def _in_column(table: UserTable, stated: float | None) -> float | None:
    logged = np.abs(table.numbers.get("voltage", np.zeros(0)))
    if not (logged := logged[logged > 0.5 * np.nanmax(logged, initial=0)]).size:
        return None
    usual = float(np.median(logged))
    if "voltage" not in table.units and usual < 20 and (stated is None or abs(stated) >= 20):
        raise InputError(
            f"{table.source}: a voltage of {usual:g} needs its unit.",
            unit_remedy("Give --unit voltage=kV or V.", "Voltage (kV)"),
        )
    return usual


def voltage_of(table: UserTable, stated: float | None, *, titles: bool) -> float | None:
    """The voltage as stated, or else as the file has it. All that give one must agree."""
    logged, titled = _in_column(table, stated), _in_titles(table) if titles else []
    if logged is not None:
        column = f'column "{printable(table.headers["voltage"])}"'
        if stated is not None and abs(abs(stated) - logged) > _LEEWAY * logged:
            raise InputError(
                f"{table.source}: {column} says {logged:g} V, but --voltage {stated:g}. Leave the "
                "option out, or the column with --column voltage=none."
            )
        return logged if stated is None else stated
    used = next((v for v, _, is_sure in titled if is_sure), None) if stated is None else stated
    for volts, where, _ in titled:
        if used is not None and abs(abs(used) - volts) > _LEEWAY * volts:
            other = f"also {used:g} V" if stated is None else f"--voltage {stated:g}"
            raise InputError(
                f"{table.source} says {where}, but {other}.",
                Remedy(
                    "Give the test's --voltage, with --column voltage=none if the file's is wrong.",
                    "Delete the one that is not the test's.",
                ),
            )
    return used


def _pulled_down(shares: FloatArray, current: FloatArray) -> BoolArray:
    """Where the voltage sags because the current has leapt, as in a breakdown.

    `shares` are of the full voltage. A tester that lets its voltage go reverses the current. If it
    logs only the size of that, a short circuit still shows, by passing far more than any charging.
    """
    is_full = np.abs(shares - 1) <= _LEEWAY
    latest_full = np.maximum.accumulate(np.where(is_full, np.arange(shares.size), -1))
    before = current[latest_full]
    has_leapt = (latest_full >= 0) & (current * np.sign(before) > 2 * np.abs(before))
    is_short = np.abs(current) > _SHORT_CIRCUIT * np.abs(current[is_full]).max(initial=0)
    return np.asarray(has_leapt & ((shares > _RESIDUAL_SHARE) | is_short) & (shares < 1))


def rows_under_voltage(
    table: UserTable, rows: IntArray, current: FloatArray
) -> tuple[IntArray, IntArray, float]:
    """Of `rows` in order of time: those under test, those after it, and when the voltage came on.

    `current` is that of those rows.
    """
    if "voltage" not in table or not (volts := np.abs(table.numbers["voltage"][rows])).size:
        return rows, rows[:0], 0.0
    if not (high := volts[volts > 0.5 * np.nanmax(volts, initial=0)]).size:
        return rows, rows[:0], 0.0
    full = float(np.quantile(high, 0.5, method="higher"))
    is_odd, is_off = np.abs(volts - full) > _LEEWAY * full, volts < _LEEWAY * full
    name = "current" if "current" in table else "resistance"
    # With the voltage off, a resistance of 0 is no reading. A word such as "flashover" is one.
    is_beyond = (table.above if name == "current" else table.below)[name][rows]
    is_zero = table.numbers[name][rows] == 0
    current = np.select([is_zero & is_beyond & is_odd, is_zero & is_off], [np.inf, 0], current)
    is_odd &= ~_pulled_down(volts / full, current)
    first, last = np.flatnonzero(~is_odd & ~np.isnan(volts))[[0, -1]]
    # A tester takes a moment to come up to its voltage, and to let it go.
    start = int(np.flatnonzero(is_odd[:first]).max(initial=-1)) + 1
    stop = int(last + is_odd[last:].argmax()) if is_odd[last:].any() else rows.size
    clock, ramps = table.numbers["time"][rows], is_odd & ~is_off
    on_s = float(clock[:start][is_off[:start]].max(initial=0))
    changed = ramps & (clock > on_s + 30) & (clock < clock[stop - 1])
    changed |= ramps & (clock > clock[stop - 1] + 30)
    changed[start:stop] = is_odd[start:stop]
    table.refuse(
        "voltage",
        np.isin(np.arange(len(table)), rows[changed]),
        f"is not the {full:g} V of the other rows.",
        Remedy(
            "Give a test at one voltage, or say where it ends with --last-row.",
            "Keep the rows of a test at one voltage.",
        ),
    )
    return rows[start:stop], rows[stop:][~ramps[stop:]], on_s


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
    bounds: CurrentReadings | None = None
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
    def readings(self) -> CurrentReadings:
        """The values and the bounds together, in order of time and in a positive sense."""
        parts = [(self.time_s, self.polarity * self.current_a, np.zeros(self.time_s.size, int))]
        if self.bounds:
            parts.append((self.bounds.time_s, self.bounds.current, self.bounds.sides))
        time, current, sides = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(time, kind="stable")
        return CurrentReadings(time[order], current[order], sides[order], self.resolution)


def _unmasked(time: Any, current: Any, celsius: Any = None) -> tuple[Any, ...]:
    seconds = float_column(time, "time_s")
    amperes = float_column(current, "current_a", seconds.size)
    kept = np.broadcast_to(~(np.ma.getmask(time) | np.ma.getmask(current)), seconds.shape)
    return (
        seconds[kept],
        amperes[kept],
        None if celsius is None else float_column(celsius, "celsius", seconds.size)[kept],
    )


def _reversal(current: FloatArray) -> int | None:
    """Where one column goes on with the depolarization current: a jump to the opposite sign."""
    sense = current * np.sign(np.median(current[:5]))
    lowest = int(sense.argmin())
    if lowest == 0 or np.median(sense[lowest : lowest + 9]) >= 0 or lowest > sense.size - 3:
        return None
    start = int(np.flatnonzero(sense[:lowest] > 0).max(initial=0)) + 1
    return start if np.median(sense[max(0, start - 9) : start]) > 0 else None


def _currents(table: UserTable, voltage: float | None) -> tuple[FloatArray, IntArray, float]:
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


def _reading(table: UserTable) -> str:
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


def _implied_voltage(table: UserTable, voltage: float | None) -> float | None:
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
    table: UserTable, rows: IntArray, current: FloatArray, on_s: float, is_unit_told: bool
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


def _in_order(table: UserTable, values: FloatArray) -> IntArray:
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
    table: UserTable, winding: str | None, options: ReadOptions, voltage_v: float | None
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
    charging, shorted, on_s = rows_under_voltage(table, charging, current[charging])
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
        bounds=CurrentReadings(clock[beyond] - on_s, abs(limits), sides[beyond])
        if beyond.size
        else None,
        resolution=resolution,
    )
