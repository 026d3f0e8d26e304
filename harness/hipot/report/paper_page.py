"""The scores of a re-run as tables: one for each data set, with a row for each model.

The claims of a paper as tables, and the working of each.

The page of one paper: its entries with their evidence, then every claim and what it rests on.
"""

import json
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from hipot.reasons import Reason
from hipot.records import Listing, Score
from hipot.report import digest
from hipot.report.blocks import (
    Block,
    Filtered,
    FoldedBlock,
    HeadingBlock,
    Math,
    Paragraph,
    Picture,
    TableBlock,
)
from hipot.report.digest import (
    EVIDENCE_LABELS,
    caveats,
    implementation_tally,
    interval_text,
    joined,
    number_text,
    outcomes,
    plural,
    tally,
    verdict_counts,
    verdicts_on_paper,
)
from hipot.report.first_page import (
    EntryWeight,
    ReportEntry,
    basis,
    entries_of,
    quotation,
    statement_of,
)
from hipot.report.wording import (
    computed_text,
    distinct_texts,
    example,
    implied_text,
    page_reasons,
    remark,
    remarks,
    with_full_stop,
)
from hipot.results import Graded, Paper, Results, TypesetEquation

_NAMES = ("model", "protocol", "horizon", "lookback")
_MOST_METRICS = 6


def _summary(values: list[float]) -> str:
    low, high = f"{min(values):.4g}", f"{max(values):.4g}"
    return f"{median(values):.4g}" + (f" ({low} to {high})" if low != high else "")


def listings(scores: Iterable[Score]) -> Iterator[Listing]:
    """The metrics that rank models, under the declared assumptions."""
    tables: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in scores:
        if score.variant is None and score.better and score.value is not None:
            tables[score.experiment, score.dataset].append(score)
    for (experiment, dataset), own in tables.items():
        metrics = list(dict.fromkeys(score.metric for score in own))[:_MOST_METRICS]
        names = [
            n for n in _NAMES if n == "model" or len({getattr(s, n) for s in own} - {None}) > 1
        ]
        rows: dict[tuple[str, ...], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for score in own:
            key = tuple(str(getattr(score, name) or "") for name in names)
            rows[key][score.metric].append(score.value or 0.0)
        shortened = " Some runs were shortened." * any(score.shortened for score in own)
        yield Listing(
            title=f"Scores of {experiment} on {dataset}",
            caption=f"The median, and the range over seeds and cases.{shortened}",
            evidence=own[0].evidence,
            columns=[*names, *metrics],
            rows=[
                [*key, *(_summary(found[m]) if found[m] else "" for m in metrics)]
                for key, found in rows.items()
            ],
        )


_MOST_ROWS = 30
"""Of a table that is always in view."""


def statements(claims: Iterable[Graded], paper: Paper) -> list[list[Graded]]:
    groups: dict[Hashable, list[Graded]] = defaultdict(list)
    for claim in claims:
        groups[statement_of(claim, paper)].append(claim)
    return list(groups.values())


def typeset(equation: TypesetEquation) -> Iterator[Block]:
    yield Paragraph("As printed:" if equation.meant else "")
    yield Math(equation.printed)
    yield from (Paragraph("As meant:"), Math(equation.meant)) if equation.meant else ()


def _equation_of(claim: Graded, paper: Paper) -> TypesetEquation | None:
    return next((equation for equation in paper.equations if equation.name == claim.claim), None)


def _shared(cells: Sequence[Graded]) -> list[Reason]:
    """Return the reasons that all these cells have, so that a page gives them once."""
    reasons = page_reasons(cells[0])
    return [reason for reason in reasons if all(reason in cell.reasons for cell in cells)]


def _side_by_side(cells: Sequence[Graded]) -> Iterator[Block]:
    places = len({cell.where for cell in cells}) > 1
    alike = len({(cell.where, cell.cell) for cell in cells}) < len(cells)
    rows = [
        [
            c.where * places,
            c.cell,
            c.says * alike,
            c.printed,
            computed_text(c),
            c.verdict,
            implied_text(c),
        ]
        for c in cells[:_MOST_ROWS]
    ]
    yield TableBlock(
        ["Where", "Cell", "Claim", "Printed", "Computed", "Verdict", "Print implies"], rows
    )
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
        f"{name}: {other.verdict} {number_text(other.computed, claim.printed)}".strip()
        for name, other in others
    )


def _working(cells: Sequence[Graded], paper: Paper) -> Iterator[Block]:
    first, shared = cells[0], _shared(cells)
    said = [quotation(first), *map(remark, shared)]
    said += [*(cell.cause or "" for cell in cells), *(with_full_stop(cell.note) for cell in cells)]
    yield Paragraph(" ".join(distinct_texts(said)))
    if equation := _equation_of(first, paper):
        yield from typeset(equation)
    else:
        columns = ["Cell", "Printed", "Computed", "Verdict", "Range", "Remark", "Other assumptions"]
        rows = [
            [
                c.cell,
                c.printed,
                computed_text(c),
                c.verdict,
                interval_text(c.interval),
                own,
                _otherwise(c),
            ]
            for c in cells
            for own in [
                " ".join(remark(reason) for reason in page_reasons(c) if reason not in shared)
            ]
        ]
        yield TableBlock(columns, rows, [cell.verdict for cell in cells])
    facts = [
        f"Evidence: {joined(distinct_texts(EVIDENCE_LABELS[cell.evidence] for cell in cells))}."
    ]
    facts += [f"Assumptions: {joined(first.assumptions)}."] if first.assumptions else []
    yield Paragraph(
        tail=" ".join([*facts, f"The working: hipot explain {first.spec}/{first.claim}"])
    )


def _wording(claim: Graded) -> str:
    return claim.says or claim.check or claim.claim


def _overview_row(cells: Sequence[Graded]) -> list[str]:
    first, found = cells[0], verdict_counts(cells)
    verdicts = ", ".join(
        f"{n} {verdict}" if len(cells) > 1 else verdict for verdict, n in found.items()
    )
    why = _shared(cells)[-1:] if [*found] == ["untestable"] else []
    return [first.where, " ".join([with_full_stop(_wording(first)), *map(remark, why)]), verdicts]


def every_claim(claims: Sequence[Graded], paper: Paper, *, working: bool) -> Filtered:
    groups = statements(claims, paper)
    folds = [
        FoldedBlock(
            Paragraph(_wording(cells[0]), lead=f"{cells[0].where}."),
            [*_working(cells, paper)],
            [cell.verdict for cell in cells],
        )
        for cells in (groups if working else ())
    ]
    return Filtered(
        folds, TableBlock(["Where", "Claim", "Verdicts"], [*map(_overview_row, groups)])
    )


def _rounded(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    return f"{cell:.4g}" if abs(cell) < 1000 else number_text(round(cell, 1))


def _listing(listing: Listing) -> tuple[str, list[Block]]:
    rows = [[_rounded(cell) for cell in row] for row in listing.rows]
    title = f"{listing.title} ({EVIDENCE_LABELS[listing.evidence]})"
    return title, [Paragraph(listing.caption), TableBlock(listing.columns, rows)]


def _as_written(value: object) -> str:
    """A value of an assumption, without the brackets and quotes of its YAML."""
    if isinstance(value, dict):
        return " ".join(f"{key} {_as_written(own)}" for key, own in value.items())
    if isinstance(value, list):
        return ", ".join(map(_as_written, value)) or "none"
    return value if isinstance(value, str) else "none" if value is None else json.dumps(value)


@dataclass(frozen=True)
class PaperPage:
    """With `working`, it also has the blocks that only HTML can fold away."""

    results: Results
    paper: Paper
    images: Container[str]
    working: bool = False

    @cached_property
    def claims(self) -> list[Graded]:
        return verdicts_on_paper(self.results, self.paper.id)

    @cached_property
    def entries(self) -> list[ReportEntry]:
        return entries_of(self.results, self.paper)

    @cached_property
    def _of_shortened_runs(self) -> tuple[str, ...]:
        """How the paths of their figures start."""
        runs = {(s.spec, s.experiment) for s in self.results.scores if s.shortened}
        return tuple(f"figures/{spec}/{experiment}-" for spec, experiment in runs)

    def _part(self, title: str, blocks: Sequence[Block]) -> list[Block]:
        """In HTML the pages of all papers are one, so each heading names its paper."""
        several = self.working and len(self.results.specs) > 1
        return [HeadingBlock(2, title + f" ({self.paper.id})" * several), *blocks] if blocks else []

    def _figures(self, finding: str | None) -> Iterator[Block]:
        """Those of this finding, or those of none."""
        for path, shown in self.paper.all_figures.items():
            if path in self.images and finding == (shown.id if shown.of_finding else None):
                yield Picture(path, f"{shown.title} ({EVIDENCE_LABELS[shown.evidence]})")
                shortened = path.startswith(self._of_shortened_runs) * " From a shortened run."
                yield Paragraph(tail=shown.caption + shortened)

    def _same_cause(self, entry: ReportEntry) -> Iterator[Block]:
        """A guard's finding only repeats the entry in general words, so it is folded away."""
        guards = tuple(f"{run.name}-" for run in self.paper.experiments)
        for finding in entry.findings[1:]:
            title = with_full_stop(finding.title)
            rests = basis([finding.evidence], shortened=finding.shortened)
            if finding.id.startswith(guards) and not finding.where:
                yield FoldedBlock(Paragraph(title), [Paragraph(finding.summary, tail=rests)])
            else:
                yield Paragraph(finding.summary, title, rests)

    def _entry(self, entry: ReportEntry) -> Iterator[Block]:
        yield HeadingBlock(3, entry.heading)
        yield Paragraph(entry.text, tail=entry.basis)
        yield from self._same_cause(entry)
        if entry.findings:
            yield Paragraph(
                " ".join(distinct_texts(with_full_stop(claim.note) for claim in entry.claims))
            )
        for finding in entry.findings:
            yield from self._figures(finding.id)
        # The figures of a tie mislead without its reason, which the list of claims has room for.
        missed = [claim for claim in entry.claims if claim.verdict not in ("holds", "tie")]
        yield from evidence(missed, self.paper, self.images)

    def _main(self) -> Iterator[Block]:
        for entry in self.entries:
            yield from self._entry(entry) if entry.weight < EntryWeight.MINOR else ()

    def _minor(self) -> Iterator[Block]:
        for entry in (entry for entry in self.entries if entry.weight >= EntryWeight.MINOR):
            yield entry.paragraph
            yield from self._same_cause(entry)
            for finding in entry.findings:
                yield from self._figures(finding.id)

    def _close(self) -> Iterator[Block]:
        """Near misses, and the questions that a paper's own tables raise."""
        told = {claim.id for entry in self.entries for claim in entry.claims}
        close = (c for c in self.claims if c.id not in told and (c.verdict == "near" or c.picture))
        for cells in statements(close, self.paper):
            first = cells[0]
            said = [with_full_stop(first.says)]
            if len(cells) == 1 and first.computed is not None:
                said.append(example(first))
            said += remarks(first) if len(cells) == 1 else []
            said += [*(cell.cause or "" for cell in cells), with_full_stop(first.note)]
            yield Paragraph(" ".join(distinct_texts(said)), f"{first.where}.")
            yield from evidence(cells, self.paper, self.images)

    def _reruns(self) -> Iterator[Block]:
        yield from self._figures(None)
        for run in self.paper.experiments:
            for listing in run.listings:
                title, blocks = _listing(listing)
                if listing.folded:
                    yield FoldedBlock(Paragraph(title), blocks)
                else:
                    yield from [HeadingBlock(3, title), *blocks]
        scores = (score for score in self.results.scores if score.spec == self.paper.id)
        for title, blocks in map(_listing, listings(scores) if self.working else ()):
            yield FoldedBlock(Paragraph(title), blocks)

    def _grounds(self) -> Iterator[Block]:
        paper = self.paper
        if rows := [
            [a.name, _as_written(a.value), "; ".join(map(_as_written, a.alternatives)), a.why]
            for a in paper.assumptions
        ]:
            yield TableBlock(["Assumption", "Value", "Alternatives", "Why"], rows)
        if sources := [[s.name, s.description, s.rows, s.sha256] for s in paper.sources]:
            yield TableBlock(["Data", "Source", "Rows", "SHA-256"], sources)
        for kind, covered in paper.coverage.items():
            touched = covered.total - len(covered.untouched)
            left = f", and none touches {joined(covered.untouched)}" if covered.untouched else ""
            if covered.total:
                yield Paragraph(f"Claims touch {touched} of its {covered.total} {kind}{left}.")

    def _implementation(self) -> Iterator[Block]:
        own = [c for c in self.results.claims if c.spec == self.paper.id and c.subject != "paper"]
        if implementation_tally(own):
            rows = [[c.where, c.says or c.id, c.verdict, c.detail] for c in own]
            columns = ["Where", "Property", "Verdict", "Detail"]
            yield Paragraph(f"These test code, and say nothing about the paper: {outcomes(own)}.")
            yield TableBlock(columns, [row for row in rows if row[2] == "fails"])
            yield FoldedBlock(Paragraph("Each check"), [TableBlock(columns, rows)])

    def _equations(self) -> Iterator[Block]:
        for equation in self.paper.equations if self.working else ():
            yield FoldedBlock(Paragraph(equation.says, f"{equation.where}."), [*typeset(equation)])

    def blocks(self) -> Iterator[Block]:
        paper, claims = self.paper, self.claims
        own = self.results.model_copy(update={"specs": [paper], "claims": claims})
        title = f"{paper.title}: every verdict" if self.working else paper.title
        yield HeadingBlock(1, title, paper.id)
        yield Paragraph(" ".join(filter(None, [paper.citation, paper.doi and f"doi:{paper.doi}"])))
        yield Paragraph(" ".join([tally(claims), digest.coverage_text(paper), *caveats(own)]))
        listed = [every_claim(claims, paper, working=self.working)] if claims else []
        yield from self._part("What matters", [*self._main()])
        yield from self._part("Lesser points", [*self._minor()])
        yield from self._part("Near misses and questions", [*self._close()])
        yield from self._part("What was checked", [*digest.tables_read(paper)])
        yield from self._part("Baselines", [*digest.beside_baselines(paper)])
        yield from self._part("Re-runs", [*self._reruns()])
        yield from self._part("Every claim", listed)
        yield from self._part("Assumptions, data and coverage", [*self._grounds()])
        yield from self._part("Equations", [*self._equations()])
        yield from self._part("Checks of the implementation", [*self._implementation()])
