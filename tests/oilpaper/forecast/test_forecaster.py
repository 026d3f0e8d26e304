import numpy as np
import pytest

from oilpaper.filters import Days
from oilpaper.forecast.baselines import repeat_last, same_time_yesterday
from oilpaper.forecast.forecaster import backtest, with_intervals
from oilpaper.lookahead import look_ahead
from oilpaper.metrics import coverage, rmse
from oilpaper.thermal import Transformer, simulate_log

LOG = simulate_log(900, step_minutes=60, seed=0)
OIL, LOADS = LOG.oil_celsius, LOG.loads


@pytest.mark.parametrize("rows", [500, 1300])
def test_it_passes_the_look_ahead_test(rows):
    oil = simulate_log(rows, step_minutes=60, seed=1).oil_celsius
    result = look_ahead(lambda x, start: backtest(x, start).value, oil, rows - 150)
    assert (result.leaks, result.shift, result.calls) == (False, 0, 7)


@pytest.mark.parametrize("horizon", [1, 5, 24, 31])
@pytest.mark.parametrize("steps_per_day", [24, 20.57, 0.5])
def test_values_intervals_and_loads_are_causal_at_any_horizon(horizon, steps_per_day):
    oil, loads = OIL.copy(), LOADS.copy()
    oil[745:750] = loads[600:610] = np.nan
    options = {"horizon": horizon, "steps_per_day": steps_per_day}
    before = np.array(backtest(oil, 700, loads=loads, **options))
    oil[750:] += 20
    loads[750:] *= -3
    after = np.array(backtest(oil, 700, loads=loads, **options))
    made_earlier = 50 + horizon
    assert after[:, :made_earlier] == pytest.approx(before[:, :made_earlier], abs=1e-9)
    assert after[0, made_earlier] != before[0, made_earlier]


@pytest.mark.parametrize(
    ("minutes", "rows", "horizon"), [(60, 6000, 6), (60, 6000, 24), (7, 20000, 51), (360, 3000, 2)]
)
@pytest.mark.parametrize("with_loads", [True, False])
def test_it_carries_over_to_another_transformer(minutes, rows, horizon, with_loads):
    unit = Transformer(top_oil_rise_k=120, oil_minutes=400)
    log = simulate_log(rows, step_minutes=minutes, seed=2, transformer=unit)
    oil, start = log.oil_celsius, rows // 2
    times = np.datetime64("2020-01-01") + np.arange(rows) * np.timedelta64(minutes, "m")
    loads = log.loads if with_loads else None
    result = backtest(oil, start, horizon=horizon, times=times, loads=loads)
    rivals = (
        repeat_last(oil, start, horizon=horizon),
        same_time_yesterday(oil, start, horizon=horizon, steps_per_day=round(1440 / minutes)),
    )
    assert rmse(oil[start:], result.value) < min(rmse(oil[start:], rival) for rival in rivals)
    assert 0.87 <= coverage(oil[start:], result.low, result.high) <= 0.93


def test_loads_help_where_they_drive_the_oil():
    errors = [rmse(OIL[700:], backtest(OIL, 700, loads=x).value) for x in (LOADS, None)]
    assert errors[0] < errors[1]


def test_a_wild_load_reading_does_not_throw_the_forecast():
    wild = LOADS.copy()
    wild[800] = 9999
    assert rmse(OIL[700:], backtest(OIL, 700, loads=wild).value) < rmse(
        OIL[700:], repeat_last(OIL, 700)
    )


@pytest.mark.parametrize(("scale", "offset"), [(1.8, 32), (1e-9, 0)])
def test_units_do_not_matter(scale, offset):
    expected = np.array(backtest(OIL, 700, horizon=3, loads=LOADS))
    result = np.array(backtest(scale * OIL + offset, 700, horizon=3, loads=1e6 * LOADS))
    assert (result - offset) / scale == pytest.approx(expected, abs=1e-3)


def test_a_constant_stays_constant():
    result = backtest(np.full(300, 41.3), 200, loads=np.ones(300))
    assert np.array(result) == pytest.approx(41.3)


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_follow_a_change_in_the_noise(level):
    noise = np.random.default_rng(3).normal(size=6000) * np.repeat([1, 5], 3000)
    result = with_intervals(noise, np.zeros(6000), 3000, horizon=1, steps_per_day=24, level=level)
    assert coverage(noise[3001:], result.low[:-1], result.high[:-1]) == pytest.approx(
        level, abs=0.03
    )


def test_intervals_widen_in_a_gap():
    oil = OIL.copy()
    oil[800:820] = np.nan
    result = backtest(oil, 700)
    width = result.high - result.low
    assert np.isfinite(np.array(result)).all()
    assert width[120] > 2.5 * width[96]


def test_a_day_of_a_fractional_number_of_steps_does_not_drift():
    wave = np.sin(2 * np.pi * np.arange(20_000) / 205.7)
    usual = Days(205.7, 20_050).usual(wave, 50, ahead=50)
    assert usual[-300:-50] == pytest.approx(wave[-250:], abs=2 * np.pi / 205.7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": 0}, "start is 0"),
        ({"horizon": 0}, "horizon is 0"),
        ({"level": 90}, "level is 90"),
        ({"steps_per_day": 0}, "steps_per_day is 0"),
        ({"loads": LOADS[:5]}, "loads has shape"),
        ({"series": np.r_[OIL, np.inf]}, r"series\[900\] is inf"),
        ({"times": np.datetime64("2020-01-01") + np.r_[:5, 6:901]}, r"times\[5\]"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        backtest(**{"series": OIL, "start": 700, **options})


def test_a_load_meter_that_fails_for_good_gives_no_change_far_beyond_those_seen():
    failed = LOADS[:100].copy()
    failed[55:] = 1e4 * np.random.default_rng(0).normal(size=(45, 6))
    change = backtest(OIL[:100], 50, loads=failed).value - OIL[49:99]
    assert np.abs(change).max() < 2 * np.abs(np.diff(OIL[:100])).max()


def test_a_week_of_history_is_enough_to_follow_the_daily_cycle():
    oil = simulate_log(9 * 24, step_minutes=60, seed=3).oil_celsius
    error = rmse(oil[168:], backtest(oil, 168, horizon=6).value)
    assert error < 0.5 * rmse(oil[168:], oil[162:-6])


def test_a_value_held_over_a_gap_does_not_wear_away_the_daily_cycle():
    oil = simulate_log(60 * 24, step_minutes=60, seed=4).oil_celsius
    stuck = oil.copy()
    stuck[700:1200] = oil[700]
    errors = [rmse(oil[1230:1330], backtest(x[:1330], 1230, horizon=6).value) for x in (oil, stuck)]
    assert errors[1] < 1.15 * errors[0]
