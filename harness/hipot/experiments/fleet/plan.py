"""The splits and trials that both studies share, so that one finds the other's in the cache."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hipot.experiments.context import Context
from hipot.experiments.fleet import printed
from hipot.experiments.fleet.data import Fleet
from hipot.experiments.fleet.printed import Grid
from hipot.experiments.fleet.settings import Settings
from hipot.trials.trial import Arrays, Trial, derive_seed
from oilpaper.arrays import FloatArray, IntArray

_TASKS = "hipot.experiments.fleet.tasks"


@dataclass(frozen=True)
class Split:
    """Rows of the fleet. Trials predict the training rows, the test rows, then the examples."""

    repeat: int
    train: IntArray
    test: IntArray

    def parts(self, values: FloatArray) -> list[FloatArray]:
        """A trial's output along its last axis, cut into those three."""
        return np.split(values, np.cumsum([len(self.train), len(self.test)]), axis=-1)


@dataclass(frozen=True)
class Plan:
    """Everything that the spec and the fleet settle before any model is fitted."""

    settings: Settings
    fleet: Fleet
    seed: int
    combinations: dict[str, tuple[Grid, printed.Row]]
    final: Grid
    examples: FloatArray
    """The inputs of the units that the paper assesses."""

    @classmethod
    def of(cls, settings: Settings, context: Context, fleet: Fleet) -> "Plan":
        table = printed.rows(context, "units", columns=["unit"])
        examples = np.array([[_value(row, name) for name in fleet.inputs] for row in table])
        grids = printed.combinations(context), printed.final_grid(context)
        return cls(settings, fleet, context.seed, *grids, examples)

    @property
    def grids(self) -> list[Grid]:
        """The distinct grids, in the order of the trials' outputs."""
        return list(dict.fromkeys([*(grid for grid, _ in self.combinations.values()), self.final]))

    def splits(self) -> list[Split]:
        return [
            Split(repeat, *self.fleet.split(self.settings, derive_seed(self.seed, "split", repeat)))
            for repeat in range(self.settings.repeats)
        ]

    def inner_splits(self, outer: Split) -> Sequence[Split]:
        """Folds of the training rows, which are already in random order."""
        folds = np.array_split(outer.train, self.settings.inner_folds)
        return [Split(outer.repeat, np.setdiff1d(outer.train, fold), fold) for fold in folds]

    def grids_trial(self, split: Split) -> Trial:
        settings = {
            "grids": [[list(grid.counts), grid.mf] for grid in self.grids],
            "order": int(self.settings.consequents == "linear"),
            "epochs": self.settings.epochs,
        }
        label = f"ANFIS grids on {len(split.train)} units, split {split.repeat + 1}"
        cost = len(self.grids) * (0.005 + 0.0005 * self.settings.epochs)
        return Trial(f"{_TASKS}:fit_grids", label, settings, self._arrays(split), cost=cost)

    def baselines_trial(self, split: Split) -> Trial:
        settings = {"seed": derive_seed(self.seed, "forest", split.repeat)}
        label = f"DP baselines, split {split.repeat + 1}"
        return Trial(f"{_TASKS}:fit_baselines", label, settings, self._arrays(split), cost=0.1)

    def _arrays(self, split: Split) -> Arrays:
        X = self.fleet.features(split.train)
        return {
            "X": X,
            "y": self.fleet.dp[split.train],
            "bounded": self.fleet.bounded[split.train],
            "query": np.vstack([X, self.fleet.features(split.test), self.examples]),
        }


def _value(row: printed.Row, name: str) -> float:
    if name == "co_co2" and name not in row:
        return printed.number(row, "co") + printed.number(row, "co2")
    return printed.number(row, name)
