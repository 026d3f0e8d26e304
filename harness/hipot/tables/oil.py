"""The columns of a table of oil tests, and what its laboratory cells mean."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, Remedy, ask, questions_together
from hipot.tables.body import quoted
from hipot.tables.columns import (
    CELSIUS,
    PPM,
    WORDS,
    Column,
    ReadOptions,
    Unit,
    headers,
    result_clue,
    unit_remedy,
)
from hipot.tables.header import words_of
from hipot.tables.identity import IDENTITY_COLUMNS, identify
from hipot.tables.numbers import find_unit, key
from hipot.tables.reader import Table, read_table
from oilpaper.ageing import chendong_dp

_LEAST_FURAN_PPM = 0.0005


def likely_furan_unit(written: NDArray[np.float64]) -> str | None:
    """Return the unit that a column of furan suggests by its numbers alone, if it suggests one.

    Laboratories detect about 1 ppb and report whole numbers of them, and 32 ppm is a DP of zero.
    """
    if not (detected := written[written > 0]).size:
        return None
    are_whole = np.allclose(detected, detected.round(), rtol=1e-9, atol=0)
    if np.mean(detected < 1) > 0.2:
        return "ppm"
    if detected.max() > 100 or np.mean(detected > 32) > 0.2:
        return "ppb"
    if are_whole:
        return "ppb" if np.median(detected) >= 10 else None
    return "ppm"


def _test(name: str, units: tuple[Unit, ...] = PPM, *, never_thousands: bool = False) -> Column:
    return Column(
        name,
        headers(name),
        required=False,
        units=units,
        laboratory=True,
        never_thousands=never_thousands,
    )


_ACIDITY = (Unit("mg KOH/g", ("mg/g", "mg KOH/g oil", "mg KOH/gm")),)
_TENSION = (Unit("mN/m", ("dyne/cm", "dyn/cm", "dynes/cm")), Unit("N/m", (), 1e-3))
COLUMNS = (
    *IDENTITY_COLUMNS,
    Column("date", headers("date"), "time", required=False),
    Column("equipment_type", headers("equipment_type"), "text", required=False),
    Column("tank", headers("tank"), "text", required=False, clue=WORDS["tank_clue"].pattern),
    replace(
        _test("furan", never_thousands=True),
        clue=result_clue(WORDS["furan_clue"]),
        likely_unit=likely_furan_unit,
    ),
    _test("water"),
    _test("breakdown", (Unit("kV", ("kV/2.5mm",)),), never_thousands=True),
    _test("acidity", _ACIDITY, never_thousands=True),
    _test("ift", _TENSION, never_thousands=True),
    _test("color", (), never_thousands=True),
    *map(_test, ("h2", "ch4", "c2h4", "c2h6")),
    replace(_test("c2h2"), clue=result_clue(WORDS["c2h2_clue"])),
    *map(_test, ("tdcg", "co", "co2", "co_co2")),
    Column("paper", headers("paper"), "text", required=False, clue=WORDS["paper_clue"].pattern),
    Column("hot_spot", headers("hot_spot"), required=False, units=CELSIUS, usual_celsius=160),
)
"""Gases, water and furan come back in ppm, acidity in mg KOH/g and IFT in mN/m."""


@dataclass(frozen=True)
class Furan:
    """2-furaldehyde in ppm; NaN where it was not measured."""

    ppm: NDArray[np.float64]
    is_limit: NDArray[np.bool_]
    """The truth lies below `ppm`, so the DP that follows from it is a lower bound."""
    detection_limit_ppm: float | None
    """What stood in for `ND` and 0; None if there were none."""


@questions_together()
def read_oil_tests(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    required: Collection[str] = (),
    more: Sequence[Column] = (),
    note_unread: bool = True,
) -> Table:
    """Read `COLUMNS` and `more`. Results must be possible.

    `co_co2` is filled in from its two gases, and `texts["unit"]` takes in as much of the site,
    the position and the serial number as tells one transformer from another. A caller that
    lists the unread columns itself turns off `note_unread`.
    """
    table = read_table(path, [*COLUMNS, *more], options)
    for column in COLUMNS:
        if column.laboratory and column.name in table:
            values = table.numbers[column.name]
            table.ask_about(column.name, values < 0, "is negative.")
            table.ask_about(column.name, values > 1e6, "is impossibly large.")
            table.numbers[column.name] = np.where((values < 0) | (values > 1e6), np.nan, values)
    if "co" in table and "co2" in table:
        total = table.numbers["co"] + table.numbers["co2"]
        stated = table.numbers.get("co_co2", total)
        table.numbers["co_co2"] = np.where(np.isnan(total), stated, total)
    options = options or ReadOptions()
    if table.units.get("furan") == "ppb" and "furan" not in table.confirmed:
        # Where two laboratories share a column, only some of its rows may be in ppm.
        is_tiny = (table.numbers["furan"] > 0) & (table.numbers["furan"] < _LEAST_FURAN_PPM)
        write_units = 'Write the unit in each cell that is in ppm, as in "0.4 ppm"'
        remedy = Remedy(f"{write_units}, or confirm ppb with --unit furan=ppb.", f"{write_units}.")
        is_told = "furan" in options.units
        table.ask_about(
            "furan", is_tiny & ~table.below["furan"] & (not is_told), "is too low for ppb.", remedy
        )
    for column in (*COLUMNS, *more):
        if column.laboratory and column.name not in (*table.headers, *options.columns):
            _ask_about_mentions(table, column)
    if table.numbers:
        identify(table, options)
    if absent := absent_columns(table, required):
        raise table.missing(absent)
    unread = [header for header in table.unread() if header[0] != "#"]
    if unread and note_unread:
        table.notes.append(f"Columns that were not read: {quoted(unread[:40])}.")
    return table


def _ask_about_mentions(table: Table, column: Column) -> None:
    """Ask about the unread headers that contain the name of a test which has no column."""
    spellings = {key(name) for name in (column.name, *column.synonyms) if isinstance(name, str)}
    spellings -= {"tan"}  # That is more often the dissipation factor.
    for header in table.unread(None if column.name == "furan" else "number"):
        words = [key(word) for word in words_of(header)]
        phrases = {"".join(words[i:j]) for j in range(len(words) + 1) for i in range(j)}
        if column.name == "furan" and WORDS["mentions_furan"].find(key(header)):
            problem, also = "may be 2-furaldehyde alone", ""
            if not any(find_unit(word, PPM) for word in (*words, *re.findall(r"\w+/\w+", header))):
                problem += ", in a unit that it does not state"
                also = "State its unit with --unit furan=ppm or ppb."
            ask(table.question(header, problem, "furan", also))
        elif phrases & spellings and not WORDS["other_quantity"].find(header):
            ask(table.question(header, f'may hold "{column.name}"', column.name))


def absent_columns(table: Table, names: Collection[str]) -> list[str]:
    """Those of `names` that the table lacks, with `co_co2` spelt out as the gases it needs."""
    absent = []
    for name in names:
        if name not in table and name not in table.numbers:
            absent += [g for g in ("co", "co2") if g not in table] if name == "co_co2" else [name]
    return absent


def furan_of(table: Table, detection_limit_ppm: float | None = None) -> Furan:
    """Furan, with `ND` and 0 as bounds at the detection limit or else the file's lowest value.

    A cell such as `<0.01` states its own limit. The caller sees to it that the unit is known:
    `"furan" in table.units`.
    """
    if detection_limit_ppm is not None and not 0 < detection_limit_ppm < np.inf:
        raise InputError("The detection limit of furan must be above zero.")
    ppm = table.numbers["furan"]
    # Past DP 0 in one sample is a wreck; in many it is ppb taken for ppm.
    measured = (ppm > 0) & ~table.below["furan"]
    beyond = chendong_dp(np.where(measured, ppm, 1)) <= 0
    if beyond.sum() > 0.2 * measured.sum() and "furan" not in table.confirmed:
        unit = table.units.get("furan", "ppm")
        table.ask_about(
            "furan",
            beyond,
            f"{unit} gives a DP below zero. Is the unit right?",
            unit_remedy("See --unit.", "Furan (ppb)"),
        )
    undetected = ppm == 0
    if not undetected.any():
        return Furan(ppm, table.below["furan"], None)
    if detection_limit_ppm is None and not (ppm > 0).any():
        reason = "needs a detection limit, and no row has a value to stand in."
        remedy = Remedy("Give --detection-limit.", "Write the limit in its place, as in <0.01.")
        table.ask_about("furan", undetected, reason, remedy)
        return Furan(np.where(undetected, np.nan, ppm), undetected, None)
    limit = detection_limit_ppm or float(ppm[ppm > 0].min())
    return Furan(np.where(undetected, limit, ppm), undetected | table.below["furan"], limit)
