"""What `hipot run` and `hipot explain` print: results as a few lines of plain text.

The summary of a run has the first entries of each paper, and ends on the one thing to do next.
"""

import shlex
import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path

from hipot.report.blocks import one_line
from hipot.report.first_page import EntryWeight, entries_of, further_points
from hipot.report.phrases import (
    EVIDENCE_LABELS,
    caveats,
    clipped,
    coverage_text,
    implementation_tally,
    interval_text,
    no_fault_text,
    number_text,
    run_faults,
    tally,
    verdicts_on_paper,
)
from hipot.results import Graded, Paper, Results

_MOST_ENTRIES = 3
_MOST_FAULTS = 10
_MOST_WORDS = 120


def _wrapped(line: str, lead: str = "") -> str:
    """Return a line wrapped to the terminal's width, with a hanging indent under its `lead`."""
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


def _paper_summary(results: Results, paper: Paper) -> str:
    """Return a paper's title, its first three entries and a tally of its checks, as plain text."""
    entries = entries_of(results, paper)
    shown = [entry for entry in entries[:_MOST_ENTRIES] if entry.weight <= EntryWeight.MINOR]
    lines = [_wrapped(f"{paper.title} ({paper.id})")]
    for number, entry in enumerate(shown, 1):
        lines.append(_wrapped(clipped(str(entry.paragraph), _MOST_WORDS), f"  {number}. "))
    closing = [
        "" if any(entry.finds_fault for entry in entries) else no_fault_text(results, paper),
        further_points(entries[len(shown) :]) if shown else "",
        tally(verdicts_on_paper(results, paper.id)),
        coverage_text(paper),
    ]
    return "\n".join([*lines, _wrapped(" ".join(closing), "  ")])


def summary(results: Results) -> str:
    """Return the text that sums up a run: its caveats, each paper's main points, and its faults."""
    problems = run_faults(results)
    if len(problems) > _MOST_FAULTS:
        problems[_MOST_FAULTS:] = [
            f"...and {len(problems) - _MOST_FAULTS} more, listed in the report."
        ]
    blocks = [_wrapped(" ".join([*caveats(results), implementation_tally(results.claims)]))]
    blocks += [_paper_summary(results, paper) for paper in results.specs]
    return "\n\n".join(filter(None, [*blocks, "\n".join(map(_wrapped, problems))]))


def competitor_tables(results: Results) -> list[str]:
    """Return, as plain text, each table that sets a user's own model against the other models."""
    from tabulate import tabulate

    runs = [run for paper in results.specs for run in paper.experiments]
    listings = [listing for run in runs if "competitor" in run.settings for listing in run.listings]
    tables = []
    for listing in listings:
        heading = f"{listing.title} ({EVIDENCE_LABELS[listing.evidence]})", listing.caption
        rows = [
            [one_line(cell) if isinstance(cell, str) else cell for cell in row]
            for row in listing.rows
        ]
        lines = [textwrap.fill(one_line(line), 100) for line in heading]
        tables.append("\n".join([*lines, tabulate(rows, listing.columns, floatfmt=".4g")]))
    return tables


def _advice(results: Results, fetchable: Sequence[str], out: Path) -> str:
    """Return the most useful thing to do after a run, as a clause to follow "Next:".

    Faults of the run come first, then missing data, then a fuller profile, then the flagged cells.
    """
    simulated = {
        source.name
        for paper in results.specs
        for source in paper.sources
        if source.evidence == "simulated"
    }
    not_run = [
        claim for claim in results.claims if claim.verdict == "not-run" and claim.subject == "paper"
    ]
    if results.errors or results.unread or results.broken:
        return "mend the faults above, and run this again."
    if results.changes:
        return "if these changes are right, run this again with --record."
    unfetched = any(reason.kind == "needs-fetch" for claim in not_run for reason in claim.reasons)
    if unfetched or simulated.intersection(fetchable):
        return "run `hipot fetch` for the real oil-temperature data, and then this again."
    if not_run and results.run.profile == "audit":
        return "run this again with --profile quick, which also re-runs the experiments."
    if not_run and results.run.profile == "quick":
        return "run this again with --profile paper, which trains in full and can take hours."
    if flagged := [claim for claim in results.claims if claim.verdict in ("fails", "misprint")]:
        first = min(flagged, key=lambda claim: not claim.headline)
        if first.picture:
            return "hold each flag against its picture in the report, before you pass it on."
        command = shlex.join(["hipot", "explain", first.name, "--results", str(out)])
        return f"see the working with `{command}`."
    if reading := next((paper.reading for paper in results.specs if paper.reading), None):
        return f"add checks of your own with `hipot new ID --from {shlex.quote(reading.file)}`."
    return "open the report in a browser."


def next_step(results: Results, out: Path, fetchable: Sequence[str] = ()) -> str:
    """Return two lines: where the report is, and the one thing that the user should do next.

    `out` is the report's folder, and `fetchable` names the data sets that `hipot fetch` can get.
    """
    where = f"Report: {out / 'report.html'}, with its first page as text in {out / 'report.md'}"
    return f"{where}\nNext: {_advice(results, fetchable, out)}"


def explanation(claim: Graded) -> str:
    """Return all that is known of one verdict, a field to a line, as `hipot explain` prints it."""
    others = [
        f"{label}: {outcome.verdict} ({number_text(outcome.computed)})"
        for label, outcome in claim.alternatives.items()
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
