"""The arithmetic of cells and optimizers on single values, as Keras 3 defines it by default.

A name that starts with `d_` is the derivative of the loss by that value.
"""

import math

from numpy.polynomial import Chebyshev, Polynomial

from oilpaper.networks.native.simd import Lanes, lanewise

Values = tuple[Lanes, ...]

BETA_1, BETA_2, _RHO, _EPSILON = 0.9, 0.999, 0.9, 1e-7
# Within 2e-7 of 2 ** x from -1/2 to 1/2.
_EXP2 = Chebyshev.interpolate(lambda x: 2**x, 5, (-0.5, 0.5)).convert(kind=Polynomial).coef


def _exp2(x: Lanes) -> Lanes:
    x = x.if_above(60, 60, x)
    x = x.like(-60).if_above(x, -60, x)
    whole = x.function("rint")
    rest, total = x - whole, x.like(_EXP2[-1])
    for coefficient in _EXP2[-2::-1]:
        total = total * rest + coefficient
    return total * whole.power_of_two()


def _sigmoid(x: Lanes) -> Lanes:
    return 1 / (1 + _exp2(x * -math.log2(math.e)))


def _tanh(x: Lanes) -> Lanes:
    return 2 / (1 + _exp2(x * (-2 * math.log2(math.e)))) - 1


def _flushed(x: Lanes) -> Lanes:
    """What decays step by step would end as a subnormal, which some processors do very slowly."""
    return x.like(1e-25).if_above(x.function("fabs"), 0, x)


@lanewise
def lstm_gates(i: Lanes, f: Lanes, g: Lanes, o: Lanes, old: Lanes) -> Values:
    """From the gates' sums and the old cell state: the gates, and the new cell state."""
    i, f, g = _sigmoid(i), _sigmoid(f), _tanh(g)
    return i, f, g, _sigmoid(o), f * old + i * g


@lanewise
def lstm_output(o: Lanes, cell: Lanes) -> Values:
    """The tanh of the cell state, and the hidden state."""
    squashed = _tanh(cell)
    return squashed, o * squashed


@lanewise
def lstm_slopes(
    i: Lanes, f: Lanes, g: Lanes, o: Lanes, old: Lanes, squashed: Lanes,
    d_output: Lanes, d_h: Lanes, d_cell: Lanes,
) -> Values:  # fmt: skip
    """The derivatives by the four sums and by the old cell state."""
    d_h = _flushed(d_h + d_output)
    d_cell = _flushed(d_cell + d_h * o * (1 - squashed * squashed))
    return (
        d_cell * g * i * (1 - i),
        d_cell * old * f * (1 - f),
        d_cell * i * (1 - g * g),
        d_h * squashed * o * (1 - o),
        d_cell * f,
    )


@lanewise
def gru_cell(
    x_z: Lanes, x_r: Lanes, x_n: Lanes, h_z: Lanes, h_r: Lanes, h_n: Lanes, old: Lanes
) -> Values:
    """From the sums of the input and of the state: the two gates, the candidate, the new state."""
    z, r = _sigmoid(x_z + h_z), _sigmoid(x_r + h_r)
    n = _tanh(x_n + r * h_n)
    return z, r, n, n + z * (old - n)


@lanewise
def gru_slopes(
    z: Lanes, r: Lanes, n: Lanes, h_n: Lanes, old: Lanes, d_output: Lanes, d_h: Lanes
) -> Values:
    """The derivatives by the six sums, and the part of that by the old state that skips them."""
    d_h = _flushed(d_h + d_output)
    d_z, d_n = d_h * (old - n) * z * (1 - z), d_h * (1 - z) * (1 - n * n)
    d_r = d_n * h_n * r * (1 - r)
    return d_z, d_r, d_n, d_z, d_r, d_n * r, d_h * z


@lanewise
def larger(x: Lanes, y: Lanes) -> Values:
    """The larger value, or `x` if it is NaN."""
    return (y.if_above(x, y, x),)


@lanewise
def kept_above(x: Lanes, limit: Lanes, value: Lanes) -> Values:
    """The value where `x` is above the limit, and zero elsewhere."""
    return (x.if_above(limit, value, 0),)


@lanewise
def claimed(x: Lanes, largest: Lanes, d_largest: Lanes) -> Values:
    """The derivative by one of several pooled values, and what it leaves to the others."""
    return largest.if_above(x, 0, d_largest), largest.if_above(x, d_largest, 0)


@lanewise
def adam(weight: Lanes, slope: Lanes, mean: Lanes, square: Lanes, rate: Lanes) -> Values:
    """The rate already holds the correction of both averages for their start at zero."""
    mean = _flushed(mean + (slope - mean) * (1 - BETA_1))
    square = _flushed(square + (slope * slope - square) * (1 - BETA_2))
    return weight - rate * mean / (square.function("sqrt") + _EPSILON), mean, square


@lanewise
def rmsprop(weight: Lanes, slope: Lanes, square: Lanes, rate: Lanes) -> Values:
    square = _flushed(_RHO * square + (1 - _RHO) * slope * slope)
    return weight - rate * slope / (square + _EPSILON).function("sqrt"), square


@lanewise
def adagrad(weight: Lanes, slope: Lanes, square: Lanes, rate: Lanes) -> Values:
    square = square + slope * slope
    return weight - rate * slope / (square + _EPSILON).function("sqrt"), square
