"""F1 against precision and recall, and scores against the counts that they come from."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hipot.papers.measures import BY_NAME, WORDS, named_in
from hipot.papers.proposal import (
    Case,
    Pooled,
    Proposal,
    Proposed,
    Quoted,
    Rule,
    convention,
    table_check,
    theorem,
)
from hipot.papers.proposers.errors import is_averaged
from hipot.papers.table import Entry, Table
from hipot.printed.shapes import decimals, is_whole

_HARMONIC = "2 * precision * recall / (precision + recall)"
_F1 = Rule(
    "f1",
    "F1 is the harmonic mean of precision and recall, as in the table's other rows.",
    f"f1 == {_HARMONIC}",
)
_F1_BOUND = Rule(
    "f1-bound",
    "However it is averaged, F1 cannot exceed the harmonic mean of precision and recall.",
    f"f1 <= {_HARMONIC}",
)
_FROM_COUNTS = {
    "accuracy": "(tp + tn) / (tp + tn + fp + fn)",
    "precision": "tp / (tp + fp)",
    "recall": "tp / (tp + fn)",
    "specificity": "tn / (tn + fp)",
    "f1": "2 * tp / (2 * tp + fp + fn)",
}


def _scale(entry: Entry) -> int:
    return 100 if entry.value > 1.5 or "%" in entry.cell.text else 1


def _is_telling(triple: dict[str, Entry]) -> bool:
    """With few digits, and precision close to recall, a mean over classes fits the formula too."""
    f1 = triple["f1"]
    precise = decimals(f1.cell.text) + 2 * (_scale(f1) > 1) > 3
    return precise or not replace(_F1, check="f1 == (precision + recall) / 2").fits(triple)


@table_check(precedence=40)
def propose_classification_scores(table: Table) -> Iterator[Proposed]:
    """Propose that F1 follows from precision and recall, and each score from its counts."""
    names = ("f1", "precision", "recall")
    triples = [{name: r[name] for name in names} for r in table.results if r.keys() >= set(names)]
    triples = [
        own
        for own in triples
        if len({(e.named and e.named.aside.strip("% "), _scale(e)) for e in own.values()}) == 1
    ]
    single = [own for own in triples if not is_averaged(own["f1"])]
    exact, fits = convention([Proposal(_F1, single)]), _F1.fitting(single)
    telling = any(map(_is_telling, itertools.compress(single, fits)))
    if exact and (all(fits) or (telling and not WORDS["averaged"].find(table.caption))):
        yield exact
        triples = [own for own in triples if is_averaged(own["f1"])]
    yield from theorem(_F1_BOUND, triples)
    for name, formula in _FROM_COUNTS.items():
        needed = [name, *dict.fromkeys(re.findall(r"[tf][pn]", formula))]
        results = [r for r in table.results if r.keys() >= set(needed) and r["tp"].exact]
        for scale in (1, 100):
            cases = [{n: r[n] for n in needed} for r in results if _scale(r[name]) == scale]
            says = f"The {BY_NAME[name].title} follows from the counts beside it."
            rule = Rule(f"{name}-counts", says, f"{name} == {'100 * ' * (scale > 1)}{formula}")
            yield from theorem(rule, [case for case in cases if not is_averaged(case[name])])


def _class(label: str) -> str:
    return WORDS["not_class_name"].regex.sub("", label).lower()


def _matrix(table: Table) -> list[list[Entry]]:
    """The square of counts whose rows and columns have the same names."""
    rows = {_class(labels[-1]): n for n, labels in enumerate(table.labels) if labels}
    columns = {_class(h[-1]): n for n, h in enumerate(table.headings) if h and n >= table.stub}
    classes = [name for name in rows if name in columns and not WORDS["matrix_margin"].find(name)]
    square = [[table.entries[rows[a]][columns[b]] for b in classes] for a in classes]
    once = len(rows) == len(table.labels) and len(columns) == len(table.columns)
    whole = all(is_whole(entry.cell.text) for row in square for entry in row)
    return square if once and whole and len(square) > 1 else []


def _unclassed(table: Table, square: Sequence[Sequence[Entry]]) -> list[int]:
    """Other columns of counts, such as "No decision"."""
    return [
        column
        for column, heading in enumerate(table.headings)
        if column >= table.stub
        and column not in {entry.column for entry in square[0]}
        and not (table.naming[column:] and table.naming[column])
        and not WORDS["matrix_summary"].find(" ".join(heading))
        and all(is_whole(table.body[row[0].row][column].text) for row in square)
    ]


def _counted(entries: Sequence[Entry]) -> int:
    return int(sum(entry.value for entry in entries))


def _share(
    printed: Entry | Quoted, right: Sequence[Entry], among: Sequence[Entry], scale: int
) -> Case:
    def pooled(entries: Sequence[Entry]) -> Pooled | int:
        return Pooled("sum", entries) if all(e.exact for e in entries) else _counted(entries)

    return {"printed": printed, "right": pooled(right), "among": pooled(among), "scale": scale}


@table_check(precedence=50)
def propose_confusion_matrix(table: Table) -> Iterator[Proposed]:
    """Propose that a confusion matrix's shares, and any stated accuracy, follow from its counts."""
    if not (square := _matrix(table)):
        return
    says = "A share at the edge of a confusion matrix follows from its counts."
    rule = Rule("confusion", says, "printed == scale * right / among")
    unclassed = _unclassed(table, square)
    rest = [[table.entries[row[0].row][column] for column in unclassed] for row in square]
    everything = [entry for row in square for entry in row]
    diagonal = [row[n] for n, row in enumerate(square)]
    along: list[Case] = []
    across: list[Case] = []
    wider: list[Case] = []
    for n, hit in enumerate(diagonal):
        row, column = square[n], [own[n] for own in square]
        beside = [(e, table.headings[e.column], row, column) for e in table.rows[hit.row]]
        under = [
            (own[hit.column], labels, column, row)
            for own, labels in zip(table.entries, table.labels, strict=True)
        ]
        for entry, title, own, other in (*beside, *under):
            named = named_in(title[-1]) if title else None
            shares = ("accuracy", "precision", "recall", "percent")
            if (
                entry.number
                and named
                and named.measure.name in shares
                and _counted(own) * _counted(other)
            ):
                along.append(_share(entry, [hit], own, _scale(entry)))
                across.append(_share(entry, [hit], other, _scale(entry)))
                wider.append(_share(entry, [hit], own + rest[n] * (own is row), _scale(entry)))
    if found := convention([Proposal(rule, cases) for cases in (along, across, wider)], least=1):
        yield found
    stated = re.findall(
        r"(?i)(?<!balanced )accuracy\W+(?:(?:of|is|was)\s+)?(\d*\.?\d+)\s*(%?)",
        f"{table.caption} {table.printed.notes}",
    )
    if (
        len(stated) == 1
        and not unclassed
        and "confusion" in table.caption.lower()
        and (stated[0][1] or "." in stated[0][0])
    ):
        quoted = Quoted(stated[0][0])
        case = _share(quoted, diagonal, everything, 100 if float(quoted.text) > 1 else 1)
        yield Proposal(
            Rule("accuracy", "The stated accuracy follows from the matrix.", rule.check), [case]
        )
