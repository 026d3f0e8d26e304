"""Which of a workbook's sheets are the table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, Remedy, ask
from hipot.tables.body import Body
from hipot.tables.columns import Column, ReadOptions
from hipot.tables.header import Heading, best_fits
from hipot.tables.numbers import key

_Sheet = tuple[Body, dict[str, int]]


def choose(bodies: list[Body], columns: Sequence[Column], options: ReadOptions) -> Body:
    """The one sheet that fits, or all of them if they are alike and share no record."""
    sheets = [(body, best_fits(body.headings, columns, options)) for body in bodies]
    needed = {column.name for column in columns if column.required}
    numeric = {column.name for column in columns if column.kind == "number"}
    fitting = [(b, at) for b, at in sheets if b.rows.size and needed <= {*at} and numeric & {*at}]
    best, its_columns = max(fitting or sheets, key=lambda sheet: len(sheet[1]))
    # Sheets of tags and values name none of the columns yet.
    fitting = fitting or [(b, at) for b, at in sheets if at and at.keys() == its_columns.keys()]
    read = {body.source for body, _ in fitting} | {best.source}
    passed = [f"{b.source} does not fit, and was not read." for b in bodies if b.source not in read]
    if len(fitting) < 2:
        return replace(best, notes=[*best.notes, *passed])
    or_else = ", as their headers differ"
    if _are_alike(fitting):
        alike = [body for body, _ in fitting]
        if _share_no_record(fitting, columns):
            return _stacked(alike, passed)
        if options.sheet:
            return _stacked([*map(_with_its_name, alike)], passed)
        or_else = ", or read them as one table with --sheet all"
    first, *others = (body.origin for body, _ in fitting)
    listed = " and ".join(f'sheet "{origin.sheet}"' for origin in others)
    remedy = Remedy(f"Choose one with --sheet{or_else}.", "Keep the records on one sheet.")
    ask(InputError(f"{first} fits, and so does {listed}.", remedy))
    return best


def _are_alike(sheets: Sequence[_Sheet]) -> bool:
    """Whether each column has one heading, and so one unit, wherever it occurs."""
    headings = [(name, body.headings[index]) for body, at in sheets for name, index in at.items()]
    return len({(n, key(h.title), h.below, h.group) for n, h in headings}) == len(dict(headings))


def _share_no_record(sheets: Sequence[_Sheet], columns: Sequence[Column]) -> bool:
    common = [column for column in columns if all(column.name in at for _, at in sheets)]
    known_by = [column.name for column in common if column.kind == "text"]
    # A name may come again for another site's transformer, unless the rows say which they mean.
    if {"site", "serial"} & set(known_by[1:]):
        known_by += [column.name for column in common if column.kind == "time"]
    else:
        known_by = known_by[:1]
    seen: Counter[tuple[str, ...]] = Counter()
    for body, at in sheets:
        parts = [np.strings.lower(body.text(at[name])).tolist() for name in known_by]
        seen.update(set(zip(*parts, strict=True)))
    return set(seen.values()) == {1}


def _with_its_name(body: Body) -> Body:
    """A sheet may be named for a site or a transformer, so its name becomes a column."""
    name = body.origin.sheet or ""
    if not name.isdigit():
        body.headings.append(Heading("Sheet"))
        body.columns.append(np.full(len(body.rows), name, "T"))
    return body


def _stacked(bodies: Sequence[Body], notes: list[str]) -> Body:
    """Several sheets as one, with the columns that have one heading joined."""
    by_heading: dict[tuple[str, str, int], tuple[Heading, list[NDArray[Any]]]] = {}
    for number, body in enumerate(bodies):
        seen: Counter[str] = Counter()
        for heading, cells in zip(body.headings, body.columns, strict=True):
            seen[title := key(heading.title)] += 1
            blank = heading, [np.zeros(len(each.rows), "T") for each in bodies]
            by_heading.setdefault((title, heading.below, seen[title]), blank)[1][number] = cells
    return replace(
        bodies[0],
        origin=replace(bodies[0].origin, sheet=None),
        headings=[heading for heading, _ in by_heading.values()],
        columns=[np.concatenate(parts) for _, parts in by_heading.values()],
        rows=np.concatenate([body.rows for body in bodies]),
        sheets=np.repeat(
            np.array([b.source for b in bodies], object), [len(b.rows) for b in bodies]
        ),
        notes=[f"{body.source} was read." for body in bodies] + notes,
    )
