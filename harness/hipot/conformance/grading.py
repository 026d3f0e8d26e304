"""Runs the properties of an interface, with the graded code in place of ours."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import computed_field

from hipot.checks.cases import Case, all_cases
from hipot.checks.falsify import PassedOver, Search, falsify, names_for, violation
from hipot.conformance.interfaces import PIPELINE, Interface
from hipot.conformance.isolation import Code
from hipot.conformance.pipeline import Problem, grade_pipeline
from hipot.conformance.snippets import formula_calls, literal_calls, program
from hipot.conformance.subject import Misbehaved, Outcome, Subject
from hipot.errors import InputError, Status, suggestion
from hipot.formula.evaluate import chain
from hipot.formula.syntax import FormulaError
from hipot.implementations import OTHER_LIBRARIES, YARDSTICKS, Implementation
from hipot.records import Record
from hipot.spec.loader import bundled_specs, load_spec
from hipot.trials.host import Cause

SHRINK_SECONDS = 5.0
SINGLE_PRECISION_SLACK = 1e-4


class Grade(Record):
    """The result of `hipot grade INTERFACE`."""

    format: int = 1
    interface: str
    target: str
    overrides: dict[str, float] = {}
    properties: list[Outcome]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(outcome.passed for outcome in self.properties)

    @property
    def status(self) -> Status:
        if any(outcome.cause for outcome in self.properties):
            return Status.FAILED
        return Status.DONE if self.passed else Status.UNDECIDED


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


def _changed(case: Case, **fields: Any) -> Case:
    return case.model_copy(update={"test": case.test.model_copy(update=fields)})


def _with_slack(case: Case, relative: float, absolute: float = 0) -> Case:
    """A property has an absolute slack only where its values are of order one and may cancel."""
    test = case.test
    slack = {
        "relative": max(test.relative, relative),
        "absolute": test.absolute and max(test.absolute, absolute),
    }
    return _changed(case, **slack)


def cases_for(interface: Interface) -> dict[str, Case]:
    """The properties that grade an interface, by their id with that of their spec."""
    return {
        name: _changed(
            _with_slack(case, interface.relative), sizes=case.test.sizes | interface.sizes
        )
        for name, case in _bundled_cases().items()
        if _applies(interface, case)
    }


def _functions(subject: Subject) -> dict[str, Implementation]:
    return YARDSTICKS | {subject.interface.implementation: subject}


def _replay(case: Case, subject: Subject, search: Search) -> Cause:
    """Try the counterexample once more, which leaves just its calls in `subject.calls`."""
    subject.calls.clear()
    with suppress(FormulaError):
        try:
            violation(case.test, chain(search.values, names_for(case, _functions(subject))))
        except Misbehaved as error:
            return error.cause
    return "crash" if search.crashed else "wrong-value"


def _search(case: Case, subject: Subject, shrink_seconds: float) -> tuple[Search, str]:
    """A first, unshrunk failure tells whether it is worth shrinking, and at which slack."""
    functions = _functions(subject)
    first = falsify(case, functions, shrink_seconds=0)
    if not first.problem or (first.crashed and _replay(case, subject, first) == "hang"):
        return first, ""
    if subject.single and not first.crashed:
        eased = _with_slack(case, SINGLE_PRECISION_SLACK, SINGLE_PRECISION_SLACK)
        search = falsify(eased, functions, shrink_seconds=shrink_seconds)
        if search.problem:
            return search, ""
        if subject.single:
            return search, f"It returns single precision, so the slack is {SINGLE_PRECISION_SLACK}."
    shrunk = falsify(case, functions, shrink_seconds=shrink_seconds) if shrink_seconds else first
    return shrunk if shrunk.problem else first, ""


def _outcome(name: str, case: Case, subject: Subject, shrink_seconds: float) -> Outcome:
    search, note = _search(case, subject, shrink_seconds)
    failure: dict[str, Any] = {}
    if search.problem:
        cause = _replay(case, subject, search)
        function, calls = subject.interface.implementation, subject.calls
        if cause == "changed-input":
            lines = literal_calls(calls, changed_input=True)
        else:
            lines = formula_calls(case, function, search.inputs, calls) or literal_calls(calls)
        snippet = program(subject.code.target, lines)
        failure = {"cause": cause, "problem": search.problem, "snippet": snippet}
    return Outcome(
        id=name,
        where=case.test.where,
        says=case.test.says,
        passed=not failure,
        examples=search.examples,
        smallest=search.smallest,
        note=note or ("Its result is read as a fraction." if subject.factor != 1 else ""),
        **failure,
    )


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
) -> Iterator[Outcome]:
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
        return not falsify(cases_for(interface)[name], functions, shrink_seconds=0).problem
    except FormulaError:  # It never answers.
        return None
