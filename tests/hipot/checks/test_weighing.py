"""One case for each row of the table in `hipot.checks.weighing`."""

import pytest

from hipot.checks.kinds import ON_PAPER, ON_SCORES
from hipot.checks.weighing import Challenge, weigh
from hipot.reasons import PlainReason
from hipot.spec.claims import KINDS

DOUBT = PlainReason(kind="protocol-unconfirmed")


@pytest.mark.parametrize(
    ("first", "effect", "ruled_out", "doubt", "verdict", "kinds"),
    [
        ("not-run", "reverses", False, None, "not-run", []),
        ("holds", "reverses", False, None, "tie", ["missed-with"]),
        ("differs", "reverses", False, None, "tie", ["met-with"]),
        ("unmatched", "ties", False, DOUBT, "tie", ["tied-with"]),
        ("holds", "reverses", True, None, "holds", ["ruled-out"]),
        ("holds", "unknown", False, DOUBT, "holds", []),
        ("fails", "reverses", True, None, "fails", ["ruled-out"]),
        ("unmatched", "reverses", True, None, "unmatched", ["ruled-out"]),
        ("unmatched", "none", False, DOUBT, "unmatched", ["protocol-unconfirmed"]),
        ("unmatched", "unknown", True, None, "unmatched", ["not-tried"]),
        ("unmatched", "weakens", True, None, "unmatched", ["not-clearly-worse"]),
        ("unmatched", "none", False, None, "fails", ["confirmed-miss"]),
    ],
)
def test_the_first_rule_that_applies_decides(first, effect, ruled_out, doubt, verdict, kinds):
    challenges = [Challenge("k=2", "none"), Challenge("k=3", effect, ruled_out)]
    weighed, reasons = weigh(first, challenges, if_open="tie", doubt=doubt)
    assert (weighed, [reason.kind for reason in reasons]) == (verdict, kinds)


def test_each_kind_of_claim_has_one_check():
    assert sorted([*ON_PAPER, *ON_SCORES], key=str) == sorted(KINDS.values(), key=str)
