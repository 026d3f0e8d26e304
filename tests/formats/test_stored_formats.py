"""Files as each format version wrote them. They are never regenerated, and must always open."""

import html
import json
from pathlib import Path

import pytest

from hipot.grading.changes import recorded_verdicts
from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs
from hipot.life import assess, demo_fleet, load_model
from hipot.report.pages import pages
from hipot.report.terminal import explanation
from hipot.results import read_results

PRINTED = {
    "scaled": "holds",
    "doubled/1": "untestable",
    "doubled/2": "untestable",
    "doubled/3": "fails",
}
STORED = {
    "1": PRINTED | {"doubled/1": "holds"},  # An alternative could not yet overturn a verdict.
    "2": PRINTED | {"error/repeat-last-value/rmse": "unmatched", "simplest/least-squares": "tie"},
}
STORED["3"] = STORED["2"]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def folder(request):
    return request.param


def test_a_spec_and_its_verdict_file(folder):
    (spec,) = load_specs([folder / "sample.spec.yaml"])
    results = grade([spec], Options(profile="audit")).results
    assert {c.id: c.verdict for c in results.claims if c.verdict != "not-run"} == PRINTED
    paper = read_results(folder).specs[0]
    assert recorded_verdicts(spec, paper, "quick") == STORED[folder.name]


def test_results(folder):
    results = read_results(folder)
    assert {claim.id: claim.verdict for claim in results.claims} == STORED[folder.name]
    assert {score.metric for score in results.scores} >= {"rmse", "mae"}
    assert all("The last value is a close forecast" in page for page in pages(results, {}).values())


def test_results_keep_every_stored_value(folder):
    def within(old, new):
        if isinstance(old, dict):
            return all(within(value, new[key]) for key, value in old.items())
        if isinstance(old, list):
            return len(old) == len(new) and all(map(within, old, new))
        return old == new

    stored = json.loads((folder / "results.json").read_text())
    written = json.loads(read_results(folder).to_json())
    assert within(stored | {"format": 3}, written)
    assert written["graded_in_format"] == stored["format"]


def test_a_verdict_is_explained_in_the_words_that_were_stored(folder):
    stored = json.loads((folder / "results.json").read_text())["claims"]
    for old, claim in zip(stored, read_results(folder).claims, strict=True):
        assert old["detail"] in " ".join(explanation(claim).split())


@pytest.mark.parametrize(
    ("check", "detail", "shown"),
    [
        ("y == 2 * x", "", "9.0 is printed, and we compute 4."),
        ("y <= 2 * x", "Should be at most 2 * x.", "9.0 is printed, and it should be at most 4."),
        ("y <= 2 * x", "Holds as y <= 5 * x.", "9.0 is compared with 4."),
    ],
)
@pytest.mark.parametrize("version", ["1", "2"])
def test_an_old_bound_is_never_shown_as_the_computed_value(tmp_path, version, check, detail, shown):
    stored = json.loads((Path(__file__).parent / version / "results.json").read_text())
    (failed,) = (claim for claim in stored["claims"] if claim["verdict"] == "fails")
    failed |= {"check": check, "detail": detail}
    (tmp_path / "results.json").write_text(json.dumps(stored))
    page = html.unescape(pages(read_results(tmp_path), {})["report.html"])
    assert f"{shown} {detail}" in page


def test_scores_have_a_direction(folder):
    scores = {s.metric: s for s in read_results(folder).scores if s.model == "repeat-last-value"}
    assert (scores["rmse"].better, scores["rmse"].trained) == ("lower", False)


@pytest.mark.slow
def test_scores_of_format_1_are_regraded_while_they_belong_to_the_spec(hipot, tmp_path):
    old, spec = Path(__file__).parent / "1", tmp_path / "sample.spec.yaml"
    text = (old / spec.name).read_text()

    def regrade(scores, out):
        return hipot("run", spec, "--scores", scores, "--out", tmp_path / out, "--jobs", 1)

    spec.write_text(text.replace("look_ahead: false", "look_ahead: false, lookback: 24"))
    assert "could not be checked" in " ".join(regrade(old, "once").out.split())
    assert regrade(tmp_path / "once", "twice").status == 0
    assert read_results(tmp_path / "twice").scores == read_results(old).scores
    for changed in ("look_ahead: false, lookback: 12", "lookback: 24"):
        spec.write_text(text.replace("look_ahead: false", changed))
        assert "stale" in regrade(old, "never").err


def test_a_saved_life_model(folder):
    life = assess(demo_fleet(), model=load_model(folder / "life-model.json"))
    estimated = life.dp.value[[source == "anfis" for source in life.dp_source]]
    assert estimated[:3] == pytest.approx([794.6, 974.0, 762.2], abs=0.1)
