"""Findings: what a re-run shows that the paper does not claim."""

import re
from functools import partial

import numpy as np

from hipot.checks.decision import Judge
from hipot.checks.finding_chart import finding_chart
from hipot.checks.readings import Readings, read
from hipot.checks.scores import Variant, evidence_of, names_in, replaced_by
from hipot.formula.budget import charged_to
from hipot.formula.evaluate import Names, chain, evaluate, with_let
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula
from hipot.formula.template import fill
from hipot.reasons import AlternativesReason, CountReason, Reason
from hipot.records import INDIRECT, Figure
from hipot.results import Found
from hipot.spec.scope import Scope, central, reachable
from hipot.spec.score_claims import RANGE, Finding


class _Trial:
    """A finding on the scores of one set of assumptions."""

    def __init__(self, finding: Finding, readings: Readings, names: Names) -> None:
        self.finding, self.readings = finding, readings
        field = readings.field("seed", "case")
        repeats = [readings.on(field, [unit]) for unit in readings.units(field)] if field else []
        split = any(score.test_over_train for score in readings.scores)
        self.unit = "split" if split and field == "seed" else str(field)
        self.over = f"{len(repeats)} {self.unit}s"
        ranges: dict[str, float] = {}
        for name, value in readings.values.items():
            own = [values[name] for values in repeats] or [value]
            ranges |= {f"{name}_low": min(own), f"{name}_high": max(own), f"{name}_runs": len(own)}
        self.names, *self.repeats = (
            with_let(chain(values, names, ranges), finding.let, NUMERIC)
            for values in (readings.values, *repeats)
        )

    def _met(self, names: Names) -> bool:
        when = self.finding.when
        return when is None or bool(np.all(evaluate(when, names, NUMERIC)))

    @property
    def stands(self) -> bool:
        return self._met(self.names)

    def _with_range(self, field: re.Match[str]) -> str:
        show = partial(fill, f"{{{field[1]}:{field[2]}}}")
        formula = Formula.parse(field[1])
        ranked = sorted(self.repeats, key=lambda names: float(evaluate(formula, names, NUMERIC)))
        if not ranked or show(ranked[0]) == show(ranked[-1]):
            return show(self.names)
        return f"{show(self.names)} ({show(ranked[0])} to {show(ranked[-1])} over {self.over})"

    @property
    def summary(self) -> str:
        return fill(RANGE.sub(self._with_range, self.finding.summary), self.names)

    def exceptions(self) -> list[Reason]:
        """Say in how many of the repeats the finding stands, unless it does in all."""
        met, count = sum(map(self._met, self.repeats)), len(self.repeats)
        if met == count:
            return []
        return [CountReason(kind="found-in-some", among=met, count=count, unit=f"{self.unit}s")]


def find(scope: Scope, finding: Finding, judge: Judge) -> tuple[Found, Figure | None] | None:
    """None unless its scores exist and bear it out. It names the alternatives that undo it."""
    scope.workspace.budget.allow_check()
    with charged_to(scope.workspace.budget):
        return _find(scope, finding, judge)


def _find(scope: Scope, finding: Finding, judge: Judge) -> tuple[Found, Figure | None] | None:
    scores = judge.scores

    def trial(variant: Variant | None) -> _Trial | None:
        names = scope.names(central, replaced_by(variant))
        readings = read(finding.scores, names, scores, variant)
        return _Trial(finding, readings, names) if readings else None

    if (main := trial(None)) is None:
        return None
    used = main.readings.scores
    reads = reachable(scope.spec, [finding.when, *finding.let.values()])[1]
    printed = {*scope.spec.tables, *scope.spec.numbers}.intersection(reads) - {*finding.scores}
    if (printed or finding.paper_data_only) and evidence_of(used) in INDIRECT:
        return None  # A score on other data says nothing against a printed number.
    protocol, graded_with = judge.protocols.of(used), []
    if protocol.variant and (confirmed := trial(protocol.variant)):
        main = confirmed
        graded_with = [AlternativesReason(kind="graded-with", labels=(protocol.variant.label,))]
    if not main.stands:
        return None
    named = [*reads, *names_in(finding.scores.values()), *scores.read_by(used)]
    others = (v for v in scores.variants(named, ()) if v.label not in protocol.ruled_out)
    caveats = [*main.exceptions(), *graded_with]
    if undoing := [v.label for v in others if (other := trial(v)) and not other.stands]:
        caveats.append(AlternativesReason(kind="undone-by", labels=tuple(undoing)))
    found = Found(
        spec=scope.spec.id,
        id=finding.id,
        title=finding.title,
        where=finding.where,
        headline=finding.headline,
        explains=finding.explains,
        summary=main.summary,
        caveats=tuple(caveats),
        evidence=evidence_of(used),
        shortened=any(score.shortened for score in used),
    )
    if found.shortened:  # A picture would outlive the caveat.
        return found, None
    return found, finding_chart(finding, main.names, main.repeats, main.unit, found.evidence)
