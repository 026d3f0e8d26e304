import base64

import lxml.html
import pytest

from hipot.records import FigureData
from hipot.report.html import mathml
from hipot.report.pages import pages
from hipot.results import GradedFinding

HOSTILE = '"><script>alert(1)</script><img src=//x onerror=y> &amp; </title></summary><!--'


def parsed(results, images=None):
    return lxml.html.fromstring(pages(results, images or {})["report.html"])


def test_users_text_adds_no_element_or_attribute(graded, results):
    def page(words):
        fields = dict.fromkeys(["where", "says", "quote", "note", "cell", "printed"], words)
        finding = GradedFinding(spec="demo", id="f", title=words, summary=words, evidence="printed")
        paper = {"title": words, "citation": words}
        paper |= {"assumptions": [{"name": words, "value": [words], "why": words}]}
        return parsed(results([graded("c", **fields)], paper=paper, findings=[finding]))

    hostile, plain = page(HOSTILE), page("Some words that are as long as the others")
    assert [(e.tag, e.keys()) for e in hostile.iter()] == [(e.tag, e.keys()) for e in plain.iter()]
    assert hostile.findtext(".//h2") == HOSTILE


@pytest.mark.parametrize(
    "latex",
    [
        r"\text{<script>alert(1)</script>}",
        r"\text{&#x3C;img src=x&#x3E;}",
        r"\href{javascript:alert(1)}{x}",
        r"\style{position:fixed}{x} \class{fails}{y} \color{red} z",
        r"\frac{<b>",
        r"\left( x",
        "{" * 5000,
    ],
    ids=range(7),
)
def test_a_symbol_gives_math_or_text_and_nothing_else(latex):
    for element in lxml.html.fromstring(mathml(latex)).iter():
        assert element.tag.startswith("m") or element.tag == "code"
        assert not {"href", "style", "class", "src"} & {*element.keys()}


def test_the_file_holds_its_math_and_figures_and_refers_to_nothing_else(graded, results):
    equation = {"name": "e", "where": "Eq 1", "says": "", "printed": r"y = \frac{\alpha}{2}"}
    figure = FigureData(id="f", title="A figure", evidence="paper-data", panels=[])
    run = results([graded("e")], paper={"equations": [equation], "figures": [figure]})
    page = parsed(run, {"figures/demo/printed-f.png": b"picture"})
    assert page.find(".//mfrac").text_content() == "\N{GREEK SMALL LETTER ALPHA}2"
    links = {link for _, _, link, _ in page.iterlinks()}
    assert links == {
        "#paper-demo",
        f"data:image/png;base64,{base64.b64encode(b'picture').decode()}",
    }
    assert page.get_element_by_id("paper-demo").tag == "h1"
    assert page.find(".//script") is None


def test_each_verdict_that_occurs_is_a_filter_that_marks_its_claims_and_rows(graded, results):
    page = parsed(results([graded("a/1"), graded("a/2", "holds"), graded("b", "holds")]))
    (claims,) = page.find_class("claims")
    labels = [label.text_content() for label in claims.iter("label")]
    assert labels == ["all 3", "fails 1", "holds 2"]
    marks = [(e.tag, e.get("data-verdicts")) for e in claims.xpath(".//*[@data-verdicts]")]
    assert marks == [
        *[("details", "fails holds"), ("tr", "fails"), ("tr", "holds")],
        *[("details", "holds"), ("tr", "holds")],
    ]
