"""Finds where a script's forecasts end in the data, and which of them lie past that end."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from hipot.leaks.bench import Bench, Probe
from hipot.leaks.dating import Copy
from hipot.leaks.responses import Response
from hipot.leaks.streams import Stream

_MOST_GUESSES = 10


def _long_copies(bench: Bench, shortest: int) -> Iterator[Copy]:
    """The stretches of the data that the script holds in variables."""
    tables = (table for _, table in bench.base.first.values() if len(table) >= shortest)
    return filter(None, (bench.dater.find(table[:, -1]) for table in tables))


def _guesses(bench: Bench, streams: Sequence[Stream]) -> list[int]:
    guesses = []
    truths = [(copy, stream) for stream in streams for copy in stream.truths]
    for copy, stream in sorted(truths, key=lambda pair: -pair[0].end):
        guesses += [copy.end + shift for shift in (0, -1, 1, -len(stream) // 3)]
        guesses += [int(copy.rows[0]) - back for back in (0, 1)] * stream.recursive
    for end in sorted({copy.end for copy in _long_copies(bench, len(bench.data) // 100)})[-2:]:
        guesses += [end, end - 1, end + 1]
    return [*guesses, len(bench.data) - 1, len(bench.data) - 2]


def last_row(bench: Bench, streams: Sequence[Stream]) -> int:
    """The last that reaches one of the forecasts, or -1. Guesses spare most of a bisection."""
    low, high, guesses = -1, len(bench.data), _guesses(bench, streams)
    for tries in count():
        if high - low <= 1:
            break
        likely = (row for row in guesses if low < row < high and tries < _MOST_GUESSES)
        cut = next(likely, (low + high) // 2)
        moving = [one for s in streams if (one := bench.response(s, Probe(cut))).count]
        low, high = (cut, high) if moving else (low, cut)
        # As many rows follow the cut as forecasts moved, if there is one forecast for each.
        partly = [one.count for one in moving if one.count < len(one.stream)]
        guesses = [cut + moved - back for moved in partly[:1] for back in (1, 0)] + guesses
    return low


def gap_ends(bench: Bench, targets: set[int]) -> Iterator[NDArray[np.intp]]:
    """The rows after each sort of gap: the file's, a target's zeros, and what the script blanks."""

    def after(missing: NDArray[np.bool_]) -> NDArray[np.intp]:
        return 1 + np.flatnonzero(missing[:-1] & ~missing[1:])

    yield bench.data.gap_ends()
    yield from (after(bench.data.values[:, column] == 0) for column in targets)
    for _, table in bench.base.first.values():
        for values in table.T:
            ends = after(np.isnan(values))
            # A lag or a rolling mean leaves blanks only at the start.
            if ends.size > np.isnan(values[0]) and (copy := bench.dater.find(values)):
                rows = copy.rows[ends]
                yield rows[~np.isnan(bench.data.values[rows - 1, copy.column])]


def truth_of(stream: Stream, last: int) -> Copy | None:
    """Another span of equal length may be at hand, so the truth must be near the last row."""
    half, by_end = len(stream) // 2, sorted(stream.truths, key=lambda copy: copy.end)
    near = [copy for copy in by_end if abs(copy.end - last) <= half]
    from_one_origin = [copy for copy in by_end if copy.end > last >= copy.rows[0] - 1 - half]
    certain = by_end if stream.source == "score" else []
    return next(iter(near[-1:] + from_one_origin + certain), None)


def is_past_the_end(bench: Bench, response: Response, last: int) -> bool:
    """From the response to a change of the last row. Such forecasts may use all the data."""
    stream, truth = response.stream, truth_of(response.stream, last)
    # The window from which a recursion starts may be as long as its forecasts, and is no truth.
    if stream.source != "model" or (truth and (truth.end > last or not stream.recursive)):
        return False
    if response.fits and response.fit_moved == "throughout":
        # A decomposition hides which rows were fitted, but not how many.
        fit, steps = response.fits[0], stream.forecasts.shape[1]
        used = [len(copy.rows) for copy in _long_copies(bench, fit.rows) if copy.end == last]
        fitted = fit.rows + fit.X.shape[1] + steps + 1
        return stream.one_by_one and min(used, default=last + 1) <= fitted
    if stream.one_by_one:
        return bool(response.own_inputs[0])
    return response.fit_moved == "in some rows" and bool(response.own_inputs.all())


def may_be_past_the_end(response: Response) -> bool:
    """The model was fitted to the changed rows, and no input of these forecasts is earlier."""
    if response.stream.source != "model" or response.fit_moved != "in some rows":
        return False
    return not response.training_rows[0].any() or bool(response.own_inputs.all())
