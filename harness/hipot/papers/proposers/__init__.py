"""The checks that need no spec.

A new one is a function, marked with `table_check` or `prose_check`, in any of these modules:

    @table_check(precedence=120)
    def propose_positive_counts(table: StructuredTable) -> Iterator[Proposed]:
        rule = NumberRule("count", "A count is not negative.", "n >= 0")
        cases = [{"n": result["n"]} for result in table.results if "n" in result]
        yield from propose_theorem(rule, cases)
"""

from collections.abc import Iterator, Sequence

from hipot.papers.document import Passage
from hipot.papers.proposal import PROSE_CHECKS, TABLE_CHECKS, Proposed
from hipot.papers.proposers import arithmetic, inference, presentation, scores  # noqa: F401
from hipot.papers.table import StructuredTable


def propose_for_table(table: StructuredTable) -> Iterator[Proposed]:
    """Yield what every check proposes for a table, in their order of precedence."""
    for check in sorted(TABLE_CHECKS, key=TABLE_CHECKS.__getitem__):
        yield from check(table)


def propose_for_prose(passages: Sequence[Passage]) -> Iterator[Proposed]:
    """Yield what every check proposes for a paper's prose."""
    for check in PROSE_CHECKS:
        yield from check(passages)
