import json

import pytest

from hipot.experiments.series.task import SeriesTask
from hipot.reasons import PlainReason
from hipot.records import ExperimentOutput, Score
from hipot.report.wording import reason_text

SPEC = """\
format: 1
id: demo
title: Demo
assumptions:
  factor: {value: 2, why: usual, alternatives: [3, 2.0001]}
  lookback: {value: 24, why: a day, alternatives: [48]}
  fixed: {value: 1, why: no doubt}
tables:
  t: {where: Table 1, columns: [unit, x, y], rows: [[a, 1.00, 2.00], [b, 1.00, 3.00], [c, 0, 0]]}
experiments:
  oil:
    kind: oil-temperature
    settings: {dataset: etth1, lookback: $lookback, baselines: [autoregression]}
    quick: {epochs: 1}
    vary: {lookback: {}}
claims:
  - {id: scaled, where: Table 1, for_each: t, check: y == factor * x}
  - {id: low, kind: measured, where: Section 3, scores: {e: {metric: rmse}}, check: e < 30}
findings:
  - {id: steep, title: Steep, when: factor > 2.5, summary: It is steep.}
"""


@pytest.fixture
def spec(tmp_path):
    (file := tmp_path / "demo.spec.yaml").write_text(SPEC)
    return file


@pytest.fixture
def lookbacks(monkeypatch):
    """Replaces the experiment with one whose error is its lookback, and lists its runs."""
    runs = []

    def run(task, runner):
        runs.extend(task.settings.forecast.lookback)
        score = Score(
            **dict.fromkeys(("dataset", "protocol", "model"), "toy"),
            evidence="paper-data",
            shortened=task.study.shortened,
            metric="rmse",
            value=runs[-1],
        )
        return ExperimentOutput(scores=[score])

    monkeypatch.setattr(SeriesTask, "run", run)
    return runs


def swaps(hipot, *arguments):
    result = hipot("sweep", *arguments, "--json")
    assert result.status == 0, result.err
    return {(swap["assumption"], swap["value"]): swap for swap in json.loads(result.out)["swaps"]}


def moves(swap, key="changed"):
    return {pair["id"]: (pair["old"], pair["new"]) for pair in swap[key]}


def test_each_alternative_shows_the_verdicts_that_change(hipot, spec):
    by_alternative = swaps(hipot, spec, "--profile", "audit")
    assert list(by_alternative) == [("factor", 3), ("factor", 2.0001), ("lookback", 48)]
    assert moves(by_alternative["factor", 3]) == {
        "scaled/a": ("holds", "fails"),
        "scaled/b": ("fails", "holds"),
    }
    assert by_alternative["factor", 3]["findings_gained"] == ["steep"]
    assert by_alternative["factor", 3]["undecided"] == []
    assert (
        moves(by_alternative["factor", 2.0001]),
        by_alternative["factor", 2.0001]["unchanged"],
    ) == ({}, 3)


@pytest.mark.parametrize("profile", ["audit", "quick"])
def test_a_profile_that_cannot_decide_says_so(hipot, spec, lookbacks, profile):
    arguments = (spec, "--profile", profile, "--assumption", "lookback")
    (swap,) = swaps(hipot, *arguments).values()
    assert (moves(swap), moves(swap, "undecided")) == ({}, {"low": ("not-run", "not-run")})
    (undecided,) = swap["undecided"]
    kind = undecided["reasons"][-1]["kind"]
    assert kind == {"audit": "audit-skips-experiments", "quick": "shortened"}[profile]
    text = " ".join(hipot("sweep", *arguments).out.split())
    assert "1 undecided" in text
    assert reason_text(PlainReason(kind=kind)) in text


def test_the_full_profile_reruns_each_value_once(hipot, spec, lookbacks):
    (swap,) = swaps(hipot, spec, "--profile", "paper", "--assumption", "lookback").values()
    assert moves(swap) == {"low": ("holds", "unmatched")}
    assert lookbacks == [24, 48]


def test_only_narrows_the_claims(hipot, spec, lookbacks):
    by_alternative = swaps(hipot, spec, "--only", "scaled/a")
    assert moves(by_alternative["factor", 3]) == {"scaled/a": ("holds", "fails")}
    assert lookbacks == []


def test_a_crash_is_an_error_and_no_change(hipot, spec, monkeypatch):
    monkeypatch.setattr(SeriesTask, "run", lambda *_: 1 / 0)
    result = hipot("sweep", spec, "--assumption", "lookback")
    assert result.status == 1
    assert "0 changed" in result.out
    assert "ZeroDivisionError" in result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--assumption", "facter"], 'Did you mean "factor"?'),
        (["--assumption", "fixed"], '"fixed" has nothing to try'),
        (["--data", "ett=x.csv"], 'Did you mean "etth1"?'),
    ],
)
def test_bad_options(hipot, spec, arguments, message):
    result = hipot("sweep", spec, "--profile", "audit", *arguments)
    assert result.status == 2
    assert message in result.err


def test_a_spec_without_alternatives(hipot, spec):
    spec.write_text("format: 1\nid: demo\ntitle: Demo\n")
    assert "nothing to try" in hipot("sweep", spec).out
