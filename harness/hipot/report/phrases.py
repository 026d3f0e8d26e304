"""Numbers, counts and notices in plain words, which the pages and the terminal share.

Besides small helpers for numbers and lists, it has the sentences on a run or a paper as a whole:
how its checks came out, what went wrong with the run, and how much of a paper's file was checked,
so that silence is not taken for a pass. `hipot.report.wording` has those on a single verdict.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from hipot.records import Evidence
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
"""What one check, and what several, are said to do under each verdict."""
_DECISIVE: tuple[Verdict, ...] = ("holds", "near", "misprint", "fails")


def number_text(value: float | str | None, like: str | None = None) -> str:
    """Return a computed value as text, with as many decimals as the printed value `like` has.

    It gets at least three significant digits, so 0.010934 beside "0.007" is "0.0109". A whole
    number has no decimals. Text is returned as it is, and None as nothing.
    """
    if not isinstance(value, float | int):
        return value or ""
    if value == round(value) and abs(value) < 1e9:
        return f"{value:.0f}"
    if not 1e-3 <= abs(value) < 1e9 or not like or "e" in like.lower():
        return f"{value:.5g}" if abs(value) >= 1e-3 else f"{value:.3g}"
    decimals = sum(map(str.isdigit, like.partition(".")[2]))
    return f"{value:.{min(12, max(decimals, 2 - math.floor(math.log10(abs(value)))))}f}"


def interval_text(ends: tuple[float, float] | None) -> str:
    """Return a range as "6.95 to 7.05", with enough digits to tell its ends apart.

    The result is empty if there is no range, or if its ends are equal.
    """
    if ends is None or math.isclose(*ends, rel_tol=1e-11):
        return ""
    size, width = max(abs(ends[0]), abs(ends[1])), abs(ends[1] - ends[0])
    digits = min(12, 1 + max(1, math.ceil(math.log10(size / width))))
    if size < 1e7:  # Such a number is written out, with no exponent.
        digits = max(digits, len(f"{size:.0f}"))
    return " to ".join(f"{end:.{digits}g}" for end in ends)


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 check" or "1,200 checks"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(parts: Iterable[str], conjunction: str = "and") -> str:
    """Return the parts as a list in English, such as "a, b and c"."""
    *others, last = [*parts] or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def with_full_stop(text: str) -> str:
    """Return the text with a full stop added, unless it is empty or already ends a sentence."""
    text = text.strip()
    return text if not text or text.rstrip('"”)')[-1:] in ".?!" else f"{text}."


def distinct_texts(parts: Iterable[str | None]) -> list[str]:
    """Return the texts in their order, without repeats and without empty ones."""
    return list(dict.fromkeys(filter(None, parts)))


def word_count(*parts: object) -> int:
    """Return the total number of words in the text of these parts."""
    return sum(len(str(part).split()) for part in parts)


def clipped(text: str, most_words: int) -> str:
    """Return the text, cut off with an ellipsis if it has more than so many words."""
    words = text.split()
    return text if len(words) <= most_words else " ".join(words[:most_words]) + "…"


def verdict_counts(verdicts: Iterable[Verdict]) -> dict[Verdict, int]:
    """Return how often each verdict occurs, the gravest first and without those that do not."""
    counts = Counter(verdicts)
    return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}


def _count_with_verb(verdict: Verdict, count: int) -> str:
    """Return a clause on so many checks with one verdict, such as "1 fails" or "3 are near"."""
    of_one, of_several = _VERBS[verdict]
    return f"{count:,} {of_one if count == 1 else of_several}"


def single_outcome(verdict: Verdict) -> str:
    """Return a clause on one check, such as "Our check is near"."""
    return f"Our check {_VERBS[verdict][0]}"


def outcomes(claims: Iterable[Graded]) -> str:
    """Return a clause that counts these checks by verdict, such as "2 fail and 1 is near"."""
    counts = verdict_counts(claim.verdict for claim in claims)
    return joined(_count_with_verb(verdict, count) for verdict, count in counts.items())


def verdicts_on_paper(results: Results, spec: str) -> list[Graded]:
    """Return the verdicts on one spec's paper, without the checks of an implementation."""
    return [claim for claim in results.claims if claim.spec == spec and claim.subject == "paper"]


def tally(claims: Sequence[Graded]) -> str:
    """Return a sentence on the checks that ran: "Of 9 checks, 7 hold and 2 settle nothing."

    It is empty if none ran.
    """
    counts = verdict_counts(claim.verdict for claim in claims if claim.verdict != "not-run")
    parts = [
        _count_with_verb(verdict, counts[verdict]) for verdict in _DECISIVE if verdict in counts
    ]
    if undecided := sum(count for verdict, count in counts.items() if verdict not in _DECISIVE):
        parts.append(f"{undecided:,} {'settles' if undecided == 1 else 'settle'} nothing")
    return f"Of {plural(sum(counts.values()), 'check')}, {joined(parts)}." if parts else ""


def implementation_tally(claims: Iterable[Graded]) -> str:
    """Return a sentence on how the checks of code came out, or nothing if none of them ran."""
    ran = [
        claim
        for claim in claims
        if claim.subject == "implementation" and claim.verdict != "not-run"
    ]
    return f"Checks of the implementation are counted apart: {outcomes(ran)}." if ran else ""


def run_faults(results: Results) -> list[str]:
    """Return a line on each thing that is wrong with the run or with code, and not with a paper.

    These are errors, unread files, failed checks of an implementation and changed verdicts.
    """
    lines = [f"Error of the run: {error}" for error in results.errors]
    lines += [f"Not read: {refusal}" for refusal in results.unread]
    for claim in results.broken:
        lines.append(f"Implementation check failed: {claim.name}: {claim.detail}")
    for change in results.changes:
        new = change.new or "gone"
        lines.append(
            f"Verdict changed: {change.name} was recorded as {change.old} and is now {new}."
        )
    return lines


def caveats(results: Results) -> list[str]:
    """Return sentences on what limits a run, which a reader must know before any figure.

    They tell of old stored scores, simulated data, checks not run, `--set` and `--only`.
    """
    run, lines = results.run, []
    simulated = [
        paper.id
        for paper in results.specs
        if any(source.evidence == "simulated" for source in paper.sources)
    ]
    if results.graded_in_format == 1:
        lines.append("These verdicts were given by the rules of hipot 0.1, which were looser.")
    elif any(
        experiment.scores_format == 1 for paper in results.specs for experiment in paper.experiments
    ):
        lines.append(
            "These are scores stored by hipot 0.1. Their settings and models are the spec's, but "
            "the printed tables that their experiments read could not be checked."
        )
    if simulated:
        lines.append(
            f"Re-runs of {', '.join(simulated)} use simulated data, which can neither confirm nor "
            "refute a paper."
        )
    if not_run := sum(
        claim.verdict == "not-run" and claim.subject == "paper" for claim in results.claims
    ):
        cause = "Missing data or scores" if run.profile == "paper" else f"The {run.profile} profile"
        lines.append(f"{cause} left {plural(not_run, 'check')} of the claims not run.")
    if run.overrides:
        changed = ", ".join(f"{name}={value}" for name, value in run.overrides.items())
        lines.append(f"Assumptions overridden: {changed}.")
    if run.only:
        lines.append(f"Limited to claims that match {', '.join(run.only)}.")
    return lines


def share_text(checked: int, numbers: int) -> str:
    """Return the share of numbers that were checked as a whole percentage, rounded down."""
    return f"{100 * checked // numbers}%" if numbers else ""


def _naive_forecast_remark(table: TableRead) -> str:
    """Return a sentence on how many of a table's errors a naive forecast beats, if it beats any."""
    beaten = sum(row.beaten for row in table.baselines)
    if not beaten:
        return ""
    count = sum(len(row.printed) for row in table.baselines)
    return f"A naive forecast beats {beaten} of the {count} errors on ETT in {table.where}."


def coverage_text(paper: Paper) -> str:
    """Return a few sentences on how many numbers in a paper's file were checked, and what was not.

    The result is empty for a spec that someone wrote, since no file was read for it.
    """
    if (reading := paper.reading) is None:
        return ""
    checked = sum(table.checked for table in reading.tables)
    numbers = sum(table.numbers for table in reading.tables)
    tables = plural(len({table.where for table in reading.tables}), "table")
    if numbers:
        share = share_text(checked, numbers)
        opening = f"Checked {checked:,} of {numbers:,} numbers ({share}) in {tables}"
    else:
        opening = f"Found {tables}, with no numbers to check"
    opening += f", and {reading.statements} in the text." if reading.statements else "."
    unsure = dict.fromkeys(table.where for table in reading.tables if table.doubt)
    doubts = [f"Not graded, for an unsure reading: {', '.join(unsure)}."] if unsure else []
    beaten = filter(None, map(_naive_forecast_remark, reading.tables))
    return " ".join([opening, *doubts, *reading.remarks, *beaten])


def no_fault_text(results: Results, paper: Paper) -> str:
    """Return the sentence for a paper in which no fault was found.

    It says that nothing fails only if some check was decided, and otherwise that nothing is known.
    """
    reading = paper.reading
    if reading and not (reading.statements or any(table.checked for table in reading.tables)):
        return "No check applies to this paper's numbers, so nothing is known of them."
    if not any(
        claim.verdict in ("holds", "near") for claim in verdicts_on_paper(results, paper.id)
    ):
        return "No check came to a decision, so nothing is known of this paper's claims."
    return "Nothing that was checked fails."
