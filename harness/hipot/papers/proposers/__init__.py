"""The checks that need no spec.

A new one is a function, marked with `table_check` or `prose_check`, in any of these modules:

    @table_check(precedence=120)
    def propose_positive_counts(table: Table) -> Iterator[Proposed]:
        rule = Rule("count", "A count is not negative.", "n >= 0")
        yield from theorem(rule, [{"n": result["n"]} for result in table.results if "n" in result])
"""

from collections.abc import Iterator, Sequence

from hipot.papers.document import Passage
from hipot.papers.proposal import PROSE_CHECKS, TABLE_CHECKS, Proposed
from hipot.papers.proposers import (  # noqa: F401  Importing a module registers its checks.
    bold,
    classification,
    errors,
    gains,
    malformed,
    prose,
    ranges,
    repeats,
    shares,
    significance,
    totals,
)
from hipot.papers.table import Table


def propose_for_table(table: Table) -> Iterator[Proposed]:
    """Yield what every check proposes for a table, in their order of precedence."""
    for check in sorted(TABLE_CHECKS, key=TABLE_CHECKS.__getitem__):
        yield from check(table)


def propose_for_prose(passages: Sequence[Passage]) -> Iterator[Proposed]:
    """Yield what every check proposes for a paper's prose."""
    for check in PROSE_CHECKS:
        yield from check(passages)
