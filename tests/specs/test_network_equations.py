"""The specs' network equations are tested on Keras and on the kernels that do the training."""

import numpy as np
import pytest

from hipot.checks import falsify
from hipot.checks.cases import all_cases
from hipot.checks.properties import grade_properties
from hipot.spec.loader import bundled_specs, load_spec

pytestmark = pytest.mark.slow


class InThisProcess:
    """A runner under which a planted fault takes effect."""

    def run(self, trials):
        return [falsify.task(trial.settings, trial.arrays) for trial in trials]


def lstm_with_a_hidden_forget_bias(patch):
    from oilpaper.networks.native import kernels

    forward = kernels.lstm_forward

    def wrong(weights, joined, h, gates, cells, squashed):
        biased, units = weights.copy(), h.shape[2]
        biased[-1, units : 2 * units] += 0.01
        forward(biased, joined, h, gates, cells, squashed)

    patch.setattr(kernels, "lstm_forward", wrong)


def product_that_drops_the_bias(patch):
    from oilpaper.networks.native import kernels

    patch.setattr(kernels, "multiply", lambda c, a, b, add: np.matmul(a, b, out=c))


def two_forward_passes(patch):
    from oilpaper.networks.native.layers import Recurrent

    init = Recurrent.__init__
    patch.setattr(
        Recurrent,
        "__init__",
        lambda self, units, *, keep_steps, reverse: init(
            self, units, keep_steps=keep_steps, reverse=False
        ),
    )


def block_without_its_skip(patch):
    from oilpaper.networks.native.layers import Residual

    patch.setattr(Residual, "forward", lambda self, x, masks: self._inner.forward(x, masks))


@pytest.mark.parametrize(
    ("spec_id", "claim", "plant_fault"),
    [
        ("emd-bilstm", "forget_gate/implementation", lstm_with_a_hidden_forget_bias),
        ("pdc-residual-lstm", "lstm-step", lstm_with_a_hidden_forget_bias),
        ("emd-bilstm", "gate/implementation", product_that_drops_the_bias),
        ("emd-bilstm", "bidirectional-states", two_forward_passes),
        ("pdc-residual-lstm", "skip-connection", block_without_its_skip),
    ],
)
def test_a_wrong_kernel_fails_the_equation(spec_id, claim, plant_fault, monkeypatch):
    spec = load_spec(bundled_specs()[spec_id])
    cases = [case for case in all_cases(spec) if case.id == claim]
    (sound,) = grade_properties(spec, cases, InThisProcess(), ())
    plant_fault(monkeypatch)
    (broken,) = grade_properties(spec, cases, InThisProcess(), ())
    assert (sound.verdict, broken.verdict) == ("holds", "fails")
    assert broken.reasons[0].on_kernels
