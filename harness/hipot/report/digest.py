"""What matters in the results, in plain words. The pages and the terminal share it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hipot.records import INDIRECT, Evidence
from hipot.results import VERDICTS, Graded, Results, Verdict

ON_WHAT: dict[Evidence, str] = {
    "printed": "printed numbers",
    "property": "property test",
    "paper-data": "the paper's data",
    "other-data": "other data",
    "simulated": "simulated data",
}
_HEADINGS: dict[Verdict, str] = {
    "fails": "Fails",
    "misprint": "Misprint",
    "unmatched": "Unmatched",
    "differs": "Differs",
    "tie": "Tie",
    "untestable": "Untestable",
    "holds": "Holds",
}


@dataclass(frozen=True)
class Point:
    """One thing that a reader should know."""

    heading: str
    body: str
    headline: bool
    evidence: Evidence


def figure(value: float | str | None, like: str | None = None) -> str:
    """A computed value, to as many decimals as the printed one and at least three digits."""
    if not isinstance(value, float | int):
        return value or ""
    if value == round(value) and abs(value) < 1e9:
        return f"{value:.0f}"
    if not 1e-3 <= abs(value) < 1e9 or not like or "e" in like.lower():
        return f"{value:.5g}" if abs(value) >= 1e-3 else f"{value:.3g}"
    decimals = sum(map(str.isdigit, like.partition(".")[2]))
    return f"{value:.{min(12, max(decimals, 2 - math.floor(math.log10(abs(value)))))}f}"


def span(ends: tuple[float, float] | None) -> str:
    if ends is None or math.isclose(*ends, rel_tol=1e-11):
        return ""
    size = max(abs(ends[0]), abs(ends[1]))
    digits = min(12, 1 + max(1, math.ceil(math.log10(size / abs(ends[1] - ends[0])))))
    return " to ".join(
        f"{end:.{max(digits, len(f'{size:.0f}') if size < 1e7 else 0)}g}" for end in ends
    )


def counts(claims: Iterable[Graded]) -> dict[Verdict, int]:
    found = Counter(claim.verdict for claim in claims)
    return {verdict: found[verdict] for verdict in VERDICTS}


def count_table(results: Results) -> tuple[list[str], list[list[object]]]:
    """Verdicts on the papers alone: `own_checks` counts the tests of our code."""
    on_papers = [claim for claim in results.claims if claim.subject == "paper"]
    rows: list[list[object]] = [
        [paper.id, *counts(c for c in on_papers if c.spec == paper.id).values()]
        for paper in results.specs
    ]
    return ["Spec", *VERDICTS], rows


def own_checks(results: Results) -> str:
    found = counts(claim for claim in results.claims if claim.subject == "implementation")
    listed = ", ".join(f"{verdict} {count}" for verdict, count in found.items() if count)
    return listed and f"Checks of the implementation, counted apart: {listed}."


def _example(claim: Graded) -> str:
    if claim.printed is None or claim.computed is None:
        return claim.detail
    found = figure(claim.computed, claim.printed)
    if isinstance(claim.computed, str) or claim.printed_interval is None:
        values = f"expected {claim.printed}, found {found}."
    else:
        values = f"printed {claim.printed}, computed {found}."
    opening = f"{claim.cell}: {values}" if claim.cell else values
    telling = claim.verdict == "untestable" or claim.tie
    return f"{opening[0].upper()}{opening[1:]} {claim.detail if telling else ''}"


def _point(group: Sequence[Graded], siblings: Counter[str]) -> Point:
    first = min(group, key=lambda claim: claim.tie)
    heading = f"{_HEADINGS[first.verdict]}, {' and '.join(dict.fromkeys(c.where for c in group))}"
    heading += f", page {first.page}" if first.page else ""
    if first.evidence in INDIRECT:
        heading += f", on {ON_WHAT[first.evidence]}"
    if len(group) > 1:
        total = sum(siblings[name] for name in {claim.claim for claim in group})
        heading += f" ({len(group)} of {total})"
    if first.verdict == "misprint":
        parts = [first.note or first.detail]
    else:
        tested = " ".join(dict.fromkeys(claim.says for claim in group))
        parts = [tested and f"Claim: {tested}", _example(first), first.cause or "", first.note]
    body = " ".join(" ".join(parts).split())
    return Point(heading, body, any(claim.headline for claim in group), first.evidence)


def _elsewhere(claims: Sequence[Graded]) -> Point:
    """All outcomes on other data as one point, since none of them decides anything."""
    found = counts(claims)
    places = dict.fromkeys(claim.where for claim in claims if claim.verdict == "differs")
    tied = f", with {found['tie']} tied" if found["tie"] else ""
    body = f"{found['agrees']} agree and {found['differs']} differ{tied}: see {', '.join(places)}."
    return Point(f"Re-runs on {ON_WHAT[claims[0].evidence]}", body, False, claims[0].evidence)


def _is_notable(claim: Graded) -> bool:
    """All that fails is; and of a headline claim, how its re-run came out and what it turns on."""
    if claim.verdict in ("fails", "misprint"):
        return True
    rerun = claim.evidence != "printed"
    if claim.verdict == "untestable":
        return claim.headline and (claim.computed is not None or not rerun)
    return claim.headline and rerun and claim.verdict in ("holds", "unmatched", "differs", "tie")


def points(results: Results, spec: str) -> list[Point]:
    """Headlines first, direct evidence before indirect, and one point for each cause."""
    found = []
    for finding in (finding for finding in results.findings if finding.spec == spec):
        basis = [ON_WHAT[finding.evidence], *(["shortened run"] if finding.shortened else [])]
        heading = f"{finding.title.rstrip('.')} ({', '.join(basis)})"
        found.append(Point(heading, finding.summary, finding.headline, finding.evidence))
    own = [claim for claim in results.claims if claim.spec == spec and claim.subject == "paper"]
    groups: dict[tuple[Verdict, str], list[Graded]] = defaultdict(list)
    for claim in own:
        if _is_notable(claim):
            groups[claim.verdict, claim.cause or claim.claim].append(claim)
    siblings = Counter(claim.claim for claim in own)
    ranked = sorted(groups.items(), key=lambda item: VERDICTS.index(item[0][0]))
    found += [_point(group, siblings) for _, group in ranked]
    if any(claim.verdict == "differs" for claim in own):
        compared = (c for c in own if c.verdict in ("agrees", "differs", "tie"))
        found.append(_elsewhere([c for c in compared if c.evidence in INDIRECT]))
    return sorted(found, key=lambda point: (not point.headline, point.evidence in INDIRECT))


def faults(results: Results) -> list[str]:
    """What is wrong with this run or with an implementation, rather than with a paper."""
    lines = [f"Error of the run: {error}" for error in results.errors]
    lines += [f"Not read: {refusal}" for refusal in results.unread]
    lines += [f"Implementation check failed: {c.name}: {c.detail}" for c in results.broken]
    return lines + [
        f"Verdict changed: {c.name} was recorded as {c.old} and is now {c.new or 'gone'}."
        for c in results.changes
    ]


def caveats(results: Results) -> list[str]:
    """What the reader must know about the run before any figure."""
    run, lines = results.run, []
    simulated = [p.id for p in results.specs if any(s.evidence == "simulated" for s in p.sources)]
    if results.graded_in_format == 1:
        lines.append("These verdicts were given by the rules of hipot 0.1, which were looser.")
    elif any(one.scores_format == 1 for paper in results.specs for one in paper.experiments):
        lines.append(
            "These are scores stored by hipot 0.1. Their settings and models are the spec's, but "
            "the printed tables that their experiments read could not be checked."
        )
    if simulated:
        lines.append(
            f"Re-runs of {', '.join(simulated)} use simulated data, which can neither confirm nor "
            "refute a paper. Real data comes from hipot fetch or --data."
        )
    if run.profile != "paper" and any(claim.verdict == "not-run" for claim in results.claims):
        lines.append(
            f"This is the {run.profile} profile; the paper profile runs everything in full."
        )
    if run.overrides:
        changed = ", ".join(f"{name}={value}" for name, value in run.overrides.items())
        lines.append(f"Assumptions overridden: {changed}.")
    if run.only:
        lines.append(f"Limited to claims that match {', '.join(run.only)}.")
    return lines
