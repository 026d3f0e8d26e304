"""The winding's hot spot over a log, and the life of the paper that it used."""

import numpy as np

from hipot.forecast.clock import HOUR, MINUTE
from hipot.forecast.loading import load_factor
from hipot.forecast.log import Log
from hipot.records import Record
from oilpaper.arrays import BoolArray, FloatArray
from oilpaper.forecast.filters import held
from oilpaper.thermal import (
    PAPERS,
    Paper,
    Transformer,
    iec_ageing_rate,
    iec_hot_spot_gradient,
    iec_life_used,
)

_HIGHEST_LOAD_FACTOR = 3.0
"""Protection trips long before a step at this load is over."""
_LONE_PEAK_K = 40.0


class PaperAgeing(Record):
    """For one kind of paper. A rate is the hours of normal life used in an hour."""

    rate: float
    """At the latest hot spot."""
    mean_rate: float
    life_used_hours: float
    equivalent_hot_spot_celsius: float
    """What `hipot life` takes as `--hot-spot-celsius`."""


class Ageing(Record):
    source: str
    """How the hot spot is known."""
    hours: float
    """Of the log in which it is. Gaps are left out."""
    log_hours: float
    left_out: int
    """Steps whose hot spot is not believed."""
    hot_spot_celsius: float
    """The latest."""
    highest_celsius: float
    highest_planned_celsius: float | None
    """Under the plan, if there is one and the rating is known."""
    papers: dict[Paper, PaperAgeing]


def _lone_peaks(hot_spot: FloatArray, oil: FloatArray) -> BoolArray:
    """Single steps far above both neighbours, of which the oil shows nothing.

    Ageing is exponential, so one false reading would outweigh years of true ones.
    """
    lone = np.zeros(hot_spot.size, dtype=bool)
    above = hot_spot[1:-1] - np.maximum(hot_spot[:-2], hot_spot[2:])
    warmed = np.maximum(oil[1:-1], oil[2:]) - oil[:-2]
    lone[1:-1] = (above > _LONE_PEAK_K) & (warmed < above / 10)
    return lone


def ageing(
    log: Log, oil_ahead: FloatArray, rated_load: float | None, transformer: Transformer
) -> Ageing | None:
    """From the winding's own temperature, unless a rating is given or that is missing."""
    size, minutes = log.celsius.size, log.grid.step / MINUTE
    hot_spot, source, planned = log.winding, "the logged winding temperature", None
    is_logged = hot_spot is not None and not np.isnan(hot_spot).all()
    factor = None if is_logged and rated_load is None else load_factor(log, rated_load)
    left_out = 0
    if factor is not None:
        wild = np.flatnonzero(factor[:size] > _HIGHEST_LOAD_FACTOR)
        factor[wild], left_out = np.nan, wild.size
        steady = np.nan_to_num(held(factor), nan=factor[~np.isnan(factor)][0])
        rise = iec_hot_spot_gradient(steady, step_minutes=minutes, transformer=transformer)
        hot_spot = np.where(np.isnan(factor[:size]), np.nan, log.celsius + rise[:size])
        source = (
            f"the oil plus {transformer.hot_spot_gradient_k:g} K at rated load, of which the log "
            f"reaches {np.fmax.reduce(factor[:size]):.0%}"
        )
        if not np.isnan(factor[size:]).all():
            steps = min(oil_ahead.size, factor.size - size)
            planned = float(np.max(oil_ahead[:steps] + rise[size : size + steps]))
    if hot_spot is None:
        return None
    lone = _lone_peaks(hot_spot, log.celsius)
    if not (known := hot_spot[~np.isnan(hot_spot) & ~lone]).size:
        return None

    def of(paper: Paper) -> PaperAgeing:
        used = iec_life_used(known, step_minutes=minutes, paper=paper)
        return PaperAgeing(
            rate=float(iec_ageing_rate(known[-1], paper)),
            mean_rate=used.mean_rate,
            life_used_hours=used.hours,
            equivalent_hot_spot_celsius=used.equivalent_celsius,
        )

    return Ageing(
        source=source,
        hours=known.size * log.grid.step / HOUR,
        log_hours=size * log.grid.step / HOUR,
        left_out=left_out + int(lone.sum()),
        hot_spot_celsius=known[-1],
        highest_celsius=known.max(),
        highest_planned_celsius=planned,
        papers={paper: of(paper) for paper in PAPERS},
    )
