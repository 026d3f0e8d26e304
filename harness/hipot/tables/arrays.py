"""Columns that a caller hands over in memory."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hipot.errors import InputError


def floats(values: ArrayLike, name: str, size: int | None = None) -> NDArray[np.float64]:
    """A column by position, with NaN for what is masked or missing. Durations become seconds."""
    try:
        if (dtype := np.asarray(values).dtype).kind == "m":
            values = np.ma.asarray(values) / np.timedelta64(1, "s")
        elif dtype.kind == "M":
            raise ValueError("it holds dates")
        elif hasattr(values, "to_numpy"):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        column = np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers, but {error}.") from None
    if column.shape != (column.size if size is None else size,):
        raise InputError(f"{name} has shape {column.shape}, but must have one value for each time.")
    return np.asarray(column)
