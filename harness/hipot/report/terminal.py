"""The results in a few lines of plain text."""

import shutil
import textwrap

from tabulate import tabulate

from hipot.report.digest import (
    ON_WHAT,
    caveats,
    count_table,
    faults,
    figure,
    own_checks,
    points,
    span,
)
from hipot.report.markdown import one_line
from hipot.report.reading import all_clear, extent
from hipot.results import Graded, Results

_POINTS = 3
_FAULTS = 10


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


def summary(results: Results) -> str:
    blocks = []
    for paper in results.specs:
        found = points(results, paper.id)
        lines = [_wrapped(f"{p.heading}. {p.body}", "  - ") for p in found[:_POINTS]]
        if len(found) > _POINTS:
            lines.append(f"  ...and {len(found) - _POINTS} more.")
        lines = [*(lines or [f"  {all_clear(paper)}"]), _wrapped(extent(paper), "  ")]
        blocks.append("\n".join(filter(None, [paper.id, *lines])))
    columns, rows = count_table(results)
    problems = faults(results)
    if len(problems) > _FAULTS:
        problems[_FAULTS:] = [f"...and {len(problems) - _FAULTS} more, listed in the report."]
    if results.changes:
        problems.append("If the changes are right, run again with --record.")
    blocks += [
        tabulate(rows, columns),
        own_checks(results),
        *("\n".join(map(_wrapped, lines)) for lines in (caveats(results), problems)),
    ]
    return "\n\n".join(filter(None, blocks))


def explanation(claim: Graded) -> str:
    """All that is known of one verdict."""
    others = [f"{n}: {o.verdict} ({figure(o.computed)})" for n, o in claim.alternatives.items()]
    fields = {
        "says": claim.says,
        "check": claim.check,
        "printed": claim.printed,
        "stands for": span(claim.printed_interval),
        "computed": figure(claim.computed, claim.printed),
        "interval": span(claim.interval),
        "evidence": ON_WHAT[claim.evidence],
        "detail": claim.detail,
        "cause": claim.cause,
        "note": claim.note,
        "rests on": ", ".join(claim.assumptions),
        "otherwise": "; ".join(others),
    }
    lines = [_wrapped(value, f"  {name:<12}") for name, value in fields.items() if value]
    return "\n".join([one_line(f"{claim.name} ({claim.where}): {claim.verdict}"), *lines])
