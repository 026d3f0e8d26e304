"""The expected values are the textbook equations, written out in NumPy."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit

from oilpaper.networks.probes import LayerProbes

pytestmark = pytest.mark.slow


def draw(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in shapes]


@pytest.fixture(params=["keras", "kernels"])
def probes(request):
    return LayerProbes(on_kernels=request.param == "kernels")


@pytest.fixture
def assert_same(probes):
    """The kernels are float32. On Keras, float32 anywhere on the way would miss by about 1e-7."""
    return partial(np.testing.assert_allclose, rtol=0, atol=2e-6 if probes.on_kernels else 1e-12)


def lstm(x, h, c, *weights):
    f, i, g, o = (w @ np.r_[h, x] + b for w, b in zip(weights[:4], weights[4:], strict=True))
    c = expit(f) * c + expit(i) * np.tanh(g)
    return expit(o) * np.tanh(c), c


def states(xs, wx, wh, b):
    hs = [np.zeros(len(b))]
    for x in xs:
        hs.append(np.tanh(wx @ x + wh @ hs[-1] + b))
    return np.array(hs[1:])


@pytest.mark.parametrize(("inputs", "units"), [(1, 1), (2, 3)])
def test_dense_layers_and_the_lstm_cell(inputs, units, probes, assert_same):
    x, w, b = draw(inputs, (units, inputs), units)
    assert_same(probes.gate(x, w, b), expit(w @ x + b))
    assert_same(probes.readout(x, w), w @ x)
    arguments = draw(inputs, units, units, *[(units, units + inputs)] * 4, *[units] * 4)
    assert_same(probes.lstm_step(*arguments), lstm(*arguments))


def test_the_residual_block_adds_its_input(probes, assert_same):
    x, *weights = draw(3, *[(3, 6)] * 4, *[3] * 4)
    h, _ = lstm(x, np.zeros(3), np.zeros(3), *weights)
    assert_same(probes.residual_step(x, *weights), h + x)
    with pytest.raises(ValueError, match="one per unit"):
        probes.residual_step(*draw(1, *[(3, 4)] * 4, *[3] * 4))


def test_the_backward_summary_has_seen_the_whole_window(probes, assert_same):
    xs, *rnn, wz_f, wz_b, b_z = draw((4, 2), *[(3, 2), (3, 3), 3] * 2, (2, 3), (2, 3), 2)
    forward, backward = states(xs, *rnn[:3]), states(xs[::-1], *rnn[3:])[::-1]
    assert_same(probes.bidirectional_states(xs, *rnn), (forward, backward))
    assert_same(
        probes.bidirectional_output(xs, *rnn, wz_f, wz_b, b_z),
        expit(wz_f @ forward[-1] + wz_b @ backward[0] + b_z),
    )


def test_weights_that_do_not_fit_are_refused(probes):
    """The kernels check no bounds, so nothing of the wrong shape may reach them."""
    with pytest.raises(ValueError, match="shapes"):
        probes.gate(*draw(3, (2, 2), 2))
    with pytest.raises(ValueError, match="2 values in x"):
        probes.lstm_step(*draw(1, 3, 3, *[(3, 5)] * 4, *[3] * 4))
