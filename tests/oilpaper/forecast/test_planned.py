"""The fitted thermal equation, on simulated transformers whose true response is known."""

import numpy as np
import pytest

from oilpaper.forecast.cooling import CoolingLaws
from oilpaper.forecast.planned import Drivers, PlannedForecaster, fit_response
from oilpaper.thermal import Transformer, iec_temperatures

PAST, AHEAD = 1000, 24


def simulated(seed, factor):
    """Hourly load, ambient and oil, with the load of the last day multiplied by `factor`."""
    random = np.random.default_rng(seed)
    day = 2 * np.pi * np.arange(PAST + AHEAD) / 24
    load = 0.45 + 0.12 * np.sin(day) + 0.04 * random.standard_normal(day.size)
    load[PAST:] *= factor
    ambient = 15 + 4 * np.sin(day - 1) + 0.15 * random.standard_normal(day.size).cumsum()
    unit = Transformer(
        top_oil_rise_k=random.uniform(40, 55),
        oil_minutes=random.uniform(150, 400),
        loss_ratio=random.uniform(4, 10),
    )
    oil = iec_temperatures(load, ambient, step_minutes=60, transformer=unit).top_oil_celsius
    return load, ambient, oil + 0.1 * random.standard_normal(day.size)


@pytest.mark.parametrize("with_ambient", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_it_extrapolates_to_twice_the_load(seed, with_ambient):
    load, ambient, oil = simulated(seed, 2)
    model = PlannedForecaster(
        oil[:PAST], Drivers(300 * load, ambient if with_ambient else None, 60)
    )
    lead = int(oil[PAST:].argmax()) + 1
    rise = oil[PAST + lead - 1] - simulated(seed, 1)[2][PAST + lead - 1]
    miss = abs(model.walk(PAST - 1, lead)[-1] - oil[PAST + lead - 1])
    assert rise > 25
    assert miss < 0.15 * rise


def paths(load, ambient, oil):
    drivers = Drivers(load, ambient, 60)
    laws = CoolingLaws(oil[:PAST], drivers.over(slice(PAST)))
    return laws.follow(drivers.over(slice(PAST - 1, None)))


@pytest.mark.parametrize("seed", range(5))
def test_the_laws_that_fit_a_clean_log_lie_close_around_the_truth(seed):
    load, ambient, oil = simulated(seed, 2)
    peaks, true_peak = paths(load, ambient, oil).max(axis=0), oil[PAST:].max()
    rise = true_peak - simulated(seed, 1)[2][PAST:].max()
    assert peaks[0] == pytest.approx(true_peak, abs=0.1 * rise)
    assert np.ptp(peaks) < 0.4 * rise


def test_usual_loads_leave_little_doubt():
    load, ambient, oil = simulated(0, 1)
    assert np.abs(paths(load, ambient, oil) - oil[PAST:, None]).max() < 0.5


def test_a_load_that_does_not_drive_the_oil_is_not_shown_to():
    (load, ambient, oil), other = simulated(0, 1), simulated(1, 1)[0]
    # The laws take a daily cycle that load and oil share as evidence, so theirs is shuffled.
    shuffled = np.random.default_rng(0).permutation(load)
    for fit, unrelated in ((fit_response, other), (CoolingLaws, shuffled)):
        assert fit(oil, Drivers(load, ambient, 60)).shows_load
        assert not fit(oil, Drivers(unrelated, ambient, 60)).shows_load


def test_a_steady_load_is_extrapolated_by_the_rise_over_ambient():
    _, ambient, _ = simulated(0, 1)
    load = np.r_[np.full(PAST, 0.5), np.full(AHEAD, 1.0)]
    oil = iec_temperatures(load, ambient, step_minutes=60).top_oil_celsius
    last = paths(load, ambient, oil)[-1]
    assert last.min() < oil[-1] < last.max()
