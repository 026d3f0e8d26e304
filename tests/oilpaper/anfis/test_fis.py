import numpy as np
import pytest

from oilpaper.anfis import KINDS, AnfisModel, fit_anfis, read_fis, write_fis

FAN = """% a comment
[System]
Name='fan'
Type='sugeno'
NumInputs=2
NumOutputs=1
NumRules=2
AndMethod='min'
OrMethod='max'
ImpMethod='prod'
AggMethod='sum'
DefuzzMethod='wtaver'

[Input1]
Name='oil °C'
Range=[0 100]
NumMFs=2
MF1='cool':'trimf',[-100 0 100]
MF2='hot':'trimf',[0 100 200]

[Input2]
Name='load'
Range=[0 2]
NumMFs=1
MF1='heavy':'trapmf',[0 1 2 2]

[Output1]
Name='speed'
Range=[0 10]
NumMFs=2
MF1='idle':'constant',[1]
MF2='follow':'linear',[0.1 0 2]

[Rules]
1 -1, 1 (1) : 1
2 1, 2 (0.5) : 2
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fan.fis"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_file_evaluates_as_by_hand_and_survives_a_round_trip(path, encoding):
    path.write_text(FAN, encoding=encoding, newline="\r\n")
    assert read_fis(path).predict([[60, 0.8]]) == pytest.approx([(0.2 * 1 + 0.4 * 8) / 0.6])
    system = read_fis(path, encoding="cp1252") if encoding == "cp1252" else read_fis(path)
    assert system.inputs[0].name == "oil °C"
    write_fis(system, path)
    assert read_fis(path) == system


def read_changed(path, changes):
    """The fan with these replacements, which must also survive a round trip."""
    text = FAN
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    path.write_text(text, encoding="utf-8")
    system = read_fis(path)
    write_fis(system, path)
    assert read_fis(path) == system
    return system


def test_padding_with_zeros_changes_nothing(path):
    padded = {"[0 100 200]": "[0 100 200 0]", "[1]": "[1 0 0]", "[0.1 0 2]": "[0.1 0 2 0]"}
    assert read_changed(path, padded) == read_changed(path, {})


def test_an_input_with_no_terms_enters_the_consequents(path):
    changes = {"NumMFs=1\nMF1='heavy':'trapmf',[0 1 2 2]": "NumMFs=0", "[0.1 0 2]": "[0.1 5 2]"}
    system = read_changed(path, changes | {"1 -1, 1": "1 0, 1", "2 1, 2": "2 0, 2"})
    assert system.predict([[60, 0.8]]) == pytest.approx([(0.4 * 1 + 0.3 * 12) / 0.7])


@pytest.mark.parametrize(
    ("function", "heavy"),
    [
        ("'smf',[0 4]", 0.125),
        ("'zmf',[0 4 0 0]", 0.875),
        ("'pimf',[0 2 3 4]", 0.5),
        ("'sigmf',[7 1]", 0.5),
        (f"'dsigmf',[{np.log(3)} 2 {np.log(3)} 0]", 0.5),
    ],
)
def test_every_shape_of_matlab_is_read(path, function, heavy):
    system = read_changed(path, {"'trapmf',[0 1 2 2]": function})
    idle, follow = min(0.4, 1 - heavy), 0.5 * max(0.6, heavy)
    assert system.predict([[60, 1]]) == pytest.approx([(idle + 8 * follow) / (idle + follow)])


def test_several_outputs_are_columns_and_a_rule_may_leave_one_out(path):
    pump = "[Output2]\nName='pump'\nRange=[0 3]\nNumMFs=1\nMF1='on':'constant',[3]\n\n[Rules]"
    changes = {"NumOutputs=1": "NumOutputs=2", "[Rules]": pump, "1 (1)": "1 0 (1)"}
    system = read_changed(path, changes | {"2 (0.5)": "2 1 (0.5)"})
    assert [output.output_name for output in system.outputs] == ["speed", "pump"]
    assert np.allclose(system.predict([[60, 0.8]]), [[3.4 / 0.6, 0.4 * 3 / 0.6]])


def test_a_model_of_format_1_keeps_its_clipped_sigmoids(path):
    stored = fit_anfis([[0], [1], [2]], [0, 1, 2], n_mfs=2, mf="dsigmf", plain=True).to_dict()
    crossed, upright = stored["system"]["inputs"][0]["terms"]
    crossed["params"], upright["params"] = [1, 2, 1, 0], [1, 0, 1, 2]
    low, high = (rule["coefficients"][0] for rule in stored["system"]["rules"])
    assert AnfisModel.from_dict(stored).predict([1]) == pytest.approx([(low + high) / 2])
    old = AnfisModel.from_dict(stored | {"format": 1})
    assert AnfisModel.from_dict(old.to_dict()).predict([1]) == pytest.approx([high])
    with pytest.raises(ValueError, match="train the model again"):
        write_fis(old, path)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_trained_model_predicts_the_same_from_its_file(path, kind, plain):
    X = np.random.default_rng(0).lognormal(size=(60, 2)) * [1e-3, 1e4]
    model = fit_anfis(
        X, np.log(X).sum(axis=1), n_mfs=(2, 3), mf=kind, order=1, plain=plain, epochs=3
    )
    write_fis(model, path)
    rows = X[read_fis(path).covers(X)] if plain else X
    assert np.array_equal(read_fis(path).predict(rows), model.predict(rows))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("'sugeno'", "'mamdani'", "not Mamdani"),
        ("'sugeno'", "'tsukamoto'", "line 4: Type is 'tsukamoto'"),
        ("NumOutputs=1", "NumOutputs=2", r"no \[Output2\]"),
        ("2 1, 2", "2 1, 2 1", "line 36: the rule has 2 outputs"),
        ("[0 100 200]", "[0 100 200 300]", "line 19: .* takes 3 parameters"),
        ("'trapmf'", "'custmf'", "line 25: 'custmf' is not supported"),
        ("'wtaver'", "'centroid'", "DefuzzMethod is 'centroid'"),
        ("'min'", "'einstein'", "AndMethod is 'einstein'"),
        ("[0 1 2 2]", "[0 1 two 2]", "line 25: .* not a list of numbers"),
        ("[0 1 2 2]", "[0 1 2]", "line 25: .* takes 4 parameters"),
        ("[0.1 0 2]", "[0.1 2]", "line 32: a linear output takes 3"),
        ("[0.1 0 2]", "[0.1 nan 2]", "consequents.* is nan"),
        ("NumRules=2", "NumRules=3", "NumRules is 3"),
        ("NumInputs=2", "NumInputs=999999999", r"no \[Input3\]"),
        ("2 1, 2", "2.2 1, 2", "line 36: .* hedge"),
        ("2 1, 2", "3 1, 2", "rule 2 names a term"),
        ("2 1, 2", "2 1, 3", "line 36: the output has no function 3"),
        ("[System]", "", r"no \[System\]"),
    ],
)
def test_what_is_unsupported_or_broken_is_refused_by_name(path, old, new, message):
    path.write_text(FAN.replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=f"fan.fis: .*{message}"):
        read_fis(path)


def test_a_name_that_cannot_be_written_leaves_the_old_file(path):
    path.write_text("old")
    with pytest.raises(ValueError, match="cannot be written"):
        write_fis(fit_anfis([[0], [1], [2]], [0, 1, 2], names=["it's"]), path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", ["sugeno1", "tanksg", "tippersg"])
def test_matlab_and_fuzzylite_files(data_file, path, name):
    expected = np.loadtxt(data_file(f"anfis/{name}.fld"), skiprows=1)
    systems = [read_fis(data_file(f"anfis/{name}{suffix}")) for suffix in (".fis", ".original.fis")]
    # fuzzylite treats strengths under 1e-6 as zero, so its outputs are good to 2e-5.
    assert systems[0].predict(expected[:, :-1]) == pytest.approx(expected[:, -1], abs=2e-5)
    for system in systems:
        write_fis(system, path)
        assert read_fis(path) == system
