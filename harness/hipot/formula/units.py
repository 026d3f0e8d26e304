"""The algebra of physical dimensions."""

import ast
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from hipot.formula.evaluate import Algebra
from hipot.formula.syntax import FormulaError
from hipot.formula.unit_names import NONE, Powers, powers_of, product
from hipot.reasons import UnitClash

_TEMPERATURE: Powers = frozenset({("temperature", 1)})
_PURE_NUMBERS = {0.25, 0.5, 1, 2, 3, 4, 10, 100, math.pi}


class DimensionError(FormulaError):
    """Quantities are combined that cannot be."""

    def __init__(self, reason: UnitClash) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class Dimension:
    powers: Powers | None
    """None where a constant of unstated unit lets it be any."""
    value: float | None = None
    """Known for constants, which may serve as exponents."""

    def __str__(self) -> str:
        named = (f"{n}^{power:g}" if power != 1 else n for n, power in sorted(self.powers or ()))
        return " * ".join(named) or "no dimension"


def dimension(unit: str | None, readings: Mapping[str, str] | None = None) -> Dimension:
    return Dimension(NONE if unit is None else powers_of(unit, readings))


def _alike(*parts: Dimension) -> Dimension:
    """Zero has any unit, and a number added to a temperature is one, as in `theta + 273`."""
    known = [part for part in parts if part.powers is not None and part.value != 0]
    if any(part.powers == _TEMPERATURE for part in known):
        known = [part for part in known if part.value in (None, 1)]
    for other in known[1:]:
        if other.powers != known[0].powers:
            raise DimensionError(
                UnitClash(kind="units-added", dimensions=(str(known[0]), str(other)))
            )
    return Dimension((known or parts)[0].powers)


def _sum(sign: int) -> Callable[[Dimension, Dimension], Dimension]:
    def apply(x: Dimension, y: Dimension) -> Dimension:
        value = None if x.value is None or y.value is None else x.value + sign * y.value
        return replace(_alike(x, y), value=value)

    return apply


def _pure(name: str) -> Callable[[Dimension], Dimension]:
    def apply(x: Dimension) -> Dimension:
        if x.powers:
            raise DimensionError(
                UnitClash(kind="unit-in-function", dimensions=(str(x),), function=name)
            )
        return Dimension(NONE)

    return apply


def _product(x: Dimension, y: Dimension, power: float = 1) -> Dimension:
    value = (
        x.value * y.value**power if x.value is not None and y.value and abs(power) == 1 else None
    )
    unknown = x.powers is None or y.powers is None
    return Dimension(None if unknown else product(x.powers or NONE, y.powers or NONE, power), value)


def _power(base: Dimension, exponent: Dimension) -> Dimension:
    if exponent.powers:
        raise DimensionError(UnitClash(kind="unit-in-exponent", dimensions=(str(exponent),)))
    if not base.powers or exponent.value == 0:
        return Dimension(None if base.powers is None else NONE)
    if exponent.value is None:
        raise DimensionError(UnitClash(kind="unit-to-varying-power", dimensions=(str(base),)))
    return _product(Dimension(NONE), base, exponent.value)


def _fitted_power(base: Dimension, exponent: Dimension) -> Dimension:
    varies = base.powers and exponent.value is None and not exponent.powers
    return Dimension(None) if varies else _power(base, exponent)


_OF_THE_FIRST = ("sum", "mean", "median", "std", "cumsum", "shift", "round", "floor", "ceil")

DIMENSIONS = Algebra(
    constant=lambda value: Dimension(NONE, value),
    operators={
        ast.Add: _sum(1),
        ast.Sub: _sum(-1),
        ast.Mult: _product,
        ast.MatMult: _product,
        ast.Div: lambda x, y: _product(x, y, -1),
        ast.Pow: _power,
        ast.USub: lambda x: Dimension(x.powers, x.value and -x.value),
        ast.UAdd: lambda x: x,
        ast.List: lambda items: _alike(*items),
    },
    functions={
        **{name: _pure(name) for name in ("exp", "ln", "log10", "tanh", "sigmoid", "sin", "cos")},
        **dict.fromkeys(("abs", "min", "max", "clip", "concat", "transpose"), _alike),
        **dict.fromkeys(_OF_THE_FIRST, lambda x, *_: Dimension(x.powers)),
        **dict.fromkeys(("count", "sign"), lambda _: Dimension(NONE)),
        "sqrt": lambda x: _product(Dimension(NONE), x, 0.5),
        "var": lambda x, *_: _product(Dimension(NONE), x, 2),
        "diff": lambda x, y: _product(x, y, -1),
        "integral": lambda integrand, variable, *_: _product(integrand, variable),
    },
)
EMPIRICAL = replace(
    DIMENSIONS,
    constant=lambda value: Dimension(NONE if value in _PURE_NUMBERS else None, value),
    operators={**DIMENSIONS.operators, ast.Pow: _fitted_power},
    functions={**DIMENSIONS.functions, **dict.fromkeys(("ln", "log10"), lambda _: Dimension(NONE))},
)
"""A fitted constant, such as the 6 of `2 ** ((theta - 98) / 6)`, may have a unit of its own.

A fitted law also takes the log or a power of a quantity, meaning its number in the stated unit.
"""
