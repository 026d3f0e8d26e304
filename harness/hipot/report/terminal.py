"""The results in a few lines of plain text, which end on the one thing to do next."""

import shlex
import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path

from hipot.report.blocks import one_line
from hipot.report.digest import (
    EVIDENCE_LABELS,
    all_clear,
    caveats,
    coverage_text,
    implementation_tally,
    interval_text,
    number_text,
    run_faults,
    tally,
    verdicts_on_paper,
)
from hipot.report.first_page import EntryWeight, clipped, entries_of, further_points
from hipot.results import Graded, Paper, Results

_ENTRIES = 3
_FAULTS = 10
_MOST_WORDS = 120


def _wrapped(line: str, lead: str = "") -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    indent = " " * len(lead)
    return textwrap.fill(
        one_line(line),
        width,
        initial_indent=lead,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _paper(results: Results, paper: Paper) -> str:
    found = entries_of(results, paper)
    shown = [entry for entry in found[:_ENTRIES] if entry.weight <= EntryWeight.MINOR]
    lines = [_wrapped(f"{paper.title} ({paper.id})")]
    for number, entry in enumerate(shown, 1):
        lines.append(_wrapped(clipped(str(entry.paragraph), _MOST_WORDS), f"  {number}. "))
    closing = [
        "" if any(entry.finds_fault for entry in found) else all_clear(results, paper),
        further_points(found[len(shown) :]) if shown else "",
        tally(verdicts_on_paper(results, paper.id)),
        coverage_text(paper),
    ]
    return "\n".join([*lines, _wrapped(" ".join(closing), "  ")])


def summary(results: Results) -> str:
    """What must be known of the run comes first, so that the output ends on what was found."""
    problems = run_faults(results)
    if len(problems) > _FAULTS:
        problems[_FAULTS:] = [f"...and {len(problems) - _FAULTS} more, listed in the report."]
    blocks = [_wrapped(" ".join([*caveats(results), implementation_tally(results.claims)]))]
    blocks += [_paper(results, paper) for paper in results.specs]
    return "\n\n".join(filter(None, [*blocks, "\n".join(map(_wrapped, problems))]))


def _step(results: Results, fetchable: Sequence[str], out: Path) -> str:
    simulated = {
        s.name for paper in results.specs for s in paper.sources if s.evidence == "simulated"
    }
    left = [c for c in results.claims if c.verdict == "not-run" and c.subject == "paper"]
    if results.errors or results.unread or results.broken:
        return "mend the faults above, and run this again."
    if results.changes:
        return "if these changes are right, run this again with --record."
    unfetched = any(reason.kind == "needs-fetch" for claim in left for reason in claim.reasons)
    if unfetched or simulated.intersection(fetchable):
        return "run `hipot fetch` for the real oil-temperature data, and then this again."
    if left and results.run.profile == "audit":
        return "run this again with --profile quick, which also re-runs the experiments."
    if left and results.run.profile == "quick":
        return "run this again with --profile paper, which trains in full and can take hours."
    if flagged := [c for c in results.claims if c.verdict in ("fails", "misprint")]:
        first = min(flagged, key=lambda claim: not claim.headline)
        if first.picture:
            return "hold each flag against its picture in the report, before you pass it on."
        command = shlex.join(["hipot", "explain", first.name, "--results", str(out)])
        return f"see the working with `{command}`."
    if read := next((paper.reading for paper in results.specs if paper.reading), None):
        return f"add checks of your own with `hipot new ID --from {shlex.quote(read.file)}`."
    return "open the report in a browser."


def next_step(results: Results, out: Path, fetchable: Sequence[str] = ()) -> str:
    """Where the report is, and what would tell its reader most. `fetchable` names data sets."""
    where = f"Report: {out / 'report.html'}, with its first page as text in {out / 'report.md'}"
    return f"{where}\nNext: {_step(results, fetchable, out)}"


def explanation(claim: Graded) -> str:
    """All that is known of one verdict."""
    others = [
        f"{n}: {o.verdict} ({number_text(o.computed)})" for n, o in claim.alternatives.items()
    ]
    fields = {
        "page": claim.page and str(claim.page),
        "cell": claim.cell,
        "quote": claim.quote,
        "says": claim.says,
        "check": claim.check,
        "printed": claim.printed,
        "stands for": interval_text(claim.printed_interval),
        "computed": number_text(claim.computed, claim.printed),
        "interval": interval_text(claim.interval),
        "evidence": EVIDENCE_LABELS[claim.evidence],
        "detail": claim.detail,
        "cause": claim.cause,
        "note": claim.note,
        "rests on": ", ".join(claim.assumptions),
        "otherwise": "; ".join(others),
    }
    lines = [_wrapped(value, f"  {name:<12}") for name, value in fields.items() if value]
    return "\n".join([one_line(f"{claim.name} ({claim.where}): {claim.verdict}"), *lines])
