"""Makes a `Fleet` from a laboratory's table, with `read_fleet`, or from the simulator.

`hipot.tables.oil` reads the results and names the transformers. This module adds the paper, the hot
spot, a measured DP and the *service record*: which compartment and fluid a sample is of, whether it
was rejected, what work was done, and whether the transformer is in service.
"""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal
from unicodedata import normalize

import numpy as np

from hipot.errors import InputError, ask, questions_together
from hipot.life.fleet import INPUTS, Event, Fleet, FuranScale, LeftOut, ServiceRecord, decimal_years
from hipot.life.ranges import FAULT_GAS_PPM
from hipot.spelling import is_missing
from hipot.tables import CELSIUS, PPM, Column, ReadOptions, Unit, UserTable
from hipot.tables.body import printable
from hipot.tables.columns import headers, impossible_oil, result_clue
from hipot.tables.oil import absent_columns, furan_of, likely_furan_unit, read_oil_tests
from hipot.tables.values import CellError, cells_where, parse_times, plain_key
from hipot.word_lists import WordList, word_lists
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life.furan import RELATIONS, chendong_furan_ppm
from oilpaper.thermal import Paper

WORDS = word_lists("life")
YES, NO = WORDS["yes"], WORDS["no"]


def _column(name: str, *, several: bool = False, clue: str = "") -> Column:
    """Declare an optional column of text, with the headers that `words.toml` lists for its name."""
    return Column(name, headers(name, WORDS), "text", required=False, several=several, clue=clue)


def _work_column(name: str, work: str) -> Column:
    """Declare an optional column of work, such as a rewind, that was done and not just planned."""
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


def _where(table: UserTable, name: str, test: Callable[[str], object]) -> BoolArray:
    """Return which cells of a column pass a test. An absent column counts as empty."""
    passed = cells_where(table.texts.get(name, [""]), lambda text: test(normalize("NFKC", text)))
    return np.broadcast_to(passed, len(table)).copy()


def _reports_oil_work(remark: str) -> bool:
    """Return whether a remark says that the oil has been changed or treated.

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


def _shared_by_transformer(table: UserTable, units: list[str], values: FloatArray) -> FloatArray:
    """Fill each NaN from another row of its transformer: the last before it, or else the next."""
    if np.isnan(values).all() or not np.isnan(values).any():
        return values
    import pandas as pd

    order = np.argsort(table.times.get("date", table.rows), kind="stable")
    names = np.array([unit.casefold() for unit in units])[order]
    filled = pd.Series(values[order], order).groupby(names).ffill().groupby(names).bfill()
    return np.asarray(filled.sort_index())


def _listed(table: UserTable, name: str, rows: BoolArray) -> list[str]:
    """Return the different texts that a column has in the marked rows, sorted, for a note."""
    return sorted({printable(table.texts[name][row]) for row in np.flatnonzero(rows)})


def _years(table: UserTable, name: str, dated: BoolArray, options: ReadOptions) -> FloatArray:
    """Return the dates in the marked rows of a column of text as decimal years, and else NaN."""
    if dated.any():
        cells = np.where(dated, table.texts[name], "").astype("T")
        try:
            return decimal_years(parse_times(cells, options.date_order)[0])
        except CellError as error:
            table.ask_about(name, np.arange(len(table)) == error.index, error.reason, error.remedy)
    return np.full(len(table), np.nan)


def _status(table: UserTable, options: ReadOptions) -> tuple[FloatArray, BoolArray, list[str]]:
    """Read whether each row puts its transformer out of service, and from which year.

    Return that year (-inf for no date, NaN for in service), the rows whose status is not
    understood, and notes on those.
    """
    where = partial(_where, table)
    dated = where("out_of_service", re.compile(r"[\d\W]{4,}|\d+\W\w{3,9}\W\d+").fullmatch)
    is_out = where("in_service", NO.find) | where("out_of_service", YES.find)
    if WORDS["status_code_header"].find(plain_key(table.headers.get("in_service", ""))):
        is_out &= ~where("in_service", str.isdigit)
    columns = [name for name in ("in_service", "out_of_service") if name in table]
    if "status" in table and plain_key(table.headers["status"]) == "status":
        columns.append("status")
    unclear, notes = np.zeros(len(table), dtype=bool), []
    for name in columns:
        is_out |= where(name, WORDS["out_of_service"].find)
        is_unclear = ~(
            is_out | dated | where(name, is_missing) | where(name, WORDS["in_service"].find)
        )
        is_unclear &= ~where(name, (NO if name == "out_of_service" else YES).find)
        is_unclear &= ~(
            where(name, WORDS["bad_sample"].find) | where(name, WORDS["good_sample"].find)
        )
        if words := _listed(table, name, is_unclear):
            notes.append(
                f"A status that is not understood counts as in service: {', '.join(words[:8])}. If "
                'one means that the transformer is not, write "out of service" in its place.'
            )
        unclear |= is_unclear
    return (
        np.where(is_out, -np.inf, _years(table, "out_of_service", dated, options)),
        unclear,
        notes,
    )


def _fluids(table: UserTable, mineral_oils: Collection[str]) -> tuple[FloatArray, list[str]]:
    """Return by row 0 for mineral oil, 1 for another fluid or NaN for a blank, and any notes."""

    def is_mineral(text: str) -> bool:
        """Return whether a fluid's name is known as a mineral oil, or the user listed it as one."""
        by_name = WORDS["mineral_oil"].find(text) and not WORDS["other_fluid"].find(text)
        return bool(by_name) or plain_key(text) in map(plain_key, mineral_oils)

    stated = ~_where(table, "fluid", is_missing)
    other = stated & ~_where(table, "fluid", is_mineral)
    notes = []
    if fluids := _listed(table, "fluid", other):
        notes.append(
            "Furan, water and gases other than acetylene are judged only in mineral oil, and so "
            f"not in: {', '.join(fluids[:8])}. If one is mineral oil, name it with --mineral-oil."
        )
    return np.where(stated, other, np.nan), notes


def _answers(table: UserTable, name: str) -> tuple[BoolArray, BoolArray, BoolArray]:
    """Return the rows in which a column says yes, those with no, and those with other text."""
    yes, no = _where(table, name, YES.find), _where(table, name, NO.find)
    return yes, no, ~(yes | no | _where(table, name, is_missing))


def _events(
    table: UserTable, name: str, options: ReadOptions, remarked: BoolArray | bool = False
) -> tuple[Event, ...]:
    """Return the oil changes or rewinds that a column records, by a yes or by a date.

    The `remarked` rows, whose remarks report such work, count as a yes.
    """
    yes, _, dated = _answers(table, name)
    dated &= ~_where(table, name, WORDS["not_done"].find)
    if name != "rewind":  # Any word for a treatment will do, since none helps a rank.
        in_words = dated & ~_where(table, name, re.compile(r"\d").search)
        yes, dated = yes | in_words, dated & ~in_words
    years = _years(table, name, dated, options)
    return tuple(Event(int(row), years[row]) for row in np.flatnonzero(yes | dated | remarked))


def _names_other_compartment(text: str) -> bool:
    """Return whether a cell names a tap changer or the like, and not a transformer that has one."""
    return bool(WORDS["other_compartment"].find(WORDS["fittings"].regex.sub("", text)))


def _samples_left_out(table: UserTable) -> tuple[dict[LeftOut, BoolArray], list[str]]:
    """Return the samples that are not from a main tank or were rejected, and any notes."""
    where = partial(_where, table)
    notes, other_oil = [], where("unit", WORDS["named_tap_changer"].find)
    for name in ("equipment_type", "tank"):
        other = where(name, _names_other_compartment)
        unclear = ~(other | where(name, WORDS["main_tank"].find) | where(name, is_missing))
        other_oil |= other
        if kinds := _listed(table, name, unclear):
            notes.append(
                f"Taken for main tanks of transformers: {', '.join(kinds[:8])}. To leave one out, "
                f'give --where "{printable(table.headers[name])}!={kinds[0]}".'
            )
    rejected, _, unclear = _answers(table, "rejected")
    table.ask_about("rejected", unclear, "must be yes, no or empty.")
    _, unaccepted, unclear = _answers(table, "accepted")
    table.ask_about("accepted", unclear, "must be yes, no or empty.")
    rejected |= unaccepted | where("status", WORDS["bad_sample"].find)
    return {LeftOut.NOT_MAIN_TANK: other_oil, LeftOut.REJECTED: rejected & ~other_oil}, notes


def _read_service(
    table: UserTable, units: list[str], options: ReadOptions, mineral_oils: Collection[str]
) -> tuple[ServiceRecord, list[str]]:
    """Read each sample's compartment, fluid, status and work done, and return those with notes.

    `units` names each row's transformer. A word that is not understood is asked about, or named
    in a note.
    """
    where = partial(_where, table)
    left_out, notes = _samples_left_out(table)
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
        oil_work |= cells_where(table.cells(index), _reports_oil_work)
    other_fluid, fluid_notes = _fluids(table, mineral_oils)
    out_from, unclear_status, status_notes = _status(table, options)
    oil_changes = _events(table, _OIL_CHANGES[0], options, oil_work)
    for name in _OIL_CHANGES[1:]:
        oil_changes += _events(table, name, options)
    record = ServiceRecord(
        called_wet=where("moisture_finding", WORDS["called_wet"].find),
        left_out=left_out,
        oil_changes=oil_changes,
        rewinds=_events(table, "rewind", options, rewound),
        other_fluid=_shared_by_transformer(table, units, other_fluid) == 1,
        out_of_service_from=out_from,
        unclear_status=unclear_status,
    )
    return record, [*notes, *fluid_notes, *status_notes]


MAX_SAMPLES = 500_000
HOT_SPOT_CELSIUS = (20, 180)

_MORE_TESTS = (
    Column(
        "dp",
        headers("dp", WORDS),
        required=False,
        qualifiers=(*WORDS["dp_qualifier"].words, *RELATIONS),
        clue=result_clue(WORDS["dp_clue"]),
    ),
    Column("o2", ("oxygen",), required=False, units=PPM, laboratory=True),
    Column(
        "saturation",
        headers("saturation", WORDS),
        required=False,
        units=(Unit("%", ("percent",)),),
        qualifiers=("water", "moisture", "rel"),
        laboratory=True,
    ),
    Column(
        "sample_temperature",
        headers("sample_temperature", WORDS),
        required=False,
        units=CELSIUS,
        qualifiers=("bottom",),
        several=True,
    ),
)
_ASSESSED = ("furan", "dp", "water", "saturation", "sample_temperature", "o2", "hot_spot")
"""With the fault gases, the numbers that are judged. The inputs of ANFIS only serve for a DP."""
_DEMO_UNITS = 120
_DEMO_LIMIT_PPM = 0.01
_DEMO_CORRELATIONS = {"co": -0.5, "co2": -0.55, "acidity": -0.45, "ift": 0.75, "color": -0.7}
_BAD_HOT_SPOT = (
    "is not a hot spot of {} to {} C. It is a temperature: to a rise in K, add the ambient."
).format(*HOT_SPOT_CELSIUS)


@questions_together()
def read_fleet(
    path: str | Path,
    *,
    paper: Paper | None = None,
    hot_spot_celsius: float | None = None,
    furan_unit: Literal["ppm", "ppb"] | None = None,
    detection_limit: float | None = None,
    relation: str | None = None,
    mineral_oils: Collection[str] = (),
    options: ReadOptions | None = None,
) -> Fleet:
    """Read a laboratory's table of oil tests, with a row for each sample, for `assess` to judge.

    Args:
        path: A CSV, TSV or workbook.
        paper: `kraft` or `upgraded`, for the rows that state none.
        hot_spot_celsius: The winding's long-run hot spot, for the rows that state none.
        furan_unit: For a header that states none.
        detection_limit: What `ND` and 0 lie below, in the file's unit of furan.
        relation: From furan to DP: a key of `oilpaper.life.furan.RELATIONS`.
        mineral_oils: Names in the file's column of fluids that stand for mineral oil.
        options: The user's answers to what the file leaves open.

    Raises:
        InputError: One error holds every question about the file.
    """
    options = options or ReadOptions()
    if furan_unit:
        options = replace(options, units={**options.units, "furan": furan_unit})
    table = read_oil_tests(path, options, more=[*_MORE_TESTS, *SERVICE_COLUMNS], note_unread=False)
    if len(table) > MAX_SAMPLES:
        raise InputError(f"{path} has more than {MAX_SAMPLES:,} samples, which is the limit.")
    absent = absent_columns(table, INPUTS)
    if absent and "furan" not in table and "dp" not in table:
        remedy = "A life needs furan, or else CO, CO2, acidity, IFT and colour with a saved model."
        ask(InputError(f"{table.missing(['furan', *absent])} {remedy}"))
    _ask_for_unstated(table, paper, hot_spot_celsius)
    _ask_about_future_samples(table)
    ppm, side, furan_scale = _furan(table, detection_limit)
    names = table.texts.get("unit", [""] * len(table))
    units = [name or f"sample {number}" for number, name in enumerate(names, 1)]
    upgraded, hot_spots = _papers(table, units, paper), _hot_spots(table, units, hot_spot_celsius)
    notes = [*table.notes, *_discard_calculated_dp(table, ppm, options)]
    if "sample_temperature" in table:
        celsius = table.numbers["sample_temperature"]
        celsius[impossible_oil(celsius)] = np.nan
    saturation = table.numbers.get("saturation", np.zeros(1))
    if 0 < np.nanmax(saturation, initial=0) < 1:  # A spreadsheet stores 35% as 0.35.
        saturation *= 100
        notes.append("Every relative saturation is below 1, so they were read as fractions.")
    record, service_notes = _read_service(table, units, options, mineral_oils)
    other_fluid = record.other_fluid
    ppm[other_fluid], side[other_fluid] = np.nan, 0
    for name in set(table.numbers) - {"dp", "c2h2"}:  # Acetylene means arcing in any fluid.
        table.numbers[name][other_fluid] = np.nan
    if options.units.get("furan") == "ppb" and likely_furan_unit(1000 * ppm) == "ppm":
        notes.append("Furan was read in ppb, as asked, though its values look like ppm.")
    if unnamed := names.count(""):
        notes.append(
            f"No name for {unnamed:,} of the samples, so each counts as a transformer of its own. "
            "If a column has the names, give --column unit=HEADER."
        )
    return Fleet(
        table.source,
        units,
        upgraded,
        hot_spots,
        ppm,
        side,
        # A gas below a laboratory's limit is no sign of a fault, however high that limit.
        {
            name: values if name in INPUTS else np.where(table.below[name], 0, values)
            for name, values in table.numbers.items()
        },
        table.times.get("date"),
        record,
        relation,
        furan_scale=furan_scale,
        headers=table.headers,
        not_assessed=_not_assessed(table, options),
        lacks_furan=None if "furan" in table else table.missing(["furan"]),
        lacks_inputs=table.missing(absent) if absent else None,
        notes=(*notes, *service_notes),
    )


def _not_assessed(table: UserTable, options: ReadOptions) -> tuple[str, ...]:
    """Return the headers of the tests that were read and not judged, and of all unread columns."""
    judged = (*_ASSESSED, *FAULT_GAS_PPM)
    read = [h for name, h in table.headers.items() if name in table.numbers and name not in judged]
    unread = [header for header, index in table.unread().items() if any(table.cells(index))]
    return tuple(map(printable, [*read, *unread, *options.ignore]))


def _discard_calculated_dp(
    table: UserTable, furan_ppm: FloatArray, options: ReadOptions
) -> list[str]:
    """Discard a column of DP that the laboratory worked out from furan, and return a note if so.

    Such a DP is no measurement of paper, so it only fills the gaps in `furan_ppm`, in place. In a
    column that was measured, an impossible DP is asked about.
    """
    if "dp" not in table:
        return []
    dp, header = table.numbers["dp"], table.headers["dp"]
    dp[dp == 0] = np.nan
    both = ~np.isnan(dp + furan_ppm)
    by_furan = np.diff(dp[both][np.lexsort([-dp[both], furan_ppm[both]])])
    always_falls = np.count_nonzero(by_furan) >= 8 and np.mean(by_furan <= 0) > 0.97
    fits_a_relation = both.sum() >= 2 and any(
        np.mean(np.abs(relation(furan_ppm[both]) - dp[both]) <= 0.02 * dp[both]) >= 0.8
        for relation in RELATIONS.values()
    )
    header_says_so = WORDS["calculated_dp"].find(plain_key(header))
    if "dp" not in options.columns and (always_falls or fits_a_relation or header_says_so):
        np.copyto(furan_ppm, chendong_furan_ppm(dp), where=np.isnan(furan_ppm))
        dp[:] = np.nan
        return [
            f'Column "{header}" seems to be worked out from furan, so it only stands in for '
            f'furan that is missing. If it was measured on paper, give --column "dp={header}".'
        ]
    table.ask_about(
        "dp",
        (dp < 20) | (dp > 2500),
        "cannot be the DP of paper. If the column is something else, give --column dp=none.",
    )
    return []


def _ask_about_future_samples(table: UserTable) -> None:
    """Ask about a sample that has results and is dated after today, which must be a slip.

    Its true place among the other samples decides which results are the latest, so none is guessed.
    """
    if "date" in table.times:
        has_results = np.any([~np.isnan(values) for values in table.numbers.values()], axis=0)
        is_future = table.times["date"].astype("datetime64[D]") > np.datetime64(date.today())
        table.ask_about("date", is_future & has_results, "is in the future. Correct the date.")


def _ask_for_unstated(table: UserTable, paper: Paper | None, hot_spot: float | None) -> None:
    """Ask for the paper type, hot spot and unit of furan, if neither file nor user gives them."""
    if paper not in (None, "kraft", "upgraded"):
        raise InputError(f'The paper is kraft or upgraded, not "{paper}".')
    needs = []
    if paper is None and "paper" not in table:
        needs.append("the paper type. Give --paper kraft or upgraded")
    if hot_spot is None and "hot_spot" not in table:
        needs.append("the hot spot. Give its temperature, not its rise, with --hot-spot-celsius")
    if "furan" not in table.units and not np.isnan(table.numbers.get("furan", np.nan)).all():
        needs.append("the unit of furan. Give --furan-unit ppm or ppb")
    for need in needs:
        ask(InputError(f"{table.source} does not state {need}."))


def _furan(
    table: UserTable, detection_limit: float | None
) -> tuple[FloatArray, IntArray, FuranScale | None]:
    """Return each sample's furan in ppm, the side of any limit, and the file's unit and limit.

    The side is -1 or 1 where the truth lies below or above. With no furan in a known unit, all is
    NaN.
    """
    if "furan" not in table.units or "furan" not in table:
        if "furan" in table and not (table.numbers["furan"] > 0).any():
            furan_of(table, detection_limit)  # It asks for the limit, whatever the unit.
        return np.full(len(table), np.nan), np.zeros(len(table), dtype=int), None
    unit = table.units["furan"]
    per_ppm = 1000 if unit == "ppb" else 1
    furan = furan_of(table, None if detection_limit is None else detection_limit / per_ppm)
    limit = furan.detection_limit_ppm and furan.detection_limit_ppm * per_ppm
    scale = FuranScale(unit, limit, is_limit_stated=bool(detection_limit))
    return furan.ppm.copy(), table.above["furan"].astype(int) - furan.is_limit, scale


def _papers(table: UserTable, units: list[str], paper: Paper | None) -> BoolArray:
    """Return which samples are of thermally upgraded paper, and ask about a cell that is unclear.

    A blank takes the type from another row of its transformer, or else from `paper`.
    """
    if "paper" not in table:
        return np.full(len(table), paper == "upgraded")
    cells = table.texts["paper"]
    is_question = WORDS["asks_if_upgraded"].find(plain_key(table.headers["paper"]))

    def says(kind: Paper, answer: WordList) -> BoolArray:
        """Return the rows that name this kind of paper, or give this answer to "Upgraded?"."""
        named = cells_where(
            cells, lambda cell: WORDS[kind].find(plain_key(cell).removesuffix("paper"))
        )
        return named | cells_where(cells, answer.find) if is_question else named

    stated = np.select([says("upgraded", YES), says("kraft", NO)], [1.0, 0], np.nan)
    upgraded, written = _shared_by_transformer(table, units, stated), cells_where(cells, plain_key)
    unknown = (written & np.isnan(stated)) | (np.isnan(upgraded) & (paper is None))
    table.ask_about("paper", unknown, "must be kraft or upgraded, or be empty and left to --paper.")
    return np.where(np.isnan(upgraded), paper == "upgraded", upgraded == 1)


def _check_hot_spot(stated: float | None) -> None:
    """Raise an `InputError` if the hot spot that the user gave is outside 20 to 180 °C."""
    if stated is not None and not HOT_SPOT_CELSIUS[0] <= stated <= HOT_SPOT_CELSIUS[1]:
        raise InputError(f"--hot-spot-celsius {stated:g} {_BAD_HOT_SPOT}")


def _hot_spots(table: UserTable, units: list[str], stated: float | None) -> FloatArray:
    """Return each sample's hot spot in °C: from its row, its transformer's rows, or the user."""
    _check_hot_spot(stated)
    low, high = HOT_SPOT_CELSIUS
    celsius = table.numbers.get("hot_spot", np.full(len(table), np.nan))
    table.ask_about("hot_spot", (celsius < low) | (celsius > high), _BAD_HOT_SPOT)
    celsius = _shared_by_transformer(table, units, celsius)
    if stated is None and "hot_spot" in table:
        table.ask_about(
            "hot_spot", np.isnan(celsius), "is empty. Fill it or give --hot-spot-celsius."
        )
    return np.where(np.isnan(celsius), stated or math.nan, celsius)


def demo_fleet(
    *,
    paper: Paper | None = None,
    hot_spot_celsius: float | None = None,
    relation: str | None = None,
) -> Fleet:
    """Return a simulated fleet of 120 transformers, a third of them without furan, for `--demo`.

    The arguments are those of `read_fleet`. By default the paper is kraft and the hot spot 98 °C.
    """
    from oilpaper.fleet import simulate_fleet

    simulated = simulate_fleet(_DEMO_CORRELATIONS, units=_DEMO_UNITS)
    numbers = np.arange(1, _DEMO_UNITS + 1)
    celsius = 98.0 if hot_spot_celsius is None else hot_spot_celsius
    _check_hot_spot(celsius)
    return Fleet(
        "SIMULATED data, not real transformers",
        [f"SIM-{number:03}" for number in numbers],
        np.full(_DEMO_UNITS, paper == "upgraded"),
        np.full(_DEMO_UNITS, celsius),
        np.where(numbers % 3 == 0, np.nan, np.maximum(simulated.furan_ppm, _DEMO_LIMIT_PPM)),
        np.where((numbers % 3 != 0) & (simulated.furan_ppm < _DEMO_LIMIT_PPM), -1, 0),
        simulated.tests | {"c2h2": np.floor(simulated.tests["c2h2"])},
        simulated=True,
        relation=relation,
        furan_scale=FuranScale("ppm", _DEMO_LIMIT_PPM, is_limit_stated=True),
    )
