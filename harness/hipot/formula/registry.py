"""The table in which a function of formulas is entered under its name."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class FunctionRegistry(dict[str, Callable[..., Any]]):
    """Functions by the names that formulas call them by, in the order of their definitions."""

    def add(self, function: Function) -> Function:
        """Enter a function under its own name; `sum_` is entered as `sum`.

        A spec's calls are checked against its signature, and `hipot names` prints the first
        paragraph of its docstring.
        """
        self[function.__name__.removesuffix("_")] = function
        return function
