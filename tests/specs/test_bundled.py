"""What the harness must compute about the three papers."""

import json
import subprocess
import sys

import pytest

from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs


@pytest.fixture(scope="module")
def results():
    return grade(load_specs(), Options(profile="audit")).results


@pytest.fixture(scope="module")
def claims(results):
    return {claim.name: claim for claim in results.claims}


def test_verdicts_are_the_recorded_ones(results):
    assert results.ok


def test_every_equation_and_table_is_touched(results):
    coverage = {p.id: [(c.total, c.untouched) for c in p.coverage.values()] for p in results.specs}
    assert coverage == {
        "anfis-paper-life": [(15, []), (13, [])],
        "emd-bilstm": [(14, []), (4, [])],
        "pdc-residual-lstm": [(15, []), (3, [])],
    }
    assert [len(paper.equations) for paper in results.specs] == [15, 15, 15]


def test_unit_2_does_not_follow_from_its_dp(claims):
    claim, years = (claims[f"anfis-paper-life/{name}-life/2"] for name in ("remaining", "expected"))
    assert (claim.verdict, claim.printed, round(claim.computed, 2)) == ("fails", "90.79", 87.96)
    assert (years.verdict, claim.cause, years.cause) == ("fails", None, None)  # No DP mends both.


def test_unit_3_needs_upgraded_paper(claims):
    claim = claims["anfis-paper-life/expected-life/3"]
    assert (claim.verdict, round(claim.computed, 2)) == ("untestable", 29.30)
    assert claim.alternatives["paper_type=kraft"].verdict == "fails"


def test_misprinted_equations(results):
    found = {(c.spec, c.where) for c in results.claims if c.verdict == "misprint"}
    assert found >= {("anfis-paper-life", f"Eq {n}") for n in (9, 15)}
    assert ("emd-bilstm", "Eq 10") in found
    assert ("pdc-residual-lstm", "Eq 15") not in found  # Its E0 is right as the test voltage.


def test_the_p_values_imply_about_120_samples(results):
    failed = [c for c in results.claims if "p-values" in c.id and c.verdict == "fails"]
    implied = [x.value for claim in failed for x in claim.reasons[-1].inputs if x.name == "n"]
    assert implied == pytest.approx([120] * 7, abs=2)


def test_the_polarization_current_is_derived(claims):
    for name in ("total_density", "charging_current"):
        claim = claims[f"pdc-residual-lstm/{name}"]
        assert claim.verdict == "holds"
        assert {"follows", "unit-fits"} <= {reason.kind for reason in claim.reasons}


def test_printed_samples_are_in_the_data(data_file):
    data = {name.lower(): data_file(f"ett/{name}.csv") for name in ("ETTh1", "ETTm1")}
    results = grade(load_specs(["emd-bilstm"]), Options(profile="audit", data=data)).results
    verdicts = {claim.id: claim.verdict for claim in results.claims}
    assert [v for name, v in verdicts.items() if "-sample/" in name] == ["holds"] * 8
    assert verdicts["sample-count"] == "near"
    assert results.ok


@pytest.mark.slow
def test_the_audit_loads_no_heavy_library(tmp_path):
    script = (
        "import atexit, json, sys; from hipot.cli import main;"
        "atexit.register(lambda: print(json.dumps(list(sys.modules)), file=sys.stderr));"
        "main(['run', '--profile', 'audit'])"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0
    heavy = {"tensorflow", "keras", "jax", "numba", "matplotlib", "sklearn", "distributed"}
    assert heavy.isdisjoint(json.loads(done.stderr))
