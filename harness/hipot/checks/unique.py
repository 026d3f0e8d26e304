"""Claims that one configuration has one result."""

from collections import defaultdict
from collections.abc import Iterator

from hipot.checks.cells import Cell, Checked, Shown, number
from hipot.formula.evaluate import key_text
from hipot.formula.syntax import Formula
from hipot.reasons import NamedReason, PlainReason
from hipot.rounding.relations import judge
from hipot.spec.claims import UniqueClaim
from hipot.spec.scope import Scope, as_text, central, rounded

_SAME = Formula.parse("later == first")


def grade_unique(scope: Scope, claim: UniqueClaim) -> Iterator[Checked]:
    """One verdict for each result of a row that repeats an earlier row's configuration."""
    cell = Cell(scope, claim)
    groups: dict[tuple[object, ...], list[tuple[str, str]]] = defaultdict(list)
    for table in claim.tables:
        for key in scope.spec.tables[table].keys:
            row = scope.row(table, key, central)
            groups[tuple(key_text(row[name]).casefold() for name in claim.same)].append(
                (table, key)
            )
    repeats = [(rows[0], later) for rows in groups.values() for later in rows[1:]]
    if not repeats:
        yield Checked(
            cell, cell.graded("holds", "printed", reasons=[PlainReason(kind="no-repeats")])
        )
    for first, later in repeats:
        place = scope.spec.tables[first[0]].where[0], first[1]
        same = NamedReason(kind="same-configuration", names=place)
        for column in claim.results:
            rows = {"first": scope.row(*first, rounded), "later": scope.row(*later, rounded)}
            values = {name: row[column] for name, row in rows.items()}
            judgement = judge(_SAME, values.copy, cell.tolerance, scope.workspace)
            shown = Shown(
                where=scope.spec.tables[later[0]].where[0],
                cell=f"row {later[1]}, {column}",
                printed=scope.row(*later, as_text)[column],
                printed_interval=judgement.left_ends,
                relation="repeat",
                computed=number(scope.row(*first, central)[column]),
                interval=judgement.right_ends,
            )
            reasons = filter(None, [same, judgement.reason])
            graded = cell.graded(
                judgement.outcome, "printed", *later, column, reasons=reasons, shown=shown
            )
            yield Checked(cell, graded)
