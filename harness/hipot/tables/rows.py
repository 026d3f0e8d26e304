"""Which rows are records: conditions, summaries, several sheets, and one row to each reading."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, suggestion
from hipot.tables.body import Body, shown
from hipot.tables.cells import MAX_CELLS
from hipot.tables.columns import Column, ReadOptions, names
from hipot.tables.header import Heading, candidates, named
from hipot.tables.numbers import NO_READING, distinct, key

_WORD = (
    r"(?:sub)?totale?s?|sum(?:me|mary)?|gesamt|averages?|avg|mean|mittel(?:wert)?|moyenne|promedio"
    r"|median|m(?:in|ax)(?:imum)?|count|st(?:d|andard)? ?dev\w*|std|sd"
)
_SUMMARY = re.compile(rf"\b(?:{_WORD})\b", re.I)
_ONLY_SUMMARY = re.compile(rf"(?:\W*(?:{_WORD}|grand|fleet|overall|all|of|units|value))+\W*", re.I)
_REMARK = re.compile(r"[#*] .*|```|(notes?|source|remarks?):.*|(end of|printed|generated) .*", re.I)
_STATISTICS = (
    np.sum,
    np.mean,
    np.median,
    np.min,
    np.max,
    np.std,
    len,
    lambda x: np.std(x, ddof=len(x) > 1),
)
_LONG_FORM = (
    Column(
        "tag", names("point, signal, channel, parameter, variable, sensor, item, test, analyte")
    ),
    Column("value", names("result, reading, val, wert")),
    Column("quality", ("status",)),
    Column("units", names("unit, uom, eng units, engineering units")),
)


def keep_wanted(body: Body, options: ReadOptions, used: Mapping[str, int]) -> None:
    """Apply `where` and `last_row`. Values given for one header are alternatives."""
    kept = body.rows <= (options.last_row or np.inf)
    wanted: dict[tuple[int, bool], list[str]] = defaultdict(list)
    for condition in options.where:
        if not (parts := re.fullmatch(r"(.+?)\s*(!?)=\s*(.*)", condition.strip(), re.S)):
            raise InputError(f'--where takes HEADER=VALUE or HEADER!=VALUE, not "{condition}".')
        found = named(body.headings, parts[1]) or [used.get(parts[1], -1)]
        if found[0] < 0:
            hint = suggestion(parts[1], [shown(heading.title) for heading in body.headings])
            raise InputError(f'--where: {body.source} has no column "{parts[1]}".{hint}')
        wanted[found[0], bool(parts[2])].append(parts[3])
    for (index, negated), values in wanted.items():
        places, texts = distinct(body.text(index))
        folded = [text.casefold() for text in texts]
        if absent := [value for value in values if value.casefold() not in folded and not negated]:
            hint = suggestion(absent[0], map(shown, texts[:1000]))
            raise InputError(f'--where: no row of {body.source} has "{absent[0]}".{hint}')
        kept &= np.isin(folded, [value.casefold() for value in values])[places] != negated
    if not kept.all():
        body.notes.append(f"Rows left out as asked: {np.sum(~kept):,} of {kept.size:,}.")
    body.keep(kept)


def drop_summaries(body: Body, kinds: Mapping[int, str]) -> None:
    """Leave out remarks and rows of totals, or ask. `kinds` gives the kind of each column read."""
    numeric, timed = ([i for i in kinds if kinds[i] == kind] for kind in ("number", "time"))
    last = len(body.rows) - 1
    labels = _labelled(body, [i for i in range(len(body.columns)) if i < 3 or i in kinds], timed)
    gone = np.zeros(last + 1, dtype=bool)
    while last >= 0 and (cells := body.row(last)) and _is_remark(cells, kinds):
        gone[last], last = True, last - 1
    is_data, previous = ~gone, 0
    is_data[list(labels)] = False
    for row, index in sorted(labels.items()):
        since, previous = slice(previous, row), row
        is_plain = _ONLY_SUMMARY.fullmatch(body.text(index, [row])[0])
        # Among dated rows, or where a number belongs, such a word can name no record.
        if (is_plain and timed) or kinds.get(index, "text") != "text":
            gone[row] = True
        elif is_plain or len(labels) < 200:
            groups = [np.arange(gone.size)[since][is_data[since]], np.flatnonzero(is_data)]
            gone[row] = any(_sums_up(body, row, rows, numeric, _STATISTICS) for rows in groups)
            if is_plain and not gone[row]:
                raise _doubt(body, index, row)
    texts = [i for i in kinds if kinds[i] == "text"]
    if texts and last > 2 and is_data[last] and not any(body.filled(i)[last] for i in timed):
        label, above = body.text(texts[0], [last])[0], np.flatnonzero(is_data[:last])
        if not re.search(r"\d", label) and _sums_up(body, last, above, numeric, _STATISTICS[:2]):
            if label:
                raise _doubt(body, texts[0], last)
            gone[last] = True
    for row in np.flatnonzero(gone)[:20]:
        first = shown(next(filter(None, body.row(row))))
        body.notes.append(f'Row {body.rows[row]} ("{first}") is not data, and was left out.')
    if gone.sum() > 20:
        body.notes.append(f"So were {gone.sum() - 20:,} more like them.")
    body.keep(~gone)


def _labelled(body: Body, indices: Sequence[int], timed: Sequence[int]) -> dict[int, int]:
    """The undated rows with a word such as "average", and the column that it is in."""
    labels: dict[int, int] = {}
    for index in (index for index in indices if body.is_text(index)):
        rows = np.flatnonzero(body.columns[index] > ":")  # Digits sort before it, letters after.
        for time in timed:
            rows = rows[(time == index) | ~body.filled(time)[rows]]
        places, texts = distinct(body.columns[index][rows])
        found = np.array([bool(_SUMMARY.search(text[:99])) for text in texts], dtype=bool)
        labels = dict.fromkeys(rows[found[places]].tolist(), index) | labels
    return labels


def _is_remark(cells: list[str], kinds: Mapping[int, str]) -> bool:
    (index, text), *more = ((index, cell) for index, cell in enumerate(cells) if cell)
    out_of_place = (
        len(cells) > 1 and kinds.get(index) != "text" and re.match(r"[^\W\d]+:? \D", text)
    )
    return not more and bool(out_of_place or _REMARK.match(text))


def _sums_up(
    body: Body, row: int, rows: NDArray[np.intp], numeric: Sequence[int], statistics: Sequence[Any]
) -> bool:
    """Whether each number in a row is, to its last digit, a statistic of those in `rows`."""
    import pandas as pd

    checks = []
    for index in numeric:
        texts = np.strings.replace(body.text(index, np.r_[row, rows]), ",", ".")
        values = np.asarray(pd.to_numeric(texts.astype(object), errors="coerce"), dtype=float)
        if not np.isnan(values[0]) and (others := values[1:][~np.isnan(values[1:])]).size:
            rounding = 0.51 * 10.0 ** -len(texts[0].partition(".")[2]) + 1e-9 * abs(values[0])
            close = any(abs(f(others) - values[0]) <= rounding for f in statistics)
            checks.append((close, np.ptp(others) > 4 * rounding or others.sum() == values[0]))
    return all(close for close, _ in checks) and any(telling for _, telling in checks)


def _doubt(body: Body, index: int, row: int) -> InputError:
    condition = f"{shown(body.headings[index].title)}!={shown(body.text(index, [row])[0])}"
    return body.error(
        index,
        row,
        f'may be a record or a summary of the others. Leave it out with --where "{condition}", '
        f"or keep it with --last-row {body.rows[-1]}.",
    )


def stacked(bodies: Sequence[Body]) -> Body:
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
        source=bodies[0].source.partition(', sheet "')[0],
        headings=[heading for heading, _ in by_heading.values()],
        columns=[np.concatenate(parts) for _, parts in by_heading.values()],
        rows=np.concatenate([body.rows for body in bodies]),
        sheets=np.repeat(
            np.array([b.source for b in bodies], object), [len(b.rows) for b in bodies]
        ),
        notes=[f"{body.source} was read." for body in bodies],
    )


def widen(body: Body, used: Mapping[str, int]) -> None:
    """If each row holds a tag and its value, as a historian's do, give each tag a column."""
    import pandas as pd

    found = candidates(
        body.headings, [replace(_LONG_FORM[0], kind="text"), *_LONG_FORM[1:]], ReadOptions()
    )
    at = {name: fits[0][1] for name, fits in found.items()}
    keys = [index for index in used.values() if index not in (at.get("tag"), at.get("value"))]
    if "units" in at and len(set(body.sample(at["units"]))) > len(
        set(body.sample(at.get("tag", 0)))
    ):
        del at["units"]  # More of them than tags: these are transformers.
    if not ("tag" in at and "value" in at and (keys := [i for i in keys if i != at.get("units")])):
        return
    values = body.text(at["value"]).copy()
    if "quality" in at:
        places, texts = distinct(body.text(at["quality"]))
        values[np.array([bool(NO_READING.fullmatch(text)) for text in texts], bool)[places]] = ""
    if "units" in at:
        units = body.text(at["units"])
    tag_of, tags = distinct(body.text(at["tag"]))
    codes = pd.DataFrame({index: distinct(body.text(index))[0] for index in keys})
    # A time that comes twice for one tag, as when clocks go back, keeps both its rows.
    codes[-1] = codes.groupby([*(codes[index] for index in keys), tag_of]).cumcount()
    record_of = codes.groupby(list(codes), sort=False).ngroup().to_numpy()
    firsts = np.unique(record_of, return_index=True)[1]
    if firsts.size * len(tags) > MAX_CELLS:
        raise InputError(f"{body.source} has too many tags. Choose some with --where.")
    body.keep(firsts)
    body.headings, body.columns = [body.headings[i] for i in keys], [body.text(i) for i in keys]
    for number, tag in enumerate(tags):
        own, cells = tag_of == number, np.zeros(firsts.size, "T")
        cells[record_of[own]] = values[own]
        stated = set(units[own].tolist()) - {""} if "units" in at else set()
        body.columns.append(cells)
        body.headings.append(Heading(tag, below=" and ".join(sorted(stated))))
