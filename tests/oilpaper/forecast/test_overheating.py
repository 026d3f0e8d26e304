import numpy as np
import pytest

from oilpaper.forecast.overheating import overheating
from oilpaper.thermal import simulate_log


def with_rise(oil, steps, per_step):
    return oil + per_step * (np.arange(oil.size) - oil.size + 1 + steps).clip(0)


@pytest.fixture(scope="module")
def oil():
    return simulate_log(4000, step_minutes=60, seed=5).oil_celsius


def test_sound_stretches_raise_no_alarm(oil):
    assert not any(overheating(oil[:end], 24) for end in range(50, 4000, 97))


@pytest.mark.parametrize(("hours", "rate"), [(6, 4), (3, 5), (24, 1), (96, 0.3)])
def test_fast_and_slow_rises_are_found_and_measured(oil, hours, rate):
    rise = overheating(with_rise(oil, hours, rate), 24)
    assert rise.excess_k == pytest.approx(hours * rate, rel=0.3)
    assert rise.since == pytest.approx(oil.size - hours, abs=0.3 * hours + 1)
    # The weather has a rate of its own, so the rate is measured on a day that repeats itself.
    calm = overheating(with_rise(50 + 5 * np.sin(np.arange(4000) * np.pi / 12), hours, rate), 24)
    assert calm.rate_k_per_step == pytest.approx(rate, rel=0.1)


def test_a_step_that_stays_is_still_found_days_later(oil):
    rise = overheating(oil + 25 * (np.arange(oil.size) >= oil.size - 60), 24)
    assert rise.since == oil.size - 60
    assert rise.rate_k_per_step < 0.1


def test_a_rise_across_an_outage_is_found(oil):
    hot = oil.copy()
    hot[-300:-3], hot[-3:] = np.nan, hot[-3:] + 30
    assert overheating(hot, 24).since == oil.size - 3


def test_cooling_is_no_alarm(oil):
    assert overheating(with_rise(oil, 6, -4), 24) is None
