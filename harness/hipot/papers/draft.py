"""A paper as a draft spec: a CSV for each table, and commented YAML."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hipot.errors import InputError
from hipot.papers.claims import Claims, Fields, Sheet, accusing_once
from hipot.papers.document import Document, PrintedTable
from hipot.papers.excuses import Excuses
from hipot.papers.formats import read_paper
from hipot.papers.proposers import FOR_PROSE, FOR_TABLES
from hipot.papers.structure import structured
from hipot.papers.table import Table
from hipot.papers.tidy import tidy

MAX_TABLES = 500
MAX_CELLS = 100_000
"""In all the tables of one paper."""

_COMMENTS = {
    "tables": "One CSV for each table, with a result in each row and the digits as printed.",
    "numbers": "Numbers in the prose, or inside a cell. Add others that you want to check.",
    "claims": "Proposed from the headings. Add your own, with the printed value on the left.",
    "findings": "What the numbers imply.",
}
_TO_EXTEND = """
# Equations as printed. Claims call them as functions.
# equations:
#   chendong:
#     where: Eq 1
#     formula: (1.51 - log10(furan)) / 0.0035
#     inputs: {furan: {unit: ppm}}

# `assumptions` hold what the paper leaves unsaid, and `experiments` re-run its models.
# The bundled spec ett-linear shows how, for a table of errors on ETT.
"""


@dataclass(frozen=True)
class Draft:
    id: str
    path: Path
    document: Document
    sheets: Sequence[Sheet]
    unread: Sequence[PrintedTable]
    """Captions with no table that could be read."""
    claims: Claims

    def files(self) -> dict[str, str]:
        """By their names in the spec's folder."""
        tables = {f"{sheet.name}.csv": sheet.tidy.to_csv(sheet.numeric) for sheet in self.sheets}
        return {f"{self.id}.spec.yaml": "\n".join(self._lines()) + "\n" + _TO_EXTEND, **tables}

    def _lines(self) -> Iterator[str]:
        document = self.document
        yield _comment(f"Drafted from {self.path.name}. Compare the tables with the paper.")
        yield from map(_comment, document.remarks)
        numbers = [re.fullmatch(r"Table (\d{1,3})", t.caption.label) for t in document.tables]
        front = {
            "format": 1,
            "id": self.id,
            "title": document.title or self.path.name,
            "citation": ", ".join(document.authors),
            "doi": document.doi,
            "coverage": {"tables": max((int(n[1]) for n in numbers if n), default=0)},
        }
        yield from (f"{key}: {_value(value)}" for key, value in front.items() if value)
        blocks = {
            "tables": [line for sheet in self.sheets for line in _table_lines(sheet)],
            "numbers": [f"  {name}: {_value(own)}" for name, own in self.claims.numbers.items()],
            "claims": list(_listed(self.claims.claims)),
            "findings": list(_listed(self.claims.findings)),
        }
        for key, lines in blocks.items():
            yield from ("", _comment(_COMMENTS[key]), f"{key}:", *lines) if lines else ()


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _comment(text: str) -> str:
    return f"# {_printable(text)}"


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    plain = re.fullmatch(r"[A-Za-z][\w .-]*\w", value, re.ASCII) and value.lower() not in (
        "true",
        "false",
        "null",
    )
    return value if plain else json.dumps(_printable(value), ensure_ascii=False)


def _listed(items: Sequence[Fields]) -> Iterator[str]:
    for item in items:
        for number, (key, value) in enumerate(item.items()):
            yield f"  {' ' if number else '-'} {key}: {_value(value)}"


def _table_lines(sheet: Sheet) -> Iterator[str]:
    table, layout = sheet.table, sheet.tidy
    counted = [n for n in layout.values if all(e.exact for e in layout.column(n) if e and e.number)]
    fields = {
        "where": table.where,
        "csv": f"{sheet.name}.csv",
        "header": True,
        "decimal": "comma" if table.decimal_comma else "point",
        "key": list(layout.labels) if layout.keyed else [],
        "exact": ["row", *(n for n in counted if any(e and e.number for e in layout.column(n)))],
    }
    doubt = table.printed.doubt and f"Not graded: {table.printed.doubt}"
    yield from (
        f"  {_comment(text)}" for text in (table.caption[:200], table.remark, doubt) if text
    )
    yield f"  {sheet.name}: {_value({key: value for key, value in fields.items() if value})}"


def _sheets(tables: Sequence[Table]) -> list[Sheet]:
    if len(tables) > MAX_TABLES:
        raise InputError(f"it has more than the limit of {MAX_TABLES} tables.")
    if sum(len(table.body) * len(table.headings) for table in tables) > MAX_CELLS:
        raise InputError(f"its tables are past the limit of {MAX_CELLS:,} cells.")
    sheets: dict[str, Sheet] = {}
    for table in tables:
        stem = re.sub(r"\W+", "_", re.sub(r" (?=\d)", "", table.where.lower()))
        options = (stem, *(f"{stem}_part{n}" for n in range(2, len(sheets) + 3)))
        name = next(option for option in options if option not in sheets)
        sheets[name] = Sheet(name, table, tidy(table))
    return list(sheets.values())


def _proposed(sheets: Sequence[Sheet], document: Document) -> Claims:
    claims, prose = Claims(), " ".join(" ".join(p.text.split()) for p in document.passages)
    for sheet in (sheet for sheet in sheets if not sheet.table.printed.doubt):
        proposed = (own for propose in FOR_TABLES for own in propose(sheet.table))
        for item in accusing_once(proposed, Excuses(sheet.table, prose)):
            claims.add(sheet, item)
    for item in (own for from_prose in FOR_PROSE for own in from_prose(document.passages)):
        claims.add(None, item)
    return claims


def draft(path: Path, spec_id: str) -> Draft:
    """Read a paper and propose its claims. Nothing is written."""
    document = read_paper(path)
    try:
        found = structured(document.tables)
        sheets = _sheets([table for table in found if isinstance(table, Table)])
        claims = _proposed(sheets, document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    unread = [table for table in found if isinstance(table, PrintedTable)]
    return Draft(spec_id, path, document, sheets, unread, claims)
