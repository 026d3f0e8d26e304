"""The source of oil tests, the analyses, and format 1's fleet experiment."""

from pathlib import Path

import numpy as np
import pytest

from hipot.errors import InputError
from hipot.experiments.study import Study
from hipot.life.fleet import INPUTS
from hipot.spec.loader import load_spec, with_assumptions
from oilpaper.ageing import chendong_dp
from oilpaper.fleet import simulate_fleet

FORMAT_1 = Path(__file__).parents[3] / "formats" / "1" / "fleet.spec.yaml"


@pytest.fixture
def fleet(ran, tmp_path):
    """Runs an experiment of the format 1 sample, with some of its text replaced."""

    def run(name="pipeline", changes=None, file=None, **assumptions):
        text = FORMAT_1.read_text("utf-8")
        for old, new in (changes or {}).items():
            assert old in text
            text = text.replace(old, new)
        (path := tmp_path / "fleet.spec.yaml").write_text(text, "utf-8")
        spec = with_assumptions(load_spec(path), assumptions)
        return ran(Study(spec, name, data={"fleet": file} if file else {}))

    return run


@pytest.fixture
def file(tmp_path):
    """Two samples of each of 60 units, with furan under 0.05 ppm not detected."""
    simulated = simulate_fleet({"ift": 0.7, "co2": -0.5, "co": -0.5}, units=120, seed=5)
    columns = (
        simulated.furan_ppm,
        simulated.tests["co"],
        simulated.tests["co2"],
        simulated.tests["ift"],
    )
    lines = [
        f"T{row // 2},{'<0.05' if furan < 0.05 else furan},{co},{co2},{ift}"
        for row, (furan, co, co2, ift) in enumerate(zip(*columns, strict=True))
    ]
    path = tmp_path / "fleet.csv"
    path.write_text("\n".join(["Unit,2FAL,CO,CO2,IFT", *lines, "T99,0.3,100,,30"]))
    return path


def test_simulated_data_is_labelled_and_never_tests_its_own_calibration(fleet):
    result = fleet()
    records = (*result.scores, *result.outcome.sources, *result.outcome.figures)
    assert {record.evidence for record in records} == {"simulated"}
    assert not result.values("correlation") + result.values("subsets", model="subset-1")
    assert result.values("subsets", model="subset-2", metric="cp") == [pytest.approx(3)]


def test_every_printed_grid_is_fitted_on_every_split(fleet):
    result = fleet()
    small, large, chosen = (
        result.values("train", model=f"combination-{number}", metric="rmse") for number in (1, 2, 3)
    )
    assert len(set(small)) == 3
    assert np.less(large, small).all()
    assert result.values("train", model="final", metric="rmse") == chosen
    assert result.values(model="combination-2", metric="parameters") == [25] * 3
    linear = fleet(consequents="linear")
    assert linear.values(model="combination-2", metric="parameters") == [75] * 3


def test_the_target_comes_from_the_specs_equation(fleet):
    before, doubled = fleet(), fleet(changes={"-0.0035": "-0.00175"})
    errors = np.array(before.values(model="final", metric="mae"))
    assert doubled.values(model="final", metric="mae") == pytest.approx(2 * errors)


def test_a_users_fleet_is_split_by_unit_in_the_papers_ratio(fleet, file):
    result = fleet(file=file)
    (source,), data, ((train, test),) = (
        result.outcome.sources,
        result.task.data,
        result.task.draws[0],
    )
    assert (source.evidence, source.rows) == ("other-data", 120)
    assert "left out for lack of furan or of an input: 1" in source.description
    assert (len(train), len(test)) == (2 * 42, 2 * 18)
    assert set(data.groups[train]).isdisjoint(data.groups[test])


def test_a_bound_is_learnt_as_a_value_and_forgiven_only_from_above(fleet, file):
    result = fleet(file=file)
    data, ((train, test),) = result.task.data, result.task.draws[0]
    assert data.y[data.lower_bound] == pytest.approx(chendong_dp(0.05))
    design = np.column_stack([data.X, np.ones(120)])
    errors = design[test] @ np.linalg.lstsq(design[train], data.y[train])[0] - data.y[test]
    forgiven = data.lower_bound[test] & (errors > 0)
    assert forgiven.any()
    expected = np.abs(errors[~forgiven]).sum() / len(test)
    assert result.values(model="least-squares", metric="mae")[0] == pytest.approx(expected)


def test_correlations_use_the_measured_rows(fleet, file):
    result = fleet(file=file)
    data, measured = result.task.data, ~result.task.data.lower_bound
    r = np.corrcoef(data.columns["ift"][measured], data.y[measured])[0, 1]
    squared, pearson, _, low, high = result.picked("correlation", model="ift")
    assert (squared.value, pearson.value) == pytest.approx((r**2, r))
    assert low.value < r < high.value
    assert len(squared.blocks) == 10


def test_the_settings_give_the_furan_unit_and_detection_limit(fleet, file):
    file.write_text(file.read_text().replace("<0.05", "ND").replace(",,", ",900,"))
    stated = {"repeats: 3,": "repeats: 1, furan_unit: ppb, detection_limit_ppm: 0.00001,"}
    data = fleet(changes=stated, file=file).task.data
    assert data.y[data.lower_bound] == pytest.approx(chendong_dp(1e-5))
    assert data.y[-1] == pytest.approx(chendong_dp(0.0003))


@pytest.mark.parametrize(
    ("text", "message"),
    [("2FAL,CO,CO2\n1,2,3\n", "ift"), ("2FAL,CO,CO2,IFT\n1,2,3,4\n", "needs 20 such units")],
)
def test_an_unusable_file_is_refused(fleet, file, text, message):
    file.write_text(text)
    with pytest.raises(InputError, match=f"(?i)fleet.csv.*{message}"):
        fleet(file=file)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("table11:", "table0:", 'needs the table "table11"'),
        ("5, 5, TrapMF", "5, 5, Round", 'no membership function "Round"'),
        ("[ift, 0.7]", "[sludge, 0.7]", '"sludge" is not an oil test'),
        ("[ift, 0.7]", "[ift, 1.7]", "from -1 to 1"),
        ("repeats: 3,", "repeat: 3,", 'Did you mean "repeats"'),
        ("inner_folds: 2, epochs: 1", "epochs: 2", "the same consequents and epochs"),
    ],
)
def test_a_spec_that_cannot_drive_it_is_named(fleet, old, new, message):
    with pytest.raises(InputError, match=rf"fleet\.spec\.yaml:\d+: .*{message}"):
        fleet(changes={old: new})


@pytest.mark.slow
def test_format_1_runs_from_the_command_line(hipot, tmp_path):
    from hipot.results import read_results

    assert hipot("run", FORMAT_1, "--jobs", 1, "--out", tmp_path).status == 0
    results = read_results(tmp_path)
    verdicts = {claim.id: claim.verdict for claim in results.claims}
    assert "not-run" not in verdicts.values()
    assert (verdicts["assessed"], verdicts["dsigmf"]) == ("untestable", "holds")
    assert verdicts["chosen/combination-2"] in ("agrees", "tie")
    tested = [
        s.value for s in results.scores if (s.model, s.protocol) == ("picked-on-test", "test")
    ]
    summaries = {finding.id: finding.summary for finding in results.findings}
    assert summaries["on-test"].startswith(f"{np.median(tested):.0f} against")


def test_the_bundled_final_model_is_the_printed_one_and_fits_hipot_life():
    spec = load_spec("anfis-paper-life")
    variables, counts, _ = zip(*spec.tables["table11"].rows, strict=True)
    assert spec.models["final"].parameters["n_mfs"] == [*map(int, counts)]
    assert (*spec.experiments["selection"].settings["data"]["inputs"],) == variables == INPUTS


def test_the_public_table_is_described_as_unconfirmed(ran, data_file):
    spec, given = load_spec("anfis-paper-life"), {"fleet": data_file("oil/DatasetA.csv")}
    data = ran(Study(spec, "inputs", data=given)).task.data
    assert data.sources[0].description == (
        "public table of 730 oil tests, origin unconfirmed; "
        'Columns that were not read: "DDF1", "DDF2", "HI"'
    )
    assert (len(data.y), data.lower_bound.sum()) == (730, 283)
    measured = with_assumptions(spec, {"undetected": "leave-out"})
    assert len(ran(Study(measured, "inputs", data=given)).task.data.y) == 447
