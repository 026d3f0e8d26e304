"""Nothing is overwritten but our own earlier output."""

import io
import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from hipot.errors import InputError
from hipot.files import write_outputs
from hipot.records import Score
from hipot.report.pages import write_report
from hipot.results import read_results

CLAIM = "claims: [{id: sum, where: Text, check: 2 == 1 + 1}]"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")


def png():
    Image.new("RGB", (2, 2)).save(image := io.BytesIO(), "png")
    return image.getvalue()


OURS = {
    "a.md": b"# Page\n",
    "a.html": b"<p>Page</p>",
    "a.svg": b"<svg/>",
    "a.pdf": b"%PDF-1.4\n%%EOF\n",
    "a.png": png(),
    "a.csv": b"time,value,low,high\n1,2,3,4\n",
    "a.json": b'{"format": 1, "source": "log", "forecast": []}',
}


@pytest.mark.parametrize("name", OURS)
def test_our_own_output_is_replaced_and_a_users_is_not(tmp_path, name):
    path = tmp_path / name
    for _ in range(2):
        write_outputs({path: OURS[name]})
    path.write_text("time,value\nmy own notes")
    with pytest.raises(InputError, match="would be overwritten"):
        write_outputs({tmp_path / "other.md": "text", path: OURS[name]})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["time,value\nmy own notes"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.md", b"# Page", b"# My page"),
        ("a.csv", b"high", b"high,remark"),
        ("a.csv", b"3,4", b"3,5"),
        ("a.json", b"log", b"mine"),
    ],
)
def test_our_output_is_the_users_once_they_edit_it(tmp_path, name, old, new):
    write_outputs({(path := tmp_path / name): OURS[name]})
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError):
        write_outputs({path: OURS[name]})


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
@pytest.mark.parametrize("carry", [shutil.move, shutil.copy])
def test_an_edit_is_seen_wherever_the_file_goes(tmp_path, name, carry):
    first, unedited, edited = (tmp_path / f"{n}{name}" for n in range(3))
    write_outputs({first: OURS[name]})
    shutil.copy(first, unedited)
    first.write_bytes(mine := OURS[name].replace(b"1", b"7"))
    carry(first, edited)
    fresh = OURS[name].replace(b"1", b"5")
    with pytest.raises(InputError, match="would be overwritten"):
        write_outputs({edited: fresh})
    write_outputs({unedited: fresh})
    assert (edited.read_bytes(), unedited.read_bytes()) == (mine, fresh)


def test_with_no_cache_a_csv_is_written_and_then_never_changed(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HIPOT_CACHE", str(tmp_path / "file" / "cache"))
    for _ in range(2):
        write_outputs({tmp_path / "a.csv": "unit,dp\nA,1\n"})
    with pytest.raises(InputError, match="would be overwritten"):
        write_outputs({tmp_path / "a.csv": "unit,dp\nA,2\n"})


@pytest.mark.parametrize(("edit", "status"), [(False, 0), (True, 2)])
def test_results_from_another_machine_are_replaced_unless_edited(
    hipot, write_spec, tmp_path, monkeypatch, edit, status
):
    spec, results = write_spec(CLAIM), tmp_path / "moved" / "results.json"
    hipot("run", spec, "--profile", "audit", "--out", tmp_path / "out")
    shutil.move(tmp_path / "out", results.parent)
    monkeypatch.setenv("HIPOT_CACHE", str(tmp_path / "other-cache"))
    if edit:
        results.write_text(results.read_text().replace('"Text"', '"My remark"'))
    assert hipot("run", spec, "--profile", "audit", "--out", results.parent).status == status
    assert ("My remark" in results.read_text()) == edit


def test_a_picture_stays_valid_and_the_same_when_it_is_carried_over(tmp_path):
    write_outputs({(path := tmp_path / "a.png"): png()})
    Image.open(path).verify()
    write_outputs({tmp_path / "b.png": path.read_bytes()})
    assert (tmp_path / "b.png").read_bytes() == path.read_bytes()


@posix_only
def test_a_link_is_followed_and_the_mode_kept(tmp_path):
    write_outputs({(real := tmp_path / "real.md"): "first"})
    real.chmod(0o600)
    (link := tmp_path / "link.md").symlink_to(real)
    write_outputs({link: "second"})
    assert link.is_symlink()
    assert (real.read_text()[:6], real.stat().st_mode & 0o777) == ("second", 0o600)


@pytest.mark.parametrize("name", ["report.md", "demo.md", "results.json"])
def test_a_run_spares_the_users_files(hipot, write_spec, tmp_path, name):
    (tmp_path / name).write_text("mine")
    finished = hipot("run", write_spec(CLAIM), "--profile", "audit", "--out", tmp_path)
    assert (finished.status, (tmp_path / name).read_text()) == (2, "mine")
    assert name in finished.err


def test_stale_pages_go_and_the_users_stay(hipot, write_spec, tmp_path):
    out = tmp_path / "out"
    hipot("run", write_spec(CLAIM, "first"), "--profile", "audit", "--out", out)
    (out / "notes.md").write_text("mine")
    hipot("run", write_spec(CLAIM, "second"), "--profile", "audit", "--out", out)
    assert {path.stem for path in out.glob("*.md")} == {"report", "second", "notes"}


@pytest.fixture
def stored(hipot, write_spec, tmp_path, monkeypatch):
    """The default folder, with a score in its results."""
    monkeypatch.chdir(tmp_path)
    hipot("run", write_spec(CLAIM), "--profile", "audit")
    folder = tmp_path / "hipot-report"
    names = {"spec": "demo", "experiment": "long", "dataset": "d", "protocol": "p", "model": "m"}
    score = Score(**names, evidence="paper-data", metric="rmse", value=1)
    write_report(read_results(folder).model_copy(update={"scores": [score]}), {}, folder)
    return folder


def test_stored_scores_are_not_replaced_by_fewer(hipot, stored):
    finished = hipot("run", "demo.spec.yaml", "--profile", "audit", "--out", stored)
    assert (finished.status, len(read_results(stored).scores)) == (2, 1)
    assert "demo/long" in finished.err


def test_in_the_default_folder_they_are_set_aside(hipot, stored):
    assert hipot("run", "demo.spec.yaml", "--profile", "audit").status == 0
    assert len(read_results(stored / "results-1.json").scores) == 1


def test_users_text_sends_no_escape_codes(hipot):
    error = hipot("check", "no\x1b[2Jsuch\x9b\u202e").err
    assert "no\\u001b[2Jsuch\\u009b\\u202e" in error


def test_redirected_output_is_utf8_under_any_code_page():
    command = [sys.executable, "-m", "hipot", "check", "Łódź"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    finished = subprocess.run(command, capture_output=True, env=environment, check=False)
    assert "Łódź" in finished.stderr.decode("utf-8")
