"""What a trace's file says of the test voltage: how high it was, and when it was on."""

import re

import numpy as np

from hipot.errors import InputError, Remedy
from hipot.tables.body import shown
from hipot.tables.columns import WORDS, unit_remedy
from hipot.tables.reader import Table
from oilpaper.arrays import BoolArray, FloatArray, IntArray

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


def _in_titles(table: Table) -> list[tuple[float, str, bool]]:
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
                found.append((volts, f'"{shown(match[0].strip())}"', is_test and bool(unit)))
    return found


def _in_column(table: Table, stated: float | None) -> float | None:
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


def voltage_of(table: Table, stated: float | None, *, titles: bool) -> float | None:
    """The voltage as stated, or else as the file has it. All that give one must agree."""
    logged, titled = _in_column(table, stated), _in_titles(table) if titles else []
    if logged is not None:
        column = f'column "{shown(table.headers["voltage"])}"'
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


def while_on(table: Table, rows: IntArray, current: FloatArray) -> tuple[IntArray, IntArray, float]:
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
