"""A new metric or step is one definition, which specs and `hipot names` then both know."""

import json

import numpy as np
import pytest

from hipot.experiments.engine import task_of
from hipot.experiments.metrics import METRICS, metric
from hipot.experiments.series.pipeline import STEPS, Decompose, Scale, Scaler
from hipot.experiments.study import Study
from hipot.spec.loader import load_spec
from hipot.trials.trial import InlineRunner

SPEC = """
datasets: {ramp: {file: ramp.csv}}
experiments:
  e:
    task: series
    data: {from: ramp, target: y}
    split: {chronological: [0.8, rest]}
    prepare: [halve]
    models: [least-squares]
    metrics: [worst_error]
"""


class Halve(Scaler):
    """Divides by two."""

    def measure(self, values, so_far):
        return Scale(spread=2.0)


@pytest.fixture
def _toys(monkeypatch):
    for registry in STEPS, METRICS["series"]:
        monkeypatch.setattr(registry, "_things", dict(registry))

    @metric("worst_error", "series")
    def worst_error(forecast):
        """The largest absolute error."""
        return float(np.abs(forecast.residuals).max())

    STEPS.add("halve", Halve)


@pytest.mark.usefixtures("_toys")
def test_a_spec_can_use_a_new_metric_and_step(write_spec, tmp_path):
    (tmp_path / "ramp.csv").write_text("\n".join(["y", *(str(3 * row) for row in range(500))]))
    task = task_of(Study(load_spec(write_spec(SPEC)), "e"))
    scores = task.run(InlineRunner()).scores
    errors = {score.model: score.value for score in scores if score.metric == "worst_error"}
    assert errors == pytest.approx({"repeat-last-value": 3, "least-squares": 0}, abs=1e-6)
    assert task.versions() == {"metric worst_error": 1}


@pytest.mark.usefixtures("_toys")
def test_a_new_metric_is_explained_by_its_docstring(hipot):
    (listed,) = json.loads(hipot("names", "worst_error", "--json").out)["metrics"]
    assert (listed["meaning"], listed["tasks"]) == ("The largest absolute error.", ["series"])


def test_no_step_of_a_series_is_of_a_kind_that_training_would_pass_over():
    assert all(issubclass(step, Scaler | Decompose) for step in STEPS.values())
