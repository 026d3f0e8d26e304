"""Finds the scores that a claim asks for, and turns an outcome on them into a verdict."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from hipot.checks.cells import Cell
from hipot.checks.printed import variant_name
from hipot.records import Evidence, Score
from hipot.results import Alternative, Graded, Verdict
from hipot.spec.formula.evaluate import Names, chain
from hipot.spec.formula.syntax import FormulaError
from hipot.spec.formula.template import fill
from hipot.spec.schema import Spec
from hipot.spec.scope import as_text, central
from hipot.spec.score_claims import Selector

_WEAKEST_FIRST: tuple[Evidence, ...] = (
    "simulated",
    "other-data",
    "paper-data",
    "property",
    "printed",
)
_FIELDS = ("experiment", "dataset", "protocol", "model", "metric", "horizon", "lookback", "case")

Wanted = Mapping[str, str]
"""Score fields and the text that each must match."""


def evidence_of(scores: Iterable[Score]) -> Evidence:
    return min((s.evidence for s in scores), key=_WEAKEST_FIRST.index, default="printed")


def reduced(scores: Sequence[Score], how: str) -> float:
    """Their mean, median, min or max; NaN if any is undefined."""
    return float(getattr(np, how)(np.array([score.value for score in scores], dtype=float)))


def wanted_by(names: Names, *selectors: Selector) -> dict[str, str]:
    """The fields of several selectors together, with their templates filled in."""
    fields = [s.model_dump(exclude_none=True, exclude={"reduce"}) for s in selectors]
    return {key: fill(text, names) for given in fields for key, text in given.items()}


def row_names(cell: Cell) -> Names:
    return chain(cell.row(as_text), cell.scope.names(central))


@dataclass(frozen=True)
class Attempt:
    """How a claim fared on the scores of one variant."""

    outcome: Literal["holds", "near", "fails", "untestable"]
    scores: Sequence[Score]
    fields: dict[str, Any] = field(default_factory=dict)
    tie: bool = False


class Scores:
    """One spec's scores. `skipped` says how to run each experiment that did not run in full."""

    def __init__(self, spec: Spec, scores: Iterable[Score], skipped: Mapping[str, str]) -> None:
        self._skipped = skipped
        self._models = {model.label.casefold(): key for key, model in spec.models.items()}
        self._labels = {key: model.label for key, model in spec.models.items()}
        self._index: dict[tuple[str | None, str], list[Score]] = defaultdict(list)
        for score in scores:
            self._index[score.variant, score.metric].append(score)

    def label(self, model: str) -> str:
        return self._labels.get(model, model)

    def select(self, wanted: Wanted, variant: str | None = None) -> list[Score]:
        if "metric" not in wanted:
            raise FormulaError("its scores need a metric")
        found = self._index.get((wanted.get("variant", variant), wanted["metric"]), [])
        for name in wanted.keys() & {*_FIELDS} - {"metric"}:
            text = wanted[name].casefold()
            accepted = {text, self._models.get(text, text).casefold() if name == "model" else text}
            found = [score for score in found if str(getattr(score, name)).casefold() in accepted]
        return found

    def repeats(self, wanted: Wanted, variant: str | None) -> list[Score]:
        """Scores of one quantity, which differ only in seed and case."""
        found = self.select(wanted, variant)
        for name in _FIELDS[:-1]:
            if len(values := {str(getattr(score, name)) for score in found}) > 1:
                raise FormulaError(f"its scores mix {name} {', '.join(sorted(values))}; name one")
        return found

    def why_missing(self, wanted: Iterable[Wanted]) -> str:
        absent = next((fields for fields in wanted if not self.select(fields)), {})
        if reason := self._skipped.get(absent.get("experiment", next(iter(self._skipped), ""))):
            return reason
        own = [
            s
            for found in self._index.values()
            for s in found
            if s.experiment == absent.get("experiment")
        ]
        if evidence_of(own) == "simulated":
            return f"Simulated data cannot speak to this: pass --data {own[0].dataset}=PATH."
        described = ", ".join(f"{name} {text}" for name, text in absent.items())
        return f"This run has no score with {described}."


def _verdict(attempt: Attempt) -> Verdict:
    if any(score.shortened for score in attempt.scores):
        return "not-run"
    if attempt.tie:
        return "tie"
    if evidence_of(attempt.scores) == "paper-data" or attempt.outcome == "untestable":
        return attempt.outcome
    return "differs" if attempt.outcome == "fails" else "agrees"


def decide(
    cell: Cell,
    attempt: Callable[[str | None], Attempt | None],
    missing: Callable[[], str],
    /,
    *parts: str,
    **fields: Any,
) -> Graded:
    """A re-run fails only if it misses under every declared alternative that it rests on."""
    first = attempt(None)
    if first is None:
        evidence: Evidence = "paper-data" if cell.scope.spec.datasets else "simulated"
        return cell.graded(
            "not-run", evidence, *parts, **fields | {"detail": missing(), "note": ""}
        )
    declared = cell.scope.spec.assumptions
    variants = [
        variant_name(n, value) for n in cell.claim.rests_on for value in declared[n].alternatives
    ]
    tried = {variant: other for variant in variants if (other := attempt(variant))}
    alternatives = {
        variant: Alternative(verdict=_verdict(other), computed=other.fields.get("computed"))
        for variant, other in tried.items()
    }
    verdict, remark = _verdict(first), ""
    if verdict == "not-run":
        remark = "A shortened run decides nothing; the paper profile runs it in full."
    elif verdict == "fails":
        reached = [
            name
            for name, other in alternatives.items()
            if other.verdict in ("holds", "near", "tie")
        ]
        untried = [v for v in variants if v not in tried or alternatives[v].verdict != "fails"]
        if reached:
            verdict, remark = (
                "untestable",
                f"It turns on an assumption: met or tied with {', '.join(reached)}.",
            )
        elif untried:
            verdict, remark = (
                "untestable",
                f"It may turn on {', '.join(untried)}, which did not run.",
            )
    fields |= first.fields | {
        "detail": f"{first.fields.get('detail', '')} {remark}".strip(),
        "alternatives": alternatives,
        "tie": first.tie,
        "noisy": any(s.seed is not None or s.evidence != "paper-data" for s in first.scores),
    }
    return cell.graded(verdict, evidence_of(first.scores), *parts, **fields)
