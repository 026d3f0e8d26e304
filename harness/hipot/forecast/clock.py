"""A logger's times, turned into even steps and into the time on the user's clock.

Times are whole milliseconds since 1970, and steps are milliseconds. If the log's zone is known its
times are in UTC, and otherwise they are as the logger's clock showed them.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from hipot.errors import InputError, suggestion
from oilpaper.arrays import BoolArray, IntArray

SECOND, MINUTE, HOUR, DAY = 1_000, 60_000, 3_600_000, 86_400_000

_SIXTIETHS = np.array([1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30])
_USUAL_STEPS = np.concatenate(
    [SECOND * _SIXTIETHS, MINUTE * _SIXTIETHS, HOUR * np.array([1, 2, 3, 4, 6, 8, 12, 24, 168])]
)


def duration_text(milliseconds: int) -> str:
    """Write a duration in a unit that suits it, such as `15 min`, `1.5 h` or `3 days`."""
    for name, unit, least in (("days", DAY, 2), ("h", HOUR, 1), ("min", MINUTE, 1)):
        if milliseconds >= least * unit:
            return f"{round(milliseconds / unit, 1):g} {name}"
    return f"{milliseconds / SECOND:g} s"


def to_datetime(milliseconds: int, zone: tzinfo | None) -> datetime:
    """Convert milliseconds since 1970 to a datetime in the zone, or a naive one with no zone."""
    utc = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=int(milliseconds))
    return utc.astimezone(zone) if zone else utc.replace(tzinfo=None)


def time_text(time: datetime) -> str:
    """Write a time for the user, as in `2024-01-05 04:00`, with seconds only if it has any."""
    return time.isoformat(" ", "seconds" if time.second else "minutes")


@dataclass(frozen=True)
class TimeGrid:
    """The evenly spaced times of a log: the first one and the step, both in milliseconds."""

    first: int
    step: int
    zone: tzinfo | None
    on_the_clock: bool = False
    """The steps are days on the zone's clock, on which `first` is then counted, and not in UTC."""

    @property
    def steps_per_day(self) -> float:
        """Return how many steps make 24 hours, which need not be a whole number."""
        return DAY / self.step

    def time(self, index: int) -> datetime:
        """Return the date and time, on the user's clock, of the step with this index."""
        at = self.first + int(index) * self.step
        return (
            to_datetime(at, None).replace(tzinfo=self.zone)
            if self.on_the_clock
            else to_datetime(at, self.zone)
        )


def find_zone(name: str) -> ZoneInfo:
    """Return the time zone with an IANA name such as Europe/Berlin, or raise `InputError`."""
    known = available_timezones()
    if name not in known:
        hint = suggestion(name, known) if "/" in name else " Name one such as Europe/Berlin."
        raise InputError(f'--timezone: "{name}" is not a time zone.{hint}')
    return ZoneInfo(name)


def from_local(times: IntArray, zone: tzinfo) -> tuple[IntArray, BoolArray]:
    """Convert a zone's wall-clock times to UTC, and flag those that the clock skipped.

    A time that the clock showed twice is the later one if the log has been there before.
    """
    import pandas as pd

    first_visit = np.r_[True, times[1:] > np.maximum.accumulate(times)[:-1]]
    local = pd.DatetimeIndex(times.astype("datetime64[ms]"))
    utc = local.tz_localize(zone, ambiguous=first_visit, nonexistent="NaT").tz_convert(None)
    return utc.to_numpy("datetime64[ms]").astype(np.int64), np.asarray(utc.isna())


def to_local(times: IntArray, zone: tzinfo) -> IntArray:
    """Convert times in UTC to what the zone's wall clock showed."""
    import pandas as pd

    local = pd.DatetimeIndex(times.astype("datetime64[ms]"), tz=UTC).tz_convert(zone)
    return local.tz_localize(None).to_numpy("datetime64[ms]").astype(np.int64)


def follows_the_clock(times: IntArray, zone: tzinfo) -> bool:
    """Tell whether daily readings keep their hour on the zone's clock, rather than in UTC."""
    in_utc, local = np.unique(times % DAY // HOUR), np.unique(to_local(times, zone) % DAY // HOUR)
    return local.size <= in_utc.size and (in_utc.tolist() != [0] or local.tolist() == [0])


def clock_changes(times: IntArray, step: int) -> IntArray:
    """Return the times that seem to follow a change to or from summer time.

    Before each, the log skips or repeats an hour, early on a Sunday in spring or autumn.
    """
    jumps = times[1:][np.abs(np.abs(np.diff(times) - step) - HOUR) < min(step, HOUR) / 10]
    month = jumps.astype("datetime64[ms]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    sunday = jumps // DAY % 7 == 3
    return np.asarray(jumps[sunday & (jumps % DAY <= 4 * HOUR) & np.isin(month, (3, 4, 9, 10, 11))])


def usual_step(distinct: IntArray) -> int:
    """Return the median spacing of the latest quarter of these sorted, distinct times.

    If the logger's timing wanders, it is rounded to a common step such as 15 minutes.
    """
    spacings = np.diff(distinct[-max(distinct.size // 4, 25) :])
    step = int(np.quantile(spacings, 0.5, method="lower"))
    nearest = int(_USUAL_STEPS[np.abs(np.log(_USUAL_STEPS / step)).argmin()])
    return step if np.mean(spacings == step) > 0.5 else nearest


def snap_to_steps(times: IntArray, step: int) -> tuple[IntArray, IntArray]:
    """Move sorted times to the nearest of evenly spaced ones, and return how far each moved too.

    The even times are `step` apart, and in phase with the latest readings.
    """
    phases, counts = np.unique(times[-200:] % step, return_counts=True)
    centre = np.average(np.exp(2j * np.pi * phases / step), weights=counts)
    latest, usual = int(times[-1] % step), int(phases[counts.argmax()])
    if step % DAY == 0 and abs(latest - usual) in (HOUR, step - HOUR) and phases.size == 2:
        phase = latest  # The clocks have changed, and the readings with them.
    elif 2 * counts.max() > counts.sum():
        phase = usual
    elif abs(centre) > 0.5:  # Wandering about one phase, taken to a twelfth of a step.
        phase = round(np.angle(centre) / (2 * np.pi) * 12) * step // 12 // SECOND * SECOND
    else:
        phase = int(times[-1]) // SECOND * SECOND
    snapped = (times - phase + step // 2) // step * step + phase
    return snapped, np.abs(times - snapped)
