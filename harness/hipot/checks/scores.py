"""Finds the scores that a claim asks for, under the declared assumptions or an alternative.

The named scores of a measured claim or a finding, as a whole and repeat by repeat.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hipot.checks.cells import ClaimRow, Shown
from hipot.checks.weighing import variant_name
from hipot.errors import suggestion
from hipot.formula.evaluate import Names, chain
from hipot.formula.numeric import fill_template, formulas_in
from hipot.formula.syntax import Formula, FormulaError
from hipot.reasons import MissingScoreReason, NamedReason, Reason
from hipot.records import Evidence, Score
from hipot.results import Graded, Verdict
from hipot.spec.claims import FIELDS, Selector
from hipot.spec.schema import Spec
from hipot.spec.scope import as_text, face_value, formula_value

_WEAKEST_FIRST: tuple[Evidence, ...] = (
    "simulated",
    "other-data",
    "paper-data",
    "property",
    "printed",
)
_REFERENCE = re.compile(r'"\$([A-Za-z]\w*)"')

Wanted = Mapping[str, str]
"""Score fields and the text that each must match."""


@dataclass(frozen=True)
class Variant:
    """One assumption with one of its alternatives."""

    name: str
    value: Any
    runnable: bool = True
    """False if a claim says that it rests on the assumption, and nothing in the spec reads it."""

    @property
    def label(self) -> str:
        return variant_name(self.name, self.value)


def evidence_of(scores: Iterable[Score]) -> Evidence:
    return min((s.evidence for s in scores), key=_WEAKEST_FIRST.index, default="printed")


def is_noisy(scores: Iterable[Score]) -> bool:
    return any(score.seed is not None or score.evidence != "paper-data" for score in scores)


def reduced(scores: Sequence[Score], how: str) -> float:
    """Their mean, median, min or max; NaN if any is undefined."""
    return float(getattr(np, how)(np.array([score.value for score in scores], dtype=float)))


def wanted_by(names: Names, *selectors: Selector) -> dict[str, str]:
    """The fields of several selectors together, with their templates filled in."""
    return {
        key: fill_template(text, names) for given in selectors for key, text in given.picks.items()
    }


def names_in_selectors(selectors: Iterable[Selector]) -> list[str]:
    """The columns and assumptions that the selectors' templates read."""
    texts = (text for selector in selectors for text in selector.picks.values())
    return [name for text in texts for formula in formulas_in(text) for name in formula.names]


def replaced_by(variant: Variant | None) -> dict[str, Any]:
    return {variant.name: formula_value(variant.value)} if variant else {}


def row_names(cell: ClaimRow, replaced: Names | None = None) -> Names:
    return chain(cell.row(as_text), cell.scope.names(face_value, replaced))


def described(wanted: Wanted) -> str:
    return ", ".join(f"{name} {text}" for name, text in wanted.items() if name != "times")


def unmixed(scores: list[Score], over: Sequence[str]) -> list[Score]:
    """Refuses scores that differ in more than their seed and the fields `over`."""
    for name in (name for name in FIELDS if name not in over):
        if len(values := {str(getattr(score, name)) for score in scores}) > 1:
            raise FormulaError(f"its scores mix {name} {', '.join(sorted(values))}; name one")
    return scores


class Scores:
    """One spec's scores.

    `skipped` has the reason for each experiment that did not run in full. `planned` holds every
    score that the spec's experiments can give, where that is known.
    """

    def __init__(
        self,
        spec: Spec,
        scores: Iterable[Score],
        skipped: Mapping[str, Reason],
        planned: list[Score] | None = None,
    ) -> None:
        self.spec, self._skipped, self.planned = spec, skipped, planned
        self._keys: dict[str, set[str]] = defaultdict(set)
        for key, model in spec.models.items():
            self._keys[model.label.casefold()].add(key.casefold())
        self._index: dict[tuple[str | None, str], list[Score]] = defaultdict(list)
        self._groups: dict[tuple[int, str], tuple[Sequence[Score], dict[str, list[Score]]]] = {}
        self._all = list(scores)
        for score in self._all:
            self._index[score.variant, score.metric].append(score)

    def label(self, model: str) -> str:
        return self.spec.models[model].label if model in self.spec.models else model

    def narrowed(self, scores: Sequence[Score], name: str, text: str) -> list[Score]:
        """Those with this text in the field `name`.

        A model also answers to its label, and a method that reads no windows to any lookback.
        """
        if not scores:
            return []
        text, groups = text.casefold(), self._grouped(scores, name)
        accepted = {text, *(self._keys.get(text, ()) if name == "model" else ())}
        if name == "model" and accepted == {text} and text not in groups:
            accepted.add(text.replace(" ", "-"))  # A baseline's label is its name in words.
        if name == "lookback" and groups.keys() == {"none"}:
            accepted.add("none")
        found = [groups[key] for key in sorted(accepted & groups.keys())]
        return found[0] if len(found) == 1 else [score for group in found for score in group]

    def _grouped(self, scores: Sequence[Score], name: str) -> dict[str, list[Score]]:
        """By the text of a field. The cells of a table narrow the same lists over and over."""
        if (id(scores), name) not in self._groups:
            groups = defaultdict(list)
            for score in scores:
                groups[str(getattr(score, name)).casefold()].append(score)
            self._groups[id(scores), name] = scores, groups  # Holding it keeps its id its own.
        return self._groups[id(scores), name][1]

    def _picked(self, scores: list[Score], wanted: Wanted, *, but: str) -> list[Score]:
        for name in (name for name in FIELDS if name in wanted and name != but):
            scores = self.narrowed(scores, name, wanted[name])
        # With no protocol named, never training and test errors together.
        return self.narrowed(scores, "protocol", "test") or scores

    def select(self, wanted: Wanted, variant: str | None = None) -> list[Score]:
        if "metric" not in wanted:
            raise FormulaError("its scores need a metric")
        found = self._index.get((wanted.get("variant", variant), wanted["metric"]), [])
        found = self._picked(found, wanted, but="metric")
        return [_times(s, float(wanted["times"])) for s in found] if "times" in wanted else found

    def under(self, wanted: Wanted, variant: Variant | None) -> list[Score]:
        """Empty if the alternative would change these scores and was not run."""
        if variant is None:
            return self.select(wanted)
        if found := self.select(wanted, variant.label):
            return found
        declared = self.select(wanted)
        return declared if variant.runnable and variant.name not in self.read_by(declared) else []

    def repeats(
        self, wanted: Wanted, variant: Variant | None, over: Sequence[str] = ("case",)
    ) -> list[Score]:
        """Scores of one quantity, which differ only in seed and in the fields `over`."""
        return unmixed(self.under(wanted, variant), over)

    @cached_property
    def _references(self) -> dict[tuple[str, str], list[str]]:
        """The `$assumptions` that each experiment and model is written with."""
        return {
            (block, key): _REFERENCE.findall(json.dumps(written, default=str))
            for block in ("experiments", "models")
            for key, written in self.spec.written(block).items()
        }

    def read_by_model(self, experiment: str, model: str) -> list[str]:
        """The assumptions behind one model's scores."""
        models = self.spec.models
        # A name that is no key is a baseline's, or that of a model made from a printed row.
        keys = [model] if model in models else [key for key, m in models.items() if m.for_each]
        if any(models[key].select for key in keys):
            keys = list(models)  # It may choose any of them.
        places = (("experiments", experiment), *(("models", key) for key in keys))
        return [name for place in places for name in self._references.get(place, ())]

    def read_by(self, scores: Iterable[Score]) -> list[str]:
        sources = dict.fromkeys((score.experiment, score.model) for score in scores)
        return list(dict.fromkeys(n for source in sources for n in self.read_by_model(*source)))

    @cached_property
    def papers_datasets(self) -> set[str]:
        """Those on which there are scores, and which are the paper's own."""
        return {score.dataset for score in self._all if score.evidence == "paper-data"}

    def variants(self, named: Iterable[str], rests_on: Iterable[str]) -> list[Variant]:
        """Of the assumptions that formulas or experiments have `named`, and of `rests_on`."""
        declared, named = self.spec.assumptions, list(named)
        read = {*named, *(name for names in self._references.values() for name in names)}
        return [
            Variant(name, value, runnable=name in read)
            for name in dict.fromkeys([*rests_on, *named])
            if name in declared
            for value in declared[name].alternatives
        ]

    def offered(self, wanted: Wanted) -> list[Score]:
        """The planned scores that these fields pick."""
        return self._picked(self.planned or [], wanted, but="case")

    def unplanned(self, wanted: Wanted) -> tuple[str, str] | None:
        """The first field that no experiment can give, and a sentence on it; or None."""
        if (found := self.planned) is None:
            return None
        so_far: dict[str, str] = {}
        for name in (name for name in FIELDS if name in wanted and name != "case"):
            if name in ("horizon", "lookback") and "variant" in wanted:
                continue  # The alternative may well change these.
            if not (left := self.narrowed(found, name, wanted[name])):
                known = {str(getattr(score, name)) for score in found} - {"None"}
                known |= {self.label(model) for model in known} if name == "model" else set()
                among = f" with {described(so_far)}" if so_far else ""
                hint = suggestion(wanted[name], known)
                return name, f'no score{among} can have the {name} "{wanted[name]}".{hint}'
            found, so_far = left, so_far | {name: wanted[name]}
        return None

    def _why_missing(self, wanted: Iterable[Wanted]) -> Reason:
        absent = next((fields for fields in wanted if not self.select(fields)), {})
        planned = self.offered(absent)
        fallback = planned[0].experiment if planned else next(iter(self._skipped), "")
        experiment = absent.get("experiment", fallback)
        if reason := self._skipped.get(experiment):
            return reason
        own = self.narrowed(self._all, "experiment", experiment)
        if evidence_of(own) == "simulated":
            return NamedReason(kind="simulated-data", names=(own[0].dataset,))
        if "dataset" in absent and own and not self.narrowed(own, "dataset", absent["dataset"]):
            return NamedReason(kind="needs-file", names=(absent["dataset"].lower(),))
        fields = tuple((name, text) for name, text in absent.items() if name != "times")
        return MissingScoreReason(kind="no-score", fields=fields)

    def _absence(self, wanted: Sequence[Wanted]) -> tuple[Verdict, Evidence, Reason]:
        for fields in wanted:
            if problem := self.unplanned(fields):
                field = problem[0], fields[problem[0]]
                reason = MissingScoreReason(kind="no-rerun-declared", fields=(field,))
                return "untestable", "printed", reason
        evidence: Evidence = "paper-data" if self.spec.datasets else "simulated"
        return "not-run", evidence, self._why_missing(wanted)

    def absent(self, cell: ClaimRow, wanted: Sequence[Wanted], *parts: str, shown: Shown) -> Graded:
        """Return the verdict on a cell that lacks some of the `wanted` scores."""
        verdict, evidence, reason = self._absence(wanted)
        return cell.graded(
            verdict, evidence, *parts, reasons=[reason], shown=shown, with_note=False
        )


def _times(score: Score, factor: float) -> Score:
    value = None if score.value is None else score.value * factor
    return score.model_copy(update={"value": value, "blocks": [b * factor for b in score.blocks]})


_RESAMPLES = 200


@dataclass(frozen=True)
class NamedScores:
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


def read_named_scores(
    selectors: Mapping[str, Selector], names: Names, scores: Scores, variant: Variant | None
) -> NamedScores | None:
    """None if one of the names has no score."""
    found = {key: scores.under(wanted_by(names, one), variant) for key, one in selectors.items()}
    return NamedScores(selectors, found) if all(found.values()) else None
