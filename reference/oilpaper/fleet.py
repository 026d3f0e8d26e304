"""A simulated fleet of transformers whose oil tests correlate with DP as asked.

Only the correlations come from the caller. The spread of DP, the typical level of each test and
the independence of the tests once DP is known are this module's own choices, so nothing fitted
to such a fleet says anything about a real transformer.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from oilpaper.arrays import FloatArray

# Each test from a standard normal value. Water and gases are in ppm, breakdown in kV, acidity in
# mg KOH/g and interfacial tension in mN/m.
_TESTS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "water": lambda z: 7 * np.exp(0.6 * z),
    "breakdown": lambda z: 65 + 35 * np.tanh(z / 2),
    "acidity": lambda z: 0.04 * np.exp(0.8 * z),
    "ift": lambda z: 27 + 17 * np.tanh(z / 2),
    "color": lambda z: 4 + 4 * np.tanh(z / 2 - 0.4),
    "h2": lambda z: 20 * np.exp(0.8 * z),
    "ch4": lambda z: 20 * np.exp(0.8 * z),
    "c2h4": lambda z: 8 * np.exp(0.8 * z),
    "c2h6": lambda z: 50 * np.exp(z),
    "c2h2": lambda z: 0.5 * np.exp(0.8 * z),
    "co": lambda z: 400 * np.exp(0.7 * z),
    "co2": lambda z: 3000 * np.exp(0.6 * z),
}
VARIABLES = (*_TESTS, "tdcg", "co_co2")
COMBUSTIBLE = ("co", "h2", "ch4", "c2h4", "c2h6", "c2h2")
"""The gases that add up to `tdcg`."""


@dataclass(frozen=True)
class SimulatedFleet:
    """The DP, furan and oil tests of simulated transformers, one value per unit in each array."""

    dp: FloatArray
    furan_ppm: FloatArray
    """The furan that Chendong's equation turns back into `dp`."""
    tests: dict[str, FloatArray]
    """The results of each oil test, by the names in `VARIABLES`."""


def simulate_fleet(
    correlations: Mapping[str, float], *, units: int = 108, seed: int = 0
) -> SimulatedFleet:
    """Simulate transformers with DP from 200 to 1200, whose oil tests correlate with DP as asked.

    A test that is not named is uncorrelated. `co_co2` and `tdcg` are true sums of their gases,
    whose levels are set to give the sums their correlations. One out of reach is approached.

    Args:
        correlations: Pearson's r with DP, by the names in `VARIABLES`.
        units: How many transformers.
        seed: The same seed gives the same fleet.

    >>> fleet = simulate_fleet({"ift": 0.7})
    >>> round(float(np.corrcoef(fleet.dp, fleet.tests["ift"])[0, 1]), 2)
    0.7
    """
    for name, r in correlations.items():
        if name not in VARIABLES or not -1 <= r <= 1:
            raise ValueError(
                f"correlations has {name}={r}, but takes -1 to 1 for {', '.join(VARIABLES)}"
            )
    if units < 10:
        raise ValueError(f"units is {units}, but must be at least 10")
    generator = np.random.default_rng(seed)
    dp = 200 + 1000 * generator.beta(2.5, 2, units)
    condition = (dp - dp.mean()) / dp.std()

    def tuned(
        results_for: Callable[[float], FloatArray], name: str, low: float, high: float
    ) -> float:
        """Find the setting from `low` to `high` whose results correlate with DP as asked."""
        # A scan that zooms in, since a sum's correlation first rises and then falls with its level.
        for _ in range(4):
            tries = np.linspace(low, high, 21)
            reached = np.corrcoef(dp, [results_for(value) for value in tries])[0, 1:]
            best = int(np.abs(reached - correlations.get(name, 0)).argmin())
            low, high = tries[max(best - 1, 0)], tries[min(best + 1, 20)]
        return float(tries[best])

    def test(name: str) -> FloatArray:
        """Draw the results of one oil test, as a mix of the paper's condition and noise."""
        noise = generator.standard_normal(units)

        def mixed(loading: float) -> FloatArray:
            """Return the test's results with this weight on the paper's condition."""
            return _TESTS[name](loading * condition + np.sqrt(1 - loading**2) * noise)

        return mixed(tuned(mixed, name, -1, 1))

    tests = {name: test(name) for name in _TESTS}

    def add_up(total: str, main: str, *parts: str) -> None:
        """Add a sum of gases to the tests, scaling `parts` to give the sum its correlation."""
        base, rest = tests[main], np.sum([tests[name] for name in parts], axis=0)
        level = tuned(lambda k: base + k * rest, total, 0.1, 10) if total in correlations else 1
        tests.update({name: level * tests[name] for name in parts} | {total: base + level * rest})

    add_up("co_co2", "co2", "co")
    add_up("tdcg", *COMBUSTIBLE)
    return SimulatedFleet(dp, 10 ** (1.51 - 0.0035 * dp), tests)
