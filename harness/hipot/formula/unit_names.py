"""Reads a unit as engineers write it, as powers of the base dimensions."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Any

from hipot.formula.syntax import FormulaError

Powers = frozenset[tuple[str, float]]
NONE: Powers = frozenset()
MAX_LENGTH = 40

_BASE = {
    "m": "length",
    "g": "mass",
    "s": "time",
    "A": "current",
    "K": "temperature",
    "mol": "substance",
}
_PREFIXES = "TGMkhdcmu\u03bcnpf"
_PREFIXED = {
    **{"N": "g m/s^2", "J": "N m", "W": "J/s", "Pa": "N/m^2", "Hz": "1/s", "bar": "Pa"},
    **{"C": "A s", "V": "W/A", "F": "A s/V", "S": "A/V", "H": "V s/A", "Wb": "V s", "T": "Wb/m^2"},
    **dict.fromkeys(("ohm", "Ohm", "ohms", "\u03a9"), "V/A"),
    **dict.fromkeys(("VA", "var", "VAr", "VAR"), "W"),
    **dict.fromkeys(("Wh", "eV", "cal"), "J"),
    **{"L": "m^3", "l": "m^3", "Ah": "A s"},
}
_PLAIN = {
    **dict.fromkeys(("1", "%", "pu", "PU", "ppm", "ppb", "ppt", "percent", "KOH", "dB"), ""),
    **dict.fromkeys(("rad", "deg", "\u00b0", "dimensionless"), ""),
    **dict.fromkeys(("sec", "min", "h", "hr", "hrs", "hour", "hours", "d", "day", "days"), "s"),
    **dict.fromkeys(("a", "y", "yr", "year", "years"), "s"),
    **dict.fromkeys(("degC", "degF", "degK", "celsius", "Celsius", "kelvin", "Kelvin"), "K"),
    **{"t": "g", "lb": "g", "in": "m", "ft": "m", "hp": "W", "atm": "Pa", "rpm": "1/s"},
    **{"St": "m^2/s", "cSt": "m^2/s", "cP": "Pa s", "coulomb": "A s", "farad": "A s/V"},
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


def _tabled(word: str) -> Powers | None:
    if word in _PLAIN:
        return powers_of(_PLAIN[word]) if _PLAIN[word] else NONE
    for stem in (word, word[1:] if word[0] in _PREFIXES else ""):
        if stem in _BASE:
            return frozenset([(_BASE[stem], 1)])
        if stem in _PREFIXED:
            return powers_of(_PREFIXED[stem])
    return None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _spelt_out(word: str) -> Powers | None:
    """Pint knows many more, but would take any short word for a prefix on some obscure symbol."""
    readings = _registry().parse_unit_name(word) if len(word) > 2 else ()
    if not readings or (len(word) < 5 and any(readings[0][::2])):
        return None
    dimensions = _registry().get_dimensionality(readings[0][1])
    return frozenset((name.strip("[]"), float(power)) for name, power in dimensions.items())


def _factor(word: str, power: float) -> Powers | None:
    if (found := _tabled(word)) is None:
        # Run together, as in J/molK. A power then belongs to the last.
        cuts = ((_tabled(word[:n]), _tabled(word[n:])) for n in range(1, len(word)))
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
