"""Turns the rows that a logger wrote into a `Log` on even steps, with a note of all that was done.

`clean` lists the stages. It drops rows with no time or temperature, settles the clock, sorts, and
moves each row to its nearest step. It then blanks the readings of a faulty sensor, which are said
to be disbelieved. An oil temperature is judged by those before it alone, so that the backtest sees
no future. Last, it adds the loads, windings, ambient and stage of cooling, which may have times of
their own. Their steps after the last oil temperature are the plan.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Literal, NamedTuple

import numpy as np

from hipot.errors import InputError
from hipot.forecast import clock
from hipot.forecast.clock import DAY, MINUTE, SECOND, TimeGrid, duration_text
from hipot.forecast.log import FEWEST_READINGS, DisbelievedReadings, Log, Note, NoteKind, Plan
from hipot.forecast.observations import (
    BetweenSteps,
    ClockChange,
    DisbelievedValues,
    FaultyRows,
    Gaps,
    LikelyClockChanges,
    LogRemark,
    RowFault,
    RowProblem,
    StuckSensor,
    TooManyLoads,
)
from hipot.spelling import LOGGER_CODES
from hipot.tables.columns import COLDEST_CELSIUS, HOTTEST_CELSIUS, impossible_oil
from hipot.tables.logs import after_last_reading, is_electrical
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.filters import steps_stuck

LONGEST_PLAN_STEPS = 100_000
_OVERFLOW = 1e12  # Instruments write 9.9e37 and the like for a load that they could not read.


class LogColumn(NamedTuple):
    """What a column holds. A log may have several loads and windings, each with its own name."""

    kind: Literal["load", "winding", "ambient", "stage"]
    name: str


AMBIENT, STAGE = LogColumn("ambient", "ambient"), LogColumn("stage", "stage of cooling")


def named_columns(
    loads: Mapping[str, FloatArray],
    windings: Mapping[str, FloatArray] = {},
    ambient: FloatArray | None = None,
    stage: FloatArray | None = None,
) -> dict[LogColumn, FloatArray]:
    """Gather the loads, windings, ambient and stage of cooling, each under its kind and name."""
    columns = {
        **{LogColumn("load", name): values for name, values in loads.items()},
        **{LogColumn("winding", name): values for name, values in windings.items()},
        AMBIENT: ambient,
        STAGE: stage,
    }
    return {column: values for column, values in columns.items() if values is not None}


@dataclass(frozen=True)
class FileColumns:
    """The columns of one file other than the oil temperature, in the file's order of rows."""

    times: IntArray
    """In milliseconds since 1970."""
    in_utc: bool
    columns: dict[LogColumn, FloatArray]


def _is_nearest_to_step(steps: IntArray, distance: IntArray | FloatArray) -> BoolArray:
    """Flag the row at the least `distance` from each step; of equally near rows, the first."""
    chosen = np.ones(steps.size, dtype=bool)
    if not (steps[1:] > steps[:-1]).all():
        order = np.lexsort((distance, steps))
        chosen[order[1:]] = np.diff(steps[order]) != 0
    return chosen


def _columns_by_step(
    files: Sequence[FileColumns], names: Sequence[str], grid: TimeGrid, size: int
) -> tuple[FloatArray, dict[LogColumn, FloatArray]]:
    """Place the files' rows of loads and other columns on the log's steps, with NaN in gaps.

    Return the loads in `names` as [steps, loads], and every column that is no load. They cover the
    log's `size` steps and any plan beyond. The columns are removed from `files`.
    """
    placed = [(file, *_nearest_steps(file, grid, size)) for file in files if file.columns]
    length = max([size, *(int(steps.max()) + 1 for _, steps, _ in placed)])
    loads = np.full((len(names), length), np.nan)
    others: dict[LogColumn, FloatArray] = {}
    for file, steps, distance in placed:
        is_orderly = (steps[1:] > steps[:-1]).all()
        for column in list(file.columns):
            values = file.columns.pop(column)  # A long log's columns are not held twice.
            if column.kind != "load":
                by_step = others.setdefault(column, np.full(length, np.nan))
            elif column.name in names:
                by_step = loads[names.index(column.name)]
            else:
                continue
            usable = (steps >= 0) & (np.abs(values) < _OVERFLOW)
            if not is_orderly:
                # Of a plan's rows within one step, that which heats the oil most counts.
                heat = {"load": np.abs(values), "stage": -values}.get(column.kind, values)
                order = np.where(steps >= size, -heat, distance)
                usable[usable] = _is_nearest_to_step(steps[usable], order[usable])
            if column.kind == "load":  # If two files both plan a step, the higher load counts.
                planned = np.flatnonzero(usable & (steps >= size))
                usable[planned[np.abs(by_step[steps[planned]]) > np.abs(values[planned])]] = False
            by_step[steps[usable]] = values[usable]
    return loads.T, others


def _nearest_steps(file: FileColumns, grid: TimeGrid, size: int) -> tuple[IntArray, IntArray]:
    """Return each row's nearest step on the grid, and its distance from it in milliseconds.

    The step is negative for a row with no time, before the grid, or beyond the longest plan.
    """
    times = file.times
    if grid.zone and file.in_utc and grid.on_the_clock:
        times = clock.to_local(times, grid.zone)
    elif grid.zone and not (file.in_utc or grid.on_the_clock):
        order = slice(None, None, -1 if times[0] > times[-1] else 1)
        times = clock.from_local(times[order], grid.zone)[0][order]
    steps, rest = np.divmod(times - grid.first + grid.step // 2, grid.step)
    steps[np.isnat(times.view("datetime64[ms]")) | (steps >= size + LONGEST_PLAN_STEPS)] = -1
    return steps, np.abs(rest - grid.step // 2).astype(np.int32)


STUCK_HOURS = 6.0
WINDING_BELOW_OIL_K = 10.0
"""The winding heats the oil, so only a faulty sensor or another quantity reads this far below."""
_JUMP_K, _DROP_TO_ZERO_K = 15.0, 5.0


def _is_spike(celsius: FloatArray, steps_per_day: float) -> BoolArray:
    """Flag each reading that follows a jump of over 15 K that is also 15 times the usual change.

    Across a gap, up to twice that is allowed. A drop to exactly 0 need only be 5 K and five times
    the usual change. Exact repeats of such a reading go with it. The next reading that differs is
    believed, whether it is back at the old level or confirms the new one.
    """
    spikes = np.zeros(celsius.size, dtype=bool)
    values = celsius[~np.isnan(celsius)]
    changes = np.abs(np.diff(values))
    if not (jumps := np.flatnonzero(changes > _DROP_TO_ZERO_K)).size:
        return spikes
    known, total = np.flatnonzero(~np.isnan(celsius)), np.cumsum(changes)
    week = np.minimum(jumps, round(max(7 * steps_per_day, 50)))
    usual = (total[jumps] - changes[jumps] - np.r_[0, total][jumps - week]) / np.maximum(week, 1)
    gap = np.sqrt(np.minimum(known[jumps + 1] - known[jumps], 4))
    allowed = np.where(values[jumps + 1] == 0, _DROP_TO_ZERO_K, _JUMP_K * gap)
    jumps = jumps[(changes[jumps] > allowed * np.maximum(usual, 1)) & (week > 0)] + 1
    if values[0] == 0 and changes[first := int((changes > 0).argmax())] > _JUMP_K:
        # A logger that is switched on before its sensor begins with zeros.
        spikes[known[: first + 1]] = True
    run_ends = np.r_[np.flatnonzero(changes) + 1, values.size]
    for jump, end in zip(jumps, run_ends[np.searchsorted(run_ends, jumps) + 1], strict=True):
        spikes[known[jump:end]] = values[jump] == 0 or not spikes[known[jump - 1]]
    return spikes


def _load_faults(load: FloatArray, logged: int) -> tuple[BoolArray, BoolArray]:
    """Flag a load's values that are a logger's error codes, and those that are wildly large.

    Wild is over 20 times any size that is usual in the first `logged` steps, before the plan.
    """
    sample = load[: logged : logged // 5000 + 1]
    usual = np.unique(sample[~np.isnan(sample) & ~np.isin(np.abs(sample), LOGGER_CODES)])
    codes, wild = np.zeros((2, load.size), dtype=bool)
    if usual.size:
        low, high = np.quantile(usual, [0.01, 0.99], method="closest_observation")
        size = max(-low, high)
        odd = np.flatnonzero((load < low - size / 2) | (load > high + size / 2))
        codes[odd] = np.isin(np.abs(load[odd]), LOGGER_CODES)
        wild[odd] = ~codes[odd] & (np.abs(load[odd]) > 20 * size) & (size > 0)
    return codes, wild


def _is_in_other_unit(load: FloatArray, logged: int) -> BoolArray:
    """Flag the planned loads that are so far from the logged ones that their unit may differ.

    The plan is what follows the first `logged` steps. Zero is never flagged.
    """
    past, plan = np.abs(load[: logged : logged // 5000 + 1]), np.abs(load[logged:])
    if not ((past > 0).any() and (plan > 0).any()):
        return np.zeros(plan.size, dtype=bool)
    lowest, low, usual, high = np.quantile(past[past > 0], [0.005, 0.05, 0.5, 0.99])
    is_all_low = np.nanmax(plan) < max(low / 3, usual / 20)
    return np.asarray((plan > 20 * high) | ((plan > 0) & (is_all_low | (plan < lowest / 10))))


MOST_STEPS = 5_000_000
MOST_LOADS = 12


@dataclass
class LogRows:
    """The rows of a log that are still in use, as cleaning drops and reorders them."""

    source: str
    rows: IntArray
    """Each one's row number in the file."""
    times: IntArray
    """In milliseconds since 1970."""
    celsius: FloatArray
    files: list[FileColumns]
    """The other columns, which are matched to the oil by their own times."""
    zone: tzinfo | None
    notes: list[Note] = field(default_factory=list)
    asset: str | None = None
    on_the_clock: bool = False
    is_silent: bool = False

    def keep(self, selected: BoolArray | IntArray) -> None:
        """Keep only the rows that a mask or a list of indices selects, in that order."""
        if selected.dtype != bool or not selected.all():
            self.rows, self.times = self.rows[selected], self.times[selected]
            self.celsius = self.celsius[selected]

    def note(self, kind: NoteKind, selected: BoolArray, problem: RowProblem) -> None:
        """Add a note of how many rows have this problem, and of the first, if any has it."""
        if count := int(selected.sum()):
            remark = FaultyRows(problem, int(self.rows[selected].min()))
            self.notes.append(Note(kind=kind, count=count, observation=remark))

    def drop(self, kind: NoteKind, selected: BoolArray, problem: RowProblem) -> None:
        """Leave out the selected rows, with a note of their problem and their number."""
        self.note(kind, selected, problem)
        self.keep(~selected)

    def require_enough(self) -> None:
        """Raise `InputError` if under 50 different times have a temperature."""
        if np.unique(self.times[:1000]).size >= FEWEST_READINGS:
            return
        if (count := np.unique(self.times).size) < FEWEST_READINGS:
            name = f"{self.source}, {self.asset}" if self.asset else self.source
            raise InputError(
                f"{name} has a temperature at {count} different times, but a forecast "
                f"that can be tested needs {FEWEST_READINGS}."
            )


def clean(
    readings: LogRows,
    timezone: str | None,
    step_minutes: float | None,
    stuck_hours: float,
    plan_scale: float | None,
) -> Log:
    """Return the log that these rows give: sorted, on even steps, and with faulty readings blanked.

    Nothing is interpolated or averaged, so no step holds a trace of a later reading. The options
    are those of `make_log`.
    """
    if not stuck_hours >= 0:
        raise InputError(f"--stuck-hours is {stuck_hours:g}, but must be 0 or more.")
    if plan_scale is not None and not 0 < plan_scale < np.inf:
        raise InputError(f"--plan-scale is {plan_scale:g}, but must be above 0.")
    readings.drop("no-time", np.isnat(readings.times.view("datetime64[ms]")), RowFault.NO_TIME)
    closing = after_last_reading(readings.times, readings.celsius)
    if any(column.kind in ("load", "ambient") for column in readings.files[0].columns):
        readings.keep(~closing)  # They are the plan.
    readings.drop("no-reading", np.isnan(readings.celsius), RowFault.NO_TEMPERATURE)
    readings.require_enough()
    if np.sum(np.sign(np.diff(readings.times))) < 0:
        readings.keep(np.arange(readings.times.size)[::-1])
        readings.notes.append(Note(kind="unsorted", count=1, observation=LogRemark.NEWEST_FIRST))
    _apply_time_zone(readings, timezone)
    _sort_and_drop_repeats(readings)
    step = _choose_step(readings, step_minutes)
    _refuse_stray_times(readings, step)
    _snap_rows(readings, step)
    log = _with_other_columns(
        _log_of_oil(readings, step, stuck_hours), readings, stuck_hours, plan_scale
    )
    return replace(log, is_silent=readings.is_silent or bool(closing.any() and not log.plan))


def _snap_rows(readings: LogRows, step: int) -> None:
    """Move each row's time to the nearest even step, and keep only the nearest row to each.

    `step` is in milliseconds. Daily readings at a fixed hour of a zone's clock stay on that clock.
    """
    if step % DAY == 0 and readings.zone and clock.follows_the_clock(readings.times, readings.zone):
        readings.times, readings.on_the_clock = clock.to_local(readings.times, readings.zone), True
    snapped, distance = clock.snap_to_steps(readings.times, step)
    readings.note("uneven", distance > step / 10, BetweenSteps(step))
    readings.times = snapped
    spare = ~_is_nearest_to_step(snapped, distance)
    readings.drop("uneven", spare, RowFault.NOT_NEAREST_TO_STEP)


def _apply_time_zone(readings: LogRows, timezone: str | None) -> None:
    """Convert the rows' wall-clock times to UTC, and note each change to or from summer time.

    Times with UTC offsets need no converting. With no zone, likely changes are only noted.
    """
    has_offsets = readings.zone is not None
    if timezone is not None:
        readings.zone = zone = clock.find_zone(timezone)
    if has_offsets:
        return
    if timezone is None:
        changes = clock.clock_changes(readings.times, clock.usual_step(_distinct(readings.times)))
        if changes.size:
            remark = LikelyClockChanges(clock.to_datetime(changes[0], None))
            readings.notes.append(Note(kind="clock-change", count=changes.size, observation=remark))
        return
    local = readings.times
    readings.times, skipped = clock.from_local(local, zone)
    offsets = (local - readings.times)[~skipped]
    readings.drop("clock-change", skipped, ClockChange(timezone, is_skipped=True))
    changed = np.diff(offsets, prepend=offsets[:1]) != 0
    readings.note("clock-change", changed, ClockChange(timezone, is_skipped=False))


def _distinct(times: IntArray) -> IntArray:
    """Return the times sorted and without repeats, at no cost if they are so already."""
    return times if (times[1:] > times[:-1]).all() else np.unique(times)


def _sort_and_drop_repeats(readings: LogRows) -> None:
    """Sort the rows by time, and keep the first row of each repeated time.

    Raise `InputError` if so many times have two temperatures that two logs seem to be mixed.
    """
    early = np.diff(readings.times, prepend=readings.times[:1]) < 0
    readings.note("unsorted", early, RowFault.OUT_OF_ORDER)
    if early.any():
        readings.keep(np.argsort(readings.times, kind="stable"))
    repeated = np.r_[False, np.diff(readings.times) == 0]
    rival = repeated & np.r_[False, np.diff(readings.celsius) != 0]
    if rival.sum() > 0.2 * (~repeated).sum():
        second = int(rival.argmax())
        raise InputError(
            f"{readings.source}, rows {readings.rows[second - 1]} and {readings.rows[second]}: one "
            f"time has two temperatures, as in {rival.sum():,} places in all. The file must hold "
            "one transformer, or name each in a column, and have a full time for each reading."
        )
    readings.note("duplicate", rival, RowFault.RIVAL_TEMPERATURE)
    readings.drop("duplicate", repeated, RowFault.REPEATED_TIME)
    readings.require_enough()


def _choose_step(readings: LogRows, step_minutes: float | None) -> int:
    """Return the log's step in milliseconds: the user's, or else the readings' usual spacing."""
    step = clock.usual_step(readings.times) if step_minutes is None else step_minutes * MINUTE
    if not SECOND <= step <= 7 * DAY:
        raise InputError(
            f"{readings.source}: a step of {step / MINUTE:g} minutes is not between a second and a "
            "week. Choose one with --step-minutes."
        )
    return round(step)


def _refuse_stray_times(readings: LogRows, step: int) -> None:
    """Raise `InputError` if a few rows lie far in time from the rest, or the steps are too many.

    A mistyped year or month would move the whole forecast, or fill the memory.
    """
    times = readings.times
    widest = int(np.diff(times).argmax())
    gap, span = int(times[widest + 1] - times[widest]), int(times[-1] - times[0])
    few_before = widest < times.size / 2
    beyond = min(widest + 1, times.size - widest - 1)
    is_outage = gap < 360 * DAY - span and (beyond > 1 or gap < 27 * DAY)
    if gap > span / 2 and beyond < 10 and not is_outage:
        stray = widest if few_before else widest + 1
        when = clock.time_text(clock.to_datetime(times[stray], readings.zone))
        raise InputError(
            f"{readings.source}, row {readings.rows[stray]}: {when} is {duration_text(gap)} from "
            "the rest of the log. Correct the time, or remove the row."
        )
    if span // step >= MOST_STEPS:
        raise InputError(
            f"{readings.source} spans {span // step:,} steps of {duration_text(step)}, and the "
            f"limit is {MOST_STEPS:,}. Shorten it, or choose a longer step with --step-minutes."
        )


def _log_of_oil(readings: LogRows, step: int, stuck_hours: float) -> Log:
    """Return a log of the oil alone, with impossible, spiking and stuck readings blanked."""
    wild = impossible_oil(readings.celsius)
    if wild.mean() > 0.5:
        bounds = f"outside {COLDEST_CELSIUS:g} to {HOTTEST_CELSIUS:g} °C"
        raise InputError(
            f"{readings.source}: most temperatures are {bounds}, as is "
            f"{readings.celsius[wild][0]:g} in row {readings.rows[wild][0]}. If they are in "
            "another unit, say so with --unit temperature=F or K."
        )
    grid = TimeGrid(int(readings.times[wild.argmin()]), step, readings.zone, readings.on_the_clock)
    places, last = (readings.times - grid.first) // step, float(readings.celsius[-1])
    celsius, disbelieved = np.full(places[-1] + 1, np.nan), wild.copy()
    celsius[places[~wild]] = readings.celsius[~wild]
    readings.note("impossible", wild, RowFault.IMPOSSIBLE_TEMPERATURE)
    _note_gaps(readings, places[~wild], grid)

    def set_aside(kind: NoteKind, steps: BoolArray, problem: RowProblem) -> None:
        """Blank the oil at the flagged steps, and note those rows as disbelieved."""
        if steps.any():
            rows = steps[places.clip(0)] & ~disbelieved
            readings.note(kind, rows, problem)
            disbelieved[rows], celsius[steps] = True, np.nan

    set_aside("spike", _is_spike(celsius, grid.steps_per_day), RowFault.SUDDEN_JUMP)
    if stuck_hours:
        is_stuck = steps_stuck(celsius) > stuck_hours * clock.HOUR / step
        set_aside("stuck", is_stuck, StuckSensor(stuck_hours))
    if start := int(np.isnan(celsius).argmin()):
        grid = replace(grid, first=grid.first + start * step)
        celsius, places = celsius[start:], places - start
    log = Log(readings.source, grid, celsius, last, np.empty((0, 0)), (), (), asset=readings.asset)
    return replace(
        log, disbelieved=DisbelievedReadings(places[disbelieved], readings.celsius[disbelieved])
    )


def _note_gaps(readings: LogRows, places: IntArray, grid: TimeGrid) -> None:
    """Add a note of the steps that have no reading, given the steps (`places`) that have one."""
    if places[-1] >= places.size:
        lengths = np.diff(places) - 1
        longest_from = grid.time(places[lengths.argmax()] + 1)
        gaps = Gaps(int(lengths.sum()), int(lengths.max()) * grid.step, longest_from)
        readings.notes.append(
            Note(kind="gap", count=int(np.count_nonzero(lengths)), observation=gaps)
        )


def _check_plan_unit(log: Log, name: str, load: FloatArray) -> None:
    """Raise `InputError` if a planned load is so unlike those logged that its unit may differ."""
    size = log.celsius.size
    if (odd := _is_in_other_unit(load, size)).any():
        step = size + int(odd.argmax())
        raise InputError(
            f'{log.name}: "{name}" is planned at {load[step]:g} for '
            f"{clock.time_text(log.grid.time(step))}, but was usually about "
            f"{np.nanmedian(np.abs(load[:size])):.3g}. Is the unit the same? If so, give "
            "--plan-scale 1. If not, give the factor, such as --plan-scale 100 for per unit to %."
        )


def _blank_faults(
    log: Log, column: LogColumn, values: FloatArray, stuck_hours: float
) -> list[Note]:
    """Set to NaN, in place, the faulty values of a load, a winding or the ambient.

    Return a note of them, or no note if there were none.
    """
    size, name = log.celsius.size, column.name
    if column.kind == "load":
        bad, wild = _load_faults(values, size)
        bad[:size] |= wild[:size]
    else:
        bad = impossible_oil(values)
        jumps = _is_spike(np.where(bad, np.nan, values)[:size], log.grid.steps_per_day)
        # A winding really can heat in a step, and that must count against its life.
        bad[:size] |= jumps & ((values[:size] == 0) | (column == AMBIENT))
        if column.kind == "winding":
            bad[:size] |= values[:size] < log.celsius - WINDING_BELOW_OIL_K
            bad |= steps_stuck(values) > (stuck_hours or np.inf) * clock.HOUR / log.grid.step
    if not (count := int(bad.sum())):
        return []
    first = int(bad.argmax())
    remark = DisbelievedValues(name, float(values[first]), log.grid.time(first))
    values[bad] = np.nan
    return [Note(kind="sentinel", count=count, observation=remark)]


def _with_other_columns(
    log: Log, readings: LogRows, stuck_hours: float, plan_scale: float | None
) -> Log:
    """Return the log with its loads, windings, ambient and stage of cooling, and with its notes.

    Their steps after the last oil temperature become the plan, with loads times `plan_scale`.
    """
    logged = [
        column.name
        for file in readings.files
        for column, values in file.columns.items()
        if column.kind == "load" and np.isfinite(values).any()
    ]
    logged = list(dict.fromkeys(logged))  # A plan in a second file repeats the log's headers.
    if len(logged) > MOST_LOADS:
        remark = TooManyLoads(MOST_LOADS, len(logged))
        readings.notes.append(
            Note(kind="loads", count=len(logged) - MOST_LOADS, observation=remark)
        )
        logged.sort(key=lambda name: not is_electrical(name))
    names, size = tuple(logged[:MOST_LOADS]), log.celsius.size
    loads, others = _columns_by_step(readings.files, names, log.grid, size)
    stage = others.pop(STAGE, None)
    for column, values in (named_columns(dict(zip(names, loads.T, strict=True))) | others).items():
        readings.notes += _blank_faults(log, column, values, stuck_hours)
    if plan_scale is not None:
        loads[size:] *= plan_scale
    else:
        for name, load in zip(names, loads.T, strict=True):
            if is_electrical(name) or not any(map(is_electrical, names)):
                _check_plan_unit(log, name, load)
    ambient = others.pop(AMBIENT, None)
    ahead = np.column_stack([loads[size:], *([] if ambient is None else [ambient[size:]])])
    plan, planned_steps = None, np.flatnonzero(~np.isnan(ahead).all(axis=1))
    if planned_steps.size:
        steps = int(planned_steps[-1]) + 1
        readings.notes.append(Note(kind="plan", count=steps, observation=LogRemark.HAS_PLAN))
        # The last row of a plan that is coarser than the log lasts as long as the others.
        apart = np.diff(planned_steps)
        more = int(apart.min()) - 1 if apart.size > 1 else 0
        ahead = np.pad(ahead[:steps], ((0, more), (0, 0)), constant_values=np.nan)
        plan = Plan(
            ahead[:, : len(names)],
            None if ambient is None else ahead[:, -1],
            None if stage is None else np.r_[stage[size : size + steps], np.full(more, np.nan)],
        )
    return replace(
        log,
        loads=loads[:size],
        load_names=names,
        notes=tuple(readings.notes),
        ambient=None if ambient is None else ambient[:size],
        windings={column.name: values[:size] for column, values in others.items()},
        stage=None if stage is None or np.isnan(stage[:size]).all() else stage[:size],
        plan=plan,
    )
