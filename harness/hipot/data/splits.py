"""Splits of a series in time, into spans for training, validation and the test."""

import re
from collections.abc import Sequence
from typing import NamedTuple

SpanLength = int | float | str
"""A number of rows, a share of them, days as in `30 days`, or `rest`."""
_DAYS = re.compile(r"(\d{1,6}) days?")


class Spans(NamedTuple):
    """The row at which each span ends. Training starts at row 0, and the test after validation."""

    train: int
    validation: int
    test: int


def check_lengths(parts: Sequence[SpanLength]) -> None:
    """Raise a `ValueError` unless each part is a length, and at most one is the rest."""
    for part in parts:
        if isinstance(part, str):
            valid = part == "rest" or _DAYS.fullmatch(part) is not None
        else:
            valid = part > 0 and (isinstance(part, int) or part < 1)
        if not valid or parts.count("rest") > 1:
            raise ValueError(f'"{part}" is not rows, a share, days ("30 days") or the one "rest"')


def chronological_spans(
    parts: Sequence[SpanLength], rows: int, steps_per_day: float | None
) -> Spans:
    """Split a series into training, validation if there are three parts, and the test.

    Rows after the last part go unused. A `ValueError` says why the series cannot be split so.

    >>> chronological_spans(["2 days", 0.1, "rest"], rows=100, steps_per_day=24)
    Spans(train=48, validation=58, test=100)
    """

    def length(part: SpanLength) -> float:
        if not isinstance(part, str):
            return part if isinstance(part, int) else part * rows
        if part == "rest":
            return 0
        if not steps_per_day:
            raise ValueError("it has no column of times to count days by")
        return int(part.split()[0]) * steps_per_day

    given = sum(map(length, parts))
    if given == 100 < rows and all(isinstance(part, int) for part in parts):
        shares = [length(part) / 100 for part in parts]
        raise ValueError(f"the split takes 100 of its {rows:,} rows; shares are {shares}")
    lengths = [rows - given if part == "rest" else length(part) for part in parts]
    if round(given) + ("rest" in parts) > rows:
        raise ValueError(f"it has {rows:,} rows, and the split takes {round(given):,}")
    return Spans(*(round(sum(lengths[:count])) for count in (1, len(lengths) - 1, 3)))
