"""The figures that the ANFIS spec's notes and findings quote, worked out without the checker."""

import numpy as np
import pytest
from scipy import stats

from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs

HALF = 0.05  # of the last digit in Table 7
SIZES = np.arange(20, 400)
# R-squared, adjusted R-squared, Mallows Cp and the number of inputs.
TABLE7 = {
    1: (33.6, 33.0, 33.2, 1),
    2: (18.6, 17.9, 66.8, 1),
    3: (53.6, 53.3, 50.7, 1),
    4: (46.9, 46.4, 75.0, 1),
    5: (61.7, 60.7, 7.8, 2),
    6: (53.9, 53.1, 3.0, 2),
    7: (47.9, 47.0, 3.0, 2),
    8: (60.4, 59.4, 10.6, 2),
    9: (51.2, 50.4, 3.0, 2),
    10: (50.0, 49.1, 3.0, 2),
    11: (64.6, 63.2, 3.6, 3),
    12: (63.0, 61.5, 7.1, 3),
    13: (68.0, 66.9, 5.0, 4),
}
SMALL_SAMPLE = {5, 8, 11, 12}


def sizes_that_give(printed, half, *ends):
    """The sample sizes at which the span between the ends reaches the printed value."""
    return set(SIZES[(np.min(ends, 0) <= printed + half) & (np.max(ends, 0) >= printed - half)])


def sizes_by_adjusted_r2(row):
    r2, adjusted, _, k = TABLE7[row]
    ends = [100 - (100 - r2 + d) * (SIZES - 1) / (SIZES - k - 1) for d in (-HALF, HALF)]
    return sizes_that_give(adjusted, HALF, *ends)


def sizes_by_cp(row, full_r2, full_inputs, full_half):
    r2, _, cp, k = TABLE7[row]
    ratios = [(100 - r2 + s * HALF) / (100 - full_r2 - s * full_half) for s in (-1, 1)]
    ends = [ratio * (SIZES - full_inputs - 1) - SIZES + 2 * (k + 1) for ratio in ratios]
    return sizes_that_give(cp, HALF, *ends)


def sizes_by_p(r, p):
    t = [x * np.sqrt((SIZES - 2) / (1 - x**2)) for x in (r - 0.0005, r + 0.0005)]
    return sizes_that_give(p, 0.0005, *(2 * stats.t.sf(x, SIZES - 2) for x in t))


def test_table_7_has_two_sample_sizes():
    small = set.intersection(*map(sizes_by_adjusted_r2, SMALL_SAMPLE))
    assert small == set(range(75, 84))
    assert all(120 in sizes_by_adjusted_r2(row) for row in TABLE7.keys() - SMALL_SAMPLE)


def test_each_cp_follows_under_the_reference_that_the_finding_names():
    assert all(120 in sizes_by_cp(row, 47.9, 2, HALF) for row in (1, 2))
    assert all(120 in sizes_by_cp(row, 68.0, 4, HALF) for row in (3, 4))
    assert all(80 in sizes_by_cp(row, 64.9, 4, 0) for row in SMALL_SAMPLE)


def test_no_one_sample_size_gives_every_p_value():
    others = {0.244: 0.007, 0.199: 0.029, 0.069: 0.452, 0.087: 0.343, 0.242: 0.008, 0.044: 0.631}
    assert 120 in set.intersection(*(sizes_by_p(*pair) for pair in others.items()))
    assert sizes_by_p(0.196, 0.033) == {118, 119}
    assert not sizes_by_p(0.196, 0.033) & sizes_by_p(0.199, 0.029)


@pytest.fixture(scope="module")
def audit():
    return grade(load_specs(["anfis-paper-life"]), Options(profile="audit")).results


def test_what_the_paper_leaves_open_or_prints_openly_is_no_failure(audit):
    verdicts = {claim.id: claim.verdict for claim in audit.claims}
    assert verdicts["mallows-cp"] == verdicts["life-at-least"] == "untestable"
    assert verdicts["lowest-training-error"] == "misprint"
    assert verdicts["best-subset"] == "holds"
    assert {"table7-mixes-runs", "bell-on-another-grid"} <= {x.id for x in audit.findings}
