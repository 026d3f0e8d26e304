"""Numbers, counts and notices in plain words. The pages and the terminal share them.

What was read of a paper's file, so that silence is not taken for a pass.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from hipot.records import Evidence
from hipot.report.blocks import Block, HeadingBlock, Paragraph, TableBlock
from hipot.results import VERDICTS, Graded, Paper, Results, TableRead, Verdict

EVIDENCE_LABELS: dict[Evidence, str] = {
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


def number_text(value: float | str | None, like: str | None = None) -> str:
    """A computed value, to as many decimals as the printed one and at least three digits."""
    if not isinstance(value, float | int):
        return value or ""
    if value == round(value) and abs(value) < 1e9:
        return f"{value:.0f}"
    if not 1e-3 <= abs(value) < 1e9 or not like or "e" in like.lower():
        return f"{value:.5g}" if abs(value) >= 1e-3 else f"{value:.3g}"
    decimals = sum(map(str.isdigit, like.partition(".")[2]))
    return f"{value:.{min(12, max(decimals, 2 - math.floor(math.log10(abs(value)))))}f}"


def interval_text(ends: tuple[float, float] | None) -> str:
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


def verdict_counts(claims: Iterable[Graded]) -> dict[Verdict, int]:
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
    return joined(_so_many(*pair) for pair in verdict_counts(claims).items())


def verdicts_on_paper(results: Results, spec: str) -> list[Graded]:
    """The verdicts on a paper, without the checks of an implementation."""
    return [claim for claim in results.claims if claim.spec == spec and claim.subject == "paper"]


def tally(claims: Sequence[Graded]) -> str:
    """How the checks that ran came out."""
    found = verdict_counts(claim for claim in claims if claim.verdict != "not-run")
    parts = [_so_many(verdict, found[verdict]) for verdict in _DECISIVE if verdict in found]
    if rest := sum(count for verdict, count in found.items() if verdict not in _DECISIVE):
        parts.append(f"{rest:,} {'settles' if rest == 1 else 'settle'} nothing")
    return f"Of {plural(sum(found.values()), 'check')}, {joined(parts)}." if parts else ""


def implementation_tally(claims: Iterable[Graded]) -> str:
    ran = [c for c in claims if c.subject == "implementation" and c.verdict != "not-run"]
    return f"Checks of the implementation are counted apart: {outcomes(ran)}." if ran else ""


def run_faults(results: Results) -> list[str]:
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


def _share(checked: int, numbers: int) -> str:
    return f"{100 * checked // numbers}%" if numbers else ""


def _beaten(own: TableRead) -> str:
    beaten = sum(row.beaten for row in own.baselines)
    count = sum(len(row.printed) for row in own.baselines)
    said = f"A naive forecast beats {beaten} of the {count} errors on ETT in {own.where}."
    return said if beaten else ""


def _baselines(own: TableRead) -> Iterator[Block]:
    yield HeadingBlock(3, f"{own.where} beside naive forecasts")
    yield Paragraph(
        "These are errors under the standard protocol: 12, 4 and 4 months, in units of the "
        "training span's deviation. They compare only if the paper followed it, and are no verdict."
    )
    columns = ["Data", "Forecasts", "Horizon", "Error", "Best printed", "Last value"]
    rows = (
        [
            row.dataset,
            "Oil temperature" if row.univariate else "All columns",
            row.horizon,
            row.metric.upper(),
            min(row.printed),
            f"{row.repeat_last_value:.3f}",
            f"{row.same_time_yesterday:.3f}",
            f"{row.beaten} of {len(row.printed)}",
        ]
        for row in own.baselines
    )
    yield TableBlock([*columns, "Same time yesterday", "Printed errors above the better"], [*rows])


def coverage_text(paper: Paper) -> str:
    """How much was checked, in a sentence or two; nothing for a spec that was written."""
    if (reading := paper.reading) is None:
        return ""
    checked, numbers = (
        sum(getattr(t, key) for t in reading.tables) for key in ("checked", "numbers")
    )
    count = len({own.where for own in reading.tables})
    tables = f"{count} table{'s' * (count != 1)}"
    said = f"Checked {checked:,} of {numbers:,} numbers ({_share(checked, numbers)}) in {tables}"
    said = said if numbers else f"Found {tables}, with no numbers to check"
    said += f", and {reading.statements} in the text." if reading.statements else "."
    unsure = dict.fromkeys(own.where for own in reading.tables if own.doubt)
    doubts = [f"Not graded, for an unsure reading: {', '.join(unsure)}."] if unsure else []
    return " ".join([said, *doubts, *reading.remarks, *filter(None, map(_beaten, reading.tables))])


def all_clear(results: Results, paper: Paper) -> str:
    reading = paper.reading
    if reading and not (reading.statements or any(own.checked for own in reading.tables)):
        return "No check applies to this paper's numbers, so nothing is known of them."
    if not any(
        claim.verdict in ("holds", "near") for claim in verdicts_on_paper(results, paper.id)
    ):
        return "No check came to a decision, so nothing is known of this paper's claims."
    return "Nothing that was checked fails."


def _row(own: TableRead) -> list[object]:
    remark = " ".join(filter(None, [own.doubt and f"Not graded. {own.doubt}", own.remark]))
    share = _share(own.checked, own.numbers)
    return [own.where, own.page, own.caption[:80], own.numbers, own.checked, share, remark]


def tables_read(paper: Paper) -> Iterator[Block]:
    if paper.reading and paper.reading.tables:
        columns = ["Table", "Page", "Caption", "Numbers", "Checked", "Share", "Remark"]
        yield TableBlock(columns, [*map(_row, paper.reading.tables)])
        for own in (own for own in paper.reading.tables if own.cells):
            yield HeadingBlock(3, f"{own.where}, as it was read")
            yield TableBlock(own.cells[0], own.cells[1:])


def beside_baselines(paper: Paper) -> Iterator[Block]:
    scored = [own for own in (paper.reading.tables if paper.reading else ()) if own.baselines]
    for own in scored:
        yield from _baselines(own)
