"""A spec with `kind: oil-temperature` runs unchanged."""

from pathlib import Path

import pytest

from hipot.errors import InputError
from hipot.experiments.engine import task_of
from hipot.experiments.study import Study
from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs

SAMPLE = Path(__file__).parents[3] / "formats/1/oil-temperature.spec.yaml"


def test_its_settings_reach_their_new_places():
    task = task_of(Study(load_specs([SAMPLE])[0], "hourly", quick=True))
    causal, (model, *_) = task.protocols["causal"], task.models
    _, step = causal.steps_of(model, task.study.spec)
    assert (step.wavelet, step.levels, step.window, step.fit_on) == ("db4", 2, 64, "past")
    assert (model.family.epochs, causal.windows.stride, causal.forecast.reach) == (2, 7, 3)


def test_a_mistake_is_shown_where_it_was_written(tmp_path):
    (file := tmp_path / SAMPLE.name).write_text(SAMPLE.read_text().replace("k: 8", "k: 0"))
    with pytest.raises(InputError, match="yaml:25: lookback"):
        load_specs([file])


@pytest.mark.slow
def test_its_selectors_find_their_scores():
    results = grade(load_specs([SAMPLE]), Options(jobs=1)).results
    summaries = {finding.id: finding.summary for finding in results.findings}
    assert results.errors == []
    assert summaries["leak"].startswith("Only the causal")
    assert summaries["names"].startswith("There are 1742 test rows.")
