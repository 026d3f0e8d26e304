"""The named scores of a measured claim or a finding, as a whole and repeat by repeat."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hipot.checks.scores import Scores, Variant, reduced, wanted_by
from hipot.formula.evaluate import Names
from hipot.formula.syntax import Formula
from hipot.records import Score
from hipot.spec.score_claims import Selector

_RESAMPLES = 200


@dataclass(frozen=True)
class Readings:
    selectors: Mapping[str, Selector]
    found: Mapping[str, Sequence[Score]]

    @cached_property
    def scores(self) -> list[Score]:
        return [score for own in self.found.values() for score in own]

    @cached_property
    def values(self) -> dict[str, float]:
        return {name: reduced(own, self.selectors[name].reduce) for name, own in self.found.items()}

    def units(self, field: str) -> list[object]:
        """The seeds or cases that all the scores share, of those scores that have several."""
        each = [dict.fromkeys(getattr(s, field) for s in own) for own in self.found.values()]
        several = [units for units in each if len(units) > 1]
        first = several[0] if several else {}
        shared = [unit for unit in first if all(unit in units for units in several)]
        return [unit for unit in shared if unit is not None]

    def field(self, *preferred: str) -> str | None:
        """The first of these fields that tells two or more repeats apart."""
        return next((field for field in preferred if len(self.units(field)) > 1), None)

    def on(self, field: str, units: Sequence[object]) -> dict[str, float]:
        """The values on these seeds or cases alone. A score that has only one keeps its value."""
        values = {}
        for name, own in self.found.items():
            if len(by_unit := _grouped(own, field)) > 1:
                chosen = [s for unit in (*units, None) for s in by_unit.get(unit, ())]
                values[name] = reduced(chosen, self.selectors[name].reduce)
        return self.values | values

    def resampled(self, field: str) -> Iterator[dict[str, float]]:
        """The values as other draws of as many seeds or cases might have given them."""
        units = self.units(field)
        draws = np.random.default_rng(0).integers(len(units), size=(_RESAMPLES, len(units)))
        return (self.on(field, [units[index] for index in draw]) for draw in draws)


def _grouped(scores: Sequence[Score], field: str) -> dict[object, list[Score]]:
    groups: dict[object, list[Score]] = {}
    for score in scores:
        groups.setdefault(getattr(score, field), []).append(score)
    return groups


def derived_from(names: Iterable[str], definitions: Mapping[str, Formula]) -> set[str]:
    """Return these names, and those of the `let` definitions that are computed from them."""
    derived = set(names)
    for name, formula in definitions.items():
        if derived.intersection(formula.names):
            derived.add(name)
    return derived


def read(
    selectors: Mapping[str, Selector], names: Names, scores: Scores, variant: Variant | None
) -> Readings | None:
    """None if one of the names has no score."""
    found = {key: scores.under(wanted_by(names, one), variant) for key, one in selectors.items()}
    return Readings(selectors, found) if all(found.values()) else None
