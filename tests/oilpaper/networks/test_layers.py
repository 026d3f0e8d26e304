import subprocess
import sys

import pytest

from oilpaper.networks import parse_layers
from oilpaper.networks.layers import Layer

SKIP = {"residual": [{"lstm": 64}]}


def test_short_and_long_forms_agree():
    short = parse_layers([{"bidirectional": {"gru": 8}}, {"dense": 1}])
    assert short == parse_layers(
        [{"bidirectional": {"gru": {"units": 8}}}, {"dense": {"units": 1, "activation": "linear"}}]
    )
    assert short == (Layer("gru", 8, bidirectional=True), Layer("dense", 1))


def test_a_layer_that_is_switched_off_leaves_no_trace():
    off = [{"max_pooling": False}, {"dropout": 0}, {"repeat": {"times": 0, "layers": [{"gru": 2}]}}]
    assert parse_layers([{"lstm": 4}, *off, "output"]) == parse_layers([{"lstm": 4}, "output"])


def test_repeat_is_the_layers_written_out():
    block = [{"lstm": 4}, {"dropout": 0.1}]
    repeated = parse_layers([{"repeat": {"times": 3, "layers": block}}, "output"])
    assert repeated == parse_layers([*block * 3, "output"])


def test_a_skip_between_unequal_widths_needs_a_declared_projection():
    with pytest.raises(ValueError, match=r"input 1 wide to an output 64 wide\. Declare projection"):
        parse_layers([SKIP, "flatten", "output"])
    projected = {"residual": {"layers": [{"lstm": 64}], "projection": True}}
    assert parse_layers([projected, "flatten", "output"])[0].projection
    assert not parse_layers([{"lstm": 64}, SKIP, "flatten", "output"])[1].projection
    assert not parse_layers([SKIP, "flatten", "output"], features=64)[0].projection


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([], "at least one layer"),
        ([{"lstm": 4}], "must end with output or dense"),
        ([{"dense": 1}], "Add flatten"),
        ([{"lsmt": 4}, "output"], r'layers\[0\]: "lsmt" is unknown'),
        ([{"lstm": 4, "dense": 1}], r"layers\[0\] must be one layer"),
        ([{"lstm": True}, "output"], "units is True"),
        ([{"lstm": 10**9}, "output"], "1 to 4096"),
        (["lstm", "output"], "units is None"),
        ([{"lstm": {"unit": 4}}, "output"], '"unit" is unknown'),
        ([{"bidirectional": {"dense": 4}}, "output"], "Known: lstm, gru"),
        ([{"dropout": 1}, "flatten", "output"], "from 0 to below 1"),
        ([{"flatten": 2}, "output"], "takes no options"),
        (["flatten", {"lstm": 4}, "output"], "lstm needs time steps, but follows flatten"),
        ([{"residual": ["attention"]}, "output"], "must keep all steps"),
        ([{"repeat": {"times": 64, "layers": [{"lstm": 2}] * 2}}, "output"], "more than 64"),
    ],
)
def test_bad_layers_are_named(layers, message):
    with pytest.raises(ValueError, match=message):
        parse_layers(layers)


@pytest.mark.slow
def test_a_model_is_checked_without_keras():
    code = (
        "import sys, oilpaper.networks.probes; from hipot.spec.experiments import ModelSpec;"
        "ModelSpec(label='a', where='b', layers=[{'lstm': 2}, 'output']);"
        "sys.exit('keras' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
