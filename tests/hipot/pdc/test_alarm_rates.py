"""How often simulated tests raise an alarm. HIPOT_TRIALS=200 gives the figures in the manual."""

import os

import numpy as np
import pytest

from hipot.pdc import Trace, assess
from hipot.pdc.assessment import alarms_of
from hipot.pdc.observations import RiseByWarming
from oilpaper.dielectric import FAMILIES, Courses, fit_relaxation, simulate
from oilpaper.dielectric.temperature import arrhenius_factor

TRIALS = int(os.environ.get("HIPOT_TRIALS", "20"))
FIRST_SEED = 70_000
RECORDS = {
    "three readings": np.array([30.0, 60, 600]),
    "hand-written": np.r_[15.0, 30, 45, 60:601:60],
    "logged for ten minutes": np.arange(1.0, 601),
    "logged for an hour": np.arange(5.0, 3601, 5),
}


def significant(values, digits):
    step = 10.0 ** (np.floor(np.log10(np.abs(values))) - digits + 1)
    return step * np.round(values / step)


def measured(seed, time, fault=None):
    """Return a drifting test, read with up to 2% more noise or to three digits of resistance."""
    random = np.random.default_rng([seed, 11])
    test = simulate(FAMILIES[seed % 3], seed=seed, drift=True)
    current = test.specimen.polarization_current(time)
    if fault:
        current = fault(time, current, random)
    current = test.disturbance.read(time, current)
    if seed % 2:
        current *= random.normal(1, random.uniform(0.002, 0.02), time.size)
    return Trace(time, 1 / significant(1 / current, 3) if seed % 4 > 1 else current)


def index_below_one(time, current, random):
    """The polarization index is from 0.5 to 0.9."""
    return current[-1] * (time / 60) ** -np.log10(random.uniform(0.5, 0.9))


def late_rise(time, current, random):
    """From between a half and four fifths of the test, the current grows by 20% to 100%."""
    onset = time[time <= random.uniform(0.5, 0.8) * time[-1]][-1]
    progress = ((time - onset) / (time[-1] - onset)).clip(min=0)
    until_onset = np.interp(np.minimum(time, onset), time, current)
    return until_onset * (1 + random.uniform(0.2, 1) * progress ** random.uniform(1, 2))


def collapse_for_good(time, current, random):
    return current * np.where(
        time > random.uniform(0.2, 0.9) * time[-1], random.uniform(20, 200), 1
    )


def repeated_collapses(time, current, random):
    places = random.choice(np.arange(time.size // 3, time.size, 2), min(3, time.size // 3), False)
    current[places] *= random.uniform(20, 200, places.size)
    return current


def collapse_at_the_end(time, current, random):
    return np.r_[current[:-1], current[-2] * random.uniform(2, 100)]


def count_alarms(time, fault=None):
    count = 0
    for seed in range(FIRST_SEED, FIRST_SEED + TRIALS):
        trace, courses = measured(seed, time, fault), Courses.unknown(time[-1])

        def fit(trace=trace, courses=courses):
            return fit_relaxation(trace.time_s, trace.current_a, temperature=courses)

        count += bool(alarms_of(trace, 1000, courses, fit))
    print(f"Alarms in {count} of {TRIALS}")
    return count


@pytest.mark.parametrize("record", RECORDS)
def test_sound_insulation_raises_no_alarm(record):
    assert count_alarms(RECORDS[record]) <= 0.01 * TRIALS


@pytest.mark.parametrize("record", RECORDS)
@pytest.mark.parametrize("fault", [collapse_for_good, repeated_collapses, collapse_at_the_end])
def test_every_collapse_raises_an_alarm(fault, record):
    assert count_alarms(RECORDS[record], fault) == TRIALS


@pytest.mark.slow
@pytest.mark.parametrize("record", RECORDS)
@pytest.mark.parametrize("fault", [index_below_one, late_rise])
def test_a_rise_raises_an_alarm(fault, record):
    assert count_alarms(RECORDS[record], fault) >= 0.9 * TRIALS


def test_warming_excuses_a_rise_only_if_it_may_have_happened():
    time, current = simulate("debye", seed=4, wetness=1).measure(5400)
    celsius = 30 + 4 * time / time[-1]
    warmed = current * arrhenius_factor(30, celsius, 0.9)
    for logged in (None, celsius):
        result = assess(Trace(time, warmed, celsius=logged))
        (sign,) = result.weak_signs
        assert (result.alarms, type(sign)) == ((), RiseByWarming)
        assert sign.is_temperature_logged == (logged is not None)
    assert assess(Trace(time, warmed), steady_temperature=True).alarms
    assert assess(Trace(time, warmed, celsius=celsius[::-1])).alarms
