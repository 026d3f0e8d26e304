"""Shrinks sums over a long column to the few members that a check also reads elsewhere.

Without this, a claim such as `share == x / sum(t.x)` would search the whole column for each row.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hipot.checks.search import Constraint
from hipot.checks.tape import Tape
from hipot.spec.formula.columns import LONG
from hipot.spec.formula.operations import SUM
from hipot.spec.formula.terms import OutsideDomain, Scalar, Term, Unknown, combine, in_order
from hipot.spec.formula.trace import Workspace

_Figures = tuple[float, ...]
"""The value, the ends of rounding, and the ends with digits cut off."""


def is_long(term: Term) -> bool:
    return len(term.arguments) > LONG and term.operation is SUM


@dataclass(frozen=True)
class _Summary:
    members: Sequence[_Figures]
    totals: Sequence[_Figures]
    """Of the members up to each, since running sums share one summary."""
    readers: dict[Term, list[int]] | None
    """For each unknown, the members that read it; None if they hold long sums themselves."""
    separate: bool
    """Each member is a printed number of its own."""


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
    totals = np.cumsum(members, axis=0).tolist()
    readers: dict[Term, list[int]] = defaultdict(list)
    for position, member in enumerate(arguments):
        inner = in_order([member], stop=lambda one: len(one.arguments) > LONG)
        if len(inner) > LONG or any(len(one.arguments) > LONG for one in inner):
            return _Summary(members, totals, None, separate=False)
        for one in inner:
            readers[one] += [position] if isinstance(one, Unknown) else []
    plain = all(not getattr(member, "arguments", ()) for member in arguments)
    return _Summary(members, totals, readers, plain and all(len(r) < 2 for r in readers.values()))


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
    summaries = {}
    for term in filter(is_long, terms):
        members = getattr(term.arguments, "items", term.arguments)
        if (key := (_summarise, id(members))) not in workspace.remembered:
            workspace.budget.spend(15 * len(members))
            workspace.remember(key, _summarise(members), members, 10 * len(members))
        summaries[term] = workspace.remembered[key][0]
    if not summaries or None in summaries.values():
        return None
    local = [term for term in terms if isinstance(term, Unknown)]
    kept: dict[Term, set[int]] = {term: set() for term in summaries}
    for unknown in local:  # It grows, by what the kept members read besides.
        for term, summary in summaries.items():
            readers = (summary.readers or {}).get(unknown, [])
            positions = [
                position for position in readers[: LONG + 1] if position < len(term.arguments)
            ]
            if len(local) + len(positions) > LONG:
                return None
            kept[term].update(positions)
            inner = in_order([term.arguments[position] for position in positions])
            local += [one for one in inner if isinstance(one, Unknown) and one not in local]
    loose: dict[Scalar, Scalar] = {}
    fixed: dict[Scalar, Scalar] = {}
    for term, summary in summaries.items():
        positions = sorted(kept[term])
        value, *ends = (
            total - sum(summary.members[position][n] for position in positions)
            for n, total in enumerate(summary.totals[len(term.arguments) - 1])
        )
        members = [term.arguments[position] for position in positions]
        rest = Unknown(value, (min(ends[0], value), max(ends[1], value)), (ends[2], ends[3]))
        loose[term], fixed[term] = combine(SUM, *members, rest), combine(SUM, *members, value)
    indexed = all(summary.readers is not None for summary in summaries.values())
    return Shortened(
        _rebuilt(constraints, terms, loose),
        _rebuilt(constraints, terms, fixed) if indexed else None,
        same=len(summaries) == 1 and all(summary.separate for summary in summaries.values()),
    )
