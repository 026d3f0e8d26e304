"""What a series experiment checks unasked, and what it refuses before it runs."""

from dataclasses import replace

import pytest

from hipot.errors import InputError
from hipot.experiments.engine import task_of

TREES = "estimator: xgboost, parameters: {n_estimators: 3}"
DIRECT = "forecast: {way: direct, horizon: 6}, metrics: {steps: all}"
WAVELET = "prepare: [{wavelet: {wavelet: db4, window: 64}}]"


def findings(task, runner):
    return {finding.guard: finding for finding in task.guard_findings(task.run(runner).scores)}


@pytest.mark.parametrize(
    ("settings", "model", "leaks"),
    [
        ("decomposition: {fit_on: all}", f"estimator: least-squares, {WAVELET}", 1),
        (
            "decomposition: {inputs_from: past, fit_on: all}",
            f"estimator: least-squares, {WAVELET}",
            1,
        ),
        ("decomposition: {fit_on: train}", f"estimator: least-squares, {WAVELET}", 0),
        ("decomposition: {fit_on: past}", f"estimator: least-squares, {WAVELET}", 0),
        (
            "decomposition: {fit_on: past}",
            "estimator: least-squares, prepare: [{emd: {window: 64, joint: true}}]",
            0,
        ),
        ("prepare: {min-max: all}", "layers: [flatten, output]", 1),
        ("prepare: {min-max: train}", "layers: [flatten, output]", 0),
        ("prepare: {standardise: past}", TREES, 0),
        ("seeds: 1", "estimator: adaptive", 0),
        (f"prepare: {{min-max: all}}, {DIRECT}", "layers: [flatten, {dense: 6}]", 1),
        (f"prepare: {{min-max: train}}, {DIRECT}", "layers: [flatten, {dense: 6}]", 0),
    ],
)
def test_the_look_ahead_test_finds_just_the_pipelines_that_leak(
    task, runner, settings, model, leaks
):
    experiment = task(f"models: [m], training: {{epochs: 1}}, {settings}", f"m: {{{model}}}")
    scores = experiment.run(runner).scores
    tested = {score.model: score.value for score in scores if score.metric == "looks_ahead"}
    assert tested == {"m": leaks, "repeat-last-value": 0, "least-squares": 0}
    assert ("e-look-ahead" in [finding.id for finding in experiment.findings(scores)]) == leaks


@pytest.mark.parametrize("option", ["cleaning: interpolate", "moved_to_end: 0.2"])
def test_a_source_that_reads_ahead_is_never_cleared(task, runner, option):
    experiment = task("models: [least-squares]", data=f"target: oil, source: {{log: {{{option}}}}}")
    assert findings(experiment, runner).keys() == {"look-ahead-open"}


def test_cleaning_bridges_zeros_and_stuck_readings(task, tmp_path):
    oil = [20 + hour / 10 for hour in range(100)]
    faulty = [*oil[:10], 0, *oil[11:30], *[7] * 20, *oil[50:]]
    (tmp_path / "log.csv").write_text("\n".join(["oil", *map(str, faulty)]))
    experiment = task("seeds: 1", data="target: oil, source: {log: {cleaning: interpolate}}")
    assert experiment.data["log"].curves[0].values[:, 0] == pytest.approx(oil)


@pytest.mark.parametrize(("inputs", "given_away"), [("[oil, load]", True), ("load", False)])
def test_an_input_that_holds_the_future_is_a_finding(task, runner, inputs, given_away):
    """The load is the oil's next change."""
    experiment = task(
        "models: [least-squares], forecast: {lookback: 1}", data=f"target: oil, inputs: {inputs}"
    )
    assert ("given-away" in findings(experiment, runner)) == given_away


def test_a_model_that_a_baseline_beats_is_a_finding(task, runner):
    by_guard = findings(task("models: [trees]", f"trees: {{{TREES}}}"), runner)
    assert by_guard.keys() == {"repeat-last-value", "least-squares"}
    finding = by_guard["least-squares"]
    assert ([model.label for model in finding.beaten], finding.rivals) == (["trees"], 1)
    _, summary = finding.words("e")
    assert finding.baseline.label in summary


def test_a_choice_by_validation_never_reads_the_test_span(values):
    grid = 'parameters: {n_estimators: "{n}"}, select: {over: {n: [1, 30, 2]}, on: test}'
    scored = values("models: [m], windows: {validation: 0.2}", f"m: {{estimator: xgboost, {grid}}}")
    assert scored("m", "chosen") == scored("m-by-validation", "chosen") == [2]
    assert scored("m") == scored("m-by-validation")


def test_every_score_of_a_run_was_planned(task, runner):
    experiment = task(
        "models: [m, adaptive], metrics: [rmse, coverage], forecast: {horizon: [1, 2]},"
        "analyses: [test-span, {modes: m}, {draw: m}], protocols: {a: {}, b: {seeds: 2}}",
        "m: {estimator: least-squares, prepare: [{emd: {window: 64}}]}",
    )
    outcome = experiment.run(runner)

    def names(scores):
        return {(s.dataset, s.protocol, s.model, s.metric, s.horizon, s.lookback) for s in scores}

    assert names(outcome.scores) <= names(experiment.planned_scores())
    assert {name[3] for name in names(experiment.planned_scores()) - names(outcome.scores)} == {
        "coverage"
    }
    assert [figure.id for figure in outcome.figures] == ["modes-log", "m-log"]


def test_only_what_the_quick_profile_changes_is_shortened(task, runner):
    settings = "models: [trees], quick: {windows: {stride: 5}}"
    experiment = task(settings, f"trees: {{{TREES}}}", quick=True)
    assert {score.model for score in experiment.run(runner).scores if score.shortened} == {"trees"}
    alone = task_of(replace(experiment.study, only=experiment.models[:1]))
    assert {(s.model, s.metric) for s in alone.run(runner).scores} == {
        ("trees", "rmse"),
        ("trees", "mae"),
    }


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ("metrics: [rsme]", {}, 'no metric "rsme". Did you mean "rmse"'),
        ("prepare: standardize", {}, 'no step "standardize". Did you mean "standardise"'),
        ("prepare: {emd: {engin: pyemd}}", {}, 'Did you mean "engine"'),
        ("forecast: {horizon: 300}, metrics: {steps: all}", {}, "nothing to score at horizon 300"),
        ("forecast: {lookback: 795}", {}, "800 training rows are too few"),
        ("training: {patience: 3}", {}, "nothing is left to validate on"),
        ("forecast: {horizon: 2, way: direct}, metrics: {steps: all}", {}, "1 outputs, not 2"),
        ("prepare: {wavelet: {levels: 7}}", {}, "window is 512, but must be at least 1920"),
        ("analyses: {modes: m}", {}, '"m" has no EMD'),
        ("protocols: {a: {forecast: {way: drect}}}", {}, 'Did you mean "direct"'),
        ("seeds: 1", {"split": "[70, 10, 20]"}, "takes 100 of its 1,000 rows; shares are"),
        ("seeds: 1", {"split": "[900, 200]"}, "1,000 rows, and the split takes 1,100"),
        ("seeds: 1", {"split": "[rest, rest]"}, 'the one "rest"'),
        ("seeds: 1", {"data": "target: oill"}, "oill.* rename it"),
        (
            "forecast: {horizon: 2}",
            {"data": "target: oil, inputs: load"},
            "inputs to be the targets",
        ),
        ("prepare: emd", {"data": "target: [oil, load]"}, "of a single column"),
    ],
)
def test_check_refuses_what_a_run_would(task, settings, options, message):
    with pytest.raises(InputError, match=message):
        task(f"models: [m], {settings}", "m: {layers: [flatten, {dense: 1}]}", **options)
