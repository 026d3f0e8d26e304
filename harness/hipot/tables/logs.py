"""The columns of a log of oil temperature, for `hipot forecast` and for `--data`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError
from hipot.tables.body import shown
from hipot.tables.columns import CELSIUS, Column, ReadOptions, names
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
    f"{_READING}(?!.*bot).*(oilte?mp|tempo?f?oil|oltemp|\\doti$), oil, "
    "temperature, temp"
)
_OTHERS = {
    "ambient": f"ATI, AT, t amb, {_READING}.*(ambi?ent|ambte?mp|(air|out(side|door))temp|amb$)",
    "winding": f"WTI, WT, HST, {_READING}.*(winding(?!.*curr)|wdgte?mp|hotspot|wti$)",
}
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
_TEMPERATURE = re.compile(r"temp|°|deg ?[cf]|top.?oil", re.I)
_LEFT_BLANK = re.compile(r"\W*(n\W?a|nan|null|none)?\W*", re.I)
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
    """`temperature`, which is the oil's, `ambient` and `winding`: those that were logged."""
    loads: dict[str, _Floats]
    notes: list[str]
    ends_in_failure: bool = False
    """The rows after the last oil temperature show a failed sensor, and are not just a plan."""


def is_electrical(header: str) -> bool:
    """Whether a header names a current or a power, as opposed to a voltage, a level or a tap."""
    return bool(_ELECTRICAL.search(header)) and not _NOT_ELECTRICAL.search(header)


def read_logged(
    path: str | Path, options: ReadOptions, loads: Sequence[str] | None, *, with_oil: bool = True
) -> list[Logged]:
    """Each transformer's part of a log. `loads` are headers; by default, all that could be."""
    chosen = {f"load_{n}": header for n, header in enumerate(dict.fromkeys(loads or ()), 1)}
    columns = [
        _TIME,
        *([Column("temperature", _OIL, units=CELSIUS, never_thousands=True)] if with_oil else []),
        *(
            Column(n, names(text), "number", False, CELSIUS, never_thousands=True, several=True)
            for n, text in _OTHERS.items()
        ),
        _ASSET,
        _QUALITY,
        *map(Column, chosen),
    ]
    table = read_table(path, columns, replace(options, columns={**options.columns, **chosen}))
    celsius = {name: table.numbers[name] for name in ("temperature", *_OTHERS) if name in table}
    notes = [*_described(table, celsius), *table.notes]
    if "quality" in table and with_oil:
        celsius["temperature"][bad_quality(table.texts["quality"])] = np.nan
    found = {table.headers[name]: table.numbers[name] for name in chosen}
    try:
        found = table.other_numbers() if loads is None else found
    except InputError as error:
        raise InputError(f"{error} To leave this column out, give --load or --no-loads.") from None
    for header in found if loads is None else ():
        if _TEMPERATURE.search(header):
            notes.append(
                f'Column "{shown(header)}" is not watched. To forecast it, give '
                f'--column "temperature={shown(header)}".'
            )
    logs = []
    for asset, rows in _assets(table):
        times = table.times["time"][rows]
        if with_oil:
            _refuse_mixture(table, rows, celsius["temperature"][rows])
        own = {header: values[rows] for header, values in found.items()}
        idle = [] if loads is not None else [h for h in own if not _could_be_load(h, own[h])]
        left_out = ", ".join(f'"{shown(header)}"' for header in idle)
        logs.append(
            Logged(
                table.source,
                asset,
                table.rows[rows],
                times,
                table.utc_offset_minutes.get("time"),
                {name: values[rows] for name, values in celsius.items()},
                {header: values for header, values in own.items() if header not in idle},
                notes
                + [f"Counters and on/off signals, which are no loads: {left_out}."] * bool(idle),
                with_oil and _ends_in_failure(table, rows, celsius),
            )
        )
    return logs


def _ends_in_failure(table: Table, rows: Any, celsius: dict[str, _Floats]) -> bool:
    """Nobody plans a winding temperature, or writes `Bad` or `I/O Timeout` in a plan."""
    rows = np.arange(len(table))[rows]
    times = table.times["time"][rows].view(np.int64)
    closing = rows[times > times[~np.isnan(celsius["temperature"][rows])].max(initial=0)]
    if "winding" in celsius and not np.isnan(celsius["winding"][closing]).all():
        return True
    return not all(map(_LEFT_BLANK.fullmatch, set(table.written("temperature", closing))))


def _described(table: Table, celsius: dict[str, _Floats]) -> Iterator[str]:
    """How each temperature was read. One that is only ever 0 or 1 is dropped: it is a contact."""
    for name, values in list(celsius.items()):
        header, unit = shown(table.headers[name]), table.units.get(name)
        if name in _OTHERS and _is_bit(values):
            del celsius[name]
            yield f'Column "{header}" holds only 0 and 1, so it is no {name} temperature.'
        else:
            how = {None: "taken as °C", "C": "in °C"}.get(unit, f"converted from {unit} to °C")
            what = f"{name} temperature" if name in _OTHERS else name
            yield f'The {what} is column "{header}", {how}.'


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
        reason = (
            "names a transformer with hardly any readings. If not, give --column transformer=none."
        )
        table.refuse("transformer", ~unnamed, reason)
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
                f'apart. Choose one, as in --where "{shown(header)}={shown(texts[0])}", or give '
                f'--ignore "{shown(header)}".'
            )


def only(logs: Sequence[Any]) -> Any:
    """The log of the one transformer in a file."""
    if len(logs) > 1:
        listed = ", ".join(shown(log.asset) for log in logs[:20])
        raise InputError(
            f"{logs[0].source} holds {len(logs)} transformers: {listed}. "
            f'Choose one, as in --where "transformer={shown(logs[0].asset)}".'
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
    others = {name: log.celsius[name] for name in _OTHERS if name in log.celsius} | log.loads
    whole = {
        h: x[order]
        for h, x in others.items()
        if not (np.isnan(x) | np.isin(x, (-999, -9999)) | (abs(x) > 1e12)).any()
    }
    left_out = ", ".join(shown(header) for header in others if header not in whole)
    return times, oil, whole, log.notes + [f"Left out for their gaps: {left_out}."] * bool(left_out)
