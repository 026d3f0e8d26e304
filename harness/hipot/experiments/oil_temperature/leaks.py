"""Task: the look-ahead test of a whole pipeline, from the raw series through training."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hipot.experiments.oil_temperature.examples import cut
from hipot.experiments.oil_temperature.training import train
from hipot.trials.trial import Arrays
from oilpaper.arrays import FloatArray
from oilpaper.lookahead import look_ahead


def probe(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Whether an earlier forecast moves when the future changes, and how far."""
    protocol = settings["protocol"]

    def pipeline(series: FloatArray, start: int) -> FloatArray:
        examples = cut(settings, {"series": series, "ends": np.arange(start, len(series))})
        total = np.zeros(len(series) - start)
        for component in range(len(examples["targets"])):
            own = {name: examples[name][component] for name in ("windows", "targets", protocol)}
            total += train(settings, own)[protocol][:, 0]
        return total

    # The logs that a re-run takes have no gaps.
    result = look_ahead(pipeline, arrays["series"], settings["start"], plant_gap=False)
    return {"leaks": np.array(result.leaks), "shift": np.array(result.shift)}
