"""Rows and columns that print an improvement of one result over another."""

import itertools
from collections.abc import Iterator, Sequence

from hipot.papers.measures import WORDS
from hipot.papers.proposal import Case, Proposal, Proposed, Rule, convention, table_check
from hipot.papers.proposers.lines import Line, both_ways
from hipot.papers.table import Table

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
        if not WORDS["gain"].find(" ".join(line.path)) and gain.measure in ("", line.measure)
    ]
    return sorted(others, key=lambda line: abs(lines.index(line) - lines.index(gain)))[:_MOST_LINES]


@table_check(precedence=90)
def propose_improvements(table: Table) -> Iterator[Proposed]:
    """Propose that each improvement follows from the two results that its line compares."""
    for lines in both_ways(table):
        for gain in [line for line in lines if WORDS["gain"].find(" ".join(line.path))][
            :_MOST_LINES
        ]:
            pairs = [_cases(gain, a, b) for a, b in itertools.permutations(_rivals(lines, gain), 2)]
            options = [Proposal(rule, cases) for cases in pairs for rule in _RULES]
            if found := convention(options):
                yield found
