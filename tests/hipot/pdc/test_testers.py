"""What testers save around the current, on a simulated insulation whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from hipot.errors import InputError
from hipot.pdc import Trace, assess, read_trace
from hipot.tables import ReadOptions
from oilpaper.dielectric import Debye, Specimen
from oilpaper.dielectric.temperature import arrhenius_factor

SIGMA = 1e-13
TIME = np.arange(5.0, 3001, 5)
CURRENT = Specimen(Debye((0.5, 0.08, 0.02), (8.0, 70.0, 400.0)), SIGMA, 1e-9).polarization_current(
    TIME
) * np.random.default_rng(0).normal(1, 2e-3, TIME.size)
SETUP = {"voltage_v": 1000, "geometric_capacitance_f": 1e-9}


@pytest.fixture
def saved(tmp_path):
    def write(time=TIME, current=CURRENT, title="", clock="t (s)", **others):
        names = {"volts": "U (V)", "ohms": "R (Ohm)"}
        columns = {clock: time, "I (A)": current, **{names[n]: x for n, x in others.items()}}
        (path := tmp_path / "trace.csv").write_text(
            title + pd.DataFrame(columns).to_csv(index=False)
        )
        return path

    return write


@pytest.mark.parametrize(
    "title",
    [
        "Test voltage, 5000 V",
        "Applied voltage: 5 kV",
        "Test voltage (kV),5.0",
        '"Test voltage: 5,000 V DC"',
        "Rated voltage,132 kV\nInsulation test at 5kV",
    ],
)
def test_a_voltage_in_a_title_is_used_and_must_agree(saved, title):
    path = saved(title=title + "\n")
    assert read_trace(path).voltage_v == 5000
    with pytest.raises(InputError, match="but --voltage 1000"):
        read_trace(path, voltage_v=1000)
    overruled = read_trace(path, ReadOptions(columns={"voltage": "none"}), voltage_v=1000)
    assert overruled.voltage_v == 1000


@pytest.mark.parametrize(
    "title", ["Rated voltage,11 kV", "Voltage: 132 kV", "Battery voltage,12 V", "Tested at 14:30"]
)
def test_other_voltages_in_a_title_are_not_the_tests(saved, title):
    assert read_trace(saved(title=title + "\n"), voltage_v=1000).voltage_v == 1000


def test_time_counts_from_when_the_voltage_came_on_until_it_went_off(saved):
    time = np.r_[TIME[:12], TIME + 60, TIME[:20] + 3060]
    volts = np.r_[np.zeros(12), np.full(TIME.size, 1000), np.zeros(20)]
    trace = read_trace(saved(time, np.r_[np.full(12, 1e-13), CURRENT, CURRENT[:20]], volts=volts))
    np.testing.assert_allclose([trace.time_s, trace.current_a], [TIME, CURRENT])
    np.testing.assert_allclose(trace.depolarization, [TIME[:20], CURRENT[:20]])


@pytest.mark.parametrize("since", [500, 2500])
def test_a_voltage_that_steps_is_refused(saved, since):
    with pytest.raises(InputError, match="one voltage"):
        read_trace(saved(volts=np.where(since < TIME, 1500, 1000)))


def test_current_and_resistance_show_the_voltage(saved):
    path = saved(ohms=5000 / CURRENT)
    assert read_trace(path).voltage_v == 5000
    with pytest.raises(InputError, match="current times resistance is 5000 V"):
        read_trace(path, voltage_v=1000)


def test_readings_at_the_top_of_the_range_give_no_ratio(saved):
    result = assess(read_trace(saved(current=np.minimum(CURRENT, CURRENT[13]))))
    assert (result.absorption_ratio, result.polarization_index) == (None, None)


@pytest.mark.parametrize("times", [np.arange(1, 11), [f"0:{n:02}" for n in range(1, 11)]])
def test_ten_readings_with_no_unit_of_time_are_asked_about(saved, times):
    path = saved(times, CURRENT[11:120:12], clock="time")
    with pytest.raises(InputError, match="--unit time=min"):
        read_trace(path)
    unit = "h:mm" if isinstance(times, list) else "min"
    assert read_trace(path, ReadOptions(units={"time": unit})).time_s[-1] == pytest.approx(600)


@pytest.mark.parametrize(("rows", "last"), [(slice(120), 2), (slice(11, 120, 12), 1)])
def test_a_breakdown_at_the_end_is_no_spike(rows, last):
    current = CURRENT[rows].copy()
    current[-last:] *= 30
    result = assess(Trace(TIME[rows], current), **SETUP)
    assert result.polarization_index == pytest.approx(CURRENT[11] / current[-1])
    assert [(alarm.kind, alarm.since) for alarm in result.alarms] == [
        ("collapse", TIME[rows][-last])
    ]
    assert (result.conductivity, result.can_stop) == (None, False)


@pytest.mark.parametrize("fault", ["whole degrees", "a last zero", "zeros for a while"])
def test_a_poor_thermometer_still_gives_the_truth(fault):
    celsius = 25.4 - 2 * TIME / TIME[-1]
    gain = arrhenius_factor(celsius[0], celsius, 0.9)
    read = {
        "whole degrees": celsius.round(),
        "a last zero": np.where(TIME < 3000, celsius.round(1), 0),
        "zeros for a while": np.where(abs(TIME - 2000) > 200, celsius.round(1), 0),
    }[fault]
    result = assess(Trace(TIME, CURRENT * gain, celsius=read), **SETUP)
    assert result.conductivity.low < SIGMA * gain[-1] < result.conductivity.high < 1.3 * SIGMA
    assert result.celsius == pytest.approx(celsius[-1], abs=0.5)
