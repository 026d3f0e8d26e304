"""The page of one paper: its entries with their evidence, then every claim and what it rests on."""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from hipot.records import Listing
from hipot.report import reading
from hipot.report.blocks import Block, Fold, Heading, Paragraph, Picture, Table
from hipot.report.claims import every_claim, evidence, statements, typeset
from hipot.report.digest import (
    ON_WHAT,
    caveats,
    figure,
    joined,
    on_paper,
    outcomes,
    own_checks,
    tally,
)
from hipot.report.entries import Entry, Weight, basis, entries_of
from hipot.report.scores import listings
from hipot.report.wording import example, once, remarks, sentence
from hipot.results import Graded, Paper, Results


def _rounded(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    return f"{cell:.4g}" if abs(cell) < 1000 else figure(round(cell, 1))


def _listing(listing: Listing) -> tuple[str, list[Block]]:
    rows = [[_rounded(cell) for cell in row] for row in listing.rows]
    title = f"{listing.title} ({ON_WHAT[listing.evidence]})"
    return title, [Paragraph(listing.caption), Table(listing.columns, rows)]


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
        return on_paper(self.results, self.paper.id)

    @cached_property
    def entries(self) -> list[Entry]:
        return entries_of(self.results, self.paper)

    @cached_property
    def _of_shortened_runs(self) -> tuple[str, ...]:
        """How the paths of their figures start."""
        runs = {(s.spec, s.experiment) for s in self.results.scores if s.shortened}
        return tuple(f"figures/{spec}/{experiment}-" for spec, experiment in runs)

    def _part(self, title: str, blocks: Sequence[Block]) -> list[Block]:
        """In HTML the pages of all papers are one, so each heading names its paper."""
        several = self.working and len(self.results.specs) > 1
        return [Heading(2, title + f" ({self.paper.id})" * several), *blocks] if blocks else []

    def _figures(self, finding: str | None) -> Iterator[Block]:
        """Those of this finding, or those of none."""
        for path, shown in self.paper.all_figures.items():
            if path in self.images and finding == (shown.id if shown.of_finding else None):
                yield Picture(path, f"{shown.title} ({ON_WHAT[shown.evidence]})")
                shortened = path.startswith(self._of_shortened_runs) * " From a shortened run."
                yield Paragraph(tail=shown.caption + shortened)

    def _same_cause(self, entry: Entry) -> Iterator[Block]:
        """A guard's finding only repeats the entry in general words, so it is folded away."""
        guards = tuple(f"{run.name}-" for run in self.paper.experiments)
        for finding in entry.findings[1:]:
            title = sentence(finding.title)
            rests = basis([finding.evidence], shortened=finding.shortened)
            if finding.id.startswith(guards) and not finding.where:
                yield Fold(Paragraph(title), [Paragraph(finding.summary, tail=rests)])
            else:
                yield Paragraph(finding.summary, title, rests)

    def _entry(self, entry: Entry) -> Iterator[Block]:
        yield Heading(3, entry.heading)
        yield Paragraph(entry.text, tail=entry.basis)
        yield from self._same_cause(entry)
        if entry.findings:
            yield Paragraph(" ".join(once(sentence(claim.note) for claim in entry.claims)))
        for finding in entry.findings:
            yield from self._figures(finding.id)
        # The figures of a tie mislead without its reason, which the list of claims has room for.
        missed = [claim for claim in entry.claims if claim.verdict not in ("holds", "tie")]
        yield from evidence(missed, self.paper, self.images)

    def _main(self) -> Iterator[Block]:
        for entry in self.entries:
            yield from self._entry(entry) if entry.weight < Weight.MINOR else ()

    def _minor(self) -> Iterator[Block]:
        for entry in (entry for entry in self.entries if entry.weight >= Weight.MINOR):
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
            said = [sentence(first.says)]
            if len(cells) == 1 and first.computed is not None:
                said.append(example(first))
            said += remarks(first) if len(cells) == 1 else []
            said += [*(cell.cause or "" for cell in cells), sentence(first.note)]
            yield Paragraph(" ".join(once(said)), f"{first.where}.")
            yield from evidence(cells, self.paper, self.images)

    def _reruns(self) -> Iterator[Block]:
        yield from self._figures(None)
        for run in self.paper.experiments:
            for listing in run.listings:
                title, blocks = _listing(listing)
                if listing.folded:
                    yield Fold(Paragraph(title), blocks)
                else:
                    yield from [Heading(3, title), *blocks]
        scores = (score for score in self.results.scores if score.spec == self.paper.id)
        for title, blocks in map(_listing, listings(scores) if self.working else ()):
            yield Fold(Paragraph(title), blocks)

    def _grounds(self) -> Iterator[Block]:
        paper = self.paper
        if rows := [
            [a.name, _as_written(a.value), "; ".join(map(_as_written, a.alternatives)), a.why]
            for a in paper.assumptions
        ]:
            yield Table(["Assumption", "Value", "Alternatives", "Why"], rows)
        if sources := [[s.name, s.description, s.rows, s.sha256] for s in paper.sources]:
            yield Table(["Data", "Source", "Rows", "SHA-256"], sources)
        for kind, covered in paper.coverage.items():
            touched = covered.total - len(covered.untouched)
            left = f", and none touches {joined(covered.untouched)}" if covered.untouched else ""
            if covered.total:
                yield Paragraph(f"Claims touch {touched} of its {covered.total} {kind}{left}.")

    def _implementation(self) -> Iterator[Block]:
        own = [c for c in self.results.claims if c.spec == self.paper.id and c.subject != "paper"]
        if own_checks(own):
            rows = [[c.where, c.says or c.id, c.verdict, c.detail] for c in own]
            columns = ["Where", "Property", "Verdict", "Detail"]
            yield Paragraph(f"These test code, and say nothing about the paper: {outcomes(own)}.")
            yield Table(columns, [row for row in rows if row[2] == "fails"])
            yield Fold(Paragraph("Each check"), [Table(columns, rows)])

    def _equations(self) -> Iterator[Block]:
        for equation in self.paper.equations if self.working else ():
            yield Fold(Paragraph(equation.says, f"{equation.where}."), [*typeset(equation)])

    def blocks(self) -> Iterator[Block]:
        paper, claims = self.paper, self.claims
        own = self.results.model_copy(update={"specs": [paper], "claims": claims})
        title = f"{paper.title}: every verdict" if self.working else paper.title
        yield Heading(1, title, paper.id)
        yield Paragraph(" ".join(filter(None, [paper.citation, paper.doi and f"doi:{paper.doi}"])))
        yield Paragraph(" ".join([tally(claims), reading.extent(paper), *caveats(own)]))
        listed = [every_claim(claims, paper, working=self.working)] if claims else []
        yield from self._part("What matters", [*self._main()])
        yield from self._part("Lesser points", [*self._minor()])
        yield from self._part("Near misses and questions", [*self._close()])
        yield from self._part("What was checked", [*reading.tables_read(paper)])
        yield from self._part("Baselines", [*reading.beside_baselines(paper)])
        yield from self._part("Re-runs", [*self._reruns()])
        yield from self._part("Every claim", listed)
        yield from self._part("Assumptions, data and coverage", [*self._grounds()])
        yield from self._part("Equations", [*self._equations()])
        yield from self._part("Checks of the implementation", [*self._implementation()])
