"""Oil and winding temperatures under load, by the difference equations of IEC 60076-7:2005."""

import math
from dataclasses import dataclass, fields
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, finite, positive, series
from oilpaper.filters import first_order_lag

Paper = Literal["kraft", "upgraded"]
PAPERS: tuple[Paper, ...] = get_args(Paper)

_MINUTES_PER_DAY = 24 * 60
_ZERO_CELSIUS_K = 273.0  # As the standard rounds it.


@dataclass(frozen=True, kw_only=True)
class Transformer:
    """Thermal constants. The defaults are those of the standard's worked example (Annex C)."""

    top_oil_rise_k: float = 45.0
    """Top oil over ambient, at rated load."""
    hot_spot_gradient_k: float = 35.0
    """Hot spot over top oil, at rated load."""
    oil_minutes: float = 150.0
    winding_minutes: float = 7.0
    loss_ratio: float = 8.0
    """Load losses at rated current over no-load losses (R)."""
    oil_exponent: float = 0.8
    winding_exponent: float = 1.3
    k11: float = 0.5
    k21: float = 2.0
    k22: float = 2.0
    """With `k11` and `k21`, the standard's constants that scale the lags and set the overshoot."""

    def __post_init__(self) -> None:
        """Refuse any constant that is not finite and above zero."""
        for field in fields(self):
            positive(getattr(self, field.name), name=field.name)

    def gain(self, lag_minutes: float, step_minutes: float) -> float:
        """Return the share of a gap that a first-order lag closes in one step.

        The standard wants steps of at most half the shortest time constant, so longer ones are
        divided.
        """
        step = float(positive(step_minutes, name="step_minutes"))
        oil, winding = self.oil_minutes, self.winding_minutes
        shortest = min(winding, self.k11 * oil, self.k22 * winding, oil / self.k22)
        divisions = math.ceil(2 * step / shortest)
        return 1 - (1 - step / divisions / lag_minutes) ** divisions


_EXAMPLE = Transformer()


@dataclass(frozen=True)
class Temperatures:
    """The top-oil and hot-spot temperatures, with one value for each step of the load."""

    top_oil_celsius: FloatArray
    hot_spot_celsius: FloatArray


@dataclass(frozen=True)
class SimulatedLog:
    """What a station's logger would hold, one row per step."""

    oil_celsius: FloatArray
    loads: FloatArray
    """Rows by six, per unit: active and reactive power at the high, middle and low winding."""


def iec_temperatures(
    load_factor: ArrayLike,
    ambient_celsius: ArrayLike,
    *,
    step_minutes: float,
    transformer: Transformer = _EXAMPLE,
) -> Temperatures:
    """Return the top-oil and hot-spot temperatures in °C under a load, by IEC 60076-7.

    The standard's difference equations are run from a steady start.

    Args:
        load_factor: Current over rated current, on even steps.
        ambient_celsius: One value, or one for each step.
        step_minutes: Each row's load and ambient are held over the step that ends at that row.
        transformer: The thermal constants.

    >>> iec_temperatures([1.0], 20, step_minutes=3).hot_spot_celsius.tolist()
    [100.0]
    """
    load = _load_factor(load_factor)
    ambient = finite(ambient_celsius, name="ambient_celsius")
    if ambient.shape not in {(), load.shape}:
        raise ValueError(f"ambient_celsius has shape {ambient.shape}, but the load {load.shape}")
    share_of_rated_rise = top_oil_rise(load, transformer.loss_ratio, transformer.oil_exponent)
    steady = ambient + transformer.top_oil_rise_k * share_of_rated_rise
    oil_lag_minutes = transformer.k11 * transformer.oil_minutes
    top_oil = first_order_lag(steady, transformer.gain(oil_lag_minutes, step_minutes))
    gradient = iec_hot_spot_gradient(load, step_minutes=step_minutes, transformer=transformer)
    return Temperatures(top_oil, top_oil + gradient)


def iec_hot_spot_gradient(
    load_factor: ArrayLike, *, step_minutes: float, transformer: Transformer = _EXAMPLE
) -> FloatArray:
    """Return the hot spot's rise over the top oil in K at each step of a load, by IEC 60076-7.

    The arguments are those of `iec_temperatures`.

    >>> iec_hot_spot_gradient([1.0, 1.0], step_minutes=60).round(1).tolist()
    [35.0, 35.0]
    """
    load = _load_factor(load_factor)
    steady = transformer.hot_spot_gradient_k * load**transformer.winding_exponent
    winding_lag_minutes = transformer.k22 * transformer.winding_minutes
    flow_lag_minutes = transformer.oil_minutes / transformer.k22
    winding = first_order_lag(steady, transformer.gain(winding_lag_minutes, step_minutes))
    flow = first_order_lag(steady, transformer.gain(flow_lag_minutes, step_minutes))
    # The winding heats before the oil flow catches up, so the gradient overshoots.
    return transformer.k21 * winding - (transformer.k21 - 1) * flow


def top_oil_rise(load_factor: FloatArray, loss_ratio: float, exponent: float) -> FloatArray:
    """Return the steady rise of the top oil over ambient, as a share of that at rated load."""
    return np.power((1 + loss_ratio * load_factor**2) / (1 + loss_ratio), exponent)


def _load_factor(values: ArrayLike) -> FloatArray:
    """Convert load factors to a series, and refuse one that is empty or has a negative value."""
    load = series(values, name="load_factor")
    if load.size == 0 or load.min() < 0:
        raise ValueError("load_factor must hold at least one value, and none below zero")
    return load


def iec_ageing_rate(hot_spot_celsius: ArrayLike, paper: Paper = "upgraded") -> FloatArray:
    """Return the relative ageing rate of IEC 60076-7: hours of normal life used in each hour.

    Args:
        hot_spot_celsius: The temperature of the winding's hottest spot.
        paper: Thermally `upgraded` paper ages at a rate of 1 at 110 °C, and `kraft` at 98 °C.

    >>> iec_ageing_rate([98, 104], "kraft").tolist()
    [1.0, 2.0]
    """
    celsius = finite(hot_spot_celsius, name="hot_spot_celsius")
    kelvin = positive(celsius + _ZERO_CELSIUS_K, name="the hot spot in kelvin")
    if paper not in PAPERS:
        raise ValueError(f'paper is "{paper}", but must be {" or ".join(PAPERS)}')
    if paper == "kraft":
        return np.exp2((celsius - 98) / 6)
    return np.exp(15000 / (110 + _ZERO_CELSIUS_K) - 15000 / kelvin)


class LifeUsed(NamedTuple):
    """What a run of hot spots did to the paper."""

    hours: float
    """The hours of normal life that were used."""
    mean_rate: float
    equivalent_celsius: float
    """The constant hot spot that would have aged the paper as much."""


def iec_life_used(
    hot_spot_celsius: ArrayLike, *, step_minutes: float, paper: Paper = "upgraded"
) -> LifeUsed:
    """Return the paper's loss of life by IEC 60076-7, with its mean rate and equivalent hot spot.

    Args:
        hot_spot_celsius: The hot spot at the end of each step.
        step_minutes: The length of every step.
        paper: Thermally `upgraded` or `kraft`.

    >>> iec_life_used([104, 104], step_minutes=30, paper="kraft")
    LifeUsed(hours=2.0, mean_rate=2.0, equivalent_celsius=104.0)
    """
    rates = iec_ageing_rate(series(hot_spot_celsius, name="hot_spot_celsius"), paper)
    if not rates.size:
        raise ValueError("hot_spot_celsius is empty")
    step_hours, rate = float(positive(step_minutes, name="step_minutes")) / 60, float(rates.mean())
    if paper == "kraft":
        equivalent = 98 + 6 * math.log2(rate)
    else:
        equivalent = 1 / (1 / (110 + _ZERO_CELSIUS_K) - math.log(rate) / 15000) - _ZERO_CELSIUS_K
    return LifeUsed(rate * rates.size * step_hours, rate, equivalent)


def simulate_log(
    rows: int,
    *,
    step_minutes: float,
    seed: int,
    resolution_celsius: float = 0.07,
    transformer: Transformer = _EXAMPLE,
) -> SimulatedLog:
    """Simulate the oil and loads of a lightly loaded transformer, from midnight at midsummer.

    Weather and demand have daily and seasonal cycles and random drifts, and demand a weekly cycle
    too. The figures are plausible for a temperate climate, and are fitted to no measured data.

    Args:
        rows: How many steps.
        step_minutes: The length of every step.
        seed: The same seed gives the same log.
        resolution_celsius: What the top-oil sensor rounds to, after adding its noise.
        transformer: The thermal constants.

    >>> log = simulate_log(48, step_minutes=60, seed=0)
    >>> log.oil_celsius.shape, log.loads.shape
    ((48,), (48, 6))
    """
    if rows < 1:
        raise ValueError(f"rows is {rows}, but must be at least 1")
    step_days = float(positive(step_minutes, name="step_minutes")) / _MINUTES_PER_DAY
    resolution = positive(resolution_celsius, name="resolution_celsius")
    random = np.random.default_rng(seed)
    days = np.arange(rows) * step_days

    def cycle(period_days: float, peak_day: float) -> FloatArray:
        """Return at each step a cosine of this period that peaks on this day."""
        return np.cos(2 * np.pi * (days - peak_day) / period_days)

    def drift(memory_days: float) -> FloatArray:
        """Draw an Ornstein-Uhlenbeck process of unit variance."""
        gain = -math.expm1(-step_days / memory_days)
        shocks = random.standard_normal(rows)
        shocks[1:] *= math.sqrt((2 - gain) / gain)
        return first_order_lag(shocks, gain)

    def feeder(mean_load: float, peak_hour: float) -> FloatArray:
        """Draw the active and reactive power of one feeder, per unit."""
        daily = 0.25 * cycle(1, peak_hour / 24) + 0.1 * cycle(0.5, 9 / 24)
        slow = 0.05 * cycle(7, 2) + 0.1 * cycle(365.25 / 2, 20) + 0.1 * drift(5)
        active = mean_load * np.exp(daily + slow + 0.1 * drift(0.1))
        return np.column_stack([active, active * (0.33 + 0.05 * drift(1))])

    ambient = 6 + 11 * cycle(365.25, 20) + 3 * cycle(1, 15 / 24) + 3 * drift(4)
    middle, low = feeder(0.17, peak_hour=14), feeder(0.1, peak_hour=19)
    high = middle + low
    oil = iec_temperatures(
        np.hypot(high[:, 0], high[:, 1]),
        ambient,
        step_minutes=step_minutes,
        transformer=transformer,
    ).top_oil_celsius
    reading = np.round((oil + 0.1 * random.standard_normal(rows)) / resolution) * resolution
    return SimulatedLog(reading, np.hstack([high, middle, low]))
