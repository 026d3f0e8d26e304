"""Compiles with Numba, and keeps the machine code for the next process where it can."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., object])


def compiled(function: _Function, **options: object) -> _Function:
    """Compile a function so that it releases the GIL, and divides by zero as NumPy does."""
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return cast(_Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Numba found no folder to write in, as in a read-only container.
        return cast(_Function, numba.njit(**options)(function))
