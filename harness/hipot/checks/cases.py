"""Compiles a spec's equations and properties into self-contained property tests."""

import ast
from collections.abc import Iterator

from pydantic import JsonValue

from hipot.formula.syntax import Formula
from hipot.implementations import IMPLEMENTATIONS, KERAS_LAYERS
from hipot.records import Record
from hipot.spec.equations import Declared, Equation, Input, Property, WithDrawnInputs
from hipot.spec.schema import Spec
from hipot.spec.scope import definitions, equations_and_names_used, face_value

Definition = tuple[list[str], Formula]

SINGLE_PRECISION_SLACK = 1e-4
"""The least slack for code that computes in float32."""


class PropertyCase(Record):
    """A property with all that its formulas need. It can be sent to a worker as JSON."""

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
        own = [self.test.check, self.test.when, *self.test.let.values()]
        return [f for f in (*own, *(body for _, body in self.aliases.values())) if f]

    @property
    def called(self) -> set[str]:
        return {name for formula in self.formulas for name, _ in formula.calls}

    @property
    def implementations(self) -> set[str]:
        """The registered code that it puts to the test."""
        return self.called & (IMPLEMENTATIONS | KERAS_LAYERS).keys()

    @property
    def calls_layers(self) -> bool:
        """Whether it tests a layer of a network."""
        return not self.called.isdisjoint(KERAS_LAYERS)

    def with_slack(self, relative: float, absolute: float = 0) -> "PropertyCase":
        """Return the case with at least this much slack."""
        slack = {
            "relative": max(self.test.relative, relative),
            "absolute": max(self.test.absolute, absolute),
        }
        return self.model_copy(update={"test": self.test.model_copy(update=slack)})

    def for_kernels(self) -> "PropertyCase":
        """Return the same test for the Numba kernels, which compute in single precision."""
        eased = self.with_slack(SINGLE_PRECISION_SLACK, SINGLE_PRECISION_SLACK)
        return eased.model_copy(update={"on_kernels": True})


def _call(function: str, equation: Equation, **changed: str) -> str:
    return f"{function}({', '.join(changed.get(name, name) for name in equation.inputs)})"


def _declared(equation: Equation, item: Declared) -> tuple[str, str, str, dict[str, Input]]:
    """The id, wording and check of a named property, and any further inputs that it draws."""
    if name := item.increasing_in or item.decreasing_in:
        trend, sign = ("increasing", ">=") if item.increasing_in else ("decreasing", "<=")
        other = f"other_{name}"
        way, moved = f"sign({other} - {name})", _call("tested", equation, **{name: other})
        check = f"{way} * {moved} {sign} {way} * result"
        return f"{trend}-in-{name}", f"Is {trend} in {name}.", check, {other: equation.inputs[name]}
    if item.bounded:
        low, high = (bound and f"({bound.text})" for bound in item.bounded)
        check = " <= ".join(side for side in (low, "result", high) if side)
        return "bounded", f"Keeps {check}.", check, {}
    if item.symmetric_in:
        a, b = item.symmetric_in
        check = f"result == {_call('tested', equation, **{a: b, b: a})}"
        return f"symmetric-in-{a}-{b}", f"Is symmetric in {a} and {b}.", check, {}
    if item.sums_to:
        return (
            "sums-to",
            f"Sums to {item.sums_to.text}.",
            f"sum(result) == ({item.sums_to.text})",
            {},
        )
    if item.scales_with:
        names, power = item.scales_with.inputs, item.scales_with.power
        scaled = _call("tested", equation, **{name: f"factor * {name}" for name in names})
        says = f"Scales with {' and '.join(names)} to the power {power:g}."
        check = f"{scaled} / factor ** {power} == result"
        return f"scales-with-{'-'.join(names)}", says, check, {"factor": Input(range=(1e-9, 1e6))}
    assert item.inverse_of is not None
    name, inverse = item.inverse_of.input, item.inverse_of.formula.text
    return f"inverse-in-{name}", f"Is undone by {inverse}.", f"({inverse}) == {name}", {}


def _case(spec: Spec, name: str, test: Property, aliases: dict[str, Definition]) -> PropertyCase:
    """Only what the test reads goes in, so that other edits leave its cached result valid."""
    bare = PropertyCase(id=name, test=test, aliases=aliases)
    equations, names = equations_and_names_used(spec, bare.formulas)
    values = {key: face_value(item.printed) for key, item in spec.numbers.items()}
    values |= {key: item.value for key, item in spec.assumptions.items()}
    every = definitions(spec)
    return bare.model_copy(
        update={
            "equations": {key: every[key] for key in equations},
            "constants": {key: values[key] for key in names if key in values},
        }
    )


def equation_cases(spec: Spec, name: str, *, as_printed: bool = False) -> Iterator[PropertyCase]:
    """That the implementation equals the equation, and each declared property."""
    equation = spec.equations[name]
    inputs, form = list(equation.inputs), equation.formula if as_printed else equation.intended
    tested = equation.implemented_by or form
    if equation.implemented_by and isinstance(tested.tree, ast.Name):
        tested = Formula.parse(_call(tested.text, equation))
    tests = [_declared(equation, item) for item in equation.properties]
    if equation.implemented_by:
        says = f"The implementation equals {equation.where}."
        tests.insert(0, ("implementation", says, f"result == {_call('equation', equation)}", {}))
    for suffix, says, check, drawn in tests:
        shared = {field: getattr(equation, field) for field in WithDrawnInputs.model_fields}
        own = {"id": "generated", "says": says, "inputs": equation.inputs | drawn, "check": check}
        test = Property.model_validate(
            shared | own | {"let": {"result": _call("tested", equation)}}
        )
        aliases = {"tested": (inputs, tested)}
        if suffix == "implementation":
            aliases["equation"] = (inputs, form)
        yield _case(spec, f"{name}/{suffix}", test, aliases)


def all_cases(spec: Spec) -> list[PropertyCase]:
    cases = [case for name in spec.equations for case in equation_cases(spec, name)]
    return cases + [_case(spec, test.id, test, {}) for test in spec.properties]
