"""What is measured on the forecasts of a series, besides the errors in `experiments.metrics`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from hipot.experiments.metrics import Predictions, metric, mse
from hipot.experiments.series.sources import Curve
from oilpaper import metrics
from oilpaper.arrays import FloatArray, IntArray

SUMMARISED = {"mse", "rmse", "mae"}
"""The metrics that need only each origin's mean errors."""
BAND_90 = NormalDist().inv_cdf(0.95)
"""The standard deviations either way that a 90% band spans."""
_ABRUPT_SHARE = 0.1
_BLOCKS = 20
_FEWEST_BLOCKS = 4


@dataclass(frozen=True, kw_only=True)
class CurveForecast(Predictions):
    """What one fit forecast of one curve, in the units in which it is scored.

    Its outputs are [origins, leads, targets], and include the `last` value known at each origin.
    """

    curve: Curve
    origins: IntArray
    """The first row that each forecast could not read."""
    leads: IntArray

    @property
    def residuals(self) -> FloatArray:
        """The actual values less the forecast ones, as [origins, leads, targets]."""
        return self.actual - self.predicted

    @property
    def finite(self) -> bool:
        """Whether the forecast is all finite. One that ran away to infinity has no errors."""
        return bool(np.isfinite(self.outputs.get("value", self.outputs.get("squared", 0))).all())

    def leads_in(self, share: float) -> int:
        """Return how many leads make up this share of the horizon, and at least two."""
        return max(2, round(share * len(self.leads)))

    def blocks(self) -> Iterator[Self]:
        """Split the forecast into up to 20 consecutive stretches, for a test of significance.

        Each is at least two horizons long, so as to be nearly independent of the next. If that
        makes fewer than four, there are none.
        """
        count = min(_BLOCKS, len(self.origins) // (2 * int(self.leads[-1])))
        edges = np.linspace(0, len(self.origins), count + 1).astype(int)
        for part in map(slice, edges[:-1], edges[1:]) if count >= _FEWEST_BLOCKS else ():
            outputs = {name: values[part] for name, values in self.outputs.items()}
            yield replace(self, origins=self.origins[part], outputs=outputs)


@metric("r2", "series", better="higher")
def r2(forecast: CurveForecast) -> float | None:
    """R-squared, as a share of 1."""
    variance = float(forecast.actual.var(axis=(0, 1)).mean())
    return 1 - mse(forecast) / variance if variance else None


@metric("rmse_abrupt", "series", better="lower", blocks=True)
def rmse_abrupt(forecast: CurveForecast) -> float:
    """The RMSE on the tenth of the values that moved most."""
    moves = np.abs(forecast.actual - forecast.outputs["last"])
    abrupt = moves >= np.quantile(moves, 1 - _ABRUPT_SHARE)
    return metrics.rmse(forecast.actual[abrupt], forecast.predicted[abrupt])


@metric("coverage", "series", better=None, needs="low")
def coverage(forecast: CurveForecast) -> float:
    """The share of actual values within the 90% intervals of `adaptive`."""
    return metrics.coverage(forecast.actual, forecast.outputs["low"], forecast.outputs["high"])


@metric("settled", "series", better=None, needs="settled")
def settled(forecast: CurveForecast) -> float:
    """The share of networks that stopped on validation."""
    return float(forecast.facts["settled"])


# The shape of a forecast.


@metric("relative_rmse", "series", better="lower")
def relative_rmse(forecast: CurveForecast) -> float | None:
    """The RMSE over that of holding the last reading."""
    actual = forecast.actual
    naive_rmse = metrics.rmse(actual, np.broadcast_to(forecast.outputs["last"], actual.shape))
    return metrics.rmse(actual, forecast.predicted) / naive_rmse if naive_rmse else None


@metric("residual_mean", "series", better=None)
def residual_mean(forecast: CurveForecast) -> float:
    """The mean of actual less forecast."""
    return float(forecast.residuals.mean())


@metric("residual_deviation", "series", better="lower")
def residual_deviation(forecast: CurveForecast) -> float:
    """The standard deviation of actual less forecast."""
    return float(forecast.residuals.std())


@metric("underestimates", "series", better=None)
def underestimates(forecast: CurveForecast) -> float:
    """1 if the forecast is too low on average, and otherwise 0."""
    return float(forecast.residuals.mean() > 0)


@metric("initial_mae", "series", better="lower")
def initial_mae(forecast: CurveForecast) -> float:
    """The MAE in the first 5% of the horizon."""
    return float(np.abs(forecast.residuals[:, : forecast.leads_in(0.05)]).mean())


@metric("starts_high", "series", better=None)
def starts_high(forecast: CurveForecast) -> float:
    """1 if the forecast is too high in the first 5% of the horizon, and otherwise 0."""
    return float(forecast.residuals[:, : forecast.leads_in(0.05)].mean() < 0)


@metric("oscillation", "series", better="lower")
def oscillation(forecast: CurveForecast) -> float | None:
    """The standard deviation of the forecast's steps in the horizon's last fifth."""
    end = forecast.predicted[:, -forecast.leads_in(0.2) - 1 :]
    return float(np.diff(end, axis=1).std(axis=1).mean()) if end.shape[1] > 2 else None


# Monte Carlo dropout.


@metric("dropout_rmse", "series", better="lower", needs="spread")
def dropout_rmse(forecast: CurveForecast) -> float:
    """The RMSE of the mean of the Monte Carlo dropout passes."""
    return float(np.mean((forecast.actual - forecast.outputs["mean"]) ** 2) ** 0.5)


@metric("dropout_coverage", "series", better=None, needs="spread")
def dropout_coverage(forecast: CurveForecast) -> float:
    """The share of actual values within the 90% band of the dropout passes."""
    missed = np.abs(forecast.actual - forecast.outputs["mean"])
    return float(np.mean(missed <= BAND_90 * forecast.outputs["spread"]))


@metric("dropout_spread", "series", better=None, needs="spread")
def dropout_spread(forecast: CurveForecast) -> float:
    """The mean of the dropout passes' standard deviation."""
    return float(forecast.outputs["spread"].mean())


@metric("dropout_spread_max", "series", better=None, needs="spread")
def dropout_spread_max(forecast: CurveForecast) -> float:
    """The maximum of the dropout passes' standard deviation."""
    return float(forecast.outputs["spread"].max())


@metric("dropout_spread_deviation", "series", better=None, needs="spread")
def dropout_spread_deviation(forecast: CurveForecast) -> float:
    """How far the dropout passes' standard deviation varies."""
    return float(forecast.outputs["spread"].std())


# Training.


def convergence_epoch(losses: FloatArray) -> int | None:
    """Return the first epoch that has made 95% of the fall from the first epoch to the best."""
    if not np.isfinite(losses).any():
        return None
    best = np.nanmin(losses)
    return 1 + int(np.argmax(losses <= best + 0.05 * (losses[0] - best)))


@metric("validation_loss", "series", better="lower", needs="validation_loss")
def validation_loss(forecast: CurveForecast) -> float | None:
    """The lowest validation loss."""
    losses = forecast.facts["validation_loss"]
    return float(np.nanmin(losses)) if np.isfinite(losses).any() else None


@metric("loss_convergence_epoch", "series", better="lower", needs="validation_loss")
def loss_convergence_epoch(forecast: CurveForecast) -> int | None:
    """The first epoch that has made 95% of the fall in validation loss."""
    return convergence_epoch(forecast.facts["validation_loss"])


@metric("rmse_convergence_epoch", "series", better="lower", needs="validation_loss")
def rmse_convergence_epoch(forecast: CurveForecast) -> int | None:
    """The first epoch that has made 95% of the fall in the root of the validation loss."""
    return convergence_epoch(np.sqrt(forecast.facts["validation_loss"]))


# The conductivity that a forecast of polarization current implies.


def _mean_at_the_end(forecast: CurveForecast, output: str) -> float:
    """Return the mean of an output, such as `value`, over the last 5% of the horizon."""
    return float(forecast.outputs[output][:, -forecast.leads_in(0.05) :].mean())


def _interval_over_truth(forecast: CurveForecast) -> tuple[float, float] | None:
    """Return the ends of the conductivity's 90% interval over the true value, if that is known."""
    if "conductivity" not in (known := forecast.curve.facts):
        return None
    low, high = forecast.facts["steady_current"][1:] * known["per_ampere"] / known["conductivity"]
    return float(low), float(high)


@metric("conductivity", "series", better=None)
def conductivity(forecast: CurveForecast) -> float | None:
    """In S/m, from the model's steady current or else its forecast's last 5%.

    It is the conductivity that a forecast of polarization current implies, and is None if the
    specimen's geometry is not known.
    """
    steady = forecast.facts.get("steady_current", [_mean_at_the_end(forecast, "value")])[0]
    per_ampere = forecast.curve.facts.get("per_ampere")
    return float(steady * per_ampere) if per_ampere else None


@metric("conductivity_error", "series", better="lower")
def conductivity_error(forecast: CurveForecast) -> float | None:
    """The percent between the last 5% of the forecast and of the actual."""
    actual = _mean_at_the_end(forecast, "actual")
    return 100 * abs(_mean_at_the_end(forecast, "value") / actual - 1) if actual else None


@metric("true_conductivity_error", "series", better="lower")
def true_conductivity_error(forecast: CurveForecast) -> float | None:
    """The percent error of `conductivity` for simulated insulation."""
    implied, true = conductivity(forecast), forecast.curve.facts.get("conductivity")
    return 100 * abs(implied / true - 1) if implied is not None and true else None


@metric("conductivity_low", "series", better=None, needs="steady_current")
def conductivity_low(forecast: CurveForecast) -> float | None:
    """The low end of the relaxation fit's 90% interval, over the truth.

    Both are conductivities, so 1 means that this end is exactly the true value.
    """
    ends = _interval_over_truth(forecast)
    return ends[0] if ends else None


@metric("conductivity_high", "series", better=None, needs="steady_current")
def conductivity_high(forecast: CurveForecast) -> float | None:
    """The high end of the relaxation fit's 90% interval, over the truth.

    Both are conductivities, so 1 means that this end is exactly the true value.
    """
    ends = _interval_over_truth(forecast)
    return ends[1] if ends else None


@metric("conductivity_coverage", "series", better=None, needs="steady_current")
def conductivity_coverage(forecast: CurveForecast) -> float | None:
    """1 if the relaxation fit's 90% interval holds the truth, and otherwise 0."""
    ends = _interval_over_truth(forecast)
    return float(ends[0] <= 1 <= ends[1]) if ends else None
