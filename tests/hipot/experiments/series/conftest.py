import numpy as np
import pytest

from hipot.experiments.engine import check_study, task_of
from hipot.experiments.study import Study
from hipot.grading.pipeline import load_specs
from hipot.trials.trial import InlineRunner


class Inline(InlineRunner):
    """Runs trials in this process, and remembers them."""

    def __init__(self):
        self.trials = []

    def run(self, trials):
        self.trials += trials
        return super().run(trials)

    def fits(self):
        return [trial for trial in self.trials if trial.function.endswith(":forecast")]


@pytest.fixture
def runner():
    return Inline()


@pytest.fixture(scope="session")
def log():
    """A daily wave on a random walk, and a load that leads it by an hour."""
    rng = np.random.default_rng(0)
    hours = np.arange(1001)
    oil = 40 + 5 * np.sin(2 * np.pi * hours / 24) + rng.normal(size=hours.size).cumsum()
    return np.column_stack([oil[:-1], 3 * np.diff(oil)]).round(4)


@pytest.fixture
def task(write_spec, tmp_path, log):
    """Makes the experiment of these settings, on the log."""
    times = np.datetime64("2024-01-01T00:00") + np.arange(len(log)) * np.timedelta64(1, "h")
    rows = (f"{time},{oil},{load}" for time, (oil, load) in zip(times, log, strict=True))
    (tmp_path / "log.csv").write_text("\n".join(["date,oil,load", *rows]))

    def make(settings, models="", data="target: oil", split="[0.8, rest]", **study):
        path = write_spec(
            "datasets: {log: {file: log.csv}}\n"
            f"models: {{{models}}}\n"
            f"experiments:\n  e: {{task: series, data: {{from: log, {data}}},\n"
            f"      split: {{chronological: {split}}}, {settings}}}\n"
        )
        checked = Study(load_specs([path])[0], "e", **study)
        check_study(checked)
        return task_of(checked)

    return make


@pytest.fixture
def values(task, runner):
    """Runs it, and gives a function from a score's fields to the values that match."""

    def run(*arguments, **options):
        scores = task(*arguments, **options).run(runner).scores
        return lambda model, metric="rmse", **fields: [
            score.value
            for score in scores
            if (score.model, score.metric) == (model, metric)
            and all(getattr(score, name) == value for name, value in fields.items())
        ]

    return run
