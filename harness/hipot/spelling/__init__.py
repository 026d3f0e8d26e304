"""How numbers and blanks are spelt, in users' files and in papers alike.

The lexer is a set of tokens, each a regular expression without groups, and `Notation.for_python`,
which turns a matched numeral into text that `float` and `Decimal` take. Two grammars are built on
it: `hipot.tables.values` reads measurements, and `hipot.printed.numbers` reads a paper's figures.

Every spelling of "no value" is in `words.toml` beside this file, except for the numeric codes
below.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from hipot.word_lists import word_lists

MINUS = "\u2212"
SIGN = rf"[-+{MINUS}]"
DIGIT_RUN = r"(?:\d[\d,.\u00b7]*|\.\d+)"
"""Digits with any marks between them. This shows where a number lies, but not how to read it."""

E_POWER = rf"(?:[eE]{SIGN}?\d+)"
"""A power of ten as a program writes it, as in `1.2E-09`."""
_EXPONENT = rf"(?:{SIGN} ?)?\d{{1,3}}"
RAISED_TO = rf"(?: ?(?:\^|\*\*) ?(?:{_EXPONENT}|\({_EXPONENT}\)))"
"""What follows the 10 in `10^-3` or `10**(-3)`."""
TYPESET_POWER = rf"(?: ?[eE] ?{_EXPONENT}| ?[xX*\u00b7] ?10(?:{RAISED_TO}| ?{SIGN} ?\d{{1,3}}))"
"""A power of ten as a paper prints it. Text from a PDF loses the raising, as in `1.2x10-3`."""

_POWER_OF_TEN = re.compile(r"(?:(?P<times>[xX*\u00b7])10|(?<![\d.])10(?=[*^]))[*^]*")


@dataclass(frozen=True)
class Notation:
    """A way to write digits: its decimal mark, and the marks that may group its thousands."""

    decimal_mark: str
    group_marks: tuple[str, ...]
    """One number takes all its marks from one of these strings."""

    @property
    def grouped(self) -> str:
        """The token for digits with their thousands grouped, such as `1,234.5`."""
        groups = "|".join(rf"(?:[{marks}]\d{{3}})+" for marks in self.group_marks)
        return rf"(?:[1-9]\d{{0,2}}(?:{groups})(?:[{self.decimal_mark}]\d*)?)"

    @property
    def ungrouped(self) -> str:
        """The token for digits without grouping, such as `1234.5`, `12.` or `.5`."""
        return rf"(?:\d+(?:[{self.decimal_mark}]\d*)?|[{self.decimal_mark}]\d+)"

    @property
    def digits(self) -> str:
        """The token for digits, grouped or not."""
        return f"(?:{self.grouped}|{self.ungrouped})"

    @cached_property
    def _translation(self) -> dict[int, int | None]:
        """The `str.translate` table that gives Python's point and minus, and drops the grouping."""
        dropped = "".join(self.group_marks) + " ()"
        return str.maketrans(self.decimal_mark + MINUS, ".-", dropped)

    def for_python(self, numeral: str) -> str:
        """Respell a sign, digits and a power of ten as Python does, keeping every digit.

        >>> DECIMAL_COMMA.for_python("1.234,50")
        '1234.50'
        >>> TYPESET.for_python("1.20 x 10^(-3)"), TYPESET.for_python("-10^5")
        ('1.20e-3', '-1e5')
        """
        plain = numeral.translate(self._translation)
        # Looking for the 10 first spares most cells of a long column the search.
        return _POWER_OF_TEN.sub(_as_exponent, plain, count=1) if "10" in plain else plain


def _as_exponent(power_of_ten: re.Match[str]) -> str:
    """Return Python's spelling of a matched power of ten: "e" after a factor, or "1e" alone."""
    return "e" if power_of_ten["times"] else "1e"


DECIMAL_POINT = Notation(".", (",", " ", "'", "\u2019"))
DECIMAL_COMMA = Notation(",", (".", " ", "'", "\u2019"))
TYPESET = Notation(".", (", ",))
"""The notation of papers, in which a comma is never the decimal mark."""

_BLANKS = word_lists("spelling")
MISSING = frozenset(_BLANKS["missing"].words)
"""What a data file may hold in place of a value, in lower case."""
LEFT_BLANK = _BLANKS["left_blank"]
FAILED_READING = _BLANKS["failed_reading"]
NOT_APPLICABLE = _BLANKS["not_applicable"]
PLACEHOLDER = _BLANKS["placeholder"]

SENTINELS = frozenset(
    -float(f"{'9' * whole}.{'9' * decimals}") for whole in range(3, 16) for decimals in range(7)
)
"""The numbers such as -999 and -9999.9, which stand for a gap in any column."""
_NINES = (99, 99.9, 99.99, 999, 999.25, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999)
LOGGER_CODES = (*_NINES, 3276.7, 3276.8, 6553.5, 6999, 7999, 32767, 32768, 65535)
"""What loggers write, with either sign, for a value that they could not read.

A measurement may have the same value, so one of these is a gap only where it is out of line.
"""


def is_missing(cell: str) -> bool:
    """Return whether a data file's cell is empty, or says that it has no value, as `N/A` does."""
    return cell.lower() in MISSING
