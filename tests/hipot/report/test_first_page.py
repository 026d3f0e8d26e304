import re

import pytest

from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs
from hipot.reasons import CounterexampleReason, SharedCause, UnmetComparison
from hipot.report.first_page import entries_of
from hipot.report.pages import pages
from hipot.results import GradedFinding, Ordering


def sections(results):
    """Return each paper's section of the first page, in Markdown."""
    parts = re.split(r"(?m)^(?=## )", pages(results, {})["report.md"])
    return parts[1 : 1 + len(results.specs)]


def grouped(results):
    """Return the ids of the cells in each entry of the first paper."""
    return [[claim.id for claim in entry.claims] for entry in entries_of(results, results.specs[0])]


def finding(name, **fields):
    usual = {"title": f"Title {name}", "summary": "It is so.", "evidence": "printed"}
    return GradedFinding(spec="demo", id=name, **usual | fields)


@pytest.mark.parametrize("length", [1, 7, 30, 110, 225, 400])
def test_a_paper_gets_at_most_250_words_and_no_fault_goes_unmentioned(graded, results, length):
    claims = [
        graded(f"c{n}", where=f"Table {n}", says=f"{n} " + "word " * length) for n in range(40)
    ]
    (section,) = sections(results(claims, paper={"title": "long " * length}))
    assert len(section.split()) <= 250
    shown = len(re.findall(r"(?m)^\d+\. ", section))
    assert shown >= 1
    assert f"has {40 - shown} further points, with faults in Table {shown}, " in section


def test_an_entry_has_the_place_the_quote_both_values_and_its_basis(graded, results):
    claim = graded("c/a", cell="unit 2", page=7, quote="lives long", assumptions=["kind"])
    assert (
        '**Table 1, page 7: A check fails.** The paper says: "lives long". Checked: Statement c. '
        "For unit 2, 1.0 is printed, and we compute 2. *From the paper alone, with assumptions on "
        "kind.*"
    ) in sections(results([claim]))[0]


@pytest.mark.parametrize("more", ["", ", meant: a <= 2 * b"], ids=["fails", "misprint"])
def test_a_bound_is_not_passed_off_as_the_right_value(audit, results, more):
    (claim,) = audit(f"""
        tables: {{t: {{where: T, columns: [name, a, b], rows: [[x, 3.0, 2.0]]}}}}
        claims: [{{id: c, where: T, for_each: t, check: a <= b{more}}}]
    """).values()
    assert (claim.relation, claim.reasons[0].kind) == ("at most", "bound")
    assert "3.0 is printed, and it should be at most 2." in sections(results([claim]))[0]


def test_a_failed_property_shows_its_counterexample_and_no_formula(graded, results):
    fault = UnmetComparison(left="f(x)", comparison="<", right="1", values=(2, 1))
    reason = CounterexampleReason(kind="counterexample", fault=fault, inputs=(("x", "0.5"),))
    (section,) = sections(results([graded("c", evidence="property", reasons=(reason,))]))
    assert re.findall(r"\d[\d.]*\b", section.partition("x = ")[2])[:3] == ["0.5", "2", "1"]
    assert "f(x)" not in section


CAUSE = SharedCause(mismatches=2, name="n", row=None, printed="108", values=(120, 120))


@pytest.mark.parametrize("shared", [{"shared_cause": CAUSE}, {"note": "One slip."}, {"cell": "x"}])
def test_one_cause_is_one_entry(graded, results, shared):
    claims = [graded("a/1", **shared), graded("a/2"), graded("b", **shared), graded("c")]
    assert grouped(results(claims)) == [["a/1", "a/2", "b"], ["c"]]


def test_a_finding_takes_in_only_the_cells_that_it_names(graded, results):
    claims = [graded("a/1"), graded("a/10"), graded("b/1"), graded("b/2")]
    findings = [finding("g"), finding("f", explains=["a/1", "b", "g"])]
    assert grouped(results(claims, findings=findings)) == [["a/1", "b/1", "b/2"], ["a/10"]]


def test_findings_that_name_each_other_are_not_lost(results):
    findings = [finding("f", explains=["g"]), finding("g", explains=["f"])]
    page = pages(results([], findings=findings), {})["demo.md"]
    assert "Title f" in page
    assert "Title g" in page


def test_a_shortened_run_stays_off_the_first_page_and_hides_no_fault(graded, results):
    short = finding("f", shortened=True, evidence="paper-data", explains=["a"])
    written = pages(results([graded("a")], findings=[short]), {})
    assert "Title f" not in written["report.md"]
    assert "A check fails" in written["report.md"]
    assert "From a shortened run on the paper's data" in written["demo.md"]


def test_entries_are_in_the_order_of_their_weight(graded, results):
    claims = [
        graded("slip", "misprint"),
        graded("wrong"),
        graded("elsewhere", "differs", evidence="simulated", headline=True),
        graded("central", headline=True),
    ]
    assert grouped(results(claims)) == [["central"], ["elsewhere"], ["wrong"], ["slip"]]


def test_checks_of_our_code_are_no_support_for_a_paper(graded, results):
    ours = [graded(f"p{n}", "holds", subject="implementation") for n in range(9)]
    run = results([*ours, graded("a", "untestable")])
    assert "No check came to a decision" in sections(run)[0]
    assert "Of 1 check, 1 settles nothing." in sections(run)[0]
    assert "counted apart: 9 hold." in pages(run, {})["report.md"]


def test_headings_differ_whatever_a_spec_calls_things(graded, results):
    claims = [graded("a"), graded("b"), graded("c", where="Table 1: A check fails (2)")]
    for name, page in pages(results(claims, paper={"title": "This run"}), {}).items():
        headings = re.findall(r"<h\d[^>]*>(.*)</h" if "html" in name else r"(?m)^#+ (.*)", page)
        assert len(headings) == len(set(headings)) > 2


def test_the_pages_of_the_bundled_papers_are_short_and_hold_no_formula():
    results = grade(load_specs(), Options(profile="audit")).results
    assert all(100 < len(section.split()) <= 250 for section in sections(results))
    for name, page in pages(results, {}).items():
        prose = re.sub(r"(?s)```math.*?```|<style>.*?</style>", "", page)
        assert not re.search(r'==|\\\[\\\[|\[\[|\{"|\w_\w+\(', prose), name
        assert name.endswith(".html") or len(page.split()) < 3500


def test_an_ordering_names_whose_figure_is_whose(graded, results):
    ordering = Ordering(first="Ours", second="Theirs", metrics=("mae",), values=(0.5, 0.6))
    fields = {"relation": "ordering", "ordering": ordering}
    claim = graded("c", "tie", evidence="simulated", headline=True, **fields)
    assert "In mae, Ours has 0.5 and Theirs 0.6." in sections(results([claim]))[0]
