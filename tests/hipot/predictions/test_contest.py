import json
import os

import numpy as np
import pytest

from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs

MINE = """
from sklearn.linear_model import LinearRegression
import offset

linear = LinearRegression()

class Last:
    def fit(self, X, y):
        pass
    def predict(self, X):
        return X[:, -1] + offset.VALUE

class Broken(Last):
    def fit(self, X, y):
        raise KeyError("units")
"""


@pytest.fixture
def run(hipot, spec, log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "offset.py").write_text("VALUE = 0")

    def call(*competitors, options=("--json",)):
        named = (f"--competitor={competitor}" for competitor in competitors)
        return hipot("run", spec, "--data", f"etth1={log.path}", "--jobs", 1, *named, *options)

    return call


def rmse(results):
    return {s["model"]: s["value"] for s in results["scores"] if s["metric"] == "rmse"}


@pytest.mark.slow
def test_competitors_get_the_split_and_windows_of_the_baselines(run, tmp_path):
    status, out, _ = run("last=mine:Last", "ols=mine.py:linear", options=())
    assert status == 0
    errors = rmse(json.loads((tmp_path / "hipot-report/results.json").read_text()))
    assert errors["last"] == pytest.approx(errors["repeat-last-value"], rel=1e-5)
    assert errors["ols"] == pytest.approx(errors["autoregression"], rel=1e-5)
    for text in (out, (tmp_path / "hipot-report/demo.md").read_text()):
        assert "Competitor ols on etth1 (other data)" in text
        assert "lower, p" in text


@pytest.mark.slow
def test_an_edit_counts_at_once_and_changes_no_verdict(run, tmp_path):
    plain = json.loads(run().out)
    before = rmse(json.loads(run("last=mine:Last").out))["last"]
    helper = tmp_path / "offset.py"
    stamp = helper.stat().st_mtime_ns
    helper.write_text("VALUE = 9")
    os.utime(helper, ns=(stamp, stamp))
    after = json.loads(run("last=mine:Last").out)
    assert before < 2 < rmse(after)["last"]
    # The spec's claim is on the worst RMSE of any model.
    assert after["claims"] == plain["claims"]
    assert plain["claims"][0]["verdict"] == "agrees"
    again = run(options=("--json", "--scores", "hipot-report", "--out", "again"))
    assert again.status == 0, again.err
    regraded = json.loads(again.out)
    assert (regraded["claims"], regraded["scores"]) == (plain["claims"], plain["scores"])


@pytest.mark.slow
def test_a_crash_is_an_error_of_the_run(run):
    status, out, _ = run("bad=mine:Broken")
    results = json.loads(out)
    assert status == 1
    cause = "it raised KeyError at mine.py:15: 'units'"
    assert results["errors"] == [f"competitor bad on etth1, as-published, seed 0: {cause}"]
    assert results["claims"][0]["verdict"] == "agrees"
    assert set(rmse(results)) == {"repeat-last-value", "autoregression", "least-squares"}


@pytest.mark.slow
def test_stored_scores_of_other_data_are_refused(run, log):
    run()
    log.path.write_text(log.path.read_text() + "2020-02-11 16:00:00,40\n")
    status, _, err = run("last=mine:Last", options=("--scores", "hipot-report"))
    assert status == 2
    assert "its scores are not from" in err


@pytest.mark.slow
def test_a_registered_model_joins_only_when_named(run, tmp_path, monkeypatch):
    folder = tmp_path / "site" / "theirs-1.0.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Name: theirs\nVersion: 1.0\n")
    (folder / "entry_points.txt").write_text("[hipot.competitors]\ntheirs = mine:Last\n")
    monkeypatch.syspath_prepend(folder.parent)
    assert "theirs" not in rmse(json.loads(run().out))
    assert "theirs" in rmse(json.loads(run("theirs").out))
    assert 'Did you mean "theirs"' in run("their").err


@pytest.mark.parametrize(
    ("competitors", "options", "message"),
    [
        (["mine:linear"], (), "cannot name a competitor"),
        (["a|b=mine:linear"], (), "cannot name a competitor"),
        (["a=mine"], (), "MODULE:ATTRIBUTE"),
        (["a=mine:Last", "a=mine:linear"], (), "given twice"),
        (["Autoregression=mine:linear"], (), "already has a model"),
        (["a=mine:linear"], ("--profile", "audit"), "nothing that a competitor can join"),
        pytest.param(["a=absent:x"], (), 'No module "absent"', marks=pytest.mark.slow),
    ],
)
def test_bad_input_stops_the_run_before_it_begins(run, tmp_path, competitors, options, message):
    status, _, err = run(*competitors, options=options)
    assert status == 2
    assert message in err
    assert not (tmp_path / "hipot-report").exists()


def test_a_spec_cannot_name_a_competitor(hipot, spec):
    spec.write_text(spec.read_text().replace("window: 64", "competitors: {a: 'os:getcwd'}"))
    status, _, err = hipot("run", spec)
    assert status == 2
    assert "competitors" in err


@pytest.mark.slow
def test_an_object_joins_from_python_at_any_horizon(spec, log):
    class Last:
        def fit(self, X, y):
            pass

        def predict(self, X):
            return X[:, -1]

    options = Options(
        data={"etth1": log.path}, overrides={"horizon": 5}, competitors={"last": Last()}, jobs=1
    )
    errors = rmse(grade(load_specs([spec]), options).results.model_dump())
    expected = np.sqrt(np.mean((log.oil[800:] - log.oil[795:-5]) ** 2))
    assert errors["last"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.slow
def test_a_keras_model_is_trained_afresh_from_the_seed(run, spec, tmp_path):
    spec.write_text(spec.read_text().replace("window: 64", "window: 64, epochs: 10, seeds: 2"))
    (tmp_path / "net.py").write_text(
        "import keras\n"
        "model = keras.Sequential([keras.Input((24,)), keras.layers.Dense(1)])\n"
        "model.compile(keras.optimizers.Adam(0.02), 'mse')\n"
        "model.set_weights([w + float('nan') for w in model.get_weights()])\n"
    )
    status, out, _ = run("net=net:model")
    scores = [s for s in json.loads(out)["scores"] if (s["model"], s["metric"]) == ("net", "rmse")]
    assert status == 0
    assert [score["seed"] for score in scores] == [0, 1]
    assert scores[0]["value"] != scores[1]["value"]
    assert all(score["value"] < 2 for score in scores)


@pytest.mark.slow
def test_a_competitor_gets_the_fleets_own_splits():
    from sklearn.linear_model import LinearRegression

    options = Options(
        only=["selection"], overrides={"epochs": 0}, competitors={"ols": LinearRegression}, jobs=1
    )
    scores = grade(load_specs(["anfis-paper-life"]), options).results.scores
    scores = [score for score in scores if score.variant is None]
    first, second = (
        [s.value for s in scores if (s.model, s.protocol, s.metric) == (name, "test", "rmse")]
        for name in ("ols", "least-squares")
    )
    assert len(first) == 3
    assert first == pytest.approx(second)
