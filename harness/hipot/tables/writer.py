"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from hipot.files import write_files

_FORMULA_STARTS = ("=", "+", "-", "@")


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    # NaN, NaT, pandas' NA and a masked value are the ones that do not equal themselves.
    same: object = value == value
    return value if same is True or same is np.True_ else ""


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A missing value is an empty cell. Text that would run as a formula gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)
    content = text.getvalue()
    # Without a byte-order mark, Excel takes UTF-8 for the machine's code page.
    return content if content.isascii() else f"\ufeff{content}"


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `csv_text` atomically."""
    write_files({path: csv_text(columns, rows)})
