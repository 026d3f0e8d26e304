"""A fleet's oil tests, with the facts that no test shows: paper type, hot spot and furan unit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError
from hipot.tables import ReadOptions, Table
from hipot.tables.numbers import key
from hipot.tables.oil import absent_columns, furan_of, read_oil_tests
from oilpaper.ageing import chendong_dp, stebbins_dp
from oilpaper.arrays import BoolArray, FloatArray, IntArray

INPUTS = ("co_co2", "acidity", "ift", "color")
"""What the DP is estimated from where there is no furan."""
MAX_SAMPLES = 500_000
HOT_SPOT_CELSIUS = (20, 180)

Paper = Literal["kraft", "upgraded"]

_UPGRADED = {
    **dict.fromkeys(("kraft", "plainkraft", "nonupgraded", "nonupgradedkraft"), False),
    **dict.fromkeys(("notupgraded", "nonthermallyupgraded", "nontuk"), False),
    **dict.fromkeys(("upgraded", "upgradedkraft", "tuk", "tup", "tu"), True),
    **dict.fromkeys(("thermallyupgraded", "thermallyupgradedkraft"), True),
}
_DEMO_UNITS = 120
_DEMO_LIMIT_PPM = 0.01
_DEMO_CORRELATIONS = {"co": -0.5, "co2": -0.55, "acidity": -0.45, "ift": 0.75, "color": -0.7}
_BAD_HOT_SPOT = (
    "is not a hot spot of {} to {} C. It is a temperature: to a rise in K, add the ambient."
).format(*HOT_SPOT_CELSIUS)


@dataclass(frozen=True)
class Fleet:
    """One entry per oil sample, in file order."""

    source: str
    units: list[str]
    """The transformers' names. Samples that share one, in any case, are of one transformer."""
    upgraded: BoolArray
    hot_spot_celsius: FloatArray
    furan_ppm: FloatArray
    """NaN where it was not measured."""
    furan_side: IntArray
    """-1 where the true furan lies below `furan_ppm`, 1 where above, else 0."""
    tests: Mapping[str, FloatArray]
    """The other results, by the names of `hipot.tables.oil`; NaN where not measured."""
    dates: NDArray[np.datetime64] | None = None
    understood: Mapping[str, str] = field(default_factory=dict)
    """How the file and the options were read, in words."""
    notes: tuple[str, ...] = ()
    lacks_furan: str | None = None
    """If the file has no furan column, the message that says so."""
    lacks_inputs: str | None = None
    simulated: bool = False

    @cached_property
    def groups(self) -> IntArray:
        """A number for each transformer."""
        seen: dict[str, int] = {}
        return np.array([seen.setdefault(unit.casefold(), len(seen)) for unit in self.units])

    @cached_property
    def inputs(self) -> FloatArray:
        """Samples by `INPUTS`."""
        blank = np.full(len(self.units), np.nan)
        return np.column_stack([self.tests.get(name, blank) for name in INPUTS])

    @cached_property
    def has_inputs(self) -> BoolArray:
        return np.asarray(~np.isnan(self.inputs).any(axis=1))

    @cached_property
    def furan_dp(self) -> FloatArray:
        """By Chendong for kraft paper and Stebbins for upgraded; NaN without furan."""
        dp, known = np.full(len(self.units), np.nan), ~np.isnan(self.furan_ppm)
        ppm = self.furan_ppm[known]
        dp[known] = np.where(self.upgraded[known], stebbins_dp(1000 * ppm), chendong_dp(ppm))
        return dp


def read_fleet(
    path: str | Path,
    *,
    paper: Paper | None = None,
    hot_spot_celsius: float | None = None,
    furan_unit: Literal["ppm", "ppb"] | None = None,
    detection_limit: float | None = None,
    options: ReadOptions | None = None,
) -> Fleet:
    """Read a table of oil tests.

    `paper` and `hot_spot_celsius` serve the rows that state none, and `furan_unit` a header that
    states none. `detection_limit`, in the file's unit of furan, is what `ND` and 0 lie below.
    """
    options = options or ReadOptions()
    if furan_unit:
        options = replace(options, units={**options.units, "furan": furan_unit})
    table = read_oil_tests(path, options)
    if len(table) > MAX_SAMPLES:
        raise InputError(f"{path} has more than {MAX_SAMPLES:,} samples, which is the limit.")
    absent = absent_columns(table, INPUTS)
    if absent and "furan" not in table:
        raise InputError(
            table.missing(["furan", *absent])
            + " A life needs furan, or else CO, CO2, acidity, IFT and colour with a saved model."
        )
    _check_stated(table, paper, hot_spot_celsius)
    ppm, side, furan_words = _furan(table, detection_limit)
    upgraded, hot_spots = _papers(table, paper), _hot_spots(table, hot_spot_celsius)
    names = table.texts.get("unit", [""] * len(table))
    notes = list(table.notes)
    if unnamed := names.count(""):
        notes.append(
            f"No name for {unnamed:,} of the samples, so each counts as a transformer of its own. "
            "If a column has the names, give --column unit=HEADER."
        )
    fleet = Fleet(
        table.source,
        [name or f"sample {number}" for number, name in enumerate(names, 1)],
        upgraded,
        hot_spots,
        ppm,
        side,
        # A gas below a laboratory's limit is no sign of a fault, however high that limit.
        {
            name: values if name in INPUTS else np.where(table.below[name], 0, values)
            for name, values in table.numbers.items()
        },
        table.times.get("date"),
        notes=tuple(notes),
        lacks_furan=None if "furan" in table else table.missing(["furan"]),
        lacks_inputs=table.missing(absent) if absent else None,
    )
    columns = ", ".join(f'{name} "{header}"' for name, header in table.headers.items())
    return _described(fleet, {"Furan": furan_words, "Columns": columns})


def _check_stated(table: Table, paper: Paper | None, hot_spot: float | None) -> None:
    if paper not in (None, "kraft", "upgraded"):
        raise InputError(f'The paper is kraft or upgraded, not "{paper}".')
    needs = []
    if paper is None and "paper" not in table:
        needs.append("the paper type (--paper kraft or upgraded)")
    if hot_spot is None and "hot_spot" not in table:
        needs.append("the hot-spot temperature, not its rise (--hot-spot-celsius)")
    if "furan" not in table.units and not np.isnan(table.numbers.get("furan", np.nan)).all():
        needs.append("the unit of furan (--furan-unit ppm or ppb)")
    if needs:
        raise InputError(f"{table.source} does not state, so please give: {'; '.join(needs)}.")


def _furan(table: Table, detection_limit: float | None) -> tuple[FloatArray, IntArray, str]:
    if "furan" not in table.units or "furan" not in table:
        return np.full(len(table), np.nan), np.zeros(len(table), dtype=int), "none"
    unit = table.units["furan"]
    per_ppm = 1000 if unit == "ppb" else 1
    furan = furan_of(table, None if detection_limit is None else detection_limit / per_ppm)
    words = f"in {unit}"
    if furan.detection_limit_ppm is not None:
        origin = "as stated" if detection_limit else "the lowest value in the file"
        words += f"; ND and 0 mean below {furan.detection_limit_ppm * per_ppm:g} {unit}, {origin}"
    return furan.ppm, table.above["furan"].astype(int) - furan.is_limit, words


def _papers(table: Table, paper: Paper | None) -> BoolArray:
    cells = table.texts.get("paper", [""] * len(table))
    known = _UPGRADED | ({"": paper == "upgraded"} if paper else {})
    meaning = {cell: known.get(key(cell).removesuffix("paper")) for cell in set(cells)}
    unknown = np.array([meaning[cell] is None for cell in cells])
    table.refuse("paper", unknown, "must be kraft or upgraded, or be empty and left to --paper.")
    return np.array([meaning[cell] for cell in cells])


def _check_hot_spot(stated: float | None) -> None:
    if stated is not None and not HOT_SPOT_CELSIUS[0] <= stated <= HOT_SPOT_CELSIUS[1]:
        raise InputError(f"--hot-spot-celsius {stated:g} {_BAD_HOT_SPOT}")


def _hot_spots(table: Table, stated: float | None) -> FloatArray:
    _check_hot_spot(stated)
    low, high = HOT_SPOT_CELSIUS
    celsius = table.numbers.get("hot_spot", np.full(len(table), np.nan))
    table.refuse("hot_spot", (celsius < low) | (celsius > high), _BAD_HOT_SPOT)
    if stated is None:
        table.refuse("hot_spot", np.isnan(celsius), "is empty. Fill it or give --hot-spot-celsius.")
    return np.where(np.isnan(celsius), stated or math.nan, celsius)


def _described(fleet: Fleet, rest: Mapping[str, str]) -> Fleet:
    upgraded = int(fleet.upgraded.sum())
    papers = {"kraft (Chendong)": len(fleet.units) - upgraded, "upgraded (Stebbins)": upgraded}
    ends = dict.fromkeys(f"{f(fleet.hot_spot_celsius):.4g}" for f in (np.min, np.max))
    understood = {
        "Paper": ", ".join(f"{name} in {n:,} samples" for name, n in papers.items() if n),
        "Hot spot": f"{' to '.join(ends)} C, a temperature and not a rise, held from now on",
    }
    return replace(fleet, understood={**understood, **rest})


def demo_fleet(*, paper: Paper | None = None, hot_spot_celsius: float | None = None) -> Fleet:
    """A simulated fleet, a third of it without furan."""
    from oilpaper.fleet import simulate_fleet

    simulated = simulate_fleet(_DEMO_CORRELATIONS, units=_DEMO_UNITS)
    numbers = np.arange(1, _DEMO_UNITS + 1)
    celsius = 98.0 if hot_spot_celsius is None else hot_spot_celsius
    _check_hot_spot(celsius)
    fleet = Fleet(
        "SIMULATED data, not real transformers",
        [f"SIM-{number:03}" for number in numbers],
        np.full(_DEMO_UNITS, paper == "upgraded"),
        np.full(_DEMO_UNITS, celsius),
        np.where(numbers % 3 == 0, np.nan, np.maximum(simulated.furan_ppm, _DEMO_LIMIT_PPM)),
        np.where((numbers % 3 != 0) & (simulated.furan_ppm < _DEMO_LIMIT_PPM), -1, 0),
        simulated.tests | {"c2h2": np.floor(simulated.tests["c2h2"])},
        simulated=True,
    )
    return _described(fleet, {"Furan": f"detected down to {_DEMO_LIMIT_PPM} ppm"})
