"""Shrinks sums over a long column to the few members that a check also reads elsewhere.

Without this, a claim such as `share == x / sum(t.x)` would search the whole column for each row.
Z-scores would take ten times as long on 500 rows, and pass a spec's budget on 1,000.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hipot.formula.columns import LONG, Members
from hipot.formula.operations import SUM
from hipot.formula.terms import OutsideDomain, Scalar, Term, Unknown, combine, in_order
from hipot.formula.trace import Workspace
from hipot.rounding.search import Constraint
from hipot.rounding.tape import Tape


def is_long(term: Term) -> bool:
    return len(term.arguments) > LONG and term.operation is SUM


@dataclass(frozen=True)
class _Summary:
    figures: Any
    """For each member: its value, the ends of rounding, and the ends with digits cut off."""
    totals: Any
    """Of the members up to each, since running sums share one summary."""
    readers: dict[Term, list[int]] | None
    """For each unknown, the members that read it; None if they hold long sums themselves."""
    separate: bool
    """Each member is a printed number of its own."""

    def total(self, members: Members, *, without: Sequence[int]) -> list[float]:
        picked = members.mask
        whole = self.totals[len(members) - 1] if picked is None else picked @ self.figures
        return list((whole - self.figures[list(without)].sum(axis=0)).tolist())


def _members(term: Term) -> Members:
    given = term.arguments
    return given if isinstance(given, Members) else Members(given, len(given))


def _summarise(arguments: Sequence[Scalar]) -> _Summary | None:
    tape = Tape(arguments)
    try:
        ends = tape.over([unknown.ends for unknown in tape.unknowns])[0]
        cut = tape.over([unknown.cut for unknown in tape.unknowns])[0]
    except OutsideDomain:
        return None
    members = [(float(m), *ends[tape.slot(m)], *cut[tape.slot(m)]) for m in arguments]
    if not all(abs(figure) < 1e200 for member in members for figure in member):
        return None
    figures, totals = np.array(members), np.cumsum(members, axis=0)
    readers: dict[Term, list[int]] = defaultdict(list)
    for position, member in enumerate(arguments):
        inner = in_order([member], stop=lambda one: len(one.arguments) > LONG)
        if len(inner) > LONG or any(len(one.arguments) > LONG for one in inner):
            return _Summary(figures, totals, None, separate=False)
        for one in inner:
            readers[one] += [position] if isinstance(one, Unknown) else []
    plain = all(not getattr(member, "arguments", ()) for member in arguments)
    return _Summary(figures, totals, readers, plain and all(len(r) < 2 for r in readers.values()))


@dataclass(frozen=True)
class Shortened:
    """The rest of each sum is one unknown in `loose`, and is fixed as printed in `fixed`.

    So `loose` has a witness if the check has, and the check has one if `fixed` has.
    """

    loose: list[Constraint]
    fixed: list[Constraint] | None
    same: bool
    """Nothing was lost: `loose` has a witness only if the check has."""


def _rebuilt(
    constraints: Sequence[Constraint], terms: Sequence[Term], new: dict[Scalar, Scalar]
) -> list[Constraint]:
    for term in terms:
        if term not in new and any(argument in new for argument in term.arguments):
            new[term] = combine(term.operation, *(new.get(a, a) for a in term.arguments))
    return [
        replace(one, left=new.get(one.left, one.left), right=new.get(one.right, one.right))
        for one in constraints
    ]


def shortened(constraints: Sequence[Constraint], workspace: Workspace) -> Shortened | None:
    """None if there is nothing to gain."""
    terms = in_order([side for one in constraints for side in (one.left, one.right)], is_long)
    summaries: dict[Term, _Summary] = {}
    for term in filter(is_long, terms):
        members = _members(term).items
        if (summary := workspace.summary(_summarise, members, 15 * len(members))) is None:
            return None
        summaries[term] = summary
    if not summaries:
        return None
    local = [term for term in terms if isinstance(term, Unknown)]
    kept: dict[Term, set[int]] = {term: set() for term in summaries}
    for unknown in local:  # It grows, by what the kept members read besides.
        for term, summary in summaries.items():
            readers = (summary.readers or {}).get(unknown, [])
            if len(readers) > LONG:
                return None
            positions = list(filter(_members(term).has, readers))
            if len(local) + len(positions) > LONG:
                return None
            kept[term].update(positions)
            inner = in_order([_members(term).items[position] for position in positions])
            local += [one for one in inner if isinstance(one, Unknown) and one not in local]
    loose: dict[Scalar, Scalar] = {}
    fixed: dict[Scalar, Scalar] = {}
    for term, summary in summaries.items():
        positions = sorted(kept[term])
        value, *ends = summary.total(_members(term), without=positions)
        members = [_members(term).items[position] for position in positions]
        rest = Unknown(value, (min(ends[0], value), max(ends[1], value)), (ends[2], ends[3]))
        loose[term], fixed[term] = combine(SUM, *members, rest), combine(SUM, *members, value)
    indexed = all(summary.readers is not None for summary in summaries.values())
    return Shortened(
        _rebuilt(constraints, terms, loose),
        _rebuilt(constraints, terms, fixed) if indexed else None,
        same=len(summaries) == 1 and all(summary.separate for summary in summaries.values()),
    )
