"""Cells that are no number, among cells that are."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from hipot.papers.measures import WORDS
from hipot.papers.proposal import Proposal, Proposed, Rule, table_check
from hipot.papers.table import Table
from hipot.printed.shapes import decimals

_DECIMAL = re.compile(r"[-\u2212]?\d+\.(\d+)%?")
_SLIPS = (
    (r"0\d+", "has lost its decimal point"),
    (r"\d+\.\d*\.\d+", "has two decimal points"),
    (r"\d+,\d\d?|0,\d+", "has a comma for its point"),
    (r"[Ol]\.\d+|\d+\.\d+[Ol]\d+", "has a letter for a digit"),
)


def _mended(text: str) -> str:
    digits = text.replace("O", "0").replace("l", "1").replace(",", ".")
    whole, point, rest = digits.partition(".")
    return f"{whole}.{rest.replace('.', '')}" if point else f"0.{digits[1:]}"


@table_check(precedence=10)
def propose_malformed_numbers(table: Table) -> Iterator[Proposed]:
    """Only where the mended cell would have as many decimals as most of its column."""
    for column in table.columns:
        texts = [entry.cell.text for entry in column if entry.cell.text]
        usual = Counter(len(match[1]) for match in map(_DECIMAL.fullmatch, texts) if match)
        if not usual or WORDS["no_results"].find(" ".join(table.headings[column[0].column])):
            continue
        for entry, (pattern, fault) in itertools.product(column, _SLIPS):
            text = entry.cell.text
            if re.fullmatch(pattern, text) and usual[decimals(meant := _mended(text))] >= max(
                2, 0.6 * len(texts)
            ):
                says = f"The other cells of its column are decimals, and {text} {fault}."
                # What is no number can be compared only as text.
                check = f"printed == {meant if entry.number else repr(meant)}"
                yield Proposal(Rule("malformed", says, check, strict=True), [{"printed": entry}])
