import numpy as np
import pytest

from hipot.checks.scores import Scores
from hipot.checks.significance import contrast
from hipot.errors import InputError
from hipot.grading.options import Options
from hipot.grading.verdicts import grade_on_scores
from hipot.records import Score
from hipot.spec.loader import load_spec
from hipot.spec.scope import Scope

HEAD = """
assumptions:
  horizon: {value: 1, why: unsaid, alternatives: [2]}
tables:
  t: {where: Table 3, columns: [model, rmse], rows: [[A, 1.00]]}
"""
RERUN = """claims:
  - {id: c, kind: rerun, where: Table 3, for_each: t, scores: {model: "{model}"},
     columns: {rmse: {metric: rmse}}, rests_on: [%s]}
"""
ORDERING = """claims:
  - {id: c, kind: ordering, where: Table 3, scores: {metric: rmse}, lowest: a, below: b}
"""


def scores(values, model="a", **fields):
    shared = {"dataset": "d", "protocol": "p", "metric": "rmse", "evidence": "paper-data"} | fields
    return [Score(model=model, seed=seed, value=v, **shared) for seed, v in enumerate(values)]


@pytest.fixture
def graded(write_spec):
    def run(claims, found):
        spec = load_spec(write_spec(HEAD + claims))
        return grade_on_scores(Scope(spec), Options(), Scores(spec, found, {}))

    return run


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        (scores([0.5]), "holds"),
        (scores([1.004]), "holds"),
        (scores([0.9, 1.1, 1.3]), "holds"),
        (scores([2.0, 2.1, 2.2, 900.0]), "fails"),
        (scores([1.008]), "near"),
        (scores([1.2, 1.21, 1.22]), "fails"),
        (scores([None]), "untestable"),
        (scores([9.0], shortened=True), "not-run"),
        (scores([0.5], shortened=True), "not-run"),
        (scores([0.5], evidence="simulated"), "agrees"),
        (scores([9.0], evidence="other-data"), "differs"),
        (scores([0.5], model="b"), "not-run"),
    ],
)
def test_a_rerun_must_reach_the_printed_error(graded, found, verdict):
    (claim,), _, _ = graded(RERUN % "", found)
    assert (claim.id, claim.printed, claim.verdict) == ("c/a/rmse", "1.00", verdict)


def test_a_shortened_run_still_shows_its_figure(graded):
    (claim,), _, (figure,) = graded(RERUN % "", scores([9.0], shortened=True))
    assert claim.computed == 9
    assert "shortened" in figure.title


@pytest.mark.parametrize(
    ("other", "verdict", "detail"),
    [
        (scores([3.0], variant="horizon=2"), "fails", ""),
        (scores([0.5], variant="horizon=2"), "untestable", "met or tied with horizon=2"),
        ([], "untestable", "horizon=2, which did not run"),
    ],
)
def test_a_rerun_fails_only_under_every_alternative(graded, other, verdict, detail):
    (claim,), _, _ = graded(RERUN % "horizon", scores([2.0]) + other)
    assert claim.verdict == verdict
    assert detail in claim.detail


def test_scores_of_different_things_are_never_averaged(graded):
    with pytest.raises(InputError, match="mix protocol p, q"):
        graded(RERUN % "", scores([0.1]) + scores([1.9], protocol="q"))


@pytest.mark.parametrize(
    ("a", "evidence", "verdict"),
    [
        ([1.0, 1.1, 1.2], "paper-data", "holds"),
        ([3.0, 3.1, 3.3], "paper-data", "fails"),
        ([1.9, 2.3, 2.0], "paper-data", "tie"),
        ([1.0, 1.1, 1.2], "simulated", "agrees"),
        ([1.9, 2.3, 2.0], "simulated", "tie"),
    ],
)
def test_an_ordering_needs_more_than_noise(graded, a, evidence, verdict):
    found = scores(a, evidence=evidence) + scores([2.0, 2.1, 2.2], "b", evidence=evidence)
    (claim,), _, _ = graded(ORDERING, found)
    assert (claim.verdict, claim.noisy) == (verdict, True)


def test_equal_forecasters_with_autocorrelated_errors_are_rarely_told_apart():
    from scipy.signal import lfilter

    random, false_alarms = np.random.default_rng(0), 0
    for _ in range(300):
        errors = lfilter([1], [1, -0.9], random.normal(size=(2, 3400)))
        blocks = np.sqrt((errors.reshape(2, 20, -1) ** 2).mean(axis=2))
        pair = [scores([np.sqrt(np.mean(b**2))], blocks=tuple(b)) for b in blocks]
        false_alarms += not contrast(*pair).tie
    # The level is 5%; a test that took the points as independent would give about 50%.
    assert 0.02 < false_alarms / 300 < 0.09


def test_a_measured_claim_shows_the_measurement_as_computed(graded):
    claims = (
        "claims: [{id: c, kind: measured, where: S, scores: {m: {metric: rmse}}, check: m == 10}]"
    )
    (claim,), _, _ = graded(claims, scores([11.0]))
    assert (claim.verdict, claim.printed, claim.computed) == ("fails", "10", 11)


def test_a_fact_about_the_papers_data_is_not_found_on_a_stand_in(graded):
    finding = """findings:
      - {id: f, title: Zeros, scores: {n: {metric: rmse}}, paper_data_only: true, summary: Some.}"""
    assert len(graded(finding, scores([4.0]))[1]) == 1
    assert graded(finding, scores([4.0], evidence="simulated"))[1] == []


def test_a_finding_appears_only_when_the_scores_bear_it_out(graded):
    finding = """findings:
      - {id: f, title: Naive wins, scores: {naive: {metric: rmse}}, when: naive < min(t.rmse),
         summary: "{naive:.2f} beats {min(t.rmse)}"}"""
    _, (found,), _ = graded(finding, scores([0.654]))
    assert (found.summary, found.evidence) == ("0.65 beats 1", "paper-data")
    assert graded(finding, scores([0.654], evidence="simulated"))[1] == []
    assert graded(finding, scores([1.5]))[1] == graded(finding, [])[1] == []
