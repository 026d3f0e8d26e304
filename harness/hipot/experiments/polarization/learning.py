"""The trial that trains one network on one record and forecasts with it.

Outputs are named for the way of forecasting. `<way>.mean` and `<way>.spread` are those of Monte
Carlo dropout, at every `DROPOUT_STRIDE`-th step.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hipot.experiments.polarization.windows import Examples
from hipot.trials.trial import Arrays
from oilpaper import networks

DROPOUT_STRIDE = 5


def forecast(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    examples = Examples.of(arrays["record"], settings)
    network = networks.fit(
        settings["layers"],
        *examples.training,
        validation=examples.validation,
        **settings["training"],
    )
    outputs = {"loss": np.array(network.loss), "validation_loss": np.array(network.validation_loss)}
    for way, passes in settings["ways"].items():
        one_step = way == "measured-past"
        windows = examples.measured_windows(arrays["future"]) if one_step else examples.last_window
        steps = settings["horizon"] if way == "own-output" else None
        scaled = network.rollout(windows, steps) if steps else network.predict(windows)
        outputs[way] = examples.current(scaled.ravel())
        if passes:
            seed = settings["training"]["seed"]
            drawn = network.sample(windows[::DROPOUT_STRIDE], passes=passes, seed=seed, steps=steps)
            samples = drawn.reshape(passes, -1)[:, :: 1 if one_step else DROPOUT_STRIDE]
            outputs[f"{way}.mean"] = examples.current(samples.mean(axis=0))
            # Taken about one pass, so that equal passes give exactly zero.
            outputs[f"{way}.spread"] = examples.span * (samples - samples[0]).std(axis=0, ddof=1)
    return outputs
