"""Runs with an experiment: its errors, and regrading its stored scores."""

import json
from dataclasses import replace

import pytest

from hipot.experiments.metrics import METRICS
from hipot.experiments.series.task import SeriesTask
from hipot.records import DataSource, ExperimentOutput, FigureData, Panel, Score, Series

SPEC = """
assumptions: {horizon: {value: 1, why: unsaid, alternatives: [2]}}
tables:
  t: {where: Table 3, columns: [model, rmse], rows: [[a, %s]]}
models: {a: {layers: [flatten, output]}}
experiments:
  e: {kind: oil-temperature, settings: {dataset: etth1, horizon: $horizon, epochs: %d, models: [a]},
      quick: {epochs: 1}, vary: {horizon: {}}}
claims:
  - {id: c, kind: rerun, where: Table 3, for_each: t, rests_on: horizon,
     scores: {experiment: e, protocol: causal, model: "{model}"},
     columns: {rmse: {metric: rmse}}}
  - {id: positive, where: Table 3, check: min(t.rmse) > 0}
"""
PRIVATE_SAMPLE = 123.456789


def pretend(task, runner):
    """An experiment whose error is its horizon."""
    trace = Panel(series=[Series(x=[0.0, 1.0], y=[PRIVATE_SAMPLE, 2.0])])
    score = {"dataset": "etth1", "protocol": "causal", "model": "a", "metric": "rmse", "seed": 0}
    (horizon,) = task.settings.forecast.horizon
    real = {"evidence": "paper-data"}
    return ExperimentOutput(
        scores=[Score(value=horizon, shortened=task.study.shortened, **score, **real)],
        sources=[DataSource(name="etth1", description="", sha256="abc", rows=2, **real)],
        figures=[FigureData(id="trace", title="Trace", shows_data=True, panels=[trace], **real)],
    )


def crash(task, runner):
    raise ZeroDivisionError("ours")


@pytest.fixture
def run(hipot, write_spec, tmp_path, monkeypatch):
    def call(experiment, *options, printed="1.000", epochs=5, out="out"):
        monkeypatch.setattr(SeriesTask, "run", experiment)
        path = write_spec(SPEC % (printed, epochs))
        finished = hipot("run", path, "--json", "--jobs", 1, "--out", tmp_path / out, *options)
        return finished, json.loads(finished.out or "null")

    return call


def test_a_crash_is_an_error_of_the_run_and_never_a_verdict(run):
    finished, results = run(crash)
    assert finished.status == 1
    assert results["errors"] == ["demo/e: ZeroDivisionError: ours"]
    assert [claim["verdict"] for claim in results["claims"]] == ["not-run", "holds"]


@pytest.mark.slow
def test_the_quick_profile_decides_nothing_and_the_paper_profile_does(run):
    assert run(pretend)[1]["claims"][0]["verdict"] == "not-run"
    claim = run(pretend, "--profile", "paper")[1]["claims"][0]
    assert claim["verdict"] == "holds"
    assert claim["alternatives"] == {"horizon=2": {"verdict": "unmatched", "computed": 2}}


@pytest.mark.slow
def test_stored_scores_are_regraded_and_redrawn_without_running(run, tmp_path):
    run(pretend, "--profile", "paper")
    assert str(PRIVATE_SAMPLE) not in (tmp_path / "out/results.json").read_text()
    finished, results = run(crash, "--scores", tmp_path / "out", printed="0.50", out="again")
    assert (finished.status, results["run"]["profile"]) == (0, "paper")
    assert results["claims"][0]["verdict"] == "unmatched"
    old, new = (tmp_path / name / "figures/demo" for name in ("out", "again"))
    assert (old / "e-trace.png").read_bytes() == (new / "e-trace.png").read_bytes()
    assert (old / "printed-c.png").read_bytes() != (new / "printed-c.png").read_bytes()


@pytest.mark.slow
def test_stale_scores_are_refused(run, tmp_path):
    _, results = run(pretend, "--profile", "paper")
    finished, _ = run(crash, "--scores", tmp_path / "out", epochs=6)
    assert (finished.status, "settings or models" in finished.err) == (2, True)
    results["run"]["metrics"] = "before the fix"
    (tmp_path / "out/results.json").write_text(json.dumps(results))
    finished, _ = run(crash, "--scores", tmp_path / "out", out="again")
    assert (finished.status, "metrics have changed" in finished.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("recorded", [True, False], ids=["with-versions", "without-versions"])
@pytest.mark.parametrize(("metric", "status"), [("rmse", 2), ("oscillation", 0)])
def test_a_raised_version_makes_stale_only_the_scores_that_used_it(
    run, tmp_path, monkeypatch, recorded, metric, status
):
    _, results = run(pretend, "--profile", "paper")
    (experiment,) = results["specs"][0]["experiments"]
    assert experiment["versions"]["metric rmse"] == METRICS["series"]["rmse"].version
    if not recorded:
        del experiment["versions"]
        (tmp_path / "out/results.json").write_text(json.dumps(results))
    known = METRICS["series"]
    raised = replace(known[metric], version=known[metric].version + 1)
    monkeypatch.setitem(known._listed, metric, raised)
    finished, _ = run(crash, "--scores", tmp_path / "out", out="again")
    assert (finished.status, f"metric {metric}" in finished.err) == (status, bool(status))
