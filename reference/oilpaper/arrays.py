"""Array types and the argument checks that every model shares."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]


def _require(valid: BoolArray, values: FloatArray, name: str, condition: str) -> None:
    """Raise a `ValueError` that names the first value that is not `valid`, and its position."""
    if not valid.all():
        position = tuple(np.argwhere(~valid)[0])
        place = f"[{', '.join(map(str, position))}]" if position else ""
        raise ValueError(f"{name}{place} is {values[position]}, but must be {condition}")


def floats(values: ArrayLike) -> FloatArray:
    """Convert values to float64, with NaN where they are masked. A pandas index is ignored."""
    if hasattr(values, "filled"):  # Asking for the type would import `numpy.ma`.
        return np.asarray(np.ma.filled(np.ma.asarray(values).astype(np.float64), np.nan))
    return np.asarray(values, dtype=np.float64)


def finite(values: ArrayLike, *, name: str) -> FloatArray:
    """Convert values to float64, and refuse any that is masked, NaN or infinite."""
    array = floats(values)
    _require(np.isfinite(array), array, name, "a finite number")
    return array


def positive(values: ArrayLike, *, name: str) -> FloatArray:
    """Convert values to float64, and refuse any that is not finite and above zero."""
    array = finite(values, name=name)
    _require(array > 0, array, name, "above zero")
    return array


def series(values: ArrayLike, *, name: str) -> FloatArray:
    """Convert values to a contiguous float64 array, which must be finite and one-dimensional."""
    array = finite(values, name=name)
    if array.ndim != 1:
        raise ValueError(f"{name} has shape {array.shape}, but must be one-dimensional")
    return np.ascontiguousarray(array)
