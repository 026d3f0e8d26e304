from datetime import datetime

import numpy as np
import pytest

from hipot.errors import InputError
from hipot.forecast import forecast, make_log, outlook
from oilpaper.forecast.forecaster import backtest
from oilpaper.metrics import rmse
from oilpaper.thermal import simulate_log

OIL = simulate_log(720, step_minutes=60, seed=0).oil_celsius


def log_of(oil, minutes=60, **options):
    return make_log(
        np.datetime64("2024-01-01T00:00") + minutes * np.arange(len(oil)), oil, **options
    )


def test_the_backtest_is_the_librarys_and_the_best_method_is_chosen():
    result = forecast(log_of(OIL), horizon=6)
    rows = {(row.model, row.horizon): row for row in result.backtest}
    assert rows["repeat-last-value", 6].rmse == pytest.approx(rmse(OIL[576:], OIL[570:-6]))
    assert rows["adaptive", 6].rmse == rmse(OIL[576:], backtest(OIL, 576, horizon=6).value)
    assert [key for key, row in rows.items() if row.chosen] == [("adaptive", 1), ("adaptive", 6)]
    assert result.times[0] == datetime(2024, 1, 31)
    assert ((result.low < result.value) & (result.value < result.high)).all()


def test_a_baseline_is_chosen_where_it_is_best():
    day = np.random.default_rng(0).uniform(40, 50, 24)
    result = forecast(log_of(np.tile(day, 20)), horizon=60)
    assert result.model == "same-time-yesterday"
    assert result.value == pytest.approx(np.tile(day, 3)[:60])


def test_the_forecast_continues_the_series():
    wave = 50 + 10 * np.sin(2 * np.pi * np.arange(744) / 24)
    noisy = wave[:720] + np.random.default_rng(0).normal(0, 0.1, 720)
    for model in ("adaptive", "autoregression", "same-time-yesterday"):
        assert forecast(log_of(noisy), model=model).value == pytest.approx(wave[720:], abs=0.5)


def test_a_long_forecast_keeps_the_daily_cycle_between_computed_steps():
    wave = 50 + 10 * np.sin(2 * np.pi * np.arange(1800) / 24)
    noisy = wave[:1500] + np.random.default_rng(0).normal(0, 0.1, 1500)
    result = forecast(log_of(noisy), horizon=300, model="autoregression")
    assert result.value == pytest.approx(wave[1500:], abs=0.5)


def test_limit_crossings():
    log = log_of(OIL)
    plain = forecast(log)
    limit = plain.value.max() - 0.5
    crossing = forecast(log, limit_celsius=limit).limit
    assert crossing.forecast_time == plain.times[np.argmax(plain.value >= limit)]
    assert crossing.band_time < crossing.forecast_time
    assert not crossing.already_reached
    far = forecast(log, horizon=1, limit_celsius=150).limit
    assert (far.forecast_time, far.band_time) == (None, None)


def test_a_disbelieved_last_reading_still_counts_against_the_limit():
    result = forecast(log_of(np.r_[OIL, 130]), horizon=1, limit_celsius=105)
    assert result.limit.already_reached
    assert (result.notes[-1].kind, result.notes[-1].observation.last_celsius) == ("stale", 130)


def test_a_log_that_ends_stuck_is_forecast_from_its_end_with_wider_intervals():
    stuck = forecast(log_of(np.r_[OIL[:700], np.full(20, OIL[699])]), horizon=2)
    sound = forecast(log_of(OIL), horizon=2)
    assert stuck.times == sound.times
    assert (stuck.high - stuck.low)[0] > 2 * (sound.high - sound.low)[0]
    assert {row.horizon for row in stuck.backtest} == {15, 16}


def test_a_constant_log_is_a_stuck_sensor_unless_the_user_says_otherwise():
    with pytest.raises(InputError, match="--stuck-hours 0"):
        forecast(log_of(np.full(200, 40.0)))
    result = forecast(log_of(np.full(200, 40.0), stuck_hours=0), horizon=2)
    assert (result.model, result.value.tolist()) == ("repeat-last-value", [40, 40])


@pytest.mark.parametrize(("minutes", "steps"), [(1, 10), (7, 10), (60, 10), (1440, 7), (10080, 7)])
def test_the_shortest_log_gets_a_forecast_and_a_caution(minutes, steps):
    result = forecast(log_of(OIL[:50], minutes))
    assert np.isfinite([result.value, result.low, result.high]).all()
    assert (len(result.times), result.notes[-1].kind) == (steps, "short")


def test_old_history_is_left_out_and_that_is_said(monkeypatch):
    expected = forecast(log_of(OIL[-300:]), horizon=2).value
    monkeypatch.setattr(outlook, "MOST_HISTORY", 300)
    result = forecast(log_of(OIL), horizon=2)
    assert (result.value == expected).all()
    assert (result.notes[-1].kind, result.notes[-1].count) == ("history", 420)


def test_readings_too_sparse_for_the_step_are_refused():
    with pytest.raises(InputError, match="too few readings 30 min apart"):
        forecast(log_of(OIL, step_minutes=30), horizon=2)


@pytest.mark.slow
def test_the_papers_model_trains_from_its_spec_and_forecasts_the_right_step():
    wave = 50 + 10 * np.sin(2 * np.pi * np.arange(1303) / 24)
    noisy = wave[:1300] + np.random.default_rng(0).normal(0, 0.05, 1300)
    result = forecast(log_of(noisy), horizon=3, model="emd-bp", epochs=15)
    rows = {(row.model, row.horizon): row for row in result.backtest}
    assert rows["emd-bp", 1].chosen
    # A slip of one step would cost as much as repeating the last value does.
    assert rows["emd-bp", 1].rmse < rows["repeat-last-value", 1].rmse / 2
    assert result.value == pytest.approx(wave[1300:], abs=1)


@pytest.mark.parametrize("code", [-9999, 9.9e37])
@pytest.mark.parametrize("since", [719, 700, 500])
def test_a_failed_load_meter_does_not_throw_the_forecast(code, since):
    load = simulate_log(720, step_minutes=60, seed=0).loads[:, 0].copy()
    sound = forecast(log_of(OIL, loads={"P": load}), horizon=3, model="adaptive")
    load[since:] = code
    failed = forecast(log_of(OIL, loads={"P": load}), horizon=3, model="adaptive")
    assert failed.value == pytest.approx(sound.value, abs=3)
