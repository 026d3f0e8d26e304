"""The page of one paper: its entries with their evidence, then every claim and what it rests on.

`PaperPage.blocks` lists the sections in their order. The same page is made for Markdown and for
HTML. Only HTML can fold text away, so only there does it also hold every cell, score and equation.
`hipot.report.first_page` says what an entry and a statement are.
"""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from hipot.reasons import Reason
from hipot.records import Listing, Score
from hipot.report.blocks import (
    VERDICT_COLUMN,
    Block,
    FilteredClaims,
    FoldedBlock,
    HeadingBlock,
    Math,
    Paragraph,
    Picture,
    TableBlock,
)
from hipot.report.first_page import (
    EntryWeight,
    ReportEntry,
    basis,
    by_statement,
    entries_of,
    quotation,
)
from hipot.report.phrases import (
    EVIDENCE_LABELS,
    caveats,
    coverage_text,
    distinct_texts,
    interval_text,
    joined,
    number_text,
    outcomes,
    plural,
    share_text,
    tally,
    verdict_counts,
    verdicts_on_paper,
    with_full_stop,
)
from hipot.report.wording import (
    computed_text,
    implied_text,
    page_reasons,
    remark,
    remarks,
    values_text,
)
from hipot.results import Graded, Paper, Results, TableRead, TypesetEquation

_MOST_METRICS = 6
_MOST_ROWS = 30
"""The limit for a table that is always in view."""


@dataclass(frozen=True)
class PaperPage:
    """The page of one paper in a run's results."""

    results: Results
    paper: Paper
    images: Container[str]
    """The paths of the images that the report has. Other pictures are left out."""
    for_html: bool = False
    """Whether to include the long parts, which only HTML can fold away."""

    def blocks(self) -> Iterator[Block]:
        """Yield the whole page: the paper's title and tally, and each section that is not empty."""
        paper, claims = self.paper, self._claims
        this_paper = self.results.model_copy(update={"specs": [paper], "claims": claims})
        title = f"{paper.title}: every verdict" if self.for_html else paper.title
        yield HeadingBlock(1, title, paper.id)
        yield Paragraph(" ".join(filter(None, [paper.citation, paper.doi and f"doi:{paper.doi}"])))
        yield Paragraph(" ".join([tally(claims), coverage_text(paper), *caveats(this_paper)]))
        tables = paper.reading.tables if paper.reading else []
        yield from self._section("What matters", self._main_points())
        yield from self._section("Lesser points", self._lesser_points())
        yield from self._section("Near misses and questions", self._near_misses())
        yield from self._section("What was checked", _tables_read(tables))
        yield from self._section("Baselines", _naive_baselines(tables))
        yield from self._section("Re-runs", self._reruns())
        yield from self._section("Every claim", self._every_claim())
        yield from self._section("Assumptions, data and coverage", _grounds(paper))
        yield from self._section("Equations", self._equations())
        yield from self._section("Checks of the implementation", self._implementation_checks())

    @cached_property
    def _claims(self) -> list[Graded]:
        """Return the verdicts on this paper, without the checks of an implementation."""
        return verdicts_on_paper(self.results, self.paper.id)

    @cached_property
    def _entries(self) -> list[ReportEntry]:
        """Return the points to make about this paper, the weightiest first."""
        return entries_of(self.results, self.paper)

    @cached_property
    def _figures_of_shortened_runs(self) -> set[str]:
        """Return the paths of the figures of those experiments that the profile shortened."""
        paper = self.paper
        shortened = {
            (score.spec, score.experiment) for score in self.results.scores if score.shortened
        }
        runs = (run for run in paper.experiments if (paper.id, run.name) in shortened)
        return {paper.figure_path(run.name, figure) for run in runs for figure in run.figures}

    def _section(self, title: str, blocks: Iterable[Block]) -> list[Block]:
        """Return the blocks under a heading, or nothing at all if there are none.

        In HTML the pages of all papers are one, so there each heading names its paper.
        """
        if self.for_html and len(self.results.specs) > 1:
            title += f" ({self.paper.id})"
        content = list(blocks)
        return [HeadingBlock(2, title), *content] if content else []

    def _figures(self, finding_id: str | None) -> Iterator[Block]:
        """Yield the figures of one finding with their captions, or for None those of no finding."""
        for path, figure in self.paper.all_figures.items():
            if path in self.images and finding_id == (figure.id if figure.of_finding else None):
                caption = figure.caption
                if path in self._figures_of_shortened_runs:
                    caption += " From a shortened run."
                yield Picture(path, f"{figure.title} ({EVIDENCE_LABELS[figure.evidence]})")
                yield Paragraph(tail=caption)

    def _explained_findings(self, entry: ReportEntry) -> Iterator[Block]:
        """Yield a paragraph for each further finding that an entry's own finding explains.

        That of an experiment's guard only repeats the entry in general words, so it is folded away.
        """
        guard_prefixes = tuple(f"{run.name}-" for run in self.paper.experiments)
        for finding in entry.findings[1:]:
            title = with_full_stop(finding.title)
            rests_on = basis([finding.evidence], shortened=finding.shortened)
            if finding.id.startswith(guard_prefixes) and not finding.where:
                yield FoldedBlock(Paragraph(title), [Paragraph(finding.summary, tail=rests_on)])
            else:
                yield Paragraph(finding.summary, title, rests_on)

    def _main_points(self) -> Iterator[Block]:
        """Yield each headline, failure and misprint under a heading, with figures and evidence."""
        for entry in self._entries:
            if entry.weight >= EntryWeight.MINOR:
                continue
            yield HeadingBlock(3, entry.heading)
            yield Paragraph(entry.text, tail=entry.basis)
            yield from self._explained_findings(entry)
            if entry.findings:
                notes = distinct_texts(with_full_stop(claim.note) for claim in entry.claims)
                yield Paragraph(" ".join(notes))
            for finding in entry.findings:
                yield from self._figures(finding.id)
            # The figures of a tie mislead without its reason, which is in the list of claims.
            missed = [claim for claim in entry.claims if claim.verdict not in ("holds", "tie")]
            yield from self._evidence(missed)

    def _lesser_points(self) -> Iterator[Block]:
        """Yield a paragraph and figures for each minor entry, and each from a shortened run."""
        for entry in self._entries:
            if entry.weight >= EntryWeight.MINOR:
                yield entry.paragraph
                yield from self._explained_findings(entry)
                for finding in entry.findings:
                    yield from self._figures(finding.id)

    def _near_misses(self) -> Iterator[Block]:
        """Yield the cells that are in no entry, but are `near` or were flagged with a picture."""
        in_entries = {claim.id for entry in self._entries for claim in entry.claims}
        doubtful = (
            claim
            for claim in self._claims
            if claim.id not in in_entries and (claim.verdict == "near" or claim.picture)
        )
        for cells in by_statement(doubtful, self.paper).values():
            first = cells[0]
            sentences = [with_full_stop(first.says)]
            if len(cells) == 1:
                if first.computed is not None:
                    sentences.append(values_text(first))
                sentences += remarks(first)
            sentences += [*(cell.cause or "" for cell in cells), with_full_stop(first.note)]
            yield Paragraph(" ".join(distinct_texts(sentences)), f"{first.where}.")
            yield from self._evidence(cells)

    def _evidence(self, claims: Sequence[Graded]) -> Iterator[Block]:
        """Yield what shows these verdicts: equations, a table of values, and pictures of cells."""
        cells = []
        for claim in claims:
            if equation := _equation_of(claim, self.paper):
                if claim.evidence == "printed":
                    yield from _typeset(equation)
            elif claim.printed or claim.computed is not None:
                cells.append(claim)
        if len(cells) > 1:  # The values of a single cell are in the text.
            yield from _side_by_side(cells)
        for claim in claims:
            if claim.picture and claim.picture in self.images:
                place = ", ".join(filter(None, [f"Page {claim.page}", claim.cell]))
                reasons = remarks(claim) if claim.verdict != "fails" and len(claims) > 1 else []
                yield Paragraph(" ".join([f"{place}: {claim.verdict}.", *reasons]))
                yield Picture(claim.picture, place)

    def _reruns(self) -> Iterator[Block]:
        """Yield the figures and tables of the experiments, and in HTML tables of their scores."""
        yield from self._figures(None)
        for run in self.paper.experiments:
            for listing in run.listings:
                yield from _listing_blocks(listing)
        if self.for_html:
            scores = (score for score in self.results.scores if score.spec == self.paper.id)
            for listing in _score_listings(scores):
                yield from _listing_blocks(listing)

    def _every_claim(self) -> Iterator[Block]:
        """Yield the list of all statements with their verdicts. In HTML each opens to its cells."""
        statements = by_statement(self._claims, self.paper).values()
        if not statements:
            return
        folds = []
        if self.for_html:
            for cells in statements:
                summary = Paragraph(_wording(cells[0]), lead=f"{cells[0].where}.")
                verdicts = [cell.verdict for cell in cells]
                folds.append(FoldedBlock(summary, [*_working(cells, self.paper)], verdicts))
        overview = TableBlock(["Where", "Claim", "Verdicts"], [*map(_overview_row, statements)])
        yield FilteredClaims(folds, overview)

    def _equations(self) -> Iterator[Block]:
        """Yield each of the paper's equations, typeset and folded away. Markdown gets none."""
        if self.for_html:
            for equation in self.paper.equations:
                summary = Paragraph(equation.says, f"{equation.where}.")
                yield FoldedBlock(summary, [*_typeset(equation)])

    def _implementation_checks(self) -> Iterator[Block]:
        """Yield the checks of code, if any ran: a tally, those that fail, and all, folded."""
        checks = [
            claim
            for claim in self.results.claims
            if claim.spec == self.paper.id and claim.subject == "implementation"
        ]
        if all(check.verdict == "not-run" for check in checks):
            return

        def table(claims: Iterable[Graded]) -> TableBlock:
            """Return a table with the place, wording, verdict and detail of each check."""
            rows = [
                [claim.where, claim.says or claim.id, claim.verdict, claim.detail]
                for claim in claims
            ]
            return TableBlock(["Where", "Property", VERDICT_COLUMN, "Detail"], rows)

        yield Paragraph(f"These test code, and say nothing about the paper: {outcomes(checks)}.")
        yield table(check for check in checks if check.verdict == "fails")
        yield FoldedBlock(Paragraph("Each check"), [table(checks)])


# Claims and their cells


def _typeset(equation: TypesetEquation) -> Iterator[Block]:
    """Yield an equation as math. A misprinted one is shown as printed and then as meant."""
    if equation.meant:
        yield from (Paragraph("As printed:"), Math(equation.printed))
        yield from (Paragraph("As meant:"), Math(equation.meant))
    else:
        yield Math(equation.printed)


def _equation_of(claim: Graded, paper: Paper) -> TypesetEquation | None:
    """Return the equation that a verdict is about, or None if it is about something else."""
    return next((equation for equation in paper.equations if equation.name == claim.claim), None)


def _wording(claim: Graded) -> str:
    """Return what a claim says: the spec's sentence, or else its formula, or else its id."""
    return claim.says or claim.check or claim.claim


def _shared_reasons(cells: Sequence[Graded]) -> list[Reason]:
    """Return the reasons that all these cells have, so that a page gives them once."""
    reasons = page_reasons(cells[0])
    return [reason for reason in reasons if all(reason in cell.reasons for cell in cells)]


def _side_by_side(cells: Sequence[Graded]) -> Iterator[Block]:
    """Yield a table of the cells' printed and computed values, and a count of any that it omits.

    Their places and statements are shown only where those are needed to tell the rows apart.
    """
    several_places = len({cell.where for cell in cells}) > 1
    names_repeat = len({(cell.where, cell.cell) for cell in cells}) < len(cells)
    rows = [
        [
            cell.where if several_places else "",
            cell.cell,
            cell.says if names_repeat else "",
            cell.printed,
            computed_text(cell),
            cell.verdict,
            implied_text(cell),
        ]
        for cell in cells[:_MOST_ROWS]
    ]
    columns = ["Where", "Cell", "Claim", "Printed", "Computed", VERDICT_COLUMN, "Print implies"]
    yield TableBlock(columns, rows)
    if len(cells) > _MOST_ROWS:
        omitted = plural(len(cells) - _MOST_ROWS, "more cell")
        yield Paragraph(f"The list of every claim in report.html has {omitted}.")


def _other_outcomes(claim: Graded) -> str:
    """Return the alternatives that give a cell another verdict, as "horizon=2: unmatched 12.3"."""
    return "; ".join(
        f"{label}: {outcome.verdict} {number_text(outcome.computed, claim.printed)}".strip()
        for label, outcome in claim.alternatives.items()
        if outcome.verdict != claim.verdict
    )


def _cells_table(cells: Sequence[Graded], shared: Sequence[Reason]) -> TableBlock:
    """Return a table of all that is known of each cell, apart from the reasons that all share."""
    rows = [
        [
            cell.cell,
            cell.printed,
            computed_text(cell),
            cell.verdict,
            interval_text(cell.interval),
            " ".join(remark(reason) for reason in page_reasons(cell) if reason not in shared),
            _other_outcomes(cell),
        ]
        for cell in cells
    ]
    columns = ["Cell", "Printed", "Computed", VERDICT_COLUMN, "Range", "Remark"]
    return TableBlock([*columns, "Other assumptions"], rows, [cell.verdict for cell in cells])


def _working(cells: Sequence[Graded], paper: Paper) -> Iterator[Block]:
    """Yield the details of one statement: remarks, its equation or cells, and what it rests on."""
    first, shared = cells[0], _shared_reasons(cells)
    sentences = [quotation(first), *map(remark, shared)]
    sentences += [cell.cause or "" for cell in cells]
    sentences += [with_full_stop(cell.note) for cell in cells]
    yield Paragraph(" ".join(distinct_texts(sentences)))
    if equation := _equation_of(first, paper):
        yield from _typeset(equation)
    else:
        yield _cells_table(cells, shared)
    evidence = joined(distinct_texts(EVIDENCE_LABELS[cell.evidence] for cell in cells))
    closing = [f"Evidence: {evidence}."]
    if first.assumptions:
        closing.append(f"Assumptions: {joined(first.assumptions)}.")
    closing.append(f"The working: hipot explain {first.spec}/{first.claim}")
    yield Paragraph(tail=" ".join(closing))


def _overview_row(cells: Sequence[Graded]) -> list[str]:
    """Return a statement's row in the list of claims: its place, its wording and its verdicts.

    If none of its cells can be tested, the reason follows its wording.
    """
    first, counts = cells[0], verdict_counts(cell.verdict for cell in cells)
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    reasons = _shared_reasons(cells)[-1:] if [*counts] == ["untestable"] else []
    wording = " ".join([with_full_stop(_wording(first)), *map(remark, reasons)])
    return [first.where, wording, verdicts if len(cells) > 1 else first.verdict]


# What was read of a paper's file


def _tables_read(tables: Sequence[TableRead]) -> Iterator[Block]:
    """Yield a list of a paper's tables with the share checked, then each unsure one as read."""
    if not tables:
        return
    rows = [
        [
            table.where,
            table.page,
            table.caption[:80],
            table.numbers,
            table.checked,
            share_text(table.checked, table.numbers),
            f"Not graded. {table.doubt} {table.remark}" if table.doubt else table.remark,
        ]
        for table in tables
    ]
    yield TableBlock(["Table", "Page", "Caption", "Numbers", "Checked", "Share", "Remark"], rows)
    for table in tables:
        if table.cells:
            yield HeadingBlock(3, f"{table.where}, as it was read")
            yield TableBlock(table.cells[0], table.cells[1:])


def _naive_baselines(tables: Sequence[TableRead]) -> Iterator[Block]:
    """Yield, for each table with errors on ETT, its best ones beside those of naive forecasts."""
    columns = ["Data", "Forecasts", "Horizon", "Error", "Best printed", "Last value"]
    columns += ["Same time yesterday", "Printed errors above the better"]
    for table in tables:
        if not table.baselines:
            continue
        yield HeadingBlock(3, f"{table.where} beside naive forecasts")
        yield Paragraph(
            "These are errors under the standard protocol: 12, 4 and 4 months, in units of the "
            "training span's deviation. They compare only if the paper followed it, and are no "
            "verdict."
        )
        rows = [
            [
                comparison.dataset,
                "Oil temperature" if comparison.univariate else "All columns",
                comparison.horizon,
                comparison.metric.upper(),
                min(comparison.printed),
                f"{comparison.repeat_last_value:.3f}",
                f"{comparison.same_time_yesterday:.3f}",
                f"{comparison.beaten} of {len(comparison.printed)}",
            ]
            for comparison in table.baselines
        ]
        yield TableBlock(columns, rows)


# Scores, assumptions and data


def _median_and_range(values: Sequence[float]) -> str:
    """Return values as "1.2 (1.1 to 1.4)": their median, and their range if they differ."""
    if not values:
        return ""
    low, middle, high = (f"{summary(values):.4g}" for summary in (min, median, max))
    return middle if low == high else f"{middle} ({low} to {high})"


def _score_listings(scores: Iterable[Score]) -> Iterator[Listing]:
    """Yield a table of scores for each experiment and data set, with a row for each model.

    It has only the metrics that rank models, and only under the declared assumptions.
    """
    tables: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in scores:
        if score.variant is None and score.better and score.value is not None:
            tables[score.experiment, score.dataset].append(score)
    for (experiment, dataset), table in tables.items():
        metrics = list(dict.fromkeys(score.metric for score in table))[:_MOST_METRICS]
        fields = ["model"]
        for field in ("protocol", "horizon", "lookback"):
            if len({getattr(score, field) for score in table} - {None}) > 1:
                fields.append(field)
        rows: dict[tuple[str, ...], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for score in table:
            key = tuple(str(getattr(score, field) or "") for field in fields)
            rows[key][score.metric].append(score.value or 0.0)
        caption = "The median, and the range over seeds and cases."
        if any(score.shortened for score in table):
            caption += " Some runs were shortened."
        yield Listing(
            title=f"Scores of {experiment} on {dataset}",
            caption=caption,
            evidence=table[0].evidence,
            columns=[*fields, *metrics],
            rows=[
                [*key, *(_median_and_range(values[metric]) for metric in metrics)]
                for key, values in rows.items()
            ],
            folded=True,
        )


def _rounded(cell: object) -> object:
    """Return a float as short text, to four or five digits, and any other cell as it is."""
    if not isinstance(cell, float):
        return cell
    return f"{cell:.4g}" if abs(cell) < 1000 else number_text(round(cell, 1))


def _listing_blocks(listing: Listing) -> list[Block]:
    """Return an experiment's table with its caption, under a heading or folded under its title."""
    title = f"{listing.title} ({EVIDENCE_LABELS[listing.evidence]})"
    rows = [[_rounded(cell) for cell in row] for row in listing.rows]
    blocks: list[Block] = [Paragraph(listing.caption), TableBlock(listing.columns, rows)]
    if listing.folded:
        return [FoldedBlock(Paragraph(title), blocks)]
    return [HeadingBlock(3, title), *blocks]


def _assumed_value_text(value: object) -> str:
    """Return the value of an assumption as text, without the brackets and quotes of its YAML."""
    if isinstance(value, dict):
        return " ".join(f"{key} {_assumed_value_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_assumed_value_text, value)) or "none"
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value)


def _grounds(paper: Paper) -> Iterator[Block]:
    """Yield tables of a spec's assumptions and data, and what of the paper no claim touches."""
    if paper.assumptions:
        assumptions = [
            [
                assumption.name,
                _assumed_value_text(assumption.value),
                "; ".join(map(_assumed_value_text, assumption.alternatives)),
                assumption.why,
            ]
            for assumption in paper.assumptions
        ]
        yield TableBlock(["Assumption", "Value", "Alternatives", "Why"], assumptions)
    if paper.sources:
        sources = [[data.name, data.description, data.rows, data.sha256] for data in paper.sources]
        yield TableBlock(["Data", "Source", "Rows", "SHA-256"], sources)
    for kind, coverage in paper.coverage.items():
        if coverage.total:
            touched = coverage.total - len(coverage.untouched)
            rest = f", and none touches {joined(coverage.untouched)}" if coverage.untouched else ""
            yield Paragraph(
                f"Claims touch {touched} of its {coverage.total} numbered {kind}{rest}."
            )
