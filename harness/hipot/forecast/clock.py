"""A logger's times, as they come, turned into even steps. Times are milliseconds since 1970."""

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


def duration(milliseconds: int) -> str:
    """Such as `15 min`, `1.5 h` or `3 days`."""
    for name, unit, least in (("days", DAY, 2), ("h", HOUR, 1), ("min", MINUTE, 1)):
        if milliseconds >= least * unit:
            return f"{round(milliseconds / unit, 1):g} {name}"
    return f"{milliseconds / SECOND:g} s"


def moment(milliseconds: int, zone: tzinfo | None) -> datetime:
    """The time on the user's clock; without a zone, as the log wrote it."""
    utc = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=int(milliseconds))
    return utc.astimezone(zone) if zone else utc.replace(tzinfo=None)


def spelt(time: datetime) -> str:
    return time.isoformat(" ", "seconds" if time.second else "minutes")


@dataclass(frozen=True)
class TimeGrid:
    """Evenly spaced times."""

    first: int
    step: int
    zone: tzinfo | None
    on_the_clock: bool = False
    """The steps are days on the zone's clock, on which `first` is then counted, and not in UTC."""

    @property
    def steps_per_day(self) -> float:
        return DAY / self.step

    def time(self, index: int) -> datetime:
        at = self.first + int(index) * self.step
        return (
            moment(at, None).replace(tzinfo=self.zone)
            if self.on_the_clock
            else moment(at, self.zone)
        )


def find_zone(name: str) -> ZoneInfo:
    known = available_timezones()
    if name not in known:
        hint = suggestion(name, known) if "/" in name else " Name one such as Europe/Berlin."
        raise InputError(f'--timezone: "{name}" is not a time zone.{hint}')
    return ZoneInfo(name)


def from_local(times: IntArray, zone: tzinfo) -> tuple[IntArray, BoolArray]:
    """Wall-clock times in UTC, and which of them the clock skipped.

    A time that the clock showed twice is the later one if the log has been there before.
    """
    import pandas as pd

    first_visit = np.r_[True, times[1:] > np.maximum.accumulate(times)[:-1]]
    local = pd.DatetimeIndex(times.astype("datetime64[ms]"))
    utc = local.tz_localize(zone, ambiguous=first_visit, nonexistent="NaT").tz_convert(None)
    return utc.to_numpy("datetime64[ms]").astype(np.int64), np.asarray(utc.isna())


def to_local(times: IntArray, zone: tzinfo) -> IntArray:
    """What the zone's clock showed at these times in UTC."""
    import pandas as pd

    local = pd.DatetimeIndex(times.astype("datetime64[ms]"), tz=UTC).tz_convert(zone)
    return local.tz_localize(None).to_numpy("datetime64[ms]").astype(np.int64)


def follows_the_clock(times: IntArray, zone: tzinfo) -> bool:
    """Whether daily times keep their hour on the zone's clock, rather than in UTC."""
    in_utc, local = (np.unique(each % DAY // HOUR) for each in (times, to_local(times, zone)))
    return local.size <= in_utc.size and (in_utc.tolist() != [0] or local.tolist() == [0])


def clock_changes(times: IntArray, step: int) -> IntArray:
    """The times before which the log skips or repeats an hour, on a night when clocks change."""
    jumps = times[1:][np.abs(np.abs(np.diff(times) - step) - HOUR) < min(step, HOUR) / 10]
    month = jumps.astype("datetime64[ms]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    sunday = jumps // DAY % 7 == 3
    return np.asarray(jumps[sunday & (jumps % DAY <= 4 * HOUR) & np.isin(month, (3, 4, 9, 10, 11))])


def usual_step(distinct: IntArray) -> int:
    """The spacing of the latest quarter of sorted times, rounded if the logger's timing wanders."""
    spacings = np.diff(distinct[-max(distinct.size // 4, 25) :])
    step = int(np.quantile(spacings, 0.5, method="lower"))
    nearest = int(_USUAL_STEPS[np.abs(np.log(_USUAL_STEPS / step)).argmin()])
    return step if np.mean(spacings == step) > 0.5 else nearest


def on_steps(times: IntArray, step: int) -> tuple[IntArray, IntArray]:
    """Each of the sorted times moved to the nearest step, and how far it was from there."""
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
