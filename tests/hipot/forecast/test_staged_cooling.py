"""Planned overloads on simulated transformers whose fans switch in stages.

The simulator shares no code with the product. It integrates the heat balance minute by minute, so
fans start and stop between the readings, as they do in service.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from hipot.errors import InputError
from hipot.forecast import forecast, make_log, read_log
from oilpaper.forecast.cooling import CoolingLaws
from oilpaper.forecast.planned import Drivers

PLAN_HOURS = 24


@dataclass(frozen=True)
class Cooling:
    """Each list has one entry for each stage, from no fans to all of them."""

    rises_k: list[float]
    exponents: list[float]
    lags_minutes: list[float]
    loss_ratio: float
    switched_by: str = "oil"
    starts: tuple[float, ...] = ()
    hysteresis: float = 0.0


def top_oil(cooling, load, air, step_minutes, planned_stage=None):
    """The oil temperature and the stage at the end of each step."""
    oil, stage, rows = air[0] + 25, 0, []
    for step, (factor, ambient) in enumerate(zip(load.tolist(), air.tolist(), strict=True)):
        losses = (1 + cooling.loss_ratio * factor**2) / (1 + cooling.loss_ratio)
        for _ in range(step_minutes):
            signal = oil if cooling.switched_by == "oil" else factor
            if stage < len(cooling.starts) and signal >= cooling.starts[stage]:
                stage += 1
            elif stage and signal < cooling.starts[stage - 1] - cooling.hysteresis:
                stage -= 1
            if planned_stage is not None and step >= load.size - PLAN_HOURS * 60 // step_minutes:
                stage = planned_stage
            steady = ambient + cooling.rises_k[stage] * losses ** cooling.exponents[stage]
            oil += (steady - oil) / cooling.lags_minutes[stage]
        rows.append((oil, stage))
    return np.array(rows).T


def random_cooling(random):
    switches = random.integers(4)
    gains = np.r_[np.cumprod(random.uniform(1.15, 1.5, switches))[::-1], 1.0]
    exponents = np.sort(random.uniform(0.8, 1.0, switches + 1))
    if random.random() < 0.6:
        exponents[:] = random.choice([0.8, 0.9, 1.0])
    lags = random.uniform(80, 200) * gains ** random.choice([0, 1])
    if random.random() < 0.5:
        switched_by, hysteresis = "oil", random.uniform(4, 12)
        starts = random.uniform(50, 68) + random.uniform(5, 10) * np.arange(switches)
    else:
        switched_by, hysteresis = "load", random.choice([0, 0.05])
        starts = random.uniform(0.45, 0.65) + random.uniform(0.08, 0.18) * np.arange(switches)
    return Cooling(
        (random.uniform(38, 56) * gains).tolist(),
        exponents.tolist(),
        lags.tolist(),
        random.uniform(3, 10),
        switched_by,
        tuple(starts.tolist()),
        hysteresis,
    )


def station(seed, cooling=None, *, overload=None, planned_stage=None):
    """A log with a day's plan at its end, and the oil temperatures that the plan really gives."""
    random = np.random.default_rng(seed)
    cooling = cooling or random_cooling(random)
    step_minutes = int(random.choice([60, 60, 30, 15]))
    hours = np.arange(0, 24 * random.integers(14, 45) + PLAN_HOURS, step_minutes / 60)
    past = hours.size - PLAN_HOURS * 60 // step_minutes

    def drift(memory_hours):
        kept = np.exp(-step_minutes / 60 / memory_hours)
        values = random.standard_normal(hours.size)
        for step in range(1, hours.size):
            values[step] = kept * values[step - 1] + np.sqrt(1 - kept**2) * values[step]
        return values

    def daily(peak_hour):
        return np.cos(2 * np.pi * (hours - peak_hour) / 24)

    load = random.uniform(0.45, 0.7) * (
        1
        + random.uniform(0.15, 0.35) * daily(random.uniform(13, 19))
        + random.uniform(0.01, 0.08) * drift(48)
        + random.uniform(0.01, 0.06) * drift(random.uniform(0.3, 3))
    )
    height = load[:past].max() * random.uniform(1.0, 1.9)
    begins, lasts = random.uniform(2, 14), random.uniform(2, 10)
    into_plan = hours - hours[past]
    if random.random() < 0.3 and overload is None:
        load[past:] *= height / load[past:].max()
    else:
        load[(into_plan >= begins) & (into_plan < begins + lasts)] = overload or height
    air = random.uniform(5, 28) + random.uniform(3, 7) * daily(15) + 2 * drift(72)
    # Sun and wind, which nobody logs.
    weather = random.choice([0, 1]) * (2 * daily(13).clip(0) + drift(6))
    oil, stage = top_oil(cooling, load, air + weather, step_minutes, planned_stage)
    readings = oil + random.uniform(0.1, 0.4) * random.standard_normal(hours.size)
    rows = pd.DataFrame(
        {
            "time": pd.Timestamp("2025-03-03") + pd.to_timedelta(hours, "h"),
            "oil": np.where(into_plan < 0, readings.round(1), np.nan),
            "MVA": 63 * load,
            "ambient": air + 0.2 * random.standard_normal(hours.size),
            "stage": stage,
        }
    )
    return rows, oil[past:]


def log_of(rows, *, stage=None):
    return make_log(rows.time, rows.oil, {"MVA": rows.MVA}, ambient=rows.ambient, stage=stage)


def outcome(seed):
    """The true peak, whether 105 °C was cleared, and the top of the interval.

    The stage is not logged, logged, or logged and planned, by turns.
    """
    rows, truth = station(seed)
    stage = [None, rows.stage.where(rows.oil.notna()), rows.stage][seed % 3]
    outlook = forecast(log_of(rows, stage=stage), limit_celsius=105)
    return truth.max(), outlook.limit.all_clear, outlook.high.max()


@pytest.mark.slow
def test_no_plan_that_passes_the_limit_is_cleared_and_most_safe_ones_are():
    peak, cleared, top = np.array([outcome(seed) for seed in range(300)]).T
    passes, is_safe = peak >= 105, peak <= 90
    print(
        f"Cleared: {cleared[passes].sum():.0f} of {passes.sum()} that pass the limit, and "
        f"{cleared[is_safe].sum():.0f} of {is_safe.sum()} that stay 15 K under it. "
        f"The top of the interval covers {np.sum(top >= peak)} peaks, by "
        f"{np.median(top - peak):.1f} K at the median and {np.min(top - peak):.1f} K at the least."
    )
    assert passes.sum() > 20
    assert not cleared[passes].any()
    assert cleared[is_safe].mean() >= 0.8
    assert np.mean(top >= peak) >= 0.95


THERMOSTAT = Cooling([70, 50], [0.9, 0.9], [150, 150], 6, "oil", (52,), 8)
BY_LOAD = Cooling([75, 60, 45], [0.8, 0.9, 1.0], [200, 160, 120], 5, "load", (0.5, 0.6))


@pytest.mark.parametrize("cooling", [THERMOSTAT, BY_LOAD])
@pytest.mark.parametrize("is_logged", [False, True])
def test_fans_do_not_hide_an_overload(cooling, is_logged):
    rows, truth = station(1, cooling, overload=1.4)
    stage = rows.stage.where(rows.oil.notna()) if is_logged else None
    outlook = forecast(log_of(rows, stage=stage), limit_celsius=truth.max())
    assert rows.stage[rows.oil.notna()].max() == len(cooling.starts)
    assert not outlook.limit.all_clear
    assert outlook.low.max() < truth.max() < outlook.high.max() < truth.max() + 25


@pytest.mark.parametrize("loss_ratio", [3, 4.5, 6, 9])
@pytest.mark.parametrize("exponent", [0.8, 0.9, 1.0])
def test_the_best_law_of_a_log_without_noise_is_the_true_one(loss_ratio, exponent):
    cooling = Cooling([75, 52], [exponent] * 2, [90, 90], loss_ratio, "load", (0.55,))
    load = np.r_[np.random.default_rng(0).uniform(0.3, 0.8, 600), np.full(8, 1.4)]
    air = np.full(load.size, 20.0)
    oil, stage = top_oil(cooling, load, air, 60)
    drivers = Drivers(load, air, 60, stage)
    laws = CoolingLaws(oil[:600], drivers.over(slice(600)))
    assert laws.follow(drivers.over(slice(599, None)))[-1, 0] == pytest.approx(oil[-1], abs=1)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Fans on", (0, 1)),
        ("Cooling mode", ("ONAN", "ONAF")),
        ("FAN_STATUS", ("Off", "On")),
        ("Fans stopped", ("TRUE", "FALSE")),
        ("Fan current (A)", (0, 11.5)),
        ("Blower contactor", ("OPEN", "CLOSED")),
    ],
)
def test_a_plan_with_the_fans_off_is_followed(tmp_path, header, cells):
    rows, truth = station(1, THERMOSTAT, overload=1.1, planned_stage=0)
    with_fans = station(1, THERMOSTAT, overload=1.1)[1]
    rows.assign(**{header: np.take(cells, rows.pop("stage").astype(int))}).to_csv(
        tmp_path / "log.csv", index=False
    )
    outlook = forecast(read_log(tmp_path / "log.csv"))
    assert outlook.log.load_names == ("MVA",)
    assert with_fans.max() + 15 < truth.max() < outlook.high.max()


def test_a_planned_outage_is_never_lost(tmp_path):
    rows, truth = station(1, THERMOSTAT, overload=1.1, planned_stage=0)
    stage, path = rows.pop("stage"), tmp_path / "log.csv"

    def is_cleared(**columns):
        rows.assign(**columns).to_csv(path, index=False)
        return forecast(read_log(path), limit_celsius=truth.max()).limit.all_clear

    assert is_cleared()
    assert not is_cleared(fans=stage, pump=stage.where(rows.oil.notna()))
    assert not is_cleared(fans=2 - stage)
    with pytest.raises(InputError, match='--column "fans=K12"'):
        is_cleared(K12=stage)


def test_a_thermostat_does_not_hide_a_heat_wave():
    rows, _ = station(1, THERMOSTAT, overload=0.8)
    is_planned = rows.oil.isna()
    rows["ambient"] += 18 * is_planned
    step_minutes = (rows.time[1] - rows.time[0]).seconds // 60
    truth = top_oil(THERMOSTAT, rows.MVA.to_numpy() / 63, rows.ambient.to_numpy(), step_minutes)[0]
    assert forecast(log_of(rows)).value.max() == pytest.approx(truth[is_planned].max(), abs=4)


def test_fans_that_have_stopped_starting_are_not_counted_on():
    rows, truth = station(1, THERMOSTAT, overload=1.1, planned_stage=0)
    # The failure lies in the log's last day, and the same day is planned again.
    failed = rows.assign(oil=np.r_[rows.oil.dropna(), truth])
    plan = rows[rows.oil.isna()].assign(time=lambda x: x.time + pd.Timedelta("1D"), stage=np.nan)
    rows = pd.concat([failed, plan])
    assert forecast(log_of(rows, stage=rows.stage)).high.max() > truth.max()


def test_cooling_that_the_log_never_shows_is_not_cleared():
    rows, _ = station(1, THERMOSTAT, overload=0.8)
    always_on = rows.oil.notna().astype(float)
    assert forecast(log_of(rows), limit_celsius=150).limit.all_clear
    assert not forecast(log_of(rows, stage=always_on), limit_celsius=150).limit.all_clear


@pytest.mark.parametrize("limit", [70, 140])
def test_the_largest_load_is_cleared_and_a_larger_one_is_not(limit):
    rows, _ = station(1, THERMOSTAT, overload=1.2)
    answer = forecast(log_of(rows), limit_celsius=limit).limit
    assert answer.all_clear == (answer.largest_load >= 1) == (limit == 140)
    for multiple, is_clear in ((answer.largest_load, True), (answer.largest_load + 0.01, False)):
        scaled = rows.assign(MVA=rows.MVA * np.where(rows.oil.isna(), multiple, 1))
        assert forecast(log_of(scaled), limit_celsius=limit).limit.all_clear == is_clear
