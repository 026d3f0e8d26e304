"""Drafts a spec for a paper: reads it, runs the checks that need no spec, and writes their claims.

A `Draft` is graded in memory by `hipot run PAPER`, or written out as YAML and CSV files by `hipot
new --from`. Both give the same verdicts. `ProposedClaims` turns each proposal into claims in the
spec's own language, and remembers which cells lie behind each.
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
from hipot.papers.draft_tables import DraftTable, lay_out_table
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
    tested_entry,
    tested_operand,
)
from hipot.papers.proposers import propose_for_prose, propose_for_table
from hipot.papers.structure import structure_tables
from hipot.papers.table import StructuredTable, TableEntry
from hipot.spec.fields import slug
from hipot.spec.loader import FORMAT, build_spec
from hipot.spec.schema import Spec

SpecFields = dict[str, object]
PROSE = "Text"
"""The `where` of a claim about the prose."""
MAX_CLAIMS = 5_000
_MOST_EXCLUDED = 40
_LONGEST_CHECK = 1900


def _rests_on_a_guess(case: Case) -> bool:
    """Say whether a case reads a cell whose heading is our correction of a misprinted one."""
    return any(
        entry.table.headings[entry.column] in entry.table.corrected_headings
        for entry in entries_in(case)
    )


def _accusing_once(proposed: Iterable[Proposed], excuses: Excuses) -> Iterator[Proposed]:
    """Filter a table's proposals so that one wrong cell gives one flag.

    A case that reads a cell which an earlier proposal accused is dropped, as with an average that
    the cell upsets. A miss becomes a question if the paper's words or a corrected heading may
    explain it.
    """
    accused: set[TableEntry] = set()
    for item in proposed:
        if not isinstance(item, Proposal):
            yield item
            continue
        kept, rule, accused_earlier = [], item.rule, frozenset(accused)
        for case in item.cases:
            if not accused_earlier.isdisjoint(entries_in(case)):
                continue
            missed = None if rule.fits(case) else tested_entry(case)
            if missed is None:
                kept.append(case)
                continue
            accused.add(missed)
            if _rests_on_a_guess(case):
                needs = f"the headings as meant. As we read them, {missed.cell.text} misses"
                yield Question(rule.id, rule.says, f"{needs} at {missed.label}", missed)
            elif needs := excuses.needed_to_accuse(rule, case):
                yield Question(rule.id, rule.says, needs, missed)
            else:
                kept.append(case)
        yield replace(item, cases=kept)


@dataclass
class ProposedClaims:
    """The `claims`, `numbers` and `findings` of a spec, as they are built up from proposals.

    `cases` has the operands behind each verdict, by the verdict's id. Wherever a method takes a
    `draft_table`, None stands for the prose.
    """

    claims: list[SpecFields] = field(default_factory=list)
    numbers: dict[str, SpecFields] = field(default_factory=dict)
    findings: list[SpecFields] = field(default_factory=list)
    cases: dict[str, Case] = field(default_factory=dict)
    read_columns: dict[DraftTable, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The columns of each table that its claims read as numbers."""
    _uses: dict[str, int] = field(default_factory=dict)

    def _id_and_place(
        self, draft_table: DraftTable | None, name: str, about: Operand | None, page: int | None
    ) -> SpecFields:
        """Return the fields that open a new claim: an unused `id`, its `where` and its `page`.

        The page is that of the cell that the claim is `about`, or else the table's, or else `page`.
        """
        entry = entry_of(about) if about else None
        if entry and entry.cell.box:
            page = entry.cell.box.page
        elif draft_table:
            page = draft_table.structured.printed.page
        return {
            "id": self._new_id(draft_table, name),
            "where": draft_table.structured.where if draft_table else PROSE,
            **({"page": page} if page else {}),
        }

    def _new_id(self, draft_table: DraftTable | None, name: str) -> str:
        """Reserve and return an id such as `table2-mae-mse`, with a number added if it is taken."""
        words = f"{draft_table.name if draft_table else 'text'} {name}"
        stem = re.sub(r"[^a-z0-9]+", "-", words.lower())[:70].strip("-")
        chosen = stem
        while chosen in self._uses:
            self._uses[stem] += 1
            chosen = f"{stem}-{self._uses[stem]}"
        self._uses[chosen] = 1
        if len(self._uses) > MAX_CLAIMS:
            raise InputError(f"it gives more than the limit of {MAX_CLAIMS:,} claims.")
        return chosen

    def _expression_for(self, name: str, operand: Operand, draft_table: DraftTable | None) -> str:
        """Return the expression by which a claim's formula reads an operand.

        A number that is quoted from the prose or from inside a cell is first added to `numbers`.
        """
        if isinstance(operand, QuotedNumber):
            key = f"{name}_no{len(self.numbers) + 1}"
            self.numbers[key] = {
                "printed": operand.text,
                "where": draft_table.structured.where if draft_table else PROSE,
            }
            return key
        if isinstance(operand, int) or draft_table is None:
            return str(operand)
        if isinstance(operand, PooledEntries):
            return f"{operand.function}({draft_table.cells(operand.entries)})"
        return draft_table.cell(operand)

    def _add_claim(
        self, opening: SpecFields, rule: NumberRule, expressions: dict[str, str], **more: object
    ) -> None:
        """Append a claim whose check is the rule's formula with `expressions` put for its names.

        A claim whose formula would be too long for a spec is left out.
        """
        check = re.sub(r"\b[a-z]\w*\b", lambda word: expressions.get(word[0], word[0]), rule.check)
        strict = {"tolerance": 0} if rule.strict else {}
        if len(check) < _LONGEST_CHECK:
            self.claims.append({**opening, "says": rule.says, **more, "check": check, **strict})

    def _add_for_each_row(
        self,
        draft_table: DraftTable,
        rule: NumberRule,
        expressions: dict[str, str],
        cases: dict[int, Case],
    ) -> bool:
        """Add one `for_each` claim for the cases, given by row, and say whether that was possible.

        It is not if too many other rows would have to be excluded one by one.
        """
        has_number = {
            name: [bool(entry and entry.number) for entry in draft_table.column(name)]
            for name in expressions.values()
            if name in draft_table.values
        }
        rows = range(len(draft_table.rows))
        filled = [row for row in rows if all(column[row] for column in has_number.values())]
        excluded = [row for row in filled if row not in cases]
        if len(excluded) > _MOST_EXCLUDED or not cases.keys() <= set(filled):
            return False
        conditions = [f"defined({name})" for name, column in has_number.items() if not all(column)]
        conditions += [f"row != {row + 1}" for row in excluded]
        first_case = next(iter(cases.values()))
        opening = self._id_and_place(draft_table, rule.id, tested_operand(first_case), None)
        when = {"when": " and ".join(conditions)} if conditions else {}
        self._add_claim(opening, rule, expressions, for_each=draft_table.name, **when)
        for row, case in cases.items():
            self.cases[f"{opening['id']}/{slug(', '.join(draft_table.key(row)))}"] = case
        return True

    def _add_by_rows(self, draft_table: DraftTable, proposal: Proposal) -> list[Case]:
        """Add a `for_each` claim wherever several cases read the same columns, each in one row.

        The cases that are left over, and need a claim each, are returned.
        """
        left_over = []
        alike: dict[tuple[int | None, tuple[str, ...]], dict[int, Case]] = defaultdict(dict)
        places = draft_table.places
        for case in proposal.cases:
            printed = [operand for operand in case.values() if not isinstance(operand, int)]
            entries = [operand for operand in printed if isinstance(operand, TableEntry)]
            rows = {places[entry][0] for entry in entries}
            if len(entries) < len(printed) or len(rows) != 1:
                left_over.append(case)
                continue
            columns = tuple(
                places[operand][1] if isinstance(operand, TableEntry) else str(operand)
                for operand in case.values()
            )
            box = entries[0].cell.box
            alike[box.page if box else None, columns][rows.pop()] = case
        for (_, columns), cases in alike.items():
            expressions = dict(zip(proposal.cases[0], columns, strict=True))
            if len(cases) == 1 or not self._add_for_each_row(
                draft_table, proposal.rule, expressions, cases
            ):
                left_over += cases.values()
        return left_over

    def _add_proposal(self, draft_table: DraftTable | None, proposal: Proposal) -> None:
        """Add the claims that hold each of a proposal's cases to its rule."""
        rule, cases = proposal.rule, proposal.cases
        if draft_table:
            self.read_columns[draft_table].update(
                draft_table.places[entry][1]
                for case in cases
                for entry in entries_in(case)
                if entry.number or entry is tested_operand(case)
            )
            cases = self._add_by_rows(draft_table, proposal)
        for case in cases:
            entry = tested_entry(case)
            words = f"{rule.id} {entry.label if entry else ''}"
            opening = self._id_and_place(draft_table, words, entry, proposal.page)
            expressions = {
                name: self._expression_for(name, operand, draft_table)
                for name, operand in case.items()
            }
            self._add_claim(opening, rule, expressions)
            self.cases[str(opening["id"])] = case

    def add(self, draft_table: DraftTable | None, item: Proposed) -> None:
        """Add a proposal as claims, a question as an untestable claim, or else a finding."""
        if isinstance(item, Observation):
            name = self._new_id(draft_table, item.id)
            self.findings.append({"id": name, "title": item.title, "summary": item.summary})
        elif isinstance(item, Question):
            opening = self._id_and_place(draft_table, item.id, item.about, item.page)
            self.claims.append(
                {**opening, "kind": "untestable", "says": item.says, "needs": item.needs}
            )
            self.cases[str(opening["id"])] = {"about": item.about} if item.about else {}
        else:
            self._add_proposal(draft_table, item)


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
    tables: Sequence[DraftTable]
    unread: Sequence[PrintedTable]
    """Captions with no table that could be read."""
    claims: ProposedClaims

    @property
    def file_name(self) -> str:
        """Return the name of the spec's YAML file, such as `my-paper.spec.yaml`."""
        return f"{self.id}.spec.yaml"

    def spec(self) -> Spec:
        """Return the draft as a spec that is ready to grade."""
        tables = {
            draft_table.name: draft_table.declarations()
            | draft_table.as_rows(self.claims.read_columns[draft_table])
            for draft_table in self.tables
        }
        # It is named as if it lay inside the paper, so that no file beside that counts as its own.
        source = self.path / self.file_name
        return build_spec(
            self._front_matter() | {"tables": tables} | self._proposed_blocks(), source
        )

    def files(self) -> dict[str, str]:
        """Return the draft as the texts of a YAML spec and its CSV tables, by their file names."""
        tables = {
            f"{draft_table.name}.csv": draft_table.as_csv(self.claims.read_columns[draft_table])
            for draft_table in self.tables
        }
        return {self.file_name: "\n".join(self._yaml_sections()), **tables}

    def _front_matter(self) -> SpecFields:
        """Return the spec's opening fields: format, id, title, authors, DOI and count of tables."""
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

    def _proposed_blocks(self) -> SpecFields:
        """Return the spec's `numbers`, `claims` and `findings`, free of control characters."""
        claims = self.claims
        return {
            "numbers": {name: _printable_fields(item) for name, item in claims.numbers.items()},
            "claims": list(map(_printable_fields, claims.claims)),
            "findings": list(map(_printable_fields, claims.findings)),
        }

    def _yaml_sections(self) -> Iterator[str]:
        """Yield the spec's YAML file as text, section by section, with comments for the user."""
        origin = f"Drafted from {self.path.name}. Compare the tables with the paper."
        yield _comments(origin, *self.document.remarks) + _yaml(self._front_matter())
        blocks = {"tables": "".join(map(_table_yaml, self.tables))}
        for key, block in self._proposed_blocks().items():
            blocks[key] = _yaml(block, inline_leaves=key == "numbers") if block else ""
        for key, text in blocks.items():
            if text:
                yield f"{_comments(_COMMENTS[key])}{key}:\n{textwrap.indent(text, '  ')}"
        yield _TO_EXTEND


def _printable(text: str) -> str:
    """Return the text with a space in place of each character that cannot be printed."""
    return "".join(character if character.isprintable() else " " for character in text)


def _printable_fields(fields: Mapping[str, object]) -> SpecFields:
    """Blank out the control characters in each text value, to keep them out of the terminal."""
    return {
        key: _printable(item) if isinstance(item, str) else item for key, item in fields.items()
    }


def _comments(*texts: str) -> str:
    """Return each text that is not empty as one line of YAML comment."""
    return "".join(f"# {_printable(text)}\n" for text in texts if text)


def _yaml(value: object, *, inline_leaves: bool = False) -> str:
    """Return a value as YAML, unsorted. `inline_leaves` puts each innermost list on one line."""
    # The dumper that can place comments itself is written in Python, and is many times slower.
    yaml = YAML(typ="safe")
    yaml.default_flow_style = None if inline_leaves else False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = _LONGEST_LINE
    yaml.dump(value, text := io.StringIO())
    return text.getvalue()


def _table_yaml(draft_table: DraftTable) -> str:
    """Return the YAML that declares one table and its CSV file, under its caption as a comment."""
    table = draft_table.structured
    source = {"csv": f"{draft_table.name}.csv", "header": True, "decimal": draft_table.decimal_mark}
    doubt = table.printed.doubt and f"Not graded: {table.printed.doubt}"
    fields = _yaml({draft_table.name: draft_table.declarations() | source}, inline_leaves=True)
    return _comments(table.caption[:200], table.remark, doubt) + fields


def _draft_tables(tables: Sequence[StructuredTable]) -> list[DraftTable]:
    """Lay each table out for the spec under a name of its own, such as `table2` or `table2_part2`.

    A paper with too many tables or cells raises `InputError`.
    """
    if len(tables) > MAX_TABLES:
        raise InputError(f"it has more than the limit of {MAX_TABLES} tables.")
    if sum(len(table.body) * len(table.headings) for table in tables) > MAX_CELLS:
        raise InputError(f"its tables are past the limit of {MAX_CELLS:,} cells.")
    draft_tables: dict[str, DraftTable] = {}
    for table in tables:
        stem = re.sub(r"\W+", "_", re.sub(r" (?=\d)", "", table.where.lower()))
        options = (stem, *(f"{stem}_part{n}" for n in range(2, len(draft_tables) + 3)))
        name = next(option for option in options if option not in draft_tables)
        draft_tables[name] = lay_out_table(name, table)
    return list(draft_tables.values())


def _proposed_claims(draft_tables: Sequence[DraftTable], document: Document) -> ProposedClaims:
    """Run every check on each table that was read without doubt and on the prose, as claims."""
    claims = ProposedClaims()
    prose = " ".join(" ".join(passage.text.split()) for passage in document.passages)
    for draft_table in draft_tables:
        table = draft_table.structured
        if not table.printed.doubt:
            for item in _accusing_once(propose_for_table(table), Excuses(table, prose)):
                claims.add(draft_table, item)
    for item in propose_for_prose(document.passages):
        claims.add(None, item)
    return claims


def draft(path: Path, spec_id: str) -> Draft:
    """Read a paper's file and propose its claims, as a spec with this id. Nothing is written."""
    document = read_paper(path)
    try:
        tables = structure_tables(document.tables)
        draft_tables = _draft_tables(
            [table for table in tables if isinstance(table, StructuredTable)]
        )
        claims = _proposed_claims(draft_tables, document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    unread = [table for table in tables if isinstance(table, PrintedTable)]
    return Draft(spec_id, path, document, draft_tables, unread, claims)
