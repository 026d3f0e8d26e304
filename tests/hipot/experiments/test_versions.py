"""A metric or an analysis gives the same result for as long as it declares the same version.

Stored scores go stale by those versions, so a change that raised none would mix old numbers with
new ones. `versions.json` has what each version gives on the fixed inputs below. Its entries are
only ever added: a failure prints the line to add.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from hipot.experiments.engine import task_of, task_type
from hipot.experiments.metrics import METRICS
from hipot.experiments.series.metrics import CurveForecast
from hipot.experiments.series.sources import Curve
from hipot.experiments.study import Study
from hipot.experiments.table.metrics import RowPredictions
from hipot.spec.loader import load_spec
from hipot.trials.trial import InlineRunner

RECORDED = json.loads(Path(__file__).with_name("versions.json").read_text())
ANALYSES = {task: task_type(task).vocabulary.analyses for task in ("series", "regression")}
OPTIONS = {
    "modes": {"model": "sifted"},
    "draw": {"model": "least-squares"},
    "typical": {"models": ["least-squares", "repeat-last-value"], "times": 2},
    "correlations": {"tables": "variables"},
    "subsets": {"tables": "subsets"},
}
"""For the analyses that have required options."""
SPEC = """
format: 2
id: fixed
title: Fixed inputs
datasets: {rows: {file: rows.csv}}
tables:
  variables: {where: Table 1, columns: [variable], rows: [[a], [b]]}
  subsets: {where: Table 2, columns: [row, a, b], rows: [[one, 1, 0], [both, 1, 1]]}
models: {sifted: {estimator: least-squares, prepare: [emd]}}
"""
SETTINGS = {
    "series": {
        "data": {"from": "rows", "target": "y"},
        "split": {"chronological": [0.7, "rest"]},
        "forecast": {"lookback": 4, "horizon": 3, "way": "direct"},
        "metrics": {"names": ["rmse"], "steps": "all"},
        "models": ["least-squares"],
    },
    "regression": {
        "data": {"from": "rows", "inputs": ["a", "b"], "target": "y"},
        "split": "holdout",
        "metrics": ["rmse"],
    },
}
LOSSES = np.array([9.0, 4.0, 2.0, 1.38, 1.25, 1.0, 1.1])


def wave(pace, *shape):
    """Return irregular values from -1 to 1, which no library's random stream can change."""
    return np.sin(pace * np.arange(np.prod(shape)) ** 1.5).reshape(shape)


def forecasts():
    """Yield a forecast that is too low, and one that is too high of values that include zeros."""
    shape = (200, 20, 2)
    curve = Curve(np.zeros((220, 2)), facts={"per_ampere": 3.0, "conductivity": 7.0})
    for level, bias, steady in (5, -0.2, [2.0, 1.5, 2.5]), (0, 0.3, [3.0, 2.5, 3.5]):
        actual = (level + wave(0.7, *shape)).round(1)
        value = actual + bias + wave(1.3, *shape) / 2
        outputs = {
            "actual": actual,
            "value": value,
            "last": level + wave(0.9, 200, 1, 2),
            "low": value - 0.4,
            "high": value + 0.4,
            "mean": value + 0.1,
            "spread": 0.3 + wave(0.4, *shape) / 10,
        }
        facts = {"validation_loss": LOSSES, "settled": 0.5, "steady_current": np.array(steady)}
        origins, leads = np.arange(1, 201), np.arange(1, 21)
        yield CurveForecast(curve=curve, origins=origins, leads=leads, outputs=outputs, facts=facts)


def answers(task):
    """Yield predictions of a table's rows, under each way to average and with a zero target."""
    actual = 2 + wave(0.7, 60)
    predicted = actual + wave(1.3, 60) / 2
    if task == "classification":
        actual, predicted = actual.round().astype(int), predicted.round().astype(int)
    uncovered, facts = wave(0.4, 60) > 0.5, {"parameters": 27, "rank": 20}
    for shift, average, positive in (0, "macro", None), (0, "weighted", None), (1, "macro", 1):
        outputs = {
            "actual": actual.round(1) - shift,
            "value": predicted - shift,
            "uncovered": uncovered,
        }
        yield RowPredictions(outputs=outputs, facts=facts, average=average, positive=positive)


def measured(task, metric):
    """Return the metric on each fixed input, and on the blocks of a forecast if it has any."""
    inputs = list(forecasts() if task == "series" else answers(task))
    if task == "series" and metric.blocks:
        inputs += inputs[0].blocks()
    return [metric.measure(predictions) for predictions in inputs]


class WithLosses:
    """Runs trials in this process, and gives each fit a history of training."""

    def run(self, trials):
        return [{**arrays, "validation_loss": LOSSES} for arrays in InlineRunner().run(trials)]


def analysed(task, name, folder):
    """Return the scores that the analysis adds, and the mean height of each mark that it draws."""
    a, b = wave(0.7, 400), wave(1.3, 400)
    rows = np.column_stack([a, b, 2 * np.sin(np.arange(400) / 9) + a + b / 2]).round(1)
    np.savetxt(folder / "rows.csv", rows, "%.1f", ",", header="a,b,y", comments="")
    plain = {"task": task, **SETTINGS[task]}
    experiments = {"plain": plain, "analysed": plain | {"analyses": {name: OPTIONS.get(name, {})}}}
    (folder / "fixed.spec.yaml").write_text(f"{SPEC}experiments: {json.dumps(experiments)}")
    spec = load_spec(folder / "fixed.spec.yaml")
    before, after = (task_of(Study(spec, key)).run(WithLosses()) for key in experiments)
    scores = after.scores[len(before.scores) :]
    marks = (mark for figure in after.figures for panel in figure.panels for mark in panel.series)
    numbers = [number for score in scores for number in (score.value, *score.blocks[:1])]
    return numbers + [np.mean(mark.y) for mark in marks]


def assert_recorded(key, version, numbers):
    assert any(number is not None for number in numbers), f"The fixed inputs do not reach {key}."
    numbers = [None if number is None else float(f"{number:.9g}") for number in numbers]
    entry = f"{key} {version}"
    assert entry in RECORDED, f'Add to versions.json: "{entry}": {json.dumps(numbers)}'
    # The modes of an EMD are kept in single precision.
    expected = pytest.approx(np.array(RECORDED[entry], float), rel=1e-6, abs=1e-9, nan_ok=True)
    assert np.array(numbers, float) == expected, f"{key} has changed, so raise its version."


@pytest.mark.parametrize(("task", "name"), [(t, name) for t in METRICS for name in METRICS[t]])
def test_a_metric_gives_what_its_version_gave(task, name):
    metric = METRICS[task][name]
    assert_recorded(f"{task} metric {name}", metric.version, measured(task, metric))


@pytest.mark.parametrize(("task", "name"), [(t, name) for t in ANALYSES for name in ANALYSES[t]])
def test_an_analysis_gives_what_its_version_gave(task, name, tmp_path):
    version = ANALYSES[task][name].version
    assert_recorded(f"{task} analysis {name}", version, analysed(task, name, tmp_path))


@pytest.mark.parametrize(
    ("name", "version", "shift"),
    [("mae", 1, 1e-4), ("mae", 1000, 0), ("unheard-of", 1, 0)],
    ids=["changed-result", "new-version", "new-metric"],
)
def test_what_has_no_matching_entry_is_noticed(name, version, shift):
    numbers = [number + shift for number in RECORDED["series metric mae 1"]]
    with pytest.raises(AssertionError):
        assert_recorded(f"series metric {name}", version, numbers)
