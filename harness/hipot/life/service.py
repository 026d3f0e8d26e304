"""What a table says of each sample beyond its results: whose oil it is, and what work was done."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hipot.life.fleet import NOT_MAIN_TANK, REJECTED, Event, decimal_years
from hipot.tables import Column, ReadOptions, Table
from hipot.tables.body import shown
from hipot.tables.columns import names
from hipot.tables.numbers import MISSING, CellError, matching
from hipot.tables.times import parse_times
from oilpaper.arrays import BoolArray

_OIL_WORK = (
    r"oil.?(was )?(chang|exchang|replac|renew|refill|treat|process|purif)|reclai?m|reclamation"
    r"|regenerat|retrofill|new oil|fuller|(chang|replac|renew)\w* (of |the )*oil|[oö]lwechsel"
)
# A header such as "Rewind due" speaks of work that is still to come.
_DONE = "~^(?!.*(due|next|plan|recomm|requir|need|sched|propos|candidate|cost|budget|priority)).*"
_SYNONYMS = {
    "rejected": "~^(is|sample)?(exclude|reject|invalid|void|omit|discard)",
    "accepted": "~^(is|sample)?(accepted|valid|approved|included?)$",
    "status": "sample status, result status, ~^(qa|qc|quality)",
    "moisture_finding": "~(moisture|water).*(diagnos|condition|status|finding)",
    "oil_change": f"{_DONE}({_OIL_WORK})",
    "rewind": f"{_DONE}(rewind|rewound)",
    "event": "event, maintenance, work done, action taken, ~^(remark|comment|note)",
}
COLUMNS = tuple(
    Column(name, names(text), "text", required=False, several=name in ("status", "event"))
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
    notes: list[str]


def read(table: Table, options: ReadOptions) -> Service:
    """A word that is not understood is asked about, or named in a note."""

    def where(name: str, test: Callable[[str], object]) -> BoolArray:
        return np.broadcast_to(matching(table.texts.get(name, [""]), test), len(table)).copy()

    def is_blank(text: str) -> bool:
        return text.lower() in MISSING or not text

    def answers(name: str) -> tuple[BoolArray, BoolArray, BoolArray]:
        yes, no = where(name, YES.fullmatch), where(name, NO.fullmatch)
        return yes, no, ~(yes | no | where(name, is_blank))

    def events(name: str, remarked: BoolArray) -> tuple[Event, ...]:
        yes, _, dated = answers(name)
        dated &= ~where(name, _NOT_DONE.search)
        if name == "oil_change":  # Any word for a treatment will do, since none helps a rank.
            worded = dated & ~where(name, re.compile(r"\d").search)
            yes, dated = yes | worded, dated & ~worded
        years = np.full(len(table), np.nan)
        if dated.any():
            cells = np.where(dated, table.texts[name], "").astype("T")
            try:
                years = decimal_years(parse_times(cells, options.date_order)[0])
            except CellError as error:
                table.refuse(name, np.arange(len(table)) == error.index, str(error))
        return tuple(Event(int(row), years[row]) for row in np.flatnonzero(yes | dated | remarked))

    notes, other_oil = [], where("unit", _NAMED_TAP_CHANGER.search)
    for name in ("equipment_type", "tank"):
        other = where(name, lambda text: _OTHER_OIL.search(_FITTINGS.sub("", text)))
        unclear = ~(other | where(name, _TRANSFORMER.search) | where(name, is_blank))
        other_oil |= other
        if unclear.any():
            kinds = sorted({shown(table.texts[name][row]) for row in np.flatnonzero(unclear)})
            notes.append(
                f"Taken for main tanks of transformers: {', '.join(kinds[:8])}. To leave one out, "
                f'give --where "{shown(table.headers[name])}!={kinds[0]}".'
            )
    (rejected, _, odd), (_, unaccepted, also_odd) = answers("rejected"), answers("accepted")
    table.refuse("rejected", odd, "must be yes, no or empty.")
    table.refuse("accepted", also_odd, "must be yes, no or empty.")
    rejected |= unaccepted | where("status", _BAD_SAMPLE.search)

    def remarks(work: re.Pattern[str]) -> BoolArray:
        return where("event", lambda text: work.search(text) and not _NOT_DONE.search(text))

    # A rewind wipes a transformer's record, so a passing mention of one does not count.
    mentioned = remarks(_REWOUND)
    rewound = where("event", _ONLY_REWOUND.fullmatch)
    if (passing := np.flatnonzero(mentioned & ~rewound)).size:
        notes.append(
            f"Row {table.rows[passing[0]]} mentions a rewind, which was not counted. To start a "
            'transformer afresh, give the date in a column "Rewind".'
        )
    return Service(
        where("moisture_finding", re.compile("wet", re.I).match),
        {NOT_MAIN_TANK: other_oil, REJECTED: rejected & ~other_oil},
        events("oil_change", remarks(re.compile(_OIL_WORK, re.I))),
        events("rewind", rewound),
        notes,
    )
