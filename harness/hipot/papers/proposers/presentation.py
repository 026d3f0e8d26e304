"""Cells that are no number, among cells that are.

One configuration with two results.

Bold marks the best result, where the caption says so.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from hipot.papers.proposal import (
    Case,
    NumberRule,
    Proposal,
    Proposed,
    Question,
    is_followed,
    table_check,
)
from hipot.papers.table import DERIVED, WORDS, Better, Entry, StructuredTable, scores_mentioned_in
from hipot.printed.cells import decimals, is_whole

_DECIMAL = re.compile(r"[-\u2212]?\d+\.(\d+)%?")
_SLIPS = (
    (r"0\d+", "has lost its decimal point"),
    (r"\d+\.\d*\.\d+", "has two decimal points"),
    (r"\d+,\d\d?|0,\d+", "has a comma for its point"),
    (r"[Ol]\.\d+|\d+\.\d+[Ol]\d+", "has a letter for a digit"),
)


def _mended(text: str) -> str:
    digits = text.replace("O", "0").replace("l", "1").replace(",", ".")
    whole, point, rest = digits.partition(".")
    return f"{whole}.{rest.replace('.', '')}" if point else f"0.{digits[1:]}"


@table_check(precedence=10)
def propose_malformed_numbers(table: StructuredTable) -> Iterator[Proposed]:
    """Only where the mended cell would have as many decimals as most of its column."""
    for column in table.columns:
        texts = [entry.cell.text for entry in column if entry.cell.text]
        usual = Counter(len(match[1]) for match in map(_DECIMAL.fullmatch, texts) if match)
        if not usual or WORDS["no_results"].find(" ".join(table.headings[column[0].column])):
            continue
        for entry, (pattern, fault) in itertools.product(column, _SLIPS):
            text = entry.cell.text
            if re.fullmatch(pattern, text) and usual[decimals(meant := _mended(text))] >= max(
                2, 0.6 * len(texts)
            ):
                says = f"The other cells of its column are decimals, and {text} {fault}."
                # What is no number can be compared only as text.
                check = f"printed == {meant if entry.number else repr(meant)}"
                yield Proposal(
                    NumberRule("malformed", says, check, strict=True), [{"printed": entry}]
                )


@table_check(precedence=100)
def propose_repeated_configurations(table: StructuredTable) -> Iterator[Proposed]:
    """Only where nearly every row is another configuration, so that a repeat is no design."""
    scored = [c for c, named in enumerate(table.naming) if named and named.measure.better]
    titles = [" ".join(heading) for heading in table.headings]
    if (
        table.axis == "rows"
        or not scored
        or WORDS["repeated_runs"].find(" ".join([table.caption, *titles]))
    ):
        return
    texts = [[row[column].text for row in table.body] for column in range(len(titles))]
    settings = [
        column
        for column, own in enumerate(texts)
        if (column < scored[0] or not WORDS["timing"].find(titles[column]))
        and column not in scored
        and not (WORDS["serial_number"].find(titles[column]) and all(map(is_whole, own)))
    ]
    # A blank may be a tick that is drawn, or a label that we failed to carry down.
    if len(settings) < 2 or not all(
        text and "\ufffd" not in text for c in settings for text in texts[c]
    ):
        return
    ruled = table.ruled if 2 * len(table.ruled) < len(table.body) else frozenset()
    rows: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for row in range(len(table.body)):
        rows[sum(rule <= row for rule in ruled), *(texts[c][row] for c in settings)].append(row)
    if len(rows) < 0.8 * len(table.body) or max(map(len, rows.values())) > 2:
        return
    for first, later in (own for own in rows.values() if len(own) == 2):
        configuration = ", ".join(f"{titles[c]} {texts[c][first]}".strip() for c in settings)
        says = f"Rows {first + 1} and {later + 1} have one configuration, and so one result"
        says += f" ({configuration})."
        pairs = [(table.entries[later][c], table.entries[first][c]) for c in scored]
        cases: list[Case] = [{"later": a, "first": b} for a, b in pairs if a.number and b.number]
        yield Proposal(NumberRule("repeat", says, "later == first"), cases)


_SAYS = "The result in bold is the best, as the caption says."
_RULES: dict[Better, NumberRule] = {
    "lower": NumberRule("bold", _SAYS, "marked <= rival", strict=True),
    "higher": NumberRule("bold", _SAYS, "marked >= rival", strict=True),
}


def _is_promised(table: StructuredTable) -> bool:
    """Not where bold marks the top few, a test's outcome, or the best of only some."""
    sentences = re.split(r"(?<=[a-z)][.;])\s", f"{table.caption}. {table.printed.notes}")
    said = " ".join(filter(WORDS["bold"].find, sentences))
    return bool(WORDS["best"].find(said)) and not WORDS["hedged_best"].find(said)


def _own_way(entry: Entry) -> Better | None:
    if entry.named and entry.named.measure.better:
        return entry.named.measure.better
    arrow = re.search("[\u2191\u2193]", entry.label)
    return arrow and ("higher" if arrow[0] == "\u2191" else "lower")


def _ways(table: StructuredTable) -> dict[Entry, Better]:
    """Which way is better for each result: by its own heading, or else by the caption."""
    entries = [entry for entry in table.numbers() if not DERIVED.find(entry.label)]
    own = {entry: way for entry in entries if (way := _own_way(entry))}
    if own and (any(table.naming) or 2 * len(own) > len(entries)):
        return own
    said = {measure.better for measure in scores_mentioned_in(table.caption)}
    said |= {way for way in _RULES if WORDS[f"{way}_is_better"].find(table.caption)}
    way = said.pop() if len(said) == 1 else None
    return {e: own.get(e, way) for e in entries if way and not WORDS["cost"].find(e.label)}


def _contests(table: StructuredTable) -> dict[str, list[Callable[[Entry], Hashable]]]:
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
def propose_bold_is_best(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that each bold result beats its best rival, where the caption says that it does."""
    if not _is_promised(table):
        return
    ways = _ways(table)
    tried = [
        (fits.count(False), -len(fits), along, duels, fits)
        for along, keys in _contests(table).items()
        for key in keys
        if is_followed(fits := _fits(duels := _duels(ways, key), ways)) and len(fits) > 1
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
