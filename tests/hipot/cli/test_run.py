"""`hipot run` and the commands around it, on small specs."""

import json

import pytest

SPEC = """
coverage: {equations: 1, tables: 2}
assumptions: {k: {value: 2, why: unsaid}}
tables:
  t: {where: Table 1, columns: [unit, a, b], rows: [[1, 4.0, 2.0], [2, %s, 3.0]]}
claims:
  - {id: doubled, where: Table 1, says: A is twice B., for_each: t, check: a == k * b}
  - {id: positive, where: Section 2, check: min(t.b) > 0}
"""


@pytest.fixture
def run(hipot, write_spec, tmp_path):
    def call(*options, cell="6.0", out="out"):
        path = write_spec(SPEC % cell)
        return hipot("run", path, "--profile", "audit", "--out", tmp_path / out, *options)

    return call


def verdicts(finished):
    return {claim["id"]: claim["verdict"] for claim in json.loads(finished.out)["claims"]}


def test_a_wrong_paper_is_a_result_and_not_a_failed_run(run, tmp_path):
    finished = run(cell="7.0")
    assert finished.status == 0
    assert "For unit 2, 7.0 is printed, and we compute 6." in " ".join(finished.out.split())
    assert {p.name for p in (tmp_path / "out").iterdir()} == {
        "report.md",
        "report.html",
        "demo.md",
        "results.json",
    }
    page = (tmp_path / "out" / "demo.md").read_text()
    assert "1 of its 2 numbered tables, and none touches Table 2" in page


def test_json_on_stdout_is_the_results_file(run, tmp_path):
    assert json.loads(run("--json").out) == json.loads((tmp_path / "out/results.json").read_text())


@pytest.mark.parametrize(
    ("pattern", "ids"),
    [
        ("doubled", ["doubled/1", "doubled/2"]),
        ("demo/doubled/2", ["doubled/2"]),
        ("section 2", ["positive"]),
        ("pos*", ["positive"]),
    ],
)
def test_only_selects_by_id_cell_place_or_glob(run, pattern, ids):
    assert list(verdicts(run("--json", "--only", pattern))) == ids


def test_set_changes_the_outcome(run):
    assert verdicts(run("--json", "--set", "demo.k=3"))["doubled/1"] == "fails"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "kk=3"], 'Did you mean "k"?'),
        (["--set", "k=two"], "takes a value like 2"),
        (["--set", "k"], "NAME=VALUE"),
        (["--only", "dubled"], 'Did you mean "doubled"?'),
        (["--data", "fleet=x.csv"], 'reads "fleet"'),
        (["--backend", "torch"], "no backend"),
        (["--record", "--only", "doubled"], "leave out"),
    ],
)
def test_a_wrong_option_is_refused_and_writes_nothing(run, tmp_path, options, message):
    finished = run(*options)
    assert (finished.status, message in finished.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_an_output_folder_that_is_a_file_is_refused(run, tmp_path):
    (tmp_path / "taken").write_text("mine")
    assert run(out="taken").status == 2
    assert (tmp_path / "taken").read_text() == "mine"


def test_only_a_change_from_the_recorded_verdict_fails_the_run(run):
    assert run("--record", cell="7.0").status == 0
    assert run(cell="7.0").status == 0
    assert run("--set", "k=5", cell="7.0").status == 0
    changed = run(cell="6.0")
    assert changed.status == 1
    assert "demo/doubled/2" in changed.out
    assert json.loads(run("--json").out)["changes"] == [
        {"name": "demo/doubled/2", "old": "fails", "new": "holds"}
    ]
    assert run("--record").status == run().status == 0


def test_diff_names_what_changed(run, hipot, tmp_path):
    run(out="old")
    run(out="new", cell="7.0")
    assert hipot("diff", tmp_path / "old", tmp_path / "old/results.json").status == 0
    finished = hipot("diff", tmp_path / "old", tmp_path / "new", "--json")
    assert finished.status == 1
    assert json.loads(finished.out)["verdicts"] == [
        {"name": "demo/doubled/2", "old": "holds", "new": "fails"}
    ]


@pytest.mark.parametrize(
    ("content", "message"), [("{", "not a results"), ('{"format": 9}', "newer")]
)
def test_a_file_that_is_no_result_is_named(hipot, tmp_path, content, message):
    (tmp_path / "x.json").write_text(content)
    finished = hipot("diff", tmp_path / "x.json", tmp_path / "x.json")
    assert (finished.status, message in finished.err, "x.json" in finished.err) == (2, True, True)


def test_explain_gives_the_working(run, hipot, tmp_path):
    run(cell="7.0")
    shown = hipot("explain", "doubled/2", "--results", tmp_path / "out").out
    assert all(part in shown for part in ("fails", "6.95 to 7.05", "a == k * b", "b = 3.5"))
    assert hipot("explain", "nothing", "--results", tmp_path / "out").status == 2


def test_list_and_check(hipot, write_spec):
    path = write_spec(SPEC % "6.0")
    assert "emd-bilstm" in hipot("list").out
    assert "demo/doubled" in hipot("list", path).out
    assert "No claim touches Eq 1, Table 2" in hipot("check", path).out
