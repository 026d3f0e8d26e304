"""Numbers, counts and notices in plain words. The pages and the terminal share them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from hipot.records import Evidence
from hipot.results import VERDICTS, Graded, Results, Verdict

ON_WHAT: dict[Evidence, str] = {
    "printed": "printed numbers",
    "property": "property test",
    "paper-data": "the paper's data",
    "other-data": "other data",
    "simulated": "simulated data",
}
_VERBS: dict[Verdict, tuple[str, str]] = {
    "fails": ("fails", "fail"),
    "misprint": ("finds a misprint", "find misprints"),
    "near": ("is near", "are near"),
    "unmatched": ("is unmatched", "are unmatched"),
    "differs": ("differs", "differ"),
    "tie": ("is a tie", "are ties"),
    "untestable": ("is untestable", "are untestable"),
    "holds": ("holds", "hold"),
    "agrees": ("agrees", "agree"),
    "not-run": ("was not run", "were not run"),
}
_DECISIVE: tuple[Verdict, ...] = ("holds", "near", "misprint", "fails")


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


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def joined(parts: Iterable[str], conjunction: str = "and") -> str:
    *others, last = [*parts] or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def counts(claims: Iterable[Graded]) -> dict[Verdict, int]:
    """Of the verdicts that occur, in the order in which a reader should see them."""
    found = Counter(claim.verdict for claim in claims)
    return {verdict: found[verdict] for verdict in VERDICTS if found[verdict]}


def _so_many(verdict: Verdict, count: int) -> str:
    return f"{count:,} {_VERBS[verdict][count != 1]}"


def single_outcome(verdict: Verdict) -> str:
    """Return a clause on one check, such as "Our check is near"."""
    return f"Our check {_VERBS[verdict][0]}"


def outcomes(claims: Iterable[Graded]) -> str:
    """Such as "2 fail and 1 is near"."""
    return joined(_so_many(*pair) for pair in counts(claims).items())


def on_paper(results: Results, spec: str) -> list[Graded]:
    """The verdicts on a paper, without the checks of an implementation."""
    return [claim for claim in results.claims if claim.spec == spec and claim.subject == "paper"]


def tally(claims: Sequence[Graded]) -> str:
    """How the checks that ran came out."""
    found = counts(claim for claim in claims if claim.verdict != "not-run")
    parts = [_so_many(verdict, found[verdict]) for verdict in _DECISIVE if verdict in found]
    if rest := sum(count for verdict, count in found.items() if verdict not in _DECISIVE):
        parts.append(f"{rest:,} {'settles' if rest == 1 else 'settle'} nothing")
    return f"Of {plural(sum(found.values()), 'check')}, {joined(parts)}." if parts else ""


def own_checks(claims: Iterable[Graded]) -> str:
    ran = [c for c in claims if c.subject == "implementation" and c.verdict != "not-run"]
    return f"Checks of the implementation are counted apart: {outcomes(ran)}." if ran else ""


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
            "refute a paper."
        )
    if left := sum(c.verdict == "not-run" and c.subject == "paper" for c in results.claims):
        cause = "Missing data or scores" if run.profile == "paper" else f"The {run.profile} profile"
        lines.append(f"{cause} left {plural(left, 'check')} of the claims not run.")
    if run.overrides:
        changed = ", ".join(f"{name}={value}" for name, value in run.overrides.items())
        lines.append(f"Assumptions overridden: {changed}.")
    if run.only:
        lines.append(f"Limited to claims that match {', '.join(run.only)}.")
    return lines
