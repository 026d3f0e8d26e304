"""The checks that need no spec. Each looks at a table or at the prose, and proposes claims.

- `scores`: ranges, MAE against RMSE, F1, and confusion matrices.
- `arithmetic`: totals, averages, improvements and percentages.
- `inference`: p-values in tables, and tests and percentages in the prose.
- `presentation`: malformed numbers, repeated configurations, and bold that is not the best.

A check of a table is one function marked with `table_check`, and a check of the prose one marked
with `prose_check`. `docs/architecture.md` adds one step by step.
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
