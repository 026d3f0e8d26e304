"""The results in the docs are complete, and are what today's specs make of the stored scores."""

from pathlib import Path

import pytest

from hipot.checks.scores import Scores
from hipot.grading.experiments import Stored
from hipot.grading.options import Options
from hipot.grading.pipeline import load_specs
from hipot.grading.verdicts import grade_on_paper, grade_on_scores, plan
from hipot.reasons import NamedReason
from hipot.results import read_results
from hipot.spec.scope import Scope

FOLDER = Path(__file__).parents[2] / "docs" / "results"


@pytest.fixture(scope="module")
def published():
    return read_results(FOLDER)


def test_nothing_was_left_out(published):
    assert published.ok
    assert published.run.profile == "paper"
    assert [claim.name for claim in published.claims if claim.verdict == "not-run"] == []


@pytest.mark.slow
def test_regrading_changes_no_verdict(published):
    stored, fresh = Stored([FOLDER]), []
    for spec in load_specs():
        scores = [s for name in spec.experiments for s in stored.experiment(spec, name).scores]
        scope = Scope(spec)
        absent = dict.fromkeys(spec.datasets, NamedReason(kind="needs-fetch", names=("any",)))
        fresh += grade_on_paper(scope, Options(), absent)
        fresh += grade_on_scores(scope, Options(), Scores(spec, scores, {}, plan(scope)))[0]
    verdicts = {claim.name: claim.verdict for claim in fresh if claim.verdict != "not-run"}
    assert len(verdicts) > 400
    assert verdicts.items() <= {claim.name: claim.verdict for claim in published.claims}.items()
