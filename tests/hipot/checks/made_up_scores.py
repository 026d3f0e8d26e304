"""Scores as an experiment would give them, for the tests of the claims that read them."""

from hipot.checks.scores import Scores
from hipot.grading.options import Options
from hipot.grading.verdicts import grade_on_scores
from hipot.records import Score
from hipot.spec.scope import Scope

SHARED = {
    "dataset": "d",
    "protocol": "p",
    "metric": "rmse",
    "better": "lower",
    "evidence": "paper-data",
}


def seeded(model, values, **fields):
    return [Score(model=model, seed=n, value=v, **SHARED | fields) for n, v in enumerate(values)]


def fixed(model, value, **fields):
    """Of a method that is fitted, with nothing random."""
    return [Score(model=model, value=value, **SHARED | fields)]


def untrained(model, value, **fields):
    return fixed(model, value, trained=False, **fields)


def on_scores(spec, scores, planned=None):
    return grade_on_scores(Scope(spec), Options(), Scores(spec, scores, {}, planned))
