"""A log's columns of fans and pumps, read as one stage of cooling.

The columns of a log of oil temperature, for `hipot forecast` and for `--data`.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, Remedy, ask, questions_together
from hipot.spelling import FAILED_READING, LEFT_BLANK, SENTINELS
from hipot.tables.body import Rows, printable, quoted
from hipot.tables.columns import (
    CELSIUS,
    HOTTEST_CELSIUS,
    WORDS,
    Column,
    ReadOptions,
    headers,
    impossible_oil,
)
from hipot.tables.header import words_of
from hipot.tables.reader import UserTable, read_table
from hipot.tables.values import bad_quality, cells_where, distinct, plain_key, value_of
from oilpaper.arrays import BoolArray, FloatArray
from oilpaper.filters import forward_filled

FANS_COLUMN = Column(
    "fans",
    headers("fans"),
    kind="text",
    required=False,
    several=True,
    qualifiers=tuple(WORDS["fans_qualifier"].words),
)
_STAGES = {word: stage for stage in range(4) for word in WORDS[f"cooling_stage_{stage}"].words}
_MOST_STAGES = 10


def _stage_in(cell: str) -> float:
    """The stage that a cell such as `2`, `Stage 2` or `ONAF` gives, and NaN if it gives none."""
    word = re.sub("^(stage|step|fans?)", "", plain_key(cell))
    if word in _STAGES or (word.isdecimal() and cell[:1].isalpha()):
        return float(_STAGES.get(word, word))
    return value_of(cell.replace(",", "."), "point")


def cooling_stage(table: UserTable, name: str, is_planned: BoolArray) -> FloatArray:
    """A column of fans as a number that is lowest when they are off, and NaN where it is blank.

    A failed reading counts as blank, except in the rows of a plan.
    """
    places, texts = distinct(table.texts[name])
    values = np.array([_stage_in(text) for text in texts])
    is_blank = cells_where(texts, LEFT_BLANK.find)
    has_failed = cells_where(texts, FAILED_READING.find)[places]
    if (~is_blank).sum() > 1:
        is_odd = (np.isnan(values) & ~is_blank)[places]
        is_odd &= ~has_failed | is_planned
        remedy = Remedy(
            f"Write 0, 1, 2, on or off, or give --column {name}=none.",
            "Write 0, 1, 2, on or off, or delete the column.",
        )
        table.ask_about(name, is_odd, "is no stage of cooling.", remedy)
    values[values < 0] = np.nan
    if np.isfinite(values).sum() > _MOST_STAGES:
        # A fan's current or speed, in quarters of its highest usual value.
        highest = np.nanquantile(values[places], 0.995) or np.nanmax(values)
        values = np.round(4 * values / highest).clip(max=4)
    if WORDS["fans_inverted"].find(plain_key(table.headers[name])):
        values = np.fmax.reduce(values) - values
    return np.asarray(values[places])


def total_stage(
    stages: Sequence[FloatArray], times: NDArray[np.datetime64], is_unmeasured: BoolArray
) -> FloatArray | None:
    """The sum of one transformer's columns of fans, with NaN in rows where all are blank.

    A blank beside another column's value holds the value before it. In a plan it counts as off.
    """
    if not (columns := [column for column in stages if not np.isnan(column).all()]):
        return None
    order, summed = np.argsort(times, kind="stable"), np.zeros(times.size)
    for column in columns:
        lowest = np.nanmin(column)
        planned = np.where(is_unmeasured & np.isnan(column), lowest, column)
        summed[order] += np.nan_to_num(forward_filled(planned[order]), nan=lowest)
    return np.where(np.isnan(columns).all(axis=0), np.nan, summed)


def ask_about_planned_states(
    table: UserTable, unread: Mapping[str, int], is_planned: BoolArray, spare_names: Iterator[str]
) -> None:
    """Ask about an unread column of a few states that the plan fills in, as it would for fans."""
    if not is_planned.any():
        return
    for header, index in unread.items():
        planned = set(table.cells(index, is_planned)) - {""}
        states = planned | set(table.cells(index, slice(None, None, len(table) // 2000 + 1))) - {""}
        if planned and 1 < len(states) <= 5 and all(_stage_in(x) in range(5) for x in states):
            problem = "is filled in for the plan, and may be the state of fans or pumps"
            ask(table.question(header, problem, next(spare_names)))


_TIME = Column("time", headers("log_time"), kind="time")
_ASSET = Column("transformer", headers("log_transformer"), "text", required=False, several=True)
_OIL, _AMBIENT, _WINDING = (
    headers(name, unless="not_a_temperature_reading")
    for name in ("top_oil", "ambient", "winding_temperature")
)
_OPTIONAL_TEMPERATURE = Column(
    "temperature",
    required=False,
    units=CELSIUS,
    never_thousands=True,
    several=True,
    qualifiers=tuple(WORDS["temperature_qualifier"].words),
)
_MOST_WINDINGS, _MOST_FANS = 16, 8
_QUALITY = Column("quality", kind="text", required=False, several=True)
_UNIT_OR_PHASE = re.compile(r"[(\[]\s*[CFK]\s*[)\]]")


@dataclass(frozen=True)
class LoggedRows:
    """One transformer's rows, as the file has them."""

    source: str
    asset: str | None
    rows: NDArray[np.int64]
    times: NDArray[np.datetime64]
    utc_offset_minutes: int | None
    celsius: dict[str, FloatArray]
    """`temperature`, which is the oil's, and `ambient`, if they were logged."""
    windings: dict[str, FloatArray]
    """The temperature of each winding in °C, by header."""
    stage: FloatArray | None
    """The stage of cooling: the sum of the columns of fans, pumps and stages."""
    loads: dict[str, FloatArray]
    unwatched: dict[str, FloatArray]
    """Other temperatures, by header and as they were written."""
    notes: list[str]
    ends_in_failure: bool = False
    """The rows after the last oil temperature show a failed sensor, and are not just a plan."""


def is_electrical(header: str) -> bool:
    """Whether a header names a current or a power, as opposed to a voltage, a level or a tap."""
    return bool(WORDS["electrical"].find(header)) and not (
        WORDS["not_electrical"].find(header) or is_temperature(header)
    )


def is_temperature(header: str) -> bool:
    """Whether a header names a temperature. In `Current (C)`, the letter is a phase."""
    without_phase = re.sub(r"(?i)ph(ase)?\W?[abc]\b", "", header)
    return bool(
        WORDS["temperature"].find(header)
        or (_UNIT_OR_PHASE.search(header) and not WORDS["electrical"].find(without_phase))
    )


def after_last_reading(times: NDArray[np.datetime64 | np.int64], celsius: FloatArray) -> BoolArray:
    """Return which rows are later than the last oil temperature: a plan, or a failed sensor."""
    milliseconds = times.view(np.int64)
    return np.asarray(milliseconds > milliseconds[~np.isnan(celsius)].max(initial=0))


def _numbered(name: str, count: int, options: ReadOptions) -> list[str]:
    """`winding`, `winding_2` and so on, for what a log may have several columns of."""
    if options.columns.get(name) == "none":
        return [name]
    return [name, *(f"{name}_{number}" for number in range(2, count + 1))]


@questions_together()
def read_logged(
    path: str | Path, options: ReadOptions, loads: Sequence[str] | None, *, with_oil: bool = True
) -> list[LoggedRows]:
    """Each transformer's part of a log. `loads` are headers; by default, all that could be."""
    chosen = {f"load_{n}": header for n, header in enumerate(dict.fromkeys(loads or ()), 1)}
    winding_names = _numbered("winding", _MOST_WINDINGS, options)
    fan_names = _numbered("fans", _MOST_FANS, options)
    others = {"ambient": _AMBIENT} | dict.fromkeys(winding_names, _WINDING)
    columns = [
        _TIME,
        *([Column("temperature", _OIL, units=CELSIUS, never_thousands=True)] if with_oil else []),
        *(
            replace(_OPTIONAL_TEMPERATURE, name=name, synonyms=synonyms)
            for name, synonyms in others.items()
        ),
        *(replace(FANS_COLUMN, name=name) for name in fan_names),
        _ASSET,
        _QUALITY,
        *map(Column, chosen),
    ]
    units = dict.fromkeys(winding_names, unit) if (unit := options.units.get("winding")) else {}
    options = replace(
        options, columns={**options.columns, **chosen}, units={**units, **options.units}
    )
    table = read_table(path, columns, options)
    celsius = {name: table.numbers[name] for name in ("temperature", *others) if name in table}
    notes = [*_described(table, celsius), *table.notes]
    windings: dict[str, FloatArray] = {}
    for name in (name for name in winding_names if name in celsius):
        header = table.headers[name]
        windings[f"{header} ({name})" if header in windings else header] = celsius.pop(name)
    if "quality" in table and with_oil:
        celsius["temperature"][bad_quality(table.texts["quality"])] = np.nan
    oil = celsius.get("temperature", np.full(len(table), np.nan))
    is_planned = after_last_reading(table.times["time"], oil)
    stages = [cooling_stage(table, name, is_planned) for name in fan_names if name in table]
    notes += [
        f'The cooling is read from column "{printable(table.headers[name])}".'
        for name in fan_names
        if name in table
    ]
    if with_oil:
        states = {h: index for h, index in table.unread().items() if not is_electrical(h)}
        ask_about_planned_states(table, states, is_planned, _spare(fan_names, table))
    numbers = _loads(table, chosen) if loads is not None else _other_numbers(table)
    if with_oil:
        unread = numbers if loads is None else table.other_numbers(only=is_temperature)
        _ask_about_hot_columns(table, unread, options, _spare(winding_names, table))
    unwatched = {header: numbers.pop(header) for header in filter(is_temperature, list(numbers))}
    notes += [
        f'Column "{printable(header)}" is not watched. To forecast it, give '
        f'--column "temperature={printable(header)}".'
        for header in unwatched
    ]
    logs = []
    for asset, rows in _assets(table):
        if with_oil:
            _refuse_mixture(table, rows, oil[rows])
        times, signals = table.times["time"][rows], _of_rows(numbers, rows)
        idle = [h for h in signals if loads is None and not _could_be_load(h, signals[h])]
        idle_note = f"Counters and on/off signals, which are no loads: {quoted(idle)}."
        logs.append(
            LoggedRows(
                table.source,
                asset,
                table.rows[rows],
                times,
                table.utc_offset_minutes.get("time"),
                _of_rows(celsius, rows),
                _windings_of(windings, rows),
                total_stage([x[rows] for x in stages], times, np.isnan(oil[rows])),
                {header: values for header, values in signals.items() if header not in idle},
                _of_rows(unwatched, rows),
                [*notes, idle_note] if idle else [*notes],
                with_oil and _ends_in_failure(table, rows, oil, windings),
            )
        )
    return logs


def _spare(names: Sequence[str], table: UserTable) -> Iterator[str]:
    """Those of the names that no column was read as, to offer in questions."""
    return itertools.cycle([name for name in names if name not in table] or names)


def _of_rows(columns: dict[str, FloatArray], rows: Rows) -> dict[str, FloatArray]:
    return {name: values[rows] for name, values in columns.items()}


def _windings_of(windings: dict[str, FloatArray], rows: Rows) -> dict[str, FloatArray]:
    """One transformer's windings, which leaves out the columns that only others use."""
    return {
        header: values[rows]
        for header, values in windings.items()
        if np.isnan(values).all() or not np.isnan(values[rows]).all()
    }


def _loads(table: UserTable, names: Iterable[str]) -> dict[str, FloatArray]:
    """The columns that the user named as loads, by header."""
    loads = {
        _with_percent(table.headers[name], table.units.get(name) == "%"): table.numbers[name]
        for name in names
    }
    for header in filter(is_temperature, loads):
        problem = "is a temperature, and as a load it would explain any overheating away"
        ask(
            InputError(
                f'{table.source}: column "{printable(header)}" {problem}. Drop it from --load.'
            )
        )
    return loads


def _other_numbers(table: UserTable) -> dict[str, FloatArray]:
    """The columns of numbers that nothing else was read from, by header."""
    numbers = table.other_numbers(
        Remedy(
            "To leave this column out, give --load or --no-loads.",
            "Correct the cell, or delete its column.",
        )
    )
    return {_with_percent(h, table.units.get(h) == "%"): values for h, values in numbers.items()}


def _with_percent(header: str, cells_are_percent: bool) -> str:
    """A load is known as a share of the rating by its name, so the cells' sign goes there."""
    return f"{header} (%)" if cells_are_percent and "%" not in header else header


def _ask_about_hot_columns(
    table: UserTable,
    numbers: dict[str, FloatArray],
    options: ReadOptions,
    winding_names: Iterator[str],
) -> None:
    """Ask about a column that follows the top oil and runs hotter, whatever its header says."""
    oil = table.numbers["temperature"]
    for header, values in numbers.items():
        words = " ".join(words_of(header))
        is_oil = bool(WORDS["names_oil"].find(words))
        is_settled = is_oil and ("temperature" in options.columns or not is_temperature(header))
        if is_settled or is_electrical(header) or WORDS["not_a_winding"].find(words):
            continue
        both = np.flatnonzero((oil > 0) & (values > 0) & (values < HOTTEST_CELSIUS))[-20_000:]
        if both.size < 20 or not (np.ptp(values[both]) and np.ptp(oil[both])):
            continue
        low, high = np.quantile(values[both] - oil[both], [0.05, 0.99])
        likeness = 0.3 if is_temperature(header) else 0.8
        if low > -3 and high > 5 and np.corrcoef(values[both], oil[both])[0, 1] > likeness:
            what = "the top oil" if is_oil else "a winding"
            problem = f"follows the oil and is higher, so it may be the temperature of {what}"
            name = "temperature" if is_oil else next(winding_names)
            aside = "" if is_temperature(header) else "If it is a load, name it with --load."
            ask(table.question(header, problem, name, also=aside))


def _ends_in_failure(
    table: UserTable, rows: Rows, oil: FloatArray, windings: dict[str, FloatArray]
) -> bool:
    """Nobody plans a winding temperature, or writes `Bad` or `I/O Timeout` in a plan."""
    closing = np.arange(len(table))[rows][after_last_reading(table.times["time"][rows], oil[rows])]
    if any(not np.isnan(values[closing]).all() for values in windings.values()):
        return True
    return not all(map(LEFT_BLANK.find, set(table.written("temperature", closing))))


def _described(table: UserTable, celsius: dict[str, FloatArray]) -> Iterator[str]:
    """How each temperature was read. One that is only ever 0 or 1 is dropped: it is a contact."""
    for name, values in list(celsius.items()):
        header, unit = printable(table.headers[name]), table.units.get(name)
        what = name if name == "temperature" else f"{name.partition('_')[0]} temperature"
        if name.startswith("winding") and not np.nan_to_num(values).any():
            values[:] = np.nan
            yield f'Column "{header}" names a winding, but has no readings.'
        elif name != "temperature" and _is_bit(values):
            del celsius[name]
            yield f'Column "{header}" holds only 0 and 1, so it is no {what}.'
        else:
            how = {None: "taken as °C", "C": "in °C"}.get(unit, f"converted from {unit} to °C")
            yield f'{"Another" if "_" in name else "The"} {what} is column "{header}", {how}.'


def _is_bit(values: FloatArray) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _could_be_load(header: str, values: FloatArray) -> bool:
    if is_electrical(header) and not (header.endswith("_A") and _is_bit(values)):
        return True
    changes = np.diff((head := values[:50_000])[~np.isnan(head)])
    fewer, more = sorted([np.sum(changes > 0), np.sum(changes < 0)])
    is_counter = more >= 5 and fewer <= more / 20  # It runs one way, but for a reset.
    return not (is_counter or _is_bit(values) or WORDS["bookkeeping"].find(plain_key(header)))


def _assets(table: UserTable) -> list[tuple[str | None, Rows]]:
    """Each transformer's name and rows."""
    cells = table.texts.get("transformer", [])
    spelt = {name.casefold(): name for name in reversed(dict.fromkeys(cells)) if name}
    if len(spelt) < 2:
        return [(next(iter(spelt.values()), None), slice(None))]
    places, texts = distinct(cells)
    folded = np.array([text.casefold() for text in texts])
    unnamed = (folded == "")[places] & ~np.isnat(table.times["time"])
    table.refuse("transformer", unnamed, "names no transformer, though the log has several.")
    if len(spelt) > len(table) / 10:
        remedy = Remedy("If not, give --column transformer=none.", "If not, delete the column.")
        table.refuse(
            "transformer", ~unnamed, "names a transformer with hardly any readings.", remedy
        )
    return [(spelt[name], np.flatnonzero((folded == name)[places])) for name in sorted(spelt)]


def _refuse_mixture(table: UserTable, rows: Rows, celsius: FloatArray) -> None:
    """Ask about a column whose values part the temperatures into far smoother series."""
    glance = slice(None, None, 1 + 2 * (len(table) // 200))
    few = {h: i for h, i in table.unread().items() if len(set(table.cells(i, glance))) <= 50}
    if not few:
        return
    known = np.flatnonzero(~np.isnan(celsius))
    recent = known[np.argsort(table.times["time"][rows][known], kind="stable")[-2_000:]]
    celsius, recent = celsius[recent], np.arange(len(table))[rows][recent]
    for header, index in few.items():
        labels, texts = distinct(table.cells(index, recent))
        if not 1 < len(texts) <= len(recent) / 20 or np.mean(np.diff(labels) != 0) < 0.25:
            continue
        order = np.argsort(labels, kind="stable")
        within = np.diff(celsius[order])[np.diff(labels[order]) == 0]
        if np.abs(within).mean() < 0.5 * np.abs(np.diff(celsius)).mean():
            raise InputError(
                f'{table.source}: column "{printable(header)}" seems to tell several transformers '
                "apart.",
                Remedy(
                    f'Choose one, as in --where "{printable(header)}={printable(texts[0])}", '
                    "or give "
                    f'--ignore "{printable(header)}".',
                    "Keep the rows of one, or delete the column.",
                ),
            )


class _OfOneTransformer(Protocol):
    @property
    def source(self) -> str: ...
    @property
    def asset(self) -> str | None: ...


_Log = TypeVar("_Log", bound=_OfOneTransformer)


def only_transformer(logs: Sequence[_Log]) -> _Log:
    """The log of the one transformer in a file."""
    if len(logs) > 1:
        names = [printable(log.asset or "") for log in logs[:20]]
        raise InputError(
            f"{logs[0].source} holds {len(logs)} transformers: {', '.join(names)}.",
            Remedy(
                f'Choose one, as in --where "transformer={names[0]}".',
                "Keep the rows of one.",
            ),
        )
    return logs[0]


def read_even_log(
    path: str | Path, options: ReadOptions | None = None
) -> tuple[NDArray[np.datetime64], FloatArray, dict[str, FloatArray], list[str]]:
    """Times, oil temperatures, loads and notes of a log with even steps and no faulty reading."""
    log = only_transformer(read_logged(path, options or ReadOptions(), None))
    order = np.argsort(log.times, kind="stable")
    times, oil = log.times[order], log.celsius["temperature"][order]
    if len(times) < 2:
        raise InputError(f"{log.source} has one row, which is too few to forecast from.")
    steps = np.diff(times) / np.timedelta64(1, "s")
    step = np.sort(steps)[(len(steps) - 1) // 2]
    jumps = np.abs(np.diff(oil, prepend=oil[0]))
    for bad, reason in (
        (np.isnat(times) | np.isnan(oil), "lacks its time or its temperature"),
        (np.r_[False, steps == 0], "repeats a time"),
        (np.r_[False, steps != step], f"breaks the even step of {step:g} s"),
        (impossible_oil(oil), "has a temperature that no oil has"),
        (
            (oil == 0) & (jumps > 15 * max(1, np.median(jumps))),
            "drops to 0 °C, as a failed sensor does",
        ),
    ):
        if bad.any():
            raise InputError(
                f"{log.source}, row {log.rows[order][bad.argmax()]} {reason}. A re-run needs every "
                "step as it was measured; `hipot forecast` takes gaps and faults."
            )
    ambient = {"ambient": log.celsius["ambient"]} if "ambient" in log.celsius else {}
    others = ambient | log.windings | log.loads | log.unwatched
    whole = {
        h: x[order]
        for h, x in others.items()
        if not (np.isnan(x) | np.isin(x, list(SENTINELS)) | (abs(x) > 1e12)).any()
    }
    if left_out := ", ".join(printable(header) for header in others if header not in whole):
        log.notes.append(f"Left out for their gaps: {left_out}.")
    return times, oil, whole, log.notes
