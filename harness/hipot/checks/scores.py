"""Finds the scores that a claim asks for, under the declared assumptions or an alternative.

A claim has *selectors*, such as `{model: "{model}", metric: rmse}`. Filled in from a row of its
table, they give the fields that are `Wanted` of a score. `Scores` looks those up among all that a
spec's experiments gave, and says why when there are none.

A measured claim or a finding gives each of its selectors a name for its formulas to use.
`NamedScores` holds their values, as a whole and seed by seed or case by case.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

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
"""The text that each field of a score must match, and under `times` a factor to scale it by."""


@dataclass(frozen=True)
class Variant:
    """One assumption set to one of its alternative values."""

    name: str
    value: object
    runnable: bool = True
    """False if a claim says that it rests on the assumption, and nothing in the spec reads it."""

    @property
    def label(self) -> str:
        """The name under which results list the alternative, such as `batch=32`."""
        return variant_name(self.name, self.value)


def evidence_of(scores: Iterable[Score]) -> Evidence:
    """Return the weakest kind of evidence among these scores, or "printed" if there are none."""
    return min((score.evidence for score in scores), key=_WEAKEST_FIRST.index, default="printed")


def is_noisy(scores: Iterable[Score]) -> bool:
    """Tell whether any of these scores depends on a seed, or on data other than the paper's."""
    return any(score.seed is not None or score.evidence != "paper-data" for score in scores)


def reduced(scores: Sequence[Score], statistic: str) -> float:
    """Combine scores by the statistic "mean", "median", "min" or "max"; NaN if any is undefined."""
    return float(getattr(np, statistic)(np.array([score.value for score in scores], dtype=float)))


def wanted_by(names: Names, *selectors: Selector) -> dict[str, str]:
    """Merge selectors into the fields that a score must have, filling in each `{name}` in them."""
    return {
        key: fill_template(text, names)
        for selector in selectors
        for key, text in selector.picks.items()
    }


def names_in_selectors(selectors: Iterable[Selector]) -> list[str]:
    """List the columns and assumptions that these selectors name in braces."""
    texts = (text for selector in selectors for text in selector.picks.values())
    return [name for text in texts for formula in formulas_in(text) for name in formula.names]


def replaced_by(variant: Variant | None) -> dict[str, object]:
    """Return an alternative as an override of one name in formulas; empty if there is none."""
    return {variant.name: formula_value(variant.value)} if variant else {}


def row_names(row: ClaimRow, replaced: Names | None = None) -> Names:
    """Return the values that fill in a selector: the row's cells as text, and the spec's names."""
    return chain(row.cells(as_text), row.scope.names(face_value, replaced))


def unmixed(scores: list[Score], over: Sequence[str]) -> list[Score]:
    """Return the scores, or raise `FormulaError` if they measure different things.

    They may differ only in their seed and in the fields `over`.
    """
    for name in (name for name in FIELDS if name not in over):
        if len(values := {str(getattr(score, name)) for score in scores}) > 1:
            raise FormulaError(f"its scores mix {name} {', '.join(sorted(values))}; name one")
    return scores


class Scores:
    """All the scores of one spec's re-runs, indexed for the claims that select from them.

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
        """Index the scores by alternative and metric, and the spec's models by their labels."""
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
        """Return the name that the paper gives a model, or its key if the spec lacks the model."""
        return self.spec.models[model].label if model in self.spec.models else model

    def _narrowed(self, scores: Sequence[Score], name: str, text: str) -> list[Score]:
        """Keep the scores whose field `name` has this text, ignoring case.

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
        matching = [groups[key] for key in sorted(accepted & groups.keys())]
        return (
            matching[0] if len(matching) == 1 else [score for group in matching for score in group]
        )

    def _grouped(self, scores: Sequence[Score], name: str) -> dict[str, list[Score]]:
        """Group scores by the text of one field, with a cache, as a table's cells ask often."""
        if (id(scores), name) not in self._groups:
            groups = defaultdict(list)
            for score in scores:
                groups[str(getattr(score, name)).casefold()].append(score)
            self._groups[id(scores), name] = scores, groups  # Kept alive, so its id stays unique.
        return self._groups[id(scores), name][1]

    def _matching(self, scores: list[Score], wanted: Wanted, *, ignoring: str) -> list[Score]:
        """Keep the scores that match all wanted fields but one, preferring the test set's."""
        for name in (name for name in FIELDS if name in wanted and name != ignoring):
            scores = self._narrowed(scores, name, wanted[name])
        # Where no protocol is named, training errors must not be mixed with test errors.
        return self._narrowed(scores, "protocol", "test") or scores

    def select(self, wanted: Wanted, variant: str | None = None) -> list[Score]:
        """Return the scores with the wanted fields, scaled by any `times` among them.

        `variant` is the label of the alternative under which they were run, or None for the
        declared assumptions.
        """
        if "metric" not in wanted:
            raise FormulaError("its scores need a metric")
        scores = self._index.get((wanted.get("variant", variant), wanted["metric"]), [])
        scores = self._matching(scores, wanted, ignoring="metric")
        return (
            [_scaled(score, float(wanted["times"])) for score in scores]
            if "times" in wanted
            else scores
        )

    def under(self, wanted: Wanted, variant: Variant | None) -> list[Score]:
        """Return the wanted scores as they are under an alternative, or as declared for None.

        An alternative that has no bearing on them leaves the declared scores. If it would change
        them and was not run, there are none.
        """
        if variant is None:
            return self.select(wanted)
        if scores := self.select(wanted, variant.label):
            return scores
        declared = self.select(wanted)
        return declared if variant.runnable and variant.name not in self.read_by(declared) else []

    def repeats(
        self, wanted: Wanted, variant: Variant | None, over: Sequence[str] = ("case",)
    ) -> list[Score]:
        """Return the repeated runs of one quantity, under an alternative or as declared.

        Raises `FormulaError` if they differ in more than their seed and the fields `over`.
        """
        return unmixed(self.under(wanted, variant), over)

    @cached_property
    def _references(self) -> dict[tuple[str, str], list[str]]:
        """The assumptions that each experiment and each model refers to as `$name` in the spec."""
        return {
            (block, key): _REFERENCE.findall(json.dumps(written, default=str))
            for block in ("experiments", "models")
            for key, written in self.spec.written(block).items()
        }

    def read_by_model(self, experiment: str, model: str) -> list[str]:
        """List the assumptions on which one model's scores in one experiment depend."""
        models = self.spec.models
        # A name that is no key is a baseline's, or that of a model made from a printed row.
        keys = (
            [model]
            if model in models
            else [key for key, declared in models.items() if declared.for_each]
        )
        if any(models[key].select for key in keys):
            keys = list(models)  # It may choose any of them.
        places = (("experiments", experiment), *(("models", key) for key in keys))
        return [name for place in places for name in self._references.get(place, ())]

    def read_by(self, scores: Iterable[Score]) -> list[str]:
        """List, once each, the assumptions on which the runs behind these scores depend."""
        sources = dict.fromkeys((score.experiment, score.model) for score in scores)
        return list(
            dict.fromkeys(name for source in sources for name in self.read_by_model(*source))
        )

    @cached_property
    def papers_datasets(self) -> set[str]:
        """The names of the data sets that have scores, and that are the paper's own data."""
        return {score.dataset for score in self._all if score.evidence == "paper-data"}

    def variants(self, named: Iterable[str], rests_on: Iterable[str]) -> list[Variant]:
        """List every alternative of the assumptions among `named` and `rests_on`.

        `named` holds the names that a claim's formulas and runs read, and `rests_on` those that it
        only says it depends on.
        """
        declared, named = self.spec.assumptions, list(named)
        read = {*named, *(name for names in self._references.values() for name in names)}
        return [
            Variant(name, value, runnable=name in read)
            for name in dict.fromkeys([*rests_on, *named])
            if name in declared
            for value in declared[name].alternatives
        ]

    def offered(self, wanted: Wanted) -> list[Score]:
        """Return the scores with these fields that the experiments would give if they were run."""
        return self._matching(self.planned or [], wanted, ignoring="case")

    def unplanned(self, wanted: Wanted) -> tuple[str, str] | None:
        """Return the first wanted field that no experiment can give, with a message; or None."""
        if (candidates := self.planned) is None:
            return None
        so_far: dict[str, str] = {}
        for name in (name for name in FIELDS if name in wanted and name != "case"):
            if name in ("horizon", "lookback") and "variant" in wanted:
                continue  # The alternative may well change these.
            if not (remaining := self._narrowed(candidates, name, wanted[name])):
                known = {str(getattr(score, name)) for score in candidates} - {"None"}
                known |= {self.label(model) for model in known} if name == "model" else set()
                matched = ", ".join(f"{field} {text}" for field, text in so_far.items())
                among = f" with {matched}" if matched else ""
                hint = suggestion(wanted[name], known)
                return name, f'no score{among} can have the {name} "{wanted[name]}".{hint}'
            candidates, so_far = remaining, so_far | {name: wanted[name]}
        return None

    def _why_missing(self, wanted: Iterable[Wanted]) -> Reason:
        """Return why a planned score is absent, such as a skipped experiment or a missing file."""
        absent = next((fields for fields in wanted if not self.select(fields)), {})
        planned = self.offered(absent)
        fallback = planned[0].experiment if planned else next(iter(self._skipped), "")
        experiment = absent.get("experiment", fallback)
        if reason := self._skipped.get(experiment):
            return reason
        ran = self._narrowed(self._all, "experiment", experiment)
        if evidence_of(ran) == "simulated":
            return NamedReason(kind="simulated-data", names=(ran[0].dataset,))
        if "dataset" in absent and ran and not self._narrowed(ran, "dataset", absent["dataset"]):
            return NamedReason(kind="needs-file", names=(absent["dataset"].lower(),))
        fields = tuple((name, text) for name, text in absent.items() if name != "times")
        return MissingScoreReason(kind="no-score", fields=fields)

    def _absence(self, wanted: Sequence[Wanted]) -> tuple[Verdict, Evidence, Reason]:
        """Grade a lack of scores: `untestable` if no experiment gives them, or else `not-run`."""
        for fields in wanted:
            if problem := self.unplanned(fields):
                field = problem[0], fields[problem[0]]
                reason = MissingScoreReason(kind="no-rerun-declared", fields=(field,))
                return "untestable", "printed", reason
        evidence: Evidence = "paper-data" if self.spec.datasets else "simulated"
        return "not-run", evidence, self._why_missing(wanted)

    def absent(self, row: ClaimRow, wanted: Sequence[Wanted], *parts: str, shown: Shown) -> Graded:
        """Return `untestable` or `not-run` for a row or cell that lacks some `wanted` scores.

        `parts` end the verdict's id, and `shown` is what the report prints of the cell.
        """
        verdict, evidence, reason = self._absence(wanted)
        return row.graded(verdict, evidence, *parts, reasons=[reason], shown=shown, with_note=False)


def _scaled(score: Score, factor: float) -> Score:
    """Return a copy of a score with its value and its blocks multiplied by a factor."""
    value = None if score.value is None else score.value * factor
    return score.model_copy(update={"value": value, "blocks": [b * factor for b in score.blocks]})


_RESAMPLES = 200


@dataclass(frozen=True)
class NamedScores:
    """The scores that a measured claim or a finding selects, under the names that it gives them."""

    selectors: Mapping[str, Selector]
    by_name: Mapping[str, Sequence[Score]]

    @cached_property
    def scores(self) -> list[Score]:
        """All the selected scores, in one list."""
        return [score for scores in self.by_name.values() for score in scores]

    @cached_property
    def values(self) -> dict[str, float]:
        """One number for each name: its scores' mean, or the statistic that its selector asks."""
        return {
            name: reduced(scores, self.selectors[name].reduce)
            for name, scores in self.by_name.items()
        }

    def units(self, field: str) -> list[object]:
        """List the seeds or cases (by `field`) that all names share, of those with several."""
        per_name = [
            dict.fromkeys(getattr(score, field) for score in scores)
            for scores in self.by_name.values()
        ]
        several = [units for units in per_name if len(units) > 1]
        first = several[0] if several else {}
        shared = [unit for unit in first if all(unit in units for units in several)]
        return [unit for unit in shared if unit is not None]

    def repeated_field(self, *preferred: str) -> str | None:
        """Return the first of these fields, "seed" or "case", that has several repeats, if any."""
        return next((field for field in preferred if len(self.units(field)) > 1), None)

    def values_on(self, field: str, units: Sequence[object]) -> dict[str, float]:
        """Compute each name's value from these seeds or cases alone, unless it has only one."""
        values = {}
        for name, scores in self.by_name.items():
            if len(by_unit := _grouped(scores, field)) > 1:
                chosen = [score for unit in (*units, None) for score in by_unit.get(unit, ())]
                values[name] = reduced(chosen, self.selectors[name].reduce)
        return self.values | values

    def resampled(self, field: str) -> Iterator[dict[str, float]]:
        """Yield each name's value in 200 bootstrap resamples of the seeds or cases."""
        units = self.units(field)
        draws = np.random.default_rng(0).integers(len(units), size=(_RESAMPLES, len(units)))
        return (self.values_on(field, [units[index] for index in draw]) for draw in draws)


def _grouped(scores: Sequence[Score], field: str) -> dict[object, list[Score]]:
    """Group scores by the value of one of their fields."""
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
    """Look up the scores of each named selector under an alternative; None if any name has none."""
    by_name = {
        key: scores.under(wanted_by(names, selector), variant)
        for key, selector in selectors.items()
    }
    return NamedScores(selectors, by_name) if all(by_name.values()) else None
