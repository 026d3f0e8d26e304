import json

import pytest


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def verdicts(hipot, spec):
    result = hipot("run", spec, "--json")
    assert result.status == 0
    return {claim["id"]: claim["verdict"] for claim in json.loads(result.out)["claims"]}


@pytest.mark.parametrize("name", ["my-paper", "2024", "null"])
def test_a_new_spec_passes_as_it_is(hipot, name):
    assert hipot("new", name).status == 0
    assert set(verdicts(hipot, name).values()) == {"holds"}
    assert "No claim touches" not in hipot("check", name).out


def test_one_wrong_derived_cell_fails_alone(hipot, tmp_path):
    file = tmp_path / "work" / json.loads(hipot("new", "a", "--out", "specs", "--json").out)["file"]
    file.write_text(file.read_text().replace("194.2", "149.2"))
    by_id = verdicts(hipot, "specs")
    assert {name: verdict for name, verdict in by_id.items() if verdict != "holds"} == {
        "margin/t2": "fails"
    }


def test_it_never_overwrites(hipot, tmp_path):
    hipot("new", "a")
    (file := tmp_path / "work/a/a.spec.yaml").write_text("my work")
    result = hipot("new", "a")
    assert (result.status, file.read_text()) == (2, "my work")
    assert "already exists" in result.err


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", ".", "", "my paper", "report", "x" * 300])
def test_an_id_that_is_no_plain_name_is_refused(hipot, tmp_path, name):
    assert hipot("new", name).status == 2
    assert [path.name for path in tmp_path.rglob("*")] == ["work"]


def test_a_file_in_the_way_is_named(hipot, tmp_path):
    (tmp_path / "work" / "a").write_text("")
    result = hipot("new", "a")
    assert result.status == 2
    assert "not a writable folder" in result.err
