"""The life of the paper that a log used, and that its plan will use."""

import numpy as np
from pydantic import Field, computed_field

from hipot.forecast import planning, wording
from hipot.forecast.clock import HOUR, MINUTE
from hipot.forecast.findings import HotSpotBasis
from hipot.forecast.hot_spot import HotSpot
from hipot.forecast.log import Log
from hipot.records import Record
from oilpaper.forecast.forecaster import Forecast
from oilpaper.thermal import PAPERS, Paper, iec_ageing_rate, iec_life_used

_HOTTEST_CELSIUS = 500.0
"""Ageing is reckoned at no higher a hot spot, so that an absurd plan still gives a number."""


class PaperAgeing(Record):
    """For one kind of paper. A rate is the hours of normal life used in an hour."""

    rate: float
    """At the latest hot spot."""
    mean_rate: float
    life_used_hours: float
    equivalent_hot_spot_celsius: float
    """What `hipot life` takes as `--hot-spot-celsius`."""
    plan_life_used_hours: float | None
    """Over the plan, if there is one."""
    plan_life_used_hours_high: float | None
    """The same, at the top of the hot spot's interval."""


class Ageing(Record):
    basis: HotSpotBasis = Field(exclude=True)
    hours: float
    """Of the log in which it is. Gaps are left out."""
    log_hours: float
    left_out: int
    """Steps whose hot spot is not believed."""
    hot_spot_celsius: float
    """The latest."""
    highest_celsius: float
    highest_planned_celsius: float | None
    """Under the plan, if there is one."""
    papers: dict[Paper, PaperAgeing]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def source(self) -> str:
        """How the hot spot is known, in words."""
        return wording.hot_spot_source(self.basis)


def ageing(log: Log, hot_spot: HotSpot, ahead: Forecast | None) -> Ageing:
    """The ageing at the hot spot of a log, and at its forecast `ahead` as far as the plan goes."""
    known, minutes = hot_spot.celsius[~np.isnan(hot_spot.celsius)], log.grid.step / MINUTE
    plan = None
    if ahead is not None and log.plan:
        plan = Forecast(*(part[: planning.steps(log)] for part in ahead))

    def of(paper: Paper) -> PaperAgeing:
        used = iec_life_used(known, step_minutes=minutes, paper=paper)
        planned = (
            [
                iec_life_used(
                    path.clip(max=_HOTTEST_CELSIUS), step_minutes=minutes, paper=paper
                ).hours
                for path in (plan.value, plan.high)
            ]
            if plan
            else [None, None]
        )
        return PaperAgeing(
            rate=float(iec_ageing_rate(known[-1], paper)),
            mean_rate=used.mean_rate,
            life_used_hours=used.hours,
            equivalent_hot_spot_celsius=used.equivalent_celsius,
            plan_life_used_hours=planned[0],
            plan_life_used_hours_high=planned[1],
        )

    return Ageing(
        basis=hot_spot.basis,
        hours=known.size * log.grid.step / HOUR,
        log_hours=log.celsius.size * log.grid.step / HOUR,
        left_out=hot_spot.left_out,
        hot_spot_celsius=known[-1],
        highest_celsius=known.max(),
        highest_planned_celsius=plan.value.max() if plan else None,
        papers={paper: of(paper) for paper in PAPERS},
    )
