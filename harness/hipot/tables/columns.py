"""What a caller tells the reader: the columns it wants, their units, and the user's options."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from numpy.typing import NDArray

from hipot.errors import Remedy
from hipot.word_lists import WordList, word_lists
from oilpaper.arrays import BoolArray, FloatArray

WORDS = word_lists("tables")
COLDEST_CELSIUS, HOTTEST_CELSIUS = -60.0, 200.0

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
Kind = Literal["number", "text", "time"]
TextArray = NDArray[Any]
"""Cells as strings of NumPy's `StringDType`, which its own type hints cannot follow."""
CellArray = NDArray[Any]
"""A column's cells: strings, or floats or times where a long file's column holds nothing else."""
_Values = TypeVar("_Values", float, FloatArray)


@dataclass(frozen=True)
class Unit:
    """A unit of measurement, and how it converts to the base unit, which a column lists first."""

    name: str
    spellings: tuple[str, ...] = ()
    """Other ways to write the name. Case and punctuation do not matter."""
    per_base: float = 1.0
    """How many of this unit make one base unit: 1000 for ppb, where the base is ppm."""
    zero: float = 0.0
    """What this unit reads at the base unit's zero: 32 for °F."""

    def to_base(self, value: _Values) -> _Values:
        """Convert values from this unit to the base unit, as from °F to °C."""
        return (value - self.zero) / self.per_base


PPM = (
    Unit("ppm", ("mg/kg", "mg/l", "ul/l", "ug/g", "ppmv", "ppm v/v", "ppm w/w", "ppmw")),
    Unit("ppb", ("ug/kg", "ug/l", "nl/l", "ng/g", "ng/ml", "ppb w/w", "ppbw"), 1e3),
)
AMPERES = (
    Unit("A", ("amp", "amps", "ampere", "amperes")),
    *(Unit(f"{prefix}A", (), 1e3**power) for power, prefix in enumerate("munpf", 1)),
)
SECONDS = (
    Unit("s", ("sec", "secs", "second", "seconds", "mm:ss", "min:sec", "hh:mm:ss", "h:mm:ss")),
    Unit("ms", ("msec",), 1e3),
    Unit("min", ("mins", "minute", "minutes", "minuten", "minutos"), 1 / 60),
    Unit("h", ("hr", "hrs", "hour", "hours", "stunden", "hh:mm", "h:mm"), 1 / 3600),
)
CELSIUS = (
    Unit("C", ("deg C", "degrees C", "oC", "celsius", "degrees celsius")),
    Unit("F", ("deg F", "degrees F", "oF", "fahrenheit", "degrees fahrenheit"), 1.8, 32.0),
    Unit("K", ("kelvin",), 1.0, 273.15),
)


@dataclass(frozen=True)
class Column:
    """One column that a caller wants. Case, spaces and punctuation in names do not matter."""

    name: str
    synonyms: tuple[str | re.Pattern[str], ...] = ()
    """Other headers, best first. `name` outranks them all unless it is listed among them.

    A pattern is searched for in the header's lower-case letters and digits, run together.
    """
    kind: Kind = "number"
    required: bool = True
    units: tuple[Unit, ...] = ()
    """Values come back in the first, which is also taken where the file states no unit."""
    laboratory: bool = False
    """Cells may be limits, such as `<0.01`, `ND`, `L1.5` and `>100`."""
    complete: bool = False
    """An empty cell is an error. Otherwise it is NaN, NaT or an empty text."""
    never_thousands: bool = False
    """In its first unit no value comes near 1,000, which settles a cell such as `1,234`."""
    several: bool = False
    """Of several headers that fit equally well the first is read. Otherwise the user is asked."""
    usual_celsius: float = 130
    """A temperature that states no unit, and is mostly above this, may be in °F."""
    clue: str = ""
    """A pattern that makes the reader ask whether an unread column is this one. For numbers it is
    searched for in the header's lower-case words; for text it must match a whole cell."""
    qualifiers: tuple[str, ...] = ()
    """Other words that its header may have beside a name, without the user being asked."""
    likely_unit: Callable[[FloatArray], str | None] | None = None
    """Given the numbers as they are written, the name of the unit that they suggest, if any."""


def headers(
    name: str, words: Mapping[str, WordList] = WORDS, *, unless: str = ""
) -> tuple[str | re.Pattern[str], ...]:
    """Return the headers that a column may go by, best first, from the word lists.

    They come from the list NAME_headers, or else the pattern NAME_header. A pattern among them does
    not fit a header in which the entry `unless` is found.
    """
    veto = rf"^(?!.*(?:{words[unless].pattern})).*?" if unless else ""
    listed = words.get(f"{name}_headers")
    return tuple(
        re.compile(f"{veto}(?:{words[synonym[1:-1]].pattern})") if synonym[0] == "<" else synonym
        for synonym in (listed.words if listed else [f"<{name}_header>"])
    )


def result_clue(result: WordList) -> str:
    """Return a pattern for headers that name a test result, but not its trend, ratio or score."""
    return rf"^(?!.*{WORDS['derived_result'].pattern}){result.pattern}"


def impossible_oil(celsius: FloatArray) -> BoolArray:
    """Return which temperatures are below -60 °C or above 200 °C, as no oil in service is."""
    return (celsius < COLDEST_CELSIUS) | (celsius > HOTTEST_CELSIUS)


@dataclass(frozen=True)
class ReadOptions:
    """The user's answers to what a file leaves open. Each is also an option of the commands."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """By column name, a header or a place such as `#3`. `none` leaves an optional column out."""
    units: Mapping[str, str] = field(default_factory=dict)
    """The unit, by column name, where the header has none."""
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    separator: str | None = None
    """One character, `tab` or `space`."""
    sheet: str | None = None
    """A sheet's name, its number from 1, or `all`."""
    encoding: str | None = None
    where: Sequence[str] = ()
    """Conditions on the rows to keep, each `HEADER=VALUE` or `HEADER!=VALUE`."""
    ignore: Sequence[str] = ()
    """Headers of columns that have no bearing."""
    last_row: int | None = None
    """Where the records end: none of them is a summary, and later rows are left out."""


def unit_remedy(option: str, example: str) -> Remedy:
    """Return the advice for a unit in doubt: give this option, or write a header like `example`."""
    return Remedy(option, f'Put the right unit in the header, as in "{example}".')
