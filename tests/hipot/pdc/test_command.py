import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from hipot.errors import InputError
from hipot.pdc import Trace, assess, read_trace
from hipot.pdc.observations import SpikesLeftOut
from oilpaper.dielectric import Debye, Specimen

SIGMA = 1e-13
SPECIMEN = Specimen(Debye((0.5, 0.08, 0.02), (8.0, 70.0, 400.0)), SIGMA, 1e-9)
SETUP = ("--voltage", 1000, "--geometric-capacitance", "1e-9", "--steady-temperature")
TIME = np.arange(1.0, 2501)
CURRENT = SPECIMEN.polarization_current(TIME) * np.random.default_rng(0).normal(1, 5e-4, TIME.size)


@pytest.fixture
def file(tmp_path):
    def write(header="time,current", *columns):
        rows = zip(*(np.asarray(c).tolist() for c in columns or (TIME, CURRENT)), strict=True)
        path = tmp_path / "trace.csv"
        path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
        return path

    return write


@pytest.fixture
def answer(hipot):
    def run(path, *options):
        finished = hipot("pdc", path, *(options or SETUP), "--json")
        assert (finished.status, finished.err) == (0, "")
        return json.loads(finished.out)

    return run


def interval(result):
    return [result[f"conductivity{end}"] / SIGMA for end in ("_low", "", "_high")]


def test_a_settled_trace_gives_its_conductivity_and_future(file, answer):
    result = answer(file(), *SETUP, "--until", 4000)
    low, value, high = interval(result)
    assert 0.9 < low < 1 < high < 1.1
    assert low < value < high
    assert result["can_stop"]
    time, current = np.array([[p["time"], p["current"]] for p in result["forecast"]]).T
    np.testing.assert_allclose(time, np.arange(2501, 4001))
    np.testing.assert_allclose(current, SPECIMEN.polarization_current(time), rtol=0.005)


def test_a_short_trace_says_that_it_sets_no_lower_bound(file, hipot):
    out = hipot("pdc", file("time,current", TIME[:80], CURRENT[:80]), *SETUP).out
    assert "sets no lower bound" in out
    assert "Can the test stop? No" in out


def test_units_sign_and_order_change_nothing(file, answer):
    plain = answer(file())
    other = answer(file("Time (min),I pol [pA]", TIME[::-1] / 60, -1e12 * CURRENT[::-1]))
    np.testing.assert_allclose(interval(other), interval(plain), rtol=1e-4)
    assert other["forecast"][0]["current"] / plain["forecast"][0]["current"] == pytest.approx(-1)


def test_logarithmic_steps_and_a_row_at_time_zero(file, answer):
    time = np.geomspace(0.1, 4000, 47)
    result = answer(file("t,i", [0, *time], [1e-3, *SPECIMEN.polarization_current(time)]))
    low, _, high = interval(result)
    assert 0.9 < low < 1 < high < 1.1
    assert "time zero" in result["notes"][0]


def test_a_measured_capacitance_is_divided_by_the_permittivity(file, answer):
    measured = "--voltage", 1000, "--measured-capacitance", "3500 pF", "--permittivity", 3.5
    measured += ("--steady-temperature",)
    np.testing.assert_allclose(interval(answer(file(), *measured)), interval(answer(file())))


@pytest.mark.parametrize("layout", ["beside", "after", "one column"])
def test_depolarization_is_found_in_each_layout(file, layout):
    time, charging = TIME[:300], CURRENT[:300]
    back, blank = SPECIMEN.depolarization_current(time, 300), [""] * 300
    header, *columns = {
        "beside": ("time,current,depolarization", time, charging, back),
        "after": ("time,Ipol,Idepol", TIME[:600], [*charging, *blank], [*blank, *back]),
        "one column": ("time,current", TIME[:600], [*charging, *back]),
    }[layout]
    trace = read_trace(file(header, *columns))
    np.testing.assert_allclose([trace.time_s, trace.current_a], [time, charging])
    np.testing.assert_allclose(trace.depolarization, [time, back])


def test_a_negative_spike_is_not_taken_for_depolarization(file, answer):
    path = file("time,current", TIME, np.where(TIME == 900, -1e-6, CURRENT))
    result = answer(path)
    assert (result["measured_until"], result["used_depolarization"]) == (2500, False)
    assert len(result["notes"]) == 1
    assert assess(read_trace(path), steady_temperature=True).remarks == (SpikesLeftOut(1),)


def test_a_current_that_jumps_never_ends_the_test():
    trace = Trace(TIME, CURRENT * np.where(TIME > 2000, 1.3, 1))
    result = assess(trace, voltage_v=1000, geometric_capacitance_f=1e-9)
    assert not result.can_stop
    (alarm,) = result.alarms
    assert alarm.kind == "rise"
    assert 2000 - 2 * 2500 / 40 < alarm.since <= 2000  # Within two of the record's 40 even bins.


def test_a_current_that_drops_by_a_step_never_ends_the_test():
    trace = Trace(TIME, CURRENT * np.where(TIME > 2000, 0.7, 1))
    result = assess(trace, voltage_v=1000, geometric_capacitance_f=1e-9)
    assert (result.alarms, result.fit.follows_model, result.can_stop) == ((), False, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (SETUP[2:], "--voltage"),
        ((*SETUP, "--permittivity", 3), "either --geometric-capacitance"),
        ((*SETUP[:2], "--measured-capacitance", "1nF"), "--permittivity"),
        ((*SETUP[:3], "1200"), "capacitance is 1200 F"),
        ((*SETUP[:3], "much"), "must be farads"),
        (("--voltage", "nan", *SETUP[2:]), "voltage is nan"),
        ((*SETUP, "--until", 100), "after the last reading at 2500 s"),
        ((*SETUP, "--precision", 0.1), "precision is 0.1%"),
    ],
)
def test_bad_options_are_named(file, hipot, options, message):
    finished = hipot("pdc", file(), *options)
    assert finished.status == 2
    assert message in finished.err


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("time,current", (TIME, 1e9 * CURRENT), "--unit current=nA"),
        (
            "time,current",
            ([1, 2, 2, *TIME[3:]], CURRENT),
            'row 4, column "time": "2" comes twice',
        ),
        ("time,current", (TIME[:1], CURRENT[:1]), "1 readings"),
        ("time,volts", (TIME, CURRENT), "no column for: current"),
        ("time,current (nA),depol", (TIME, CURRENT, CURRENT), "--unit depolarization="),
    ],
)
def test_bad_files_are_named(file, header, columns, message):
    with pytest.raises(InputError, match=message):
        read_trace(file(header, *columns))


def test_the_demo_is_labelled_in_every_output(hipot, tmp_path):
    out, plot = tmp_path / "forecast.csv", tmp_path / "forecast.svg"
    assert "SIMULATED" in hipot("pdc", "--demo", "--out", out, "--plot", plot).out
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert len(rows) == 1300
    assert "simulated" in rows[0]["data"]
    assert "simulated data" in plot.read_text()


@pytest.mark.slow
def test_the_default_loads_no_network_library():
    code = "import sys, hipot.cli as c; c.build_app()(['pdc', '--demo'], standalone_mode=False); "
    code += "sys.exit(bool({'keras', 'tensorflow', 'jax', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_an_unknown_model_is_named(file, hipot):
    finished = hipot("pdc", file(), *SETUP, "--model", "residual_lstm")
    assert finished.status == 2
    assert 'Did you mean "residual-lstm"' in finished.err


@pytest.mark.slow
def test_a_model_of_the_spec_forecasts_in_the_sign_of_the_trace(file, hipot):
    path = file("time,current", TIME, -CURRENT)
    result = json.loads(hipot("pdc", path, *SETUP, "--model", "xgboost", "--json").out)
    # Trees cannot leave the range that they were trained on, so they stay near the last reading.
    np.testing.assert_allclose([p["current"] for p in result["forecast"]], -CURRENT[-1], rtol=0.01)
    low, value, high = interval(result)
    assert low < 1 < value <= high


def saved(tmp_path, header, *columns):
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    (tmp_path / "test.csv").write_text("\n".join([header, *rows]))
    return tmp_path / "test.csv"


@pytest.mark.parametrize("times", [[30, 60, 600], range(15, 601, 15), range(7, 700, 13)])
def test_the_testers_ratios_need_no_capacitance_or_voltage(hipot, tmp_path, times):
    gigaohms = 2 * (np.array(times) / 60) ** 0.4
    path = saved(tmp_path, "Time (s),Resistance (GOhm)", times, gigaohms)
    done = hipot("pdc", path, "--json", "--plot", tmp_path / "plot.png")
    document = json.loads(done.out)
    assert document["polarization_index"] == pytest.approx(10**0.4)
    assert document["absorption_ratio"] == pytest.approx(2**0.4)
    assert document["insulation_resistance"][0] == {"time": 60, "ohms": pytest.approx(2e9)}
    assert (done.status, document["conductivity"]) == (0, None)
    assert "Polarization index: 2.51." in hipot("pdc", path).out


def test_a_cooling_test_holds_the_truth_with_the_temperature_and_without(hipot, tmp_path):
    time = np.arange(10, 8001, 10)
    celsius = 45 - 3 * time / time[-1]
    sigma = 1e-13 * np.exp(-0.8 / 8.617e-5 * (1 / (celsius + 273.15) - 1 / 318.15))
    current = 2e-9 * 1000 * (sigma / 8.854e-12 + 0.3 * time**-0.9)
    path = saved(tmp_path, "t (s),I (A),Temperature (C)", time, current, celsius.round(1))

    def run(*options):
        test = ("--voltage", 1000, "--geometric-capacitance", "2nF", "--json")
        return hipot("pdc", path, *test, *options)

    logged, warm = (json.loads(run(*options).out) for options in ((), ("--at-celsius", 45)))
    unlogged = json.loads(run("--column", "temperature=none").out)
    assert (logged["celsius"], warm["celsius"]) == (pytest.approx(42, abs=0.05), 45)
    for document, truths in ((logged, sigma[-1:]), (warm, sigma[:1]), (unlogged, sigma)):
        assert (
            document["conductivity_low"]
            <= truths.min()
            <= truths.max()
            <= document["conductivity_high"]
        )
    assert (unlogged["temperature"], unlogged["can_stop"]) == ("unknown", False)
    assert "Leave out --steady-temperature" in run("--steady-temperature").err
