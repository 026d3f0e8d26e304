import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hipot.conformance import libraries, peers, presentation
from hipot.implementations import anfis_layers
from hipot.trials.host import CodeLocation

PAGE = Path(__file__).parents[3] / "docs" / "conformance.md"
LIBRARIES = {library.name: library for library in libraries.LIBRARIES}


def cells(markdown, column):
    """The property and verdict in each row of the tables that have this column."""
    verdicts, index = [], None
    for line in markdown.splitlines():
        row = [cell.strip() for cell in line.split("|")]
        if "Property" in row:
            index = row.index(column) if column in row else None
        elif index and re.match(r"\| `", line):
            verdicts.append((row[1], row[index]))
        elif not line:
            index = None
    return verdicts


def test_a_library_that_is_not_installed_is_said_to_be_so(hipot, monkeypatch, tmp_path):
    absent = replace(LIBRARIES["emd"], distribution="no-such-distribution")
    monkeypatch.setattr(libraries, "LIBRARIES", (replace(absent, name="ours", targets={}), absent))
    page = tmp_path / "page.md"
    page.write_text("above\n<!-- conformance -->\nold\n<!-- /conformance -->\nbelow\n")
    assert hipot("conformance", "--update", page).status == 0
    assert page.read_text() == (
        "above\n<!-- conformance -->\n\n### `emd`\n\nNot installed, so not graded: emd.\n\n"
        "<!-- /conformance -->\nbelow\n"
    )


def test_a_page_without_markers_is_left_alone(hipot, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("mine")
    assert hipot("conformance", "--update", page).status == 2
    assert page.read_text() == "mine"


@pytest.mark.slow
def test_a_failure_of_our_own_code_exits_1(hipot, monkeypatch):
    wrong = {"stebbins": CodeLocation("oilpaper.ageing", "chendong_dp")}
    monkeypatch.setattr(libraries, "LIBRARIES", (replace(LIBRARIES["oilpaper"], targets=wrong),))
    finished = hipot("conformance")
    assert finished.status == 1
    assert "**fails**" in finished.out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pyemd-rs", "scikit-fuzzy", "anfis-toolbox"])
def test_the_page_shows_what_a_fresh_run_finds(name):
    entries = list(libraries.entries(LIBRARIES[name]))
    column = f"{name} {entries[0].version}"
    if not (published := cells(PAGE.read_text(encoding="utf-8"), column)):
        pytest.skip(f"the page is not about {column}")
    fresh = cells(presentation.libraries_markdown(entries), column)
    assert fresh == [cell for cell in published if cell[1] != "holds"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning:emd")
def test_the_emd_adapter_tells_a_residue_from_a_mode():
    sift = pytest.importorskip("emd.sift").sift
    x = np.random.default_rng(0).normal(size=600).cumsum()
    imfs, residue = peers.emd_sift(x)
    assert residue.any()
    np.testing.assert_array_equal([*imfs, residue], sift(x).T)


def test_the_toolbox_adapter_builds_the_same_system():
    pytest.importorskip("anfis_toolbox")
    random = np.random.default_rng(0)
    system = random.normal(size=2), random.uniform(1, 2, (2, 3, 2)), random.normal(size=(9, 3))
    for theirs, ours in zip(peers.toolbox_layers(*system), anfis_layers(*system), strict=True):
        np.testing.assert_allclose(np.ravel(theirs), np.ravel(ours), rtol=1e-6)
