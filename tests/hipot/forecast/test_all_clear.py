"""Logs that look reassuring and are not, on simulated transformers whose truth is known."""

import json

import numpy as np
import pandas as pd
import pytest

from hipot.forecast import forecast, make_log
from oilpaper.thermal import iec_temperatures

PAST = 480
HOURS = np.arange(PAST + 24)


def station(factor=1.0, warmer=0.0):
    random, day = np.random.default_rng(1), 2 * np.pi * HOURS / 24
    load = (0.45 + 0.1 * np.sin(day) + 0.04 * random.standard_normal(day.size)) * factor
    ambient = 15 + 4 * np.sin(day - 1) + 0.1 * random.standard_normal(day.size).cumsum() + warmer
    true = iec_temperatures(load, ambient, step_minutes=60)
    columns = {
        "time": pd.date_range("2024-05-01", periods=day.size, freq="h"),
        "oil": true.top_oil_celsius + 0.1 * random.standard_normal(day.size),
        "MVA": 40 * load,
        "ambient": ambient,
        "winding": true.hot_spot_celsius,
    }
    return pd.DataFrame(columns)


def doubled(since):
    return station(np.where(since <= HOURS, 2.2, 1))


def planned(rows, steps=24):
    return rows.assign(oil=rows.oil[:PAST]).drop(columns="winding")[: PAST + steps]


RISE = 4 * (HOURS[:PAST] - PAST + 7).clip(0)


@pytest.fixture
def answer(hipot, tmp_path):
    def run(rows, *options):
        rows.to_csv(tmp_path / "log.csv", index=False)
        done = hipot("forecast", tmp_path / "log.csv", "--limit", 150, "--json", *options)
        assert (done.status, done.err) == (0, "")
        return json.loads(done.out)

    return run


def path(document, key="value"):
    return np.array([point[key] for point in document["forecast"]])


@pytest.mark.parametrize(
    ("columns", "cell", "clear"),
    [
        ([], "", False),
        (["MVA"], "I/O Timeout", False),
        (["MVA", "winding"], "", False),
        (["MVA"], "n/a", True),
    ],
)
def test_a_dead_sensor_is_told_from_a_plan(answer, columns, cell, clear):
    rows = station()[["time", "oil", *columns]].astype({"oil": object})[: PAST + 6]
    rows.loc[PAST:, "oil"] = cell
    assert answer(rows, "--horizon", 6)["limit"]["all_clear"] == clear


def test_a_transformer_whose_readings_stopped_is_not_cleared(answer):
    rows = station()[["time", "oil"]]
    both = pd.concat([rows.assign(transformer="A"), rows[:-30].assign(transformer="B")])
    document = answer(both, "--horizon", 2)["transformers"]
    assert [part["limit"]["all_clear"] for part in document] == [True, False]


@pytest.mark.parametrize("header", ["Channel 7", "Fan current (A)", "Oil sensor A"])
def test_a_signal_that_follows_the_oil_explains_nothing(answer, header):
    rows = station()[["time", "oil"]][:PAST]
    rows["oil"] += RISE
    document = answer(rows.assign(**{header: 0.9 * rows.oil + 5}), "--horizon", 2)
    assert [alarm["kind"] for alarm in document["alarms"]] == ["overheating"]


@pytest.mark.parametrize(
    ("since", "rise", "alarms"), [(PAST, RISE, ["winding"]), (PAST - 3, 0, [])]
)
def test_a_winding_that_runs_away_from_its_load_is_an_alarm(answer, since, rise, alarms):
    rows = doubled(since)[:PAST]
    document = answer(rows.assign(winding=rows.winding + rise), "--horizon", 2)
    assert [alarm["kind"] for alarm in document["alarms"]] == alarms


def test_a_plan_that_ends_on_an_overload_clears_only_itself(answer):
    rows = planned(doubled(PAST), 4)
    assert not answer(rows)["limit"]["all_clear"]
    assert answer(rows, "--horizon", 4)["limit"]["all_clear"]


@pytest.mark.parametrize("silent", [12, 24])
def test_an_overload_stays_until_the_plan_gives_a_load(answer, silent):
    true = doubled(PAST - 2)
    rows = planned(true)
    stays = true.MVA.where(HOURS < PAST).ffill() / 40
    truth = iec_temperatures(stays, true.ambient, step_minutes=60).top_oil_celsius
    rows.loc[PAST : PAST + silent - 1, "MVA"] = np.nan
    document = answer(rows)
    assert path(document)[5] == pytest.approx(truth[PAST + 5], abs=3)
    assert not document["limit"]["all_clear"]


def test_a_plan_comes_on_top_of_a_rise(answer):
    usual, high = (planned(doubled(since), 6) for since in (PAST + 24, PAST))
    for rows in (usual, high):
        rows.loc[: PAST - 1, "oil"] += RISE
    assert path(answer(high, "--horizon", 6))[5] > path(answer(usual, "--horizon", 6))[5] + 20


def test_a_plan_in_a_file_of_its_own(answer, tmp_path):
    rows = planned(doubled(PAST))
    rows[PAST:].drop(columns="oil").to_csv(tmp_path / "plan.csv", index=False)
    apart = answer(rows[:PAST], "--loads-file", tmp_path / "plan.csv")
    np.testing.assert_allclose(path(apart), path(answer(rows)))


def test_the_last_row_of_a_coarse_plan_lasts_as_long_as_the_others():
    rows = planned(station()).drop([PAST + n for n in range(24) if n % 4])
    assert len(make_log(rows.time, rows.oil, {"MVA": rows.MVA}).plan.loads) == 24


def test_a_heat_wave_on_a_log_with_no_load(answer):
    true = station(warmer=15 * (HOURS >= PAST))
    document, truth = answer(planned(true).drop(columns="MVA")), true.oil[PAST:]
    assert (path(document, "low") < truth)[:6].all(), "the oil takes hours to follow the air"
    assert (truth < path(document, "high")).all()


def test_no_interval_reaches_far_below_the_coldest_oil():
    rows = station(np.where((HOURS > PAST - 60) & (HOURS < PAST - 5), 0, 1.5))[:PAST]
    assert forecast(make_log(rows.time, rows.oil)).low.min() > rows.oil.min() - 30


@pytest.mark.parametrize(
    ("column", "rows", "value", "lost"),
    [
        ("winding", [100], 199, 1),
        ("winding", range(100, 200), 55.5, 93),
        ("winding", range(100, 200), np.linspace(5, 9, 100), 100),
        ("MVA", [100], 300, 1),
        ("MVA", [100], 95, 1),
    ],
)
def test_false_readings_use_no_life(column, rows, value, lost):
    log = station()
    highest = log.winding.max()
    log.loc[list(rows), column] = value
    winding = log.winding if column == "winding" else None
    log = make_log(log.time, log.oil, {"MVA": log.MVA}, winding=winding)
    document = forecast(log, horizon=1, rated_load=40 if column == "MVA" else None).ageing
    assert document.log_hours - document.hours == lost
    assert document.highest_celsius == pytest.approx(highest, abs=0.5)
