"""The numbers of a finding as a figure, so that the picture and the sentence cannot disagree.

Findings: what a re-run shows that the paper does not claim.
"""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from hipot.checks.cells import json_value
from hipot.checks.comparisons import RerunEvidence
from hipot.checks.scores import (
    NamedScores,
    Variant,
    derived_from,
    evidence_of,
    names_in_selectors,
    read_named_scores,
    replaced_by,
)
from hipot.formula.budget import charged_to
from hipot.formula.evaluate import Names, chain, evaluate, with_let
from hipot.formula.numeric import NUMERIC, fill_template
from hipot.formula.syntax import Formula, FormulaError
from hipot.reasons import AlternativesReason, CountReason, Reason
from hipot.records import INDIRECT, Evidence, FigureData, Panel, Series, SeriesRole
from hipot.results import GradedFinding
from hipot.spec.claims import RANGE, Finding
from hipot.spec.scope import Scope, equations_and_names_used, face_value


def _height(names: Names, name: str) -> float | None:
    if np.ndim(names[name]) or isinstance(value := json_value(names[name]), str):
        raise FormulaError(f'"{name}" is not one number, so the chart cannot draw it as a bar')
    return value


def finding_chart(
    finding: Finding, names: Names, repeats: Sequence[Names], unit: str, evidence: Evidence
) -> FigureData | None:
    """`repeats` has the same names for each seed, split or case, which `unit` names."""
    if finding.chart is None:
        return None
    measured = derived_from([*finding.scores, *finding.range_names], finding.let)
    series = []
    for name, label in finding.chart.bars.items():
        whose = "Our re-run" if name in measured else "Printed in the paper"
        role: SeriesRole = "rerun" if name in measured else "printed"
        series.append(
            Series(kind="bar", label=whose, role=role, x=[label], y=[_height(names, name)])
        )
        if len({*(each := [_height(own, name) for own in repeats])}) > 1:
            series.append(Series(kind="points", label=f"One {unit}", x=[label] * len(each), y=each))
    drawn = [y for one in series for y in one.y if y is not None]
    wide = bool(drawn) and 0 < 20 * min(drawn) < max(drawn)
    panel = Panel(y_label=finding.chart.axis, log_y=wide, series=series)
    return FigureData(
        id=finding.id, title=finding.title, evidence=evidence, of_finding=True, panels=[panel]
    )


class _Trial:
    """A finding on the scores of one set of assumptions."""

    def __init__(self, finding: Finding, readings: NamedScores, names: Names) -> None:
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
        show = partial(fill_template, f"{{{field[1]}:{field[2]}}}")
        formula = Formula.parse(field[1])
        ranked = sorted(self.repeats, key=lambda names: float(evaluate(formula, names, NUMERIC)))
        if not ranked or show(ranked[0]) == show(ranked[-1]):
            return show(self.names)
        return f"{show(self.names)} ({show(ranked[0])} to {show(ranked[-1])} over {self.over})"

    @property
    def summary(self) -> str:
        return fill_template(RANGE.sub(self._with_range, self.finding.summary), self.names)

    def exceptions(self) -> list[Reason]:
        """Say in how many of the repeats the finding stands, unless it does in all."""
        met, count = sum(map(self._met, self.repeats)), len(self.repeats)
        if met == count:
            return []
        return [CountReason(kind="found-in-some", among=met, count=count, unit=f"{self.unit}s")]


def grade_finding(
    scope: Scope, finding: Finding, judge: RerunEvidence
) -> tuple[GradedFinding, FigureData | None] | None:
    """None unless its scores exist and bear it out. It names the alternatives that undo it."""
    scope.workspace.budget.allow_check()
    with charged_to(scope.workspace.budget):
        return _find(scope, finding, judge)


def _find(
    scope: Scope, finding: Finding, judge: RerunEvidence
) -> tuple[GradedFinding, FigureData | None] | None:
    scores = judge.scores

    def trial(variant: Variant | None) -> _Trial | None:
        names = scope.names(face_value, replaced_by(variant))
        readings = read_named_scores(finding.scores, names, scores, variant)
        return _Trial(finding, readings, names) if readings else None

    if (main := trial(None)) is None:
        return None
    used = main.readings.scores
    reads = equations_and_names_used(scope.spec, [finding.when, *finding.let.values()])[1]
    printed = {*scope.spec.tables, *scope.spec.numbers}.intersection(reads) - {*finding.scores}
    if (printed or finding.paper_data_only) and evidence_of(used) in INDIRECT:
        return None  # A score on other data says nothing against a printed number.
    protocol, graded_with = judge.protocols.of(used), []
    if protocol.variant and (confirmed := trial(protocol.variant)):
        main = confirmed
        graded_with = [AlternativesReason(kind="graded-with", labels=(protocol.variant.label,))]
    if not main.stands:
        return None
    named = [*reads, *names_in_selectors(finding.scores.values()), *scores.read_by(used)]
    others = (v for v in scores.variants(named, ()) if v.label not in protocol.ruled_out)
    caveats = [*main.exceptions(), *graded_with]
    if undoing := [v.label for v in others if (other := trial(v)) and not other.stands]:
        caveats.append(AlternativesReason(kind="undone-by", labels=tuple(undoing)))
    found = GradedFinding(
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
