"""What a table says of each sample beyond its results: whose oil it is, what kind, what work was
done, and whether the transformer is in service."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from unicodedata import normalize

import numpy as np

from hipot.life.fleet import NOT_MAIN_TANK, REJECTED, Event, decimal_years
from hipot.spelling import is_missing
from hipot.tables import Column, ReadOptions, Table
from hipot.tables.body import shown
from hipot.tables.columns import names
from hipot.tables.numbers import CellError, key, matching
from hipot.tables.times import parse_times
from oilpaper.arrays import BoolArray, FloatArray

_OIL_WORK = (
    r"oil.?(was )?(chang|exchang|replac|renew|refill|treat|process|purif)|reclai?m|reclamation"
    r"|regenerat|retrofill|new oil|fuller|(chang|replac|renew)\w* (of |the )*oil|[oö]lwechsel"
    r"|oil.?(was )?(filt|recondition|dried|dehydrat|swap)|filtered|filtration|degass|^(last)?treat"
    r"|(treat|filter|recondition)\w* (of |the )*oil"
)
# A header such as "Rewind due" speaks of work that is still to come.
_DONE = "~^(?!.*(due|next|plan|recomm|requir|need|sched|propos|candidate|cost|budget|priority)).*"
_SYNONYMS = {
    "rejected": "~^(is|sample)?(exclude|reject|invalid|void|omit|discard)",
    "accepted": "~^(is|sample)?(accepted|valid|approved|included?)$",
    "status": "sample status, result status, ~^(qa|qc|quality), status",
    "in_service": "in operation, in use, active, is active, energized, energised, operational, "
    "~^(service|operat[a-z]*|equip[a-z]*|asset|unit|transformer|lifecycle)(status|state)$, status",
    "out_of_service": "~^(is|date|year)?(of)?"
    "(outofservice|retire|scrap|decommission|spare|inactive)(d|ed|ped|ment|ing)?(date|on|year|unit)?$",
    "fluid": "fluid type, liquid, liquid type, oil type, type of oil, type of fluid, "
    "~^(insulat[a-z]*|dielectric)(fluid|liquid|oil|medium)(type)?$",
    "moisture_finding": "~(moisture|water).*(diagnos|condition|status|finding)",
    "oil_change": f"{_DONE}({_OIL_WORK})",
    "oil_change_2": f"{_DONE}({_OIL_WORK})",
    "oil_change_3": f"{_DONE}({_OIL_WORK})",
    "rewind": f"{_DONE}(rewind|rewound)",
    "event": "event, maintenance, work done, action taken, ~^(remark|comment|note)",
}
_OUT = (
    r"(retired|scrap(ped)?|decommissioned|disposed( of)?|sold|dismantled|mothballed|inactive|oos"
    r"|((cold|system) )?spare( unit)?"
    r"|(out.of|not.in|(removed|withdrawn) from).(service|use|operation)"
    r"|removed|withdrawn|stored|(in )?storage|de.?energi[sz]ed)(( in| on)?\W+\d[\d\W]*)?\.?"
)
_IN_SERVICE = re.compile(
    r"in.?(service|use|operation)|active|operat(ing|ional)|energi[sz]ed|on.?line|live|running"
    r"|[\d\W]{4,}",  # The day or year since when.
    re.I,
)
_OTHER_FLUID = (
    r"\b(esters?|silicone?|fr.?3|midel|envirotemp|biotemp|vegetable|natural|synthetic|soy\w*"
    r"|rapeseed|askarel|pcb|pdms|r.?temp|sf6|non.?mineral)\b"
)
_MINERAL = re.compile(
    r"mineral|naphth|paraffin|nytro|diala|^(mo|min\.?|oil|(un)?inhibited( oil)?|type i+"
    r"|(transformer|insulating) oil)$",
    re.I,
)
_CLUES = {
    "in_service": _OUT,
    "fluid": r"(\w+ )?((natural|synthetic) )?(ester|silicone|fr.?3|midel|envirotemp)( \w+)?",
}
COLUMNS = tuple(
    Column(
        name,
        names(text),
        "text",
        required=False,
        several=name in ("status", "event"),
        clue=_CLUES.get(name, ""),
    )
    for name, text in _SYNONYMS.items()
)

YES = re.compile(r"y|yes|true|x|-?1(\.0)?|done|(exclud|reject|accept|chang)ed|rewound", re.I)
NO = re.compile(r"n|no|false|0(\.0)?|none|never", re.I)
_TRANSFORMER = re.compile(
    r"xfmr|xfr|tra?ns?f|trafo|reactor|^(trn|tr|tx|pt|gsu|auto|power|dist\w*)$|main", re.I
)
_OTHER_OIL = re.compile(
    r"ltc|tap.?(ch|sw|$)|\b(div|sel|tc|cb|gcb|lrt)\b|divert|select|ocb|breaker|bush|cable|switch|reclos"
    r"|instrument|drum|tanker|storage|conservator|(current|voltage) transformer|schalter",
    re.I,
)
# What describes a transformer, as in "with OLTC", "LTC transformer" and "bottom tap".
_FITTINGS = re.compile(
    r"(\bwith\b|\bw/|\+).*|(o?ltc|switch\w*) (transformer|xfmr)|(bottom|top|drain|sampl\w+) tap",
    re.I,
)
_NAMED_TAP_CHANGER = re.compile(r"\w\W+(o?ltc|tap.?changer|diverter|selector)\W*$", re.I)
_BAD_SAMPLE = re.compile(
    r"reject|invalid|exclud|void|cancel|discard|contaminat|not (valid|acc)", re.I
)
_SAMPLE_STATUS = re.compile(
    rf"{_BAD_SAMPLE.pattern}|^(ok|valid|accepted|approved|final|complete)", re.I
)
_REWOUND = re.compile(r"rewind|rewound|new windings?|windings? replace", re.I)
_ONLY_REWOUND = re.compile(
    r"((fully?|unit|transformer|factory|after|post|was)\W+)*"
    r"(rewind|rewound|new windings|windings replaced)( (done|completed?))?\.?",
    re.I,
)
_NOT_DONE = re.compile(
    r"\b(no|not|never|before|prior|pre|due|if|may be|should|needs?|plan\w*|recommend\w*|consider\w*"
    r"|schedul\w*|requir\w*|advis\w*|propos\w*|suggest\w*|await\w*|pending|candidate)\b|\?",
    re.I,
)


@dataclass(frozen=True)
class Service:
    called_wet: BoolArray
    left_out: dict[str, BoolArray]
    oil_changes: tuple[Event, ...]
    rewinds: tuple[Event, ...]
    other_fluid: FloatArray
    """0 for mineral oil, 1 for any other or unknown fluid, and NaN where none is stated."""
    out_of_service_from: FloatArray
    unclear_status: BoolArray
    notes: list[str]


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
        if work := re.search(f"({_OIL_WORK})[a-z]*", clause, re.I):
            is_past = re.search(r"ed\b", work[0], re.I)
            if not _NOT_DONE.search(clause[: work.start()] if is_past else clause):
                return True
    return False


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
    where, says_out = partial(_where, table), re.compile(_OUT, re.I).fullmatch
    dated = where("out_of_service", re.compile(r"[\d\W]{4,}|\d+\W\w{3,9}\W\d+").fullmatch)
    out = where("in_service", NO.fullmatch) | where("out_of_service", YES.fullmatch)
    if re.search("stat", key(table.headers.get("in_service", ""))):  # A status of 0 is only a code.
        out &= ~where("in_service", str.isdigit)
    columns = [name for name in ("in_service", "out_of_service") if name in table]
    if "status" in table and key(table.headers["status"]) == "status":
        columns.append("status")
    unclear, notes = np.zeros(len(table), dtype=bool), []
    for name in columns:
        out |= where(name, says_out)
        odd = ~(out | dated | where(name, is_missing) | where(name, _IN_SERVICE.fullmatch))
        odd &= ~where(name, (NO if name == "out_of_service" else YES).fullmatch)
        odd &= ~where(name, _SAMPLE_STATUS.search)
        if words := _listed(table, name, odd):
            notes.append(
                f"A status that is not understood counts as in service: {', '.join(words[:8])}. If "
                'one means that the transformer is not, write "out of service" in its place.'
            )
        unclear |= odd
    return np.where(out, -np.inf, _years(table, "out_of_service", dated, options)), unclear, notes


def _fluids(table: Table, mineral_oils: Collection[str]) -> tuple[FloatArray, list[str]]:
    """Return `Service.other_fluid`, and a note that names those fluids."""

    def is_mineral(text: str) -> bool:
        by_name = _MINERAL.search(text) and not re.search(_OTHER_FLUID, text, re.I)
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


def read(table: Table, options: ReadOptions, mineral_oils: Collection[str] = ()) -> Service:
    """A word that is not understood is asked about, or named in a note."""
    where = partial(_where, table)

    def answers(name: str) -> tuple[BoolArray, BoolArray, BoolArray]:
        yes, no = where(name, YES.fullmatch), where(name, NO.fullmatch)
        return yes, no, ~(yes | no | where(name, is_missing))

    def events(name: str, remarked: BoolArray | bool = False) -> tuple[Event, ...]:
        yes, _, dated = answers(name)
        dated &= ~where(name, _NOT_DONE.search)
        if name != "rewind":  # Any word for a treatment will do, since none helps a rank.
            worded = dated & ~where(name, re.compile(r"\d").search)
            yes, dated = yes | worded, dated & ~worded
        years = _years(table, name, dated, options)
        return tuple(Event(int(row), years[row]) for row in np.flatnonzero(yes | dated | remarked))

    notes, other_oil = [], where("unit", _NAMED_TAP_CHANGER.search)
    for name in ("equipment_type", "tank"):
        other = where(name, lambda text: _OTHER_OIL.search(_FITTINGS.sub("", text)))
        unclear = ~(other | where(name, _TRANSFORMER.search) | where(name, is_missing))
        other_oil |= other
        if kinds := _listed(table, name, unclear):
            notes.append(
                f"Taken for main tanks of transformers: {', '.join(kinds[:8])}. To leave one out, "
                f'give --where "{shown(table.headers[name])}!={kinds[0]}".'
            )
    (rejected, _, odd), (_, unaccepted, also_odd) = answers("rejected"), answers("accepted")
    table.ask_about("rejected", odd, "must be yes, no or empty.")
    table.ask_about("accepted", also_odd, "must be yes, no or empty.")
    rejected |= unaccepted | where("status", _BAD_SAMPLE.search)

    # A rewind wipes a transformer's record, so a passing mention of one does not count.
    mentioned = where("event", lambda text: _REWOUND.search(text) and not _NOT_DONE.search(text))
    rewound = where("event", _ONLY_REWOUND.fullmatch)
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
    return Service(
        where("moisture_finding", re.compile("wet", re.I).match),
        {NOT_MAIN_TANK: other_oil, REJECTED: rejected & ~other_oil},
        (*events("oil_change", oil_work), *events("oil_change_2"), *events("oil_change_3")),
        events("rewind", rewound),
        other_fluid,
        out_from,
        unclear_status,
        [*notes, *fluid_notes, *status_notes],
    )
