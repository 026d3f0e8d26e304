"""Whatever text comes from a spec stays text in Markdown."""

import json

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hipot.report.blocks import TableBlock, one_line
from hipot.report.markdown import escaped, page

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = "a | b <script>x</script> [l](http://x) ![i](y) *b* `c` $m$ &amp;\n# h\n```"


def inline_kinds(markdown):
    return {child.type for token in MARKDOWN.parse(markdown) for child in token.children or ()}


@given(st.text("ab1 .)-+=_*`[]()<>!#|&$~\\\n", min_size=1).filter(str.strip))
def test_any_text_renders_as_itself(words):
    _, inline, _ = tokens = MARKDOWN.parse(escaped(words))
    assert tokens[0].type == "paragraph_open"
    assert [(child.type, child.content) for child in inline.children] == [("text", one_line(words))]


def test_a_cell_stays_one_cell():
    tokens = MARKDOWN.parse(page([TableBlock(["x", "y"], [[HOSTILE, "1.10"]])]))
    cells = [token.children[0].content for token in tokens if token.type == "inline"]
    assert cells == ["x", "y", one_line(HOSTILE), "1.10"]


def test_a_specs_text_cannot_change_the_structure_of_the_report(hipot, tmp_path):
    def report(words):
        spec = {
            "format": 1,
            "id": "demo",
            "title": words,
            "citation": words,
            "assumptions": {"k": {"value": words, "why": words}},
            "equations": {"e": {"where": words, "says": words, "formula": "1"}},
            "tables": {"t": {"where": words, "columns": ["name", "a"], "rows": [[words, "1"]]}},
            "claims": [
                {"id": "c", "where": words, "says": words, "note": words}
                | {"for_each": "t", "check": "a == 5"}
            ],
        }
        (tmp_path / "demo.spec.yaml").write_text(json.dumps(spec))
        out = tmp_path / "out"
        finished = hipot("run", tmp_path / "demo.spec.yaml", "--profile", "audit", "--out", out)
        assert finished.status == 0, finished.err
        return [(out / name).read_text() for name in ("report.md", "demo.md")]

    for hostile, plain in zip(report(HOSTILE), report("Words"), strict=True):
        assert [t.type for t in MARKDOWN.parse(hostile)] == [t.type for t in MARKDOWN.parse(plain)]
        assert inline_kinds(hostile) == inline_kinds(plain)
