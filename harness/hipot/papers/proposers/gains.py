"""Rows and columns that print an improvement of one result over another."""

import itertools
import re
from collections.abc import Iterator, Sequence

from hipot.papers.proposal import Case, Proposal, Proposed, Rule, convention
from hipot.papers.proposers.lines import Line, both_ways
from hipot.papers.table import Table

_GAIN = re.compile(
    r"(?i)\b(imp(rov\w*|r|v)?|gain|reduction|promotion|increase|decrease|change|diff(erence)?)\b|[Δ∆]"
)
_SAYS = "The improvement follows from the two results, as the others do."
_RULES = (
    Rule("gain", _SAYS, "gain == 100 * (a - b) / a"),
    Rule("gain", _SAYS, "gain == 100 * (a - b) / b"),
    Rule("gain", _SAYS, "gain == a - b"),
)
_MOST_LINES = 16


def _cases(gain: Line, a: Line, b: Line) -> list[Case]:
    triples = zip(gain.entries, a.entries, b.entries, strict=True)
    return [
        {"gain": own, "a": x, "b": y}
        for own, x, y in triples
        if own.number and x.value > 0 < y.value
    ]


def _rivals(lines: Sequence[Line], gain: Line) -> list[Line]:
    """The nearest lines of the same measure."""
    others = [
        line
        for line in lines
        if not _GAIN.search(" ".join(line.path)) and gain.measure in ("", line.measure)
    ]
    return sorted(others, key=lambda line: abs(lines.index(line) - lines.index(gain)))[:_MOST_LINES]


def propose(table: Table) -> Iterator[Proposed]:
    for lines in both_ways(table):
        for gain in [line for line in lines if _GAIN.search(" ".join(line.path))][:_MOST_LINES]:
            pairs = [_cases(gain, a, b) for a, b in itertools.permutations(_rivals(lines, gain), 2)]
            options = [Proposal(rule, cases) for cases in pairs for rule in _RULES]
            if found := convention(options):
                yield found
