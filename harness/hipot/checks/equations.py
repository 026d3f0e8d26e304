"""Grades a printed equation against the paper itself.

There are three tests, each run if the spec gives what it needs. The equation must have the `unit`
that it declares, must equal what it `follows_from`, and must meet each requirement in `must`. One
that fails as printed, and passes in the form that was `meant`, is a misprint.
"""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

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
from hipot.spec.scope import Scope, equation_definitions, face_value, within_rounding


class _TestResult(NamedTuple):
    """The outcome of one test of an equation, with the reasons for it."""

    outcome: RoundingOutcome
    reasons: list[Reason]


def _names(
    scope: Scope,
    inputs: dict[str, Input],
    algebra: Algebra,
    make_symbol: Callable[[str, Input], object],
) -> Names:
    """Return the spec's constants and equations in one algebra, with a symbol for each input."""
    spec = scope.spec
    values = {name: face_value(item.printed) for name, item in spec.numbers.items()}
    values |= {name: item.value for name, item in spec.assumptions.items()}
    constants = {
        name: algebra.constant(float(value))
        for name, value in values.items()
        if isinstance(value, int | float) and not isinstance(value, bool)
    }
    symbols = {name: make_symbol(name, declared) for name, declared in inputs.items()}
    return with_functions(constants | symbols, equation_definitions(spec), algebra)


def _dimensions(
    scope: Scope, equation: Equation, form: Formula, algebra: Algebra, reread: Collection[str] = ()
) -> _TestResult:
    """Test whether a form of an equation has the dimensions of the unit that it declares.

    `reread` lists the units in which an ambiguous symbol, such as C, takes its other meaning.
    """

    def read(unit: str | None) -> Dimension:
        """Return the dimensions of a unit, in its other meaning if it is to be reread."""
        meanings = {word: other for word, (other, _) in TWO_READINGS.items()}
        return dimension(unit, meanings if unit in reread else None)

    names = _names(scope, equation.inputs, algebra, lambda _, declared: read(declared.unit))
    wanted = read(equation.unit).powers or DIMENSIONLESS
    try:
        powers = evaluate(form, names, algebra).powers
    except DimensionError as error:
        return _TestResult("fails", [error.reason])
    if powers in (wanted, None):
        return _TestResult("holds", [NamedReason(kind="unit-fits", names=(str(equation.unit),))])
    excess = Dimension(multiply_powers(powers, wanted, -1))
    return _TestResult(
        "fails", [NamedReason(kind="unit-differs", names=(str(equation.unit), str(excess)))]
    )


def _units(scope: Scope, equation: Equation, form: Formula) -> _TestResult:
    """Test an equation's units. It is untestable if they fit only when constants have units too.

    Raises `FormulaError` if they fit only with an ambiguous unit, such as C, read the other way.
    """
    test = _dimensions(scope, equation, form, DIMENSIONS)
    if test.outcome == "holds":
        return test
    units = dict.fromkeys(
        [equation.unit, *(declared.unit for declared in equation.inputs.values())]
    )
    ambiguous = [unit for unit in units if unit and doubtful_symbols(unit)][:6]
    subsets = (subset for n in range(len(ambiguous)) for subset in combinations(ambiguous, n + 1))
    for reread in subsets:
        if _dimensions(scope, equation, form, DIMENSIONS, reread).outcome == "holds":
            word = doubtful_symbols(reread[0])[0]
            raise FormulaError(
                f'the "{word}" of the unit "{reread[0]}" can be read in two ways. '
                f"Write {' or '.join(TWO_READINGS[word])}"
            )
    lenient = _dimensions(scope, equation, form, EMPIRICAL)
    if lenient.outcome == "holds":
        return _TestResult("untestable", [PlainReason(kind="constants-need-units")])
    return lenient


def _derivation(scope: Scope, equation: Equation, form: Formula) -> _TestResult:
    """Test whether a form of an equation is identical to the formula that it should follow from."""
    assert equation.follows_from is not None
    inputs = equation.inputs | equation.follows_from.inputs
    names = _names(
        scope, inputs, IDENTITIES, lambda name, declared: input_symbol(name, varies=declared.varies)
    )
    source = equation.follows_from.formula
    sides = evaluate(form, names, IDENTITIES), evaluate(source, names, IDENTITIES)
    if not all(isinstance(side, Expression) for side in sides):
        raise FormulaError("a derivation compares numbers, not text")
    whole = [name for name, declared in inputs.items() if declared.whole]
    identity = compare_identity(
        *sides, {name: declared.range for name, declared in inputs.items()}, whole
    )
    called = dict.fromkeys(name for name, _ in source.calls if name in scope.spec.equations)
    places = tuple(scope.spec.equations[name].where for name in called)
    working = [] if places else [FormulaReason(kind="derivation", formula=source.text)]
    reason = partial(DerivationReason, sources=places, points=identity.points)
    if identity.equal:
        return _TestResult("holds", [reason(kind="follows"), *working])
    if identity.equal is None:
        return _TestResult("untestable", [reason(kind="too-few-points"), *working])
    if identity.within_rounding:
        return _TestResult("near", [reason(kind="follows-within-rounding"), *working])
    factor = None if identity.points else _constant_factor(identity.ratios)
    return _TestResult("fails", [reason(kind="does-not-follow", factor=factor), *working])


def _constant_factor(ratios: Sequence[float]) -> float | None:
    """Return the ratio of two formulas if it is one constant, other than 0 or 1, at all points."""
    factor, *others = (float(f"{ratio:.9g}") for ratio in ratios)
    telling = math.isfinite(factor) and factor not in (0, 1)
    return factor if telling and set(others) == {factor} else None


def _requirement(scope: Scope, check: Formula, as_printed: list[str]) -> _TestResult:
    """Test one of an equation's `must` checks, within the rounding of the numbers in it.

    The equations named in `as_printed` take their printed form, and all others their intended one.
    """
    names = partial(scope.names, within_rounding, as_printed=as_printed)
    judgement = judge(check, names, scope.spec.tolerance, scope.workspace)
    left, right = (json_value(side) for side in judgement.sides)
    if judgement.outcome == "holds":
        return _TestResult("holds", [FormulaReason(kind="meets", formula=check.text)])
    reasons: list[Reason] = [FormulaReason(kind="misses", formula=check.text)]
    if judgement.reason is NO_VALUE:  # A form with no value cannot be what was meant.
        reasons.append(PlainReason(kind="test-gives-no-number"))
        return _TestResult("fails" if as_printed else "untestable", reasons)
    if isinstance(left, float) and isinstance(right, float):
        reasons.append(NumberReason(kind="test-gives", numbers=(left, right)))
    if judgement.reason:
        reasons.append(judgement.reason)
    return _TestResult(judgement.outcome, reasons)


def _tests(scope: Scope, name: str, *, printed: bool) -> list[_TestResult]:
    """Run every test that the spec gives for an equation, on its printed or its intended form."""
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
    """Grade an equation on its units, derivation and requirements; None if it declares none."""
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
