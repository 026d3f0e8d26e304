from pathlib import Path

import pytest

from hipot.records import DataSource
from hipot.report.terminal import next_step, summary
from hipot.results import Change


def simulated(name):
    source = DataSource(name=name, description="", evidence="simulated", sha256="", rows=1)
    return {"sources": [source]}


@pytest.mark.parametrize(
    ("verdict", "run", "step"),
    [
        ("not-run", {"profile": "quick", "errors": ["broke"]}, "mend the faults"),
        ("fails", {"changes": [Change(name="demo/a", old="holds", new="fails")]}, "--record"),
        ("not-run", {"profile": "quick", "paper": simulated("etth1")}, "hipot fetch"),
        ("not-run", {"profile": "quick", "paper": simulated("fleet")}, "--profile paper"),
        ("not-run", {"profile": "audit"}, "--profile quick"),
        ("fails", {}, "`hipot explain demo/a --results 'my out'`"),
        ("holds", {}, "open the report"),
    ],
)
def test_there_is_one_next_step(graded, results, verdict, run, step):
    where, last = next_step(
        results([graded("a", verdict)], **run), Path("my out"), ["etth1"]
    ).split("\n")
    assert "report.html" in where
    assert last.startswith("Next: ")
    assert step in last


def test_the_summary_ends_on_what_was_found(graded, results):
    first, last = summary(results([graded("a"), graded("b", "not-run")], "quick")).split("\n\n")
    assert first == "The quick profile left 1 check of the claims not run."
    assert last.endswith("Of 1 check, 1 fails.")


def test_a_fault_that_is_not_shown_has_its_place_named(graded, results):
    claims = [graded(f"c{n}").model_copy(update={"where": f"Table {n}"}) for n in range(1, 5)]
    assert "1 further point, with faults in Table 4." in " ".join(summary(results(claims)).split())
