"""What a reader should know of a paper: one entry for each cause, the weightiest first.

The first page: for each paper, what can go into a referee report as it is.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from hipot.records import INDIRECT, Evidence
from hipot.report.blocks import Block, HeadingBlock, Link, ListBlock, Paragraph, TableBlock
from hipot.report.digest import (
    EVIDENCE_LABELS,
    all_clear,
    caveats,
    coverage_text,
    implementation_tally,
    joined,
    outcomes,
    plural,
    run_faults,
    single_outcome,
    tally,
    verdict_counts,
    verdicts_on_paper,
)
from hipot.report.wording import distinct_texts, example, remarks_after_example, with_full_stop
from hipot.results import VERDICTS, Graded, GradedFinding, Paper, Results, Verdict

_WRONG = ("fails", "misprint")
_MOST_NAMED = 3


class EntryWeight(IntEnum):
    """What an entry means for the paper's conclusions. The spec says what is a headline."""

    HEADLINE = auto()
    HEADLINE_ON_OTHER_DATA = auto()
    FAILS = auto()
    MISPRINT = auto()
    MINOR = auto()
    SHORTENED = auto()


@dataclass(frozen=True)
class ReportEntry:
    weight: EntryWeight
    where: str
    title: str
    text: str
    basis: str
    """What it rests on."""
    claims: Sequence[Graded] = ()
    findings: Sequence[GradedFinding] = ()
    """The one that words it, and then those that it explains."""

    @property
    def heading(self) -> str:
        return f"{self.where}: {self.title}" if self.where else self.title

    @property
    def paragraph(self) -> Paragraph:
        return Paragraph(self.text, lead=with_full_stop(self.heading), tail=self.basis)

    @property
    def finds_fault(self) -> bool:
        return any(claim.verdict in _WRONG for claim in self.claims)


def _weight(item: Graded | GradedFinding) -> EntryWeight:
    if isinstance(item, GradedFinding) and item.shortened:
        return EntryWeight.SHORTENED
    if item.headline:
        return (
            EntryWeight.HEADLINE_ON_OTHER_DATA
            if item.evidence in INDIRECT
            else EntryWeight.HEADLINE
        )
    by_verdict = {"fails": EntryWeight.FAILS, "misprint": EntryWeight.MISPRINT}
    return (
        by_verdict.get(item.verdict, EntryWeight.MINOR)
        if isinstance(item, Graded)
        else EntryWeight.MINOR
    )


def basis(
    evidence: Iterable[Evidence], *, shortened: bool = False, assumptions: Sequence[str] = ()
) -> str:
    """Return a sentence on what an entry rests on."""
    kinds = dict.fromkeys("printed" if kind == "property" else kind for kind in evidence)
    paper = "the paper alone" if len(kinds) == 1 else "the paper"
    sources = joined(paper if kind == "printed" else EVIDENCE_LABELS[kind] for kind in kinds)
    run = "a shortened run on " if shortened else ""
    assumed = f", with assumptions on {first_few(assumptions)}" if assumptions else ""
    return f"From {run}{sources}{assumed}."


def first_few(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    return joined([*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else names)


def _place(claims: Sequence[Graded]) -> str:
    pages = distinct_texts(str(claim.page) for claim in claims if claim.page)
    on = f", page{'s' * (len(pages) > 1)} {first_few(pages)}" if pages else ""
    return first_few(distinct_texts(claim.where for claim in claims)) + on


def quotation(claim: Graded) -> str:
    return claim.quote and with_full_stop(f'The paper says: "{claim.quote.strip()}"')


def _what_was_checked(claims: Sequence[Graded], examples: int) -> Iterator[str]:
    """Each different statement, with so many of its gravest cells."""
    alike: dict[str, list[Graded]] = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: VERDICTS.index(claim.verdict)):
        alike[claim.says].append(claim)
    for says, cells in list(alike.items())[:_MOST_NAMED]:
        yield quotation(cells[0])
        yield (
            says
            and f"{'Checked' if cells[0].verdict in _WRONG else 'Claim'}: {with_full_stop(says)}"
        )
        yield from map(example, cells[:examples])


def _of_faults(claims: Sequence[Graded], cells: Sequence[Graded], equation: bool) -> ReportEntry:
    """`cells` are all those of the same statements, whatever their verdict."""
    first, notes = (
        claims[0],
        distinct_texts(with_full_stop(claim.note) for claim in claims)[:_MOST_NAMED],
    )
    misprint = all(claim.verdict == "misprint" for claim in claims)
    if misprint and notes:  # The note tells what was meant, which the values of the check do not.
        parts = [*([] if equation else _what_was_checked(claims, 0)), *notes]
    else:
        # One example stands for cells with a known cause. Others may each have their own.
        examples = 0 if equation else 1 if notes or first.shared_cause else _MOST_NAMED
        parts = [*_what_was_checked(claims, examples)]
        parts += [*distinct_texts(claim.cause for claim in claims)[:_MOST_NAMED], *notes]
        parts += remarks_after_example(first) if len(claims) == 1 else []
    if misprint:
        title = "Misprint"
    elif len(cells) == 1:
        title = "The equation fails" if equation else "A check fails"
    elif any(claim.verdict == "misprint" for claim in claims):
        title = f"Of {plural(len(cells), 'check')}, {outcomes(claims)}"
    else:
        title = f"{len(claims)} of {plural(len(cells), 'check')} fail{'s' * (len(claims) == 1)}"
    assumed = distinct_texts(name for claim in claims for name in claim.assumptions)
    rests = basis((claim.evidence for claim in claims), assumptions=assumed)
    weight = min(map(_weight, claims))
    return ReportEntry(
        weight, _place(claims), title, " ".join(distinct_texts(parts)), rests, claims
    )


def _of_outcomes(cells: Sequence[Graded], equation: bool) -> ReportEntry:
    """How a claim came out that is not shown to be wrong."""
    first = min(cells, key=lambda claim: VERDICTS.index(claim.verdict))
    parts = [*_what_was_checked(cells, int(first.computed is not None and not equation))]
    parts += [*remarks_after_example(first), with_full_stop(first.note)]
    if all(claim.verdict == "untestable" for claim in cells):
        title = "Cannot be tested"
    elif all(claim.verdict == "tie" for claim in cells):
        title = "Our re-run does not settle it"
    elif missed := sum(claim.verdict == "unmatched" for claim in cells):
        title = "Our re-run gives another result"
        title += f" in {missed} of {len(cells)} checks" * (len(cells) > 1)
    elif len(cells) == 1:
        title = single_outcome(first.verdict)
    else:
        title = f"Of {plural(len(cells), 'check')}, {outcomes(cells)}"
    rests = basis(claim.evidence for claim in cells)
    return ReportEntry(
        min(map(_weight, cells)),
        _place(cells),
        title,
        " ".join(distinct_texts(parts)),
        rests,
        cells,
    )


def statement_of(claim: Graded, paper: Paper) -> Hashable:
    """A draft makes a claim of each cell that it cannot reach by a loop over rows."""
    return (claim.where, claim.says) if paper.reading else claim.claim


def _by_cause(wrong: Sequence[Graded], paper: Paper) -> list[list[Graded]]:
    """Faults belong together if they share a statement, a computed cause, a note or a cell."""
    parent = list(range(len(wrong)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = index = parent[parent[index]]
        return index

    first_with: dict[Hashable, int] = {}
    for index, claim in enumerate(wrong):
        # In a draft, a cell's name may be no more than its row, which many tables' checks share.
        cell = claim.cell and not paper.reading and (claim.where, claim.cell)
        for key in enumerate((statement_of(claim, paper), claim.shared_cause, claim.note, cell)):
            if key[1]:
                parent[root(index)] = root(first_with.setdefault(key, index))
    groups = defaultdict(list)
    for index, claim in enumerate(wrong):
        groups[root(index)].append(claim)
    return list(groups.values())


def _named(claims: Sequence[Graded], ids: Collection[str]) -> list[Graded]:
    starts = tuple(f"{name}/" for name in ids)
    return [c for c in claims if f"{c.id}/".startswith(starts) and c.verdict != "not-run"]


def _of_findings(findings: Sequence[GradedFinding], claims: Sequence[Graded]) -> list[ReportEntry]:
    """A finding that a shortened run gave speaks for nothing else."""
    named = {name for one in findings if not one.shortened for name in one.explains}
    taken: set[str] = set()
    entries = {}
    for finding in sorted(findings, key=lambda one: one.id in named):
        if finding.id in taken:
            continue
        ids = () if finding.shortened else finding.explains
        own = [finding, *(one for one in findings if one.id in ids and one.id not in taken)]
        taken |= {one.id for one in own}
        cells = _named(claims, ids)
        # A cell that holds is no reason to put a finding first.
        weight = min([*map(_weight, own), *(_weight(c) for c in cells if c.verdict in _WRONG)])
        evidence = [*(one.evidence for one in own if one.evidence == "printed"), finding.evidence]
        rests = basis(evidence, shortened=finding.shortened)
        title, where = finding.title.rstrip("."), finding.where
        entries[finding.id] = ReportEntry(weight, where, title, finding.summary, rests, cells, own)
    return [entries[finding.id] for finding in findings if finding.id in entries]


def _is_notable(cells: Sequence[Graded]) -> bool:
    """A miss in a re-run is; and of a headline claim, its re-run, or that it cannot be tested."""
    verdicts = {claim.verdict for claim in cells}
    if not cells[0].headline:
        return bool(verdicts & {"unmatched", "differs"})
    return cells[0].evidence != "printed" or verdicts == {"untestable"}


def entries_of(results: Results, paper: Paper) -> list[ReportEntry]:
    claims = verdicts_on_paper(results, paper.id)
    found = _of_findings([one for one in results.findings if one.spec == paper.id], claims)
    explained = {claim.id for entry in found for claim in entry.claims}
    equations = {equation.name for equation in paper.equations}
    statements: dict[Hashable, list[Graded]] = defaultdict(list)
    for claim in claims:
        if claim.verdict != "not-run":
            statements[statement_of(claim, paper)].append(claim)
    wrong = [claim for claim in claims if claim.verdict in _WRONG and claim.id not in explained]
    faults = []
    for group in _by_cause(wrong, paper):
        keys = dict.fromkeys(statement_of(claim, paper) for claim in group)
        cells = [cell for key in keys for cell in statements[key]]
        faults.append(_of_faults(group, cells, group[0].claim in equations))
    others = [
        _of_outcomes(cells, cells[0].claim in equations)
        for cells in statements.values()
        if _is_notable(cells) and not any(c.verdict in _WRONG or c.id in explained for c in cells)
    ]
    faults.sort(key=lambda entry: all(claim.verdict == "misprint" for claim in entry.claims))
    # Other data says little, so what it says of the paper's own claims comes before our findings.
    claimed = [entry for entry in others if entry.weight == EntryWeight.HEADLINE_ON_OTHER_DATA]
    others = [entry for entry in others if entry.weight != EntryWeight.HEADLINE_ON_OTHER_DATA]
    return sorted([*claimed, *found, *faults, *others], key=lambda entry: entry.weight)


MOST_WORDS = 250
"""For one paper, from its heading to its link."""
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


def words(*parts: object) -> int:
    return sum(len(str(part).split()) for part in parts)


def clipped(text: str, most: int) -> str:
    return text if words(text) <= most else " ".join(text.split()[:most]) + "…"


def further_points(rest: Sequence[ReportEntry]) -> str:
    """Names the place of whatever else is wrong, so that the limit on words hides no fault."""
    places = distinct_texts(clipped(entry.where, 6) for entry in rest if entry.finds_fault)
    faulty = f", with faults in {first_few(places, 5)}" if places else ""
    return f"The full page has {plural(len(rest), 'further point')}{faulty}." if rest else ""


def _fitted(found: Sequence[ReportEntry], room: int) -> tuple[list[Paragraph], str]:
    """Whole entries, in their order. To cut one short could drop the condition that it holds on."""
    shown: list[Paragraph] = []
    for count, entry in enumerate(found, 1):
        numbered = words(*shown, entry.paragraph) + count
        if (
            entry.weight > EntryWeight.MINOR
            or numbered + words(further_points(found[count:])) > room
        ):
            break
        shown.append(entry.paragraph)
    if found and not shown and found[0].weight <= EntryWeight.MINOR:
        lead = clipped(found[0].paragraph.lead, 30)
        shown = [Paragraph("It is too long for this page.", lead, clipped(found[0].basis, 12))]
    return shown, further_points(found[len(shown) :])


def section(results: Results, paper: Paper) -> list[Block]:
    found, title = entries_of(results, paper), clipped(paper.title, 30)
    closing = [tally(verdicts_on_paper(results, paper.id)), clipped(coverage_text(paper), 90)]
    if not any(entry.finds_fault for entry in found):
        closing.insert(0, all_clear(results, paper))
    # The marks of a heading and its number, if it needs one, are words to a word counter.
    shown, rest = _fitted(found, MOST_WORDS - words(title, *closing, _LINK) - 2)
    return [
        HeadingBlock(2, title),
        ListBlock(shown, numbered=True),
        Paragraph(" ".join(filter(None, [*closing, rest]))),
        Link(_LINK, paper.id),
    ]


def _verdicts(results: Results) -> Iterator[Block]:
    found = {
        paper.id: verdict_counts(verdicts_on_paper(results, paper.id)) for paper in results.specs
    }
    given = verdict_counts(claim for claim in results.claims if claim.subject == "paper")
    rows = [[spec, *(own.get(verdict, 0) for verdict in given)] for spec, own in found.items()]
    yield HeadingBlock(2, "Verdicts on the papers")
    yield TableBlock(["Spec", *given], rows)
    yield Paragraph(implementation_tally(results.claims))
    yield TableBlock(["Verdict", "Meaning"], [[verdict, _MEANINGS[verdict]] for verdict in given])


def first_page(results: Results) -> Iterator[Block]:
    problems, run = run_faults(results), results.run
    warning = f"This run had {plural(len(problems), 'fault')} of its own, listed at the end."
    yield HeadingBlock(1, TITLE)
    yield Paragraph(" ".join(caveats(results)), lead=warning if problems else "")
    for paper in results.specs:
        yield from section(results, paper)
    yield from _verdicts(results)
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
