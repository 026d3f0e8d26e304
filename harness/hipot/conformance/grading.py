"""Fits the graded code to an interface, so that formulas can call it.

Writes a failing input as Python that calls the graded code, and needs nothing of hipot.

The look-ahead test, as the one property of a forecasting pipeline.

Runs the properties of an interface, with the graded code in place of ours.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hipot.checks.cases import SINGLE_PRECISION_SLACK, PropertyCase, all_cases
from hipot.checks.falsify import PassedOver, PropertySearch, falsify, fault_at, names_for
from hipot.conformance.interfaces import PIPELINE, Arguments, Interface
from hipot.conformance.isolation import CodeUnderTest
from hipot.conformance.outcomes import PropertyOutcome
from hipot.errors import InputError, suggestion
from hipot.formula.evaluate import chain
from hipot.formula.syntax import Formula, FormulaError
from hipot.implementations import OTHER_LIBRARIES, YARDSTICKS, Implementation
from hipot.reasons import NotComputed
from hipot.spec.loader import bundled_specs, load_spec
from hipot.trials.host import CallFailedError, CodeLocation, FailureCause
from oilpaper.arrays import FloatArray
from oilpaper.lookahead import LookAhead, look_ahead

if TYPE_CHECKING:
    from hipot.tables import ReadOptions


Call = dict[str, Any]
"""Arguments by name, in the order in which they were passed."""


class Misbehaved(FormulaError):
    """A call gave no usable result."""

    def __init__(self, failure: CallFailedError) -> None:
        super().__init__(f"It {failure.text}")
        self.cause = failure.cause


def _takes(signature: inspect.Signature | None, count: int) -> bool:
    try:
        return not signature or bool(signature.bind(*range(count)))
    except TypeError:
        return False


def _separate_order(interface: Interface, signature: inspect.Signature) -> list[int] | None:
    """Which of `params` each separate argument is, if the code takes them so."""
    params, given = interface.params, list(signature.parameters.values())[1:]
    if not (params and len(given) >= len(params) and _takes(signature, 1 + len(params))):
        return None
    if _takes(signature, 2) and given[0].default is given[0].empty:
        return None  # The second argument is all of `params`, and the rest are options.
    if interface.kind in ("trimf", "trapmf"):
        return list(range(len(params)))
    # Libraries disagree on the order of centres and widths. The names must tell, or it is a guess.
    centres = [index for index, name in enumerate(params) if name.startswith("c")]
    others = [index for index in range(len(params)) if index not in centres]
    initials = {"s", "w", *(params[index][0] for index in others)}
    order = []
    for parameter in given[: len(params)]:
        initial = parameter.name[0].lower()
        left = centres if initial in "cm" else others if initial in initials else []
        if not left:
            return None
        order.append(left.pop(0))
    return order


def _in_single_precision(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_in_single_precision, value))
    with np.errstate(over="ignore"):
        return np.array_equal(value, np.float32(value), equal_nan=True)


@dataclass
class GradedFunction:
    """Stands in for a registered implementation, and keeps the calls that it passed on."""

    interface: Interface
    code: CodeUnderTest
    calls: list[Call] = field(default_factory=list)
    single: bool = True
    """Every number returned so far fits a float32 exactly."""
    factor: float = 1

    def __post_init__(self) -> None:
        interface, signature = self.interface, self.code.signature()
        self._names = interface.parameters.split(", ")
        self._order = _separate_order(interface, signature) if signature else None
        if not (self._order or _takes(signature, len(self._names))):
            raise InputError(
                f"{self.code.target} takes {signature}, but {interface.name} calls "
                f"{interface.signature}, which returns {interface.returns}. "
                "Grade a small function that adapts it."
            )
        if interface.percent_or_fraction:
            half = self.code.call([np.array([2.0]), np.array([3.0])])
            self.factor = 100 if isinstance(half, np.ndarray) and np.allclose(half, 0.5) else 1

    def __call__(self, *given: Any) -> Any:
        arguments: Arguments = self.interface.prepare(given)
        call = dict(zip(self._names, arguments, strict=True))
        if self._order:
            params = call.pop("params")
            call |= {self.interface.params[index]: params[index] for index in self._order}
        self.calls.append(call)
        answer = self.code.call(list(call.values()))
        if isinstance(answer, CallFailedError):
            raise Misbehaved(answer)
        try:
            result = self.interface.read(answer, arguments)
        except ValueError as error:
            raise Misbehaved(CallFailedError("wrong-form", f"returned {error}")) from None
        self.single = self.single and _in_single_precision(result)
        return result if self.factor == 1 else self.factor * result


_WIDTH = 92
_LONG = 100
_NUMPY = {"steps": "np.arange", "sin": "np.sin", "cos": "np.cos", "pi": "np.pi"}


def assignment(name: str, value: Any) -> str:
    """Every digit is kept, so the snippet passes exactly what was tested."""
    text = repr(np.asarray(value).tolist())
    if not np.ndim(value):
        return f"{name} = {text}"
    text = re.sub(r"\b(nan|inf)\b", r"np.\1", text)
    line = f"{name} = np.array({text})"
    return textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def program(target: CodeLocation, lines: Iterable[str]) -> str:
    """`lines` after the imports that they need. They call the code as `F`."""
    head = ["import numpy as np"]
    if target.folder not in (None, Path()):
        head.append(f"import sys; sys.path.insert(0, {str(target.folder)!r})")
    if all(map(str.isidentifier, (*target.module.split("."), target.attribute))):
        head.append(f"from {target.module} import {target.attribute} as F")
    else:
        head.append("from importlib import import_module")
        head.append(f"F = import_module({target.module!r}).{target.attribute}")
    return "\n".join([*head, *lines]) + "\n"


def literal_calls(calls: Sequence[Call], *, changed_input: bool = False) -> list[str]:
    """Each distinct call, after assigning those arguments that differ from the last call's."""
    lines: list[str] = []
    assigned: dict[str, str] = {}
    for call in calls[-1:] if changed_input else calls:
        written = {name: assignment(name, value) for name, value in call.items()}
        if fresh := [line for name, line in written.items() if assigned.get(name) != line]:
            lines += [*fresh, f"print(F({', '.join(call)}))"]
        assigned = written
    return lines + ([f'print("afterwards:", {", ".join(assigned)})'] if changed_input else [])


def leak_calls(calls: Sequence[Call], leak: LookAhead, start: int) -> list[str]:
    """Return two calls of a pipeline that share their past, and yet give different forecasts."""
    tried, cut = [call["series"] for call in calls], leak.cut
    series = max(tried, key=lambda values: np.isnan(values).sum()) if leak.planted_gap else tried[0]
    changed = next(
        values
        for values in tried
        if np.array_equal(values[:cut], series[:cut], equal_nan=True) and values[cut] != series[cut]
    )
    return [
        assignment("series", series),
        assignment("future", changed[cut:]),
        f"changed = np.concatenate([series[:{cut}], future])",
        f"# Both are forecasts of sample {leak.position}, from the same past:",
        *(
            f"np.random.seed(0); print(np.squeeze([*F({name}, {start})])[{leak.position - start}])"
            for name in ("series", "changed")
        ),
    ]


def formula_calls(
    case: PropertyCase, function: str, inputs: Mapping[str, Any], calls: Sequence[Call]
) -> list[str] | None:
    """The same calls, where a formula builds a long argument from a few drawn numbers."""
    if case.aliases or all(np.size(value) < _LONG for call in calls for value in call.values()):
        return None
    arguments = [
        Formula.of(ast.List(node.args))
        for formula in (*case.test.let.values(), case.test.check)
        for node in ast.walk(formula.tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == function
    ]
    needed, lets = {name for formula in arguments for name in formula.names}, {}
    for name, formula in reversed(case.test.let.items()):
        if name in needed:
            needed |= set(formula.names)
            lets[name] = formula
    called = {name for formula in (*arguments, *lets.values()) for name, _ in formula.calls}
    if not (called | needed) <= {*_NUMPY, *inputs, *lets}:
        return None
    lines = [f"{name} = {formula.text}" for name, formula in reversed(lets.items())]
    lines += [f"print(F({formula.text[1:-1]}))" for formula in arguments]
    spelled = [re.sub(r"\w+", lambda word: _NUMPY.get(word[0], word[0]), line) for line in lines]
    return [*(assignment(name, inputs[name]) for name in inputs if name in needed), *spelled]


# Enough history for a window of 512 and a fit, and few forecasts, each of which may be slow.
_SAMPLES, _FORECASTS = 1100, 100
_SHORTER, _FEWER_FORECASTS = (16, 32, 64, 128, 256, 640), 8


def _series(samples: int) -> FloatArray:
    """Like hourly oil temperature: a daily cycle on a drifting level."""
    random = np.random.default_rng(0)
    drift = 0.2 * random.standard_normal(samples).cumsum()
    day = 4 * np.sin(2 * np.pi * np.arange(samples) / 24)
    return np.asarray(np.round(40 + day + drift + 0.3 * random.standard_normal(samples), 2))


@dataclass(frozen=True)
class PipelineProblem:
    """What a pipeline is asked to forecast."""

    series: FloatArray | None = None
    """The user's own. Without it, one is simulated."""
    horizon: int = 1

    def last(self, samples: int) -> FloatArray:
        return _series(samples) if self.series is None else self.series[-samples:]


def read_series(path: Path, options: "ReadOptions") -> FloatArray:
    from hipot.tables import Column, read_table

    names = ("oil temperature", "top oil temperature", "OT", "value", "target", "y")
    series = read_table(path, [Column("series", names)], options).numbers["series"]
    known = np.flatnonzero(~np.isnan(series))
    if known.size < _SHORTER[0]:
        raise InputError(f"{path} has {known.size} values. The test needs {_SHORTER[0]} or more.")
    return series[known[0] : known[-1] + 1]


def _pipeline_outcome(
    subject: GradedFunction,
    fault: NotComputed | LookAhead | None = None,
    cause: FailureCause | None = None,
    snippet_lines: list[str] | None = None,
) -> PropertyOutcome:
    return PropertyOutcome(
        id="no-look-ahead",
        says="A forecast stays the same when the value that it forecasts, or any later, changes.",
        examples=len(subject.calls),
        fault=fault,
        cause=cause,
        snippet=program(subject.code.target, snippet_lines) if snippet_lines else "",
    )


def _tested(
    subject: GradedFunction, problem: PipelineProblem, samples: int, forecasts: int
) -> PropertyOutcome:
    subject.calls.clear()
    start = samples - forecasts - problem.horizon + 1
    changes: list[Misbehaved] = []

    def pipeline(series: FloatArray, start: int) -> Any:
        try:
            # Two decimals keep the snippet short.
            return subject(np.round(series, 2) if problem.series is None else series, start)
        except Misbehaved as error:
            # The test lets a pipeline refuse a gap, but filling one in place is no refusal.
            if error.cause == "changed-input":
                changes.append(error)
            raise

    try:
        found = look_ahead(pipeline, problem.last(samples), start, horizon=problem.horizon)
        if changes:
            raise changes[0]
    except ValueError as error:
        cause = error.cause if isinstance(error, Misbehaved) else "wrong-form"
        lines = literal_calls(subject.calls[-1:], changed_input=cause == "changed-input")
        return _pipeline_outcome(subject, NotComputed(error=str(error)), cause, lines)
    if found.leaks:
        return _pipeline_outcome(
            subject, found, "look-ahead", leak_calls(subject.calls, found, start)
        )
    return _pipeline_outcome(subject, None if found.conclusive else found)


def grade_pipeline(
    subject: GradedFunction, problem: PipelineProblem, *, shrink: bool
) -> PropertyOutcome:
    """The verdict is that of the full series. Shorter ones only serve to show a failure."""
    steps = problem.horizon - 1
    full = _SAMPLES + 3 * steps if problem.series is None else problem.series.size
    if full <= 2 * steps + _FEWER_FORECASTS:
        raise InputError(f"{full} values are too few for --horizon {problem.horizon}.")
    outcome = _tested(subject, problem, full, min(_FORECASTS, full // 4))
    if outcome.cause in (None, "hang") or not shrink:
        return outcome
    for samples in (size + steps for size in _SHORTER if size + steps < full):
        shorter = _tested(subject, problem, samples, _FEWER_FORECASTS)
        if shorter.cause == "hang":
            return outcome
        # A series may be too short for the pipeline, which is then another crash.
        alike = outcome.cause != "crash" or shorter.fault == outcome.fault
        if shorter.cause == outcome.cause and alike:
            return replace(shorter, smallest=True)
    return replace(outcome, smallest=True)


SHRINK_SECONDS = 5.0


@cache
def _bundled_cases() -> dict[str, PropertyCase]:
    specs = map(load_spec, bundled_specs().values())
    return {f"{spec.id}/{case.id}": case for spec in specs for case in all_cases(spec)}


def _applies(interface: Interface, case: PropertyCase) -> bool:
    """Agreement with another library is left out: it would be circular for that library."""
    nodes = [node for formula in case.formulas for node in ast.walk(formula.tree)]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    return (
        case.implementations == {interface.implementation}
        and case.called.isdisjoint(OTHER_LIBRARIES)
        and (not interface.kind or interface.kind in texts)
    )


def _fitted(case: PropertyCase, interface: Interface) -> PropertyCase:
    """Return the case with the sizes and the slack that the interface promises the code."""
    test = case.test.model_copy(update={"sizes": case.test.sizes | interface.sizes})
    return case.model_copy(update={"test": test}).with_slack(interface.relative)


def cases_for(interface: Interface) -> dict[str, PropertyCase]:
    """The properties that grade an interface, by their id with that of their spec."""
    cases = _bundled_cases().items()
    return {name: _fitted(case, interface) for name, case in cases if _applies(interface, case)}


def _functions(subject: GradedFunction) -> dict[str, Implementation]:
    return YARDSTICKS | {subject.interface.implementation: subject}


def _replay(case: PropertyCase, subject: GradedFunction, search: PropertySearch) -> FailureCause:
    """Try the counterexample once more, which leaves just its calls in `subject.calls`."""
    subject.calls.clear()
    with suppress(FormulaError, PassedOver):
        try:
            fault_at(case.test, chain(search.values, names_for(case, _functions(subject))))
        except Misbehaved as error:
            return error.cause
    return "crash" if search.crashed else "wrong-value"


def _search(
    case: PropertyCase, subject: GradedFunction, shrink_seconds: float
) -> tuple[PropertySearch, bool]:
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


def _outcome(
    name: str, case: PropertyCase, subject: GradedFunction, shrink_seconds: float
) -> PropertyOutcome:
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


def _overridden(
    cases: dict[str, PropertyCase], overrides: Mapping[str, Any]
) -> dict[str, PropertyCase]:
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
    code: CodeUnderTest,
    *,
    overrides: Mapping[str, Any] | None = None,
    problem: PipelineProblem | None = None,
    shrink_seconds: float = SHRINK_SECONDS,
) -> Iterator[PropertyOutcome]:
    """One for each property, as soon as it is known. `overrides` replace assumptions."""
    # The specs come first, so that they load while the code does.
    cases = _overridden({} if interface.name == PIPELINE else cases_for(interface), overrides or {})
    subject = GradedFunction(interface, code)
    if interface.name == PIPELINE:
        yield grade_pipeline(subject, problem or PipelineProblem(), shrink=shrink_seconds > 0)
    for name, case in cases.items():
        yield _outcome(name, case, subject, shrink_seconds)


def holds_where_it_answers(interface: Interface, code: CodeUnderTest, name: str) -> bool | None:
    """Search again, passing over the inputs that crash the code: one bug can hide all others."""
    subject = GradedFunction(interface, code)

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
