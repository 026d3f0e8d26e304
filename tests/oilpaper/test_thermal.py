import numpy as np
import pytest

from oilpaper.thermal import (
    Transformer,
    iec_ageing_rate,
    iec_life_used,
    iec_temperatures,
    simulate_log,
)


def test_the_worked_example_of_the_standard(data_file):
    path = data_file("ageing/iec60076-7_2005_annexC.csv")
    table = np.genfromtxt(path, delimiter=",", names=True)
    result = iec_temperatures(table["load_factor"], table["ambient_C"], step_minutes=3)
    # The table is printed to 0.1 K, and one of its cells is 0.001 K beyond that rounding.
    np.testing.assert_allclose(result.hot_spot_celsius, table["hot_spot_C"], atol=0.052)
    minutes_lost = 60 * iec_life_used(result.hot_spot_celsius[1:], step_minutes=3).hours
    assert minutes_lost == pytest.approx(table["loss_of_life_min"][-1], abs=0.5)


def test_rated_load_at_30_degrees_gives_the_reference_hot_spot():
    result = iec_temperatures(np.ones(5), 30, step_minutes=3)
    np.testing.assert_allclose(result.top_oil_celsius, 75)
    np.testing.assert_allclose(result.hot_spot_celsius, 110)
    np.testing.assert_allclose(iec_ageing_rate(result.hot_spot_celsius), 1)


def test_a_load_step_follows_the_exponential_solution():
    """The standard's other method, which the difference equations approach as steps shrink."""
    minutes = np.arange(0, 300, 0.05)
    result = iec_temperatures(minutes > 0, 0, step_minutes=0.05)
    idle = 45 * (1 / 9) ** 0.8
    oil = idle + (45 - idle) * (1 - np.exp(-minutes / 75))
    gradient = 35 * (2 * (1 - np.exp(-minutes / 14)) - (1 - np.exp(-minutes / 75)))
    np.testing.assert_allclose(result.top_oil_celsius, oil, atol=0.01)
    np.testing.assert_allclose(result.hot_spot_celsius, oil + gradient, atol=0.05)


def test_a_long_step_equals_short_steps_under_the_same_load():
    load = np.random.default_rng(0).uniform(0, 1.5, 20)
    long = iec_temperatures(load, 20, step_minutes=70)
    short = iec_temperatures(np.repeat(load, 20), 20, step_minutes=3.5)
    np.testing.assert_allclose(long.hot_spot_celsius, short.hot_spot_celsius[19::20])


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: iec_temperatures([1, -1], 20, step_minutes=3), "load_factor"),
        (lambda: iec_temperatures([], 20, step_minutes=3), "load_factor"),
        (lambda: iec_temperatures([1, 1], [20, 20, 20], step_minutes=3), "ambient_celsius"),
        (lambda: iec_temperatures([1, 1], [20, np.nan], step_minutes=3), r"ambient_celsius\[1\]"),
        (lambda: iec_temperatures([1], 20, step_minutes=0), "step_minutes"),
        (lambda: Transformer(oil_minutes=0), "oil_minutes"),
        (lambda: simulate_log(0, step_minutes=60, seed=0), "rows"),
    ],
)
def test_a_bad_argument_is_named(call, name):
    with pytest.raises(ValueError, match=name):
        call()


def test_the_simulator_follows_its_seed():
    first, again, other = (simulate_log(200, step_minutes=60, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.oil_celsius, again.oil_celsius)
    assert not np.array_equal(first.oil_celsius, other.oil_celsius)


def test_a_simulated_log_has_cycles_loads_and_a_stepped_sensor():
    log = simulate_log(24 * 365, step_minutes=60, seed=0, resolution_celsius=0.5)
    days = log.oil_celsius.reshape(365, 24)
    assert days[:40].mean() - days[180:220].mean() > 12
    assert 13 <= days.mean(axis=0).argmax() <= 19
    np.testing.assert_array_equal(log.oil_celsius % 0.5, 0)
    np.testing.assert_allclose(log.loads[:, :2], log.loads[:, 2:4] + log.loads[:, 4:])


@pytest.mark.parametrize("paper", ["kraft", "upgraded"])
def test_the_equivalent_hot_spot_uses_as_much_life(paper):
    hot_spots = np.random.default_rng(0).uniform(60, 130, 100)
    varying = iec_life_used(hot_spots, step_minutes=15, paper=paper)
    steady = iec_life_used(np.full(100, varying.equivalent_celsius), step_minutes=15, paper=paper)
    assert steady.hours == pytest.approx(varying.hours)
    assert varying.equivalent_celsius > hot_spots.mean() + 10


def test_an_unknown_paper_is_refused():
    with pytest.raises(ValueError, match="kraft or upgraded"):
        iec_ageing_rate(98, "Kraft paper")
