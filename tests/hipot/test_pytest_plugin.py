import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from hipot.checks import properties
from hipot.experiments.series.task import SeriesTask
from hipot.records import ExperimentOutput, Score

SPEC = """\
format: 1
id: demo
title: Demo
tables:
  t: {where: Table 1, columns: [unit, x, y], rows: [[a, 1.00, 2.00], [b, 1.00, 3.00]]}
experiments:
  oil: {kind: oil-temperature, settings: {dataset: etth1, baselines: [oilpaper]}, quick: skip}
claims:
  - {id: twice, where: Table 1, for_each: t, check: y == 2 * x}
  - {id: secret, kind: untestable, where: Section 2, needs: the records}
  - {id: low, kind: measured, where: Section 3, scores: {e: {metric: rmse}}, check: e < 1}
"""
PLUGIN = ["-p", "hipot.pytest_plugin", "-p", "no:cacheprovider", "--capture=no"]


class Session:
    """An inner run of pytest: each test's outcome, and all that it printed."""

    def __init__(self, arguments, capsys):
        self.outcomes = {}
        self.status = pytest.main([*PLUGIN, "-ra", *arguments], plugins=[self])
        self.text = "".join(capsys.readouterr())

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or report.failed:
            outcome = "xfailed" if hasattr(report, "wasxfail") else report.outcome
            self.outcomes[report.nodeid.partition("::")[2]] = outcome


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    (file := tmp_path / "demo.spec.yaml").write_text(SPEC)
    return file


@pytest.fixture
def run(spec, capsys):
    return lambda *arguments: Session(arguments, capsys)


@pytest.fixture
def recorded(spec, hipot):
    assert hipot("run", spec, "--record").status == 0


@pytest.fixture
def reruns(monkeypatch):
    runs = []

    def experiment(task, runner):
        runs.append(task)
        names = dict.fromkeys(("dataset", "protocol", "model"), "toy")
        return ExperimentOutput(
            scores=[Score(**names, evidence="paper-data", metric="rmse", value=0.5)]
        )

    monkeypatch.setattr(SeriesTask, "run", experiment)
    return runs


def test_each_cell_is_a_test_and_an_unrecorded_miss_fails(run):
    session = run()
    assert session.outcomes == {
        "twice[a]": "passed",
        "twice[b]": "failed",
        "secret": "skipped",
        "low": "skipped",
    }
    assert "--record" in session.text
    assert "demo.spec.yaml:10: untestable: Our check needs the records." in session.text
    assert "not-run: Only the paper profile" in session.text


@pytest.mark.parametrize("profile", ["audit", "quick"])
def test_a_recorded_miss_is_an_expected_failure(run, recorded, profile):
    session = run("--hipot-profile", profile)
    assert (session.status, session.outcomes["twice[b]"]) == (0, "xfailed")


@pytest.mark.parametrize(
    ("old", "new", "test", "message"),
    [
        ("3.00", "2.00", "twice[b]", "Recorded as fails, now holds"),
        ("2.00", "9.00", "twice[a]", "Recorded as holds, now fails"),
        ("2.00", "null", "twice[a]", "Recorded as holds, now untestable"),
        ("id: secret", "id: hidden", "secret", "recorded, but is gone"),
    ],
)
def test_a_changed_verdict_fails(run, spec, recorded, old, new, test, message):
    spec.write_text(SPEC.replace(old, new))
    session = run()
    assert [name for name, outcome in session.outcomes.items() if outcome == "failed"] == [test]
    assert message in session.text


def test_a_failed_check_of_an_implementation_fails(run, spec, monkeypatch):
    equation = (
        "{where: Eq 1, formula: f, inputs: {f: {range: [1, 2]}}, implemented_by: chendong_dp}"
    )
    spec.write_text(f"{SPEC}equations:\n  dp: {equation}\n")
    monkeypatch.setattr(
        properties,
        "grade_properties",
        lambda spec, cases, *_: [
            claim.model_copy(update={"verdict": "fails"})
            for claim in properties.not_run(spec, cases)
        ],
    )
    session = run("-k", "implementation and dp")
    assert session.outcomes == {"dp[implementation]": "failed"}
    assert "The implementation fails this check" in session.text


@pytest.mark.parametrize(
    ("arguments", "chosen"),
    [
        (["-k", "twice"], ["twice[a]", "twice[b]"]),
        (["-k", "table-1"], ["twice[a]", "twice[b]"]),
        (["demo.spec.yaml::twice"], ["twice[a]", "twice[b]"]),
        (["demo.spec.yaml::twice[a]", "demo.spec.yaml::secret"], ["twice[a]", "secret"]),
        (["--collect-only"], []),
    ],
)
def test_only_what_is_selected_runs(run, reruns, arguments, chosen):
    assert list(run("--hipot-profile=paper", *arguments).outcomes) == chosen
    assert reruns == []


def test_the_profile_may_stand_in_the_ini_file(run, reruns):
    assert run("-o", "hipot_profile=paper").outcomes["low"] == "passed"
    assert len(reruns) == 1
    assert "must be one of audit" in run("-o", "hipot_profile=full").text


def test_an_error_of_the_run_fails_the_session(run, monkeypatch):
    monkeypatch.setattr(SeriesTask, "run", lambda *_: 1 / 0)
    session = run("--hipot-profile=paper", "-k", "low")
    assert session.status == pytest.ExitCode.TESTS_FAILED
    assert "ZeroDivisionError" in session.text


def test_a_misspelt_data_set_is_an_error(run):
    session = run("--hipot-data", "ethh1=x.csv")
    assert session.status == pytest.ExitCode.TESTS_FAILED
    assert 'Did you mean "etth1"?' in session.text


def test_junit_output(run, recorded, tmp_path):
    run("--junitxml=out.xml")
    cases = {case.get("name"): case for case in ElementTree.parse("out.xml").iter("testcase")}
    assert list(cases) == ["twice[a]", "twice[b]", "secret", "low"]
    assert cases["twice[b]"].find("skipped").get("type") == "pytest.xfail"
    assert cases["twice[b]"].find("*/property[@name='verdict']").get("value") == "fails"


def test_a_malformed_spec_is_a_collection_error(run, spec):
    spec.write_text(SPEC.replace("for_each", "foreach"))
    session = run()
    assert session.status == pytest.ExitCode.INTERRUPTED
    assert 'demo.spec.yaml:9: unknown key "foreach"' in session.text
    assert "loader.py" not in session.text


@pytest.mark.slow
def test_it_loads_nothing_in_a_project_without_specs(spec, tmp_path):
    spec.write_text("openapi: 3.1.0\n")  # Another tool's file.
    (tmp_path / "test_light.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    ours = {name for name in sys.modules if name.startswith(('hipot', 'numpy'))}\n"
        "    assert ours == {'hipot', 'hipot.pytest_plugin'}\n"
    )
    command = [sys.executable, "-m", "pytest", *PLUGIN]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ, check=False)
    assert result.returncode == 0, result.stdout
