"""The claims of a paper as tables, and the working of each."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence

from hipot.reasons import Reason
from hipot.report.blocks import Block, Filtered, Fold, Math, Paragraph, Picture, Table
from hipot.report.digest import ON_WHAT, counts, figure, joined, plural, span
from hipot.report.entries import quotation, statement_of
from hipot.report.wording import computed, implied, once, page_reasons, remark, remarks, sentence
from hipot.results import Graded, Paper, Typeset

_MOST_ROWS = 30
"""Of a table that is always in view."""


def statements(claims: Iterable[Graded], paper: Paper) -> list[list[Graded]]:
    groups: dict[Hashable, list[Graded]] = defaultdict(list)
    for claim in claims:
        groups[statement_of(claim, paper)].append(claim)
    return list(groups.values())


def typeset(equation: Typeset) -> Iterator[Block]:
    yield Paragraph("As printed:" if equation.meant else "")
    yield Math(equation.printed)
    yield from (Paragraph("As meant:"), Math(equation.meant)) if equation.meant else ()


def _equation_of(claim: Graded, paper: Paper) -> Typeset | None:
    return next((equation for equation in paper.equations if equation.name == claim.claim), None)


def _shared(cells: Sequence[Graded]) -> list[Reason]:
    """Return the reasons that all these cells have, so that a page gives them once."""
    reasons = page_reasons(cells[0])
    return [reason for reason in reasons if all(reason in cell.reasons for cell in cells)]


def _side_by_side(cells: Sequence[Graded]) -> Iterator[Block]:
    places = len({cell.where for cell in cells}) > 1
    alike = len({(cell.where, cell.cell) for cell in cells}) < len(cells)
    rows = [
        [c.where * places, c.cell, c.says * alike, c.printed, computed(c), c.verdict, implied(c)]
        for c in cells[:_MOST_ROWS]
    ]
    yield Table(["Where", "Cell", "Claim", "Printed", "Computed", "Verdict", "Print implies"], rows)
    if len(cells) > _MOST_ROWS:
        left = plural(len(cells) - _MOST_ROWS, "more cell")
        yield Paragraph(f"The list of every claim in report.html has {left}.")


def evidence(claims: Sequence[Graded], paper: Paper, images: Container[str]) -> Iterator[Block]:
    """Printed beside computed: as math, as a table, and as it stands on the paper's page."""
    cells = []
    for claim in claims:
        if equation := _equation_of(claim, paper):
            yield from typeset(equation) if claim.evidence == "printed" else ()
        elif claim.printed or claim.computed is not None:
            cells.append(claim)
    yield from _side_by_side(cells) if len(cells) > 1 else ()
    for claim in claims:
        if claim.picture and claim.picture in images:
            place = ", ".join(filter(None, [f"Page {claim.page}", claim.cell]))
            why = remarks(claim) if claim.verdict != "fails" and len(claims) > 1 else []
            yield Paragraph(" ".join([f"{place}: {claim.verdict}.", *why]))
            yield Picture(claim.picture, place)


def _otherwise(claim: Graded) -> str:
    """Only the alternatives that give another verdict."""
    others = (
        (n, other) for n, other in claim.alternatives.items() if other.verdict != claim.verdict
    )
    return "; ".join(
        f"{name}: {other.verdict} {figure(other.computed, claim.printed)}".strip()
        for name, other in others
    )


def _working(cells: Sequence[Graded], paper: Paper) -> Iterator[Block]:
    first, shared = cells[0], _shared(cells)
    said = [quotation(first), *map(remark, shared)]
    said += [*(cell.cause or "" for cell in cells), *(sentence(cell.note) for cell in cells)]
    yield Paragraph(" ".join(once(said)))
    if equation := _equation_of(first, paper):
        yield from typeset(equation)
    else:
        columns = ["Cell", "Printed", "Computed", "Verdict", "Range", "Remark", "Other assumptions"]
        rows = [
            [c.cell, c.printed, computed(c), c.verdict, span(c.interval), own, _otherwise(c)]
            for c in cells
            for own in [
                " ".join(remark(reason) for reason in page_reasons(c) if reason not in shared)
            ]
        ]
        yield Table(columns, rows, [cell.verdict for cell in cells])
    facts = [f"Evidence: {joined(once(ON_WHAT[cell.evidence] for cell in cells))}."]
    facts += [f"Assumptions: {joined(first.assumptions)}."] if first.assumptions else []
    yield Paragraph(
        tail=" ".join([*facts, f"The working: hipot explain {first.spec}/{first.claim}"])
    )


def _wording(claim: Graded) -> str:
    return claim.says or claim.check or claim.claim


def _overview_row(cells: Sequence[Graded]) -> list[str]:
    first, found = cells[0], counts(cells)
    verdicts = ", ".join(
        f"{n} {verdict}" if len(cells) > 1 else verdict for verdict, n in found.items()
    )
    why = _shared(cells)[-1:] if [*found] == ["untestable"] else []
    return [first.where, " ".join([sentence(_wording(first)), *map(remark, why)]), verdicts]


def every_claim(claims: Sequence[Graded], paper: Paper, *, working: bool) -> Filtered:
    groups = statements(claims, paper)
    folds = [
        Fold(
            Paragraph(_wording(cells[0]), lead=f"{cells[0].where}."),
            [*_working(cells, paper)],
            [cell.verdict for cell in cells],
        )
        for cells in (groups if working else ())
    ]
    return Filtered(folds, Table(["Where", "Claim", "Verdicts"], [*map(_overview_row, groups)]))
