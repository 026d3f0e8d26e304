"""The first page: for each paper, what can go into a referee report as it is."""

from collections.abc import Iterator, Sequence

from hipot.report.blocks import Block, Heading, Items, Link, Paragraph, Table
from hipot.report.digest import caveats, counts, faults, on_paper, own_checks, plural, tally
from hipot.report.entries import Entry, Weight, entries_of, some
from hipot.report.reading import all_clear, extent
from hipot.report.wording import once
from hipot.results import Paper, Results, Verdict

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


def further(rest: Sequence[Entry]) -> str:
    """Names the place of whatever else is wrong, so that the limit on words hides no fault."""
    places = once(clipped(entry.where, 6) for entry in rest if entry.finds_fault)
    faulty = f", with faults in {some(places, 5)}" if places else ""
    return f"The full page has {plural(len(rest), 'further point')}{faulty}." if rest else ""


def _fitted(found: Sequence[Entry], room: int) -> tuple[list[Paragraph], str]:
    """Whole entries, in their order. To cut one short could drop the condition that it holds on."""
    shown: list[Paragraph] = []
    for count, entry in enumerate(found, 1):
        numbered = words(*shown, entry.paragraph) + count
        if entry.weight > Weight.MINOR or numbered + words(further(found[count:])) > room:
            break
        shown.append(entry.paragraph)
    if found and not shown and found[0].weight <= Weight.MINOR:
        lead = clipped(found[0].paragraph.lead, 30)
        shown = [Paragraph("It is too long for this page.", lead, clipped(found[0].basis, 12))]
    return shown, further(found[len(shown) :])


def section(results: Results, paper: Paper) -> list[Block]:
    found, title = entries_of(results, paper), clipped(paper.title, 30)
    closing = [tally(on_paper(results, paper.id)), clipped(extent(paper), 90)]
    if not any(entry.finds_fault for entry in found):
        closing.insert(0, all_clear(results, paper))
    # The marks of a heading and its number, if it needs one, are words to a word counter.
    shown, rest = _fitted(found, MOST_WORDS - words(title, *closing, _LINK) - 2)
    return [
        Heading(2, title),
        Items(shown, numbered=True),
        Paragraph(" ".join(filter(None, [*closing, rest]))),
        Link(_LINK, paper.id),
    ]


def _verdicts(results: Results) -> Iterator[Block]:
    found = {paper.id: counts(on_paper(results, paper.id)) for paper in results.specs}
    given = counts(claim for claim in results.claims if claim.subject == "paper")
    rows = [[spec, *(own.get(verdict, 0) for verdict in given)] for spec, own in found.items()]
    yield Heading(2, "Verdicts on the papers")
    yield Table(["Spec", *given], rows)
    yield Paragraph(own_checks(results.claims))
    yield Table(["Verdict", "Meaning"], [[verdict, _MEANINGS[verdict]] for verdict in given])


def first_page(results: Results) -> Iterator[Block]:
    problems, run = faults(results), results.run
    warning = f"This run had {plural(len(problems), 'fault')} of its own, listed at the end."
    yield Heading(1, TITLE)
    yield Paragraph(" ".join(caveats(results)), lead=warning if problems else "")
    for paper in results.specs:
        yield from section(results, paper)
    yield from _verdicts(results)
    yield Heading(2, "This run")
    versions = ", ".join(map(" ".join, run.versions.items()))
    yield Paragraph(
        f"The profile was {run.profile}, the master seed {run.seed} and the backend {run.backend}.",
        tail="; ".join(filter(None, [run.hardware, versions])),
    )
    if problems:
        yield Heading(2, "Faults of this run")
        yield Paragraph("These say nothing about the papers.")
        yield Items([Paragraph(line) for line in problems])
