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
    """Return 2 to the power of `x` by a polynomial, with `x` clipped to the range -60 to 60."""
    x = x.if_above(60, 60, x)
    x = x.like(-60).if_above(x, -60, x)
    whole = x.function("rint")
    rest, total = x - whole, x.like(_EXP2[-1])
    for coefficient in _EXP2[-2::-1]:
        total = total * rest + coefficient
    return total * whole.power_of_two()


def _sigmoid(x: Lanes) -> Lanes:
    """Return the logistic function, 1 / (1 + exp(-x))."""
    return 1 / (1 + _exp2(x * -math.log2(math.e)))


def _tanh(x: Lanes) -> Lanes:
    """Return the hyperbolic tangent."""
    return 2 / (1 + _exp2(x * (-2 * math.log2(math.e)))) - 1


def _flushed(x: Lanes) -> Lanes:
    """Replace values below 1e-25 in size by zero, since subnormal floats can be very slow."""
    return x.like(1e-25).if_above(x.function("fabs"), 0, x)


@lanewise
def lstm_gates(i: Lanes, f: Lanes, g: Lanes, o: Lanes, old: Lanes) -> Values:
    """Return an LSTM's four gates and new cell state, from the gates' sums and the old state."""
    i, f, g = _sigmoid(i), _sigmoid(f), _tanh(g)
    return i, f, g, _sigmoid(o), f * old + i * g


@lanewise
def lstm_output(o: Lanes, cell: Lanes) -> Values:
    """Return the tanh of an LSTM's cell state, and the hidden state that the output gate gives."""
    squashed = _tanh(cell)
    return squashed, o * squashed


@lanewise
def lstm_gradients(
    i: Lanes, f: Lanes, g: Lanes, o: Lanes, old: Lanes, squashed: Lanes,
    d_output: Lanes, d_h: Lanes, d_cell: Lanes,
) -> Values:  # fmt: skip
    """Return the loss's derivatives by one LSTM step's four gate sums and its old cell state."""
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
    """Return a GRU's update gate, reset gate, candidate and new state.

    `x_` and `h_` mark the parts of each sum that come from the input and from the `old` state.
    """
    z, r = _sigmoid(x_z + h_z), _sigmoid(x_r + h_r)
    n = _tanh(x_n + r * h_n)
    return z, r, n, n + z * (old - n)


@lanewise
def gru_gradients(
    z: Lanes, r: Lanes, n: Lanes, h_n: Lanes, old: Lanes, d_output: Lanes, d_h: Lanes
) -> Values:
    """Return the loss's derivatives by one GRU step's six sums, and directly by its old state."""
    d_h = _flushed(d_h + d_output)
    d_z, d_n = d_h * (old - n) * z * (1 - z), d_h * (1 - z) * (1 - n * n)
    d_r = d_n * h_n * r * (1 - r)
    return d_z, d_r, d_n, d_z, d_r, d_n * r, d_h * z


@lanewise
def larger(x: Lanes, y: Lanes) -> Values:
    """Return the larger of two values, or `x` if either is NaN."""
    return (y.if_above(x, y, x),)


@lanewise
def kept_above(x: Lanes, limit: Lanes, value: Lanes) -> Values:
    """Return the value where `x` is above the limit, and zero elsewhere."""
    return (x.if_above(limit, value, 0),)


@lanewise
def claimed(x: Lanes, largest: Lanes, d_largest: Lanes) -> Values:
    """Pass max pooling's derivative to `x` if it is the largest, and return what is left too."""
    return largest.if_above(x, 0, d_largest), largest.if_above(x, d_largest, 0)


@lanewise
def adam(weight: Lanes, gradient: Lanes, mean: Lanes, square: Lanes, rate: Lanes) -> Values:
    """Return a weight after one Adam update, with its new mean gradient and mean square.

    The rate already holds the correction of both averages for their start at zero.
    """
    mean = _flushed(mean + (gradient - mean) * (1 - BETA_1))
    square = _flushed(square + (gradient * gradient - square) * (1 - BETA_2))
    return weight - rate * mean / (square.function("sqrt") + _EPSILON), mean, square


@lanewise
def rmsprop(weight: Lanes, gradient: Lanes, square: Lanes, rate: Lanes) -> Values:
    """Return a weight after one RMSprop update, with its new mean squared gradient."""
    square = _flushed(_RHO * square + (1 - _RHO) * gradient * gradient)
    return weight - rate * gradient / (square + _EPSILON).function("sqrt"), square


@lanewise
def adagrad(weight: Lanes, gradient: Lanes, square: Lanes, rate: Lanes) -> Values:
    """Return a weight after one Adagrad update, with its new sum of squared gradients."""
    square = square + gradient * gradient
    return weight - rate * gradient / (square + _EPSILON).function("sqrt"), square
