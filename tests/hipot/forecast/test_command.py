import csv
import json
import subprocess
import sys

import pandas as pd
import pytest

from oilpaper.thermal import simulate_log

SIMULATED = simulate_log(300, step_minutes=60, seed=0)
FRAME = pd.DataFrame(
    {
        "Timestamp": pd.date_range("2024-01-10", periods=300, freq="1h"),
        "Top oil (°C)": SIMULATED.oil_celsius.round(2),
        "Load (MW)": (40 * SIMULATED.loads[:, 0]).round(2),
        "Station": "North",
    }
)


@pytest.fixture
def file(tmp_path):
    FRAME.to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


@pytest.fixture
def result(hipot):
    def run(*arguments):
        done = hipot("forecast", *arguments, "--horizon", 3, "--json")
        assert done.status == 0, done.err
        return json.loads(done.out)

    return run


def test_json_has_the_promised_fields(result, file):
    document = result(file)
    assert [point["time"] for point in document["forecast"]] == [
        f"2024-01-22T{hour}:00:00" for hour in (12, 13, 14)
    ]
    assert all(point["low"] < point["value"] < point["high"] for point in document["forecast"])
    assert {"model", "horizon", "rmse", "mae", "chosen"} <= document["backtest"][0].keys()
    assert {row["model"] for row in document["backtest"] if row["chosen"]} == {document["model"]}
    assert (document["loads"], document["simulated"]) == (["Load (MW)"], False)


def test_other_ways_to_save_the_log_give_the_same_forecast(result, file, tmp_path):
    expected = result(file)["forecast"]
    other = tmp_path / "other.csv"
    FRAME[::-1].to_csv(
        other, sep=";", decimal=",", index=False, encoding="utf-16", date_format="%d.%m.%Y %H:%M"
    )
    assert result(other)["forecast"] == expected
    fahrenheit = FRAME.rename(columns={"Top oil (°C)": "T1 (°F)"})
    fahrenheit["T1 (°F)"] = (1.8 * fahrenheit["T1 (°F)"] + 32).round(3)
    fahrenheit.to_csv(other, index=False)
    assert result(other, "--column", "temperature=T1")["forecast"] == expected


def test_loads_can_be_chosen(result, file):
    assert result(file, "--load", "load")["loads"] == ["Load (MW)"]
    assert result(file, "--no-loads")["loads"] == []


def test_the_printed_result(hipot, file):
    done = hipot("forecast", file, "--limit", 20, "--model", "repeat-last-value")
    assert done.status == 0
    assert "Forecast by repeat-last-value, with its 90% interval" in done.out
    assert "beats repeat-last-value." in done.out
    assert "The last reading has already reached the oil's limit of 20 °C." in done.out
    assert done.out.count("\n2024-01-2") == 24


@pytest.mark.slow
def test_the_demo_is_labelled_everywhere(hipot, tmp_path):
    out, plot = tmp_path / "out.csv", tmp_path / "plot.svg"
    done = hipot("forecast", "--demo", "--horizon", 1, "--limit", 30, "--out", out, "--plot", plot)
    assert "simulated" in done.out
    assert "simulated" in plot.read_text()
    assert [row["data"] for row in csv.DictReader(out.read_text().splitlines())] == ["simulated"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--horizon", 0], "from 1 to 60 steps of 1 h"),
        (["--horizon", 10**9], "from 1 to 60 steps of 1 h"),
        (["--level", 90], "--level is 90"),
        (["--limit", "nan"], "--limit is nan"),
        (["--load", "Lode"], 'no column "Lode"'),
        (["--load", "Station"], 'row 2, column "Station"'),
        (["--load", "Load", "--no-loads"], "either"),
        (["--model", "emd-bilstn"], 'Did you mean "emd-bilstm"'),
        (["--model", "emd-bilstm"], "rows for training"),
        (["--epochs", 3], "needs a network"),
        (["--demo"], "either a FILE"),
    ],
)
def test_bad_options_get_a_message(hipot, file, arguments, message):
    done = hipot("forecast", file, *arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_a_model_whose_settings_are_searched_for_is_refused(hipot):
    done = hipot("forecast", "--demo", "--model", "bilstm-adam")
    assert (done.status, done.out) == (2, "")
    assert "bilstm-adam" in done.err


@pytest.mark.slow
def test_the_default_loads_no_network_library_and_warns_of_nothing(file):
    program = (
        "import sys; from hipot.forecast import forecast, read_log\n"
        "forecast(read_log(sys.argv[1]))\n"
        "assert not {'tensorflow', 'keras', 'numba'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, file], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.slow
def test_on_ett_the_default_beats_every_baseline(hipot, data_file):
    rows = json.loads(hipot("forecast", data_file("ett/ETTh1.csv"), "--json").out)["backtest"]
    for horizon in (1, 6, 24):
        best = min((row for row in rows if row["horizon"] == horizon), key=lambda row: row["rmse"])
        assert (best["model"], best["chosen"]) == ("adaptive", True)
        assert 0.87 <= best["coverage"] <= 0.93


@pytest.mark.parametrize(
    ("column", "choice"),
    [("Load (MW)", ["--no-loads"]), ("Schedule", ["--load", "Load (MW)"]), ("Schedule", [])],
)
def test_a_planned_load_that_is_not_read_rules_out_the_all_clear(result, tmp_path, column, choice):
    frame = pd.concat([FRAME, planned(**{column: range(150, 158)})], ignore_index=True)
    frame["Ambient (°C)"] = 15 + frame.index % 24 / 4
    frame.to_csv(file := tmp_path / "planned.csv", index=False)
    limit = result(file, "--limit", 105, *choice)["limit"]
    assert not limit["all_clear"]
    assert column in " ".join(limit["doubts"])
    assert result(file, "--limit", 105, *choice, "--ignore", column)["limit"]["all_clear"]


def planned(**columns):
    return pd.DataFrame(
        {"Timestamp": pd.date_range("2024-01-22 12:00", periods=8, freq="1h"), **columns}
    )


@pytest.mark.parametrize("in_loads_file", [False, True])
@pytest.mark.parametrize(("amperes", "is_doubted"), [(100, False), (4000, True)])
def test_an_unread_column_is_doubted_where_its_plan_passes_its_log(
    result, file, tmp_path, amperes, is_doubted, in_loads_file
):
    logged = FRAME.assign(Current=20 * FRAME["Load (MW)"])
    frame = pd.concat(
        [logged, planned(**{"Load (MW)": FRAME["Load (MW)"].mean()}, Current=amperes)]
    )
    arguments = [tmp_path / "both.csv"]
    if in_loads_file:
        frame, arguments = frame.drop(columns="Top oil (°C)"), [file, "--loads-file", *arguments]
    frame.to_csv(tmp_path / "both.csv", index=False)
    doubts = result(*arguments, "--limit", 105, "--load", "Load (MW)")["limit"]["doubts"]
    assert any("Current" in doubt for doubt in doubts) == is_doubted


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_plans_the_higher_load_counts(result, tmp_path, order):
    usual = FRAME["Load (MW)"].mean()
    first, second = [planned(**{"Load (MW)": share * usual}) for share in (1, 2)][::order]
    log, plan = tmp_path / "log.csv", tmp_path / "plan.csv"
    pd.concat([FRAME, planned(**{"Load (MW)": 2 * usual})]).to_csv(log, index=False)
    expected = result(log)["forecast"]
    pd.concat([FRAME, first]).to_csv(log, index=False)
    second.to_csv(plan, index=False)
    assert result(log, "--loads-file", plan)["forecast"] == expected
