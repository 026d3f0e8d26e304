import pytest

from hipot.errors import InputError
from hipot.spec.loader import load_spec

from .made_up_scores import fixed, on_scores, seeded

HEAD = """
assumptions:
  limit: {value: 5, why: unsaid, alternatives: [2]}
tables:
  t: {where: Table 3, columns: [model, rmse], rows: [[A, 1.00]]}
"""
MEASURED = "claims: [{id: c, kind: measured, where: S, scores: {m: {metric: rmse}}, check: %s}]"
FINDING = """findings:
  - {id: f, title: T, scores: {a: {model: a, metric: rmse}, b: {model: b, metric: rmse}}, %s}"""
ELSEWHERE = {"evidence": "other-data"}


@pytest.fixture
def graded(write_spec):
    return lambda body, scores: on_scores(load_spec(write_spec(HEAD + body)), scores)


@pytest.mark.parametrize(
    ("check", "scores", "verdict"),
    [
        ("m == 10", fixed("a", 10), "holds"),
        ("m == 10", fixed("a", 11), "unmatched"),
        ("m == 10", fixed("a", 10, **ELSEWHERE), "untestable"),
        ("m < min(t.rmse)", fixed("a", 0.5, **ELSEWHERE), "untestable"),
        ("m < 1", fixed("a", 0.5, **ELSEWHERE), "agrees"),
        ("m < 1", seeded("a", [1.5, 1.6, 1.4], **ELSEWHERE), "differs"),
        ("m < 1", seeded("a", [0.5, 1.6, 1.4], **ELSEWHERE), "tie"),
        ("m < 1.02 * m", fixed("a", 1, **ELSEWHERE), "tie"),
        ("m < limit", fixed("a", 1), "holds"),
        ("m < limit", fixed("a", 3), "untestable"),
    ],
)
def test_a_measured_claim(graded, check, scores, verdict):
    (claim,), _, _ = graded(MEASURED % check, scores)
    assert claim.verdict == verdict


def test_the_measurement_shows_as_computed(graded):
    (claim,), _, _ = graded(MEASURED % "m == 10", fixed("a", 11, **ELSEWHERE))
    assert (claim.printed, claim.computed) == ("10", 11)


@pytest.mark.parametrize(
    ("keys", "summary"),
    [
        ("summary: '{a:range .1f}'", "2.0 (1.0 to 3.0 over 3 seeds)"),
        ("summary: '{a / b - 1:range .0%}'", "-20% (-60% to 20% over 3 seeds)"),
        ("summary: '{b:range .1f}'", "2.5"),
        ("summary: '{a_low} to {a_high} in {a_runs}'", "1 to 3 in 3"),
        ("when: a < b, summary: Lower.", "Lower. It is so in 2 of 3 seeds."),
        ("when: b < limit, summary: Low.", "Low. It is not so with limit=2."),
    ],
)
def test_a_finding_says_how_firm_it_is(graded, keys, summary):
    _, (finding,), _ = graded(FINDING % keys, seeded("a", [1, 2, 3]) + fixed("b", 2.5))
    assert finding.summary == summary


@pytest.mark.parametrize("keys", ["paper_data_only: true", "when: a < min(t.rmse)"])
def test_a_finding_on_the_paper_needs_its_data(graded, keys):
    finding = FINDING % f"{keys}, summary: Some."
    assert len(graded(finding, fixed("a", 0.5) + fixed("b", 1))[1]) == 1
    assert graded(finding, fixed("a", 0.5, **ELSEWHERE) + fixed("b", 1))[1] == []


def test_a_finding_appears_only_when_the_scores_bear_it_out(graded):
    finding = FINDING % "when: a < b, summary: Lower."
    assert graded(finding, fixed("a", 2) + fixed("b", 1))[1] == graded(finding, [])[1] == []


CHART = "summary: S., let: {p: min(t.rmse)}, chart: {axis: RMSE, bars: {a: Ours, p: Theirs}}"


def test_a_chart_draws_the_numbers_of_its_finding_with_their_seeds(graded):
    _, _, (figure,) = graded(FINDING % CHART, seeded("a", [1, 2, 6]) + fixed("b", 1))
    assert (figure.id, figure.title) == ("f", "T")
    assert [(s.label, s.x[0], s.y) for s in figure.panels[0].series] == [
        ("Our re-run", "Ours", [3]),
        ("One seed", "Ours", [1, 2, 6]),
        ("Printed in the paper", "Theirs", [1]),
    ]


def test_a_shortened_run_gets_no_chart(graded):
    _, (finding,), figures = graded(FINDING % CHART, fixed("a", 1, shortened=True) + fixed("b", 1))
    assert (finding.shortened, figures) == (True, [])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("explains: [g/2]", 'no claim or finding "g"'),
        ("chart: {axis: X, bars: {a: A, c: C}}", 'no score or let "c"'),
        ("let: {c: t.rmse}, chart: {axis: X, bars: {a: A, c: C}}", '"c" is not one number'),
    ],
)
def test_a_finding_that_names_the_wrong_thing_is_refused(graded, keys, message):
    with pytest.raises(InputError, match=message):
        graded(FINDING % f"summary: S., {keys}", fixed("a", 1) + fixed("b", 1))
