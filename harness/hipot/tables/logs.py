"""The columns of a log of oil temperature, for `hipot forecast` and for `--data`."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, Remedy, ask, questions_together
from hipot.spelling import LEFT_BLANK, SENTINELS
from hipot.tables import fans
from hipot.tables.body import shown
from hipot.tables.columns import CELSIUS, Column, ReadOptions, names
from hipot.tables.header import words_of
from hipot.tables.numbers import bad_quality, distinct, key
from hipot.tables.reader import Table, read_table

COLDEST_CELSIUS, HOTTEST_CELSIUS = -60.0, 200.0

_READING = "~^(?!.*(alarm|alm|trip|rise|limit|setp|status|quality|level|press|humid|wind(?!i)))"
_TIME = Column(
    "time",
    names("timestamp, date time, date/time, ~timestamp$|datetime$, date, datum, zeit, fecha, ds"),
    kind="time",
)
_ASSET = Column(
    "transformer",
    names("xfmr, trafo, asset, equipment, equip, unit, device, serial, tag"),
    kind="text",
    required=False,
    several=True,
)
_OIL = names(
    f"top oil temperature, top oil temp, top oil, {_READING}.*(topoil|oiltop), oil temperature, "
    f"oil temp, OT, OTI, TOT, t oil, "
    f"{_READING}(?!.*bot).*((?<!c)oilte?mp|tempo?f?oil|oltemp|\\doti$), oil, "
    "temperature, temp"
)
_AMBIENT = names(f"ATI, AT, t amb, {_READING}.*(ambi?ent|ambte?mp|(air|out(side|door))temp|amb$)")
_WINDING = names(
    f"WTI, WT, HST, {_READING}(?!.*(curr|load|volt|resist|amps?$|[km](w|var?)$))"
    ".*(winding|wdg|coil|wicklung|hot(test)?spot|wti(\\d|[hlmt]v)?c?$)"
)
_OPTIONAL_TEMPERATURE = Column(
    "temperature",
    required=False,
    units=CELSIUS,
    never_thousands=True,
    several=True,
    qualifiers=("calculated", "calc", "simulated", "estimated", "hottest", "max", "common"),
)
_MOST_WINDINGS, _MOST_FANS = 16, 8
_QUALITY = Column("quality", kind="text", required=False, several=True)
_ELECTRICAL = re.compile(
    r"(?<![a-z])([km]?(w|var?)|k?a|amps?|i_?[labcrst]?\d?|[pqs]|[hml]u[fl]l|p\.?u)(?![a-z])"
    r"|load|current|power(?!.?factor)|strom|leistung|courant|puissance|corriente|potencia|carga",
    re.I,
)
_NOT_ELECTRICAL = re.compile(
    r"volt|temp|tap|neutral|energy|w ?h\b|alarm|trip|level|°"
    r"|(?<![a-z])(oil|fans?|pumps?|cool(er|ing)|motor|heater|sensor|probe)(?![a-z])",
    re.I,
)
_TEMPERATURE = re.compile(
    r"te?mp|[°º℃℉]|deg(rees?)?[ ._]?[cf]|celsius|fahrenheit|kelvin|(top|bottom).?oil|hot.?spot",
    re.I,
)
_UNIT_OR_PHASE = re.compile(r"[(\[]\s*[CFK]\s*[)\]]")
_NAMES_OIL = re.compile(r"\b(top|bottom)?(oil|öl)", re.I)
_NO_WINDING = re.compile(r"\b(ambient|air|room|water|tap|o?ltc|set|trip|alarm|limit)", re.I)
_BOOKKEEPING = re.compile(
    r"(record|rec|row|index|id|seq|sample|scan|unnamed)(no|nr|num\w*|id|\d+)?"
)

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Logged:
    """One transformer's rows, as the file has them."""

    source: str
    asset: str | None
    rows: NDArray[np.int64]
    times: NDArray[np.datetime64]
    utc_offset_minutes: int | None
    celsius: dict[str, _Floats]
    """`temperature`, which is the oil's, and `ambient`, if they were logged."""
    windings: dict[str, _Floats]
    """The temperature of each winding in °C, by header."""
    stage: _Floats | None
    """The stage of cooling: the sum of the columns of fans, pumps and stages."""
    loads: dict[str, _Floats]
    unwatched: dict[str, _Floats]
    """Other temperatures, by header and as they were written."""
    notes: list[str]
    ends_in_failure: bool = False
    """The rows after the last oil temperature show a failed sensor, and are not just a plan."""


def is_electrical(header: str) -> bool:
    """Whether a header names a current or a power, as opposed to a voltage, a level or a tap."""
    return bool(_ELECTRICAL.search(header)) and not (
        _NOT_ELECTRICAL.search(header) or is_temperature(header)
    )


def is_temperature(header: str) -> bool:
    """Whether a header names a temperature. In `Current (C)`, the letter is a phase."""
    without_phase = re.sub(r"(?i)ph(ase)?\W?[abc]\b", "", header)
    return bool(
        _TEMPERATURE.search(header)
        or (_UNIT_OR_PHASE.search(header) and not _ELECTRICAL.search(without_phase))
    )


def _numbered(name: str, count: int, options: ReadOptions) -> list[str]:
    """`winding`, `winding_2` and so on, for what a log may have several columns of."""
    if options.columns.get(name) == "none":
        return [name]
    return [name, *(f"{name}_{number}" for number in range(2, count + 1))]


@questions_together()
def read_logged(
    path: str | Path, options: ReadOptions, loads: Sequence[str] | None, *, with_oil: bool = True
) -> list[Logged]:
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
        *(replace(fans.COLUMN, name=name) for name in fan_names),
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
    windings: dict[str, _Floats] = {}
    for name in (name for name in winding_names if name in celsius):
        header = table.headers[name]
        windings[f"{header} ({name})" if header in windings else header] = celsius.pop(name)
    if "quality" in table and with_oil:
        celsius["temperature"][bad_quality(table.texts["quality"])] = np.nan
    # Rows with no oil temperature may be a plan.
    is_unmeasured = np.isnan(celsius.get("temperature", np.full(len(table), np.nan)))
    stages = [fans.stage(table, name, is_unmeasured) for name in fan_names if name in table]
    notes += [
        f'The cooling is read from column "{shown(table.headers[name])}".'
        for name in fan_names
        if name in table
    ]
    if with_oil:
        states = {h: index for h, index in table.unread().items() if not is_electrical(h)}
        fans.ask_about_planned_states(table, states, is_unmeasured, _spare(fan_names, table))
    numbers = _loads(table, chosen) if loads is not None else _other_numbers(table)
    if with_oil:
        unread = numbers if loads is None else table.other_numbers(only=is_temperature)
        _ask_about_hot_columns(table, unread, options, _spare(winding_names, table))
    unwatched = {header: numbers.pop(header) for header in filter(is_temperature, list(numbers))}
    notes += [
        f'Column "{shown(header)}" is not watched. To forecast it, give '
        f'--column "temperature={shown(header)}".'
        for header in unwatched
    ]
    logs = []
    for asset, rows in _assets(table):
        if with_oil:
            _refuse_mixture(table, rows, celsius["temperature"][rows])
        times, signals = table.times["time"][rows], _of_rows(numbers, rows)
        idle = [h for h in signals if loads is None and not _could_be_load(h, signals[h])]
        left_out = ", ".join(f'"{shown(header)}"' for header in idle)
        logs.append(
            Logged(
                table.source,
                asset,
                table.rows[rows],
                times,
                table.utc_offset_minutes.get("time"),
                _of_rows(celsius, rows),
                _windings_of(windings, rows),
                fans.total([x[rows] for x in stages], times, is_unmeasured[rows]),
                {header: values for header, values in signals.items() if header not in idle},
                _of_rows(unwatched, rows),
                notes
                + [f"Counters and on/off signals, which are no loads: {left_out}."] * bool(idle),
                with_oil and _ends_in_failure(table, rows, celsius["temperature"], windings),
            )
        )
    return logs


def _spare(names: Sequence[str], table: Table) -> Iterator[str]:
    """Those of the names that no column was read as, to offer in questions."""
    return itertools.cycle([name for name in names if name not in table] or names)


def _of_rows(columns: dict[str, _Floats], rows: Any) -> dict[str, _Floats]:
    return {name: values[rows] for name, values in columns.items()}


def _windings_of(windings: dict[str, _Floats], rows: Any) -> dict[str, _Floats]:
    """One transformer's windings, which leaves out the columns that only others use."""
    return {
        header: values[rows]
        for header, values in windings.items()
        if np.isnan(values).all() or not np.isnan(values[rows]).all()
    }


def _loads(table: Table, names: Iterable[str]) -> dict[str, _Floats]:
    """The columns that the user named as loads, by header."""
    loads = {
        _with_percent(table.headers[name], table.units.get(name) == "%"): table.numbers[name]
        for name in names
    }
    for header in filter(is_temperature, loads):
        problem = "is a temperature, and as a load it would explain any overheating away"
        ask(InputError(f'{table.source}: column "{shown(header)}" {problem}. Drop it from --load.'))
    return loads


def _other_numbers(table: Table) -> dict[str, _Floats]:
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
    table: Table, numbers: dict[str, _Floats], options: ReadOptions, winding_names: Iterator[str]
) -> None:
    """Ask about a column that follows the top oil and runs hotter, whatever its header says."""
    oil = table.numbers["temperature"]
    for header, values in numbers.items():
        words = " ".join(words_of(header))
        is_oil = bool(_NAMES_OIL.search(words))
        is_settled = is_oil and ("temperature" in options.columns or not is_temperature(header))
        if is_settled or is_electrical(header) or _NO_WINDING.search(words):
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


def _ends_in_failure(table: Table, rows: Any, oil: _Floats, windings: dict[str, _Floats]) -> bool:
    """Nobody plans a winding temperature, or writes `Bad` or `I/O Timeout` in a plan."""
    rows = np.arange(len(table))[rows]
    times = table.times["time"][rows].view(np.int64)
    closing = rows[times > times[~np.isnan(oil[rows])].max(initial=0)]
    if any(not np.isnan(values[closing]).all() for values in windings.values()):
        return True
    return not all(map(LEFT_BLANK.find, set(table.written("temperature", closing))))


def _described(table: Table, celsius: dict[str, _Floats]) -> Iterator[str]:
    """How each temperature was read. One that is only ever 0 or 1 is dropped: it is a contact."""
    for name, values in list(celsius.items()):
        header, unit = shown(table.headers[name]), table.units.get(name)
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


def _is_bit(values: _Floats) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _could_be_load(header: str, values: _Floats) -> bool:
    if is_electrical(header) and not (header.endswith("_A") and _is_bit(values)):
        return True
    changes = np.diff((head := values[:50_000])[~np.isnan(head)])
    fewer, more = sorted([np.sum(changes > 0), np.sum(changes < 0)])
    is_counter = more >= 5 and fewer <= more / 20  # It runs one way, but for a reset.
    return not (is_counter or _is_bit(values) or _BOOKKEEPING.fullmatch(key(header)))


def _assets(table: Table) -> list[tuple[str | None, Any]]:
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


def _refuse_mixture(table: Table, rows: Any, celsius: _Floats) -> None:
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
                f'{table.source}: column "{shown(header)}" seems to tell several transformers '
                "apart.",
                Remedy(
                    f'Choose one, as in --where "{shown(header)}={shown(texts[0])}", or give '
                    f'--ignore "{shown(header)}".',
                    "Keep the rows of one, or delete the column.",
                ),
            )


def only(logs: Sequence[Any]) -> Any:
    """The log of the one transformer in a file."""
    if len(logs) > 1:
        listed = ", ".join(shown(log.asset) for log in logs[:20])
        raise InputError(
            f"{logs[0].source} holds {len(logs)} transformers: {listed}.",
            Remedy(
                f'Choose one, as in --where "transformer={shown(logs[0].asset)}".',
                "Keep the rows of one.",
            ),
        )
    return logs[0]


def read_even_log(
    path: str | Path, options: ReadOptions | None = None
) -> tuple[NDArray[np.datetime64], _Floats, dict[str, _Floats], list[str]]:
    """Times, oil temperatures, loads and notes of a log with even steps and no faulty reading."""
    log: Logged = only(read_logged(path, options or ReadOptions(), None))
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
        ((oil < COLDEST_CELSIUS) | (oil > HOTTEST_CELSIUS), "has a temperature that no oil has"),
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
    left_out = ", ".join(shown(header) for header in others if header not in whole)
    return times, oil, whole, log.notes + [f"Left out for their gaps: {left_out}."] * bool(left_out)
