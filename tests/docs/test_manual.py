"""Runs what the manual shows, in a folder that holds the files it speaks of."""

import csv
import re
import shlex
from itertools import pairwise
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import typer
from markdown_it import MarkdownIt
from reportlab.pdfgen.canvas import Canvas

from hipot.cli import build_app
from hipot.tables import write_csv
from oilpaper.dielectric import simulate
from oilpaper.fleet import simulate_fleet
from oilpaper.thermal import simulate_log

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These build their own files, and have tests that follow them step by step.
TUTORIALS = ("writing-a-spec.md", "re-running.md")
MANUAL = [p for p in PAGES if p.name not in TUTORIALS and "results" not in p.parts]
# These need fetched data, a cluster, an extra or long training. Only their options are checked.
TOO_LONG = re.compile(
    r"fetch|conformance|sweep|--scheduler|jax|--model emd|--competitor|competitors="
    r"|--python|--watch|grade ett-linear"
)
USERS_CODE = """
from oilpaper.ageing import chendong_dp as dp

def forecast(series, start):
    return series[start - 1 : -1]
"""
USERS_SCRIPT = """
import pandas as pd
from sklearn.linear_model import Ridge

oil = pd.read_csv("../log.csv")["oil temperature"].to_numpy()[:, None]
print(Ridge().fit(oil[:499], oil[1:500]).score(oil[499:-1], oil[500:]))
"""


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    found = tokens(page)
    titles = (found[i + 1].content for i, t in enumerate(found) if t.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    targets = filter(None, (child.attrs.get("href") or child.attrs.get("src") for child in inline))
    for target in (target for target in targets if "://" not in target):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), target


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [p.name for p in (ROOT / "docs").glob("*.md") if f"docs/{p.name}" not in readme] == []


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    fleet = simulate_fleet({"co2": -0.5, "acidity": -0.4, "ift": 0.7, "color": -0.7}, units=40)
    columns = {"furan (ppm)": fleet.furan_ppm, **fleet.tests}
    rows = np.transpose(list(columns.values())).tolist()
    write_csv(Path("fleet.csv"), list(columns), rows)
    book = openpyxl.Workbook()
    for row in [list(columns), *rows]:
        book.active.append(row)
    book.save("other.xlsx")
    hours = (np.datetime64("2024-01-01T00:00") + 60 * np.arange(600)).astype(str)
    log = list(zip(hours, simulate_log(600, step_minutes=60, seed=0).oil_celsius, strict=True))
    for name in ("log.csv", "my-log.csv"):
        write_csv(Path(name), ["time", "oil temperature"], log)
    seconds, amperes = simulate("debye", seed=0).measure(600)
    trace = [
        [f"{t:.0f}", f"{i * 1e9:.4f}".replace(".", ",")]
        for t, i in zip(seconds, amperes, strict=True)
    ]
    with Path("trace.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["time (s)", "current (nA)"], *trace])
    paper = Canvas("paper.pdf")
    paper.drawString(72, 700, "The oil was warmer, t(28) = 2.20, p = .036.")
    paper.save()
    for name in ("mine.py", "src/model.py"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(USERS_CODE)
    Path("src/train.py").write_text(USERS_SCRIPT)


def fill_in(template):
    """What the user does between `--template` and `--predictions`."""
    rows = list(csv.DictReader(template.read_text(encoding="utf-8-sig").splitlines()))
    forecasts = [[now["time"], last["actual"]] for last, now in pairwise(rows)]
    write_csv(template, ["time", "forecast"], [[time, float(value)] for time, value in forecasts])


def run_line(hipot, line):
    words = shlex.split(line.rpartition("&&")[2], comments=True)
    if not words or Path(words[0]).name != "hipot" or "FILE" in words:
        return False
    name, *arguments = words[1:]
    if TOO_LONG.search(line):
        typer.main.get_command(build_app()).commands[name].make_context(name, arguments)
        return True
    finished = hipot(name, *arguments, *(["--profile", "audit"] if name == "run" else []))
    assert finished.status == 0, f"{line}\n{finished.err}"
    if "--template" in arguments:
        fill_in(Path(arguments[arguments.index("--template") + 1]))
    return True


def examples(page):
    return [
        token
        for token in tokens(page)
        if token.type == "fence" and token.info in ("", "sh", "python")
    ]


@pytest.mark.slow
@pytest.mark.usefixtures("users_folder")
@pytest.mark.parametrize(
    "page",
    [p for p in MANUAL if any("hipot " in e.content or e.info == "python" for e in examples(p))],
    ids=lambda page: page.name,
)
def test_examples_run(hipot, page):
    names, ran = {}, 0
    for example in examples(page):
        if example.info != "python":
            ran += sum(
                run_line(hipot, line) for line in example.content.splitlines() if "hipot " in line
            )
        elif code := compile(example.content, page.name, "exec"):
            if not TOO_LONG.search(example.content):
                exec(code, names)
            ran += 1
    assert ran
