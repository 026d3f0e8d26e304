"""Bold marks the best result, where the caption says so."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from hipot.papers.measures import DERIVED, WORDS, Better, named_anywhere
from hipot.papers.proposal import Case, Proposal, Proposed, Question, Rule, is_shown, table_check
from hipot.papers.table import Entry, Table

_SAYS = "The result in bold is the best, as the caption says."
_RULES: dict[Better, Rule] = {
    "lower": Rule("bold", _SAYS, "marked <= rival", strict=True),
    "higher": Rule("bold", _SAYS, "marked >= rival", strict=True),
}


def _is_promised(table: Table) -> bool:
    """Not where bold marks the top few, a test's outcome, or the best of only some."""
    sentences = re.split(r"(?<=[a-z)][.;])\s", f"{table.caption}. {table.printed.notes}")
    said = " ".join(filter(WORDS["bold"].find, sentences))
    return bool(WORDS["best"].find(said)) and not WORDS["hedged_best"].find(said)


def _own_way(entry: Entry) -> Better | None:
    if entry.named and entry.named.measure.better:
        return entry.named.measure.better
    arrow = re.search("[\u2191\u2193]", entry.label)
    return arrow and ("higher" if arrow[0] == "\u2191" else "lower")


def _ways(table: Table) -> dict[Entry, Better]:
    """Which way is better for each result: by its own heading, or else by the caption."""
    entries = [entry for entry in table.numbers() if not DERIVED.find(entry.label)]
    own = {entry: way for entry in entries if (way := _own_way(entry))}
    if own and (any(table.naming) or 2 * len(own) > len(entries)):
        return own
    said = {measure.better for measure in named_anywhere(table.caption)}
    said |= {way for way in _RULES if WORDS[f"{way}_is_better"].find(table.caption)}
    way = said.pop() if len(said) == 1 else None
    return {e: own.get(e, way) for e in entries if way and not WORDS["cost"].find(e.label)}


def _contests(table: Table) -> dict[str, list[Callable[[Entry], Hashable]]]:
    """The ways in which results may compete: along a row, or down a column."""

    def measure(entry: Entry) -> Hashable:
        return entry.named and entry.named.measure

    def block(entry: Entry) -> int:
        return sum(rule <= entry.row for rule in table.ruled)

    return {
        "row": [
            lambda e: (e.row, measure(e)),
            lambda e: (e.row, measure(e), table.headings[e.column][-1:]),
            lambda e: (e.row, measure(e), table.headings[e.column][:1]),
            lambda e: (e.row, measure(e), table.headings[e.column][1:]),
        ],
        "column": [
            lambda e: (e.column, measure(e)),
            lambda e: (e.column, measure(e), block(e)),
            lambda e: (e.column, measure(e), table.labels[e.row][:-1]),
            lambda e: (e.column, measure(e), table.labels[e.row][:1]),
            lambda e: (e.column, measure(e), table.labels[e.row][1:]),
        ],
    }


def _duels(
    ways: dict[Entry, Better], key: Callable[[Entry], Hashable]
) -> list[tuple[Entry, Entry]]:
    """Each contest's worst bold result and best other one; none unless bold picks one winner."""
    contests: dict[Hashable, list[Entry]] = defaultdict(list)
    for entry in ways:
        contests[key(entry)].append(entry)
    duels = []
    for own in contests.values():
        own.sort(key=lambda entry: entry.value, reverse=ways[own[0]] == "higher")
        marked, rest = ([e for e in own if e.cell.bold == bold] for bold in (True, False))
        if marked and rest and marked[0].value == marked[-1].value:
            duels.append((marked[-1], rest[0]))
    return duels if len(duels) >= 0.8 * len(contests) else []


def _fits(duels: Sequence[tuple[Entry, Entry]], ways: dict[Entry, Better]) -> list[bool]:
    return [
        _RULES[ways[marked]].fits({"marked": marked, "rival": rival}) for marked, rival in duels
    ]


def _is_last(marked: Entry, along: str, ways: dict[Entry, Better]) -> bool:
    """The worst by the caption's measure may be the best by a measure of its own."""
    line = [entry for entry in ways if getattr(entry, along) == getattr(marked, along)]
    worst = (max if ways[marked] == "lower" else min)(entry.value for entry in line)
    return not _own_way(marked) and marked.value == worst


@table_check(precedence=110)
def propose_bold_is_best(table: Table) -> Iterator[Proposed]:
    """Propose that each bold result beats its best rival, where the caption says that it does."""
    if not _is_promised(table):
        return
    ways = _ways(table)
    tried = [
        (fits.count(False), -len(fits), along, duels, fits)
        for along, keys in _contests(table).items()
        for key in keys
        if is_shown(fits := _fits(duels := _duels(ways, key), ways)) and len(fits) > 1
    ]
    if not tried:
        return
    *_, along, duels, fits = min(tried, key=lambda option: option[:2])

    def entrant(entry: Entry) -> tuple[str, ...]:
        path = table.headings[entry.column] if along == "row" else table.labels[entry.row]
        return tuple(text for text in path if text not in common)

    common = {text for a, b in duels for text in set(a.labels) & set(b.labels)}
    winners = {entrant(entry) for entry in ways if entry.cell.bold}
    upsets = Counter(entrant(rival) for (_, rival), fit in zip(duels, fits, strict=True) if not fit)
    # One that beats the bold result and is never bold itself may not be in the contest.
    outside = {
        name
        for name, count in upsets.items()
        if name not in winners and (count > 1 or WORDS["out_of_contest"].find(" ".join(name)))
    }
    backwards = {
        marked
        for (marked, _), fit in zip(duels, fits, strict=True)
        if not fit and _is_last(marked, along, ways)
    }
    for marked in sorted(backwards, key=lambda entry: (entry.row, entry.column)):
        yield Question("bold", _SAYS, f"to know which way is better at {marked.label}", marked)
    for way, rule in _RULES.items():
        cases: list[Case] = [
            {"marked": marked, "rival": rival}
            for marked, rival in duels
            if ways[marked] == way and entrant(rival) not in outside and marked not in backwards
        ]
        yield Proposal(rule, cases)
    for (marked, rival), fit in zip(duels, fits, strict=True):
        if not fit and entrant(rival) in outside and marked not in backwards:
            needs = f"to know whether {rival.label} competes: its {rival.cell.text} beats the bold"
            yield Question(
                "bold", _SAYS, f"{needs} {marked.cell.text}, but it is never bold", marked
            )
