"""Simulated tests that cool or warm. HIPOT_TRIALS=200 gives the figures in the manual."""

import os

import numpy as np
import pytest

from oilpaper.dielectric import FAMILIES, Courses, fit_relaxation, simulate
from oilpaper.dielectric.temperature import arrhenius_factor
from oilpaper.metrics import rmse

TRIALS = int(os.environ.get("HIPOT_TRIALS", "10"))


def changing(seed):
    """Times, currents, logged temperatures, and the steady current at the start and at the end."""
    random, test = np.random.default_rng([seed, 7]), simulate(FAMILIES[seed % 3], seed=seed + 5000)
    time = np.arange(5.0, random.choice([1800, 3600, 10_000]) + 1, 5)
    share = time / time[-1]
    course = share if random.random() < 0.5 else np.expm1(-2 * share) / np.expm1(-2)
    start = random.uniform(15, 60)
    celsius = start + random.uniform(-5, 5) * course
    gain, specimen = arrhenius_factor(start, celsius, random.uniform(0.5, 1.1)), test.specimen
    steady = specimen.conductivity_s_per_m * specimen.capacitance_f * 1000 / 8.8541878128e-12
    # Relaxation is left alone, scaled, or run on a faster clock.
    clock = np.cumsum(gain) * 5 if seed % 5 == 0 else time
    decays = (specimen.polarization_current(clock) - steady) * (gain if seed % 5 < 3 else 1)
    current = test.disturbance.read(time, steady * gain + decays)
    return time, current, celsius.round(1), steady * gain[[0, -1]]


@pytest.mark.slow
@pytest.mark.parametrize("logged", [True, False])
def test_the_interval_holds_the_truth(logged):
    covered = []
    for seed in range(TRIALS):
        time, current, celsius, truths = changing(seed)
        courses = Courses.logged(time, celsius) if logged else Courses.unknown(time[-1])
        estimate = fit_relaxation(time, current, temperature=courses).dc_current
        covered.append(all(estimate.low <= truth <= estimate.high for truth in truths[logged:]))
    print(f"Held in {sum(covered)} of {TRIALS}")
    assert np.mean(covered) >= 0.85


@pytest.mark.slow
@pytest.mark.parametrize("duration", [600, 3000])
def test_doubt_about_a_steady_temperature_widens_the_interval_and_leaves_the_estimate(duration):
    errors, widths, future = [], [], duration + np.arange(1.0, 1301, 25)
    for seed in range(TRIALS):
        test = simulate(FAMILIES[seed % 3], seed=seed + 7000)
        record, truth = test.measure(duration), test.specimen.polarization_current(future)
        fits = [fit_relaxation(*record, temperature=c) for c in (Courses.unknown(duration), None)]
        errors.append([rmse(truth, fit.current(future)) / truth.mean() for fit in fits])
        widths.append([fit.dc_current.high - fit.dc_current.low for fit in fits])
    in_doubt, steady = np.median(errors, axis=0)
    print(f"The median error is {in_doubt / steady:.2f} times that with a steady temperature")
    assert in_doubt < 1.5 * steady
    assert np.median(np.divide(*np.transpose(widths))) > 1


def test_a_drift_that_the_trace_shows_moves_the_estimate():
    test = simulate("debye", seed=3, wetness=0.9)
    time, current = test.measure(7200)
    gain = arrhenius_factor(40, 40 + 3 * time / time[-1], 0.9)
    truth = fit_relaxation(time, current).dc_current.value * gain[-1]
    fit = fit_relaxation(time, current * gain, temperature=Courses.unknown(7200))
    assert fit.dc_current.value == pytest.approx(truth, rel=0.1)
    assert fit.current([7200])[0] == pytest.approx(current[-50:].mean() * gain[-1], rel=0.01)


def test_taking_a_cooling_test_as_steady_misses():
    test = simulate("debye", seed=3, wetness=0.9)
    time, current = test.measure(7200)
    truth = fit_relaxation(time, current).dc_current.value * arrhenius_factor(40, 38, 0.9)
    celsius = 40 - 2 * time / time[-1]
    cooled = current * arrhenius_factor(40, celsius, 0.9)
    assert fit_relaxation(time, cooled).dc_current.high < 0.8 * truth
    estimate = fit_relaxation(time, cooled, temperature=Courses.logged(time, celsius)).dc_current
    assert estimate.low < truth < estimate.high


def test_a_temperature_logged_as_steady_changes_nothing():
    time, current = simulate("general", seed=2).measure(3000)
    celsius = (25 + 0.05 * np.random.default_rng(0).standard_normal(time.size)).round(1)
    logged = fit_relaxation(time, current, temperature=Courses.logged(time, celsius))
    assert logged.dc_current == fit_relaxation(time, current).dc_current


@pytest.mark.parametrize("seed", range(4))
def test_a_depolarization_current_never_widens_the_interval(seed):
    test = simulate(FAMILIES[seed % 3], seed=seed)
    record, (after, back) = test.measure(1000), test.measure_depolarization(1000, 1000)
    alone = fit_relaxation(*record).dc_current
    for gain in (1, 0.9):  # The second is an electrometer that is off on that range.
        both = fit_relaxation(*record, depolarization=(after, gain * back)).dc_current
        assert alone.low <= both.low <= both.high <= alone.high


def test_ten_readings_in_ten_minutes_bound_the_conductivity():
    covered = []
    for seed in range(TRIALS):
        test = simulate(FAMILIES[seed % 3], seed=seed + 6000)
        time, current = (values[59::60] for values in test.measure(600))
        estimate = fit_relaxation(time, current).conductivity(test.specimen.capacitance_f, 1000)
        covered.append(estimate.low <= test.specimen.conductivity_s_per_m <= estimate.high)
    print(f"Held in {sum(covered)} of {TRIALS}")
    assert np.mean(covered) >= 0.85
