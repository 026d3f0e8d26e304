"""A check that is laid out once, and tried on many sets of intervals."""

import pytest

from hipot.formula.syntax import Formula
from hipot.rounding.search import CheckTemplate


@pytest.mark.parametrize(
    ("check", "intervals", "refuted"),
    [
        ("a <= b", [(0.35, 0.45), (0.25, 0.35)], False),
        ("a <= b", [(0.45, 0.55), (0.25, 0.35)], True),
        ("a >= 0 and a <= b", [(-0.25, -0.15), (1, 1)], True),
        # b (1 - b) peaks at 0.25 inside the interval, and is 0.24 at both its ends.
        ("a == b * (1 - b)", [(0.2445, 0.2455), (0.4, 0.6)], False),
        # Plain interval arithmetic would allow up to 0.36.
        ("a == b * (1 - b)", [(0.295, 0.305), (0.4, 0.6)], True),
        ("a == 1 / b", [(0.5, 0.5), (0, 0)], False),
        ("a == sqrt(b)", [(5, 5), (-0.05, 0.05)], False),
    ],
)
def test_only_a_proven_miss_is_refuted(check, intervals, refuted):
    assert CheckTemplate(Formula.parse(check), ["a", "b"]).is_refuted(intervals) is refuted
