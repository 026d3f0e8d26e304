"""The first page of a report: for each paper, what can go into a referee report as it is.

An entry is one point about a paper, in a paragraph. All failed cells that have one cause make one
entry, and so does a finding with the cells that it explains. A statement is a claim as a reader
would count it: one sentence, with all the cells that it covers.

`entries_of` makes a paper's entries and sorts them by weight. `first_page` shows as many as fit
into 250 words for each paper. The paper's own page and the terminal show the same entries.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from hipot.grouping import connected_groups
from hipot.records import INDIRECT, Evidence
from hipot.report.blocks import (
    VERDICT_COLUMN,
    Block,
    HeadingBlock,
    Link,
    ListBlock,
    Paragraph,
    TableBlock,
)
from hipot.report.phrases import (
    EVIDENCE_LABELS,
    caveats,
    clipped,
    coverage_text,
    distinct_texts,
    implementation_tally,
    joined,
    no_fault_text,
    outcomes,
    plural,
    run_faults,
    single_outcome,
    tally,
    verdict_counts,
    verdicts_on_paper,
    with_full_stop,
    word_count,
)
from hipot.report.wording import remarks_beyond_values, values_text
from hipot.results import VERDICTS, Graded, GradedFinding, Paper, Results, Verdict

_WRONG = ("fails", "misprint")
_MOST_NAMED = 3


class EntryWeight(IntEnum):
    """How much an entry matters to the paper's conclusions, the weightiest first.

    The spec says what is a headline. What comes from a shortened run stays off the first page.
    """

    HEADLINE = auto()
    HEADLINE_ON_OTHER_DATA = auto()
    FAILS = auto()
    MISPRINT = auto()
    MINOR = auto()
    SHORTENED = auto()


@dataclass(frozen=True)
class ReportEntry:
    """One point about a paper, with the verdicts and findings that it covers."""

    weight: EntryWeight
    where: str
    """The place in the paper, such as "Table 3, page 7"."""
    title: str
    text: str
    basis: str
    """A sentence on what it rests on, such as "From the paper alone"."""
    claims: Sequence[Graded] = ()
    findings: Sequence[GradedFinding] = ()
    """The finding that gives it its words, if one does, and then those that this explains."""

    @property
    def heading(self) -> str:
        """Return the title after the place, such as "Table 3: A check fails"."""
        return f"{self.where}: {self.title}" if self.where else self.title

    @property
    def paragraph(self) -> Paragraph:
        """Return the whole entry as a paragraph: its heading, its text and what it rests on."""
        return Paragraph(self.text, lead=with_full_stop(self.heading), tail=self.basis)

    @property
    def finds_fault(self) -> bool:
        """Return whether any of its cells fails or is a misprint."""
        return any(claim.verdict in _WRONG for claim in self.claims)


def _weight(item: Graded | GradedFinding) -> EntryWeight:
    """Return how much a verdict or finding matters, which decides its place in the report."""
    if isinstance(item, GradedFinding) and item.shortened:
        return EntryWeight.SHORTENED
    if item.headline and item.evidence in INDIRECT:
        return EntryWeight.HEADLINE_ON_OTHER_DATA
    if item.headline:
        return EntryWeight.HEADLINE
    if isinstance(item, GradedFinding) or item.verdict not in _WRONG:
        return EntryWeight.MINOR
    return EntryWeight.FAILS if item.verdict == "fails" else EntryWeight.MISPRINT


def basis(
    evidence: Iterable[Evidence], *, shortened: bool = False, assumptions: Sequence[str] = ()
) -> str:
    """Return a sentence on what an entry rests on, such as "From the paper and other data"."""
    kinds = dict.fromkeys("printed" if kind == "property" else kind for kind in evidence)
    paper = "the paper alone" if len(kinds) == 1 else "the paper"
    sources = joined(paper if kind == "printed" else EVIDENCE_LABELS[kind] for kind in kinds)
    run = "a shortened run on " if shortened else ""
    assumed = f", with assumptions on {_first_few(assumptions)}" if assumptions else ""
    return f"From {run}{sources}{assumed}."


def _first_few(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    """Return a list in English that is cut short if it is long: "a, b, c and 4 more"."""
    return joined([*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else names)


def _place(claims: Sequence[Graded]) -> str:
    """Return where these cells stand in the paper, such as "Table 3 and Table 4, pages 7 and 8"."""
    places = _first_few(distinct_texts(claim.where for claim in claims))
    pages = distinct_texts(str(claim.page) for claim in claims if claim.page)
    if not pages:
        return places
    return f"{places}, {'page' if len(pages) == 1 else 'pages'} {_first_few(pages)}"


def quotation(claim: Graded) -> str:
    """Return a sentence that quotes the paper's words for a claim, or nothing if there are none."""
    return claim.quote and with_full_stop(f'The paper says: "{claim.quote.strip()}"')


def _what_was_checked(claims: Sequence[Graded], examples: int) -> Iterator[str]:
    """Yield sentences on the first few statements among these cells, the gravest first.

    Each gets the paper's words, the spec's, and the values of so many `examples` of its cells.
    """
    by_wording: dict[str, list[Graded]] = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: VERDICTS.index(claim.verdict)):
        by_wording[claim.says].append(claim)
    for says, cells in list(by_wording.items())[:_MOST_NAMED]:
        yield quotation(cells[0])
        if says:
            label = "Checked" if cells[0].verdict in _WRONG else "Claim"
            yield f"{label}: {with_full_stop(says)}"
        yield from map(values_text, cells[:examples])


def _fault_text(faults: Sequence[Graded], *, is_equation: bool) -> str:
    """Return the body of an entry on wrong cells: what was checked, examples, and their cause."""
    notes = distinct_texts(with_full_stop(claim.note) for claim in faults)[:_MOST_NAMED]
    if notes and all(claim.verdict == "misprint" for claim in faults):
        # The note tells what was meant, which the values of the check do not.
        statements = [] if is_equation else [*_what_was_checked(faults, examples=0)]
        return " ".join(distinct_texts([*statements, *notes]))
    if is_equation:
        examples = 0
    elif notes or faults[0].shared_cause:
        examples = 1  # It stands for all cells with that cause. Others may each have their own.
    else:
        examples = _MOST_NAMED
    causes = distinct_texts(claim.cause for claim in faults)[:_MOST_NAMED]
    sentences = [*_what_was_checked(faults, examples), *causes, *notes]
    if len(faults) == 1:
        sentences += remarks_beyond_values(faults[0])
    return " ".join(distinct_texts(sentences))


def _fault_title(faults: Sequence[Graded], checks: int, *, is_equation: bool) -> str:
    """Return the title of an entry on wrong cells, such as "2 of 9 checks fail" or "Misprint"."""
    misprints = sum(claim.verdict == "misprint" for claim in faults)
    if misprints == len(faults):
        return "Misprint"
    if checks == 1:
        return "The equation fails" if is_equation else "A check fails"
    if misprints:
        return f"Of {plural(checks, 'check')}, {outcomes(faults)}"
    return f"{len(faults)} of {plural(checks, 'check')} {'fails' if len(faults) == 1 else 'fail'}"


def _fault_entry(faults: Sequence[Graded], checks: int, *, is_equation: bool) -> ReportEntry:
    """Return the entry for cells that fail or are misprints, and that have one cause.

    `checks` counts all cells of the same statements, whatever their verdict.
    """
    assumptions = distinct_texts(name for claim in faults for name in claim.assumptions)
    return ReportEntry(
        weight=min(map(_weight, faults)),
        where=_place(faults),
        title=_fault_title(faults, checks, is_equation=is_equation),
        text=_fault_text(faults, is_equation=is_equation),
        basis=basis((claim.evidence for claim in faults), assumptions=assumptions),
        claims=faults,
    )


def _outcome_entry(cells: Sequence[Graded], *, is_equation: bool) -> ReportEntry:
    """Return the entry for a statement that is not shown to be wrong, such as a tie in a re-run."""
    gravest = min(cells, key=lambda claim: VERDICTS.index(claim.verdict))
    examples = 0 if is_equation or gravest.computed is None else 1
    sentences = [*_what_was_checked(cells, examples), *remarks_beyond_values(gravest)]
    if all(claim.verdict == "untestable" for claim in cells):
        title = "Cannot be tested"
    elif all(claim.verdict == "tie" for claim in cells):
        title = "Our re-run does not settle it"
    elif missed := sum(claim.verdict == "unmatched" for claim in cells):
        title = "Our re-run gives another result"
        if len(cells) > 1:
            title += f" in {missed} of {len(cells)} checks"
    elif len(cells) == 1:
        title = single_outcome(gravest.verdict)
    else:
        title = f"Of {plural(len(cells), 'check')}, {outcomes(cells)}"
    return ReportEntry(
        weight=min(map(_weight, cells)),
        where=_place(cells),
        title=title,
        text=" ".join(distinct_texts([*sentences, with_full_stop(gravest.note)])),
        basis=basis(claim.evidence for claim in cells),
        claims=cells,
    )


def _statement_key(claim: Graded, paper: Paper) -> Hashable:
    """Return a key that is the same for all cells which a reader would take for one statement.

    That is the id of their claim. But a spec that was drafted from a paper's file may have a claim
    for each cell, so there the key is their place and wording.
    """
    return (claim.where, claim.says) if paper.reading else claim.claim


def by_statement(claims: Iterable[Graded], paper: Paper) -> dict[Hashable, list[Graded]]:
    """Group cells by the statement that they test, in the order in which each first occurs."""
    statements: dict[Hashable, list[Graded]] = defaultdict(list)
    for claim in claims:
        statements[_statement_key(claim, paper)].append(claim)
    return statements


def _grouped_by_cause(faults: Sequence[Graded], paper: Paper) -> list[list[Graded]]:
    """Group wrong cells that share a statement, a computed cause, a note or a printed cell.

    Two that are linked only through a third are in one group too.
    """

    def links(claim: Graded) -> list[Hashable]:
        """Return what can tie a wrong cell to others, each tagged so that only like meets like."""
        # In a draft, a cell's name may be no more than its row, which many tables' checks share.
        cell = (claim.where, claim.cell) if claim.cell and not paper.reading else None
        shared = _statement_key(claim, paper), claim.shared_cause, claim.note, cell
        return [(kind, link) for kind, link in enumerate(shared) if link]

    return connected_groups(faults, links)


def _explained_cells(claims: Sequence[Graded], ids: Collection[str]) -> list[Graded]:
    """Return the cells that ran and that these ids name. A claim's id names all its cells."""
    prefixes = tuple(f"{name}/" for name in ids)
    return [
        claim
        for claim in claims
        if f"{claim.id}/".startswith(prefixes) and claim.verdict != "not-run"
    ]


def _finding_entries(
    findings: Sequence[GradedFinding], claims: Sequence[Graded]
) -> list[ReportEntry]:
    """Return an entry for each finding, with the cells and other findings that it explains.

    A finding that another one explains gets no entry of its own. One from a shortened run explains
    nothing.
    """
    explained = {name for finding in findings if not finding.shortened for name in finding.explains}
    taken: set[str] = set()
    entries = {}
    for finding in sorted(findings, key=lambda finding: finding.id in explained):
        if finding.id in taken:
            continue
        ids = () if finding.shortened else finding.explains
        group = [
            finding,
            *(other for other in findings if other.id in ids and other.id not in taken),
        ]
        taken |= {member.id for member in group}
        cells = _explained_cells(claims, ids)
        # A cell that holds is no reason to put a finding first.
        faults = [cell for cell in cells if cell.verdict in _WRONG]
        printed = [member.evidence for member in group if member.evidence == "printed"]
        entries[finding.id] = ReportEntry(
            weight=min([*map(_weight, group), *map(_weight, faults)]),
            where=finding.where,
            title=finding.title.rstrip("."),
            text=finding.summary,
            basis=basis([*printed, finding.evidence], shortened=finding.shortened),
            claims=cells,
            findings=group,
        )
    return [entries[finding.id] for finding in findings if finding.id in entries]


def _is_notable(cells: Sequence[Graded]) -> bool:
    """Return whether a statement deserves an entry although none of its cells is wrong.

    An ordinary one does if a re-run gave another result. A headline claim does if it rests on more
    than printed numbers, or if it cannot be tested at all.
    """
    verdicts = {claim.verdict for claim in cells}
    if not cells[0].headline:
        return bool(verdicts & {"unmatched", "differs"})
    return cells[0].evidence != "printed" or verdicts == {"untestable"}


def entries_of(results: Results, paper: Paper) -> list[ReportEntry]:
    """Return the points to make about a paper, the weightiest first.

    There is one for each finding, each cause of wrong cells, and each other notable statement.
    """
    claims = verdicts_on_paper(results, paper.id)
    findings = [finding for finding in results.findings if finding.spec == paper.id]
    of_findings = _finding_entries(findings, claims)
    explained = {claim.id for entry in of_findings for claim in entry.claims}
    equations = {equation.name for equation in paper.equations}
    statements = by_statement((claim for claim in claims if claim.verdict != "not-run"), paper)

    faults = [claim for claim in claims if claim.verdict in _WRONG and claim.id not in explained]
    of_faults = []
    for group in _grouped_by_cause(faults, paper):
        keys = {_statement_key(claim, paper) for claim in group}
        checks = sum(len(statements[key]) for key in keys)
        of_faults.append(_fault_entry(group, checks, is_equation=group[0].claim in equations))
    of_faults.sort(key=lambda entry: all(claim.verdict == "misprint" for claim in entry.claims))

    others = [
        _outcome_entry(cells, is_equation=cells[0].claim in equations)
        for cells in statements.values()
        if _is_notable(cells)
        and not any(cell.verdict in _WRONG or cell.id in explained for cell in cells)
    ]
    # Other data says little, so what it says of the paper's own claims comes before our findings.
    leading = [entry for entry in others if entry.weight == EntryWeight.HEADLINE_ON_OTHER_DATA]
    trailing = [entry for entry in others if entry.weight != EntryWeight.HEADLINE_ON_OTHER_DATA]
    return sorted([*leading, *of_findings, *of_faults, *trailing], key=lambda entry: entry.weight)


_MOST_WORDS = 250
"""The limit for one paper on the first page, from its heading to its link."""
TITLE = "What stands"
_LINK = "Every verdict"
_MEANINGS: dict[Verdict, str] = {
    "fails": "Shown to be wrong under every reasonable reading",
    "misprint": "Fails as printed, and holds in the evident intended form",
    "near": "Just outside rounding, within the tolerance",
    "unmatched": "A re-run gave another figure, which is no accusation and no support",
    "differs": "Otherwise on other or simulated data, which cannot refute",
    "tie": "An ordering that the evidence does not settle either way",
    "untestable": "Something needed is unpublished, unstated or missing from our copy",
    "holds": "Right within rounding, or matched by a re-run",
    "agrees": "Also so on other or simulated data, which cannot confirm",
    "not-run": "This profile or this machine's data left it out",
}


def further_points(rest: Sequence[ReportEntry]) -> str:
    """Return a sentence that counts the entries which are not shown, if there are any.

    It names the place of any fault among them, so that a limit on words hides no fault.
    """
    places = distinct_texts(clipped(entry.where, 6) for entry in rest if entry.finds_fault)
    faulty = f", with faults in {_first_few(places, 5)}" if places else ""
    return f"The full page has {plural(len(rest), 'further point')}{faulty}." if rest else ""


def _entries_that_fit(entries: Sequence[ReportEntry], room: int) -> list[Paragraph]:
    """Return the leading entries that fit into `room` words, beside a sentence on the rest.

    Only whole entries are shown, since to cut one short could drop the condition that it holds on.
    If even the first is too long, its heading stands for it.
    """
    shown: list[Paragraph] = []
    for count, entry in enumerate(entries, 1):
        # The number before each entry is a word too.
        needed = word_count(*shown, entry.paragraph, further_points(entries[count:])) + count
        if entry.weight > EntryWeight.MINOR or needed > room:
            break
        shown.append(entry.paragraph)
    if entries and not shown and entries[0].weight <= EntryWeight.MINOR:
        lead, tail = clipped(entries[0].paragraph.lead, 30), clipped(entries[0].basis, 12)
        return [Paragraph("It is too long for this page.", lead, tail)]
    return shown


def _paper_section(results: Results, paper: Paper) -> list[Block]:
    """Return one paper's part of the first page: its title, main entries, tally and link."""
    entries, title = entries_of(results, paper), clipped(paper.title, 30)
    closing = [tally(verdicts_on_paper(results, paper.id)), clipped(coverage_text(paper), 90)]
    if not any(entry.finds_fault for entry in entries):
        closing.insert(0, no_fault_text(results, paper))
    # The marks of a heading and its number, if it needs one, are words to a word counter.
    shown = _entries_that_fit(entries, _MOST_WORDS - word_count(title, *closing, _LINK) - 2)
    closing.append(further_points(entries[len(shown) :]))
    return [
        HeadingBlock(2, title),
        ListBlock(shown, numbered=True),
        Paragraph(" ".join(filter(None, closing))),
        Link(_LINK, paper.id),
    ]


def _verdict_tables(results: Results) -> Iterator[Block]:
    """Yield a table that counts each paper's verdicts, and one that says what each means."""
    given = verdict_counts(claim.verdict for claim in results.claims if claim.subject == "paper")
    rows = []
    for paper in results.specs:
        counts = verdict_counts(claim.verdict for claim in verdicts_on_paper(results, paper.id))
        rows.append([paper.id, *(counts.get(verdict, 0) for verdict in given)])
    yield HeadingBlock(2, "Verdicts on the papers")
    yield TableBlock(["Spec", *given], rows)
    yield Paragraph(implementation_tally(results.claims))
    meanings = [[verdict, _MEANINGS[verdict]] for verdict in given]
    yield TableBlock([VERDICT_COLUMN, "Meaning"], meanings)


def first_page(results: Results) -> Iterator[Block]:
    """Yield the blocks of `report.md`: each paper's main points, verdict counts, and the run."""
    problems, run = run_faults(results), results.run
    warning = f"This run had {plural(len(problems), 'fault')} of its own, listed at the end."
    yield HeadingBlock(1, TITLE)
    yield Paragraph(" ".join(caveats(results)), lead=warning if problems else "")
    for paper in results.specs:
        yield from _paper_section(results, paper)
    yield from _verdict_tables(results)
    yield HeadingBlock(2, "This run")
    versions = ", ".join(map(" ".join, run.versions.items()))
    yield Paragraph(
        f"The profile was {run.profile}, the master seed {run.seed} and the backend {run.backend}.",
        tail="; ".join(filter(None, [run.hardware, versions])),
    )
    if problems:
        yield HeadingBlock(2, "Faults of this run")
        yield Paragraph("These say nothing about the papers.")
        yield ListBlock([Paragraph(line) for line in problems])
