"""Layouts in which a cell could get the wrong labels."""

import pytest
from reportlab.pdfgen.canvas import Canvas

from hipot.papers.draft import draft


class Page:
    """Sets lines of Times, each as words centred on the given places."""

    def __init__(self, path):
        self.path, self.canvas, self.y = path, Canvas(str(path)), 760
        self.canvas.setFont("Times-Roman", 10)

    def line(self, texts, places=(120, 220, 280)):
        self.y -= 12
        for text, x in zip(texts.split("|"), places, strict=False):
            self.canvas.drawCentredString(x, self.y, text)

    def rule(self, gap=4):
        self.y -= gap
        self.canvas.line(80, self.y, 320, self.y)

    def table(self, *rows):
        self.rule(10)
        self.line(rows[0])
        self.rule()
        for row in rows[1:]:
            self.line(row)
        self.rule()

    def read(self):
        self.canvas.save()
        return tables(self.path)


def tables(path):
    return [draft_table.structured for draft_table in draft(path, "paper").tables]


def cells(table):
    return {entry.label: entry.cell.text for entry in table.numbers()}


@pytest.fixture
def page(tmp_path):
    return Page(tmp_path / "paper.pdf")


@pytest.fixture
def typed(tmp_path):
    def read(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tables(tmp_path / name)

    return read


def test_tables_that_nearly_touch_keep_their_own_captions(page):
    page.line("Table 1. Errors.", [200])
    page.table("Model|MSE|MAE", "A|1.1|1.0", "B|1.2|1.0")
    page.table("Model|MSE|MAE", "A|2.1|1.0", "B|2.2|1.0")
    page.y -= 4
    page.line("Table 2. More errors.", [200])
    assert [(t.where, len(t.body), cells(t)["A, MSE"]) for t in page.read()] == [
        ("Table 1", 2, "1.1"),
        ("Table 2", 2, "2.1"),
    ]


def test_a_wrapped_label_stays_between_its_rules(page):
    page.line("Table 1. Errors.", [200])
    rows = ["Model|MSE|MAE", "Support vector|1.1|1.0;RBF", "Random|1.2|1.0;Forest", "Ours|1.3|1.0"]
    for row in rows:
        page.rule()
        for line in row.split(";"):
            page.line(line)
    page.rule()
    assert page.read()[0].labels == [("Support vector RBF",), ("Random Forest",), ("Ours",)]


def test_headings_that_touch_are_parted(page):
    places = (120, 186, 218, 249, 281)
    page.line("Table 1. Errors.", [200])
    page.rule()
    page.line("Transformer 1|Transformer 2", (203, 264))
    for row in ("Model|RMSE|MAE|RMSE|MAE", "A|1.52|1.21|3.52|3.01", "B|1.41|1.10|3.41|2.90"):
        page.line(row, places)
    page.rule()
    assert cells(page.read()[0])["B, Transformer 2, RMSE"] == "3.41"


def test_headings_out_of_step_are_not_graded(typed):
    head = "<tr><td>Model<td><td colspan=2>North South<td><tr><td>" + "<td>RMSE<td>MAE" * 2
    row = "<tr><td>A<td>1.5<td>1.2<td>1.1<td>1.0"
    (table,) = typed("a.html", f"<table><thead>{head}</thead>{row * 2}</table>")
    assert "do not line up" in table.printed.doubt


def test_columns_that_align_a_number_are_one_cell(typed):
    (table,) = typed(
        "a.tex",
        r"""\begin{tabular}{l*{2}{r@{.}l}r@{$\,\pm\,$}l}
        Model & \multicolumn{2}{c}{RMSE} & \multicolumn{2}{c}{MAE} & \multicolumn{2}{c}{F1} \\
        A & 11&52 & \sout{8}9&05 & 91.2&0.3 \\
        \multicolumn{7}{l}{The mean is weighted.} \end{tabular}""",
    )
    assert cells(table) == {"A, RMSE": "11.52", "A, MAE": "9.05", "A, F1": "91.2\u00b10.3"}
    assert table.printed.notes.strip() == "The mean is weighted."


def test_hidden_and_struck_digits_are_not_read(typed):
    row = '<tr><td>A<td>1.5<span style="display:none">00</span><td><del>2.2</del> 1.2'
    (table,) = typed("a.html", f"<table><tr><th>Model<th>RMSE<th>MAE{row}</table>")
    assert cells(table) == {"A, RMSE": "1.5", "A, MAE": "1.2"}


def test_a_number_that_may_end_a_label_leaves_the_table_unsure(typed):
    rows = "Model MSE RMSE MAE\nGRU 4.00 2.00 1.40\nModel 3 1.00 0.80\nSVR 1.00 1.00 0.80"
    (table,) = typed("a.txt", f"Title\n\nTable 1. Errors\n{rows}\n")
    assert "single spaces" in table.printed.doubt


def test_line_numbers_do_not_hide_a_test(page, graded):
    lines = ["The oil of each unit was sampled in the morning."] * 6
    lines[2:4] = ["The effect was there, and it had t(28) = 1.20,", "p = .003, as we had thought."]
    for number, text in enumerate(lines, 1):
        page.line(f"{number}|{text}", (40, 200))
    page.read()
    assert [(c.verdict, c.printed) for c in graded(page.path).claims] == [("fails", ".003")]
