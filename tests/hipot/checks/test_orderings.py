import numpy as np
import pytest

from hipot.checks.significance import contrast
from hipot.errors import InputError
from hipot.spec.loader import load_spec

from .made_up_scores import fixed, on_scores, seeded, untrained

SPEC = """
assumptions:
  way: {value: p, why: unsaid, alternatives: [q]}
tables:
  t: {where: Table 3, columns: [model, rmse], rows: [[naive, 1.295]]}
claims:
  - {id: cells, kind: rerun, where: Table 3, for_each: t, scores: {model: "{model}"},
     columns: {rmse: {metric: rmse}}}
  - {id: c, kind: ordering, where: Abstract, %s}
"""
LOWEST = "scores: {metric: rmse}, lowest: a, below: b"
LOW, MIDDLE, HIGH = [1.0, 1.1, 1.2], [2.0, 2.1, 2.2], [3.0, 3.1, 3.3]


@pytest.fixture
def graded(write_spec):
    return lambda scores, keys=LOWEST: on_scores(load_spec(write_spec(SPEC % keys)), scores)[0][1:]


def curves(model, values, **fields):
    """Two seeds on each curve."""
    by_curve = (seeded(model, [v, 1.001 * v], case=str(n), **fields) for n, v in enumerate(values))
    return [score for scores in by_curve for score in scores]


@pytest.mark.parametrize(
    ("a", "evidence", "verdict"),
    [
        (LOW, "paper-data", "holds"),
        (HIGH, "paper-data", "unmatched"),
        ([1.9, 2.3, 2.0], "paper-data", "tie"),
        (LOW, "simulated", "agrees"),
        (HIGH, "simulated", "differs"),
        ([1.9, 2.3, 2.0], "simulated", "tie"),
    ],
)
def test_an_ordering_needs_more_than_noise(graded, a, evidence, verdict):
    (claim,) = graded(curves("a", a, evidence=evidence) + curves("b", MIDDLE, evidence=evidence))
    assert (claim.verdict, claim.tie, claim.noisy) == (verdict, verdict == "tie", True)


def test_a_reversed_ordering_fails_once_a_table_confirms_the_protocol(graded):
    (claim,) = graded(seeded("a", HIGH) + seeded("b", MIDDLE) + untrained("naive", 1.2951))
    assert claim.verdict == "fails"


@pytest.mark.parametrize(
    ("keys", "better", "verdict", "printed"),
    [
        ("highest: a, above: b", "lower", "holds", "a > b"),
        ("best: a, than: b", "higher", "holds", "a beats b"),
        ("best: a, than: b", "lower", "unmatched", "a beats b"),
    ],
)
def test_either_direction(graded, keys, better, verdict, printed):
    scores = seeded("a", HIGH, better=better) + seeded("b", MIDDLE, better=better)
    (claim,) = graded(scores, f"scores: {{metric: rmse}}, {keys}")
    assert (claim.verdict, claim.printed) == (verdict, printed)


@pytest.mark.parametrize(
    ("keys", "message"),
    [("best: a, than: b", 'no value of rmse is "best"'), ("best: a, below: b", "one pair of")],
)
def test_an_ordering_without_a_direction_is_refused(graded, keys, message):
    scores = seeded("a", HIGH, better=None) + seeded("b", LOW, better=None)
    with pytest.raises(InputError, match=message):
        graded(scores, f"scores: {{metric: rmse}}, {keys}")


@pytest.mark.parametrize(("declared", "other"), [(LOW, HIGH), (HIGH, LOW)])
def test_an_alternative_counts_both_ways(graded, declared, other):
    scores = seeded("a", declared) + seeded("b", MIDDLE)
    scores += seeded("a", other, protocol="q") + seeded("b", MIDDLE, protocol="q")
    (claim,) = graded(scores, 'scores: {metric: rmse, protocol: "{way}"}, lowest: a, below: b')
    assert claim.verdict == "tie"
    kind = "missed-with" if declared is LOW else "met-with"
    assert (claim.reasons[-1].kind, claim.reasons[-1].labels) == (kind, ("way=q",))


def test_mse_and_rmse_are_one_test(graded):
    scores = seeded("a", LOW) + seeded("b", MIDDLE)
    (claim,) = graded(scores, "scores: {}, metrics: [mse, rmse], lowest: a, below: b")
    assert (claim.id, claim.cell) == ("c/b/rmse", "b, rmse and mse")


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        (fixed("a", 1) + fixed("b", 2), "holds"),
        (seeded("a", [1]) + seeded("b", [2]), "tie"),
        (seeded("a", LOW, evidence="simulated") + seeded("b", HIGH, evidence="simulated"), "tie"),
    ],
)
def test_noise_that_was_not_measured_settles_nothing(graded, scores, verdict):
    assert graded(scores)[0].verdict == verdict


def test_more_seeds_are_not_more_curves():
    def runs(model, values, seeds):
        return [s for n, v in enumerate(values) for s in seeded(model, [v] * seeds, case=str(n))]

    few, many = (contrast(runs("a", [1, 1, 2.2], n), runs("b", [2, 2, 2], n)) for n in (1, 50))
    assert (many.count, many.tie, many.p) == (3, True, pytest.approx(few.p))


def test_splits_of_one_table_are_not_independent():
    b = np.random.default_rng(0).uniform(0.9, 1.25, 30)
    for share, tie in ((0, False), (0.5, True)):
        pair = (seeded(n, v, test_over_train=share) for n, v in (("a", np.ones(30)), ("b", b)))
        assert contrast(*pair).tie == tie


def test_equal_forecasters_with_autocorrelated_errors_are_rarely_told_apart():
    from scipy.signal import lfilter

    random, false_alarms = np.random.default_rng(0), 0
    for _ in range(300):
        errors = lfilter([1], [1, -0.9], random.normal(size=(2, 3400)))
        blocks = np.sqrt((errors.reshape(2, 20, -1) ** 2).mean(axis=2))
        pair = [seeded("a", [np.sqrt(np.mean(b**2))], blocks=tuple(b)) for b in blocks]
        false_alarms += not contrast(*pair).tie
    # The level is 5%; a test that took the points as independent would give about 50%.
    assert 0.02 < false_alarms / 300 < 0.09
