"""Reads a unit as engineers write it, as powers of the base dimensions.

Pint knows what each symbol measures. The notation is read here, because Pint takes `J/mol K` for
J K/mol, and would take almost any short word for a prefix on some obscure unit.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, cast

from hipot.formula.syntax import FormulaError
from hipot.word_lists import word_lists

if TYPE_CHECKING:
    from pint import UnitRegistry

Powers = frozenset[tuple[str, float]]
NONE: Powers = frozenset()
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


def product(first: Powers, second: Powers, power: float = 1) -> Powers:
    """`first` times `second` to this power."""
    total: Counter[str] = Counter()
    total.update(dict(first))
    total.update({name: power * own for name, own in second})
    return frozenset((name, round(own, 9)) for name, own in total.items() if round(own, 9))


@cache
def _pint() -> "UnitRegistry[float]":
    """Load Pint, which takes about 0.2 s, and so waits until a spec has a unit to check."""
    from pint import UnitRegistry

    return UnitRegistry()


def _measured_by(unit: str) -> Powers:
    dimensions = _pint().get_dimensionality(_PINT_SPELLINGS.get(unit, unit))
    return frozenset((name.strip("[]"), cast(float, power)) for name, power in dimensions.items())


def _everyday(word: str) -> Powers | None:
    """Read one of the symbols that engineers use, such as kV or ppm; None for any other word."""
    words = word_lists("formula")
    if words["pure_number"].find(word):
        return NONE
    symbol = words["unprefixed_unit"].find(word) or words["prefixed_unit"].find(word)
    return _measured_by(symbol.groupdict().get("unit", word)) if symbol else None


def _spelt_out(word: str) -> Powers | None:
    """Read any other unit that Pint knows. A short word may have no prefix and no plural."""
    readings = _pint().parse_unit_name(word) if len(word) > 2 else ()
    if not readings or (len(word) < 5 and any(readings[0][::2])):
        return None
    return _measured_by(readings[0][1])


def _factor(word: str, power: float) -> Powers | None:
    if (found := _everyday(word)) is None:
        # Run together, as in J/molK. A power then belongs to the last.
        cuts = ((_everyday(word[:n]), _everyday(word[n:])) for n in range(1, len(word)))
        pairs = {(first, last) for first, last in cuts if first and last}
        if len(pairs) == 1 and not word.islower():
            return product(*pairs.pop(), power)
        found = _spelt_out(word)
    return None if found is None else product(NONE, found, power)


class _Reader:
    def __init__(self, unit: str, readings: Mapping[str, str]) -> None:
        self.unit, self.readings = unit, readings
        text = re.sub(r"[\u00ba\u02da]", "\u00b0", unit.strip())
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2013", "-")
        text = re.sub(r"(?i)\bp\.u\b\.?|\bper[ -]unit\b|^-$", "pu", _DEGREES.sub(" deg", text))
        self.rest = re.sub(r" ?(\^|\*\*) ?", r"\1", text).strip()

    def refuse(self, cause: str = "is not a unit") -> FormulaError:
        return FormulaError(f'"{self.unit}" {cause}. Write it like J/(mol K), A/m^2, or 1 for none')

    def take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if match := re.match(pattern, self.rest):
            self.rest = self.rest[match.end() :]
        return match

    def factor(self) -> Powers:
        if self.take(r"\( ?"):
            inner = self.quotient()
            if not (closing := self.take(r" ?\)(?:(?:\^|\*\*)?(-?\d))?")):
                raise self.refuse()
            return product(NONE, inner, int(closing[1] or 1))
        if not (match := self.take(_FACTOR)):
            raise self.refuse()
        top, _, bottom = (match["bracketed"] or match["power"] or "1").partition("/")
        *first, last = self.readings.get(match["word"], match["word"]).split()
        if (found := _factor(last, float(top) / float(bottom or 1))) is None:
            raise self.refuse()
        return product(powers_of(first[0]), found) if first else found

    def quotient(self) -> Powers:
        """After a slash, all that a space or a dot joins is below the line, as in J/mol K."""
        total, sign = self.factor(), 1
        while self.rest.strip() and not self.rest.lstrip().startswith(")"):
            joint = self.take(r" ?(/|\bper |\*|[\u00b7\u22c5\u00d7.]|-(?=\D))? ?")
            assert joint is not None
            if joint[1] == "*" and sign < 0:
                raise self.refuse("can be read in two ways")
            sign = -1 if joint[1] in ("/", "per ") else sign
            total = product(total, self.factor(), sign)
        return total


def powers_of(unit: str, readings: Mapping[str, str] | None = None) -> Powers:
    """`readings` gives the symbols that are to be read in their other way."""
    reader = _Reader(unit, readings or {})
    if len(unit) > MAX_LENGTH:
        raise reader.refuse()
    powers = reader.quotient()
    if reader.rest:
        raise reader.refuse()
    return powers


def doubtful_symbols(unit: str) -> list[str]:
    words = (match["word"] for match in _FACTOR.finditer(_Reader(unit, {}).rest))
    return [word for word in words if word in TWO_READINGS]
