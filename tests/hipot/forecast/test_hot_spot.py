"""The hot spot, the windings and the plan's unit, on a simulated transformer."""

import json

import numpy as np
import pandas as pd
import pytest

from hipot.forecast import forecast, read_log
from hipot.forecast.presentation import figure
from oilpaper.thermal import Transformer, iec_life_used, iec_temperatures

PAST = 600
HOURS = np.arange(PAST + 24)


def station(overload=None, **constants):
    """A winter's hourly rows, and a day whose afternoon is at the `overload`."""
    random, day = np.random.default_rng(2), 2 * np.pi * HOURS / 24
    load = 0.55 + 0.15 * np.sin(day) + 0.04 * random.standard_normal(day.size)
    if overload:
        load[PAST + 12 : PAST + 16] = overload
    ambient = -2 + 3 * np.sin(day - 1) + 0.1 * random.standard_normal(day.size).cumsum()
    true = iec_temperatures(load, ambient, step_minutes=60, transformer=Transformer(**constants))
    oil, winding = (
        x + 0.2 * random.standard_normal(day.size)
        for x in (true.top_oil_celsius, true.hot_spot_celsius)
    )
    time = pd.date_range("2025-01-06", periods=day.size, freq="h")
    return pd.DataFrame(
        {"time": time, "oil": oil, "load": load, "ambient": ambient, "winding": winding}
    )


def planned(rows, known_by):
    rows = rows.assign(oil=rows.oil[:PAST], winding=rows.winding[:PAST])
    if known_by == "rating":
        return rows.drop(columns="winding").rename(columns={"load": "Load (pu)"})
    return rows


@pytest.fixture
def run(hipot, tmp_path):
    def finished(rows, *options):
        rows.to_csv(tmp_path / "log.csv", index=False)
        return hipot("forecast", tmp_path / "log.csv", "--json", *options)

    return finished


@pytest.fixture
def answer(run):
    def document(rows, *options):
        done = run(rows, *options)
        assert (done.status, done.err) == (0, "")
        return json.loads(done.out)

    return document


@pytest.mark.parametrize(
    ("known_by", "constants"),
    [("rating", {}), ("winding", {}), ("winding", {"winding_exponent": 2, "k21": 1})],
)
def test_a_plan_that_only_the_hot_spot_forbids(answer, known_by, constants):
    true = station(1.45, **constants)
    peak, rows = true.winding[PAST:].max(), planned(true, known_by)
    result = answer(rows, "--limit", 105)
    limit = result["limit"]
    assert (limit["band_time"], limit["all_clear"], limit["doubts"]) == (None, False, [])
    assert limit["hot_spot"]["celsius"] == 120 < peak
    assert result["ageing"]["highest_planned_celsius"] == pytest.approx(peak, abs=6)
    assert max(point["high"] for point in result["hot_spot_forecast"]) > peak
    largest = station(1.45 * limit["largest_load"], **constants).winding[PAST:].max()
    assert 100 < largest < 120
    assert answer(rows, "--hot-spot-limit", peak + 25)["limit"]["all_clear"]


def test_the_life_that_a_plan_uses(answer):
    true = station(1.2)
    for paper, used in answer(planned(true, "rating"))["ageing"]["papers"].items():
        hours = iec_life_used(true.winding[PAST:], step_minutes=60, paper=paper).hours
        assert used["plan_life_used_hours"] == pytest.approx(hours, rel=0.3)
        assert hours < used["plan_life_used_hours_high"]


def test_a_winding_that_is_hot_every_afternoon_is_not_cleared_at_night(answer, tmp_path):
    rows = station(hot_spot_gradient_k=150)[: PAST - 4].drop(columns="load")
    limit = answer(rows, "--limit", 105)["limit"]
    assert (limit["hot_spot"]["already_reached"], limit["all_clear"]) == (False, False)
    drawn = figure([forecast(read_log(tmp_path / "log.csv"), limit_celsius=105)])
    highest = {series.label: max(series.y) for series in drawn.panels[0].series}
    assert highest["hot spot, forecast"] > highest["hot spot limit, 120 °C"] == 120


def test_a_hot_spot_that_is_asked_about_and_not_known_is_not_cleared(answer):
    rows = station()[:PAST]
    silent = rows.assign(winding=rows.winding[:-12])
    assert answer(rows, "--limit", 105)["limit"]["all_clear"]
    off_the_scale = rows.assign(winding=np.r_[rows.winding[:-1], 215])
    assert not answer(off_the_scale, "--limit", 105)["limit"]["all_clear"]
    assert not answer(silent, "--limit", 105)["limit"]["all_clear"]
    assert answer(rows[["time", "oil"]], "--limit", 105)["limit"]["all_clear"]
    assert not answer(rows[["time", "oil"]], "--hot-spot-limit", 140)["limit"]["all_clear"]


@pytest.mark.parametrize("faulty", range(3))
@pytest.mark.parametrize(
    "headers",
    [
        ("HV winding (C)", "LV winding (C)", "TV winding (C)"),
        ("WTI1", "WTI2", "WTI3"),
        ("Hot spot A °C", "Coil temp B", "WTI_LV"),
    ],
)
def test_every_winding_is_watched_and_the_hottest_ages_the_paper(answer, headers, faulty):
    rows = station()[:PAST]
    winding, rise = rows.pop("winding"), 12 * (HOURS[:PAST] - PAST + 7).clip(0)
    rows = rows.assign(**{h: winding + n + rise * (n == faulty) for n, h in enumerate(headers)})
    result = answer(rows, "--horizon", 2)
    (alarm,) = result["alarms"]
    assert (alarm["kind"], headers[faulty] in alarm["text"]) == ("winding", True)
    assert result["loads"] == ["load"]
    assert result["ageing"]["hot_spot_celsius"] == pytest.approx(rows[headers[faulty]].iloc[-1])


@pytest.mark.parametrize("header", ["Bottom oil (C)", "Radiator out [°C]", "Tank degC"])
def test_a_temperature_is_never_a_load(run, answer, header):
    rows = station()[:PAST][["time", "oil"]]
    rows[header] = rows.oil - 8
    assert answer(rows, "--horizon", 2)["loads"] == []
    assert run(rows, "--load", header).status == 2


def test_the_third_phase_is_no_temperature(answer):
    rows = station()[:PAST]
    phases = {f"Current ({phase})": 400 * rows.load for phase in "ABC"}
    assert answer(rows[["time", "oil"]].assign(**phases), "--horizon", 2)["loads"] == [*phases]


@pytest.mark.parametrize("header", ["Fibre 3 (°C)", "Channel 9", "Temp. avvolgimento"])
def test_what_runs_hotter_than_the_oil_is_asked_about(run, answer, header):
    rows = station()[:PAST].rename(columns={"winding": header})
    refused = run(rows)
    assert (refused.status, f'--column "winding={header}"' in refused.err) == (2, True)
    assert answer(rows, "--horizon", 2, "--column", f"winding={header}")["ageing"]
    assert run(rows, "--load", "load").status == (0 if header == "Channel 9" else 2)


def test_two_windings_under_one_header_are_both_kept(answer):
    rows = station()[:PAST]
    rows.insert(2, "winding", rows.winding + 30, allow_duplicates=True)
    result = answer(rows, "--horizon", 2)["ageing"]
    assert result["highest_celsius"] == pytest.approx(rows.winding.max().max())


def test_a_plan_that_is_not_followed_is_not_cleared(answer):
    rows = planned(station(1.2), "winding")
    rows = rows.assign(demand=4000 * rows.load, load=rows.load[:PAST])
    limit = answer(rows, "--limit", 150)["limit"]
    assert (limit["all_clear"], limit["largest_load"]) == (False, None)


@pytest.mark.parametrize(
    ("factor", "steps"), [(0.01, slice(None)), (0.01, slice(12, 16)), (0.04, slice(None))]
)
def test_a_plan_in_a_smaller_unit_is_asked_about(run, factor, steps):
    rows = planned(station(1.4), "winding")
    rows.loc[rows.index[PAST:][steps], "load"] *= factor
    refused = run(rows)
    assert (refused.status, "--plan-scale" in refused.err) == (2, True)


def test_the_answer_settles_the_plans_unit_and_an_outage_needs_none(answer):
    rows = planned(station(1.4), "winding")

    def scaled(factor):
        return rows.assign(load=rows.load * np.where(HOURS < PAST, 1, factor))

    assert answer(scaled(0.01), "--plan-scale", 100)["forecast"] == answer(rows)["forecast"]
    assert answer(scaled(0), "--limit", 105)["limit"]["all_clear"]


def test_under_an_alarm_the_plan_brings_the_limit_forward(answer):
    rows = planned(station(1.2), "rating")
    healthy_peak = max(point["value"] for point in answer(rows)["forecast"])
    # For two days, the radiators have been passing less and less of the heat.
    rows["oil"] += (rows.oil - rows.ambient) * 0.6 * ((HOURS - PAST + 48) / 48).clip(0)
    limit = answer(rows, "--limit", healthy_peak + 20)["limit"]
    assert limit["trend_time"][:10] == str(rows.time[PAST])[:10]


def test_the_most_loaded_phase_in_percent_gives_the_hot_spot(answer):
    rows = station()[:PAST]
    phases = {f"Load L{n} (%)": share * rows.load for n, share in enumerate((80, 100, 90), 1)}
    result = answer(rows[["time", "oil"]].assign(**phases), "--horizon", 2)["ageing"]
    assert result["highest_celsius"] == pytest.approx(rows.winding.max(), abs=1)


@pytest.mark.parametrize("reading", ["Bad", "", 0, "oil"])
def test_a_winding_that_never_shows_its_heat_is_not_cleared_by_the_others(answer, reading):
    rows = station()[:PAST]
    rows["HV winding"] = rows.oil if reading == "oil" else reading
    assert not answer(rows, "--limit", 105)["limit"]["all_clear"]
    assert answer(rows, "--limit", 105, "--ignore", "HV winding")["limit"]["all_clear"]


def test_a_peak_between_two_steps_of_the_log_counts(answer):
    rows = planned(station(), "rating")
    peak = rows[PAST + 9 : PAST + 10].assign(**{"Load (pu)": 1.7})
    peak["time"] += pd.Timedelta("20min")
    assert answer(rows, "--limit", 105)["limit"]["all_clear"]
    assert not answer(pd.concat([rows, peak]), "--limit", 105)["limit"]["all_clear"]
