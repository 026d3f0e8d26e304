"""Published papers, read in place. Each flag that is listed here was compared with its page."""

import csv
import io
import re
from collections import Counter

import pytest

from hipot.papers.draft import draft
from hipot.printed.cells import is_numeric

pytestmark = pytest.mark.slow

FLAGS = {
    "dlinear.pdf": {
        ("Table 2", 5, "1.105"), ("Table 2", 5, "2.012"), ("Table 2", 5, "1.604"),
    },
    "fedformer.pdf": {
        ("Table 2", 7, "423"), ("Table 8", 17, "0474"), ("Table 8", 17, "1.604"),
        ("Table 9", 18, "0.283"),  # In bold, beside 0.280.
    },
}  # fmt: skip
CLEAN = [
    "anomaly-f1.pdf", "attention.pdf", "attention-latex", "bmc-stats.pdf", "re-patchtst.pdf",
    "scirep-soc.pdf", "PMC4521097.pdf", "PMC4521097.xml", "mdpi-04-00932.html",
]  # fmt: skip


@pytest.mark.parametrize("name", [*FLAGS, *CLEAN])
def test_only_the_known_slips_are_flagged(graded, data_file, name):
    results = graded(data_file(f"../reading/{name}"))
    flagged = [claim for claim in results.claims if claim.verdict in ("fails", "misprint")]
    assert {(claim.where, claim.page, claim.printed) for claim in flagged} == FLAGS.get(name, set())
    assert all(claim.picture for claim in flagged)
    assert [table.where for table in results.specs[0].reading.tables if table.doubt] == []


@pytest.mark.parametrize("paper", ["dlinear", "fedformer"])
def test_each_ett_cell_has_its_labels(data_file, paper):
    def key(row):
        return row["dataset"], row["horizon"], row["model"].rstrip("*"), row["mse"], row["mae"]

    files = draft(data_file(f"../reading/{paper}.pdf"), paper).files()
    listed = csv.DictReader(io.StringIO(data_file("../reading/ett-cells.csv").read_text()))
    wanted = [row for row in listed if row["paper"] == paper]
    for table in {row["table"] for row in wanted}:
        rows = csv.DictReader(io.StringIO(files[f"table{table[6:]}.csv"]))
        assert {key(row) for row in wanted if row["table"] == table} - set(map(key, rows)) == set()


def numeric_cells(path):
    def bare(texts):
        return re.sub(r"\W", "", " ".join(texts)).lower()

    return Counter(
        (table.where, bare(texts), bare(table.headings[column]), re.sub(r"\s", "", cell.text))
        for table in (draft_table.structured for draft_table in draft(path, "paper").tables)
        for row in table.body
        if (texts := [other.text for other in row if not is_numeric(other.text)])
        for column, cell in enumerate(row)
        if is_numeric(cell.text)
    )


@pytest.mark.parametrize(
    ("name", "least"),
    [("PMC4521097.pdf", 58), ("mdpi-04-00932.pdf", 29), ("mdpi-04-00932.html", 29)],
)
def test_other_formats_give_the_cells_of_the_jats(data_file, name, least):
    path = data_file(f"../reading/{name}")
    wanted = numeric_cells(path.with_suffix(".xml"))
    assert numeric_cells(path) == wanted
    assert wanted.total() >= least


def test_the_anfis_paper_from_its_plain_text(graded, data_file):
    results = graded(data_file("../papers/anfis-paper-life.txt"))
    failed = {(claim.where, claim.printed) for claim in results.claims if claim.verdict == "fails"}
    assert failed == {("Table 8", "107.09"), ("Table 8", "110.55")}
    assert len({table.where for table in results.specs[0].reading.tables}) == 13
    assert "The p-values of Table 5 imply n = 120 to 121" in [f.title for f in results.findings]
