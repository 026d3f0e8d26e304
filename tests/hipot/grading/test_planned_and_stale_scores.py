"""Selectors are held to what experiments can give, and stored scores to what they read."""

import pytest

from hipot.experiments.engine import fingerprint_of
from hipot.experiments.study import Study
from hipot.grading.options import Options
from hipot.grading.pipeline import load_specs
from hipot.grading.verdicts import is_needed

SPEC = """
assumptions:
  horizon: {value: 1, why: unsaid, alternatives: [2]}
  lookback: {value: 24, why: a day, alternatives: [48]}
tables:
  sizes: {where: Table 1, columns: [no, units], rows: [[1, 8]]}
  errors: {where: Table 2, columns: [model, rmse], rows: [[least-squares, 1.00], [Informer, 0.90]]}
models:
  net: {for_each: sizes, name: "net-{no}", layers: [{lstm: "{units}"}, {dense: 1}]}
  unused: {label: Unused, layers: [{gru: 4}, {dense: 1}]}
experiments:
  e:
    task: series
    data: {from: log, target: oil}
    split: {chronological: [0.8, rest]}
    forecast: {horizon: $horizon, lookback: $lookback}
    models: [net]
    vary: {horizon: {}}
  naive: {task: series, data: {from: log, target: oil}, split: {chronological: [0.5, rest]},
          models: [least-squares]}
claims:
  - {id: cells, kind: rerun, where: Table 2, for_each: errors,
     scores: {experiment: e, model: "{model}"}, columns: {rmse: {metric: rmse}}}
  - {id: order, kind: ordering, where: Abstract, scores: {experiment: e}, metrics: [mae],
     best: net-1, than: repeat-last-value}
findings:
  - id: f
    title: Naive
    scores: {x: {experiment: naive, metric: rmse, model: least-squares, protocol: test}}
    summary: "{x}"
"""


@pytest.fixture
def edited(write_spec, paper_log):
    def write(old="", new=""):
        assert old in SPEC
        return write_spec(paper_log[1] + SPEC.replace(old, new))

    return write


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("naive, metric: rmse", "naive, metric: rsme", 'metric "rsme". Did you mean "rmse"?'),
        ("protocol: test", "protocol: tset", 'protocol "tset"'),
        ("protocol: test", "horizon: 3", 'horizon "3"'),
        ("protocol: test", "variant: lookback=48", 'variant "lookback=48"'),
        ("{metric: rmse}}}", "{metric: mape}}}", 'metric "mape"'),
        ("scores: {experiment: e, model:", "scores: {model:", "mix experiment e, naive"),
        ("best: net-1", "best: net-2", 'model "net-2"'),
        ("best: net-1", "best: Unused", 'model "Unused"'),
    ],
)
def test_check_refuses_a_selector_that_nothing_can_answer(hipot, edited, old, new, message):
    assert hipot("check", edited()).status == 0
    status, _, err = hipot("check", edited(old, new))
    assert status == 2
    assert message in err
    assert "demo.spec.yaml:" in err


@pytest.mark.parametrize("pinned", ["horizon: 1", "variant: horizon=2"])
def test_another_value_of_an_assumption_makes_no_selector_a_fault(hipot, edited, tmp_path, pinned):
    path = edited("naive, metric: rmse", f"e, {pinned}, metric: rmse")
    audit = ("--profile", "audit")
    assert hipot("run", path, *audit, "--set", "horizon=2", "--out", tmp_path / "o").status == 0
    assert hipot("sweep", path, *audit).status == 0


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("[[1, 8]]", "[[1, 9]]", True),
        ("alternatives: [2]", "alternatives: [3]", True),
        ("value: 24", "value: 12", True),
        ("vary: {horizon: {}}", "vary: {horizon: {seeds: 2}}", True),
        ("alternatives: [48]", "alternatives: [96]", False),
        ("1.00", "1.10", False),
        ("gru: 4", "gru: 5", False),
        ("why: a day", "why: usual", False),
    ],
)
def test_scores_are_stale_when_what_they_read_changed(edited, old, new, stale):
    before = fingerprint_of(Study(load_specs([edited()])[0], "e"))
    assert (fingerprint_of(Study(load_specs([edited(old, new)])[0], "e")) != before) == stale


@pytest.mark.slow
def test_scores_are_stale_on_another_file(hipot, edited, tmp_path):
    path, out, other = edited(), tmp_path / "out", tmp_path / "other.csv"
    other.write_text((tmp_path / "log.csv").read_text() + "\n")
    run = ("run", path, "--only", "f", "--jobs", 1)
    assert hipot(*run, "--out", out).status == 0
    again = (*run, "--out", tmp_path / "again", "--scores", out)
    assert hipot(*again).status == 0
    status, _, err = hipot(*again, "--data", f"log={other}")
    assert (status, "stale" in err) == (2, True)


def test_only_runs_the_experiments_that_a_verdict_rests_on(edited):
    (spec,) = load_specs([edited()])
    needed = [name for name in spec.experiments if is_needed(spec, Options(only=["order"]), name)]
    assert needed == ["e"]
