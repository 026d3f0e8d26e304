"""Reports findings: what a re-run shows that the paper does not claim.

A finding gets no verdict. It appears only if its scores exist and meet its `when`, and then with
caveats: the seeds in which it does not stand, and the alternatives that undo it. Its chart is drawn
from the same values as its summary, so that the two cannot disagree.
"""

import re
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


def _bar_height(names: Names, name: str) -> float | None:
    """Return the named value for a bar of a chart, refusing an array or a text."""
    if np.ndim(names[name]) or isinstance(value := json_value(names[name]), str):
        raise FormulaError(f'"{name}" is not one number, so the chart cannot draw it as a bar')
    return value


class _EvaluatedFinding:
    """A finding's values under one set of assumptions, as a whole and for each repeat."""

    def __init__(self, finding: Finding, named_scores: NamedScores, names: Names) -> None:
        """Compute the finding's scores, ranges and definitions, overall and for each repeat."""
        self.finding, self.named_scores = finding, named_scores
        field = named_scores.repeated_field("seed", "case")
        repeats = (
            [named_scores.values_on(field, [unit]) for unit in named_scores.units(field)]
            if field
            else []
        )
        split = any(score.test_over_train for score in named_scores.scores)
        self.unit = "split" if split and field == "seed" else str(field)
        """What one repeat is: a seed, a split or a case."""
        ranges: dict[str, float] = {}
        for name, value in named_scores.values.items():
            by_repeat = [values[name] for values in repeats] or [value]
            ranges[f"{name}_low"], ranges[f"{name}_high"] = min(by_repeat), max(by_repeat)
            ranges[f"{name}_runs"] = len(by_repeat)
        self.names, *self.repeats = (
            with_let(chain(values, names, ranges), finding.let, NUMERIC)
            for values in (named_scores.values, *repeats)
        )

    def _met(self, names: Names) -> bool:
        """Tell whether these values meet the finding's `when`. Without one, they do."""
        when = self.finding.when
        return when is None or bool(np.all(evaluate(when, names, NUMERIC)))

    @property
    def stands(self) -> bool:
        """Whether the scores, taken over all repeats, meet the finding's condition."""
        return self._met(self.names)

    def _with_range(self, field: re.Match[str]) -> str:
        """Fill in one `{x:range}` of the summary, as in "2.0 (1.0 to 3.0 over 3 seeds)"."""
        show = partial(fill_template, f"{{{field[1]}:{field[2]}}}")
        formula = Formula.parse(field[1])
        ranked = sorted(self.repeats, key=lambda names: float(evaluate(formula, names, NUMERIC)))
        if not ranked or show(ranked[0]) == show(ranked[-1]):
            return show(self.names)
        extent = f"{show(ranked[0])} to {show(ranked[-1])} over {len(ranked)} {self.unit}s"
        return f"{show(self.names)} ({extent})"

    @property
    def summary(self) -> str:
        """The finding's sentence, with its numbers filled in."""
        return fill_template(RANGE.sub(self._with_range, self.finding.summary), self.names)

    def exceptions(self) -> list[Reason]:
        """Return a caveat that counts the repeats in which the finding stands, unless all do."""
        met, count = sum(map(self._met, self.repeats)), len(self.repeats)
        if met == count:
            return []
        return [CountReason(kind="found-in-some", among=met, count=count, unit=f"{self.unit}s")]

    def chart(self, evidence: Evidence) -> FigureData | None:
        """Draw the finding's bars, with a point for each repeat; None if it declares no chart."""
        finding = self.finding
        if finding.chart is None:
            return None
        measured = derived_from([*finding.scores, *finding.range_names], finding.let)
        series = []
        for name, label in finding.chart.bars.items():
            source = "Our re-run" if name in measured else "Printed in the paper"
            role: SeriesRole = "rerun" if name in measured else "printed"
            height = _bar_height(self.names, name)
            series.append(Series(kind="bar", label=source, role=role, x=[label], y=[height]))
            points = [_bar_height(names, name) for names in self.repeats]
            if len(set(points)) > 1:
                x = [label] * len(points)
                series.append(Series(kind="points", label=f"One {self.unit}", x=x, y=points))
        heights = [y for drawn in series for y in drawn.y if y is not None]
        wide = bool(heights) and 0 < 20 * min(heights) < max(heights)
        panel = Panel(y_label=finding.chart.axis, log_y=wide, series=series)
        return FigureData(
            id=finding.id, title=finding.title, evidence=evidence, of_finding=True, panels=[panel]
        )


def grade_finding(
    scope: Scope, finding: Finding, rerun_evidence: RerunEvidence
) -> tuple[GradedFinding, FigureData | None] | None:
    """Return a finding with its caveats and any chart, or None unless the scores bear it out."""
    scope.workspace.budget.allow_check()
    with charged_to(scope.workspace.budget):
        return _grade_finding(scope, finding, rerun_evidence)


def _grade_finding(
    scope: Scope, finding: Finding, rerun_evidence: RerunEvidence
) -> tuple[GradedFinding, FigureData | None] | None:
    """Evaluate a finding under the confirmed protocol, and collect its caveats and its chart.

    Returns None if its scores are missing, do not meet its condition, or are from other data where
    it needs the paper's.
    """
    scores = rerun_evidence.scores

    def evaluated(variant: Variant | None) -> _EvaluatedFinding | None:
        """Evaluate the finding under an alternative, or as declared; None if a score is missing."""
        names = scope.names(face_value, replaced_by(variant))
        named_scores = read_named_scores(finding.scores, names, scores, variant)
        return _EvaluatedFinding(finding, named_scores, names) if named_scores else None

    if (main := evaluated(None)) is None:
        return None
    used = main.named_scores.scores
    reads = equations_and_names_used(scope.spec, [finding.when, *finding.let.values()])[1]
    printed = {*scope.spec.tables, *scope.spec.numbers}.intersection(reads) - {*finding.scores}
    if (printed or finding.paper_data_only) and evidence_of(used) in INDIRECT:
        return None  # A score on other data says nothing against a printed number.
    protocol, graded_with = rerun_evidence.protocols.of(used), []
    if protocol.variant and (confirmed := evaluated(protocol.variant)):
        main = confirmed
        graded_with = [AlternativesReason(kind="graded-with", labels=(protocol.variant.label,))]
    if not main.stands:
        return None
    named = [*reads, *names_in_selectors(finding.scores.values()), *scores.read_by(used)]
    undoing = [
        variant.label
        for variant in scores.variants(named, ())
        if variant.label not in protocol.ruled_out
        and (other := evaluated(variant))
        and not other.stands
    ]
    caveats = [*main.exceptions(), *graded_with]
    if undoing:
        caveats.append(AlternativesReason(kind="undone-by", labels=tuple(undoing)))
    graded = GradedFinding(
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
    if graded.shortened:  # A picture would outlive the caveat.
        return graded, None
    return graded, main.chart(graded.evidence)
