"""Array types and the argument checks that every model shares."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]


def _require(valid: BoolArray, values: FloatArray, name: str, condition: str) -> None:
    if not valid.all():
        position = tuple(np.argwhere(~valid)[0])
        place = f"[{', '.join(map(str, position))}]" if position else ""
        raise ValueError(f"{name}{place} is {values[position]}, but must be {condition}")


def floats(values: ArrayLike) -> FloatArray:
    """`values` as float64, with NaN for what is masked. A pandas index plays no part."""
    if hasattr(values, "filled"):  # Asking for the type would import `numpy.ma`.
        return np.asarray(np.ma.filled(np.ma.asarray(values).astype(np.float64), np.nan))
    return np.asarray(values, dtype=np.float64)


def finite(values: ArrayLike, *, name: str) -> FloatArray:
    """`values` as float64; an error gives the place of the first that is masked or not finite."""
    array = floats(values)
    _require(np.isfinite(array), array, name, "a finite number")
    return array


def positive(values: ArrayLike, *, name: str) -> FloatArray:
    """`values` as float64, each finite and above zero."""
    array = finite(values, name=name)
    _require(array > 0, array, name, "above zero")
    return array


def series(values: ArrayLike, *, name: str) -> FloatArray:
    """`values` as a finite, one-dimensional, contiguous float64 array."""
    array = finite(values, name=name)
    if array.ndim != 1:
        raise ValueError(f"{name} has shape {array.shape}, but must be one-dimensional")
    return np.ascontiguousarray(array)
