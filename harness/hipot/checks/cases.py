"""Compiles a spec's equations and properties into self-contained property tests.

A *property* is a relation that must hold for all inputs in some ranges. A spec writes some out in
full. Others are generated here from an equation: that its implementation equals it, and each
property that it declares by name, such as `increasing_in`.
"""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pydantic import JsonValue

from hipot.formula.evaluate import Algebra, Names, chain, with_functions
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula
from hipot.implementations import IMPLEMENTATIONS, KERAS_LAYERS, Implementation
from hipot.records import Record
from hipot.spec.equations import Declared, Equation, Input, Property, WithDrawnInputs
from hipot.spec.schema import Spec
from hipot.spec.scope import (
    equation_definitions,
    equations_and_names_used,
    face_value,
    formula_value,
)

Definition = tuple[list[str], Formula]
"""A function that is written as a formula: the names of its inputs, and its body."""

SINGLE_PRECISION_SLACK = 1e-4
"""The least slack for code that computes in float32."""


class PropertyCase(Record):
    """A property test with all that its formulas need, so that it can go to a worker as JSON."""

    id: str
    test: Property
    equations: dict[str, Definition] = {}
    aliases: dict[str, Definition] = {}
    """`equation` is the equation in question, and `tested` its implementation if it has one."""
    constants: dict[str, JsonValue] = {}
    on_kernels: bool = False
    """The layers that it calls run on the Numba kernels, and not on Keras."""

    @property
    def formulas(self) -> list[Formula]:
        """The test's check, its filter and its definitions, and the formulas behind the aliases."""
        of_test = [self.test.check, self.test.when, *self.test.let.values()]
        of_aliases = [body for _, body in self.aliases.values()]
        return [formula for formula in (*of_test, *of_aliases) if formula]

    @property
    def called(self) -> set[str]:
        """The names of all functions that the test's own formulas call."""
        return {name for formula in self.formulas for name, _ in formula.calls}

    @property
    def implementations(self) -> set[str]:
        """The names of the registered implementations and network layers that the test calls."""
        return self.called & (IMPLEMENTATIONS | KERAS_LAYERS).keys()

    @property
    def calls_layers(self) -> bool:
        """Whether the test calls a layer of a neural network."""
        return not self.called.isdisjoint(KERAS_LAYERS)

    def names(
        self, implementations: Mapping[str, Implementation], algebra: Algebra = NUMERIC
    ) -> Names:
        """Return the constants, equations and implementations that the test's formulas can use.

        Equations see only each other. Elsewhere an implementation hides an equation of its name.
        """
        constants = {name: formula_value(value) for name, value in self.constants.items()}
        paper = with_functions(constants, self.equations, algebra)
        code = {f"{name}()": function for name, function in implementations.items()}
        aliases = dict(self.aliases)
        if equation := aliases.pop("equation", None):
            with_equation = with_functions(paper, {"equation": equation}, algebra)
            code["equation()"] = with_equation["equation()"]
        return with_functions(chain(code, paper), aliases, algebra)

    def with_slack(self, relative: float, absolute: float = 0) -> "PropertyCase":
        """Return a copy whose comparisons allow at least this relative and absolute error."""
        slack = {
            "relative": max(self.test.relative, relative),
            "absolute": max(self.test.absolute, absolute),
        }
        return self.model_copy(update={"test": self.test.model_copy(update=slack)})

    def for_kernels(self) -> "PropertyCase":
        """Return the same test for the Numba kernels, which compute in single precision."""
        eased = self.with_slack(SINGLE_PRECISION_SLACK, SINGLE_PRECISION_SLACK)
        return eased.model_copy(update={"on_kernels": True})


def _call_text(function: str, equation: Equation, **changed: str) -> str:
    """Write a call of `function` on an equation's inputs, of which some may be `changed`.

    For inputs x and y, and `y="2 * y"`, the text is `function(x, 2 * y)`.
    """
    return f"{function}({', '.join(changed.get(name, name) for name in equation.inputs)})"


class _GeneratedTest(NamedTuple):
    """A property test that follows from an equation. In its check, `result` is the equation's."""

    id: str
    says: str
    check: str
    extra_inputs: dict[str, Input]


def _test_of(equation: Equation, item: Declared) -> _GeneratedTest:
    """Write out a property that an equation declares by name, such as `increasing_in`."""
    if name := item.increasing_in or item.decreasing_in:
        trend, sign = ("increasing", ">=") if item.increasing_in else ("decreasing", "<=")
        other = f"other_{name}"
        direction, moved = (
            f"sign({other} - {name})",
            _call_text("tested", equation, **{name: other}),
        )
        check = f"{direction} * {moved} {sign} {direction} * result"
        drawn = {other: equation.inputs[name]}
        return _GeneratedTest(f"{trend}-in-{name}", f"Is {trend} in {name}.", check, drawn)
    if item.bounded:
        low, high = (bound and f"({bound.text})" for bound in item.bounded)
        check = " <= ".join(side for side in (low, "result", high) if side)
        return _GeneratedTest("bounded", f"Keeps {check}.", check, {})
    if item.symmetric_in:
        a, b = item.symmetric_in
        check = f"result == {_call_text('tested', equation, **{a: b, b: a})}"
        return _GeneratedTest(f"symmetric-in-{a}-{b}", f"Is symmetric in {a} and {b}.", check, {})
    if item.sums_to:
        total = item.sums_to.text
        return _GeneratedTest("sums-to", f"Sums to {total}.", f"sum(result) == ({total})", {})
    if item.scales_with:
        names, power = item.scales_with.inputs, item.scales_with.power
        scaled = _call_text("tested", equation, **{name: f"factor * {name}" for name in names})
        says = f"Scales with {' and '.join(names)} to the power {power:g}."
        check = f"{scaled} / factor ** {power} == result"
        drawn = {"factor": Input(range=(1e-9, 1e6))}
        return _GeneratedTest(f"scales-with-{'-'.join(names)}", says, check, drawn)
    assert item.inverse_of is not None
    name, inverse = item.inverse_of.input, item.inverse_of.formula.text
    check = f"({inverse}) == {name}"
    return _GeneratedTest(f"inverse-in-{name}", f"Is undone by {inverse}.", check, {})


def _case(spec: Spec, name: str, test: Property, aliases: dict[str, Definition]) -> PropertyCase:
    """Bundle a property with the equations and constants of the spec that it reads.

    Nothing else goes in, so that other edits of the spec leave its cached result valid.
    """
    bare = PropertyCase(id=name, test=test, aliases=aliases)
    equations, names = equations_and_names_used(spec, bare.formulas)
    values = {key: face_value(item.printed) for key, item in spec.numbers.items()}
    values |= {key: item.value for key, item in spec.assumptions.items()}
    all_equations = equation_definitions(spec)
    return bare.model_copy(
        update={
            "equations": {key: all_equations[key] for key in equations},
            "constants": {key: values[key] for key in names if key in values},
        }
    )


def equation_cases(spec: Spec, name: str, *, as_printed: bool = False) -> Iterator[PropertyCase]:
    """Yield the tests of one equation: that its implementation equals it, and its properties.

    They test the form that was meant, unless `as_printed` asks for the misprinted one.
    """
    equation = spec.equations[name]
    inputs, form = list(equation.inputs), equation.formula if as_printed else equation.intended
    tested = equation.implemented_by or form
    if equation.implemented_by and isinstance(tested.tree, ast.Name):
        tested = Formula.parse(_call_text(tested.text, equation))
    tests = [_test_of(equation, item) for item in equation.properties]
    if equation.implemented_by:
        says = f"The implementation equals {equation.where}."
        check = f"result == {_call_text('equation', equation)}"
        tests.insert(0, _GeneratedTest("implementation", says, check, {}))
    for suffix, says, check, drawn in tests:
        shared = {field: getattr(equation, field) for field in WithDrawnInputs.model_fields}
        fields = {
            "id": "generated",
            "says": says,
            "inputs": equation.inputs | drawn,
            "check": check,
        }
        test = Property.model_validate(
            shared | fields | {"let": {"result": _call_text("tested", equation)}}
        )
        aliases = {"tested": (inputs, tested)}
        if suffix == "implementation":
            aliases["equation"] = (inputs, form)
        yield _case(spec, f"{name}/{suffix}", test, aliases)


def all_cases(spec: Spec) -> list[PropertyCase]:
    """List every property test of a spec: those of its equations, then those written in full."""
    cases = [case for name in spec.equations for case in equation_cases(spec, name)]
    return cases + [_case(spec, test.id, test, {}) for test in spec.properties]
