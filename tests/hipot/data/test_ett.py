import subprocess
import sys

import numpy as np
import pytest

from hipot.data.ett import BENCHMARK_SPLIT, FILES, load_log, naive_errors, published_path, stand_in
from hipot.errors import InputError
from hipot.experiments.engine import task_of
from hipot.experiments.models import built_in_model
from hipot.experiments.study import Study
from hipot.spec.loader import load_spec
from hipot.trials.trial import InlineRunner


def load(name, **data):
    return load_log(name, data) or stand_in(name)


def log_file(folder, minutes, header="date,load,OT", row="{time},{i},2{i}.5"):
    times = np.datetime64("2024-01-13T00:00") + np.array(minutes)
    lines = [header, *(row.format(time=time, i=i) for i, time in enumerate(times))]
    (folder / "log.csv").write_text("\n".join(lines))
    return folder / "log.csv"


@pytest.mark.parametrize(
    ("name", "rows", "steps", "persistence_rmse"),
    [("etth1", 17_420, 24, 0.6542), ("ettm1", 69_680, 96, 0.3225)],
)
def test_the_published_files(data_file, monkeypatch, name, rows, steps, persistence_rmse):
    path = data_file(f"ett/{FILES[name].title}.csv")
    assert load(name, **{name: path}).source.evidence == "paper-data"
    monkeypatch.setenv("HIPOT_DATA", str(path.parents[1]))
    log = load(name)
    assert published_path(name, {}) == path
    assert (log.source.evidence, log.source.rows) == ("paper-data", rows)
    assert (len(log.columns), log.steps_per_day) == (7, steps)
    assert log.times[steps] == np.datetime64("2016-07-02")
    changes = np.diff(log.columns["OT"])[-rows // 5 :]
    assert np.sqrt(np.mean(changes**2)) == pytest.approx(persistence_rmse, abs=5e-5)


def test_a_resaved_copy_is_other_data_with_the_same_values(data_file, tmp_path):
    original = data_file("ett/ETTh1.csv")
    copy = tmp_path / "copy.csv"
    copy.write_bytes(original.read_bytes().replace(b"\n", b"\r\n"))
    published, other = load("etth1", etth1=original), load("etth1", etth1=copy)
    assert other.source.evidence == "other-data"
    np.testing.assert_array_equal(other.times, published.times)
    np.testing.assert_equal(dict(other.columns), dict(published.columns))


def test_without_data_the_stand_in_is_labelled_and_shaped_like_the_real_files():
    hourly, quarters = load("etth1"), load("ettm1")
    assert published_path("etth1", {}) is None
    assert hourly.source.evidence == "simulated"
    assert "Simulated" in hourly.source.description
    assert (len(hourly.columns), hourly.source.rows, quarters.source.rows) == (7, 17_420, 69_680)
    np.testing.assert_array_equal(hourly.columns["OT"], quarters.columns["OT"][::4])
    np.testing.assert_array_equal(hourly.times, quarters.times[::4])
    assert load("etth2").source.sha256 != hourly.source.sha256


def test_a_damaged_download_is_an_error_and_never_a_silent_stand_in(tmp_path, monkeypatch):
    monkeypatch.setenv("HIPOT_DATA", str(tmp_path))
    (tmp_path / "ett").mkdir()
    (tmp_path / "ett/ETTh1.csv").write_text("date,OT\n")
    assert published_path("etth1", {}) is None
    with pytest.raises(InputError, match=r"ETTh1\.csv is damaged.*hipot fetch etth1"):
        load("etth1")


def test_a_users_log_is_other_data(tmp_path):
    path = log_file(tmp_path, [0, 30, 60])
    log = load("etth1", etth1=path)
    assert published_path("etth1", {"etth1": path}) is None
    assert (log.source.evidence, log.steps_per_day) == ("other-data", 48)
    assert log.columns["OT"].tolist() == [20.5, 21.5, 22.5]
    assert log.columns["load"].tolist() == [0, 1, 2]


def test_a_users_log_may_have_no_loads_and_other_units(tmp_path):
    path = log_file(tmp_path, [0, 60], "Time,Oil temperature (°F)", "{time},212")
    log = load("etth1", etth1=path)
    assert (log.columns["OT"].tolist(), len(log.columns)) == ([100, 100], 1)


@pytest.mark.parametrize(
    ("minutes", "message"),
    [
        ([0], "one row"),
        ([0, 60, 60, 120], "row 4.*repeats a time"),
        ([0, 120, 180, 240], "row 3.*even step of 3600 s"),
    ],
)
def test_an_uneven_log_is_refused(tmp_path, minutes, message):
    with pytest.raises(InputError, match=message):
        load("etth1", etth1=log_file(tmp_path, minutes))


def test_an_unknown_name_and_a_missing_file_are_refused(tmp_path):
    with pytest.raises(InputError, match='Did you mean "etth1"'):
        load("ETTh1")
    with pytest.raises(InputError, match=r"gone\.csv"):
        load("etth1", etth1=tmp_path / "gone.csv")


@pytest.mark.slow
def test_looking_for_the_published_file_imports_nothing_heavy():
    script = """
import sys
from hipot.data.ett import published_path
published_path("etth1", {})
print(*{"pandas", "scipy", "numba", "keras", "pooch"} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


@pytest.mark.parametrize("univariate", [True, False])
def test_the_naive_errors_are_those_of_a_series_experiment(
    univariate, data_file, write_spec, monkeypatch
):
    monkeypatch.setenv("HIPOT_DATA", str(data_file("ett/ETTh1.csv").parents[1]))
    target = "OT" if univariate else "[HUFL, HULL, MUFL, MULL, LUFL, LULL, OT]"
    spec = write_spec(
        f"""
        experiments:
          e:
            task: series
            data: {{from: etth1, target: {target}}}
            split: {{chronological: [{", ".join(BENCHMARK_SPLIT)}]}}
            forecast: {{horizon: 48, way: direct}}
            metrics: {{names: [mse, mae], steps: all, scale: standardised}}
        """
    )
    naive = [built_in_model("repeat-last-value"), built_in_model("same-time-yesterday")]
    scores = task_of(Study(load_spec(spec), "e", only=naive)).run(InlineRunner()).scores
    errors = naive_errors("etth1", univariate=univariate, horizons=[48])
    assert len(scores) == 4
    for score in scores:
        expected = getattr(errors[score.metric, 48], score.model.replace("-", "_"))
        assert score.value == pytest.approx(expected)
