"""A log's columns of fans and pumps, read as one stage of cooling."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from hipot.errors import Remedy, ask
from hipot.spelling import FAILED_READING, LEFT_BLANK
from hipot.tables.columns import WORDS, Column, headers
from hipot.tables.numbers import distinct, key, matching, value_of
from hipot.tables.reader import Table
from oilpaper.arrays import BoolArray, FloatArray
from oilpaper.forecast.filters import held

FANS_COLUMN = Column(
    "fans",
    headers("fans"),
    kind="text",
    required=False,
    several=True,
    qualifiers=tuple(WORDS["fans_qualifier"].words),
)
_STAGES = {word: stage for stage in range(4) for word in WORDS[f"cooling_stage_{stage}"].words}
_MOST_STAGES = 10


def _stage_in(cell: str) -> float:
    """The stage that a cell such as `2`, `Stage 2` or `ONAF` gives, and NaN if it gives none."""
    word = re.sub("^(stage|step|fans?)", "", key(cell))
    if word in _STAGES or (word.isdecimal() and cell[:1].isalpha()):
        return float(_STAGES.get(word, word))
    return value_of(cell.replace(",", "."), "point")


def cooling_stage(table: Table, name: str, is_planned: BoolArray) -> FloatArray:
    """A column of fans as a number that is lowest when they are off, and NaN where it is blank.

    A failed reading counts as blank, except in the rows of a plan.
    """
    places, texts = distinct(table.texts[name])
    values = np.array([_stage_in(text) for text in texts])
    is_blank = matching(texts, LEFT_BLANK.find)
    has_failed = matching(texts, FAILED_READING.find)[places]
    if (~is_blank).sum() > 1:
        is_odd = (np.isnan(values) & ~is_blank)[places]
        is_odd &= ~has_failed | is_planned
        remedy = Remedy(
            f"Write 0, 1, 2, on or off, or give --column {name}=none.",
            "Write 0, 1, 2, on or off, or delete the column.",
        )
        table.ask_about(name, is_odd, "is no stage of cooling.", remedy)
    values[values < 0] = np.nan
    if np.isfinite(values).sum() > _MOST_STAGES:
        # A fan's current or speed, in quarters of its highest usual value.
        highest = np.nanquantile(values[places], 0.995) or np.nanmax(values)
        values = np.round(4 * values / highest).clip(max=4)
    if WORDS["fans_inverted"].find(key(table.headers[name])):
        values = np.fmax.reduce(values) - values
    return np.asarray(values[places])


def total_stage(
    stages: Sequence[FloatArray], times: NDArray[np.datetime64], is_unmeasured: BoolArray
) -> FloatArray | None:
    """The sum of one transformer's columns of fans, with NaN in rows where all are blank.

    A blank beside another column's value holds the value before it. In a plan it counts as off.
    """
    if not (columns := [column for column in stages if not np.isnan(column).all()]):
        return None
    order, summed = np.argsort(times, kind="stable"), np.zeros(times.size)
    for column in columns:
        lowest = np.nanmin(column)
        planned = np.where(is_unmeasured & np.isnan(column), lowest, column)
        summed[order] += np.nan_to_num(held(planned[order]), nan=lowest)
    return np.where(np.isnan(columns).all(axis=0), np.nan, summed)


def ask_about_planned_states(
    table: Table, unread: Mapping[str, int], is_planned: BoolArray, spare_names: Iterator[str]
) -> None:
    """Ask about an unread column of a few states that the plan fills in, as it would for fans."""
    if not is_planned.any():
        return
    for header, index in unread.items():
        planned = set(table.cells(index, is_planned)) - {""}
        states = planned | set(table.cells(index, slice(None, None, len(table) // 2000 + 1))) - {""}
        if planned and 1 < len(states) <= 5 and all(_stage_in(x) in range(5) for x in states):
            problem = "is filled in for the plan, and may be the state of fans or pumps"
            ask(table.question(header, problem, next(spare_names)))
