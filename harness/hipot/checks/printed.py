"""Grades the claims that need nothing but printed numbers, or those and a data file.

A `printed` claim is a formula, which `hipot.rounding` judges on each row. A miss may then be
excused by another fair reading of the claim. Otherwise the row is judged again under each *choice*,
which is a combination of alternatives to the assumptions that it reads. One choice must serve all
the claims on a table, so the table rules out any under which fewer of its rows are met.

A `unique` claim says that rows with the same configuration print the same results.
"""

import ast
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from hipot.checks.cells import Checked, ClaimRow, Shown, claim_rows, json_value
from hipot.checks.weighing import MET, Challenge, outcomes_by_label, variant_name, weigh
from hipot.formula.budget import BudgetError
from hipot.formula.evaluate import key_text
from hipot.formula.numeric import POPULATION_VARIANCE
from hipot.formula.syntax import Formula, FormulaError, names_in
from hipot.reasons import FormulaReason, NamedReason, PlainReason, Reason
from hipot.records import Evidence
from hipot.results import BOUNDS, Alternative, Verdict
from hipot.rounding.relations import NO_VALUE, Judgement, judge
from hipot.spec.claims import PrintedClaim, UniqueClaim
from hipot.spec.scope import (
    Scope,
    as_text,
    equations_and_names_used,
    face_value,
    formula_value,
    within_rounding,
)

MAX_COMBINATIONS = 200
Choice = tuple[tuple[str, int], ...]
"""The assumptions that are changed, each with the number of its alternative."""


def _varied_assumptions(row: ClaimRow) -> list[str]:
    """List the assumptions that the row's formulas read, and that have alternatives."""
    declared = row.scope.spec.assumptions
    return [name for name in row.free_names() if name in declared and declared[name].alternatives]


def _choices(scope: Scope, names: Sequence[str]) -> Iterator[Choice]:
    """Yield every way to swap some of these assumptions for alternatives, fewest swaps first."""
    for size in range(1, len(names) + 1):
        for subset in itertools.combinations(names, size):
            options = (range(len(scope.spec.assumptions[name].alternatives)) for name in subset)
            for numbers in itertools.product(*options):
                yield tuple(zip(subset, numbers, strict=True))


class _TableUnderChoices:
    """The rows of one table's claims that read an assumption, judged under any alternatives."""

    def __init__(self, scope: Scope, claims: Sequence[PrintedClaim]) -> None:
        """Collect the rows of these claims that read an assumption, and the choices to try."""
        self.scope = scope
        self.rows: list[ClaimRow] = []
        for claim in claims:
            with suppress(FormulaError):  # It is reported when that claim is graded.
                if _varied_assumptions(ClaimRow(scope, claim)):
                    self.rows += list(claim_rows(scope, claim))
        names = list(dict.fromkeys(name for row in self.rows for name in _varied_assumptions(row)))
        self.choices = list(itertools.islice(_choices(scope, names), MAX_COMBINATIONS))
        self._judged: dict[tuple[str, str, Choice], Judgement | None] = {}
        self._met: dict[Choice, int] = {}

    def values(self, choice: Choice) -> dict[str, object]:
        """Return the alternative value of each assumption that a choice changes."""
        return {name: self.scope.spec.assumptions[name].alternatives[n] for name, n in choice}

    def judge(self, row: ClaimRow, choice: Choice) -> Judgement | None:
        """Judge a row under a choice of alternatives, reusing any earlier answer.

        Returns None for a row whose formula is faulty as declared: its own claim reports that.
        """
        assert isinstance(row.claim, PrintedClaim)
        relevant = tuple(change for change in choice if change[0] in _varied_assumptions(row))
        if (key := (row.claim.id, row.key, relevant)) not in self._judged:
            replaced = {name: formula_value(value) for name, value in self.values(relevant).items()}
            try:
                self._judged[key] = row.judge(row.claim.check, replaced)
            except BudgetError:
                raise
            except FormulaError:
                if row not in self.rows or relevant:
                    raise
                self._judged[key] = None
        return self._judged[key]

    def count_met(self, choice: Choice) -> int:
        """Count the table's rows that hold or are near under a choice of alternatives."""
        if choice not in self._met:
            usable = (row for row in self.rows if self.judge(row, ()))
            judged = (self.judge(row, choice) for row in usable)
            self._met[choice] = sum(judgement.outcome in MET for judgement in judged if judgement)
        return self._met[choice]


def _table_of(scope: Scope, claim: PrintedClaim) -> _TableUnderChoices:
    """Return the rows of all printed claims on this claim's table, or at its place in the paper."""
    place = claim.for_each or claim.where

    def build() -> _TableUnderChoices:
        """Gather the claims of that place, with this one first."""
        printed = (other for other in scope.spec.claims if isinstance(other, PrintedClaim))
        same_place = (other for other in printed if (other.for_each or other.where) == place)
        others = [other for other in same_place if other.id != claim.id]
        return _TableUnderChoices(scope, [claim, *others])

    return scope.once(("alternatives", place), build)


def _challenges(row: ClaimRow, claim: PrintedClaim, judgement: Judgement) -> Iterator[Challenge]:
    """Yield what each choice of alternatives does to a row's outcome, until one overturns it.

    A choice that reverses the outcome is ruled out if fewer of the table's rows are met under it.
    """
    varied = _varied_assumptions(row)
    if not varied or judgement.outcome == "untestable":
        return
    table, met = _table_of(row.scope, claim), judgement.outcome in MET
    for choice in table.choices:
        changed = {name: value for name, value in table.values(choice).items() if name in varied}
        if (other := table.judge(row, choice)) is None or not changed:
            continue
        label = ", ".join(map(variant_name, changed, changed.values()))
        outcome = Alternative(verdict=other.outcome, computed=row.computed(other))
        if (other.outcome == "fails") != met:
            yield Challenge(label, "none", outcome=outcome)
            continue
        # A row that holds cannot vouch for itself: only the table's other rows can.
        ruled_out = table.count_met(choice) + met < table.count_met(())
        yield Challenge(label, "reverses", ruled_out, outcome)
        if not ruled_out:
            return


_unparsed = lru_cache(maxsize=1024)(ast.unparse)


def _reasons_of(row: ClaimRow, judgement: Judgement) -> list[Reason]:
    """Return the solver's reason, with the blank columns named where it found no value."""
    if judgement.reason is NO_VALUE:
        cells = row.cells(within_rounding)
        numbers = (name for name in row.free_names() if isinstance(cells.get(name), float))
        if blank := tuple(name for name in numbers if math.isnan(cells[name])):
            return [NamedReason(kind="blank-columns", names=blank)]
    return [judgement.reason] if judgement.reason else []


def _may_be_exempt(row: ClaimRow, judgement: Judgement) -> bool:
    """Tell whether a row that misses may not be subject to the claim at all.

    That is so if rounding or a blank leaves the claim's filter open, unless the number that the
    filter tests is the very one that the check finds wrong.
    """
    tested = isinstance(judgement.op, ast.Eq) and judgement.sides[0] in (row.filter_terms or ())
    return row.filter_terms is not None and not tested


def _holds_with_population_variance(row: ClaimRow, claim: PrintedClaim) -> bool:
    """Tell whether the check holds if `std` and `var` divide by n, and not by n - 1.

    Papers seldom say which they used.
    """
    called = {name for formula in (claim.check, *claim.let.values()) for name, _ in formula.calls}
    if not {"std", "var"} & called - row.scope.spec.equations.keys():
        return False
    return row.judge(claim.check, POPULATION_VARIANCE, fully=False).outcome == "holds"


def _excuse(
    row: ClaimRow, claim: PrintedClaim, judgement: Judgement
) -> tuple[Verdict, list[Reason]] | None:
    """Return the milder verdict on a miss that another fair reading of the claim mends."""
    if judgement.outcome != "fails":
        return None
    if claim.meant and row.judge(claim.meant).outcome in ("holds", "near"):
        return "misprint", [FormulaReason(kind="holds-as", formula=claim.meant.text)]
    if claim.when and _may_be_exempt(row, judgement):
        condition = FormulaReason(kind="filter", formula=claim.when.text)
        return "untestable", [PlainReason(kind="row-may-be-exempt"), condition]
    if _holds_with_population_variance(row, claim):
        return "near", [PlainReason(kind="variance-over-n")]
    return None


def _grade_row(
    row: ClaimRow, claim: PrintedClaim, evidence: Evidence, remarks: list[Reason]
) -> Checked:
    """Grade a printed claim on one row: judge it, try excuses, then weigh the alternatives.

    `remarks` are added to the reasons, whatever the verdict.
    """
    judgement = row.judge(claim.check)
    shown, challenges = row.shown(judgement), []
    if excuse := _excuse(row, claim, judgement):
        verdict, reasons = excuse
    else:
        challenges = list(_challenges(row, claim, judgement))
        verdict, reasons = weigh(judgement.outcome, challenges, if_open="untestable")
        if verdict == judgement.outcome:
            reasons = _reasons_of(row, judgement) + reasons
    if shown.relation in BOUNDS:
        reasons.insert(0, FormulaReason(kind="bound", formula=_unparsed(judgement.right)))
    if row.wide:
        columns = [name for name in names_in(judgement.left) if name in row.cells(within_rounding)]
        shown = replace(shown, cell=row.label(*columns[:1]))
    graded = row.graded(
        verdict,
        evidence,
        reasons=reasons + remarks,
        shown=shown,
        alternatives=outcomes_by_label(challenges),
    )
    return Checked(row, graded, judgement if verdict in ("near", "fails") else None)


def grade_printed(scope: Scope, claim: PrintedClaim) -> Iterator[Checked]:
    """Yield a verdict on a formula over printed numbers, for each row that the claim covers."""
    spec = scope.spec
    called = equations_and_names_used(spec, [claim.check, *claim.let.values()])[0]
    mended = tuple(spec.equations[name].where for name in called if spec.equations[name].meant)
    remarks: list[Reason] = [NamedReason(kind="uses-intended-form", names=mended)] if mended else []
    reads_data = any(name in spec.datasets for name in ClaimRow(scope, claim).free_names())
    evidence: Evidence = "paper-data" if reads_data else "printed"
    return (_grade_row(row, claim, evidence, remarks) for row in claim_rows(scope, claim))


_SAME = Formula.parse("later == first")


def grade_unique(scope: Scope, claim: UniqueClaim) -> Iterator[Checked]:
    """Check that rows with the same configuration print the same results, within rounding.

    Each result of a repeated row gets a verdict. With no repeats, the claim holds as a whole.
    """
    row = ClaimRow(scope, claim)
    groups: dict[tuple[object, ...], list[tuple[str, str]]] = defaultdict(list)
    for table in claim.tables:
        for key in scope.spec.tables[table].keys:
            cells = scope.row(table, key, face_value)
            configuration = tuple(key_text(cells[name]).casefold() for name in claim.same)
            groups[configuration].append((table, key))
    repeats = [(rows[0], later) for rows in groups.values() for later in rows[1:]]
    if not repeats:
        yield Checked(row, row.graded("holds", "printed", reasons=[PlainReason(kind="no-repeats")]))
    for first, later in repeats:
        place = scope.spec.tables[first[0]].where[0], first[1]
        same = NamedReason(kind="same-configuration", names=place)
        for column in claim.results:
            values = {
                "first": scope.row(*first, within_rounding)[column],
                "later": scope.row(*later, within_rounding)[column],
            }
            judgement = judge(_SAME, values.copy, row.tolerance, scope.workspace)
            shown = Shown(
                where=scope.spec.tables[later[0]].where[0],
                cell=f"row {later[1]}, {column}",
                printed=scope.row(*later, as_text)[column],
                printed_interval=judgement.left_ends,
                relation="repeat",
                computed=json_value(scope.row(*first, face_value)[column]),
                interval=judgement.right_ends,
            )
            reasons = filter(None, [same, judgement.reason])
            graded = row.graded(
                judgement.outcome, "printed", *later, column, reasons=reasons, shown=shown
            )
            yield Checked(row, graded)
