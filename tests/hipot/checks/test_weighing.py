"""One case for each row of the table in `hipot.checks.weighing`."""

import pytest

from hipot.checks.kinds import ON_PAPER, ON_SCORES
from hipot.checks.weighing import Challenge, weigh
from hipot.reasons import PlainReason
from hipot.spec.claims import KINDS

EXCUSE = PlainReason(kind="protocol-unconfirmed")


@pytest.mark.parametrize(
    ("first", "effect", "ruled_out", "excuse", "verdict", "kinds"),
    [
        ("not-run", "reverses", False, None, "not-run", []),
        ("holds", "reverses", False, None, "tie", ["missed-with"]),
        ("differs", "reverses", False, None, "tie", ["met-with"]),
        ("unmatched", "ties", False, EXCUSE, "tie", ["tied-with"]),
        ("holds", "reverses", True, None, "holds", ["ruled-out"]),
        ("holds", "unknown", False, EXCUSE, "holds", []),
        ("fails", "reverses", True, None, "fails", ["ruled-out"]),
        ("unmatched", "reverses", True, None, "unmatched", ["ruled-out"]),
        ("unmatched", "none", False, EXCUSE, "unmatched", ["protocol-unconfirmed"]),
        ("unmatched", "unknown", True, None, "unmatched", ["not-tried"]),
        ("unmatched", "weakens", True, None, "unmatched", ["not-clearly-worse"]),
        ("unmatched", "none", False, None, "fails", ["confirmed-miss"]),
    ],
)
def test_the_first_rule_that_applies_decides(first, effect, ruled_out, excuse, verdict, kinds):
    challenges = [Challenge("k=2", "none"), Challenge("k=3", effect, ruled_out)]
    weighed, reasons = weigh(first, challenges, if_open="tie", excuse=excuse)
    assert (weighed, [reason.kind for reason in reasons]) == (verdict, kinds)


def test_each_kind_of_claim_has_one_check():
    assert sorted([*ON_PAPER, *ON_SCORES], key=str) == sorted(KINDS.values(), key=str)
