"""Reads a log of oil temperature, with its ambient, winding temperatures, cooling and loads.

`read_logged` gives each transformer's rows as they stand, gaps and faults included, for `hipot
forecast`. `read_even_log` demands even steps and no faults, for a re-run on a user's `--data`.

The *plan* is the rows after the last oil temperature, in which a user writes the loads and cooling
to come. The *stage* of cooling is a number that rises with the fans and pumps that run, summed over
all their columns.
"""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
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
from hipot.tables.values import (
    bad_quality,
    cells_where,
    codes_of_nines,
    distinct,
    plain_key,
    value_of,
)
from oilpaper.arrays import BoolArray, FloatArray
from oilpaper.filters import forward_filled

_FANS = Column(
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
    """Return the stage of cooling in a cell such as `2`, `Stage 2` or `ONAF`, or else NaN."""
    word = re.sub("^(stage|step|fans?)", "", plain_key(cell))
    if word in _STAGES or (word.isdecimal() and cell[:1].isalpha()):
        return float(_STAGES.get(word, word))
    return value_of(cell.replace(",", "."), "point")


def _cooling_stage(table: UserTable, name: str, is_planned: BoolArray) -> FloatArray:
    """Read one column of fans or pumps as a stage of cooling, which is lowest when they are off.

    A blank gives NaN. So does a failed reading, except in the rows of a plan, where it is asked
    about.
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


def _total_stage(
    stages: Sequence[FloatArray], times: NDArray[np.datetime64], is_unmeasured: BoolArray
) -> FloatArray | None:
    """Add up one transformer's columns of fans and pumps into one stage of cooling for each row.

    A blank beside another column's value holds the value before it, or in a row with no oil
    temperature counts as off. A row of blanks gives NaN, and nothing but blanks gives None.
    """
    if not (columns := [column for column in stages if not np.isnan(column).all()]):
        return None
    order, summed = np.argsort(times, kind="stable"), np.zeros(times.size)
    for column in columns:
        lowest = np.nanmin(column)
        planned = np.where(is_unmeasured & np.isnan(column), lowest, column)
        summed[order] += np.nan_to_num(forward_filled(planned[order]), nan=lowest)
    return np.where(np.isnan(columns).all(axis=0), np.nan, summed)


def _ask_about_planned_states(
    table: UserTable, unread: Mapping[str, int], is_planned: BoolArray, spare_names: Iterator[str]
) -> None:
    """Ask whether an unread column is the fans, if it has a few states and the plan fills it in."""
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
_TOP_OIL = Column("temperature", _OIL, units=CELSIUS, never_thousands=True)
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
    """One transformer's rows of a log, in the file's order and with its gaps and faults."""

    source: str
    asset: str | None
    """The transformer's name, if the file gives one."""
    rows: NDArray[np.int64]
    """Each row's number in the file."""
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
    unread_in_plan: Mapping[str, bool] = field(default_factory=dict)
    """For each unread column with numbers in the plan, whether they pass all logged ones."""


def is_electrical(header: str) -> bool:
    """Return whether a header names a current or a power, and not a voltage, a level or a tap."""
    return bool(WORDS["electrical"].find(header)) and not (
        WORDS["not_electrical"].find(header) or is_temperature(header)
    )


def is_temperature(header: str) -> bool:
    """Return whether a header names a temperature. In `Current (C)`, the letter is a phase."""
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
    """Return `count` names such as `winding` and `winding_2`, or one if the user turned it off."""
    if options.columns.get(name) == "none":
        return [name]
    return [name, *(f"{name}_{number}" for number in range(2, count + 1))]


@questions_together()
def read_logged(
    path: str | Path,
    options: ReadOptions,
    loads: Sequence[str] | None,
    *,
    loads_until: np.datetime64 | None = None,
) -> list[LoggedRows]:
    """Read a log of oil temperature and loads, and return the rows of each transformer in it.

    `loads` are the headers of the loads. If it is None, every other column of numbers is one,
    except for temperatures, counters and on/off signals. With `loads_until`, the file has loads
    and no oil temperature, and its rows after that time are a plan.
    """
    with_oil = loads_until is None
    chosen = {f"load_{n}": header for n, header in enumerate(dict.fromkeys(loads or ()), 1)}
    winding_names = _numbered("winding", _MOST_WINDINGS, options)
    fan_names = _numbered("fans", _MOST_FANS, options)
    other_temperatures = {"ambient": _AMBIENT} | dict.fromkeys(winding_names, _WINDING)
    columns = [
        _TIME,
        *([_TOP_OIL] if with_oil else []),
        *(
            replace(_OPTIONAL_TEMPERATURE, name=name, synonyms=synonyms)
            for name, synonyms in other_temperatures.items()
        ),
        *(replace(_FANS, name=name) for name in fan_names),
        _ASSET,
        _QUALITY,
        *map(Column, chosen),
    ]
    units = dict.fromkeys(winding_names, unit) if (unit := options.units.get("winding")) else {}
    options = replace(
        options, columns={**options.columns, **chosen}, units={**units, **options.units}
    )
    table = read_table(path, columns, options)
    celsius = {
        name: table.numbers[name] for name in ("temperature", *other_temperatures) if name in table
    }
    notes = [*_screen_temperatures(table, celsius), *table.notes]
    windings: dict[str, FloatArray] = {}
    for name in (name for name in winding_names if name in celsius):
        header = table.headers[name]
        windings[f"{header} ({name})" if header in windings else header] = celsius.pop(name)
    if "quality" in table and with_oil:
        celsius["temperature"][bad_quality(table.texts["quality"])] = np.nan
    oil = celsius.get("temperature", np.full(len(table), np.nan))
    is_planned = after_last_reading(table.times["time"], oil)
    stages = [_cooling_stage(table, name, is_planned) for name in fan_names if name in table]
    notes += [
        f'The cooling is read from column "{printable(table.headers[name])}".'
        for name in fan_names
        if name in table
    ]
    if with_oil:
        states = {
            header: index for header, index in table.unread().items() if not is_electrical(header)
        }
        _ask_about_planned_states(table, states, is_planned, _spare_names(fan_names, table))
    numbers = _loads(table, chosen) if loads is not None else _other_numbers(table)
    if with_oil:
        unread = numbers if loads is None else table.other_numbers(only=is_temperature)
        _ask_about_hot_columns(table, unread, options, _spare_names(winding_names, table))
    unwatched = {header: numbers.pop(header) for header in filter(is_temperature, list(numbers))}
    notes += [
        f'Column "{printable(header)}" is not watched. To forecast it, give '
        f'--column "temperature={printable(header)}".'
        for header in unwatched
    ]
    logs, rough_numbers = [], cache(table.rough_numbers)  # All transformers share each column.
    for asset, rows in _rows_by_transformer(table):
        if with_oil:
            _refuse_mixture(table, rows, oil[rows])
        times, signals = table.times["time"][rows], _of_rows(numbers, rows)
        idle = [
            header
            for header in signals
            if loads is None and not _could_be_load(header, signals[header])
        ]
        used = {header: values for header, values in signals.items() if header not in idle}
        in_plan = (
            after_last_reading(times, oil[rows]) if loads_until is None else times > loads_until
        )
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
                _total_stage([stage[rows] for stage in stages], times, np.isnan(oil[rows])),
                used,
                _of_rows(unwatched, rows),
                [*notes, idle_note] if idle else [*notes],
                with_oil and _ends_in_failure(table, rows, in_plan, windings),
                _unread_in_plan(table, rough_numbers, rows, in_plan, used),
            )
        )
    return logs


def _spare_names(names: Sequence[str], table: UserTable) -> Iterator[str]:
    """Cycle through those of the names that no column was read as, for questions to suggest."""
    return itertools.cycle([name for name in names if name not in table] or names)


def _of_rows(columns: dict[str, FloatArray], rows: Rows) -> dict[str, FloatArray]:
    """Return the same columns, each cut down to these rows."""
    return {name: values[rows] for name, values in columns.items()}


def _windings_of(windings: dict[str, FloatArray], rows: Rows) -> dict[str, FloatArray]:
    """Return the winding temperatures in one transformer's rows, less columns only others fill."""
    return {
        header: values[rows]
        for header, values in windings.items()
        if np.isnan(values).all() or not np.isnan(values[rows]).all()
    }


def _loads(table: UserTable, names: Iterable[str]) -> dict[str, FloatArray]:
    """Return by header the columns that the user named as loads, and object to a temperature."""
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
    """Return by header the columns of numbers not read as anything else: the possible loads."""
    numbers = table.other_numbers(
        Remedy(
            "To leave this column out, give --load or --no-loads.",
            "Correct the cell, or delete its column.",
        )
    )
    return {
        _with_percent(header, table.units.get(header) == "%"): values
        for header, values in numbers.items()
    }


def _with_percent(header: str, cells_are_percent: bool) -> str:
    """Return the header, with `(%)` added if only its cells say that they are percentages.

    A load is known as a share of the rating by its header.
    """
    return f"{header} (%)" if cells_are_percent and "%" not in header else header


def _ask_about_hot_columns(
    table: UserTable,
    numbers: dict[str, FloatArray],
    options: ReadOptions,
    winding_names: Iterator[str],
) -> None:
    """Ask whether a column that follows the top oil and runs hotter is a winding or the top oil."""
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
            part = "the top oil" if is_oil else "a winding"
            problem = f"follows the oil and is higher, so it may be the temperature of {part}"
            name = "temperature" if is_oil else next(winding_names)
            aside = "" if is_temperature(header) else "If it is a load, name it with --load."
            ask(table.question(header, problem, name, also=aside))


def _unread_in_plan(
    table: UserTable,
    numbers_of: Callable[[int], FloatArray],
    rows: Rows,
    is_planned: BoolArray,
    loads: Collection[str],
) -> dict[str, bool]:
    """Find the columns that are not read, may be loads, and have numbers in a transformer's plan.

    The result tells for each header whether the plan goes higher than any logged value.
    `numbers_of` gives a column by its index, `is_planned` has an entry for each of `rows`, and
    `loads` are the headers that are read as such.
    """
    if not is_planned.any():
        return {}
    is_higher = {}
    for header, index in table.unread("number").items():
        is_read = header in loads or _with_percent(header, True) in loads
        if is_read or is_temperature(header) or WORDS["bookkeeping"].find(plain_key(header)):
            continue
        sizes = np.abs(numbers_of(index)[rows])
        if (planned := np.nanmax(sizes[is_planned], initial=-1)) >= 0:
            is_higher[header] = bool(planned > np.nanmax(sizes[~is_planned], initial=0))
    return is_higher


def _ends_in_failure(
    table: UserTable, rows: Rows, is_closing: BoolArray, windings: dict[str, FloatArray]
) -> bool:
    """Return whether the rows after the last oil temperature show a failed sensor, and not a plan.

    They do if they have a winding temperature, or a word such as `Bad` in place of the oil's.
    """
    closing = np.arange(len(table))[rows][is_closing]
    if any(not np.isnan(values[closing]).all() for values in windings.values()):
        return True
    return not all(map(LEFT_BLANK.find, set(table.written("temperature", closing))))


def _screen_temperatures(table: UserTable, celsius: dict[str, FloatArray]) -> Iterator[str]:
    """Yield a note on the column and unit of each temperature, and remove the false ones.

    A column of only 0 and 1 is a contact, and is deleted from `celsius`. A winding that only ever
    reads 0 is blanked.
    """
    for name, values in list(celsius.items()):
        header, unit = printable(table.headers[name]), table.units.get(name)
        quantity = name if name == "temperature" else f"{name.partition('_')[0]} temperature"
        if name.startswith("winding") and not np.nan_to_num(values).any():
            values[:] = np.nan
            yield f'Column "{header}" names a winding, but has no readings.'
        elif name != "temperature" and _is_on_off(values):
            del celsius[name]
            yield f'Column "{header}" holds only 0 and 1, so it is no {quantity}.'
        else:
            conversion = {None: "taken as °C", "C": "in °C"}.get(
                unit, f"converted from {unit} to °C"
            )
            article = "Another" if "_" in name else "The"
            yield f'{article} {quantity} is column "{header}", {conversion}.'


def _is_on_off(values: FloatArray) -> bool:
    """Return whether every value is 0, 1 or missing, as those of an on/off signal are."""
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _could_be_load(header: str, values: FloatArray) -> bool:
    """Return whether a column may be a load, and is no counter, row number or on/off signal."""
    if is_electrical(header) and not (header.endswith("_A") and _is_on_off(values)):
        return True
    changes = np.diff((head := values[:50_000])[~np.isnan(head)])
    fewer, more = sorted([np.sum(changes > 0), np.sum(changes < 0)])
    is_counter = more >= 5 and fewer <= more / 20  # It runs one way, but for a reset.
    return not (is_counter or _is_on_off(values) or WORDS["bookkeeping"].find(plain_key(header)))


def _rows_by_transformer(table: UserTable) -> list[tuple[str | None, Rows]]:
    """Split a log by its column of transformers, and return each one's name and rows.

    A log that names none has one entry, with None for the name.
    """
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
    """Raise an `InputError` if an unread column shows that several transformers' rows are mixed.

    It does if the oil temperature is far smoother within each of its values than across them.
    """
    sampled_rows = slice(None, None, 1 + 2 * (len(table) // 200))
    label_columns = {
        header: index
        for header, index in table.unread().items()
        if len(set(table.cells(index, sampled_rows))) <= 50
    }
    if not label_columns:
        return
    known = np.flatnonzero(~np.isnan(celsius))
    recent = known[np.argsort(table.times["time"][rows][known], kind="stable")[-2_000:]]
    celsius, recent = celsius[recent], np.arange(len(table))[rows][recent]
    for header, index in label_columns.items():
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
    """Anything that holds one transformer's part of a log."""

    @property
    def source(self) -> str:
        """The file's name, as messages give it."""

    @property
    def asset(self) -> str | None:
        """The transformer's name, if the file gives one."""


_Log = TypeVar("_Log", bound=_OfOneTransformer)


def only_transformer(logs: Sequence[_Log]) -> _Log:
    """Return the only log in the list, or raise an `InputError` that asks which transformer."""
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


def _has_gaps(values: FloatArray) -> bool:
    """Return whether a column has a blank, or an error code such as -999 in place of a reading."""
    is_code = np.isin(values, list(SENTINELS)) | codes_of_nines(values) | (abs(values) > 1e12)
    return bool((np.isnan(values) | is_code).any())


def read_even_log(
    path: str | Path, options: ReadOptions | None = None
) -> tuple[NDArray[np.datetime64], FloatArray, dict[str, FloatArray], list[str]]:
    """Read one transformer's log for a re-run, refusing uneven steps and faulty oil temperatures.

    Return, in order of time, the times, the oil temperatures in °C and the other columns by header,
    and then the reader's notes. Another column that has gaps is left out.
    """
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
        (codes_of_nines(oil), "has a logger's error code for its temperature"),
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
    complete = {header: values[order] for header, values in others.items() if not _has_gaps(values)}
    if left_out := ", ".join(printable(header) for header in others if header not in complete):
        log.notes.append(f"Left out for their gaps: {left_out}.")
    return times, oil, complete, log.notes
