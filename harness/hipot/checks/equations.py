"""Tests of an equation against the paper itself: its units, derivation and requirements."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from hipot.checks.cells import number
from hipot.checks.relations import judge
from hipot.checks.settle import NO_VALUE, SEVERITY, Outcome
from hipot.results import Graded, Verdict
from hipot.spec.equations import Equation, Input
from hipot.spec.formula.evaluate import Algebra, Names, evaluate, with_functions
from hipot.spec.formula.syntax import Formula
from hipot.spec.scope import Scope, central, definitions, rounded


@dataclass(frozen=True)
class _Test:
    outcome: Outcome
    detail: str


def _names(
    scope: Scope, inputs: dict[str, Input], algebra: Algebra, make: Callable[..., Any]
) -> Names:
    spec = scope.spec
    values = {name: central(item.printed) for name, item in spec.numbers.items()}
    values |= {name: item.value for name, item in spec.assumptions.items()}
    constants = {n: algebra.constant(v) for n, v in values.items() if type(v) in (int, float)}
    symbols = {name: make(name, given) for name, given in inputs.items()}
    return with_functions(constants | symbols, definitions(spec), algebra)


def _units(scope: Scope, equation: Equation, form: Formula) -> _Test:
    from hipot.spec.formula.units import DIMENSIONS, DimensionError, dimension

    names = _names(scope, equation.inputs, DIMENSIONS, lambda _, given: dimension(given.unit))
    wanted = dimension(equation.unit)
    try:
        found = evaluate(form, names, DIMENSIONS)
    except DimensionError as error:
        return _Test("fails", f"Its units do not fit: {error}.")
    if found.powers == wanted.powers:
        return _Test("holds", f"Its dimension is that of {equation.unit}.")
    excess = found.powers / wanted.powers
    return _Test("fails", f"Its dimension is that of {equation.unit} times {excess}.")


def _derivation(scope: Scope, equation: Equation, form: Formula) -> _Test:
    from hipot.spec.formula.symbolic import SYMBOLS, compare, symbol

    assert equation.follows_from is not None
    inputs = equation.inputs | equation.follows_from.inputs
    names = _names(scope, inputs, SYMBOLS, lambda name, given: symbol(name, varies=given.varies))
    source = equation.follows_from.formula
    difference = compare(evaluate(form, names, SYMBOLS), evaluate(source, names, SYMBOLS))
    called = dict.fromkeys(name for name, _ in source.calls if name in scope.spec.equations)
    origin = " and ".join(scope.spec.equations[name].where for name in called) or source.text
    if difference.equal:
        return _Test("holds", f"It follows symbolically from {origin}.")
    if difference.equal is None:
        return _Test(
            "untestable", f"It agrees with {origin} at a test point, but no proof was found."
        )
    by = f", by {difference.remainder}" if len(difference.remainder) < 80 else ""
    return _Test("fails", f"It differs symbolically from {origin}{by}.")


def _requirement(scope: Scope, check: Formula, as_printed: list[str]) -> _Test:
    names = partial(scope.names, rounded, as_printed=as_printed)
    judgement = judge(check, names, scope.spec.tolerance, scope.workspace)
    left, right = (number(side) for side in judgement.sides)
    if judgement.outcome == "holds":
        return _Test("holds", f"It meets {check.text}.")
    if judgement.reason == NO_VALUE:  # A form with no value cannot be what was meant.
        return _Test(
            "fails" if as_printed else "untestable", f"It gives no number in {check.text}."
        )
    found = f"It misses {check.text}."
    if isinstance(left, float) and isinstance(right, float):
        found = f"It gives {left:.5g} against {right:.5g} in {check.text}."
    return _Test(judgement.outcome, f"{found} {judgement.reason}".strip())


def _tests(scope: Scope, name: str, *, printed: bool) -> Iterator[_Test]:
    equation = scope.spec.equations[name]
    form = equation.formula if printed else equation.intended
    if equation.unit is not None:
        yield _units(scope, equation, form)
    if equation.follows_from:
        yield _derivation(scope, equation, form)
    for check in equation.must:
        yield _requirement(scope, check, [name] if printed and equation.meant else [])


def grade_equation(scope: Scope, name: str) -> Graded | None:
    """None if the paper gives nothing to test the equation against."""
    equation = scope.spec.equations[name]
    tests = list(_tests(scope, name, printed=True))
    if not tests:
        return None
    verdict: Verdict = max((test.outcome for test in tests), key=SEVERITY.__getitem__)
    details = [test.detail for test in tests if test.outcome == verdict]
    if verdict == "fails":
        intended = _tests(scope, name, printed=False)
        mended = equation.meant and all(test.outcome in ("holds", "near") for test in intended)
        verdict = "misprint" if mended else "fails"
        details += ["The intended form passes."] if mended else []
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
        detail=" ".join(details),
        note="" if verdict == "holds" else equation.note,
    )
