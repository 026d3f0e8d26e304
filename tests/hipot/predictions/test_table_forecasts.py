import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from hipot.data import ett
from hipot.predictions.scoring import ScoringOptions, score_predictions
from hipot.spec.loader import load_spec

TEST = range(800, 1000)


@pytest.fixture
def grade(hipot, spec, log, tmp_path):
    """Grades these lines against the small log."""

    def run(lines, *options):
        path = tmp_path / "f.csv"
        path.write_text("\n".join(map(str, lines)) + "\n")
        return hipot("grade", spec, "--predictions", path, "--data", f"etth1={log.path}", *options)

    return run


@pytest.fixture
def card(grade):
    def run(lines, *options):
        status, out, err = grade(lines, "--json", *options)
        assert status == 0, err
        return json.loads(out)

    return run


def rows(log, samples=TEST, form="{time},{last}", header="time,forecast"):
    """The last value as the forecast."""
    lines = [
        form.format(n=n, time=log.times[n], last=log.oil[n - 1], actual=log.oil[n]) for n in samples
    ]
    return [header, *lines] if header else lines


def value(card, model, metric="rmse"):
    (score,) = (s for s in card["scores"] if (s["model"], s["metric"]) == (model, metric))
    return score["value"]


def outcomes(card):
    return {c["rival"]: c["outcome"] for c in card["comparisons"] if c["metric"] == "rmse"}


@pytest.mark.parametrize(
    ("header", "form", "samples"),
    [
        ("time,forecast", "{time},{last}", TEST),
        ("time,forecast", "{time},{last}", TEST[::-1]),
        ("time,forecast", "{time},{last}", range(1000)),
        ("time,forecast", "{time},{last}", range(700, 1000)),
        ("ds,y,yhat", "{time},{actual},{last}", TEST),
        ("date,OT", "{time},{last}", TEST),
        ("date,OT,my_lstm", "{time},{actual},{last}", TEST),
        ("index,mine", "{n},{last}", TEST),
        ('"","x"', '"{n}",{last}', TEST),
        (",0", "{time},{last}", TEST[::-1]),
        ("Zeitpunkt;forecast", "{time};{last}", TEST[::-1]),
        ("0", "{last}", TEST),
        ("prediction", "{last}", range(1000)),
        ("", "{last:.18e}", TEST),
        ("", "{last},", TEST),
        ("# my model\n# one step ahead", "{last}", TEST),
        ("# actual,forecast", "{actual},{last}", TEST),
        ("", "{time},{last}", TEST[::-1]),
    ],
)
def test_each_layout_gives_the_same_scores(card, log, header, form, samples):
    scorecard = card(rows(log, samples, form, header))
    moves = np.diff(log.oil)[-200:]
    assert value(scorecard, "predictions") == pytest.approx(np.sqrt(np.mean(moves**2)))
    assert value(scorecard, "predictions", "mae") == pytest.approx(np.mean(np.abs(moves)))
    assert outcomes(scorecard)["repeat-last-value"] == "tie"
    assert (scorecard["rows"], scorecard["warnings"]) == (200, [])


def test_training_rows_may_be_empty(card, log):
    assert card(["nan"] * 800 + rows(log, TEST, "{last}", ""))["rows"] == 200


def edited(lines, row, *replacements):
    return [*lines[: row - 1], *replacements, *lines[row:]]


FAULTS = {
    "row 10: the forecast for 2020-02-03 17:00:00 is missing after": lambda log: edited(
        rows(log), 11
    ),
    "row 2: the forecast for 2020-02-03 08:00:00 is missing before": lambda log: edited(
        rows(log), 2
    ),
    "row 202: 2020-02-03 08:00:00 is also in row 2": lambda log: rows(log, [*TEST, 800]),
    "row 2: the times begin at 2020-02-03 07:00:00, 1 step early": lambda log: rows(
        log, range(799, 999)
    ),
    "row 2: the times begin at 2020-02-03 09:00:00, 1 step late": lambda log: [
        *rows(log, range(801, 1000)),
        "2020-02-11 16:00:00,40",
    ],
    "row 202: 2020-02-11 16:00:00 is outside": lambda log: [*rows(log), "2020-02-11 16:00,40"],
    "row 5: its time lies between": lambda log: edited(rows(log), 5, "2020-02-03 11:30,40"),
    "row 5: the forecast for 2020-02-03 11:00:00 is empty": lambda log: edited(
        rows(log), 5, "2020-02-03 11:00,NA"
    ),
    "is 1e+300, which no oil": lambda log: edited(rows(log), 5, "2020-02-03 11:00,1e300"),
    'row 5, column "forecast": "abc"': lambda log: edited(rows(log), 5, "2020-02-03 11:00,abc"),
    "row 176: the forecasts end here, 24 short": lambda log: log.oil[823:999],
    "row 201: this is past the last": lambda log: log.oil[799:],
    "row 4: the next row is empty": lambda log: edited(list(log.oil[799:999]), 5, ""),
    "each holds the value of 1 step earlier": lambda log: rows(
        log, TEST, "{time},{last},40", "time,actual,forecast"
    ),
    "row 2: the actual value is 7, but etth1 has": lambda log: rows(
        log, TEST, "{time},7,{last}", "time,actual,forecast"
    ),
    "row 1: from here on the forecasts equal the actual values,": lambda log: log.oil[800:].round(
        2
    ),
    "equal the actual values of 1 step later": lambda log: [*log.oil[801:], 40],
    "no column for: forecast": lambda log: rows(log, TEST, "{time},{last},1", "time,lstm,gru"),
    "no header": lambda log: rows(log, TEST, "{actual},{last}", ""),
    "1 step early; the test span": lambda log: rows(log, range(799, 999), header=",forecast"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_row(grade, log, message):
    status, out, err = grade(FAULTS[message](log))
    assert (status, out) == (2, "")
    assert message in err


def test_doubtful_forecasts_are_scored_with_a_warning(card, log):
    actual, last = log.oil[800:], log.oil[799:-1]
    for values, warning in (
        ((actual + last) / 2, "saw the future"),
        ((last - 40) / 5, "not scaled"),
        (log.oil[798:-2] + 0.01, "a row too late"),
    ):
        (shown,) = card(values)["warnings"]
        assert warning in shown


def test_a_gain_in_one_stretch_is_a_tie(card, log):
    """Taken as independent, these 200 differences would have p below 0.01."""
    from scipy.stats import ttest_rel

    actual, last = log.oil[800:], log.oil[799:-1]
    better = np.concatenate([actual[:20], last[20:]])
    assert ttest_rel((better - actual) ** 2, (last - actual) ** 2).pvalue < 0.01
    assert outcomes(card(better))["repeat-last-value"] == "tie"
    assert outcomes(card((actual + last) / 2))["repeat-last-value"] == "lower"
    assert outcomes(card(last + 2))["repeat-last-value"] == "higher"


def test_a_filled_template_keeps_its_horizon(hipot, spec, log, grade, card, tmp_path):
    path = tmp_path / "rows.csv"
    arguments = ("grade", spec, "--template", path, "--horizon", 6, "--data", f"etth1={log.path}")
    assert hipot(*arguments).status == 0
    header, *lines = path.read_text().splitlines()
    assert "row 2: the forecast for 2020-02-03 08:00:00 is empty" in (
        grade([header, *lines], "--horizon", 6).err
    )
    known = dict(zip(log.times, log.oil, strict=True))
    filled = [header, *(f"{line}{known[line.split(',')[1]]}" for line in lines)]
    assert "6 steps ahead of what was known, but the horizon is 1" in grade(filled).err
    scorecard = card(filled, "--horizon", 6)
    assert value(scorecard, "predictions") == value(scorecard, "repeat-last-value")
    assert "does not exist yet" in hipot(*arguments).err


def test_the_last_value_is_no_forecast_of_a_longer_horizon(grade, log):
    assert "not known 2 steps ahead" in grade(rows(log), "--horizon", 2).err


@pytest.fixture
def two_series(spec, write_spec):
    body = spec.read_text().split("title: Demo")[1]
    second = "  quarters: {kind: oil-temperature, settings: {dataset: ettm1}}\n"
    claim = (
        "  - {id: rerun, kind: rerun, where: Table 3, for_each: errors,\n"
        "     scores: {experiment: hourly, model: autoregression}, columns: {rmse: {metric: rmse}}}"
    )
    return write_spec(body.replace("claims:", f"{second}claims:") + claim, "two")


def test_the_stand_in_is_labelled_and_never_beside_printed_rows(hipot, two_series, tmp_path):
    path = tmp_path / "rows.csv"
    assert "--dataset: etth1, ettm1" in hipot("grade", two_series, "--template", path).err
    assert "SIMULATED" in hipot("grade", two_series, "--template", path, "--dataset", "ETTh1").out
    actual = [row["actual"] for row in csv.DictReader(path.read_text().splitlines())]
    path.write_text("\n".join(actual[-3485:-1]))
    status, out, _ = hipot("grade", two_series, "--predictions", path)
    assert status == 0
    assert "etth1: Simulated" in out
    assert "SIMULATED" in out
    assert "0.749" not in out
    assert "ettm1 has 13,936 rows" in (
        hipot("grade", two_series, "--predictions", path, "--dataset", "ettm1").err
    )


def test_printed_rows_show_on_the_papers_data_alone(two_series, log, tmp_path, monkeypatch):
    path = tmp_path / "f.csv"
    path.write_text("\n".join(rows(log)))

    def printed(data):
        return score_predictions(
            load_spec(two_series), path, ScoringOptions(data={"etth1": data})
        ).printed

    assert printed(log.path) == []
    published = tmp_path / "published.csv"
    published.write_text("\n".join(rows(log, range(1000), "{time},0,0,0,0,0,0,{actual}")))
    monkeypatch.setitem(ett.FILES, "etth1", ett.EttFile("ETTh1", 1, 24, ett.checksum(published)))
    assert [(row.model, row.errors) for row in printed(published)] == [("Net", {"rmse": "0.7490"})]


def test_a_file_that_fits_two_series_needs_a_name(hipot, two_series, log, tmp_path):
    path = tmp_path / "f.csv"
    path.write_text("\n".join(rows(log)))
    two_series.write_text(two_series.read_text().replace("ettm1}", "etth2, window: 64}"))
    data = ("--data", f"etth1={log.path}", "--data", f"etth2={log.path}")
    assert "fits etth1 and etth2" in hipot("grade", two_series, "--predictions", path, *data).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--dataset", "etth"), 'Did you mean "etth1"'),
        (("--data", "fleet=x.csv"), 'has no series "fleet"'),
        (("--horizon", 0), "from 1 to 1024"),
        (("--horizon", 900), "training rows are too few"),
        (("--template", "t.csv"), "Give either"),
    ],
)
def test_bad_options(grade, log, options, message):
    status, _, err = grade(rows(log), *options)
    assert status == 2
    assert message in err


def test_a_spec_without_a_series_says_so(hipot, write_spec, log):
    status, _, err = hipot("grade", write_spec(""), "--predictions", log.path)
    assert status == 2
    assert "no experiment that forecasts a single series" in err


def test_the_last_value_scores_as_known_on_etth1(two_series, data_file, tmp_path):
    data = data_file("ett/ETTh1.csv")
    path = tmp_path / "f.txt"
    np.savetxt(path, np.loadtxt(data, delimiter=",", skiprows=1, usecols=7)[-3485:-1])
    scorecard = score_predictions(
        load_spec(two_series), path, ScoringOptions(data={"etth1": data})
    ).model_dump()
    assert value(scorecard, "predictions") == pytest.approx(0.6542, abs=5e-5)
    assert value(scorecard, "predictions", "mae") == pytest.approx(0.4481, abs=5e-5)


@pytest.mark.slow
def test_no_network_library_is_imported(log, tmp_path):
    path = tmp_path / "f.csv"
    path.write_text("\n".join(rows(log)))
    arguments = ["grade", "emd-bilstm", "--predictions", path, "--data", f"etth1={log.path}"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hipot", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "hipot.predictions.table_forecasts" in imported
    assert not imported & {"tensorflow", "keras", "jax", "numba"}
