import hashlib
import textwrap
from pkgutil import resolve_name

import pytest

from hipot.experiments.engine import task_of
from hipot.experiments.study import Study
from hipot.spec.loader import load_spec


class InlineRunner:
    def __init__(self, fails=lambda trial: False):
        self.fails, self.trials = fails, []

    def run(self, trials):
        self.trials += trials
        return [
            None
            if self.fails(trial)
            else resolve_name(trial.function)(trial.settings, trial.arrays)
            for trial in trials
        ]


class Ran:
    """One experiment, run in this process."""

    def __init__(self, study, fails=lambda trial: False):
        self.task, self.runner = task_of(study), InlineRunner(fails)
        self.task.check()
        self.outcome = self.task.run(self.runner)
        self.scores = self.outcome.scores
        planned = {(s.protocol, s.model, s.metric) for s in self.task.planned_scores()}
        assert {(s.protocol, s.model, s.metric) for s in self.scores} <= planned
        self.findings = {finding.id: finding for finding in self.task.findings(self.scores)}
        self.guards = {finding.guard: finding for finding in self.task.guard_findings(self.scores)}

    def picked(self, protocol="test", **fields):
        wanted = {"protocol": protocol, **fields}.items()
        return [s for s in self.scores if all(getattr(s, key) == x for key, x in wanted)]

    def values(self, protocol="test", **fields):
        return [score.value for score in self.picked(protocol, **fields)]


@pytest.fixture
def ran():
    return Ran


@pytest.fixture
def table_spec(tmp_path):
    """Writes each frame as a CSV that the spec declares as the paper's, and then the spec."""

    def write(body, **frames):
        lines = ["format: 2", "id: demo", "title: Demo", "datasets:"]
        for name, frame in frames.items():
            frame.to_csv(path := tmp_path / f"{name}.csv", index=False)
            checksum = hashlib.sha256(path.read_bytes()).hexdigest()
            lines.append(f'  {name}: {{file: {name}.csv, sha256: "{checksum}"}}')
        path = tmp_path / "demo.spec.yaml"
        path.write_text("\n".join([*lines, textwrap.dedent(body)]), "utf-8")
        return path

    return write


@pytest.fixture
def rerun(table_spec):
    """Runs the experiment `e`, given as the settings of one YAML mapping."""

    def run(experiment, models="", fails=lambda trial: False, data=None, **frames):
        spec = load_spec(
            table_spec(f"models: {{{models}}}\nexperiments:\n  e: {{{experiment}}}", **frames)
        )
        return Ran(Study(spec, "e", data=data or {}), fails)

    return run
