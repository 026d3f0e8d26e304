"""`hipot run PAPER`, start-up included."""

import pytest


@pytest.mark.parametrize(
    ("name", "size"),
    [("attention.pdf", "15 pages, 4 tables"), ("dlinear.pdf", "15 pages, 9 tables, ETT baselines")],
)
def test_a_pdf(time_command, data_file, monkeypatch, name, size):
    monkeypatch.setenv("HIPOT_DATA", str(data_file("ett").parent))
    paper = data_file(f"../reading/{name}")
    time_command(f"`hipot run PAPER`: a PDF of {size}", "run", paper, rounds=3, limit_s=2)


@pytest.mark.parametrize("rows", [100, 3_000])
def test_a_long_table(time_command, tmp_path, rows):
    lines = (f"| Unit {n} | {1 + n / rows:.4f} | {0.5 + n / rows:.4f} |" for n in range(rows))
    text = "\n".join(["Table 1. Errors.\n", "| Unit | RMSE | MAE |", "|-|-|-|", *lines])
    (tmp_path / "paper.md").write_text(text)
    time_command(f"`hipot run PAPER`: a table of {rows:,} rows", "run", "paper.md", size=rows)
