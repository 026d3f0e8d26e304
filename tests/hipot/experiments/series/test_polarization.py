from pathlib import Path

import numpy as np
import pytest

from hipot.errors import InputError
from hipot.experiments.engine import check_study, task_of
from hipot.experiments.metrics import METRICS
from hipot.experiments.series.metrics import CurveForecast, convergence_epoch
from hipot.experiments.series.sources import Curve
from hipot.experiments.study import Study
from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs
from hipot.report.figures import draw
from oilpaper.dielectric import simulate

FORMAT_1 = Path(__file__).parents[3] / "formats/1/polarization.spec.yaml"


@pytest.fixture
def currents(write_spec):
    """Makes an experiment that forecasts the last 100 s of currents."""

    def make(settings, source="curves: 2", test_s=100, **study):
        path = write_spec(
            "models: {net: {layers: [{gru: 4}, {dropout: 0.1}, output]}}\n"
            "experiments:\n"
            f"  e: {{task: series, split: {{chronological: [rest, {test_s}]}}, prepare: min-max,\n"
            f"      forecast: {{lookback: 8, horizon: {test_s}, stride: 5, way: direct,\n"
            "                 dropout_passes: 4},\n"
            f"      data: {{from: pdc, source: {{polarization: {{horizon_s: 100, measured_s: 400,\n"
            f"             {source}}}}}}}, {settings}}}\n"
        )
        checked = Study(load_specs([path])[0], "e", **study)
        check_study(checked)
        return task_of(checked)

    return make


def measured(*names):
    return f"metrics: {{steps: all, names: [{', '.join(names)}]}}"


def found(outcome, model, metric):
    return [s.value for s in outcome.scores if (s.model, s.metric) == (model, metric)]


def trace_file(path, time, current, unit="A"):
    rows = (f"{t!r},{i!r}" for t, i in zip(time.tolist(), current.tolist(), strict=True))
    path.write_text("\n".join([f"time (s),current ({unit})", *rows]))
    return {"pdc": path}


def test_errors_are_against_the_current_without_noise(currents, runner):
    names = "mae", "relative_rmse", "conductivity_coverage", "true_conductivity_error"
    task = currents(f"models: [physical], {measured(*names)}")
    outcome, curves = task.run(runner), task.data["pdc"].curves
    assert not np.array_equal(curves[0].truth, curves[0].values)
    naive_errors = [np.abs(curve.truth[404::5] - curve.values[399]).mean() for curve in curves]
    np.testing.assert_allclose(found(outcome, "repeat-last-value", "mae"), naive_errors)
    assert found(outcome, "repeat-last-value", "relative_rmse") == [1, 1]
    assert max(found(outcome, "physical", "relative_rmse")) < 0.5
    assert found(outcome, "physical", "conductivity_coverage") == [1, 1]
    assert found(outcome, "physical", "looks_ahead") == [0]
    assert {(s.evidence, s.case) for s in outcome.scores if s.metric == "mae"} == {
        ("simulated", "1-debye"),
        ("simulated", "2-power-law"),
    }


def test_a_trace_gives_the_same_scores_in_any_unit_and_sign(currents, runner, tmp_path):
    time, current = simulate("general", seed=1).measure(400)
    settings = f"models: [physical], {measured('rmse', 'conductivity')}"
    first, second = (
        currents(settings, "geometric_capacitance_f: 1e-9", data=data).run(runner)
        for data in (
            trace_file(tmp_path / "a.csv", time, current),
            trace_file(tmp_path / "n.csv", time, -1e9 * current, "nA"),
        )
    )
    assert {score.evidence for score in first.scores} == {"other-data"}
    for metric in ("rmse", "conductivity"):
        values = (found(outcome, "physical", metric) for outcome in (first, second))
        np.testing.assert_allclose(*values, rtol=1e-6)


@pytest.mark.parametrize("test_s", [100, 150])
def test_the_fit_reads_no_sample_of_a_trace_beyond_the_split(currents, runner, tmp_path, test_s):
    time = np.geomspace(1, 500, 300)
    current = simulate("general", seed=1).specimen.polarization_current(time)
    steady = []
    for factor in (1, 0.8):
        changed = np.where(time > 500 - test_s, factor, 1) * current
        data = trace_file(tmp_path / "t.csv", time, changed)
        settings = f"models: [physical], {measured('conductivity')}"
        task = currents(settings, "geometric_capacitance_f: 1e-9", test_s, data=data)
        steady += found(task.run(runner), "physical", "conductivity")
    assert steady[0] == steady[1] > 0


def test_a_trace_too_short_is_refused(currents, tmp_path):
    data = trace_file(tmp_path / "short.csv", *simulate("debye", seed=1).measure(102))
    with pytest.raises(InputError, match="ends at 102 s"):
        currents("models: [physical]", data=data)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("residual_mean", 0.5),
        ("residual_deviation", 1.5),
        ("underestimates", 1),
        ("initial_mae", 1),
        ("starts_high", 1),
        ("oscillation", 0),
        ("conductivity_error", 50),
        ("conductivity", 6),
        ("true_conductivity_error", 20),
        ("dropout_coverage", 0.5),
        ("dropout_rmse", 2.5**0.5),
    ],
)
def test_metrics_of_a_forecast_that_starts_high_and_ends_low(metric, expected):
    value = np.repeat([5.0, 2.0], 10).reshape(1, 20, 1)
    outputs = {"value": value, "mean": value, "actual": 0 * value + 4, "spread": 0 * value + 1}
    curve = Curve(value[0], facts={"per_ampere": 3, "conductivity": 5})
    forecast = CurveForecast(
        curve=curve, origins=np.array([0]), leads=np.arange(1, 21), outputs=outputs, facts={}
    )
    assert METRICS["series"][metric].measure(forecast) == pytest.approx(expected)


def test_convergence_is_the_epoch_that_has_made_most_of_the_fall():
    assert convergence_epoch(np.array([101, 40, 7, 5, 1, 2.0])) == 4


def test_the_paper_s_rivals_are_tuned_alike_and_forecast_directly():
    task = task_of(Study(load_specs(["pdc-residual-lstm"])[0], "forecast"))
    rivals = [model for model in task.models if model.trained]
    assert (len(rivals), {len(model.candidates) for model in rivals}) == (6, {3})
    assert {setup.settings.forecast.way for setup in task.setups} == {"direct"}


@pytest.mark.slow
def test_the_figures_draw(currents, runner):
    task = currents(
        f"models: [net, physical], {measured('rmse')}, training: {{epochs: 3}}, "
        "windows: {validation: 0.2}, analyses: [skill, {typical: [net, physical]}, learning]"
    )
    skill, typical, learning = task.run(runner).figures
    assert {*skill.panels[0].series[1].x} == {"net", "Physical", "Least squares"}
    assert [series.kind for series in typical.panels[0].series] == [
        "points",
        "line",
        "line",
        "band",
    ]
    assert typical.panels[0].series[1].x[-1] == 500
    assert [len(series.y) for series in learning.panels[0].series] == [3]
    assert all(draw(figure).startswith(b"\x89PNG") for figure in (skill, typical, learning))


def test_format_1_keeps_its_ways_and_its_grid():
    (spec,) = load_specs([FORMAT_1])
    task = task_of(Study(spec, "forecast"))
    ways = {name: (x.forecast.way, x.windows.most) for name, x in task.protocols.items()}
    assert ways == {
        "measured-past": ("one-step", 60),
        "own-output": ("recursive", 60),
        "all-at-once": ("direct", 40),
    }
    net, plain = task.models[:2]
    grid = [(family.layers[0]["repeat"]["times"], family.learning_rate) for family in net.families]
    assert grid == [(1, 0.01), (1, 0.001), (2, 0.01), (2, 0.001)]
    assert (plain.candidates, plain.family.keep) == ((), "last")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("model: net, layers", "model: nett, layers", "search.model must be"),
        ("model: net, layers", "model: plain, layers", "needs a repeat block"),
        ("      horizon_s: $horizon\n", "", 'needs the setting "horizon_s"'),
        ("measured_s: 300", "measure_s: 300", 'Did you mean "measured_s"'),
    ],
)
def test_a_fault_in_format_1_is_named_with_its_line(tmp_path, old, new, message):
    (path := tmp_path / FORMAT_1.name).write_text(FORMAT_1.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"spec.yaml:\d+: .*{message}"):
        load_specs([path])


@pytest.mark.slow
def test_format_1_runs():
    options = Options(profile="paper", jobs=1, progress=False)
    results = grade(load_specs([FORMAT_1]), options).results
    assert not results.errors
    verdicts = [claim.verdict for claim in results.claims]
    assert len(verdicts) == 3
    assert {*verdicts} <= {"agrees", "differs", "tie"}
    assert "survey" in [finding.id for finding in results.findings]
