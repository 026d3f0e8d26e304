"""The compiled loops. They allocate nothing and check nothing: `layers` hands them their arrays.

Sequences are [steps, rows, width] here, with any strides but contiguous along their width.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
from numba import types
from numpy.typing import NDArray

from oilpaper.compiling import compiled
from oilpaper.networks.backends import Float32
from oilpaper.networks.native import formulas, simd
from oilpaper.networks.native.simd import LANES, TILE_ROWS, product_tile

_Function = TypeVar("_Function", bound=Callable[..., None])
_MATRIX, _SEQUENCE, _NUMBER = types.float32[:, :], types.float32[:, :, :], types.float32
# Numba's cache notices edits to this file only, so the code that it draws on enters each name.
_SOURCES = b"".join(Path(str(module.__file__)).read_bytes() for module in (formulas, simd))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:8]

_wide, _low, _narrow = product_tile(TILE_ROWS, 2), product_tile(2, 2), product_tile(TILE_ROWS, 1)
# Blocks of this many rows and terms stay in the fastest cache.
_ROWS, _TERMS = 32, 160


def _compiled(*arguments: object) -> Callable[[_Function], _Function]:
    """Return a decorator that compiles a function at once with Numba, for these argument types."""

    def compile_now(function: _Function) -> _Function:
        """Compile the function under a name that changes when the formulas that it uses do."""
        function.__qualname__ += f"_{_VERSION}"
        return compiled(
            function,
            signature_or_function=types.void(*arguments),
            no_cfunc_wrapper=True,
            _nrt=False,  # Or every slice would count its references.
        )

    return compile_now


@_compiled(_MATRIX, _MATRIX, _MATRIX, types.boolean)
def multiply(c: Float32, a: Float32, b: Float32, add: bool) -> None:
    """Set `c` to `a @ b`, or with `add`, add that to it."""
    rows, columns = c.shape
    wide_columns = columns - columns % (2 * LANES)
    for start in range(0, len(b), _TERMS):
        stop, onto = min(start + _TERMS, len(b)), add or start > 0
        for top in range(0, rows, _ROWS):
            bottom = min(top + _ROWS, rows)
            whole = bottom - (bottom - top) % TILE_ROWS
            for j in range(0, wide_columns, 2 * LANES):
                for i in range(top, whole, TILE_ROWS):
                    _wide(c, a, b, i, j, start, stop, onto)
                for i in range(whole, bottom, 2):
                    _low(c, a, b, i, j, start, stop, onto)
            for j in range(wide_columns, columns, LANES):
                for i in range(top, bottom, TILE_ROWS):
                    _narrow(c, a, b, i, j, start, stop, onto)


@_compiled(_MATRIX, *[_SEQUENCE] * 5)
def lstm_forward(
    weights: Float32, joined: Float32, h: Float32, gates: Float32, cells: Float32, squashed: Float32
) -> None:
    """Run an LSTM over all steps, filling in its hidden states, gates and cell states.

    Each step of `joined` is the input, the old hidden state and a 1, and `h` views its middle.
    `squashed` gets the tanh of each cell state.
    """
    n = h.shape[2]
    for t in range(len(gates)):
        z = gates[t]
        multiply(z, joined[t], weights, False)
        i, f, g, o = z[:, :n], z[:, n : 2 * n], z[:, 2 * n : 3 * n], z[:, 3 * n :]
        formulas.lstm_gates((i, f, g, o, cells[t + 1]), (i, f, g, o, cells[t]))
        formulas.lstm_output((squashed[t], h[t + 1]), (o, cells[t + 1]))


@_compiled(*[_MATRIX] * 6, *[_SEQUENCE] * 6)
def lstm_backward(
    back_to_x: Float32, back_to_h: Float32, d_weights: Float32,
    d_z: Float32, d_h: Float32, d_cell: Float32,
    joined: Float32, gates: Float32, cells: Float32, squashed: Float32,
    d_outputs: Float32, d_x: Float32,
) -> None:  # fmt: skip
    """Backpropagate through all steps of an LSTM, filling in `d_weights` and `d_x`.

    `back_to_x` and `back_to_h` are transposed weights. An empty `d_x` is not computed.
    """
    n, last = d_h.shape[1], len(gates) - 1
    d_sums = d_z[:, :n], d_z[:, n : 2 * n], d_z[:, 2 * n : 3 * n], d_z[:, 3 * n :]
    for t in range(last, -1, -1):
        z = gates[t]
        i, f, g, o = z[:, :n], z[:, n : 2 * n], z[:, 2 * n : 3 * n], z[:, 3 * n :]
        formulas.lstm_gradients(
            (*d_sums, d_cell), (i, f, g, o, cells[t], squashed[t], d_outputs[t], d_h, d_cell)
        )
        multiply(d_weights, joined[t].T, d_z, t < last)
        multiply(d_x[t], d_z, back_to_x, False)
        if t:
            multiply(d_h, d_z, back_to_h, False)


@_compiled(_MATRIX, *[_SEQUENCE] * 4)
def gru_forward(
    weights: Float32, joined: Float32, h: Float32, of_x: Float32, of_h: Float32
) -> None:
    """Run a GRU over all steps, filling in its hidden states.

    Each step of `joined` is the old state, which `h` views, and a 1. `of_x` has the input's part of
    the sums, and is overwritten by the gates. `of_h` gets the state's part.
    """
    n = h.shape[2]
    for t in range(len(of_x)):
        x, s = of_x[t], of_h[t]
        multiply(s, joined[t], weights, False)
        gates = x[:, :n], x[:, n : 2 * n], x[:, 2 * n :]
        formulas.gru_cell(
            (*gates, h[t + 1]), (*gates, s[:, :n], s[:, n : 2 * n], s[:, 2 * n :], h[t])
        )


@_compiled(*[_MATRIX] * 3, *[_SEQUENCE] * 4)
def gru_backward(
    back_to_h: Float32, d_weights: Float32, d_h: Float32,
    joined: Float32, of_x: Float32, of_h: Float32, d_outputs: Float32,
) -> None:  # fmt: skip
    """Backpropagate through all steps of a GRU, filling in `d_weights`.

    The derivatives by the sums of the input and of the state overwrite `of_x` and `of_h`.
    """
    n, last = d_h.shape[1], len(of_x) - 1
    for t in range(last, -1, -1):
        x, s = of_x[t], of_h[t]
        gates = x[:, :n], x[:, n : 2 * n], x[:, 2 * n :]
        formulas.gru_gradients(
            (*gates, s[:, :n], s[:, n : 2 * n], s[:, 2 * n :], d_h),
            (*gates, s[:, 2 * n :], joined[t, :, :n], d_outputs[t], d_h),
        )
        multiply(d_weights, joined[t].T, s, t < last)
        multiply(d_h, s, back_to_h, True)


@_compiled(_MATRIX, _MATRIX)
def transpose(transposed: Float32, matrix: Float32) -> None:
    """Write the transpose of a tall matrix into `transposed`, a cache line at a time."""
    rows, columns = transposed.shape
    for left in range(0, columns, _ROWS):
        for i in range(rows):
            line, source = transposed[i, left : left + _ROWS], matrix[left : left + _ROWS, i]
            for j in range(len(line)):
                line[j] = source[j]


@_compiled(types.float32[::1], types.float32[::1], types.uint16[::1], types.uint16)
def drop(kept: Float32, values: Float32, bits: NDArray[np.uint16], dropped: int) -> None:
    """Apply dropout: write the values into `kept`, as zero where their random bits are low.

    A value is dropped if its 16 bits are below `dropped`. The rest are scaled up to keep the mean.
    """
    scale = np.float32(2**16 / (2**16 - dropped))
    for i in range(len(kept)):
        kept[i] = values[i] * (scale if bits[i] >= dropped else np.float32(0))


@_compiled(_MATRIX)
def rectify(x: Float32) -> None:
    """Apply ReLU in place, setting negative values to zero."""
    formulas.larger((x,), (x, np.float32(0)))


@_compiled(_MATRIX, _MATRIX, _NUMBER, _MATRIX)
def keep_above(kept: Float32, x: Float32, limit: float, values: Float32) -> None:
    """Write into `kept` the values where `x` is above the limit, and zero elsewhere."""
    formulas.kept_above((kept,), (x, limit, values))


@_compiled(_MATRIX, _MATRIX)
def raise_to(largest: Float32, x: Float32) -> None:
    """Overwrite `largest` with the elementwise maximum of itself and `x`."""
    formulas.larger((largest,), (largest, x))


@_compiled(*[_MATRIX] * 4)
def claim(d_x: Float32, x: Float32, largest: Float32, d_largest: Float32) -> None:
    """Move max pooling's derivative from `d_largest` to `d_x`, wherever `x` was the largest."""
    formulas.claimed((d_x, d_largest), (x, largest, d_largest))


@_compiled(*[_MATRIX] * 4, _NUMBER)
def adam(weights: Float32, gradients: Float32, mean: Float32, square: Float32, rate: float) -> None:
    """Apply one Adam update in place, to the weights and to both moving averages."""
    formulas.adam((weights, mean, square), (weights, gradients, mean, square, rate))


@_compiled(*[_MATRIX] * 3, _NUMBER)
def rmsprop(weights: Float32, gradients: Float32, square: Float32, rate: float) -> None:
    """Apply one RMSprop update in place, to the weights and the mean squared gradients."""
    formulas.rmsprop((weights, square), (weights, gradients, square, rate))


@_compiled(*[_MATRIX] * 3, _NUMBER)
def adagrad(weights: Float32, gradients: Float32, square: Float32, rate: float) -> None:
    """Apply one Adagrad update in place, to the weights and the summed squared gradients."""
    formulas.adagrad((weights, square), (weights, gradients, square, rate))
