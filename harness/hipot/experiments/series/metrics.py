"""What is measured on forecasts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hipot.experiments.registry import Metric, Registry
from hipot.experiments.series.sources import Curve
from hipot.trials.trial import Arrays
from oilpaper import metrics
from oilpaper.arrays import FloatArray, IntArray

_ABRUPT_SHARE = 0.1
_BLOCKS = 20
_FEWEST_BLOCKS = 4


@dataclass(frozen=True)
class Forecast:
    """What one fit forecast of one curve, in the units in which it is scored."""

    curve: Curve
    origins: IntArray
    """The first row that each forecast could not read."""
    leads: IntArray
    outputs: Arrays
    """As [origins, leads, targets]: the `value`, the `actual` one, the `last` one known, and what
    else the model gave. A summary has instead each origin's `squared` and `absolute` error."""
    facts: Arrays
    """What the fit found besides, such as its `validation_loss` in each epoch."""

    @property
    def actual(self) -> FloatArray:
        return self.outputs["actual"]

    @property
    def predicted(self) -> FloatArray:
        return self.outputs["value"]

    @property
    def finite(self) -> bool:
        """False if it ran away to infinity, which leaves its errors undefined."""
        return bool(np.isfinite(self.outputs.get("value", self.outputs.get("squared", 0))).all())

    def blocks(self) -> Iterator[Self]:
        """Consecutive stretches, each long enough to be nearly independent of the next."""
        count = min(_BLOCKS, len(self.origins) // (2 * int(self.leads[-1])))
        edges = np.linspace(0, len(self.origins), count + 1).astype(int)
        for part in map(slice, edges[:-1], edges[1:]) if count >= _FEWEST_BLOCKS else ():
            outputs = {name: values[part] for name, values in self.outputs.items()}
            yield replace(self, origins=self.origins[part], outputs=outputs)


@dataclass(frozen=True)
class SeriesMetric(Metric[Forecast]):
    needs: str | None = None
    """An output or fact. A model that lacks it gets no score."""
    blocks: bool = True
    """It is also measured on consecutive stretches, for tests of significance."""


METRICS: Registry[SeriesMetric] = Registry("metric")
SUMMARISED = {"mse", "rmse", "mae"}


def _mean(
    name: str, metric: Callable[[FloatArray, FloatArray], float]
) -> Callable[[Forecast], float]:
    return lambda f: (
        float(f.outputs[name].mean()) if name in f.outputs else metric(f.actual, f.predicted)
    )


_mse = _mean("squared", metrics.mse)


def _mape_nonzero(forecast: Forecast) -> float | None:
    actual = forecast.actual
    return metrics.mape(actual, forecast.predicted).percent if actual.any() else None


def _rmse_abrupt(forecast: Forecast) -> float:
    moves = np.abs(forecast.actual - forecast.outputs["last"])
    abrupt = moves >= np.quantile(moves, 1 - _ABRUPT_SHARE)
    return metrics.rmse(forecast.actual[abrupt], forecast.predicted[abrupt])


def _r2(forecast: Forecast) -> float | None:
    variance = float(forecast.actual.var(axis=(0, 1)).mean())
    return 1 - _mse(forecast) / variance if variance else None


def _coverage(forecast: Forecast) -> float:
    return metrics.coverage(forecast.actual, forecast.outputs["low"], forecast.outputs["high"])


METRICS.add("mse", SeriesMetric(_mse))
METRICS.add("rmse", SeriesMetric(lambda forecast: _mse(forecast) ** 0.5))
METRICS.add("mae", SeriesMetric(_mean("absolute", metrics.mae)))
METRICS.add("mape", SeriesMetric(lambda f: _mape_nonzero(f) if f.actual.all() else None))
METRICS.add("mape_nonzero", SeriesMetric(_mape_nonzero))
METRICS.add("smape", SeriesMetric(lambda f: metrics.smape(f.actual, f.predicted)))
METRICS.add("r2", SeriesMetric(_r2, "higher", blocks=False))
METRICS.add("rmse_abrupt", SeriesMetric(_rmse_abrupt))
METRICS.add("coverage", SeriesMetric(_coverage, None, needs="low", blocks=False))
METRICS.add("settled", SeriesMetric(lambda f: float(f.facts["settled"]), None, "settled", False))
