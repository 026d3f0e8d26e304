"""MAE against RMSE and MSE."""

import re
from collections.abc import Iterator, Sequence

from hipot.papers.measures import WORDS
from hipot.papers.proposal import (
    Case,
    Proposal,
    Proposed,
    Rule,
    convention,
    is_shown,
    table_check,
    theorem,
)
from hipot.papers.table import Entry, Table

_UNDER_RMSE = Rule("mae-rmse", "A mean absolute error cannot exceed the RMSE.", "mae <= rmse")
_UNDER_ROOT = Rule(
    "mae-mse", "A mean absolute error cannot exceed the root of the MSE.", "mae <= sqrt(mse)"
)
_ROOT = Rule(
    "rmse-mse", "RMSE is the root of MSE, as in the table's other rows.", "rmse == sqrt(mse)"
)


def _unit(entry: Entry) -> str:
    aside = entry.named.aside if entry.named else ""
    return re.sub(r"\^?[2²]$|[\s()]", "", aside).lower() + "%" * entry.parts[0].endswith("%")


def is_averaged(entry: Entry) -> bool:
    """A mean over runs or classes need not keep a relation that each of them keeps."""
    spread = "\u00b1" in entry.cell.text
    return (
        spread
        or WORDS["averaged"].find(f"{entry.label} {entry.named and entry.named.aside}") is not None
    )


def _cases(table: Table, first: str, second: str) -> list[dict[str, Entry]]:
    """Pairs in one unit. A signed value is a change, and no error."""
    pairs = [(r[first], r[second]) for r in table.results if first in r and second in r]
    return [
        {first: a, second: b}
        for a, b in pairs
        if (
            _unit(a) == _unit(b)
            or (not WORDS["scaled"].find(_unit(a) + _unit(b)) and "" in (_unit(a), _unit(b)))
        )
        and all(e.value >= 0 and e.cell.text[0] != "+" for e in (a, b))
        and not (a.cell.text.endswith("%") and second == "mse")
    ]


def _bounded(rule: Rule, cases: Sequence[dict[str, Entry]]) -> Iterator[Proposed]:
    """Where only one of the two states a unit, the other rows must show that they share it."""
    alike = all(len(set(map(_unit, case.values()))) == 1 for case in cases)
    if alike or is_shown(rule.fitting(cases), least=2):
        yield from theorem(rule, cases)


@table_check(precedence=30)
def propose_error_relations(table: Table) -> Iterator[Proposed]:
    """Propose that MAE is at most RMSE, and that RMSE is the root of MSE."""
    with_rmse = _cases(table, "mae", "rmse")
    yield from _bounded(_UNDER_RMSE, with_rmse)
    checked = {case["mae"] for case in with_rmse}
    with_mse = [case for case in _cases(table, "mae", "mse") if case["mae"] not in checked]
    units = " ".join(_unit(entry) for case in with_mse for entry in case.values())
    # A common factor, unlike a common unit, does not survive the root.
    scaled = WORDS["scaled"].find(units) or WORDS["scaled"].find(
        f"{table.caption} {table.printed.notes}".replace("%", "")
    )
    if not scaled or is_shown(_UNDER_ROOT.fitting(with_mse), least=5):
        yield from _bounded(_UNDER_ROOT, with_mse)
    single: list[Case] = [c for c in _cases(table, "rmse", "mse") if not is_averaged(c["rmse"])]
    averaged = WORDS["averaged"].find(table.caption) and not all(_ROOT.fitting(single))
    if averaged:
        rule = Rule(
            "rmse-mse", "A mean RMSE cannot exceed the root of the mean MSE.", "rmse <= sqrt(mse)"
        )
    if found := convention([Proposal(rule if averaged else _ROOT, single)]):
        yield found
