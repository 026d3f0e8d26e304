"""Metrics of the shape of a forecast, of its Monte Carlo dropout and of its training."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from hipot.experiments.series.metrics import METRICS, Forecast, SeriesMetric
from hipot.records import Direction
from oilpaper import metrics
from oilpaper.arrays import FloatArray

BAND_90 = NormalDist().inv_cdf(0.95)
"""The standard deviations either way that a 90% band spans."""


def edge(values: FloatArray, share: float = 0.05) -> int:
    """How many leads count as the start of the horizon, or as its end."""
    return max(2, round(share * values.shape[1]))


def relative_rmse(forecast: Forecast) -> float | None:
    """The RMSE over that of holding the last value known at the origin."""
    actual = forecast.actual
    held = metrics.rmse(actual, np.broadcast_to(forecast.outputs["last"], actual.shape))
    return metrics.rmse(actual, forecast.predicted) / held if held else None


def convergence_epoch(losses: FloatArray) -> int:
    """The first epoch that has made 95% of the fall from the first epoch to the best."""
    best = np.nanmin(losses)
    return 1 + int(np.argmax(losses <= best + 0.05 * (losses[0] - best)))


def _residuals(forecast: Forecast) -> FloatArray:
    return forecast.actual - forecast.predicted


def _initial(forecast: Forecast) -> FloatArray:
    return _residuals(forecast)[:, : edge(forecast.actual)]


def _oscillation(forecast: Forecast) -> float | None:
    """The deviation of the forecast's steps over the last fifth of the horizon."""
    end = forecast.predicted[:, -edge(forecast.predicted, 0.2) - 1 :]
    return float(np.diff(end, axis=1).std(axis=1).mean()) if end.shape[1] > 2 else None


def _dropout_coverage(forecast: Forecast) -> float:
    missed = np.abs(forecast.actual - forecast.outputs["mean"])
    return float(np.mean(missed <= BAND_90 * forecast.outputs["spread"]))


def _add(
    name: str,
    measure: Callable[[Forecast], float | None],
    better: Direction | None = "lower",
    needs: str | None = None,
) -> None:
    METRICS.add(name, SeriesMetric(measure, better, needs, blocks=False))


_add("relative_rmse", relative_rmse)
_add("residual_mean", lambda f: _residuals(f).mean(), None)
_add("residual_deviation", lambda f: _residuals(f).std())
_add("underestimates", lambda f: float(_residuals(f).mean() > 0), None)
_add("initial_mae", lambda f: np.abs(_initial(f)).mean())
_add("starts_high", lambda f: float(_initial(f).mean() < 0), None)
_add("oscillation", _oscillation)

_add("dropout_rmse", lambda f: np.mean((f.actual - f.outputs["mean"]) ** 2) ** 0.5, needs="spread")
_add("dropout_coverage", _dropout_coverage, None, "spread")
_add("dropout_spread", lambda f: f.outputs["spread"].mean(), None, "spread")
_add("dropout_spread_max", lambda f: f.outputs["spread"].max(), None, "spread")
_add("dropout_spread_deviation", lambda f: f.outputs["spread"].std(), None, "spread")


def _of_training(name: str, measure: Callable[[FloatArray], float]) -> None:
    def metric(forecast: Forecast) -> float | None:
        losses = forecast.facts["validation_loss"]
        return measure(losses) if np.isfinite(losses).any() else None

    _add(name, metric, needs="validation_loss")


_of_training("validation_loss", np.nanmin)
_of_training("loss_convergence_epoch", convergence_epoch)
_of_training("rmse_convergence_epoch", lambda losses: convergence_epoch(np.sqrt(losses)))
