"""Checks of how a table is set: malformed numbers, repeated configurations, and bold results.

For bold, a *contest* is a set of results of which the best should be bold, such as the models' MAEs
in one row. A *duel* is a contest's bold result paired with the best of the others.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from hipot.papers.proposal import (
    Case,
    NumberRule,
    Proposal,
    Proposed,
    Question,
    is_followed,
    table_check,
)
from hipot.papers.table import (
    DERIVED,
    WORDS,
    Better,
    StructuredTable,
    TableEntry,
    scores_mentioned_in,
)
from hipot.printed.cells import decimals, is_whole

_DECIMAL = re.compile(r"[-\u2212]?\d+\.(\d+)%?")
_SLIPS = (
    (r"0\d+", "has lost its decimal point"),
    (r"\d+\.\d*\.\d+", "has two decimal points"),
    (r"\d+,\d\d?|0,\d+", "has a comma for its point"),
    (r"[Ol]\.\d+|\d+\.\d+[Ol]\d+", "has a letter for a digit"),
)


def _as_meant(text: str) -> str:
    """Return the decimal that a mistyped one was meant to be: "0.474" for "0474" or "O,474"."""
    digits = text.replace("O", "0").replace("l", "1").replace(",", ".")
    whole, point, rest = digits.partition(".")
    return f"{whole}.{rest.replace('.', '')}" if point else f"0.{digits[1:]}"


@table_check(precedence=10)
def propose_malformed_numbers(table: StructuredTable) -> Iterator[Proposed]:
    """Flag cells such as `0474` or `0..43` in a column of decimals.

    A cell is flagged only if, once corrected, it has as many decimals as most of its column.
    """
    for column in table.columns:
        texts = [entry.cell.text for entry in column if entry.cell.text]
        decimal_counts = Counter(len(match[1]) for match in map(_DECIMAL.fullmatch, texts) if match)
        heading = " ".join(table.headings[column[0].column])
        if not decimal_counts or WORDS["no_results"].find(heading):
            continue
        for entry, (pattern, fault) in itertools.product(column, _SLIPS):
            text = entry.cell.text
            if not re.fullmatch(pattern, text):
                continue
            meant = _as_meant(text)
            if decimal_counts[decimals(meant)] >= max(2, 0.6 * len(texts)):
                says = f"The other cells of its column are decimals, and {text} {fault}."
                # What is no number can be compared only as text.
                check = f"printed == {meant if entry.number else repr(meant)}"
                yield Proposal(
                    NumberRule("malformed", says, check, strict=True), [{"printed": entry}]
                )


@table_check(precedence=100)
def propose_repeated_configurations(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that two rows with the same settings, as in a grid search, have the same scores.

    It applies only where nearly every row has other settings, so that repeats are not by design.
    """
    scored = [c for c, named in enumerate(table.named_measures) if named and named.measure.better]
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
        for column, cells in enumerate(texts)
        if (column < scored[0] or not WORDS["timing"].find(titles[column]))
        and column not in scored
        and not (WORDS["serial_number"].find(titles[column]) and all(map(is_whole, cells)))
    ]
    # A blank may be a tick that is drawn, or a label that we failed to carry down.
    legible = all(text and "\ufffd" not in text for c in settings for text in texts[c])
    if len(settings) < 2 or not legible:
        return
    ruled = table.ruled if 2 * len(table.ruled) < len(table.body) else frozenset()
    rows: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for row in range(len(table.body)):
        rows[sum(rule <= row for rule in ruled), *(texts[c][row] for c in settings)].append(row)
    if len(rows) < 0.8 * len(table.body) or max(map(len, rows.values())) > 2:
        return
    for first, later in (pair for pair in rows.values() if len(pair) == 2):
        configuration = ", ".join(f"{titles[c]} {texts[c][first]}".strip() for c in settings)
        says = f"Rows {first + 1} and {later + 1} have one configuration, and so one result"
        says += f" ({configuration})."
        pairs = [(table.entries[later][c], table.entries[first][c]) for c in scored]
        cases: list[Case] = [{"later": a, "first": b} for a, b in pairs if a.number and b.number]
        yield Proposal(NumberRule("repeat", says, "later == first"), cases)


_BOLD_SAYS = "The result in bold is the best, as the caption says."
_BOLD_RULES: dict[Better, NumberRule] = {
    "lower": NumberRule("bold", _BOLD_SAYS, "marked <= rival", strict=True),
    "higher": NumberRule("bold", _BOLD_SAYS, "marked >= rival", strict=True),
}


def _says_bold_is_best(table: StructuredTable) -> bool:
    """Say whether the caption or the notes state that bold marks the best result.

    They do not if it marks the top few, a test's outcome, or the best of only some.
    """
    sentences = re.split(r"(?<=[a-z)][.;])\s", f"{table.caption}. {table.printed.notes}")
    about_bold = " ".join(filter(WORDS["bold"].find, sentences))
    return bool(WORDS["best"].find(about_bold)) and not WORDS["hedged_best"].find(about_bold)


def _labelled_direction(entry: TableEntry) -> Better | None:
    """Return whether "lower" or "higher" is better for a cell, if its measure or an arrow says."""
    if entry.named_measure and entry.named_measure.measure.better:
        return entry.named_measure.measure.better
    arrow = re.search("[\u2191\u2193]", entry.label)
    return arrow and ("higher" if arrow[0] == "\u2191" else "lower")


def _directions(table: StructuredTable) -> dict[TableEntry, Better]:
    """Map each result to whether lower or higher is better, by its labels or else the caption."""
    entries = [entry for entry in table.numbers() if not DERIVED.find(entry.label)]
    labelled = {entry: direction for entry in entries if (direction := _labelled_direction(entry))}
    if labelled and (any(table.named_measures) or 2 * len(labelled) > len(entries)):
        return labelled
    in_caption = {measure.better for measure in scores_mentioned_in(table.caption)}
    in_caption |= {end for end in _BOLD_RULES if WORDS[f"{end}_is_better"].find(table.caption)}
    direction = in_caption.pop() if len(in_caption) == 1 else None
    if direction is None:
        return {}
    covered = (entry for entry in entries if not WORDS["cost"].find(entry.label))
    return {entry: labelled.get(entry, direction) for entry in covered}


def _contest_keys(table: StructuredTable) -> dict[str, list[Callable[[TableEntry], Hashable]]]:
    """List the ways in which results may compete for bold, along a "row" or down a "column".

    Each way is a function that gives equal keys to the cells of one contest.
    """

    def measure(entry: TableEntry) -> Hashable:
        """Return the measure of a cell, such as MAE, or None if it has none."""
        return entry.named_measure and entry.named_measure.measure

    def block(entry: TableEntry) -> int:
        """Return the index of the block of rows, between horizontal rules, that holds a cell."""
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
    directions: dict[TableEntry, Better], key: Callable[[TableEntry], Hashable]
) -> list[tuple[TableEntry, TableEntry]]:
    """Pair the bold result of each contest with the best result that is not bold.

    Cells with equal `key` are in one contest. The list is empty unless, in at least 80% of the
    contests, bold picks out a single value.
    """
    contests: dict[Hashable, list[TableEntry]] = defaultdict(list)
    for entry in directions:
        contests[key(entry)].append(entry)
    duels = []
    for entries in contests.values():
        entries.sort(key=lambda entry: entry.value, reverse=directions[entries[0]] == "higher")
        marked, rest = ([e for e in entries if e.cell.bold == bold] for bold in (True, False))
        if marked and rest and marked[0].value == marked[-1].value:
            duels.append((marked[-1], rest[0]))
    return duels if len(duels) >= 0.8 * len(contests) else []


def _bold_wins(
    duels: Sequence[tuple[TableEntry, TableEntry]], directions: dict[TableEntry, Better]
) -> list[bool]:
    """Say, for each bold result and its rival, whether the bold one can be at least as good."""
    return [
        _BOLD_RULES[directions[marked]].fits({"marked": marked, "rival": rival})
        for marked, rival in duels
    ]


def _is_worst_by_caption(
    marked: TableEntry, along: str, directions: dict[TableEntry, Better]
) -> bool:
    """Say whether a bold result is its row's or column's worst, going only by the caption.

    Such a result may be the best by a measure of its own, which its labels do not name.
    """
    line = [entry for entry in directions if getattr(entry, along) == getattr(marked, along)]
    worst = (max if directions[marked] == "lower" else min)(entry.value for entry in line)
    return not _labelled_direction(marked) and marked.value == worst


class _Contests(NamedTuple):
    """One reading of which results compete for bold, and how the bold ones fare under it."""

    along: str
    """Results compete within a "row" or within a "column"."""
    duels: list[tuple[TableEntry, TableEntry]]
    fits: list[bool]


def _best_contests(
    table: StructuredTable, directions: dict[TableEntry, Better]
) -> _Contests | None:
    """Choose the grouping of results under which bold loses least often, if it mostly wins."""
    followed = []
    for along, keys in _contest_keys(table).items():
        for key in keys:
            duels = _duels(directions, key)
            fits = _bold_wins(duels, directions)
            if len(fits) > 1 and is_followed(fits):
                followed.append(_Contests(along, duels, fits))
    return min(followed, key=lambda c: (c.fits.count(False), -len(c.fits)), default=None)


@table_check(precedence=110)
def propose_bold_is_best(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that each bold result beats its best rival, where the caption says that it does."""
    if not _says_bold_is_best(table):
        return
    directions = _directions(table)
    if (contests := _best_contests(table, directions)) is None:
        return
    along, duels, fits = contests

    def entrant(entry: TableEntry) -> tuple[str, ...]:
        """Return the labels that tell a result from its rivals, such as its model's name."""
        path = table.headings[entry.column] if along == "row" else table.labels[entry.row]
        return tuple(text for text in path if text not in common)

    common = {text for a, b in duels for text in set(a.labels) & set(b.labels)}
    winners = {entrant(entry) for entry in directions if entry.cell.bold}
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
        if not fit and _is_worst_by_caption(marked, along, directions)
    }
    for marked in sorted(backwards, key=lambda entry: (entry.row, entry.column)):
        yield Question("bold", _BOLD_SAYS, f"to know which way is better at {marked.label}", marked)
    for direction, rule in _BOLD_RULES.items():
        cases: list[Case] = [
            {"marked": marked, "rival": rival}
            for marked, rival in duels
            if directions[marked] == direction
            and entrant(rival) not in outside
            and marked not in backwards
        ]
        yield Proposal(rule, cases)
    for (marked, rival), fit in zip(duels, fits, strict=True):
        if not fit and entrant(rival) in outside and marked not in backwards:
            needs = f"to know whether {rival.label} competes: its {rival.cell.text} beats the bold"
            yield Question(
                "bold", _BOLD_SAYS, f"{needs} {marked.cell.text}, but it is never bold", marked
            )
