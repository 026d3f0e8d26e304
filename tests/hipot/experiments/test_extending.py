"""The step and the metric that the manual shows each work when added to one source file."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hipot.experiments import metrics
from hipot.experiments.series import pipeline

PACKAGE = Path(metrics.__file__).parents[1]
SPEC = """
format: 2
id: ramp
title: A ramp
datasets: {ramp: {file: ramp.csv}}
models:
  plain: {estimator: KNeighborsRegressor}
  centred: {estimator: KNeighborsRegressor, prepare: [{subtract-median: past}]}
experiments:
  e:
    task: series
    data: {from: ramp, target: y}
    split: {chronological: [0.8, rest]}
    models: [plain, centred]
    metrics: [worst_error]
"""


@pytest.fixture(scope="module")
def extended_hipot(tmp_path_factory, extension_example):
    """Return the command of a copy of hipot, with each example at its file's end."""
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(PACKAGE, folder / "hipot")
    for module, decorator in (metrics, "@metric"), (pipeline, "@STEPS"):
        file = folder / Path(module.__file__).relative_to(PACKAGE.parent)
        source = file.read_text(encoding="utf-8")
        file.write_text(f"{source}\n\n{extension_example(decorator)}", encoding="utf-8")

    def run(*arguments):
        finished = subprocess.run(
            [sys.executable, "-m", "hipot", *map(str, arguments)],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(folder), "HIPOT_CACHE": str(folder / "cache")},
            capture_output=True,
            text=True,
        )
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    return run


@pytest.mark.slow
def test_a_spec_can_use_the_new_metric_and_step(extended_hipot, tmp_path):
    (tmp_path / "ramp.csv").write_text("\n".join(["y", *(str(3 * row) for row in range(500))]))
    (tmp_path / "ramp.spec.yaml").write_text(SPEC)
    extended_hipot("run", tmp_path / "ramp.spec.yaml", "--out", tmp_path / "out", "--jobs", 1)
    results = json.loads((tmp_path / "out/results.json").read_text(encoding="utf-8"))
    scores = (score for score in results["scores"] if score["metric"] == "worst_error")
    errors = {score["model"]: score["value"] for score in scores}
    # Nearest neighbours cannot follow a ramp beyond the training span, unless windows are centred.
    # They answer with the mean of rows 395 to 399, which is 102 rows short of the last.
    expected = {"plain": 3 * 102, "centred": 0, "repeat-last-value": 3, "least-squares": 0}
    assert errors == pytest.approx(expected, abs=1e-6)
    assert results["specs"][0]["experiments"][0]["versions"] == {"metric worst_error": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "name", "meaning"),
    [
        ("metrics", "worst_error", "The largest absolute error."),
        ("steps", "subtract-median", "To a median of 0."),
    ],
)
def test_a_new_name_is_explained_by_its_docstring(extended_hipot, kind, name, meaning):
    (listed,) = json.loads(extended_hipot("names", name, "--json"))[kind]
    assert listed["meaning"] == meaning


def test_no_step_of_a_series_is_of_a_kind_that_training_would_pass_over():
    kinds = pipeline.Scaler | pipeline.Decompose
    assert all(issubclass(step, kinds) for step in pipeline.STEPS.values())
