import numpy as np
import pytest

from oilpaper.dielectric import FAMILIES, Debye, Specimen, fit_relaxation, simulate
from oilpaper.metrics import rmse

SPECIMEN = Specimen(Debye((0.5, 0.08, 0.02), (8.0, 70.0, 600.0)), 1e-13, 1e-9)


def noisy(time):
    noise = np.random.default_rng(0).normal(1, 5e-4, time.size)
    return time, SPECIMEN.polarization_current(time) * noise


def evenly(duration_s):
    return noisy(np.arange(1.0, duration_s + 1))


def sigma(fit):
    """The interval, as multiples of the specimen's true conductivity."""
    return np.array(fit.conductivity(1e-9, 1000)) / SPECIMEN.conductivity_s_per_m


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("duration", [600, 3000])
def test_it_halves_the_error_of_holding_and_its_interval_holds_the_truth(family, duration):
    ratios, covered = [], []
    for seed in range(8):
        test = simulate(family, seed=seed, drift=seed % 2 == 1)
        time, current = test.measure(duration)
        fit = fit_relaxation(time, current)
        future = duration + np.arange(1.0, 1301)
        truth = test.specimen.polarization_current(future)
        ratios.append(rmse(truth, fit.current(future)) / rmse(truth, np.full(1300, current[-1])))
        _, low, high = fit.conductivity(test.specimen.capacitance_f, 1000)
        covered.append(low <= test.specimen.conductivity_s_per_m <= high)
    assert np.median(ratios) < 0.5
    assert sum(covered) >= 7


def test_five_time_constants_settle_the_conductivity():
    fit = fit_relaxation(*evenly(3000))
    _, low, high = sigma(fit)
    assert 0.9 < low < 1 < high < 1.1
    assert fit.follows_model
    assert fit.more_time_s(0.1) == 0


def test_a_short_record_gives_only_an_upper_bound():
    _, low, high = sigma(fit_relaxation(*evenly(100)))
    assert low == 0
    assert high > 1


def test_measuring_for_the_advised_time_gives_the_precision():
    more = fit_relaxation(*evenly(1200)).more_time_s(0.1)
    assert 0 < more < 6000
    assert fit_relaxation(*evenly(1200 + more)).dc_current.precision <= 0.1


@pytest.mark.parametrize("factor", [1e9, -1.0])
def test_unit_and_sign_change_nothing(factor):
    time, current = evenly(900)
    plain, other = fit_relaxation(time, current), fit_relaxation(time, current * factor)
    np.testing.assert_allclose(other.current([2000]), factor * plain.current([2000]), rtol=1e-12)
    np.testing.assert_allclose(other.dc_current, abs(factor) * np.array(plain.dc_current), 1e-12)
    low, high = other.current_band([2000])
    assert low < factor * SPECIMEN.polarization_current([2000]) < high


def test_logarithmic_steps_work():
    _, low, high = sigma(fit_relaxation(*noisy(np.geomspace(0.1, 5000, 60))))
    assert 0.8 < low < 1 < high < 1.1


def test_depolarization_narrows_the_interval():
    test = simulate("debye", seed=3)
    alone = fit_relaxation(*test.measure(600)).dc_current
    both = fit_relaxation(*test.measure(600), depolarization=test.measure_depolarization(600, 600))
    _, low, high = both.dc_current
    assert low < test.specimen.polarization_current([1e9])[0] < high
    assert high - low < (alone.high - alone.low) / 2


def test_spikes_are_set_aside_even_at_the_end():
    time, current = evenly(3000)
    clean = sigma(fit_relaxation(time, current))
    current[[500, 2000, 2001, -1]] *= [30, -5, 2, 10]
    fit = fit_relaxation(time, current)
    assert fit.spikes == 4
    np.testing.assert_allclose(sigma(fit), clean, rtol=0.01)


def test_a_rising_current_is_never_declared_finished():
    time, current = evenly(3000)
    fit = fit_relaxation(time, current * (1 + (time / 2000) ** 2))
    assert not fit.follows_model
    assert fit.more_time_s() is None


def test_a_constant_current_is_all_conduction():
    value, low, high = fit_relaxation(np.arange(1.0, 2001), np.full(2000, 3.0)).dc_current
    assert 2.9 < low < value < high < 3.1


@pytest.mark.parametrize(
    ("time", "current", "message"),
    [
        (np.arange(1, 6), np.ones(5), "5 samples, but needs 8"),
        (np.arange(20), np.ones(20), r"time_s\[0\] is 0"),
        ([1, 2, 2, *range(3, 20)], np.ones(20), r"time_s\[2\] is not later"),
        (np.arange(1, 21), np.ones(19), "19 samples for 20 times"),
        (np.arange(1, 21), [1, np.nan] * 10, r"current\[1\] is nan"),
        (np.arange(1, 21), np.zeros(20), "ends at zero"),
        (np.arange(1, 21), np.linspace(1, -1, 20), "changes sign"),
    ],
)
def test_bad_records_are_refused(time, current, message):
    with pytest.raises(ValueError, match=message):
        fit_relaxation(time, current)
