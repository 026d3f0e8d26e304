"""Alarms, plans and ageing, on simulated transformers whose truth is known."""

import json

import numpy as np
import pandas as pd
import pytest

from hipot.errors import InputError
from hipot.forecast import forecast, make_log, presentation
from hipot.forecast.observations import LogDoubt, UnmodelledBecause, UnmodelledLoad
from hipot.forecast.presentation import figure
from oilpaper.thermal import iec_life_used, iec_temperatures

PAST = 900


def station(factor=1.0, since=PAST, hours=PAST + 24):
    """Hourly rows, with the load multiplied by `factor` from one of them on."""
    random, day = np.random.default_rng(0), 2 * np.pi * np.arange(hours) / 24
    load = 0.45 + 0.1 * np.sin(day) + 0.04 * random.standard_normal(hours)
    load[since:] *= factor
    ambient = 15 + 4 * np.sin(day - 1) + 0.1 * random.standard_normal(hours).cumsum()
    true = iec_temperatures(load, ambient, step_minutes=60)
    return pd.DataFrame(
        {
            "time": pd.date_range("2024-05-01", periods=hours, freq="h"),
            "oil": true.top_oil_celsius + 0.1 * random.standard_normal(hours),
            "MVA": 40 * load,
            "ambient": ambient,
            "winding": true.hot_spot_celsius,
        }
    )


def outlook(rows, columns=("MVA", "ambient"), **options):
    oil = rows.oil.where(rows.index < PAST)
    others = {name: rows[name] for name in ("ambient", "winding") if name in columns}
    loads = {name: rows[name] for name in columns if name not in others}
    return forecast(make_log(rows.time, oil, loads, **others), **options)


def heating(rows, hours=6, rate=4):
    return rows.assign(oil=rows.oil + rate * (rows.index - PAST + 1 + hours).to_numpy().clip(0))


@pytest.mark.parametrize("columns", [(), ("MVA", "ambient")])
def test_a_rise_that_nothing_explains_is_an_alarm_and_is_followed(columns):
    rows = heating(station()[:PAST])
    result = outlook(rows, columns, limit_celsius=190)
    ((kind, since),) = [(alarm.kind, alarm.since) for alarm in result.alarms]
    assert (kind, since) == ("overheating", rows.time[PAST - 6])
    assert result.value[5] == pytest.approx(heating(station()).oil[PAST + 5], abs=5)
    assert (result.limit.all_clear, result.limit.band_time) == (False, None)
    hours = (result.limit.trend_time - rows.time.iloc[-1]) / pd.Timedelta(hours=1)
    assert hours == pytest.approx((190 - rows.oil.iloc[-1]) / 4, rel=0.2)
    assert result.limit.reasons == [LogDoubt.ALARM]
    assert "All-clear" not in " ".join(presentation.answer(result))


def test_a_sound_log_gets_an_all_clear():
    result = outlook(station()[:PAST], limit_celsius=70)
    assert (result.alarms, result.limit.all_clear) == ((), True)


@pytest.mark.parametrize("hours", [1, 6])
def test_an_overload_is_no_alarm_and_is_not_expected_to_end(hours):
    rows = station(2.4, since=PAST - hours)
    result = outlook(rows[:PAST], limit_celsius=rows.oil[PAST - 1] - 1 if hours > 1 else 65)
    assert (result.alarms, result.model, result.limit.all_clear) == ((), "thermal", False)
    assert result.value[3] > rows.oil[PAST + 3] - 3


@pytest.mark.parametrize(("last", "alarms"), [(0, []), (-999, []), (120, ["jump"])])
def test_a_last_reading_that_is_not_believed_is_drawn_and_clears_nothing(last, alarms):
    rows = station()[:PAST]
    rows.loc[PAST - 2 :, "oil"] = [np.nan, last]
    result = outlook(rows, (), limit_celsius=150)
    assert ([alarm.kind for alarm in result.alarms], result.limit.all_clear) == (alarms, False)
    assert result.value[0] == pytest.approx(station().oil[PAST], abs=4)
    drawn = figure([result])
    assert drawn.panels[0].series[-1].y == [max(last, -60)]
    assert "not believed" in drawn.title or "ALARM" in drawn.title


@pytest.mark.parametrize(
    ("column", "code"),
    [("MVA", -9999), ("MVA", 999), ("MVA", 32767), ("MVA", -1234), ("ambient", -99.9)],
)
def test_a_loggers_error_code_does_not_steer_the_forecast(column, code):
    rows = station()[:PAST]
    rows.loc[PAST - 1, column] = code
    result = outlook(rows, horizon=3)
    assert [note.count for note in result.notes if note.kind == "sentinel"] == [1]
    np.testing.assert_allclose(result.value, outlook(station()[:PAST], horizon=3).value, atol=1)


@pytest.mark.parametrize("columns", [("MVA",), ("MVA", "ambient")])
def test_a_day_planned_at_double_load(columns):
    rows = station(2)
    result, truth = outlook(rows, columns, limit_celsius=60), rows.oil[PAST:]
    np.testing.assert_allclose(result.value, truth, atol=4)
    assert ((result.low < truth) & (truth < result.high)).mean() > 0.9
    assert (result.model, result.limit.all_clear) == ("thermal", False)
    assert {row.model for row in result.backtest if row.given_future} == {"thermal"}


def test_after_a_short_plan_the_oil_cools_again():
    result, usual = outlook(station(2)[: PAST + 4]), outlook(station()[:PAST])
    assert result.value[3] > usual.value[3] + 10
    assert result.value[-1] == pytest.approx(usual.value[-1], abs=0.1)


def test_a_plan_that_cannot_be_allowed_for_gets_no_all_clear():
    rows = station(2)
    unrelated = rows.assign(oil=station().oil.to_numpy()[::-1])
    limits = {
        UnmodelledBecause.BY_CHOSEN_MODEL: outlook(rows, limit_celsius=150, model="adaptive").limit,
        UnmodelledBecause.LOAD_SHOWS_NO_EFFECT: outlook(
            unrelated, ("MVA",), limit_celsius=150
        ).limit,
    }
    for cause, limit in limits.items():
        assert (limit.all_clear, limit.reasons) == (False, [UnmodelledLoad(cause, is_planned=True)])


def test_a_plan_in_another_unit_is_refused():
    with pytest.raises(InputError, match="Is the unit the same"):
        outlook(station(1000))


@pytest.mark.parametrize(("columns", "rated"), [(("winding",), None), (("MVA",), 40)])
def test_the_life_used_from_the_winding_or_from_the_rating(columns, rated):
    rows = station(2.2, since=PAST - 200)[:PAST]
    result = outlook(rows, columns, rated_load=rated, horizon=1).ageing
    assert result.highest_celsius == pytest.approx(rows.winding.max(), abs=0.4)
    for paper, ageing in result.papers.items():
        true = iec_life_used(rows.winding, step_minutes=60, paper=paper)
        assert ageing.life_used_hours == pytest.approx(true.hours, rel=0.02)
        assert ageing.equivalent_hot_spot_celsius == pytest.approx(true.equivalent_celsius, abs=0.2)


def test_a_rating_needs_loads_that_it_fits():
    rows = station()[:PAST].assign(IL1=lambda r: r.MVA, IL2=lambda r: r.MVA / 2, HUFL=1.0)
    phases = outlook(rows, ("IL1", "IL2"), rated_load=40, horizon=1).ageing
    assert phases.highest_celsius == pytest.approx(rows.winding.max(), abs=0.4)
    with pytest.raises(InputError, match="Choose with --load"):
        outlook(rows, ("MVA", "HUFL"), rated_load=40, horizon=1)
    with pytest.raises(InputError, match="unit of the load"):
        outlook(rows, ("MVA",), rated_load=40_000, horizon=1)


def test_the_worked_example_of_the_standard(data_file):
    """Its load and ambient, after enough steps of the steady start to make a log."""
    example = pd.read_csv(data_file("ageing/iec60076-7_2005_annexC.csv"))
    rows = example.iloc[[0] * 20 + list(range(len(example)))]
    oil = iec_temperatures(rows.load_factor, rows.ambient_C, step_minutes=3).top_oil_celsius
    times = pd.date_range("2024-01-01", periods=len(rows), freq="3min")
    result = forecast(make_log(times, oil, {"load (pu)": rows.load_factor})).ageing
    steady = iec_life_used([90.5] * 21, step_minutes=3).hours
    assert 60 * (result.papers["upgraded"].life_used_hours - steady) == pytest.approx(8851, abs=1)
    assert result.highest_celsius == pytest.approx(176.1, abs=0.06)


def test_several_transformers_are_forecast_apart(hipot, tmp_path):
    rows = station()[["time", "oil"]][:PAST]
    both = [rows.assign(transformer="A"), heating(rows).assign(transformer="B")]
    pd.concat(both).sort_values("time").to_csv(tmp_path / "log.csv", index=False)
    done = hipot("forecast", tmp_path / "log.csv", "--json", "--plot", tmp_path / "plot.png")
    result = json.loads(done.out)
    assert [alarm["transformer"] for alarm in result["alarms"]] == ["B"]
    assert [len(part["forecast"]) for part in result["transformers"]] == [24, 24]
