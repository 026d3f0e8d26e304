"""Cells that are no number, among cells that are."""

import re
from collections.abc import Iterator

from hipot.reading.proposal import Proposal, Proposed, Rule
from hipot.reading.table import Table

_DECIMAL = re.compile(r"[-\u2212]?\d+\.(\d+)%?")
_SLIPS = {
    "lost-point": (r"0(\d{2,})", "has lost its decimal point"),
    "two-points": (r"\d+\.\.(\d+)|\d+\.\d*\.(\d+)", "has two decimal points"),
    "comma": (r"0,(\d+)|\d+,(\d\d?)", "has a comma for its point"),
    "letter": (r"[Ol]\.(\d+)|\d+\.(\d+[Ol]\d+)", "has a letter for a digit"),
}


def propose(table: Table) -> Iterator[Proposed]:
    for column in table.columns:
        texts = [entry.cell.text for entry in column if entry.cell.text]
        decimals = sum(_DECIMAL.fullmatch(text) is not None for text in texts)
        if decimals < max(2, 0.6 * len(texts)) or re.search(
            r"(?i)version|section|date", column[0].label
        ):
            continue
        for entry, (name, (pattern, fault)) in ((e, s) for e in column for s in _SLIPS.items()):
            if re.fullmatch(pattern, text := entry.cell.text):
                says = f"The other cells of its column are decimals, and {text} {fault}."
                meant = re.sub(r"\.\.|,", ".", text.replace("O", "0").replace("l", "1"))
                meant = ".".join([*meant.split(".")[:1], "".join(meant.split(".")[1:])])
                # What is no number can be compared only as text.
                right = f"0.{text[1:]}" if entry.number else repr(meant)
                rule = Rule(name, says, f"printed == {right}", strict=True)
                yield Proposal(rule, [{"printed": entry}])
