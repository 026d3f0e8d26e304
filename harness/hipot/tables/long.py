"""A long text file, read by pandas: its columns of plain numbers and times never become strings."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError
from hipot.tables.cells import MAX_CELLS, MAX_ROWS, Cells, check_size, records

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)?)?")
MARKS = (".", ",")
_CELLS_PER_CHUNK = 300_000
_NO_NUMBER = ["", "NaN", "NAN", "nan", "NA", "N/A", "null", "NULL"]
"""The blanks that programs write. Any other of `hipot.spelling.MISSING` keeps a column as text."""


def read_columns(cells: Cells, skip: int, forms: Mapping[int, str]) -> list[NDArray[Any]]:
    """The columns below row `skip`, and a spare one that shows any spilt cell.

    `forms` gives the decimal mark of each column of numbers, and the suffix of each of ISO times.
    Such a column comes as floats or times if all of it is so, and otherwise as strings.
    """
    import pandas as pd

    assert cells.reopen
    indices, separator = list(range(cells.grid.shape[1] + 1)), str(cells.separator)
    texts: dict[int, list[NDArray[Any]]] = {index: [] for index in indices}
    # Room for the longest file costs nothing until it is filled, and no column is held twice.
    typed: dict[int, NDArray[Any]] = {}
    room, done = min(MAX_ROWS, MAX_CELLS // (len(indices) - 1)), 0
    blanks: Any = dict.fromkeys(forms, _NO_NUMBER)
    with cells.reopen() as text:
        list(itertools.islice(records(cells.source, text, separator), skip))
        try:
            for chunk in pd.read_csv(
                text,
                sep=separator,
                names=indices,
                dtype={index: object for index in indices if index not in forms},
                parse_dates=[index for index, form in forms.items() if form not in MARKS],
                date_format="ISO8601",
                na_values=blanks,
                keep_default_na=False,
                decimal="," if "," in forms.values() else ".",
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=1 + _CELLS_PER_CHUNK // len(indices),
            ):
                check_size(cells.source, end := done + len(chunk), len(indices) - 1)
                for index, (_, series) in enumerate(chunk.items()):
                    part = _array(series, form := forms.get(index, ""))
                    if not done and part.dtype.kind != "T":
                        typed[index] = np.empty(room, part.dtype)
                    if index in typed and typed[index].dtype == part.dtype:
                        typed[index][done:end] = part
                    else:
                        so_far = [typed.pop(index)[:done]] if index in typed else []
                        texts[index] += [as_text(each, form) for each in (*so_far, part)]
                done = end
        except pd.errors.ParserError as error:
            cause = str(error).rpartition("error: ")[2].strip()
            raise InputError(f"{cells.source}, counting from row {skip + 1}: {cause}.") from None
    empty = np.empty(0, "T")
    return [
        typed[i][:done] if i in typed else np.concatenate([empty, *texts.pop(i)]) for i in indices
    ]


def _array(part: Any, form: str) -> NDArray[Any]:
    if part.dtype.kind in "if":
        return np.asarray(part.to_numpy(float))
    zone = {"": "", "Z": "UTC", "+00:00": "UTC"}.get(form, f"UTC{form}")
    if part.dtype.kind == "M" and str(part.dt.tz or "") == zone:
        return np.asarray(part.dt.tz_localize(None).to_numpy("datetime64[ms]"))
    return np.asarray(np.strings.strip(part.to_numpy(object, na_value="").astype("T")))


def as_text(cells: NDArray[Any], form: str) -> NDArray[Any]:
    """A column as strings, however it was read."""
    if cells.dtype.kind == "T":
        return cells
    if cells.dtype.kind == "M":
        texts = [f"{time}{form}" if time else "" for time in cells.tolist()]
    else:
        texts = [
            repr(x).removesuffix(".0").replace(".", form) if x == x else "" for x in cells.tolist()
        ]
    return np.array(texts, dtype="T")
