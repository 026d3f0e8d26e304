"""Runs the properties of an interface, with the graded code in place of ours."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from hipot.checks.cases import SINGLE_PRECISION_SLACK, Case, all_cases
from hipot.checks.falsify import PassedOver, Search, falsify, fault_at, names_for
from hipot.conformance.interfaces import PIPELINE, Interface
from hipot.conformance.isolation import Code
from hipot.conformance.outcomes import PropertyOutcome
from hipot.conformance.pipeline import Problem, grade_pipeline
from hipot.conformance.snippets import formula_calls, literal_calls, program
from hipot.conformance.subject import Misbehaved, Subject
from hipot.errors import InputError, suggestion
from hipot.formula.evaluate import chain
from hipot.formula.syntax import FormulaError
from hipot.implementations import OTHER_LIBRARIES, YARDSTICKS, Implementation
from hipot.spec.loader import bundled_specs, load_spec
from hipot.trials.host import Cause

SHRINK_SECONDS = 5.0


@cache
def _bundled_cases() -> dict[str, Case]:
    specs = map(load_spec, bundled_specs().values())
    return {f"{spec.id}/{case.id}": case for spec in specs for case in all_cases(spec)}


def _applies(interface: Interface, case: Case) -> bool:
    """Agreement with another library is left out: it would be circular for that library."""
    nodes = [node for formula in case.formulas for node in ast.walk(formula.tree)]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    return (
        case.implementations == {interface.implementation}
        and case.called.isdisjoint(OTHER_LIBRARIES)
        and (not interface.kind or interface.kind in texts)
    )


def _fitted(case: Case, interface: Interface) -> Case:
    """Return the case with the sizes and the slack that the interface promises the code."""
    test = case.test.model_copy(update={"sizes": case.test.sizes | interface.sizes})
    return case.model_copy(update={"test": test}).with_slack(interface.relative)


def cases_for(interface: Interface) -> dict[str, Case]:
    """The properties that grade an interface, by their id with that of their spec."""
    cases = _bundled_cases().items()
    return {name: _fitted(case, interface) for name, case in cases if _applies(interface, case)}


def _functions(subject: Subject) -> dict[str, Implementation]:
    return YARDSTICKS | {subject.interface.implementation: subject}


def _replay(case: Case, subject: Subject, search: Search) -> Cause:
    """Try the counterexample once more, which leaves just its calls in `subject.calls`."""
    subject.calls.clear()
    with suppress(FormulaError, PassedOver):
        try:
            fault_at(case.test, chain(search.values, names_for(case, _functions(subject))))
        except Misbehaved as error:
            return error.cause
    return "crash" if search.crashed else "wrong-value"


def _search(case: Case, subject: Subject, shrink_seconds: float) -> tuple[Search, bool]:
    """Search for a counterexample, and tell whether the code passed only as single precision.

    A first, unshrunk failure tells whether it is worth shrinking, and at which slack.
    """
    functions = _functions(subject)
    first = falsify(case, functions, shrink_seconds=0)
    if not first.fault or (first.crashed and _replay(case, subject, first) == "hang"):
        return first, False
    if subject.single and not first.crashed:
        # A property has an absolute slack only where its values are of order one and may cancel.
        absolute = SINGLE_PRECISION_SLACK if case.test.absolute else 0
        eased = case.with_slack(SINGLE_PRECISION_SLACK, absolute)
        search = falsify(eased, functions, shrink_seconds=shrink_seconds)
        if search.fault or subject.single:
            return search, not search.fault
    shrunk = falsify(case, functions, shrink_seconds=shrink_seconds) if shrink_seconds else first
    return shrunk if shrunk.fault else first, False


def _outcome(name: str, case: Case, subject: Subject, shrink_seconds: float) -> PropertyOutcome:
    search, as_single = _search(case, subject, shrink_seconds)
    outcome = PropertyOutcome(
        id=name,
        where=case.test.where,
        says=case.test.says,
        examples=search.examples,
        fault=search.fault,
        smallest=search.smallest,
        allowance="single-precision" if as_single else "fraction" if subject.factor != 1 else None,
    )
    if outcome.passed:
        return outcome
    cause = _replay(case, subject, search)
    function, calls = subject.interface.implementation, subject.calls
    if cause == "changed-input":
        lines = literal_calls(calls, changed_input=True)
    else:
        lines = formula_calls(case, function, search.inputs, calls) or literal_calls(calls)
    return replace(outcome, cause=cause, snippet=program(subject.code.target, lines))


def _overridden(cases: dict[str, Case], overrides: Mapping[str, Any]) -> dict[str, Case]:
    known = {key for case in cases.values() for key in case.constants}
    for key, value in overrides.items():
        if key not in known:
            raise InputError(f'--set: these properties do not use "{key}".{suggestion(key, known)}')
        if type(value) not in (int, float):
            raise InputError(f'--set: "{key}" takes a number, not {value!r}.')
    return {
        name: case.model_copy(update={"constants": {**case.constants, **overrides}})
        for name, case in cases.items()
    }


def outcomes(
    interface: Interface,
    code: Code,
    *,
    overrides: Mapping[str, Any] | None = None,
    problem: Problem | None = None,
    shrink_seconds: float = SHRINK_SECONDS,
) -> Iterator[PropertyOutcome]:
    """One for each property, as soon as it is known. `overrides` replace assumptions."""
    # The specs come first, so that they load while the code does.
    cases = _overridden({} if interface.name == PIPELINE else cases_for(interface), overrides or {})
    subject = Subject(interface, code)
    if interface.name == PIPELINE:
        yield grade_pipeline(subject, problem or Problem(), shrink=shrink_seconds > 0)
    for name, case in cases.items():
        yield _outcome(name, case, subject, shrink_seconds)


def holds_where_it_answers(interface: Interface, code: Code, name: str) -> bool | None:
    """Search again, passing over the inputs that crash the code: one bug can hide all others."""
    subject = Subject(interface, code)

    def answered(*arguments: Any) -> Any:
        try:
            return subject(*arguments)
        except Misbehaved:
            raise PassedOver from None

    functions = YARDSTICKS | {interface.implementation: answered}
    try:
        return not falsify(cases_for(interface)[name], functions, shrink_seconds=0).fault
    except FormulaError:  # It never answers.
        return None
