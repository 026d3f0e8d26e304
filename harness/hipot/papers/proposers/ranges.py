"""Scores that cannot leave their range."""

import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from hipot.papers.measures import BY_NAME, WORDS
from hipot.papers.proposal import Case, Proposal, Proposed, Rule, is_shown, table_check, theorem
from hipot.papers.table import Entry, Table
from hipot.printed.shapes import decimals

_SHARES = ("accuracy", "precision", "recall", "specificity", "f1", "auc")
_PLAIN_WORDS = {"accuracy", "precision", "recall", "specificity", "auc"}
"""An instrument has an accuracy too, and a drug an area under its curve."""


def is_statistical(table: Table) -> bool:
    """Whether a lone P or r can be trusted not to be a power or a radius."""
    names = {named.measure.name for named in table.naming if named}
    words = " ".join([table.caption, table.printed.notes, *map(" ".join, table.headings)])
    spelt = WORDS["statistical"].find(words)
    return bool(spelt or ("p" in names and names & {"df", "df1", "chi2", "se"}))


def _top(entries: Sequence[Entry]) -> int:
    """1 for shares of one, and 100 for percentages."""
    said = any("%" in f"{entry.cell.text} {entry.named and entry.named.aside}" for entry in entries)
    return 100 if said or statistics.median(abs(entry.value) for entry in entries) > 1.5 else 1


def _bounded(name: str, entries: Sequence[Entry]) -> Iterator[Proposed]:
    top, title = 1 if name in ("p", "r") else _top(entries), BY_NAME[name].title
    if name == "r2":
        rule = Rule("r2-range", f"R² is at most {top}.", f"value <= {top}", strict=True)
    else:
        low = -1 if name == "r" else 0
        says = (
            f"{title[0].upper() + title[1:] if title[1:] else title} lies between {low} and {top}."
        )
        rule = Rule(f"{name}-range", says, f"value >= {low} and value <= {top}", strict=True)
    # 85.3 among shares of one is a percentage, and a signed value is a change.
    cases: list[Case] = [
        {"value": entry}
        for entry in entries
        if not (top == 1 and 10 <= entry.value <= 100 and name not in ("p", "r"))
        and not entry.cell.text.startswith("+")
        and not (name in _SHARES and entry.value < 0)
    ]
    fits = rule.fitting(cases)
    if name not in _PLAIN_WORDS:
        yield from theorem(rule, cases)
    elif is_shown(fits, least=2) and statistics.median(e.value for e in entries) > 0.3 * top:
        yield Proposal(rule, cases)


def _is_score(name: str, entry: Entry, names: Collection[str], words: str) -> bool:
    """Not a resistor R2, a formant F1, a sensor's sensitivity or the accuracy of an assay."""
    aside, rest = (entry.named.aside, entry.named.rest) if entry.named else ("", "")
    if WORDS["rescaled"].find(f"{aside} {rest}") or (rest and name == "r"):
        return False
    in_unit = WORDS["qualifier"].regex.sub("", aside)
    if name in ("p", "r"):
        return is_statistical(entry.table) and "%" not in aside and not 0 < len(in_unit) < 4
    if name == "r2":
        return not (in_unit or re.search(r"\bR ?[13]\b", words))
    alone = name in ("accuracy", "f1") or (name == "auc" and (entry.value < 1.5 or "%" in aside))
    in_company = alone or sum(own in names for own in _SHARES) > 1
    other_sense = WORDS["assay"].find(words) or (name == "f1" and re.search(r"\bF ?[23]\b", words))
    return name in _SHARES and in_company and not (in_unit or other_sense)


@table_check(precedence=20)
def propose_scores_in_range(table: Table) -> Iterator[Proposed]:
    """Propose that each score, correlation and p-value lies in its range."""
    names = {name for result in table.results for name in result}
    paths = table.labels if table.axis == "rows" else table.headings
    words = " ".join([table.caption, *map(" ".join, paths)])
    lines: dict[tuple[str, int], list[Entry]] = defaultdict(list)
    for name, entry in (pair for result in table.results for pair in result.items()):
        lines[name, entry.row if table.axis == "rows" else entry.column].append(entry)
    for (name, _), entries in lines.items():
        fractional = any(decimals(entry.cell.text) or "%" in entry.label for entry in entries)
        if fractional and _is_score(name, entries[0], names, words):
            yield from _bounded(name, entries)
