"""A paper as a draft spec, which is graded in memory or written out as YAML and CSV files."""

import io
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from hipot.errors import InputError
from hipot.papers.claims import Claims, Fields, accusing_once
from hipot.papers.document import Document, PrintedTable
from hipot.papers.excuses import Excuses
from hipot.papers.formats import read_paper
from hipot.papers.proposers import propose_for_prose, propose_for_table
from hipot.papers.sheets import Sheet, sheet_of
from hipot.papers.structure import structured
from hipot.papers.table import Table
from hipot.spec.loader import FORMAT, build_spec
from hipot.spec.schema import Spec

MAX_TABLES = 500
MAX_CELLS = 100_000
"""In all the tables of one paper."""
_LONGEST_LINE = 10_000

_COMMENTS = {
    "tables": "One CSV for each table, with a result in each row and the digits as printed.",
    "numbers": "Numbers in the prose, or inside a cell. Add others that you want to check.",
    "claims": "Proposed from the headings. Add your own, with the printed value on the left.",
    "findings": "What the numbers imply.",
}
_TO_EXTEND = """\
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
    """What was read of a paper, and the claims that are proposed for it."""

    id: str
    path: Path
    document: Document
    sheets: Sequence[Sheet]
    unread: Sequence[PrintedTable]
    """Captions with no table that could be read."""
    claims: Claims

    @property
    def file_name(self) -> str:
        return f"{self.id}.spec.yaml"

    def spec(self) -> Spec:
        """Return the draft as a spec that is ready to grade."""
        tables = {
            sheet.name: sheet.declarations() | sheet.as_rows(self.claims.read_columns[sheet])
            for sheet in self.sheets
        }
        # It is named as if it lay inside the paper, so that no file beside that counts as its own.
        source = self.path / self.file_name
        return build_spec(self._front() | {"tables": tables} | self._blocks(), source)

    def files(self) -> dict[str, str]:
        """Return the texts of the same spec's files, by their names in its folder."""
        tables = {
            f"{sheet.name}.csv": sheet.as_csv(self.claims.read_columns[sheet])
            for sheet in self.sheets
        }
        return {self.file_name: "\n".join(self._paragraphs()), **tables}

    def _front(self) -> Fields:
        document = self.document
        last_table = max((table.caption.number for table in document.tables), default=0)
        front = {
            "format": FORMAT,
            "id": self.id,
            "title": document.title or self.path.name,
            "citation": ", ".join(document.authors),
            "doi": document.doi,
            "coverage": {"tables": last_table},
        }
        return _printable_fields({key: value for key, value in front.items() if value})

    def _blocks(self) -> Fields:
        claims = self.claims
        return {
            "numbers": {name: _printable_fields(item) for name, item in claims.numbers.items()},
            "claims": list(map(_printable_fields, claims.claims)),
            "findings": list(map(_printable_fields, claims.findings)),
        }

    def _paragraphs(self) -> Iterator[str]:
        origin = f"Drafted from {self.path.name}. Compare the tables with the paper."
        yield _comments(origin, *self.document.remarks) + _yaml(self._front())
        blocks = {"tables": "".join(map(_table_yaml, self.sheets))}
        for key, block in self._blocks().items():
            blocks[key] = _yaml(block, inline_leaves=key == "numbers") if block else ""
        for key, text in blocks.items():
            if text:
                yield f"{_comments(_COMMENTS[key])}{key}:\n{textwrap.indent(text, '  ')}"
        yield _TO_EXTEND


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _printable_fields(fields: Mapping[str, object]) -> Fields:
    """Keep a paper's control characters out of the spec, and so out of the terminal."""
    return {
        key: _printable(item) if isinstance(item, str) else item for key, item in fields.items()
    }


def _comments(*texts: str) -> str:
    return "".join(f"# {_printable(text)}\n" for text in texts if text)


def _yaml(value: object, *, inline_leaves: bool = False) -> str:
    # The dumper that can place comments itself is written in Python, and is many times slower.
    yaml = YAML(typ="safe")
    yaml.default_flow_style = None if inline_leaves else False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = _LONGEST_LINE
    yaml.dump(value, text := io.StringIO())
    return text.getvalue()


def _table_yaml(sheet: Sheet) -> str:
    table = sheet.table
    source = {"csv": f"{sheet.name}.csv", "header": True, "decimal": sheet.decimal_mark}
    doubt = table.printed.doubt and f"Not graded: {table.printed.doubt}"
    fields = _yaml({sheet.name: sheet.declarations() | source}, inline_leaves=True)
    return _comments(table.caption[:200], table.remark, doubt) + fields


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
        sheets[name] = sheet_of(name, table)
    return list(sheets.values())


def _proposed(sheets: Sequence[Sheet], document: Document) -> Claims:
    claims, prose = Claims(), " ".join(" ".join(p.text.split()) for p in document.passages)
    for sheet in (sheet for sheet in sheets if not sheet.table.printed.doubt):
        for item in accusing_once(propose_for_table(sheet.table), Excuses(sheet.table, prose)):
            claims.add(sheet, item)
    for item in propose_for_prose(document.passages):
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
