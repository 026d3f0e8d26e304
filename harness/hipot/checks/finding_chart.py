"""The numbers of a finding as a figure, so that the picture and the sentence cannot disagree."""

from collections.abc import Sequence

import numpy as np

from hipot.checks.cells import number
from hipot.checks.readings import derived_from
from hipot.formula.evaluate import Names
from hipot.formula.syntax import FormulaError
from hipot.records import Evidence, Figure, Panel, Series, SeriesRole
from hipot.spec.score_claims import Finding


def _height(names: Names, name: str) -> float | None:
    if np.ndim(names[name]) or isinstance(value := number(names[name]), str):
        raise FormulaError(f'"{name}" is not one number, so the chart cannot draw it as a bar')
    return value


def finding_chart(
    finding: Finding, names: Names, repeats: Sequence[Names], unit: str, evidence: Evidence
) -> Figure | None:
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
    return Figure(
        id=finding.id, title=finding.title, evidence=evidence, of_finding=True, panels=[panel]
    )
