"""Decides which rows of a table's body are records, such as a sample or a logged reading.

`keep_wanted` applies the user's conditions. `drop_summaries` leaves out closing remarks and
*summaries*: rows that hold a total, a mean or the like of other rows. It knows them by their label
and by their numbers, and asks where those leave a doubt. `pivot_tags` reshapes a historian's
export, which has a row for each single reading, into one with a column for each quantity.
"""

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
    """Drop the rows that the user's `--where` conditions or `--last-row` exclude, with a note.

    Values given for one header are alternatives. A condition may also name a column by hipot's name
    for it, which `used` maps to its index.
    """
    kept = body.rows <= (options.last_row or np.inf)
    wanted: dict[tuple[int, bool], list[str]] = defaultdict(list)
    for condition in options.where:
        if not (parts := re.fullmatch(r"(.+?)\s*(!?)=\s*(.*)", condition.strip(), re.S)):
            raise InputError(f'--where takes HEADER=VALUE or HEADER!=VALUE, not "{condition}".')
        indices = columns_named(body.headings, parts[1]) or [used.get(parts[1], -1)]
        if indices[0] < 0:
            hint = suggestion(parts[1], [printable(heading.title) for heading in body.headings])
            raise InputError(f'--where: {body.source} has no column "{parts[1]}".{hint}')
        wanted[indices[0], bool(parts[2])].append(parts[3])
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
    """Drop closing remarks and rows of totals or averages, with a note, and ask where in doubt.

    `kinds` gives, by index, the kind of each column that is read.
    """
    numeric, timed = ([i for i in kinds if kinds[i] == kind] for kind in ("number", "time"))
    is_dropped, last = np.zeros(len(body.rows), dtype=bool), len(body.rows) - 1
    while last >= 0 and _is_remark(body.row(last), kinds):
        body.margins += body.row(last)
        is_dropped[last], last = True, last - 1
    labels = _summary_labels(body, kinds)
    is_data, previous = ~is_dropped, -1
    is_data[list(labels)] = False
    for row, index in sorted(labels.items()):
        is_only_summary_word = _ONLY_SUMMARY.fullmatch(body.text(index, [row])[0])
        is_dated = any(body.text(i, [row])[0] for i in timed)
        fits = False
        # Among dated rows, or where a number belongs, such a word can name no record.
        if (is_only_summary_word and timed and not is_dated) or kinds.get(index, "text") != "text":
            is_dropped[row] = True
        elif (is_only_summary_word or not is_dated) and len(
            labels
        ) * is_dropped.size < _MOST_COMPARISONS:
            data_rows = np.flatnonzero(is_data)
            groups = (data_rows[(previous < data_rows) & (data_rows < row)], data_rows)
            fits = any(_sums_up(body, row, rows, numeric, _STATISTICS) for rows in groups)
            # "Fleet Street" may well have the same result as the lowest of the others.
            sure_statistics = _STATISTICS if is_only_summary_word else (np.sum, np.mean, np.std)
            is_dropped[row] = fits and any(
                _sums_up(body, row, rows, numeric, sure_statistics) for rows in groups
            )
        if not is_dropped[row] and (fits or (is_only_summary_word and not is_dated)):
            _ask_if_summaries(body, index, [row])
            is_dropped[row] = True
        previous = row
    for index in [i for i in kinds if kinds[i] == "text"][:1]:
        for row in range(max(last - 4, 3), last + 1):
            if is_data[row] and not any(body.text(i, [row])[0] for i in timed):
                is_dropped[row] = _sums_up_unannounced(body, index, row, is_dropped, numeric)
        _ask_about_subtotals(body, index, is_dropped, numeric)
    _drop_with_notes(body, is_dropped)


def _drop_with_notes(body: Body, is_dropped: NDArray[np.bool_]) -> None:
    """Drop these rows, and tell the user in a note for each of the first 20."""
    for row in np.flatnonzero(is_dropped)[:20].tolist():
        first = printable(next(filter(None, body.row(row))))
        body.notes.append(f'Row {body.rows[row]} ("{first}") is not data, and was left out.')
    if is_dropped.sum() > 20:
        body.notes.append(f"So were {is_dropped.sum() - 20:,} more like them.")
    body.keep(~is_dropped)


def _sums_up_unannounced(
    body: Body, name_column: int, row: int, is_dropped: NDArray[np.bool_], numeric: Sequence[int]
) -> bool:
    """Return whether a closing row summarises those above it, though no word like "Total" says so.

    Its numbers decide. If it has a name and follows no other summary, the user is also asked.
    """
    label, follows_summary = body.text(name_column, [row])[0], is_dropped[row - 1]
    if re.search(r"\d", label) or not (follows_summary or is_dropped[row + 1 :].all()):
        return False
    statistics = _STATISTICS if follows_summary else (np.sum, np.mean)
    if not _sums_up(body, row, np.flatnonzero(~is_dropped[:row]), numeric, statistics):
        return False
    if label and not follows_summary:
        _ask_if_summaries(body, name_column, [row])
    return True


def _ask_about_subtotals(
    body: Body, name_column: int, is_dropped: NDArray[np.bool_], numeric: Sequence[int]
) -> None:
    """Ask about rows that sum up the group above or below them, and mark them as dropped."""
    if not numeric or len(set(body.sample(name_column))) < 2:
        return
    rows, subtotals = np.flatnonzero(~is_dropped), set[int]()
    for ordered in (rows, rows[::-1]):
        subtotals.update(_named_unlike_their_group(body, name_column, ordered, numeric))
        subtotals.update(_running_sums(body, name_column, ordered, numeric))
    if subtotals:
        _ask_if_summaries(body, name_column, sorted(subtotals))
        is_dropped[list(subtotals)] = True


def _named_unlike_their_group(
    body: Body, name_column: int, rows: NDArray[np.intp], numeric: Sequence[int]
) -> list[int]:
    """Return the rows like "North" after T1 and T2: no digit in the name, and a subtotal's numbers.

    Those are the sum, mean or highest value of the numbered rows that come just before in `rows`.
    """
    subtotals: list[int] = []
    misses = start = 0
    while misses <= len(subtotals) + 3:
        window = rows[start : start + _LARGEST_GROUP]
        labels = enumerate(body.text(name_column, window))
        end = next((place for place, label in labels if not re.search(r"\d", label)), None)
        if end is None or (end == 0 and start > _LARGEST_GROUP and not subtotals):
            break
        if end > (0 if subtotals else 1):
            if _sums_up(body, window[end], window[:end], numeric, (np.sum, np.mean, np.max)):
                subtotals.append(int(window[end]))
            else:
                misses += 1
        start += end + 1
    # Among many such names, some fit by chance.
    return subtotals if len(subtotals) >= misses else []


def _running_sums(
    body: Body, name_column: int, rows: NDArray[np.intp], numeric: Sequence[int]
) -> list[int]:
    """Return the subtotal rows, however named, that each add up the rows since the one before."""
    column = max(numeric, key=lambda column: body.filled(column)[rows[:_LARGEST_GROUP]].sum())
    subtotals: list[int] = []
    digits = 0
    while (window := rows[:_LARGEST_GROUP]).size:
        cells = body.text(column, window).tolist()
        mark = "comma" if "comma" in proven_marks(cells) else "point"
        values = np.nan_to_num([value_of(cell, mark) for cell in cells])
        is_sum = (values > 0) & np.isclose(2 * values, np.cumsum(values), rtol=1e-3, atol=0)
        # A first group needs two results, or any value that comes twice would be a sum.
        is_sum &= np.cumsum(values > 0) > (1 if subtotals else 2)
        end = int(is_sum.argmax())
        label, *members = body.text(name_column, window[end::-1]).tolist()
        if not end or label in members:
            break
        if not _sums_up(body, window[end], window[:end], numeric, (np.sum, np.mean)):
            break
        subtotals.append(int(window[end]))
        written = (body.text(i, [window[end]])[0] for i in numeric)
        digits += sum(len(re.sub(r"\D", "", cell).lstrip("0")) for cell in written)
        rows = rows[end + 1 :]
    return subtotals if digits >= 3 else []  # 1, 2 and 3 add up by chance.


def _summary_labels(body: Body, kinds: Mapping[int, Kind]) -> dict[int, int]:
    """Find the rows labelled with a word like "average", and return that word's column by row."""
    labels: dict[int, int] = {}
    name = next((index for index in kinds if kinds[index] == "text"), None)
    for index in (i for i in range(len(body.columns)) if (i < 3 or i in kinds) and body.is_text(i)):
        rows = np.flatnonzero(body.columns[index] > ":")  # Digits sort before it, letters after.
        if name is not None and index not in (0, name):
            rows = rows[~body.filled(name)[rows]]  # Beside a name, "over limit" describes a record.
        places, texts = distinct(body.columns[index][rows])
        is_summary = np.array([bool(_SUMMARY.search(text[:99])) for text in texts], dtype=bool)
        # A word that runs through a column, as in a tag for a mean, is a name.
        is_summary &= np.bincount(places, minlength=len(texts)) <= max(len(body.rows) / 3, 2)
        labels = dict.fromkeys(rows[is_summary[places]].tolist(), index) | labels
    return labels


def _is_remark(cells: list[str], kinds: Mapping[int, Kind]) -> bool:
    """Return whether a row is one cell of prose, such as `End of report`, and so no record."""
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
    """Return whether each number in a row is, as rounded, a statistic of its column's `rows`.

    In at least one column that must mean something: the values differ, or the number is their sum.
    """
    for mark, point in (("point", "."), ("comma", ",")):
        checks = []
        for texts in (body.text(index, np.r_[row, rows]).tolist() for index in numeric):
            value, *group = (value_of(text, mark) for text in texts)
            if not np.isnan(value) and (others := np.array([x for x in group if x == x])).size:
                rounding = 0.51 * 10.0 ** -len(texts[0].partition(point)[2]) + 1e-9 * abs(value)
                results = [statistic(others) for statistic in statistics]
                if np.std in statistics and others.size > 1:
                    results.append(np.std(others, ddof=1))
                close = any(abs(float(result) - value) <= rounding for result in results)
                checks.append((close, np.ptp(others) > 2 * rounding or others.sum() == value))
        if all(close for close, _ in checks) and any(
            is_significant for _, is_significant in checks
        ):
            return True
    return False


def _ask_if_summaries(body: Body, index: int, rows: Sequence[int]) -> None:
    """Ask the user whether these rows are records or summaries, quoting their names in a column.

    The caller treats them as summaries in the meantime.
    """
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
    """Reshape a table with a tag and a value in each row into one with a column for each tag.

    Historians export so. Rows with the same time and names become one row, and a reading of bad
    quality becomes a blank. `used` gives the index of each wanted column that the table has. Any
    other table is left as it is.
    """
    import pandas as pd

    places = best_fits(body.headings, _LONG_FORM, ReadOptions())
    if (
        places.get("units") in used.values()
    ):  # A column called Unit more often names the transformer.
        known = (*PPM, *CELSIUS, *AMPERES)
        if not any(
            len(cell) > 1 and find_unit(cell, known) for cell in body.sample(places["units"])
        ):
            del places["units"]
    keys = [index for index in used.values() if index not in places.values()]
    if not ("tag" in places and "value" in places and keys):
        return
    # Any other column of names, such as a bay's, must go on telling the records apart.
    others = (i for i in range(len(body.columns)) if i not in (*keys, *places.values()))
    tag_of, tags = distinct(body.text(places["tag"]))
    for index in (i for i in others if body.holds(i) in ("text", "time")):
        pairs = np.unique(distinct(body.text(index))[0] * len(tags) + tag_of)
        if pairs.size >= 2 * len(tags):
            keys.append(index)
    values = body.text(places["value"]).copy()
    if "quality" in places:
        values[bad_quality(body.text(places["quality"]))] = ""
    units = body.text(places["units"]) if "units" in places else np.zeros(len(values), "T")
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
        has_tag, cells = tag_of == number, np.zeros(firsts.size, "T")
        stated = set(units[has_tag].tolist()) - {""}
        # Units that differ from row to row go into the cells.
        cells[record_of[has_tag]] = (
            followed_by(values[has_tag], units[has_tag]) if len(stated) > 1 else values[has_tag]
        )
        body.columns.append(cells)
        body.headings.append(Heading(tag, below=stated.pop() if len(stated) == 1 else ""))
