"""What was logged beside the oil temperature, each at its own times, put on the log's steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from hipot.forecast import clock
from hipot.forecast.clock import Grid
from oilpaper.arrays import BoolArray, FloatArray, IntArray

LONGEST_PLAN_STEPS = 100_000
_OVERFLOW = 1e12  # Instruments write 9.9e37 and the like for a load that they could not read.


class Channel(NamedTuple):
    """What a column holds. A log may have several loads and windings, each with its own name."""

    kind: Literal["load", "winding", "ambient", "stage"]
    name: str


AMBIENT, STAGE = Channel("ambient", "ambient"), Channel("stage", "stage of cooling")


def named_channels(
    loads: Mapping[str, FloatArray],
    windings: Mapping[str, FloatArray] = {},
    ambient: FloatArray | None = None,
    stage: FloatArray | None = None,
) -> dict[Channel, FloatArray]:
    """The columns that are given, each under its kind and name."""
    columns = {
        **{Channel("load", name): values for name, values in loads.items()},
        **{Channel("winding", name): values for name, values in windings.items()},
        AMBIENT: ambient,
        STAGE: stage,
    }
    return {channel: values for channel, values in columns.items() if values is not None}


@dataclass(frozen=True)
class Channels:
    """The columns of one file, in its order of rows."""

    times: IntArray
    in_utc: bool
    columns: dict[Channel, FloatArray]


def nearest(steps: IntArray, distance: IntArray | FloatArray) -> BoolArray:
    """Which reading is the nearest to its step; of equals, the first."""
    chosen = np.ones(steps.size, dtype=bool)
    if not (steps[1:] > steps[:-1]).all():
        order = np.lexsort((distance, steps))
        chosen[order[1:]] = np.diff(steps[order]) != 0
    return chosen


def by_step(
    files: Sequence[Channels], names: Sequence[str], grid: Grid, size: int
) -> tuple[FloatArray, dict[Channel, FloatArray]]:
    """The named loads by step and load, and the other columns, for `size` steps and any beyond."""
    placed = [(channels, *_steps(channels, grid, size)) for channels in files if channels.columns]
    length = max([size, *(int(steps.max()) + 1 for _, steps, _ in placed)])
    loads = np.full((len(names), length), np.nan)
    others: dict[Channel, FloatArray] = {}
    for channels, steps, distance in placed:
        is_orderly = (steps[1:] > steps[:-1]).all()
        for channel in list(channels.columns):
            values = channels.columns.pop(channel)  # A long log's columns are not held twice.
            if channel.kind != "load":
                column = others.setdefault(channel, np.full(length, np.nan))
            elif channel.name in names:
                column = loads[names.index(channel.name)]
            else:
                continue
            usable = (steps >= 0) & (np.abs(values) < _OVERFLOW)
            if not is_orderly:
                # Of a plan's rows within one step, that which heats the oil most counts.
                heat = {"load": np.abs(values), "stage": -values}.get(channel.kind, values)
                order = np.where(steps >= size, -heat, distance)
                usable[usable] = nearest(steps[usable], order[usable])
            column[steps[usable]] = values[usable]
    return loads.T, others


def _steps(channels: Channels, grid: Grid, size: int) -> tuple[IntArray, IntArray]:
    """Each row's nearest step, which is negative if it has none, and how far it is from there."""
    times = channels.times
    if grid.zone and channels.in_utc and grid.on_the_clock:
        times = clock.to_local(times, grid.zone)
    elif grid.zone and not (channels.in_utc or grid.on_the_clock):
        order = slice(None, None, -1 if times[0] > times[-1] else 1)
        times = clock.from_local(times[order], grid.zone)[0][order]
    steps, rest = np.divmod(times - grid.first + grid.step // 2, grid.step)
    steps[np.isnat(times.view("datetime64[ms]")) | (steps >= size + LONGEST_PLAN_STEPS)] = -1
    return steps, np.abs(rest - grid.step // 2).astype(np.int32)
