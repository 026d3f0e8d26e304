"""Proposals as the claims of a spec."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from hipot.errors import InputError
from hipot.papers.excuses import Excuses
from hipot.papers.proposal import (
    Case,
    Observation,
    Operand,
    Pooled,
    Proposal,
    Proposed,
    Question,
    Quoted,
    Rule,
    entries_in,
    entry_of,
    subject,
)
from hipot.papers.sheets import Sheet
from hipot.papers.table import Entry
from hipot.spec.fields import slug

Fields = dict[str, object]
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
class Claims:
    """The blocks of a spec that proposals fill, and the case behind each verdict's id."""

    claims: list[Fields] = field(default_factory=list)
    numbers: dict[str, Fields] = field(default_factory=dict)
    findings: list[Fields] = field(default_factory=list)
    cases: dict[str, Case] = field(default_factory=dict)
    read_columns: dict[Sheet, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The columns of each table that its claims read as numbers."""
    _uses: dict[str, int] = field(default_factory=dict)

    def _start(
        self, sheet: Sheet | None, name: str, about: Operand | None, page: int | None
    ) -> Fields:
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

    def _operand(self, name: str, operand: Operand, sheet: Sheet | None) -> str:
        if isinstance(operand, Quoted):
            key = f"{name}_no{len(self.numbers) + 1}"
            self.numbers[key] = {
                "printed": operand.text,
                "where": sheet.table.where if sheet else PROSE,
            }
            return key
        if isinstance(operand, int) or sheet is None:
            return str(operand)
        if isinstance(operand, Pooled):
            return f"{operand.function}({sheet.cells(operand.entries)})"
        return sheet.cell(operand)

    def _add(self, start: Fields, rule: Rule, names: dict[str, str], **more: object) -> None:
        check = re.sub(r"\b[a-z]\w*\b", lambda word: names.get(word[0], word[0]), rule.check)
        strict = {"tolerance": 0} if rule.strict else {}
        if len(check) < _LONGEST_CHECK:
            self.claims.append({**start, "says": rule.says, **more, "check": check, **strict})

    def _add_rows(
        self, sheet: Sheet, rule: Rule, names: dict[str, str], cases: dict[int, Case]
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

    def _add_proposal(self, sheet: Sheet | None, proposal: Proposal) -> None:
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

    def add(self, sheet: Sheet | None, item: Proposed) -> None:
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
