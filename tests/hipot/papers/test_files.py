"""Papers' files through the commands: drafts, folders, other sources, and what is refused."""

import csv
import gzip
import json
import random
import subprocess
import sys
import tarfile
import zipfile

import pypdfium2
import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from hipot.papers.draft import draft
from hipot.papers.pdf.reader import MAX_PAGES
from hipot.spec.loader import FORMAT

from .made_up_tables import wide_errors
from .typesetting import LAYOUTS, TITLE, table_element, tabular

TABLE = wide_errors(random.Random(0), 1)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def paper(tmp_path):
    LAYOUTS["three-rules.pdf"](tmp_path / "paper.pdf", [TABLE])
    return tmp_path / "paper.pdf"


def failed(finished):
    return [c for c in json.loads(finished.out)["claims"] if c["verdict"] == "fails"]


@pytest.mark.parametrize("layout", ["three-rules.pdf", "turned.pdf"])
def test_a_flag_has_its_page_and_a_picture_with_the_cell_marked(hipot, tmp_path, layout):
    LAYOUTS[layout](tmp_path / "paper.pdf", [TABLE])
    (flag,) = failed(hipot("run", "paper.pdf", "--json"))
    page = 2 if layout == "turned.pdf" else 1
    assert (flag["where"], flag["page"], flag["printed"]) == ("Table 1", page, TABLE.slips[0])
    picture = Image.open(tmp_path / "hipot-report" / flag["picture"])
    marked = [
        (x, y)
        for x in range(picture.width)
        for y in range(picture.height)
        if picture.getpixel((x, y)) == (204, 0, 0)
    ]
    (left, top), (right, bottom) = min(marked), max(marked)
    assert (
        picture.crop((left + 3, top + 3, right - 3, bottom - 3)).convert("L").getextrema()[0] < 90
    )
    report = (tmp_path / "hipot-report/paper.md").read_text("utf-8")
    assert flag["picture"] in report
    assert TITLE in report
    assert f"Checked {6 * len(TABLE.body)} of {6 * len(TABLE.body)} numbers (100%)" in report


def test_a_kept_draft_gives_the_same_verdicts(hipot, paper, tmp_path):
    assert hipot("new", "kept", "--from", paper).status == 0
    with (tmp_path / "kept/table1.csv").open(encoding="utf-8") as file:
        first = next(csv.DictReader(file))
    site, horizon, mse, mae = (cell.strip("*") for cell in TABLE.body[0][:4])
    assert list(first.values())[:6] == ["1", site, horizon, TABLE.header[0][2], mse, mae]
    kept, direct = (json.loads(hipot("run", n, "--json").out)["claims"] for n in ("kept", paper))
    keys = ("id", "verdict", "printed", "page")
    assert [[c[k] for k in keys] for c in kept] == [[c[k] for k in keys] for c in direct]


def test_a_kept_draft_is_in_the_current_format_and_keeps_its_comments(paper):
    text = draft(paper, "kept").files()["kept.spec.yaml"]
    assert f"\nformat: {FORMAT}\n" in text
    assert f"\n  # {TABLE.caption}\n  table1:\n" in text


def test_each_cell_of_the_spec_keeps_its_page_and_box(paper):
    table = draft(paper, "paper").spec().tables["table1"]
    mse, mae = (table.box(table.keys[0], column) for column in ("mse", "mae"))
    assert (mse.page, mae.page) == (1, 1)
    assert mse.right < mae.left
    assert mse.top == pytest.approx(mae.top, abs=1)


@pytest.mark.parametrize("separator", [";", "|"])
@pytest.mark.parametrize("kept", [False, True])
def test_separators_in_cells_cost_no_verdict(hipot, tmp_path, separator, kept):
    rows = "".join(f"<tr><td>{name} {separator} x<td>2 {separator} 4" for name in "ABC")
    (tmp_path / "paper.html").write_text(
        f"<table><caption>Table 1. Windows</caption><tr><th>Model<th>Lengths{rows}</table>"
        "<table><caption>Table 2. Errors</caption><tr><th>Model<th>MAE<th>RMSE"
        "<tr><td>A<td>0.31<td>0.42<tr><td>B<td>0.95<td>0.51<tr><td>C<td>0.40<td>0.55</table>"
    )
    hipot("new", "kept", "--from", "paper.html")
    finished = hipot("run", "kept" if kept else "paper.html", "--json")
    assert [claim["printed"] for claim in failed(finished)] == ["0.95"]


def test_verdicts_recorded_beside_a_paper_are_not_its_own(graded, paper, tmp_path):
    run = {"profile": "quick", "data": {}, "verdicts": {"of-another-spec": "holds"}}
    (tmp_path / "paper.verdicts.json").write_text(json.dumps({"runs": [run]}))
    assert graded(paper).changes == []


def test_a_draft_overwrites_nothing(hipot, paper, tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/table1.csv").write_text("mine")
    assert "table1.csv already exists" in hipot("new", "kept", "--from", paper).err
    assert [file.read_text() for file in (tmp_path / "kept").iterdir()] == ["mine"]


def test_one_bad_file_does_not_stop_a_folder(hipot, paper, tmp_path):
    LAYOUTS["paper.tex"](tmp_path / "paper.tex", [TABLE])
    (tmp_path / "cut.pdf").write_bytes(paper.read_bytes()[:900])
    finished = hipot("run", tmp_path, "--json")
    assert finished.status == 2
    assert [claim["spec"] for claim in failed(finished)] == ["paper", "paper-tex"]
    assert "cut.pdf: it is damaged" in (tmp_path / "hipot-report/report.md").read_text("utf-8")


def canvas(path, pages=1, text="Some words that fill a line of this page.", **options):
    drawn = Canvas(str(path), **options)
    for _ in range(pages):
        drawn.drawString(72, 700, text)
        drawn.showPage()
    drawn.save()


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("locked.pdf", lambda path: canvas(path, encrypt="secret"), "it is encrypted"),
        ("long.pdf", lambda path: canvas(path, MAX_PAGES + 1), "past the limit of 300"),
        ("scan.pdf", lambda path: canvas(path, text=""), "it is a scan"),
        ("empty.pdf", lambda path: path.touch(), "it is empty"),
        ("absent.pdf", lambda path: None, "No such file"),
        ("paper.docx", lambda path: path.write_text("PK"), "Save it as one"),
        ("cut.xml", lambda path: path.write_text("<article><body>"), "not well-formed"),
        ("other.xml", lambda path: path.write_text("<feed/>"), "not a JATS article"),
        ("cut.tar.gz", lambda path: path.write_bytes(gzip.compress(b"x" * 999)[:20]), "damaged"),
        ("grows.tex", lambda path: path.write_text(r"\def\a{" + r"\a" * 99 + r"}\a"), "expand"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_by_name(hipot, tmp_path, name, write, cause):
    write(tmp_path / name)
    finished = hipot("run", name)
    assert (finished.status, finished.err.startswith(f"{name}: ")) == (2, True)
    assert cause in finished.err
    assert not (tmp_path / "hipot-report").exists()


@pytest.mark.parametrize("name", ["paper.html", "paper.md"])
@pytest.mark.parametrize("command", [["run"], ["new", "kept", "--from"]])
def test_a_page_that_is_one_unclosed_comment_is_refused_by_name(hipot, tmp_path, name, command):
    (tmp_path / name).write_text("<!-- <table><tr><td>0.5")
    finished = hipot(*command, name)
    assert finished.status == 2
    assert finished.err.startswith(f"{name}: all of it lies in a comment")
    assert not (tmp_path / "kept").exists()


def test_silence_is_not_a_pass(hipot, tmp_path):
    canvas(tmp_path / "paper.pdf", text="Table 1. Errors, in a picture.")
    out = " ".join(hipot("run", "paper.pdf").out.split())
    assert "No check applies" in out
    assert "Not graded, for an unsure reading: Table 1." in out


def test_an_unsure_table_is_shown_and_not_graded(hipot, tmp_path):
    text = "T\n\nTable 1. E.\n\nModel RMSE MAE R2\nA 0.5 0.9 0.8\nB 0.5 0.9\nC 0.7 0.6 0.9\n"
    (tmp_path / "paper.txt").write_text(text)
    assert json.loads(hipot("run", "paper.txt", "--json").out)["claims"] == []
    assert "| B | 0.5 | 0.9 |" in (tmp_path / "hipot-report/paper.md").read_text("utf-8")


def test_a_page_that_is_stored_turned(hipot, paper, tmp_path):
    document = pypdfium2.PdfDocument(paper)
    document[0].set_rotation(90)
    document.save(tmp_path / "turned.pdf")
    assert [
        claim["printed"] for claim in failed(hipot("run", "turned.pdf", "--json"))
    ] == TABLE.slips


@pytest.mark.parametrize("packing", ["folder", "2101.00001v2", "source.zip"])
def test_latex_in_parts(hipot, tmp_path, packing):
    folder = tmp_path / "folder"
    (folder / "parts").mkdir(parents=True)
    (tmp_path / "outside.tex").write_text(
        rf"\begin{{table}}\caption{{Not ours}}{tabular(TABLE)}\end{{table}}"
    )
    (folder / "main.bbl").touch()
    (folder / "parts/table.tex").write_text(tabular(TABLE))
    (folder / "main.tex").write_text(r"""
        \newcommand{\best}[1]{{\color{red}\bf #1}} \begin{document} \input{../outside}
        % \begin{table}\caption{Old}\input{parts/table}\end{table}
        \iffalse \begin{table}\caption{Older}\input{parts/table}\end{table} \fi
        \begin{table*}\resizebox{\linewidth}{!}{\input{parts/table}}\caption{New}\end{table*}
        \end{document}""")
    with tarfile.open(tmp_path / "2101.00001v2", "w:gz") as tar:
        tar.add(folder, ".")
    with zipfile.ZipFile(tmp_path / "source.zip", "w") as packed:
        for file in folder.rglob("*.tex"):
            packed.write(file, file.relative_to(tmp_path))
    finished = hipot("run", packing, "--json")
    assert [(c["where"], c["printed"]) for c in failed(finished)] == [("Table 1", TABLE.slips[0])]
    reading = json.loads(finished.out)["specs"][0]["reading"]
    assert [table["caption"] for table in reading["tables"]] == ["New"]
    assert "../outside" in reading["remarks"][0]


def test_a_papers_words_stay_text(tmp_path):
    rows = '| Model | RMSE | MAE |\n|-|-|-|\n| =cmd() | 1.0 | 0.5 |\n| it\'s: "b" #1 | 1.0 | 0.5 |'
    (tmp_path / "paper.md").write_text(f"# a: {{b}} #c\n\nTable 1. x\n\n{rows}")
    assert "1,'=cmd(),1.0" in draft(tmp_path / "paper.md", "paper").files()["table1.csv"]


@pytest.mark.parametrize(
    "markup", [tabular(TABLE).replace(r"\best", r"\textbf"), table_element(TABLE)]
)
def test_a_table_pasted_into_a_spec(audit, markup):
    pasted = markup.replace("\n", "\n" + " " * 14)
    claims = audit(f"""
        tables:
          t:
            where: Table 1
            groups: model
            key: [site, horizon]
            text: |
              {pasted}
        claims: [{{id: c, where: Table 1, for_each: t, check: mae <= sqrt(mse)}}]
    """)
    assert len(claims) == 3 * len(TABLE.body)
    assert [c.printed for c in claims.values() if c.verdict == "fails"] == TABLE.slips


@pytest.mark.slow
def test_no_heavy_library_is_loaded(paper):
    command = [sys.executable, "-X", "importtime", "-m", "hipot", "run", paper]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert {"tensorflow", "keras", "sklearn", "matplotlib", "numba"}.isdisjoint(loaded)
