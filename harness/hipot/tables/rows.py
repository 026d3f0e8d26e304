"""Which rows are records: conditions, summaries, and files with one row to each reading."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, Remedy, ask, suggestion
from hipot.tables.body import Body, printable
from hipot.tables.cells import MAX_CELLS
from hipot.tables.columns import (
    AMPERES,
    CELSIUS,
    PPM,
    WORDS,
    Column,
    Kind,
    ReadOptions,
    headers,
)
from hipot.tables.header import Heading, best_fits, columns_named
from hipot.tables.values import (
    bad_quality,
    distinct,
    find_unit,
    followed_by,
    proven_marks,
    value_of,
)

_SUMMARY = re.compile(rf"\b(?:{WORDS['summary'].pattern})\b", re.I)
_ONLY_SUMMARY = re.compile(
    rf"(?:\W*(?:{WORDS['summary'].pattern}|{'|'.join(WORDS['summary_filler'].words)}))+\W*", re.I
)
_Statistic = Callable[[NDArray[np.float64]], float | np.floating]
_STATISTICS: Sequence[_Statistic] = (np.sum, np.mean, np.median, np.min, np.max, np.std, len)
_MOST_COMPARISONS = 2_000_000
_LARGEST_GROUP = 500
_LONG_FORM = (
    Column("tag", headers("tag"), "text"),
    *(Column(name, headers(name)) for name in ("value", "quality", "units")),
)


def keep_wanted(body: Body, options: ReadOptions, used: Mapping[str, int]) -> None:
    """Apply `where` and `last_row`. Values given for one header are alternatives."""
    kept = body.rows <= (options.last_row or np.inf)
    wanted: dict[tuple[int, bool], list[str]] = defaultdict(list)
    for condition in options.where:
        if not (parts := re.fullmatch(r"(.+?)\s*(!?)=\s*(.*)", condition.strip(), re.S)):
            raise InputError(f'--where takes HEADER=VALUE or HEADER!=VALUE, not "{condition}".')
        found = columns_named(body.headings, parts[1]) or [used.get(parts[1], -1)]
        if found[0] < 0:
            hint = suggestion(parts[1], [printable(heading.title) for heading in body.headings])
            raise InputError(f'--where: {body.source} has no column "{parts[1]}".{hint}')
        wanted[found[0], bool(parts[2])].append(parts[3])
    for (index, negated), values in wanted.items():
        places, texts = distinct(body.text(index))
        folded = [text.casefold() for text in texts]
        if absent := [value for value in values if value.casefold() not in folded and not negated]:
            hint = suggestion(absent[0], map(printable, texts[:1000]))
            raise InputError(f'--where: no row of {body.source} has "{absent[0]}".{hint}')
        kept &= np.isin(folded, [value.casefold() for value in values])[places] != negated
    if not kept.all():
        body.notes.append(f"Rows left out as asked: {np.sum(~kept):,} of {kept.size:,}.")
    body.keep(kept)


def drop_summaries(body: Body, kinds: Mapping[int, Kind]) -> None:
    """Leave out remarks and rows of totals, or ask. `kinds` gives the kind of each column read."""
    numeric, timed = ([i for i in kinds if kinds[i] == kind] for kind in ("number", "time"))
    gone, last = np.zeros(len(body.rows), dtype=bool), len(body.rows) - 1
    while last >= 0 and _is_remark(body.row(last), kinds):
        body.margins += body.row(last)
        gone[last], last = True, last - 1
    labels = _labelled(body, kinds)
    is_data, previous = ~gone, -1
    is_data[list(labels)] = False
    for row, index in sorted(labels.items()):
        is_plain = _ONLY_SUMMARY.fullmatch(body.text(index, [row])[0])
        is_dated = any(body.text(i, [row])[0] for i in timed)
        fits = False
        # Among dated rows, or where a number belongs, such a word can name no record.
        if (is_plain and timed and not is_dated) or kinds.get(index, "text") != "text":
            gone[row] = True
        elif (is_plain or not is_dated) and len(labels) * gone.size < _MOST_COMPARISONS:
            every = np.flatnonzero(is_data)
            groups = (every[(previous < every) & (every < row)], every)
            fits = any(_sums_up(body, row, rows, numeric, _STATISTICS) for rows in groups)
            # "Fleet Street" may well have the same result as the lowest of the others.
            sure = _STATISTICS if is_plain else (np.sum, np.mean, np.std)
            gone[row] = fits and any(_sums_up(body, row, rows, numeric, sure) for rows in groups)
        if not gone[row] and (fits or (is_plain and not is_dated)):
            _ask_if_summaries(body, index, [row])
            gone[row] = True
        previous = row
    for index in [i for i in kinds if kinds[i] == "text"][:1]:
        for row in range(max(last - 4, 3), last + 1):
            if is_data[row] and not any(body.text(i, [row])[0] for i in timed):
                gone[row] = _sums_up_unannounced(body, index, row, gone, numeric)
        _ask_about_subtotals(body, index, gone, numeric)
    for row in np.flatnonzero(gone)[:20].tolist():
        first = printable(next(filter(None, body.row(row))))
        body.notes.append(f'Row {body.rows[row]} ("{first}") is not data, and was left out.')
    if gone.sum() > 20:
        body.notes.append(f"So were {gone.sum() - 20:,} more like them.")
    body.keep(~gone)


def _sums_up_unannounced(
    body: Body, index: int, row: int, gone: NDArray[np.bool_], numeric: Sequence[int]
) -> bool:
    """Whether a closing row with no telling word is a summary, by its values."""
    label, follows = body.text(index, [row])[0], gone[row - 1]
    if re.search(r"\d", label) or not (follows or gone[row + 1 :].all()):
        return False
    statistics = _STATISTICS if follows else (np.sum, np.mean)
    if not _sums_up(body, row, np.flatnonzero(~gone[:row]), numeric, statistics):
        return False
    if label and not follows:
        _ask_if_summaries(body, index, [row])
    return True


def _ask_about_subtotals(
    body: Body, index: int, gone: NDArray[np.bool_], numeric: Sequence[int]
) -> None:
    """Ask about rows, dated or not, that sum up the group of rows above them or below them."""
    if not numeric or len(set(body.sample(index))) < 2:
        return
    rows, subtotals = np.flatnonzero(~gone), set[int]()
    for ordered in (rows, rows[::-1]):
        subtotals.update(_named_unlike_their_group(body, index, ordered, numeric))
        subtotals.update(_running_sums(body, index, ordered, numeric))
    if subtotals:
        _ask_if_summaries(body, index, sorted(subtotals))
        gone[list(subtotals)] = True


def _named_unlike_their_group(
    body: Body, index: int, rows: NDArray[np.intp], numeric: Sequence[int]
) -> list[int]:
    """Return the rows like "North" after T1 and T2 that hold their sum, mean or highest value."""
    found: list[int] = []
    misses = start = 0
    while misses <= len(found) + 3:
        window = rows[start : start + _LARGEST_GROUP]
        labels = enumerate(body.text(index, window))
        end = next((place for place, label in labels if not re.search(r"\d", label)), None)
        if end is None or (end == 0 and start > _LARGEST_GROUP and not found):
            break
        if end > (0 if found else 1):
            if _sums_up(body, window[end], window[:end], numeric, (np.sum, np.mean, np.max)):
                found.append(int(window[end]))
            else:
                misses += 1
        start += end + 1
    # Among many such names, some fit by chance.
    return found if len(found) >= misses else []


def _running_sums(
    body: Body, index: int, rows: NDArray[np.intp], numeric: Sequence[int]
) -> list[int]:
    """Return the rows, however named, that each hold the sum of all rows since the last of them."""
    column = max(numeric, key=lambda column: body.filled(column)[rows[:_LARGEST_GROUP]].sum())
    found: list[int] = []
    digits = 0
    while (window := rows[:_LARGEST_GROUP]).size:
        cells = body.text(column, window).tolist()
        mark = "comma" if "comma" in proven_marks(cells) else "point"
        values = np.nan_to_num([value_of(cell, mark) for cell in cells])
        is_sum = (values > 0) & np.isclose(2 * values, np.cumsum(values), rtol=1e-3, atol=0)
        # A first group needs two results, or any value that comes twice would be a sum.
        is_sum &= np.cumsum(values > 0) > (1 if found else 2)
        end = int(is_sum.argmax())
        label, *members = body.text(index, window[end::-1]).tolist()
        if not end or label in members:
            break
        if not _sums_up(body, window[end], window[:end], numeric, (np.sum, np.mean)):
            break
        found.append(int(window[end]))
        written = (body.text(i, [window[end]])[0] for i in numeric)
        digits += sum(len(re.sub(r"\D", "", cell).lstrip("0")) for cell in written)
        rows = rows[end + 1 :]
    return found if digits >= 3 else []  # 1, 2 and 3 add up by chance.


def _labelled(body: Body, kinds: Mapping[int, Kind]) -> dict[int, int]:
    """The rows with a word such as "average", and the column that it is in."""
    labels: dict[int, int] = {}
    name = next((index for index in kinds if kinds[index] == "text"), None)
    for index in (i for i in range(len(body.columns)) if (i < 3 or i in kinds) and body.is_text(i)):
        rows = np.flatnonzero(body.columns[index] > ":")  # Digits sort before it, letters after.
        if name is not None and index not in (0, name):
            rows = rows[~body.filled(name)[rows]]  # Beside a name, "over limit" describes a record.
        places, texts = distinct(body.columns[index][rows])
        found = np.array([bool(_SUMMARY.search(text[:99])) for text in texts], dtype=bool)
        # A word that runs through a column, as in a tag for a mean, is a name.
        found &= np.bincount(places, minlength=len(texts)) <= max(len(body.rows) / 3, 2)
        labels = dict.fromkeys(rows[found[places]].tolist(), index) | labels
    return labels


def _is_remark(cells: list[str], kinds: Mapping[int, Kind]) -> bool:
    (index, text), *more = ((index, cell) for index, cell in enumerate(cells) if cell)
    out_of_place = (
        len(cells) > 1 and kinds.get(index) != "text" and re.match(r"[^\W\d]+:? \D", text)
    )
    return not more and bool(out_of_place or WORDS["closing_remark"].find(text))


def _sums_up(
    body: Body,
    row: int,
    rows: NDArray[np.intp],
    numeric: Sequence[int],
    statistics: Sequence[_Statistic],
) -> bool:
    """Whether each number in a row is, to its last digit, a statistic of those in `rows`."""
    for mark, point in (("point", "."), ("comma", ",")):
        checks = []
        for texts in (body.text(index, np.r_[row, rows]).tolist() for index in numeric):
            own, *rest = (value_of(text, mark) for text in texts)
            if not np.isnan(own) and (others := np.array([x for x in rest if x == x])).size:
                rounding = 0.51 * 10.0 ** -len(texts[0].partition(point)[2]) + 1e-9 * abs(own)
                results = [f(others) for f in statistics]
                if np.std in statistics and others.size > 1:
                    results.append(np.std(others, ddof=1))
                close = any(abs(float(result) - own) <= rounding for result in results)
                checks.append((close, np.ptp(others) > 2 * rounding or others.sum() == own))
        if all(close for close, _ in checks) and any(telling for _, telling in checks):
            return True
    return False


def _ask_if_summaries(body: Body, index: int, rows: Sequence[int]) -> None:
    """Ask whether these rows are summaries. Until then, the caller takes them for such."""
    title, labels = body.title(index), dict.fromkeys(body.text(index, rows))
    conditions = " ".join(f'--where "{title}!={printable(label)}"' for label in labels)
    more = f", and so may {len(rows) - 1:,} more" if len(rows) > 1 else ""
    remedy = Remedy(
        f"Leave summaries out with {conditions}, or keep every row with "
        f"--last-row {body.rows[-1]}.",
        "Delete the summaries, and give each record a name that no summary has.",
    )
    ask(body.error(index, rows[0], f"may be a record or a summary of the others{more}.", remedy))


def pivot_tags(body: Body, used: Mapping[str, int]) -> None:
    """If each row holds a tag and its value, as a historian's do, give each tag a column."""
    import pandas as pd

    at = best_fits(body.headings, _LONG_FORM, ReadOptions())
    if at.get("units") in used.values():  # A column called Unit more often names the transformer.
        known = (*PPM, *CELSIUS, *AMPERES)
        if not any(len(cell) > 1 and find_unit(cell, known) for cell in body.sample(at["units"])):
            del at["units"]
    keys = [index for index in used.values() if index not in at.values()]
    if not ("tag" in at and "value" in at and keys):
        return
    # Any other column of names, such as a bay's, must go on telling the records apart.
    others = (i for i in range(len(body.columns)) if i not in (*keys, *at.values()))
    tag_of, tags = distinct(body.text(at["tag"]))
    for index in (i for i in others if body.holds(i) in ("text", "time")):
        pairs = np.unique(distinct(body.text(index))[0] * len(tags) + tag_of)
        if pairs.size >= 2 * len(tags):
            keys.append(index)
    values = body.text(at["value"]).copy()
    if "quality" in at:
        values[bad_quality(body.text(at["quality"]))] = ""
    units = body.text(at["units"]) if "units" in at else np.zeros(len(values), "T")
    codes = pd.DataFrame({index: distinct(body.text(index))[0] for index in keys})
    # A time that comes twice for one tag, as when clocks go back, keeps both its rows.
    codes[-1] = codes.groupby([*(codes[index] for index in keys), tag_of]).cumcount()
    record_of = codes.groupby(list(codes), sort=False).ngroup().to_numpy()
    firsts = np.unique(record_of, return_index=True)[1]
    if firsts.size * len(tags) > MAX_CELLS:
        remedy = Remedy(
            "Choose some with --where.", "Delete the rows of those that are not needed."
        )
        raise InputError(f"{body.source} has too many tags.", remedy)
    body.keep(firsts)
    body.headings, body.columns = [body.headings[i] for i in keys], [body.text(i) for i in keys]
    for number, tag in enumerate(tags):
        own, cells = tag_of == number, np.zeros(firsts.size, "T")
        stated = set(units[own].tolist()) - {""}
        # Units that differ from row to row go into the cells.
        cells[record_of[own]] = (
            followed_by(values[own], units[own]) if len(stated) > 1 else values[own]
        )
        body.columns.append(cells)
        body.headings.append(Heading(tag, below=stated.pop() if len(stated) == 1 else ""))
