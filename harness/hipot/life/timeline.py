"""The samples that count, in order of transformer and time, with the work done between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hipot.life.fleet import Event, Fleet
from hipot.life.terms import (
    LeftOut,
)
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life.history import Samples

_FAR = 5000.0
"""A year beyond every date, at which undated samples come, in the file's order."""
NEW_OIL_YEARS = 5.0
"""How long furan is given to come back from the paper into oil that was changed or treated."""


@dataclass(frozen=True)
class Timeline:
    order: IntArray
    """The samples' indices in the fleet."""
    samples: Samples
    left_out: dict[LeftOut, BoolArray]
    """Of the fleet's samples, by the reason."""
    rewound: BoolArray
    """For each transformer."""
    oil_changed: BoolArray
    in_service: BoolArray
    unclear_status: BoolArray
    after_oil_change: BoolArray
    """For each of the fleet's samples."""
    in_new_oil: BoolArray
    """The change was within `NEW_OIL_YEARS` before the sample, or may have been."""


def timeline(fleet: Fleet, as_of_year: float, *, replay: bool) -> Timeline:
    """Work dated after `as_of_year` is not yet done. In a `replay`, later samples are not drawn."""
    units = int(fleet.groups.max()) + 1
    when = np.where(np.isnan(fleet.years), _FAR + np.arange(len(fleet)) / len(fleet), fleet.years)
    by_time = np.lexsort([when, fleet.groups])
    by_time = by_time[fleet.main_tank[by_time]]

    def dated(events: Sequence[Event]) -> tuple[IntArray, FloatArray]:
        rows = np.array([event.sample for event in events], dtype=np.int64)
        own = np.array([event.year for event in events], dtype=float)
        # A yes that stays in every later row is one piece of work, done before the first of them.
        marked = np.isin(by_time, rows[np.isnan(own)])
        stays = by_time[1:][marked[1:] & marked[:-1] & (np.diff(fleet.groups[by_time]) == 0)]
        first = ~np.isin(rows, stays)
        rows, years = rows[first], np.where(np.isnan(own), when[rows], own)[first]
        done = ((years <= as_of_year) | (years >= _FAR)) & fleet.main_tank[rows]
        return fleet.groups[rows[done]], years[done]

    rewind = np.full(units, -np.inf)
    np.maximum.at(rewind, *dated(fleet.service.rewinds))
    later = fleet.accepted & (fleet.years > as_of_year) & replay
    # An undated rewind cannot be placed among dated samples, so those still count.
    placed = np.where((rewind >= _FAR)[fleet.groups] & (when < _FAR), -np.inf, rewind[fleet.groups])
    earlier = fleet.accepted & ~later & (when < placed)
    order = by_time[(fleet.accepted & ~later & ~earlier)[by_time]]

    unit, (changed_units, changed_years) = fleet.groups[order], dated(fleet.service.oil_changes)
    # Oil that went in with new paper has lost none of that paper's furan.
    rewound_in = rewind[changed_units]
    counts = (changed_years > rewound_in) | ((rewound_in >= _FAR) & (changed_years < _FAR))
    changed_units, changed_years = changed_units[counts], changed_years[counts]
    changes = np.unique(2 * _FAR * changed_units + changed_years)
    drawn = 2 * _FAR * unit + when[order]
    passed = np.searchsorted(changes, drawn, side="right")
    oil = passed - np.searchsorted(changes, 2 * _FAR * unit)
    is_recent = (drawn - np.r_[0, changes][passed] <= NEW_OIL_YEARS) | (when[order] >= _FAR)
    after_change, in_new_oil = np.zeros((2, len(fleet)), dtype=bool)
    after_change[order], in_new_oil[order] = oil > 0, (oil > 0) & is_recent
    return Timeline(
        order,
        Samples(unit, units, fleet.years[order], oil),
        {**fleet.service.left_out, LeftOut.BEFORE_REWIND: earlier, LeftOut.AFTER_AS_OF: later},
        rewind > -np.inf,
        np.bincount(changed_units, minlength=units) > 0,
        *_service(fleet, fleet.main_tank & ~((fleet.years > as_of_year) & replay), as_of_year),
        after_change,
        in_new_oil,
    )


def _service(fleet: Fleet, known: BoolArray, as_of_year: float) -> tuple[BoolArray, BoolArray]:
    """Return which transformers are in service, and for which of those that is only assumed.

    One is out of service only if its latest rows all say so. An undated row may be the latest.
    """
    rows = Samples(fleet.groups, int(fleet.groups.max()) + 1, fleet.years, fleet.groups * 0)
    latest = known & ~(fleet.years < rows.highest(fleet.years, known)[fleet.groups])
    is_out = np.broadcast_to(fleet.service.out_of_service_from <= as_of_year, len(fleet))
    in_service = rows.has(latest & ~is_out) | ~rows.has(latest)
    return in_service, in_service & rows.has(known & is_out | latest & fleet.service.unclear_status)
