"""Tests of an equation against the paper itself: its units, derivation and requirements."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from hipot.checks.cells import json_value
from hipot.formula.budget import charged_to
from hipot.formula.evaluate import Algebra, Names, evaluate, with_functions
from hipot.formula.identities import IDENTITIES, Expression, compare_identity, input_symbol
from hipot.formula.syntax import Formula, FormulaError
from hipot.formula.units import (
    DIMENSIONLESS,
    DIMENSIONS,
    EMPIRICAL,
    TWO_READINGS,
    Dimension,
    DimensionError,
    dimension,
    doubtful_symbols,
    multiply_powers,
)
from hipot.reasons import (
    DerivationReason,
    FormulaReason,
    NamedReason,
    NumberReason,
    PlainReason,
    Reason,
)
from hipot.results import Graded, Verdict
from hipot.rounding.relations import NO_VALUE, SEVERITY, RoundingOutcome, judge
from hipot.spec.equations import Equation, Input
from hipot.spec.scope import Scope, definitions, face_value, within_rounding


class _Test(NamedTuple):
    outcome: RoundingOutcome
    reasons: list[Reason]


def _names(
    scope: Scope, inputs: dict[str, Input], algebra: Algebra, make: Callable[..., Any]
) -> Names:
    spec = scope.spec
    values = {name: face_value(item.printed) for name, item in spec.numbers.items()}
    values |= {name: item.value for name, item in spec.assumptions.items()}
    constants = {
        name: algebra.constant(float(value))
        for name, value in values.items()
        if isinstance(value, int | float) and not isinstance(value, bool)
    }
    symbols = {name: make(name, given) for name, given in inputs.items()}
    return with_functions(constants | symbols, definitions(spec), algebra)


def _dimensions(
    scope: Scope, equation: Equation, form: Formula, algebra: Algebra, others: Collection[str] = ()
) -> _Test:
    """`others` are the units to be read in their other way."""

    def read(unit: str | None) -> Dimension:
        readings = {word: other for word, (other, _) in TWO_READINGS.items()}
        return dimension(unit, readings if unit in others else None)

    names = _names(scope, equation.inputs, algebra, lambda _, given: read(given.unit))
    wanted = read(equation.unit).powers or DIMENSIONLESS
    try:
        found = evaluate(form, names, algebra).powers
    except DimensionError as error:
        return _Test("fails", [error.reason])
    if found in (wanted, None):
        return _Test("holds", [NamedReason(kind="unit-fits", names=(str(equation.unit),))])
    excess = Dimension(multiply_powers(found, wanted, -1))
    return _Test(
        "fails", [NamedReason(kind="unit-differs", names=(str(equation.unit), str(excess)))]
    )


def _units(scope: Scope, equation: Equation, form: Formula) -> _Test:
    test = _dimensions(scope, equation, form, DIMENSIONS)
    if test.outcome == "holds":
        return test
    units = dict.fromkeys([equation.unit, *(given.unit for given in equation.inputs.values())])
    doubtful = [unit for unit in units if unit and doubtful_symbols(unit)][:6]
    for others in (some for n in range(len(doubtful)) for some in combinations(doubtful, n + 1)):
        if _dimensions(scope, equation, form, DIMENSIONS, others).outcome == "holds":
            word = doubtful_symbols(others[0])[0]
            raise FormulaError(
                f'the "{word}" of the unit "{others[0]}" can be read in two ways. '
                f"Write {' or '.join(TWO_READINGS[word])}"
            )
    lenient = _dimensions(scope, equation, form, EMPIRICAL)
    if lenient.outcome == "holds":
        return _Test("untestable", [PlainReason(kind="constants-need-units")])
    return lenient


def _derivation(scope: Scope, equation: Equation, form: Formula) -> _Test:
    assert equation.follows_from is not None
    inputs = equation.inputs | equation.follows_from.inputs
    names = _names(
        scope, inputs, IDENTITIES, lambda name, given: input_symbol(name, varies=given.varies)
    )
    source = equation.follows_from.formula
    sides = evaluate(form, names, IDENTITIES), evaluate(source, names, IDENTITIES)
    if not all(isinstance(side, Expression) for side in sides):
        raise FormulaError("a derivation compares numbers, not text")
    whole = [name for name, given in inputs.items() if given.whole]
    found = compare_identity(*sides, {name: given.range for name, given in inputs.items()}, whole)
    called = dict.fromkeys(name for name, _ in source.calls if name in scope.spec.equations)
    places = tuple(scope.spec.equations[name].where for name in called)
    working = [] if places else [FormulaReason(kind="derivation", formula=source.text)]
    reason = partial(DerivationReason, sources=places, points=found.points)
    if found.equal:
        return _Test("holds", [reason(kind="follows"), *working])
    if found.equal is None:
        return _Test("untestable", [reason(kind="too-few-points"), *working])
    if found.within_rounding:
        return _Test("near", [reason(kind="follows-within-rounding"), *working])
    factor = None if found.points else _constant_factor(found.ratios)
    return _Test("fails", [reason(kind="does-not-follow", factor=factor), *working])


def _constant_factor(ratios: Sequence[float]) -> float | None:
    """Return the ratio of two formulas, if it is the same to nine digits at every test point."""
    factor, *others = (float(f"{ratio:.9g}") for ratio in ratios)
    telling = math.isfinite(factor) and factor not in (0, 1)
    return factor if telling and set(others) == {factor} else None


def _requirement(scope: Scope, check: Formula, as_printed: list[str]) -> _Test:
    names = partial(scope.names, within_rounding, as_printed=as_printed)
    judgement = judge(check, names, scope.spec.tolerance, scope.workspace)
    left, right = (json_value(side) for side in judgement.sides)
    if judgement.outcome == "holds":
        return _Test("holds", [FormulaReason(kind="meets", formula=check.text)])
    reasons: list[Reason] = [FormulaReason(kind="misses", formula=check.text)]
    if judgement.reason is NO_VALUE:  # A form with no value cannot be what was meant.
        reasons.append(PlainReason(kind="test-gives-no-number"))
        return _Test("fails" if as_printed else "untestable", reasons)
    if isinstance(left, float) and isinstance(right, float):
        reasons.append(NumberReason(kind="test-gives", numbers=(left, right)))
    if judgement.reason:
        reasons.append(judgement.reason)
    return _Test(judgement.outcome, reasons)


def _tests(scope: Scope, name: str, *, printed: bool) -> list[_Test]:
    equation, tests = scope.spec.equations[name], []
    form = equation.formula if printed else equation.intended
    with charged_to(scope.workspace.budget):
        if equation.unit is not None:
            tests.append(_units(scope, equation, form))
        if equation.follows_from:
            tests.append(_derivation(scope, equation, form))
    as_printed = [name] if printed and equation.meant else []
    return tests + [_requirement(scope, check, as_printed) for check in equation.must]


def grade_equation(scope: Scope, name: str) -> Graded | None:
    """None if the paper gives nothing to test the equation against."""
    equation = scope.spec.equations[name]
    tests = _tests(scope, name, printed=True)
    if not tests:
        return None
    verdict: Verdict = max((test.outcome for test in tests), key=SEVERITY.__getitem__)
    reasons = [reason for test in tests if test.outcome == verdict for reason in test.reasons]
    if verdict == "fails":
        intended = _tests(scope, name, printed=False)
        if equation.meant and all(test.outcome in ("holds", "near") for test in intended):
            verdict = "misprint"
            reasons.append(PlainReason(kind="intended-form-passes"))
    return Graded(
        spec=scope.spec.id,
        id=name,
        where=equation.where,
        says=equation.says,
        headline=equation.headline,
        verdict=verdict,
        evidence="printed",
        printed=equation.formula.text,
        computed=equation.intended.text if verdict == "misprint" else None,
        reasons=tuple(reasons),
        note="" if verdict == "holds" else equation.note,
    )
