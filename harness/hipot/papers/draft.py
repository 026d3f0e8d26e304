"""Proposals as the claims of a spec.

A paper as a draft spec, which is graded in memory or written out as YAML and CSV files.
"""

import io
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ruamel.yaml import YAML

from hipot.errors import InputError
from hipot.papers.document import Document, PrintedTable
from hipot.papers.draft_tables import DraftTable, draft_table
from hipot.papers.formats import read_paper
from hipot.papers.proposal import (
    Case,
    Excuses,
    NumberRule,
    Observation,
    Operand,
    PooledEntries,
    Proposal,
    Proposed,
    Question,
    QuotedNumber,
    entries_in,
    entry_of,
    subject,
)
from hipot.papers.proposers import propose_for_prose, propose_for_table
from hipot.papers.structure import structure_tables
from hipot.papers.table import Entry, StructuredTable
from hipot.spec.fields import slug
from hipot.spec.loader import FORMAT, build_spec
from hipot.spec.schema import Spec

SpecFields = dict[str, object]
PROSE = "Text"
MAX_CLAIMS = 5_000
_MOST_EXCLUDED = 40
_LONGEST_CHECK = 1900


def _rests_on_a_guess(case: Case) -> bool:
    return any(e.table.headings[e.column] in e.table.mended for e in entries_in(case))


def accusing_once(proposed: Iterable[Proposed], excuses: Excuses) -> Iterator[Proposed]:
    """One slip gives one flag, and none for the averages and rankings that it then upsets."""
    accused: set[Entry] = set()
    for item in proposed:
        if not isinstance(item, Proposal):
            yield item
            continue
        kept, rule, earlier = [], item.rule, frozenset(accused)
        for case in item.cases:
            if not earlier.isdisjoint(entries_in(case)):
                continue
            entry = None if rule.fits(case) else entry_of(subject(case))
            if entry and _rests_on_a_guess(case):
                needs = f"the headings as meant. As we read them, {entry.cell.text} misses"
                yield Question(rule.id, rule.says, f"{needs} at {entry.label}", entry)
            elif entry and (needs := excuses.of(rule, case)):
                yield Question(rule.id, rule.says, needs, entry)
            else:
                kept.append(case)
            accused |= {entry} if entry else set()
        yield replace(item, cases=kept)


@dataclass
class ProposedClaims:
    """The blocks of a spec that proposals fill, and the case behind each verdict's id."""

    claims: list[SpecFields] = field(default_factory=list)
    numbers: dict[str, SpecFields] = field(default_factory=dict)
    findings: list[SpecFields] = field(default_factory=list)
    cases: dict[str, Case] = field(default_factory=dict)
    read_columns: dict[DraftTable, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The columns of each table that its claims read as numbers."""
    _uses: dict[str, int] = field(default_factory=dict)

    def _start(
        self, sheet: DraftTable | None, name: str, about: Operand | None, page: int | None
    ) -> SpecFields:
        entry = entry_of(about) if about else None
        box = entry.cell.box if entry else None
        page = box.page if box else sheet.table.printed.page if sheet else page
        return {
            "id": self._id(f"{sheet.name if sheet else 'text'} {name}"),
            "where": sheet.table.where if sheet else PROSE,
            **({"page": page} if page else {}),
        }

    def _id(self, words: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "-", words.lower())[:70].strip("-")
        chosen = stem
        while chosen in self._uses:
            self._uses[stem] += 1
            chosen = f"{stem}-{self._uses[stem]}"
        self._uses[chosen] = 1
        if len(self._uses) > MAX_CLAIMS:
            raise InputError(f"it gives more than the limit of {MAX_CLAIMS:,} claims.")
        return chosen

    def _operand(self, name: str, operand: Operand, sheet: DraftTable | None) -> str:
        if isinstance(operand, QuotedNumber):
            key = f"{name}_no{len(self.numbers) + 1}"
            self.numbers[key] = {
                "printed": operand.text,
                "where": sheet.table.where if sheet else PROSE,
            }
            return key
        if isinstance(operand, int) or sheet is None:
            return str(operand)
        if isinstance(operand, PooledEntries):
            return f"{operand.function}({sheet.cells(operand.entries)})"
        return sheet.cell(operand)

    def _add(
        self, start: SpecFields, rule: NumberRule, names: dict[str, str], **more: object
    ) -> None:
        check = re.sub(r"\b[a-z]\w*\b", lambda word: names.get(word[0], word[0]), rule.check)
        strict = {"tolerance": 0} if rule.strict else {}
        if len(check) < _LONGEST_CHECK:
            self.claims.append({**start, "says": rule.says, **more, "check": check, **strict})

    def _add_rows(
        self, sheet: DraftTable, rule: NumberRule, names: dict[str, str], cases: dict[int, Case]
    ) -> bool:
        """One claim for the rows that have a case, unless they are too hard to single out."""
        columns = [name for name in names.values() if name in sheet.values]
        numbers = {name: [bool(e and e.number) for e in sheet.column(name)] for name in columns}
        filled = [
            row for row in range(len(sheet.rows)) if all(own[row] for own in numbers.values())
        ]
        excluded = [row for row in filled if row not in cases]
        if len(excluded) > _MOST_EXCLUDED or not cases.keys() <= set(filled):
            return False
        tests = [f"defined({name})" for name, own in numbers.items() if not all(own)]
        tests += [f"row != {row + 1}" for row in excluded]
        start = self._start(sheet, rule.id, subject(next(iter(cases.values()))), None)
        when = {"when": " and ".join(tests)} if tests else {}
        self._add(start, rule, names, for_each=sheet.name, **when)
        self.cases |= {
            f"{start['id']}/{slug(', '.join(sheet.key(r)))}": c for r, c in cases.items()
        }
        return True

    def _add_proposal(self, sheet: DraftTable | None, proposal: Proposal) -> None:
        rule, single = proposal.rule, []
        alike: dict[tuple[object, ...], dict[int, Case]] = defaultdict(dict)
        for case in proposal.cases:
            if sheet:
                self.read_columns[sheet].update(
                    sheet.places[entry][1]
                    for entry in entries_in(case)
                    if entry.number or entry is subject(case)
                )
            own = [operand for operand in case.values() if not isinstance(operand, int)]
            places = [sheet.places[e] for e in own if sheet and isinstance(e, Entry)]
            if sheet and len(places) == len(own) and len({row for row, _ in places}) == 1:
                names = (
                    sheet.places[o][1] if isinstance(o, Entry) else str(o) for o in case.values()
                )
                box = own[0].cell.box if isinstance(own[0], Entry) else None
                alike[box and box.page, *names][places[0][0]] = case
            else:
                single.append(case)
        for (_, *columns), cases in alike.items():
            named = dict(zip(proposal.cases[0], map(str, columns), strict=True))
            if not (sheet and len(cases) > 1 and self._add_rows(sheet, rule, named, cases)):
                single += cases.values()
        for case in single:
            entry = entry_of(subject(case))
            start = self._start(
                sheet, f"{rule.id} {entry.label if entry else ''}", entry, proposal.page
            )
            self._add(start, rule, {n: self._operand(n, o, sheet) for n, o in case.items()})
            self.cases[str(start["id"])] = case

    def add(self, sheet: DraftTable | None, item: Proposed) -> None:
        if isinstance(item, Observation):
            name = self._id(f"{sheet.name if sheet else 'text'} {item.id}")
            self.findings.append({"id": name, "title": item.title, "summary": item.summary})
        elif isinstance(item, Question):
            start = self._start(sheet, item.id, item.about, item.page)
            self.claims.append(
                {**start, "kind": "untestable", "says": item.says, "needs": item.needs}
            )
            self.cases[str(start["id"])] = {"about": item.about} if item.about else {}
        else:
            self._add_proposal(sheet, item)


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
    sheets: Sequence[DraftTable]
    unread: Sequence[PrintedTable]
    """Captions with no table that could be read."""
    claims: ProposedClaims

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

    def _front(self) -> SpecFields:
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

    def _blocks(self) -> SpecFields:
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


def _printable_fields(fields: Mapping[str, object]) -> SpecFields:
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


def _table_yaml(sheet: DraftTable) -> str:
    table = sheet.table
    source = {"csv": f"{sheet.name}.csv", "header": True, "decimal": sheet.decimal_mark}
    doubt = table.printed.doubt and f"Not graded: {table.printed.doubt}"
    fields = _yaml({sheet.name: sheet.declarations() | source}, inline_leaves=True)
    return _comments(table.caption[:200], table.remark, doubt) + fields


def _sheets(tables: Sequence[StructuredTable]) -> list[DraftTable]:
    if len(tables) > MAX_TABLES:
        raise InputError(f"it has more than the limit of {MAX_TABLES} tables.")
    if sum(len(table.body) * len(table.headings) for table in tables) > MAX_CELLS:
        raise InputError(f"its tables are past the limit of {MAX_CELLS:,} cells.")
    sheets: dict[str, DraftTable] = {}
    for table in tables:
        stem = re.sub(r"\W+", "_", re.sub(r" (?=\d)", "", table.where.lower()))
        options = (stem, *(f"{stem}_part{n}" for n in range(2, len(sheets) + 3)))
        name = next(option for option in options if option not in sheets)
        sheets[name] = draft_table(name, table)
    return list(sheets.values())


def _proposed(sheets: Sequence[DraftTable], document: Document) -> ProposedClaims:
    claims, prose = ProposedClaims(), " ".join(" ".join(p.text.split()) for p in document.passages)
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
        found = structure_tables(document.tables)
        sheets = _sheets([table for table in found if isinstance(table, StructuredTable)])
        claims = _proposed(sheets, document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    unread = [table for table in found if isinstance(table, PrintedTable)]
    return Draft(spec_id, path, document, sheets, unread, claims)
