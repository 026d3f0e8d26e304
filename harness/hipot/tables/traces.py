"""Reads an insulation test as a `Trace`: the polarization current against time.

A tester applies a DC voltage and logs the current, or the resistance, as it decays. It may then
short the winding and log the *depolarization* current. This module takes each winding's table from
`windings`, finds the test voltage and the rows during which it was on, and keeps readings beyond
the tester's range apart as bounds. It serves `hipot pdc` and `--data pdc=`.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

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


def _voltages_in_titles(table: UserTable) -> list[tuple[float, str, bool]]:
    """Find the test voltages that a file states in its titles, closing remarks and headers.

    Return each in volts, with the words that give it and whether it is surely the test's.
    """
    voltages = []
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
                voltages.append((volts, f'"{printable(match[0].strip())}"', is_test and bool(unit)))
    return voltages


def _logged_voltage(table: UserTable, stated: float | None) -> float | None:
    """Return the usual full voltage in the table's column of voltages, in volts, or None.

    A small number with no unit may be in kV, so it is an error unless the user `stated` as small a
    one.
    """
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


def _test_voltage(table: UserTable, stated: float | None, *, titles: bool) -> float | None:
    """Return the test voltage in volts: the user's, or the logged one, or one given in a title.

    The user's voltage must agree with the file's within 10%. Titles count only if `titles` is true
    and no column gives it.
    """
    logged, titled = _logged_voltage(table, stated), _voltages_in_titles(table) if titles else []
    if logged is not None:
        column = f'column "{printable(table.headers["voltage"])}"'
        if stated is not None and abs(abs(stated) - logged) > _LEEWAY * logged:
            raise InputError(
                f"{table.source}: {column} says {logged:g} V, but --voltage {stated:g}. Leave the "
                "option out, or the column with --column voltage=none."
            )
        return logged if stated is None else stated
    used = (
        next((volts for volts, _, is_sure in titled if is_sure), None) if stated is None else stated
    )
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
    """Return the rows in which the voltage sags because the current has leapt, as in a breakdown.

    `shares` are of the full voltage. A tester that lets its voltage go reverses the current. If it
    logs only the size of that, a short circuit still shows, by passing far more than any charging.
    """
    is_full = np.abs(shares - 1) <= _LEEWAY
    latest_full = np.maximum.accumulate(np.where(is_full, np.arange(shares.size), -1))
    before = current[latest_full]
    has_leapt = (latest_full >= 0) & (current * np.sign(before) > 2 * np.abs(before))
    is_short = np.abs(current) > _SHORT_CIRCUIT * np.abs(current[is_full]).max(initial=0)
    return np.asarray(has_leapt & ((shares > _RESIDUAL_SHARE) | is_short) & (shares < 1))


def _rows_under_voltage(
    table: UserTable, rows: IntArray, current: FloatArray
) -> tuple[IntArray, IntArray, float]:
    """Return the rows at the full test voltage, those after it went off, and when it came on, in s.

    `rows` are in order of time, and `current` is theirs. A voltage that changes during the test is
    an `InputError`. With no column of voltages, all rows count as under voltage.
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
    """One winding's polarization test: seconds from the voltage step, and amperes as logged.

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
        """Turn the given arrays or Series into plain floats, and leave out masked readings."""
        time, current, celsius = _unmasked(self.time_s, self.current_a, self.celsius)
        back = self.depolarization and _unmasked(*self.depolarization)[:2]
        vars(self).update(time_s=time, current_a=current, celsius=celsius, depolarization=back)

    @property
    def polarity(self) -> float:
        """The sign in which the instrument logged the current: -1 if mostly negative, else 1."""
        return -1.0 if self.current_a.size and np.median(self.current_a) < 0 else 1.0

    @property
    def name(self) -> str:
        """The file's name, followed by the winding's if it has one."""
        return ", ".join(filter(None, [self.source, self.winding]))

    @cached_property
    def readings(self) -> CurrentReadings:
        """All currents, measured or only bounded, in order of time and in a positive sense."""
        parts = [(self.time_s, self.polarity * self.current_a, np.zeros(self.time_s.size, int))]
        if self.bounds:
            parts.append((self.bounds.time_s, self.bounds.current, self.bounds.sides))
        time, current, sides = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(time, kind="stable")
        return CurrentReadings(time[order], current[order], sides[order], self.resolution)


def _unmasked(
    time: ArrayLike, current: ArrayLike, celsius: ArrayLike | None = None
) -> tuple[FloatArray, FloatArray, FloatArray | None]:
    """Return times, currents and temperatures as floats, less rows of masked time or current."""
    seconds = float_column(time, "time_s")
    amperes = float_column(current, "current_a", seconds.size)
    kept = np.broadcast_to(~(np.ma.getmask(time) | np.ma.getmask(current)), seconds.shape)
    return (
        seconds[kept],
        amperes[kept],
        None if celsius is None else float_column(celsius, "celsius", seconds.size)[kept],
    )


def _reversal(current: FloatArray) -> int | None:
    """Return the index at which the current jumps to the opposite sign and stays there, or None.

    From there on the column holds the depolarization current.
    """
    signed = current * np.sign(np.median(current[:5]))
    lowest = int(signed.argmin())
    if lowest == 0 or np.median(signed[lowest : lowest + 9]) >= 0 or lowest > signed.size - 3:
        return None
    start = int(np.flatnonzero(signed[:lowest] > 0).max(initial=0)) + 1
    return start if np.median(signed[max(0, start - 9) : start]) > 0 else None


def _currents(table: UserTable, voltage: float | None) -> tuple[FloatArray, IntArray, float]:
    """Return each row's current in A, logged or from the resistance, its side, and the precision.

    The side is -1 or 1 where the true size of the current lies below or above the one given. The
    precision is the last written digit as a share of a usual reading.
    """
    for name, other in (("current", "depolarization"), ("depolarization", "current")):
        if name in table and name not in table.units and other in table.units:
            raise InputError(
                f'{table.source}, column "{table.headers[name]}" has no unit, though the other '
                "current has one.",
                unit_remedy(f"State it with --unit {name}=UNIT.", f"{name} (nA)"),
            )
    name = _reading_column(table)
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


def _reading_column(table: UserTable) -> str:
    """Return which column the current comes from: `current`, or else `resistance`."""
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
    """Return the size of the finest decimal place in which readings were written, in A or ohms.

    The readings are in A or ohms too, and `unit_name` is the unit that the file has them in.
    """
    unit = next(unit for unit in (*AMPERES, *OHMS) if unit.name == unit_name)
    written, digits = numbers[-200:] * unit.per_base, 10.0 ** -np.arange(20)[:, None]
    fits = np.isclose(np.round(written / digits) * digits, written, rtol=1e-9, atol=0).all(axis=1)
    return float(digits[fits.argmax() if fits.any() else -1, 0]) / unit.per_base


def _implied_voltage(table: UserTable, voltage: float | None) -> float | None:
    """Return the test voltage: the one given, or else the logged current times the resistance.

    If both are known and they disagree, that is an `InputError`.
    """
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


def _clipped_at_start(current: FloatArray) -> int:
    """Count the first readings that are zeros, or are stuck at the top of the tester's range."""
    repeats = int((current != current[:1]).argmax()) if current.size else 0
    is_clipped = repeats > 2 and np.unique(current[repeats : repeats + 5]).size == 5
    is_clipped = is_clipped and abs(current[0]) >= np.abs(current).max()
    return repeats if repeats and (is_clipped or current[0] == 0) else 0


def _refuse_implausible(
    table: UserTable, rows: IntArray, current: FloatArray, on_s: float, has_time_unit_option: bool
) -> None:
    """Raise an `InputError` for currents or times that only a wrong unit or clock explains."""
    time, name = table.numbers["time"][rows], _reading_column(table)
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
        or has_time_unit_option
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


def _rows_by_time(table: UserTable, values: FloatArray) -> IntArray:
    """Return the rows after time zero that have a value, sorted by time, refusing any repeat."""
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
    """Read a file of insulation tests, and return a trace for each winding in it.

    The file needs a time, and a current or a resistance. A depolarization current may be a column
    of its own, or follow the polarization current with the opposite sign or no voltage.
    `voltage_v`, in volts, must agree with any voltage in the file.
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


def _depolarization_currents(table: UserTable) -> FloatArray:
    """Return each row's depolarization current in A, or NaN if it has none or only a bound."""
    if "depolarization" not in table:
        return np.full(len(table), np.nan)
    is_bound = table.above["depolarization"] | table.below["depolarization"]
    return np.where(is_bound, np.nan, table.numbers["depolarization"])


def _trace(
    table: UserTable, winding: str | None, options: ReadOptions, voltage_v: float | None
) -> Trace:
    """Make one winding's trace from its table, with a note on each kind of row that is left out."""
    titles = options.columns.get("voltage") != "none"
    voltage = _implied_voltage(table, _test_voltage(table, voltage_v, titles=titles))
    clock, (current, sides, resolution) = table.numbers["time"], _currents(table, voltage)
    table.refuse("time", clock > LONGEST_S, "is too late for a time since the voltage step.")
    back_current = _depolarization_currents(table)
    with_current, with_back_current = (
        _rows_by_time(table, current),
        _rows_by_time(table, back_current),
    )
    # Instruments write zeros once they are switched off, and in a column that they do not use.
    charging = with_current[: np.trim_zeros(current[with_current], "b").size]
    discharging = with_back_current[: np.trim_zeros(back_current[with_back_current], "b").size]
    closing_zeros = with_current.size - charging.size
    if discharging.size:
        closing_zeros += with_back_current.size - discharging.size
    left_out = {
        "Rows at or before time zero": np.sum(clock <= 0),
        "Rows without a current": np.sum((clock > 0) & np.isnan(current) & np.isnan(back_current)),
        "Closing zeros": closing_zeros,
    }
    recorded = charging.size
    charging, shorted, on_s = _rows_under_voltage(table, charging, current[charging])
    if shorted.size and not discharging.size:
        discharging, back_current = shorted[sides[shorted] == 0], current
        recorded -= shorted.size
    left_out["Rows without the full voltage"] = recorded - charging.size
    beyond, charging = charging[sides[charging] != 0], charging[sides[charging] == 0]
    left_out["First readings beyond the tester's range"] = skip = _clipped_at_start(
        current[charging]
    )
    charging = charging[skip:]
    notes = [*table.notes, *(f"{kind} were left out: {n}." for kind, n in left_out.items() if n)]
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
    if charging.size and not discharging.size and (start := _reversal(current[charging])):
        (charging, discharging), back_current = np.split(charging, [start]), current
        notes.append(
            f"The current reverses after {clock[charging[-1]]:g} s; the rest is depolarization."
        )
        beyond = beyond[clock[beyond] < clock[discharging[0]]]
    rows = np.r_[charging, beyond]
    rows = rows[np.argsort(clock[rows], kind="stable")]
    if rows.size < (1 if winding else 2):
        name = ", ".join(filter(None, [table.source, winding]))
        raise InputError(f"{name} has {rows.size} readings of current after time zero.")
    _refuse_implausible(table, rows, current, on_s, "time" in options.units)
    if 0 < discharging.size < MIN_SAMPLES:
        notes.append(
            f"The {discharging.size} depolarization readings are too few, and were left out."
        )
    end, limits = clock[rows[-1]], np.where(np.isinf(current[beyond]), np.nan, current[beyond])
    since_short = clock[discharging] - (
        end if discharging.size and clock[discharging[0]] > end else 0
    )
    return Trace(
        clock[charging] - on_s,
        current[charging],
        (since_short, back_current[discharging]) if discharging.size >= MIN_SAMPLES else None,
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
