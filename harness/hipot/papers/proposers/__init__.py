"""The checks that need no spec. A new one is a function and a line in one of these lists."""

from collections.abc import Callable, Iterator, Sequence

from hipot.papers.document import Passage
from hipot.papers.proposal import Proposed
from hipot.papers.proposers import (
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

FOR_TABLES: Sequence[Callable[[Table], Iterator[Proposed]]] = (
    # In order of precedence: a cell is accused once, by the first rule that it misses.
    malformed.propose,
    ranges.propose,
    errors.propose,
    classification.propose,
    classification.propose_from_matrix,
    significance.propose,
    shares.propose,
    totals.propose,
    gains.propose,
    repeats.propose,
    bold.propose,
)
FOR_PROSE: Sequence[Callable[[Sequence[Passage]], Iterator[Proposed]]] = (
    prose.propose_tests,
    prose.propose_shares,
)
