"""The sentences of reasons are output only: nothing else depends on how they are worded."""

import sys
from typing import get_args

import pytest

from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs
from hipot.reasons import PlainKind, PlainReason
from hipot.report.first_page import entries_of
from hipot.report.pages import pages
from hipot.report.terminal import next_step
from hipot.report.wording import reason_text


@pytest.mark.parametrize("kind", get_args(PlainKind))
def test_each_plain_reason_has_a_sentence(kind):
    assert reason_text(PlainReason(kind=kind)).endswith(".")


def test_rewording_every_reason_changes_nothing_else(monkeypatch, tmp_path):
    def audit():
        results = grade(load_specs(), Options(profile="audit")).results
        facts = [claim.model_dump(exclude={"detail", "cause"}) for claim in results.claims]
        entries = [
            [claim.id for claim in entry.claims]
            for paper in results.specs
            for entry in entries_of(results, paper)
        ]
        return (facts, entries, next_step(results, tmp_path)), pages(results, {})

    def reworded(*arguments):
        """Keep the number of words, which decides what fits on the first page."""
        return " ".join(f"qqq{word}" for word in reason_text(*arguments).split(" "))

    facts_before, pages_before = audit()
    for name, module in list(sys.modules.items()):
        if name.startswith("hipot.") and hasattr(module, "reason_text"):
            monkeypatch.setattr(module, "reason_text", reworded)
    facts_after, pages_after = audit()
    assert facts_after == facts_before
    assert pages_after != pages_before
    for name, page in pages_after.items():
        assert page.replace("qqq", "") == pages_before[name], name
