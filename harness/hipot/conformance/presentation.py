"""Interfaces and grades as plain text."""

import textwrap
from collections.abc import Iterable

from hipot.conformance.interfaces import INTERFACES
from hipot.conformance.subject import Outcome

_WIDTH = 100


def _wrapped(text: str, indent: str = "") -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.fill(
        printable, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def interface_list() -> str:
    column = 2 + max(len(interface.name) for interface in INTERFACES)
    lines = [
        "hipot grade INTERFACE MODULE:ATTRIBUTE grades a function F with one of these forms:",
        "",
    ]
    for interface in INTERFACES:
        contract = _wrapped(f"{interface.signature} -> {interface.returns}", " " * column)
        lines.append(interface.name + contract[len(interface.name) :])
    lines += ["", "hipot grade SPEC --predictions FILE scores forecasts made in any language."]
    return "\n".join(lines)


def status_line(outcome: Outcome) -> str:
    if outcome.undecided:
        return f"UNDECIDED  {outcome.id}"
    tried = f"{outcome.examples} inputs" if outcome.passed else outcome.cause
    return f"{'holds' if outcome.passed else 'FAILS'}  {outcome.id} ({tried})"


def details(found: Iterable[Outcome]) -> str:
    """Each failure with its snippet, which starts in the first column so that it can be pasted."""
    outcomes = list(found)
    failures = [outcome for outcome in outcomes if not outcome.passed]
    blocks: list[str] = []
    shown: dict[str, str] = {}
    for failure in failures:
        where = f" ({failure.where})" if failure.where else ""
        lines = [f"{failure.id}{where}", _wrapped(failure.says, "  ")]
        lines.append(_wrapped(failure.problem.rstrip(".") + ".", "  "))
        first = shown.setdefault(failure.snippet, failure.id)
        if first != failure.id:
            lines.append(f"  The input is that of {first}.")
        elif failure.snippet:
            size = "The smallest input" if failure.smallest else "An input, not fully shrunk"
            lines += [f"  {size}:", "", "```python", failure.snippet + "```"]
        blocks.append("\n".join(lines))
    blocks += dict.fromkeys(_wrapped(outcome.note) for outcome in outcomes if outcome.note)
    blocks.append(f"Properties that hold: {len(outcomes) - len(failures)} of {len(outcomes)}.")
    return "\n" + "\n\n".join(blocks)
