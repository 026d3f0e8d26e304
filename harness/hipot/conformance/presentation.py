"""Puts the grades of code into words: plain text, Markdown tables and JSON."""

import json
import textwrap
from collections.abc import Sequence

from hipot.checks.cases import SINGLE_PRECISION_SLACK
from hipot.conformance.outcomes import CodeGrade, LibraryGrade, PropertyOutcome
from hipot.report.wording import fault_text
from oilpaper.lookahead import LookAhead

_FORMAT = 1
_WIDTH = 100
_ALLOWANCES = {
    "single-precision": f"It returns single precision, so the slack is {SINGLE_PRECISION_SLACK}.",
    "fraction": "Its result is read as a fraction.",
    None: "",
}


def _indented(text: str) -> str:
    """Wrap text as an indented paragraph, with unprintable characters turned into spaces."""
    indent = "  "
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.fill(
        printable, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def problem_text(outcome: PropertyOutcome) -> str:
    """Describe what kept the code from passing a property; an empty text if it passed."""
    fault = outcome.fault
    if not isinstance(fault, LookAhead):
        return fault_text(fault) if fault else ""
    if fault.leaks:
        return (
            f"The forecast of series[{fault.position}] moved by {fault.shift:.4g} "
            f"when series[{fault.cut}:] was {fault.change}"
        )
    return (
        f"Seeded runs on one input differ by up to {fault.noise:.3g}, which could hide a leak. "
        "Give each generator that the function makes or keeps a fixed seed, inside the function"
    )


def status_line(outcome: PropertyOutcome) -> str:
    """Return the one line that reports a property, such as "FAILS  some-id (crash)"."""
    if outcome.undecided:
        return f"UNDECIDED  {outcome.id}"
    if outcome.passed:
        return f"holds  {outcome.id} ({outcome.examples} inputs)"
    return f"FAILS  {outcome.id} ({outcome.cause})"


def details(outcomes: Sequence[PropertyOutcome]) -> str:
    """Return the report that ends a grading: each failure, any allowances, and a count of passes.

    A failure's snippet starts in the first column, so that it can be pasted.
    """
    failures = [outcome for outcome in outcomes if not outcome.passed]
    blocks: list[str] = []
    shown: dict[str, str] = {}
    for failure in failures:
        where = f" ({failure.where})" if failure.where else ""
        lines = [f"{failure.id}{where}", _indented(failure.says)]
        lines.append(_indented(problem_text(failure).rstrip(".") + "."))
        first = shown.setdefault(failure.snippet, failure.id)
        if first != failure.id:
            lines.append(f"  The input is that of {first}.")
        elif failure.snippet:
            size = "The smallest input" if failure.smallest else "An input, not fully shrunk"
            lines += [f"  {size}:", "", "```python", failure.snippet + "```"]
        blocks.append("\n".join(lines))
    allowances = dict.fromkeys(outcome.allowance for outcome in outcomes if outcome.allowance)
    blocks += [_ALLOWANCES[allowance] for allowance in allowances]
    blocks.append(f"Properties that hold: {len(outcomes) - len(failures)} of {len(outcomes)}.")
    return "\n" + "\n\n".join(blocks)


def _json_fields(grade: CodeGrade) -> dict[str, object]:
    """Lay out a function's grade with the documented keys of `hipot grade --json`."""
    properties = [
        {
            "id": outcome.id,
            "where": outcome.where,
            "says": outcome.says,
            "passed": outcome.passed,
            "undecided": outcome.undecided,
            "examples": outcome.examples,
            "cause": outcome.cause,
            "problem": problem_text(outcome),
            "snippet": outcome.snippet,
            "smallest": outcome.smallest,
            "note": _ALLOWANCES[outcome.allowance],
        }
        for outcome in grade.properties
    ]
    return {
        "format": _FORMAT,
        "interface": grade.interface,
        "target": grade.target,
        "overrides": {name: float(value) for name, value in grade.overrides.items()},
        "properties": properties,
        "passed": grade.passed,
    }


def grade_json(grade: CodeGrade) -> str:
    """Return what `hipot grade --json` prints."""
    return json.dumps(_json_fields(grade), indent=1)


def libraries_json(entries: Sequence[LibraryGrade]) -> str:
    """Return what `hipot conformance --json` prints."""
    listed = [
        vars(entry) | {"grade": entry.grade and _json_fields(entry.grade)} for entry in entries
    ]
    return json.dumps({"format": _FORMAT, "entries": listed}, indent=1)


def _cell(entry: LibraryGrade, outcome: PropertyOutcome) -> str:
    """Word a library's outcome on one property for a Markdown table: "**crash**, else holds"."""
    if outcome.passed:
        return "holds"
    if outcome.cause == "wrong-value":
        return "**fails**"
    elsewhere = {True: ", else holds", False: ", else **fails**", None: ""}
    return f"**{outcome.cause}**{elsewhere[entry.past_crashes.get(outcome.id)]}"


def _section(interface: str, entries: Sequence[LibraryGrade]) -> str:
    """Write the Markdown for one interface: a table of the properties that any library fails."""
    from tabulate import tabulate

    graded = [(entry, entry.grade.properties) for entry in entries if entry.grade]
    parts = [f"### `{interface}`"]
    if graded:
        properties = graded[0][1]
        rows = [
            [
                f"`{outcome.id.partition('/')[2]}`",
                *(_cell(entry, outcomes[position]) for entry, outcomes in graded),
            ]
            for position, outcome in enumerate(properties)
            if not all(outcomes[position].passed for _, outcomes in graded)
        ]
        if rows:
            headers = ["Property", *(f"{entry.library} {entry.version}" for entry, _ in graded)]
            parts.append(tabulate(rows, headers, "github", disable_numparse=True))
        holding = len(properties) - len(rows)
        parts.append(f"Properties that hold for all: {holding} of {len(properties)}.")
    if absent := [entry.library for entry in entries if not entry.grade]:
        parts.append(f"Not installed, so not graded: {', '.join(absent)}.")
    return "\n\n".join(parts)


def libraries_markdown(entries: Sequence[LibraryGrade]) -> str:
    """Write a table for each interface, with a column per library and a row per failed property."""
    interfaces = dict.fromkeys(entry.interface for entry in entries)
    return "\n\n".join(
        _section(name, [entry for entry in entries if entry.interface == name])
        for name in interfaces
    )
