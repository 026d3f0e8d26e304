"""The fleet: a user's table of oil tests, or else a simulated one."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hipot.errors import InputError
from hipot.experiments.context import Context
from hipot.experiments.fleet import printed
from hipot.experiments.fleet.settings import Settings
from hipot.records import DataSource, Score
from hipot.trials.trial import derive_seed
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.fleet import VARIABLES, simulate_fleet
from oilpaper.metrics import censored

_KNOWN_TABLES = {
    "8baae331bc5486a01c9bdc2adf4c859bed23c40f482b8d1cc5883b14e4491ee7": (
        "public table of 730 oil tests, origin unconfirmed"
    )
}
_FEWEST_MEASURED = 20


@dataclass(frozen=True)
class Fleet:
    """The oil tests that have furan and every input."""

    source: DataSource
    inputs: Sequence[str]
    tests: Mapping[str, FloatArray]
    """By name. Those that are not inputs may be absent, or NaN in places."""
    dp: FloatArray
    bounded: BoolArray
    """Furan was below detection, so the true DP is at least `dp`."""
    units: IntArray
    """Which transformer each test is of."""
    shortened: bool

    @property
    def simulated(self) -> bool:
        return self.source.evidence == "simulated"

    def features(self, rows: IntArray | BoolArray) -> FloatArray:
        """These rows by the inputs."""
        return np.column_stack([self.tests[name][rows] for name in self.inputs])

    def confirmable(self, rows: IntArray, predicted: FloatArray) -> FloatArray:
        """Predictions as furan could confirm them: none above the detection limit's DP."""
        return np.apply_along_axis(
            lambda row: censored(self.dp[rows], row, self.bounded[rows]), -1, predicted
        )

    def split(self, settings: Settings, seed: int) -> tuple[IntArray, IntArray]:
        """Training and test rows, one per unit. A smaller fleet is split in the same ratio."""
        order = np.random.default_rng(seed).permutation(len(self.dp))
        _, first = np.unique(self.units[order], return_index=True)
        wanted = settings.train_units + settings.test_units
        chosen = order[np.sort(first)][:wanted]
        cut = np.clip(round(len(chosen) * settings.train_units / wanted), 12, len(chosen) - 4)
        return chosen[:cut], chosen[cut:]

    def score(
        self,
        protocol: str,
        model: str,
        metric: str,
        value: float | None,
        *,
        seed: int | None = None,
        case: str | None = None,
    ) -> Score:
        """A number measured on this fleet."""
        return Score(
            dataset=self.source.name,
            evidence=self.source.evidence,
            shortened=self.shortened,
            protocol=protocol,
            model=model,
            metric=metric,
            value=value,
            seed=seed,
            case=case,
        )

    def caption(self, text: str) -> str:
        """The text, followed by where the data came from."""
        return f"{text} Data: {self.source.description}."


def load(settings: Settings, context: Context) -> Fleet:
    """The file given as `--data fleet=PATH`, or a fleet with the printed correlations."""
    inputs, correlations = printed.inputs(context), printed.correlations(context)
    if unknown := sorted({*inputs, *correlations} - {*VARIABLES}):
        raise InputError(f'"{unknown[0]}" is not an oil test. Known: {", ".join(VARIABLES)}.')
    if "fleet" in context.data:
        return _read(context.data["fleet"], inputs, settings, context)
    count = settings.train_units + settings.test_units
    try:
        fleet = simulate_fleet(correlations, units=count, seed=derive_seed(context.seed, "fleet"))
    except ValueError as error:
        raise InputError(f"Cannot simulate the fleet: {error}.") from error
    # The recipe is hashed, since the last digits of the values differ between machines.
    recipe = repr((correlations, count, context.seed)).encode()
    source = DataSource(
        name="fleet",
        description=f"simulated fleet of {count} units with the printed correlations",
        evidence="simulated",
        sha256=hashlib.sha256(recipe).hexdigest(),
        rows=count,
    )
    dp = _dp(context, fleet.furan_ppm)
    bounded = np.zeros(count, dtype=bool)
    return Fleet(source, inputs, fleet.tests, dp, bounded, np.arange(count), context.shortened)


def _dp(context: Context, furan_ppm: FloatArray) -> FloatArray:
    dp = np.asarray(printed.equation(context, "chendong")(furan=furan_ppm), dtype=np.float64)
    if dp.shape != furan_ppm.shape or not np.isfinite(dp).all() or not np.ptp(dp):
        raise InputError('The equation "chendong" must give a finite DP that varies with furan.')
    return dp


def _read(path: Path, inputs: Sequence[str], settings: Settings, context: Context) -> Fleet:
    from hipot.tables.oil import furan_of, read_oil_tests

    table = read_oil_tests(path, required=["furan", *inputs])
    per_ppm = 1000 if "furan" not in table.units and settings.furan_unit == "ppb" else 1
    limit = settings.detection_limit_ppm
    furan = furan_of(table, None if limit == "lowest" else limit * per_ppm)
    usable = ~np.isnan([furan.ppm, *(table.numbers[name] for name in inputs)]).any(axis=0)
    names = table.texts.get("unit", [""] * len(table))
    labels = np.array([f"unit {name}" if name else str(row) for row, name in enumerate(names)])
    units = np.unique(labels[usable], return_inverse=True)[1]
    ppm, bounded = furan.ppm[usable] / per_ppm, furan.is_limit[usable]
    measured = len(np.unique(units[~bounded]))
    if measured < max(_FEWEST_MEASURED, len(np.unique(units)) / 4) or not np.ptp(ppm[~bounded]):
        raise InputError(
            f"{table.source}: {measured} units have {', '.join(inputs)} and a furan value above "
            f"detection. The experiment needs {_FEWEST_MEASURED} such units, and a quarter of "
            "the fleet, with values that differ."
        )
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    source = DataSource(
        name="fleet",
        description=_KNOWN_TABLES.get(checksum, f"the user's table of {len(table):,} oil tests"),
        evidence="other-data",
        sha256=checksum,
        rows=int(usable.sum()),
    )
    tests = {name: table.numbers[name][usable] for name in VARIABLES if name in table.numbers}
    gases = [tests.get(name) for name in ("h2", "ch4", "c2h4", "c2h6", "c2h2", "co")]
    if all(gas is not None for gas in gases):
        tests.setdefault("tdcg", np.array(gases).sum(axis=0))
    return Fleet(source, inputs, tests, _dp(context, ppm), bounded, units, context.shortened)
