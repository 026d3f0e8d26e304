"""Logs and traces as historians, loggers and testers write them, and as Python holds them."""

import numpy as np
import pandas as pd
import pytest

from hipot.errors import InputError
from hipot.forecast import make_log, read_log, read_logs
from hipot.pdc import Trace, read_trace
from hipot.tables import ReadOptions, csv_text, reader
from hipot.tables.logs import read_even_log

TIMES = pd.date_range("2023-10-25", periods=120, freq="h")
OIL = (55 + 8 * np.sin(np.arange(120) / 3.8)).round(1)
LOAD = (40 + 9 * np.cos(np.arange(120) / 3.8)).round(2)
SECONDS = np.arange(15, 615, 15)
NANOAMPERES = (20 + 300 * np.exp(-SECONDS / 60)).round(2)


@pytest.fixture(params=["short", "long"], autouse=True)
def length(request, monkeypatch):
    """A long file is read by pandas in chunks, and must come out as a short one does."""
    if request.param == "long":
        monkeypatch.setattr(reader, "HEAD_ROWS", 20)
        monkeypatch.setattr("hipot.tables.body._CELLS_PER_CHUNK", 150)


def lines(header, form, times=TIMES):
    rows = enumerate(zip(times, OIL, LOAD, strict=True))
    cells = ({"n": n, "t": t, "oil": x, "f": 1.8 * x + 32, "mw": p} for n, (t, x, p) in rows)
    return (
        "\n".join([header, *(form.format(bit=row["n"] // 50 % 2, **row) for row in cells)]) + "\n"
    )


LOGS = {
    "plain": lines("time,OT,MW", "{t},{oil},{mw}"),
    "German": lines("Zeit;Öltemp;MW", "{t:%d#%m#%y %H:%M};{oil};{mw}")
    .replace(".", ",")
    .replace("#", "."),
    "British": lines("Date,Time,Top oil,MW", "{t:%d/%m/%y},{t:%I:%M %p},{oil},{mw}"),
    "two columns": lines("Date,Time,Top oil,MW", "{t:%Y-%m-%d},{t:%H:%M},{oil},{mw}"),
    "hours": lines("Date,Hour,Top oil,MW", "{t:%Y-%m-%d},{t.hour},{oil},{mw}"),
    "run together": lines("ReadingDateTime,TX1_TopOilTempF,MW", "{t},{f},{mw}"),
    "no name": lines(",oil temp,MW", "{t},{oil},{mw}"),
    "logger": lines(
        '"TOA5","a","b","1"\nTIMESTAMP,RECORD,OilT,MW\nTS,RN,Deg F,\n,,Avg,Smp',
        '"{t}",{n},{f},{mw}',
    ).replace("OilT", "T_oil"),
    "counters": lines("time,OTI,MW,Trip,kWh", "{t},{oil},{mw},{bit},{n}7"),
    "historian": lines("TagName,Timestamp,Value,Units", "S1.TOP_OIL.PV,{t},{f},degF\nMW,{t},{mw},"),
    "tags by day": lines(
        "Date,Time,Tag,Value", "{t:%Y-%m-%d},{t:%H:%M},OT,{oil}\n{t:%Y-%m-%d},{t:%H:%M},MW,{mw}"
    ),
    "phase": lines("time,OT (°F),Phase,MW", "{t},{f},C,{mw}"),
    "groups": lines(",Ambient,Top oil,\ntime,Temp,Temp,Power", "{t},20,{oil},{mw}"),
    "pairs": lines("Time,Top oil,Time,MW", "{t},{oil},{t},{mw}"),
    "footer": lines("time,OT,MW", "{t},{oil},{mw}") + "Average,55,40\nEnd of export\n",
    "pasted": lines("time,OT,MW", "{t},{oil},{mw}").replace(
        "2023-10-28 00", "\ntime,OT,MW\n2023-10-28 00"
    ),
    "a millisecond off": lines("time,OT,MW", "{t},{oil},{mw}", TIMES - pd.Timedelta("1ms")),
}


@pytest.mark.parametrize("export", LOGS)
def test_each_export_gives_the_same_log(file, export):
    log = read_log(file(LOGS[export]))
    assert (log.grid.time(0), log.grid.step) == (TIMES[0], 3_600_000)
    np.testing.assert_allclose(log.celsius, OIL)
    np.testing.assert_array_equal(log.loads, LOAD[:, None])
    assert log.electrical == (True,)


@pytest.mark.parametrize(
    ("row", "message"),
    [("x,1", 'row 102, column "OT": "x" is'), ("1,2,3", "row 102: 4 cells"), ('"1', "102|EOF")],
)
def test_a_late_fault_is_placed(file, row, message):
    text = LOGS["plain"].splitlines()
    text[101] = f"{TIMES[100]},{row}"
    with pytest.raises(InputError, match=message):
        read_log(file("\n".join(text)))


def test_what_a_historian_could_not_read_is_missing(file):
    text = lines("Tag,Time,Value,Quality", "Top oil,{t},{oil},Good").splitlines()
    for row, cells in ((61, "I/O Timeout,Good"), (71, "Bad Input,"), (81, f"{OIL[80]},Bad")):
        text[row] = f"Top oil,{TIMES[row - 1]},{cells}"
    assert np.flatnonzero(np.isnan(read_log(file("\n".join(text))).celsius)).tolist() == [
        60,
        70,
        80,
    ]


@pytest.mark.parametrize("form", ["{t:%Y-%m-%d %H:%M %Z}", "{t}", "unix", "Z"])
@pytest.mark.parametrize("zone", ["Europe/London", "America/Chicago", "Asia/Tokyo"])
def test_instants_stay_instants(file, form, zone):
    zoned = pd.date_range(
        "2023-10-27" if "E" in zone else "2023-11-03", periods=120, freq="h", tz=zone
    )
    counted = {
        "unix": zoned.as_unit("s").asi8,
        "Z": zoned.tz_convert(None).strftime("%Y-%m-%dT%H:%MZ"),
    }
    text = lines(
        "time,OT", ("{t}" if form in counted else form) + ",{oil}", counted.get(form, zoned)
    )
    log = read_log(file(text), timezone=zone)
    np.testing.assert_array_equal(log.celsius, OIL)
    assert log.grid.time(119).isoformat() == zoned[-1].isoformat()


@pytest.mark.parametrize("start", ["2023-01-01", "2023-06-30"])
def test_daily_steps_stay_at_midnight(start):
    zoned = pd.date_range(start, periods=130, freq="D", tz="Europe/Oslo")
    for log in (
        make_log(zoned[:120], OIL),
        make_log(zoned[:120].tz_localize(None), OIL, timezone="Europe/Oslo"),
    ):
        assert [log.grid.time(n).isoformat() for n in range(130)] == [t.isoformat() for t in zoned]


def test_daily_steps_keep_the_written_hour_without_a_named_zone(file):
    zoned = pd.date_range("2023-07-10", periods=120, freq="D", tz="Europe/Oslo")
    log = read_log(file(lines("time,OT", "{t},{oil}", zoned)))
    assert log.grid.time(120).isoformat() == "2023-11-07T00:00:00+01:00"


def test_transformers_are_kept_apart(file):
    form = "{t},{oil},7\n{t:%Y-%m-%d %H}:30:00,{f},8"
    path = file(lines("time,OT (C),AssetID", form))
    one, two = read_logs(path)
    assert (one.asset, two.asset, one.celsius.tolist()) == ("7", "8", OIL.tolist())
    with pytest.raises(InputError, match='--where "transformer=7"'):
        read_log(path)
    assert read_log(path, options=ReadOptions(where=["transformer=8"])).asset == "8"
    with pytest.raises(InputError, match='--where "Feld=7"'):
        read_log(file(lines("time,OT,Feld", form)))
    assert read_log(file(lines("time,OT,Fans", "{t},{oil},stage {bit}"))).celsius.size == 120


def test_closing_rows_are_the_plan_and_other_temperatures_are_known(file):
    text = lines("time,OTI,WTI (°F),Outside temp,IL1,VL1", "{t},{oil},{f},20,{mw},{oil}")
    log = read_log(file(f"{text}2023-10-30 00:00,,,25,80,\n2023-10-30 02:00,,,,90,\n"))
    assert (log.load_names, log.electrical, log.celsius.size) == (
        ("IL1", "VL1"),
        (True, False),
        120,
    )
    np.testing.assert_allclose([log.windings["WTI (°F)"], log.ambient], [OIL, np.full(120, 20)])
    np.testing.assert_array_equal(
        [log.plan.loads[:, 0], log.plan.ambient], [[80, np.nan, 90], [25, np.nan, np.nan]]
    )
    assert read_log(file(LOGS["plain"])).plan is None


def test_loads_come_from_a_second_file_at_their_own_times(file):
    oil = file(lines("time,OT", "{t},{oil}"))
    loads = file(lines("Stamp;MW", "{t};{mw}", TIMES + pd.Timedelta("3min")), "loads.csv")
    np.testing.assert_array_equal(read_log(oil, loads_file=loads).loads[:, 0], LOAD)
    for times, message in (
        (TIMES + pd.Timedelta("9D"), "overlap"),
        (TIMES.tz_localize("UTC"), "--timezone"),
    ):
        with pytest.raises(InputError, match=message):
            read_log(oil, loads_file=file(lines("time,MW", "{t},{mw}", times), "loads.csv"))


def test_a_few_readings_after_an_outage_are_read():
    times = TIMES[:117].append(TIMES[117:] + pd.Timedelta("40D"))
    assert make_log(times, OIL).celsius[-3:].tolist() == OIL[-3:].tolist()


def test_a_real_pair_of_logs(data_file):
    log = read_log(data_file("logs/Overview.csv"), loads_file=data_file("logs/CurrentVoltage.csv"))
    currents = [
        name for name, is_load in zip(log.load_names, log.electrical, strict=True) if is_load
    ]
    assert (currents, log.windings, log.grid.step) == (["IL1", "IL2", "IL3"], {}, 900_000)
    assert 20 < np.nanmean(log.ambient) < np.nanmean(log.celsius)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("-999", "no oil"),
        ("9999", "no oil"),
        ("99.9", "error code"),
        ("0", "failed sensor"),
        ("", "lacks"),
    ],
)
def test_a_log_for_a_rerun_has_no_faulty_reading(file, cell, message):
    assert read_even_log(file(LOGS["counters"]))[2].keys() == {"MW"}
    with pytest.raises(InputError, match=f"row 62 .*{message}"):
        read_even_log(file(LOGS["plain"].replace(f"{TIMES[60]},{OIL[60]}", f"{TIMES[60]},{cell}")))


@pytest.mark.parametrize("code", ["-9999", "99.9", "999", "9999.9"])
def test_a_load_with_a_code_of_all_nines_is_left_out_of_a_rerun(file, code):
    text = LOGS["plain"].replace(f"{OIL[60]},{LOAD[60]}", f"{OIL[60]},{code}")
    _, _, loads, notes = read_even_log(file(text))
    assert loads == {}
    assert "MW" in notes[-1]


def trace_text(header, form, rest=""):
    cells = zip(SECONDS.tolist(), NANOAMPERES.tolist(), strict=True)
    rows = (
        form.format(s=s, m=s / 60, clock=f"{s // 60:02}:{s % 60:02}", i=i, r=500 / i)
        for s, i in cells
    )
    return "\n".join([header, *rows, rest])


@pytest.mark.parametrize(
    "parts",
    [
        ("Time,Voltage (kV),Current (nA)", "{clock},0.51,{i}"),
        ("Time (hh:mm:ss),I/nA", "0:{clock},{i}"),
        ("Minutes,Leakage current [nA]", "{m},{i}"),
        ("t,IR (GΩ)", "{s},{r}"),
        ("t,Resistance", "{s},{r} GOhm"),
        ("t,I nA", "{s},{i}", "615,0\n630,0"),
    ],
)
def test_each_tester_gives_the_same_trace(file, parts):
    trace = read_trace(file(trace_text(*parts)), voltage_v=500)
    np.testing.assert_allclose([trace.time_s, 1e9 * trace.current_a], [SECONDS, NANOAMPERES])


def test_voltage_and_temperature_come_with_a_trace(file):
    path = file(trace_text("t,U (V),I (nA),Temp (°F)", "{s},2500,{i},68"))
    trace = read_trace(path)
    assert (trace.voltage_v, set(trace.celsius)) == (2500, {20})
    with pytest.raises(InputError, match="says 2500 V, but --voltage 500"):
        read_trace(path, voltage_v=500)
    with pytest.raises(InputError, match="not by the clock"):
        read_trace(file(trace_text("Time,I (nA)", "14:{clock},{i}")))


def test_masks_and_zones_are_honoured_and_an_index_is_not():
    gap = np.arange(120) == 70
    expected = np.where(gap, np.nan, OIL)
    nullable = pd.Series(expected, index=range(500, 380, -1)).astype("Float64")
    for times, oil in (
        (TIMES, np.ma.array(OIL, mask=gap)),
        (np.ma.array(TIMES.to_numpy(), mask=gap), OIL),
        (pd.Series(TIMES.tz_localize("Asia/Kolkata")), nullable),
    ):
        log = make_log(times, oil, pd.DataFrame({"MW": LOAD}, index=TIMES))
        np.testing.assert_array_equal(log.celsius, expected)
    assert log.grid.time(0).isoformat() == "2023-10-25T00:00:00+05:30"
    with pytest.raises(InputError, match="dates and times"):
        make_log(np.arange(120), OIL)
    time = pd.Series(pd.to_timedelta(SECONDS, "s"), index=SECONDS)
    trace = Trace(time, np.ma.masked_greater(NANOAMPERES, 200))
    assert (trace.time_s[0], trace.current_a[0]) == (SECONDS[2], NANOAMPERES[2])
    assert csv_text("abc", [[np.ma.masked, pd.NA, pd.NaT]]) == "a,b,c\r\n,,\r\n"
