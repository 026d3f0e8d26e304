"""The control: on a paper that reproduces, the re-run must find so."""

import pytest

from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs
from hipot.spec.loader import bundled_specs


def test_it_runs_only_when_named(hipot):
    assert "ett-linear" not in bundled_specs()
    assert "ett-linear" in hipot("list").out


def test_without_data_its_printed_slip_is_found_and_nothing_is_simulated():
    results = grade(load_specs(["ett-linear"]), Options(profile="paper", jobs=1)).results
    failed = {claim.id for claim in results.claims if claim.verdict == "fails"}
    assert failed == {"multivariate-mae/etth2-336-logtrans", "improvement/etth2-720-linear"}
    assert (results.scores, results.errors) == ([], [])


@pytest.mark.slow
def test_the_simple_models_reproduce(data_file):
    data = {name.lower(): data_file(f"ett/{name}.csv") for name in ("ETTh1", "ETTm1")}
    results = grade(load_specs(["ett-linear"]), Options(profile="paper", data=data)).results
    claims = {claim.id: claim for claim in results.claims}
    rows = [f"{name}-{horizon}" for name in data for horizon in (96, 192, 336, 720)]
    repeat = [claims[f"multivariate/{row}-repeat/{m}"] for row in rows for m in ("mse", "mae")]
    assert [claim.verdict for claim in repeat] == ["holds"] * 16
    assert all(claim.reasons[0].labels == ("test_batch=32",) for claim in repeat)
    assert [claims[f"univariate/{row}-nlinear/mse"].verdict for row in rows] == ["holds"] * 8
    assert claims["univariate/etth1-96-linear/mse"].verdict == "unmatched"
    assert results.errors == []
