"""The algebras of physical dimensions, and the reading of units as engineers write them.

A unit is read as *powers* of the base dimensions, so that `m/s` is length to the 1 and time to the
-1. Its scale is ignored: kV and V are alike. In the algebra `DIMENSIONS`, a formula gives the
dimension of its result or raises `DimensionError`. `EMPIRICAL` is a lenient form, for fitted laws.

Pint knows what each symbol measures. The notation is read here, because Pint takes `J/mol K` for J
K/mol, and would take almost any short word for a prefix on some obscure unit.
"""

import ast
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, cast

from hipot.formula.evaluate import Algebra
from hipot.formula.syntax import FormulaError
from hipot.reasons import UnitClash
from hipot.word_lists import word_lists

if TYPE_CHECKING:
    from pint import UnitRegistry


Powers = frozenset[tuple[str, float]]
"""Each base dimension, such as "length", with its exponent if that is not zero."""
DIMENSIONLESS: Powers = frozenset()
MAX_LENGTH = 40

_PINT_SPELLINGS = {
    **dict.fromkeys(("var", "VAr", "VAR"), "VA"),
    **{"Ohm": "ohm", "Celsius": "degC", "Kelvin": "K", "y": "year"},
}
TWO_READINGS = {
    "C": ("degC", "coulomb"),
    "F": ("degF", "farad"),
    "mK": ("m K", "K"),
    "ms": ("m s", "s"),
}
"""For a symbol that is read as SI has it: its other reading, and a plain way to write this one."""
_DEGREES = re.compile(r"(?:[\u00b0\u00ba\u02da] ?|\bdeg(?:rees?|\.)? |\bo)(?=[CFK]\b)")
_FACTOR = re.compile(
    r"(?P<word>[^\W\d_]+(?:_[^\W\d_]+)*|[1%\u00b0])"
    r"(?:(?:\^|\*\*)\((?P<bracketed>[-+]?\d(?:\.\d+|/[1-9])?)\)|(?:\^|\*\*)?(?P<power>[-+]?\d(?:\.\d+)?))?"
)


def multiply_powers(first: Powers, second: Powers, power: float = 1) -> Powers:
    """Return the dimensions of a product: `first`, times `second` raised to `power`."""
    total: Counter[str] = Counter()
    total.update(dict(first))
    total.update({name: power * exponent for name, exponent in second})
    return frozenset(
        (name, round(exponent, 9)) for name, exponent in total.items() if round(exponent, 9)
    )


@cache
def _pint() -> "UnitRegistry[float]":
    """Return Pint's registry of units. It takes 0.3 s or more, so it is loaded on first use."""
    from pint import UnitRegistry

    return UnitRegistry()


def _measured_by(unit: str) -> Powers:
    """Ask Pint for the base dimensions of one unit, such as "ohm"."""
    dimensions = _pint().get_dimensionality(_PINT_SPELLINGS.get(unit, unit))
    return frozenset((name.strip("[]"), cast(float, power)) for name, power in dimensions.items())


def _everyday(word: str) -> Powers | None:
    """Read one of the symbols that engineers use, such as kV or ppm; None for any other word."""
    words = word_lists("formula")
    if words["pure_number"].find(word):
        return DIMENSIONLESS
    symbol = words["unprefixed_unit"].find(word) or words["prefixed_unit"].find(word)
    return _measured_by(symbol.groupdict().get("unit", word)) if symbol else None


def _spelt_out(word: str) -> Powers | None:
    """Read any other unit that Pint knows. A short word may have no prefix and no plural."""
    readings = _pint().parse_unit_name(word) if len(word) > 2 else ()
    if not readings or (len(word) < 5 and any(readings[0][::2])):
        return None
    return _measured_by(readings[0][1])


def _word_powers(word: str, power: float) -> Powers | None:
    """Return the dimensions of one word of a unit raised to a power, or None if it is unknown."""
    if (powers := _everyday(word)) is None:
        # Run together, as in J/molK. A power then belongs to the last.
        cuts = ((_everyday(word[:n]), _everyday(word[n:])) for n in range(1, len(word)))
        pairs = {(first, last) for first, last in cuts if first and last}
        if len(pairs) == 1 and not word.islower():
            return multiply_powers(*pairs.pop(), power)
        powers = _spelt_out(word)
    return None if powers is None else multiply_powers(DIMENSIONLESS, powers, power)


class _UnitParser:
    """Parses one unit from left to right. `rest` is the text that is still to be read."""

    def __init__(self, unit: str, readings: Mapping[str, str]) -> None:
        """Respell degrees, minus signs and "per unit" in one way each, ready for parsing."""
        self.unit, self.readings = unit, readings
        text = re.sub(r"[\u00ba\u02da]", "\u00b0", unit.strip())
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2013", "-")
        text = re.sub(r"(?i)\bp\.u\b\.?|\bper[ -]unit\b|^-$", "pu", _DEGREES.sub(" deg", text))
        self.rest = re.sub(r" ?(\^|\*\*) ?", r"\1", text).strip()

    def refuse(self, cause: str = "is not a unit") -> FormulaError:
        """Return the error that says that this unit cannot be read, and how to write one."""
        return FormulaError(f'"{self.unit}" {cause}. Write it like J/(mol K), A/m^2, or 1 for none')

    def take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        """Consume the start of the remaining text if it matches a pattern, and return the match."""
        if match := re.match(pattern, self.rest):
            self.rest = self.rest[match.end() :]
        return match

    def factor(self) -> Powers:
        """Read one symbol or bracketed group, with its exponent, and return its dimensions."""
        if self.take(r"\( ?"):
            inner = self.quotient()
            if not (closing := self.take(r" ?\)(?:(?:\^|\*\*)?(-?\d))?")):
                raise self.refuse()
            return multiply_powers(DIMENSIONLESS, inner, int(closing[1] or 1))
        if not (match := self.take(_FACTOR)):
            raise self.refuse()
        top, _, bottom = (match["bracketed"] or match["power"] or "1").partition("/")
        *first, last = self.readings.get(match["word"], match["word"]).split()
        if (powers := _word_powers(last, float(top) / float(bottom or 1))) is None:
            raise self.refuse()
        return multiply_powers(_powers_of(first[0]), powers) if first else powers

    def quotient(self) -> Powers:
        """Read factors up to the end or a closing bracket, and return their joint dimensions.

        After a slash, all that a space or a dot joins is below the line, as in J/mol K.
        """
        total, sign = self.factor(), 1
        while self.rest.strip() and not self.rest.lstrip().startswith(")"):
            joint = self.take(r" ?(/|\bper |\*|[\u00b7\u22c5\u00d7.]|-(?=\D))? ?")
            assert joint is not None
            if joint[1] == "*" and sign < 0:
                raise self.refuse("can be read in two ways")
            sign = -1 if joint[1] in ("/", "per ") else sign
            total = multiply_powers(total, self.factor(), sign)
        return total


def _powers_of(unit: str, readings: Mapping[str, str] | None = None) -> Powers:
    """Parse a unit such as `J/(mol K)` into powers of the base dimensions, or raise an error.

    `readings` replaces ambiguous symbols, as `{"C": "degC"}` does.
    """
    parser = _UnitParser(unit, readings or {})
    if len(unit) > MAX_LENGTH:
        raise parser.refuse()
    powers = parser.quotient()
    if parser.rest:
        raise parser.refuse()
    return powers


def doubtful_symbols(unit: str) -> list[str]:
    """List the symbols of a unit that have two readings, such as C for coulomb or Celsius."""
    words = (match["word"] for match in _FACTOR.finditer(_UnitParser(unit, {}).rest))
    return [word for word in words if word in TWO_READINGS]


_TEMPERATURE: Powers = frozenset({("temperature", 1)})
_PURE_NUMBERS = {0.25, 0.5, 1, 2, 3, 4, 10, 100, math.pi}


class DimensionError(FormulaError):
    """A formula combines quantities whose units do not allow it, such as volts plus ohms."""

    def __init__(self, reason: UnitClash) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class Dimension:
    """The physical dimension of a part of a formula, and its value if it is a constant."""

    powers: Powers | None
    """None where a constant of unstated unit lets it be any."""
    value: float | None = None
    """Known for constants, which may serve as exponents."""

    def __str__(self) -> str:
        """Spell the dimension out, as in "length * time^-1"."""
        named = (f"{n}^{power:g}" if power != 1 else n for n, power in sorted(self.powers or ()))
        return " * ".join(named) or "no dimension"


def dimension(unit: str | None, readings: Mapping[str, str] | None = None) -> Dimension:
    """Return the dimension of a unit such as `kV/mm`, or that of a pure number for None.

    `readings` replaces ambiguous symbols, as `{"C": "degC"}` does.
    """
    return Dimension(DIMENSIONLESS if unit is None else _powers_of(unit, readings))


def _common_dimension(*parts: Dimension) -> Dimension:
    """Return the dimension that quantities share, or raise `DimensionError` if they differ.

    Zero has any unit, and a number added to a temperature is one, as in `theta + 273`.
    """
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
    """Return the rule for dimensions under addition (`sign` 1) or subtraction (`sign` -1)."""

    def apply(x: Dimension, y: Dimension) -> Dimension:
        """Require both operands to have one dimension, and work out the value of two constants."""
        value = None if x.value is None or y.value is None else x.value + sign * y.value
        return replace(_common_dimension(x, y), value=value)

    return apply


def _of_pure_number(name: str) -> Callable[[Dimension], Dimension]:
    """Return the rule for a function such as `exp`, which takes and gives a pure number."""

    def apply(x: Dimension) -> Dimension:
        """Refuse an argument that has a dimension, and return that of a pure number."""
        if x.powers:
            raise DimensionError(
                UnitClash(kind="unit-in-function", dimensions=(str(x),), function=name)
            )
        return Dimension(DIMENSIONLESS)

    return apply


def _multiply(x: Dimension, y: Dimension, power: float = 1) -> Dimension:
    """Return the dimension of x times y to a power, with the value of a constant product."""
    value = None
    if x.value is not None and y.value and abs(power) == 1:
        value = x.value * y.value**power
    if x.powers is None or y.powers is None:
        return Dimension(None, value)
    return Dimension(multiply_powers(x.powers, y.powers, power), value)


def _power(base: Dimension, exponent: Dimension) -> Dimension:
    """Return the dimension of a power. A base with a unit needs a constant, pure exponent."""
    if exponent.powers:
        raise DimensionError(UnitClash(kind="unit-in-exponent", dimensions=(str(exponent),)))
    if not base.powers or exponent.value == 0:
        return Dimension(None if base.powers is None else DIMENSIONLESS)
    if exponent.value is None:
        raise DimensionError(UnitClash(kind="unit-to-varying-power", dimensions=(str(base),)))
    return _multiply(Dimension(DIMENSIONLESS), base, exponent.value)


def _fitted_power(base: Dimension, exponent: Dimension) -> Dimension:
    """Return the dimension of a power in a fitted law, where a varying exponent leaves it open."""
    varies = base.powers and exponent.value is None and not exponent.powers
    return Dimension(None) if varies else _power(base, exponent)


_KEEP_DIMENSION = ("sum", "mean", "median", "std", "cumsum", "shift", "round", "floor", "ceil")

DIMENSIONS = Algebra(
    constant=lambda value: Dimension(DIMENSIONLESS, value),
    operators={
        ast.Add: _sum(1),
        ast.Sub: _sum(-1),
        ast.Mult: _multiply,
        ast.MatMult: _multiply,
        ast.Div: lambda x, y: _multiply(x, y, -1),
        ast.Pow: _power,
        ast.USub: lambda x: Dimension(x.powers, x.value and -x.value),
        ast.UAdd: lambda x: x,
        ast.List: lambda items: _common_dimension(*items),
    },
    functions={
        **{
            name: _of_pure_number(name)
            for name in ("exp", "ln", "log10", "tanh", "sigmoid", "sin", "cos")
        },
        **dict.fromkeys(("abs", "min", "max", "clip", "concat", "transpose"), _common_dimension),
        **dict.fromkeys(_KEEP_DIMENSION, lambda x, *_: Dimension(x.powers)),
        **dict.fromkeys(("count", "sign"), lambda _: Dimension(DIMENSIONLESS)),
        "sqrt": lambda x: _multiply(Dimension(DIMENSIONLESS), x, 0.5),
        "var": lambda x, *_: _multiply(Dimension(DIMENSIONLESS), x, 2),
        "diff": lambda x, y: _multiply(x, y, -1),
        "integral": lambda integrand, variable, *_: _multiply(integrand, variable),
    },
)
EMPIRICAL = replace(
    DIMENSIONS,
    constant=lambda value: Dimension(DIMENSIONLESS if value in _PURE_NUMBERS else None, value),
    operators={**DIMENSIONS.operators, ast.Pow: _fitted_power},
    functions={
        **DIMENSIONS.functions,
        **dict.fromkeys(("ln", "log10"), lambda _: Dimension(DIMENSIONLESS)),
    },
)
"""A fitted constant, such as the 6 of `2 ** ((theta - 98) / 6)`, may have a unit of its own.

A fitted law also takes the log or a power of a quantity, meaning its number in the stated unit.
"""
