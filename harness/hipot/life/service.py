"""What a table says of each sample beyond its results: whose oil it is, what kind, what work was
done, and whether the transformer is in service."""

import re
from collections.abc import Callable, Collection
from functools import partial
from itertools import chain
from unicodedata import normalize

import numpy as np

from hipot.life.fleet import Event, ServiceRecord, decimal_years
from hipot.life.terms import LeftOut
from hipot.spelling import is_missing
from hipot.tables import Column, ReadOptions, Table
from hipot.tables.body import shown
from hipot.tables.columns import headers
from hipot.tables.numbers import CellError, key, matching
from hipot.tables.times import parse_times
from hipot.word_lists import word_lists
from oilpaper.arrays import BoolArray, FloatArray

WORDS = word_lists("life")
YES, NO = WORDS["yes"], WORDS["no"]


def _column(name: str, *, several: bool = False, clue: str = "") -> Column:
    return Column(name, headers(name, WORDS), "text", required=False, several=several, clue=clue)


def _work_column(name: str, work: str) -> Column:
    return Column(name, headers(work, WORDS, unless="work_to_come"), "text", required=False)


_OIL_CHANGES = ("oil_change", "oil_change_2", "oil_change_3")
SERVICE_COLUMNS = (
    _column("rejected"),
    _column("accepted"),
    _column("status", several=True),
    _column("in_service", clue=WORDS["out_of_service"].pattern),
    _column("out_of_service"),
    _column("fluid", clue=WORDS["fluid_clue"].pattern),
    _column("moisture_finding"),
    *(_work_column(name, "oil_work") for name in _OIL_CHANGES),
    _work_column("rewind", "rewind"),
    _column("event", several=True),
)
_OIL_WORK = re.compile(f"(?:{WORDS['oil_work_header'].pattern})[a-z]*", re.I)
"""Work on the oil, to the end of its last word, which shows the tense."""


def _where(table: Table, name: str, test: Callable[[str], object]) -> BoolArray:
    """Return which cells of a column pass a test. An absent column counts as empty."""
    passed = matching(table.texts.get(name, [""]), lambda text: test(normalize("NFKC", text)))
    return np.broadcast_to(passed, len(table)).copy()


def _reports_oil_work(remark: str) -> bool:
    """Whether a remark says that the oil has been changed or treated.

    In the past tense only the words before it can undo that, as in "no oil changed".

    >>> [_reports_oil_work(x) for x in ("Oil changed due to acidity", "Oil change due")]
    [True, False]
    """
    for clause in re.split(r"[,;]|\.\s", remark):
        if work := _OIL_WORK.search(clause):
            is_past = re.search(r"ed\b", work[0], re.I)
            if not WORDS["not_done"].find(clause[: work.start()] if is_past else clause):
                return True
    return False


def shared_by_transformer(table: Table, units: list[str], values: FloatArray) -> FloatArray:
    """Fill each NaN from another row of its transformer: the last before it, or else the next."""
    if np.isnan(values).all() or not np.isnan(values).any():
        return values
    import pandas as pd

    order = np.argsort(table.times.get("date", table.rows), kind="stable")
    names = np.array([unit.casefold() for unit in units])[order]
    filled = pd.Series(values[order], order).groupby(names).ffill().groupby(names).bfill()
    return np.asarray(filled.sort_index())


def _listed(table: Table, name: str, rows: BoolArray) -> list[str]:
    return sorted({shown(table.texts[name][row]) for row in np.flatnonzero(rows)})


def _years(table: Table, name: str, dated: BoolArray, options: ReadOptions) -> FloatArray:
    """Return the dates in these rows of a column of text, as decimal years."""
    if dated.any():
        cells = np.where(dated, table.texts[name], "").astype("T")
        try:
            return decimal_years(parse_times(cells, options.date_order)[0])
        except CellError as error:
            table.ask_about(name, np.arange(len(table)) == error.index, error.reason, error.remedy)
    return np.full(len(table), np.nan)


def _status(table: Table, options: ReadOptions) -> tuple[FloatArray, BoolArray, list[str]]:
    """Return from when each row puts its unit out of service, which rows are unclear, and notes."""
    where = partial(_where, table)
    dated = where("out_of_service", re.compile(r"[\d\W]{4,}|\d+\W\w{3,9}\W\d+").fullmatch)
    out = where("in_service", NO.find) | where("out_of_service", YES.find)
    if WORDS["status_code_header"].find(key(table.headers.get("in_service", ""))):
        out &= ~where("in_service", str.isdigit)
    columns = [name for name in ("in_service", "out_of_service") if name in table]
    if "status" in table and key(table.headers["status"]) == "status":
        columns.append("status")
    unclear, notes = np.zeros(len(table), dtype=bool), []
    for name in columns:
        out |= where(name, WORDS["out_of_service"].find)
        odd = ~(out | dated | where(name, is_missing) | where(name, WORDS["in_service"].find))
        odd &= ~where(name, (NO if name == "out_of_service" else YES).find)
        odd &= ~(where(name, WORDS["bad_sample"].find) | where(name, WORDS["good_sample"].find))
        if words := _listed(table, name, odd):
            notes.append(
                f"A status that is not understood counts as in service: {', '.join(words[:8])}. If "
                'one means that the transformer is not, write "out of service" in its place.'
            )
        unclear |= odd
    return np.where(out, -np.inf, _years(table, "out_of_service", dated, options)), unclear, notes


def _fluids(table: Table, mineral_oils: Collection[str]) -> tuple[FloatArray, list[str]]:
    """Return 0 for mineral oil, 1 for another fluid and NaN for none, and the notes."""

    def is_mineral(text: str) -> bool:
        by_name = WORDS["mineral_oil"].find(text) and not WORDS["other_fluid"].find(text)
        return bool(by_name) or key(text) in map(key, mineral_oils)

    stated = ~_where(table, "fluid", is_missing)
    other = stated & ~_where(table, "fluid", is_mineral)
    notes = []
    if fluids := _listed(table, "fluid", other):
        notes.append(
            "Furan, water and gases other than acetylene are judged only in mineral oil, and so "
            f"not in: {', '.join(fluids[:8])}. If one is mineral oil, name it with --mineral-oil."
        )
    return np.where(stated, other, np.nan), notes


def read_service(
    table: Table, units: list[str], options: ReadOptions, mineral_oils: Collection[str]
) -> tuple[ServiceRecord, list[str]]:
    """Read what the table says of each sample beyond its results, and return that with notes.

    `units` names each row's transformer. A word that is not understood is asked about, or named
    in a note.
    """
    where = partial(_where, table)

    def answers(name: str) -> tuple[BoolArray, BoolArray, BoolArray]:
        yes, no = where(name, YES.find), where(name, NO.find)
        return yes, no, ~(yes | no | where(name, is_missing))

    def events(name: str, remarked: BoolArray | bool = False) -> tuple[Event, ...]:
        yes, _, dated = answers(name)
        dated &= ~where(name, WORDS["not_done"].find)
        if name != "rewind":  # Any word for a treatment will do, since none helps a rank.
            worded = dated & ~where(name, re.compile(r"\d").search)
            yes, dated = yes | worded, dated & ~worded
        years = _years(table, name, dated, options)
        return tuple(Event(int(row), years[row]) for row in np.flatnonzero(yes | dated | remarked))

    notes, other_oil = [], where("unit", WORDS["named_tap_changer"].find)
    for name in ("equipment_type", "tank"):
        other = where(
            name,
            lambda text: WORDS["other_compartment"].find(WORDS["fittings"].regex.sub("", text)),
        )
        unclear = ~(other | where(name, WORDS["main_tank"].find) | where(name, is_missing))
        other_oil |= other
        if kinds := _listed(table, name, unclear):
            notes.append(
                f"Taken for main tanks of transformers: {', '.join(kinds[:8])}. To leave one out, "
                f'give --where "{shown(table.headers[name])}!={kinds[0]}".'
            )
    (rejected, _, odd), (_, unaccepted, also_odd) = answers("rejected"), answers("accepted")
    table.ask_about("rejected", odd, "must be yes, no or empty.")
    table.ask_about("accepted", also_odd, "must be yes, no or empty.")
    rejected |= unaccepted | where("status", WORDS["bad_sample"].find)

    # A rewind wipes a transformer's record, so a passing mention of one does not count.
    mentioned = where(
        "event",
        lambda text: WORDS["mentions_rewind"].find(text) and not WORDS["not_done"].find(text),
    )
    rewound = where("event", WORDS["reports_rewind"].find)
    if (passing := np.flatnonzero(mentioned & ~rewound)).size:
        notes.append(
            f"Row {table.rows[passing[0]]} mentions a rewind, which was not counted. To start a "
            'transformer afresh, give the date in a column "Rewind".'
        )
    # Clean oil must never clear aged paper, so a remark in any column counts.
    oil_work = where("event", _reports_oil_work)
    for index in table.unread("text").values():
        oil_work |= matching(table.cells(index), _reports_oil_work)
    other_fluid, fluid_notes = _fluids(table, mineral_oils)
    out_from, unclear_status, status_notes = _status(table, options)
    first_change, *other_changes = _OIL_CHANGES
    record = ServiceRecord(
        called_wet=where("moisture_finding", WORDS["called_wet"].find),
        left_out={LeftOut.NOT_MAIN_TANK: other_oil, LeftOut.REJECTED: rejected & ~other_oil},
        oil_changes=(*events(first_change, oil_work), *chain(*map(events, other_changes))),
        rewinds=events("rewind", rewound),
        other_fluid=shared_by_transformer(table, units, other_fluid) == 1,
        out_of_service_from=out_from,
        unclear_status=unclear_status,
    )
    return record, [*notes, *fluid_notes, *status_notes]
