"""What a reader should know of a paper: one entry for each cause, the weightiest first."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from hipot.records import INDIRECT, Evidence
from hipot.report.blocks import Paragraph
from hipot.report.digest import ON_WHAT, joined, on_paper, outcomes, plural, single_outcome
from hipot.report.wording import example, once, remarks_after_example, sentence
from hipot.results import VERDICTS, Found, Graded, Paper, Results

_WRONG = ("fails", "misprint")
_MOST_NAMED = 3


class Weight(IntEnum):
    """What an entry means for the paper's conclusions. The spec says what is a headline."""

    HEADLINE = auto()
    HEADLINE_ON_OTHER_DATA = auto()
    FAILS = auto()
    MISPRINT = auto()
    MINOR = auto()
    SHORTENED = auto()


@dataclass(frozen=True)
class Entry:
    weight: Weight
    where: str
    title: str
    text: str
    basis: str
    """What it rests on."""
    claims: Sequence[Graded] = ()
    findings: Sequence[Found] = ()
    """The one that words it, and then those that it explains."""

    @property
    def heading(self) -> str:
        return f"{self.where}: {self.title}" if self.where else self.title

    @property
    def paragraph(self) -> Paragraph:
        return Paragraph(self.text, lead=sentence(self.heading), tail=self.basis)

    @property
    def finds_fault(self) -> bool:
        return any(claim.verdict in _WRONG for claim in self.claims)


def _weight(item: Graded | Found) -> Weight:
    if isinstance(item, Found) and item.shortened:
        return Weight.SHORTENED
    if item.headline:
        return Weight.HEADLINE_ON_OTHER_DATA if item.evidence in INDIRECT else Weight.HEADLINE
    by_verdict = {"fails": Weight.FAILS, "misprint": Weight.MISPRINT}
    return by_verdict.get(item.verdict, Weight.MINOR) if isinstance(item, Graded) else Weight.MINOR


def basis(
    evidence: Iterable[Evidence], *, shortened: bool = False, assumptions: Sequence[str] = ()
) -> str:
    """Return a sentence on what an entry rests on."""
    kinds = dict.fromkeys("printed" if kind == "property" else kind for kind in evidence)
    paper = "the paper alone" if len(kinds) == 1 else "the paper"
    sources = joined(paper if kind == "printed" else ON_WHAT[kind] for kind in kinds)
    run = "a shortened run on " if shortened else ""
    assumed = f", with assumptions on {some(assumptions)}" if assumptions else ""
    return f"From {run}{sources}{assumed}."


def some(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    return joined([*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else names)


def _place(claims: Sequence[Graded]) -> str:
    pages = once(str(claim.page) for claim in claims if claim.page)
    on = f", page{'s' * (len(pages) > 1)} {some(pages)}" if pages else ""
    return some(once(claim.where for claim in claims)) + on


def quotation(claim: Graded) -> str:
    return claim.quote and sentence(f'The paper says: "{claim.quote.strip()}"')


def _what_was_checked(claims: Sequence[Graded], examples: int) -> Iterator[str]:
    """Each different statement, with so many of its gravest cells."""
    alike: dict[str, list[Graded]] = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: VERDICTS.index(claim.verdict)):
        alike[claim.says].append(claim)
    for says, cells in list(alike.items())[:_MOST_NAMED]:
        yield quotation(cells[0])
        yield says and f"{'Checked' if cells[0].verdict in _WRONG else 'Claim'}: {sentence(says)}"
        yield from map(example, cells[:examples])


def _of_faults(claims: Sequence[Graded], cells: Sequence[Graded], equation: bool) -> Entry:
    """`cells` are all those of the same statements, whatever their verdict."""
    first, notes = claims[0], once(sentence(claim.note) for claim in claims)[:_MOST_NAMED]
    misprint = all(claim.verdict == "misprint" for claim in claims)
    if misprint and notes:  # The note tells what was meant, which the values of the check do not.
        parts = [*([] if equation else _what_was_checked(claims, 0)), *notes]
    else:
        # One example stands for cells with a known cause. Others may each have their own.
        examples = 0 if equation else 1 if notes or first.shared_cause else _MOST_NAMED
        parts = [*_what_was_checked(claims, examples)]
        parts += [*once(claim.cause for claim in claims)[:_MOST_NAMED], *notes]
        parts += remarks_after_example(first) if len(claims) == 1 else []
    if misprint:
        title = "Misprint"
    elif len(cells) == 1:
        title = "The equation fails" if equation else "A check fails"
    elif any(claim.verdict == "misprint" for claim in claims):
        title = f"Of {plural(len(cells), 'check')}, {outcomes(claims)}"
    else:
        title = f"{len(claims)} of {plural(len(cells), 'check')} fail{'s' * (len(claims) == 1)}"
    assumed = once(name for claim in claims for name in claim.assumptions)
    rests = basis((claim.evidence for claim in claims), assumptions=assumed)
    weight = min(map(_weight, claims))
    return Entry(weight, _place(claims), title, " ".join(once(parts)), rests, claims)


def _of_outcomes(cells: Sequence[Graded], equation: bool) -> Entry:
    """How a claim came out that is not shown to be wrong."""
    first = min(cells, key=lambda claim: VERDICTS.index(claim.verdict))
    parts = [*_what_was_checked(cells, int(first.computed is not None and not equation))]
    parts += [*remarks_after_example(first), sentence(first.note)]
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
    return Entry(
        min(map(_weight, cells)), _place(cells), title, " ".join(once(parts)), rests, cells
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


def _of_findings(findings: Sequence[Found], claims: Sequence[Graded]) -> list[Entry]:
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
        entries[finding.id] = Entry(weight, where, title, finding.summary, rests, cells, own)
    return [entries[finding.id] for finding in findings if finding.id in entries]


def _is_notable(cells: Sequence[Graded]) -> bool:
    """A miss in a re-run is; and of a headline claim, its re-run, or that it cannot be tested."""
    verdicts = {claim.verdict for claim in cells}
    if not cells[0].headline:
        return bool(verdicts & {"unmatched", "differs"})
    return cells[0].evidence != "printed" or verdicts == {"untestable"}


def entries_of(results: Results, paper: Paper) -> list[Entry]:
    claims = on_paper(results, paper.id)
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
    claimed = [entry for entry in others if entry.weight == Weight.HEADLINE_ON_OTHER_DATA]
    others = [entry for entry in others if entry.weight != Weight.HEADLINE_ON_OTHER_DATA]
    return sorted([*claimed, *found, *faults, *others], key=lambda entry: entry.weight)
