from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from hipot.errors import InputError
from hipot.forecast import make_log, read_log
from hipot.forecast.clock import HOUR
from hipot.forecast.observations import Gaps
from oilpaper.thermal import simulate_log

OIL = simulate_log(400, step_minutes=60, seed=0).oil_celsius
TIMES = np.datetime64("2024-01-01T00", "h").astype("datetime64[s]") + 3600 * np.arange(400)


def counts(log):
    return {note.kind: note.count for note in log.notes if note.kind != "file"}


def missing(log):
    return np.flatnonzero(np.isnan(log.celsius)).tolist()


def test_a_sound_log_is_unchanged():
    log = make_log(TIMES, OIL)
    assert (log.celsius == OIL).all()
    assert (log.grid.time(0), log.grid.step, log.notes) == (datetime(2024, 1, 1), 3_600_000, ())


@pytest.mark.parametrize("order", [np.arange(400)[::-1], np.random.default_rng(0).permutation(400)])
def test_unsorted_rows_keep_their_loads(order):
    log = make_log(TIMES[order], OIL[order], {"P": order})
    assert (log.celsius == OIL).all()
    assert (log.loads[:, 0] == np.arange(400)).all()
    assert "unsorted" in counts(log)


def test_the_first_of_a_repeated_time_counts():
    log = make_log(np.r_[TIMES, TIMES[5:8]], np.r_[OIL, OIL[5:7], 99])
    assert (log.celsius == OIL).all()
    assert [note.count for note in log.notes if note.kind == "duplicate"] == [1, 3]


def test_gaps_stay_empty():
    kept = np.r_[:100, 110:200, 201:400]
    log = make_log(TIMES[kept], OIL[kept])
    assert missing(log) == [*range(100, 110), 200]
    assert counts(log) == {"gap": 2}
    assert log.notes[0].observation == Gaps(11, 10 * HOUR, longest_from=datetime(2024, 1, 5, 4))
    assert "10 h from 2024-01-05 04:00" in log.notes[0].text


def test_wandering_times_land_on_their_steps():
    log = make_log(TIMES + np.random.default_rng(0).integers(-40, 40, 400), OIL)
    assert (log.celsius == OIL).all()
    assert (log.grid.time(0), log.grid.step) == (datetime(2024, 1, 1), 3_600_000)


def test_a_longer_step_takes_the_nearest_reading():
    log = make_log(TIMES[:397], OIL[:397], step_minutes=180)
    assert (log.celsius == OIL[:397:3]).all()
    assert log.grid.time(0) == datetime(2024, 1, 1)


@pytest.mark.parametrize("first", ["2024-03-25", "2024-10-20"])
@pytest.mark.parametrize("step", ["1h", "30min"])
def test_clock_changes(first, step):
    zoned = pd.date_range(first, periods=400, freq=step, tz="Europe/Berlin")
    wall = zoned.tz_localize(None)
    assert counts(make_log(wall, OIL))["clock-change"] == 1
    log = make_log(wall, OIL, timezone="Europe/Berlin")
    assert (log.celsius == OIL).all()
    assert counts(log) == {"clock-change": 1}
    assert log.grid.time(399).isoformat() == zoned[-1].isoformat()


def test_offsets_in_a_file_settle_clock_changes(tmp_path):
    zoned = pd.date_range("2024-10-20", periods=400, freq="1h", tz="Europe/Berlin")
    pd.DataFrame({"time": zoned, "OT": OIL}).to_csv(tmp_path / "log.csv", index=False)
    log = read_log(tmp_path / "log.csv")
    assert log.celsius == pytest.approx(OIL)
    assert log.grid.time(399).isoformat() == zoned[-1].isoformat()


def test_a_stuck_sensor_is_disbelieved_only_once_that_can_be_known():
    oil = OIL.copy()
    oil[200:230] = 25.01
    assert missing(make_log(TIMES, oil)) == list(range(207, 230))
    assert missing(make_log(TIMES, oil, stuck_hours=0)) == []


def test_a_coarse_sensor_is_not_stuck():
    slow = np.round(40 + 2 * np.sin(np.arange(400) / 12))
    assert not np.isnan(make_log(TIMES, slow).celsius[60:]).any()


def test_wild_readings_go_but_a_new_level_stays():
    oil = OIL.copy()
    oil[100], oil[150:153], oil[200] = -999, 0, 120
    oil[300:] += 40
    log = make_log(TIMES, oil)
    assert missing(log) == [100, 150, 151, 152, 200, 300]
    assert counts(log) == {"impossible": 1, "gap": 1, "spike": 5}


@pytest.mark.parametrize("cut", [101, 151, 204, 215, 301])
def test_cleaning_does_not_look_ahead(cut):
    oil = OIL.copy()
    oil[100], oil[150:153], oil[200:230], oil[295:300] = 120, 0, 25.01, np.nan
    whole, part = make_log(TIMES, oil), make_log(TIMES[:cut], oil[:cut])
    np.testing.assert_array_equal(whole.celsius[:cut], part.celsius)


@pytest.mark.parametrize(
    ("times", "oil", "options", "message"),
    [
        (TIMES[:20], OIL[:20], {}, "20 different times"),
        (np.repeat(TIMES[:200], 2), OIL, {}, "rows 1 and 2.*one transformer"),
        (np.r_[TIMES[:-1], np.datetime64("2042-01-01")], OIL, {}, "row 400: 2042-01-01"),
        (np.r_[np.datetime64("1970-01-01"), TIMES[1:]], OIL, {}, "row 1: 1970-01-01"),
        (TIMES, OIL + 273, {}, "--unit temperature"),
        (TIMES, OIL[:5], {}, "celsius has shape"),
        (TIMES, OIL, {"timezone": "Europe/Berln"}, "Europe/Berlin"),
        (TIMES, OIL, {"step_minutes": 0}, "--step-minutes"),
        (TIMES, OIL, {"stuck_hours": -1}, "--stuck-hours"),
        (TIMES + 86400 * np.arange(400), OIL, {"step_minutes": 0.05}, "limit is 5,000,000"),
    ],
)
def test_what_cannot_be_settled_is_refused(times, oil, options, message):
    with pytest.raises(InputError, match=message):
        make_log(times, oil, **options)
