"""The checks that need no spec. Each looks at a table or at the prose, and proposes claims.

- `scores`: ranges, MAE against RMSE, F1, and confusion matrices.
- `arithmetic`: totals, averages, improvements and percentages.
- `inference`: p-values in tables, and tests and percentages in the prose.
- `presentation`: malformed numbers, repeated configurations, and bold that is not the best.

A new check is one function marked with `table_check`, and no other file changes. Add this at the
end of `arithmetic.py`, which already imports all that it uses:

    @table_check(precedence=120)
    def propose_positive_counts(table: StructuredTable) -> Iterator[Proposed]:
        rule = NumberRule("count", "A count is not negative.", "n >= 0")
        cases = [{"n": result["n"]} for result in table.results if "n" in result]
        yield from propose_theorem(rule, cases)

`hipot run paper.md` then gives `fails` for a -3 in a column headed "n", and `holds` for a 12.

The rule has an id, the sentence that the report shows, and a formula. Each case gives the formula's
names their cells, the one under test first. `table.results` offers the cells by the names of the
`MEASURES` in `hipot.papers.table`, and `table.rows` offers them all. Use `propose_theorem` for a
rule that always holds, and `best_convention` for one that a table must be seen to follow. The
checks here have precedences from 10 to 110, and the lowest has the first say on a cell. A check of
the prose is marked with `prose_check`.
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
