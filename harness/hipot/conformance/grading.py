"""Runs the properties of an interface with the graded code in place of ours.

`outcomes` is the way in. It wraps the code in a `GradedFunction`, which formulas can call, and
searches each property of the bundled specs that tests our own implementation. A forecasting
pipeline has just one property, the look-ahead test of `oilpaper.lookahead`.

Each failure comes with a *snippet*: a short Python program that repeats it, and needs nothing of
hipot. Snippets are written from the calls that the `GradedFunction` recorded.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from hipot.checks.cases import SINGLE_PRECISION_SLACK, PropertyCase, all_cases
from hipot.checks.falsify import (
    NO_SHRINKING,
    PassedOver,
    PropertySearch,
    ShrinkLimit,
    falsify,
    fault_at,
)
from hipot.conformance.interfaces import PIPELINE, Arguments, Interface, Reading
from hipot.conformance.isolation import CodeUnderTest
from hipot.conformance.outcomes import PropertyOutcome
from hipot.errors import InputError, suggestion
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
    """The graded code crashed, hung, changed its input or returned something of the wrong form."""

    def __init__(self, failure: CallFailedError) -> None:
        super().__init__(f"It {failure.text}")
        self.cause = failure.cause


def _takes(signature: inspect.Signature | None, count: int) -> bool:
    """Tell whether a function accepts this many positional arguments; True if that is unknown."""
    try:
        return not signature or bool(signature.bind(*range(count)))
    except TypeError:
        return False


def _separate_order(interface: Interface, signature: inspect.Signature) -> list[int] | None:
    """Match a membership function's separate arguments to the positions in `params`, by name.

    For `f(x, mean, sigma)` and the params (sigma, c), the result is [1, 0]. It is None if the
    function takes them as one array, or if its names do not tell.
    """
    params, parameters = interface.params, list(signature.parameters.values())[1:]
    if not (params and len(parameters) >= len(params) and _takes(signature, 1 + len(params))):
        return None
    if _takes(signature, 2) and parameters[0].default is parameters[0].empty:
        return None  # The second argument is all of `params`, and the rest are options.
    if interface.kind in ("trimf", "trapmf"):
        return list(range(len(params)))
    # Libraries disagree on the order of centres and widths. The names must tell, or it is a guess.
    centres = [index for index, name in enumerate(params) if name.startswith("c")]
    others = [index for index in range(len(params)) if index not in centres]
    initials = {"s", "w", *(params[index][0] for index in others)}
    order = []
    for parameter in parameters[: len(params)]:
        initial = parameter.name[0].lower()
        candidates = centres if initial in "cm" else others if initial in initials else []
        if not candidates:
            return None
        order.append(candidates.pop(0))
    return order


def _in_single_precision(value: Reading) -> bool:
    """Tell whether every number in a result is exactly a float32."""
    if isinstance(value, tuple):
        return all(map(_in_single_precision, value))
    with np.errstate(over="ignore"):
        return np.array_equal(value, np.float32(value), equal_nan=True)


@dataclass
class GradedFunction:
    """The graded code, wrapped so that formulas can call it in place of our implementation."""

    interface: Interface
    code: CodeUnderTest
    calls: list[Call] = field(default_factory=list)
    """The calls that it passed on, from which a snippet is written."""
    single_precision: bool = True
    """Whether every number returned so far fits a float32 exactly."""
    factor: float = 1
    """100 if the code returns a fraction where formulas expect a percentage."""

    def __post_init__(self) -> None:
        """Check that the code takes the interface's arguments, and learn any unit of its result."""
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

    def __call__(self, *given: object) -> Any:
        """Call the code with a formula's arguments and record the call, or raise `Misbehaved`."""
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
        self.single_precision = self.single_precision and _in_single_precision(result)
        return result if self.factor == 1 else self.factor * np.asarray(result)


_WIDTH = 92
_LONG = 100
_NUMPY = {"steps": "np.arange", "sin": "np.sin", "cos": "np.cos", "pi": "np.pi"}


def _assignment(name: str, value: ArrayLike) -> str:
    """Write the Python statement that assigns a number or an array, with every digit kept."""
    text = repr(np.asarray(value).tolist())
    if not np.ndim(value):
        return f"{name} = {text}"
    text = re.sub(r"\b(nan|inf)\b", r"np.\1", text)
    line = f"{name} = np.array({text})"
    return textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def _program(target: CodeLocation, lines: Iterable[str]) -> str:
    """Write a snippet: the imports of NumPy and of the graded code as `F`, and then these lines."""
    head = ["import numpy as np"]
    if target.folder not in (None, Path()):
        head.append(f"import sys; sys.path.insert(0, {str(target.folder)!r})")
    if all(map(str.isidentifier, (*target.module.split("."), target.attribute))):
        head.append(f"from {target.module} import {target.attribute} as F")
    else:
        head.append("from importlib import import_module")
        head.append(f"F = import_module({target.module!r}).{target.attribute}")
    return "\n".join([*head, *lines]) + "\n"


def _literal_calls(calls: Sequence[Call], *, changed_input: bool = False) -> list[str]:
    """Write the lines of a snippet that repeat these calls, assigning arguments as they change.

    With `changed_input` it repeats only the last call, and prints the arguments afterwards.
    """
    lines: list[str] = []
    assigned: dict[str, str] = {}
    for call in calls[-1:] if changed_input else calls:
        written = {name: _assignment(name, value) for name, value in call.items()}
        if fresh := [line for name, line in written.items() if assigned.get(name) != line]:
            lines += [*fresh, f"print(F({', '.join(call)}))"]
        assigned = written
    return lines + ([f'print("afterwards:", {", ".join(assigned)})'] if changed_input else [])


def _leak_calls(calls: Sequence[Call], leak: LookAhead, start: int) -> list[str]:
    """Write snippet lines for two pipeline calls that share a past but forecast differently."""
    tried, cut = [call["series"] for call in calls], leak.cut
    series = max(tried, key=lambda values: np.isnan(values).sum()) if leak.planted_gap else tried[0]
    changed = next(
        values
        for values in tried
        if np.array_equal(values[:cut], series[:cut], equal_nan=True) and values[cut] != series[cut]
    )
    return [
        _assignment("series", series),
        _assignment("future", changed[cut:]),
        f"changed = np.concatenate([series[:{cut}], future])",
        f"# Both are forecasts of sample {leak.position}, from the same past:",
        *(
            f"np.random.seed(0); print(np.squeeze([*F({name}, {start})])[{leak.position - start}])"
            for name in ("series", "changed")
        ),
    ]


def _formula_calls(
    case: PropertyCase, function: str, inputs: Mapping[str, Any], calls: Sequence[Call]
) -> list[str] | None:
    """Write snippet lines that build long arguments by the property's formulas, not as literals.

    Returns None if all arguments are short, or if the formulas need more than a little NumPy.
    """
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
    return [*(_assignment(name, inputs[name]) for name in inputs if name in needed), *spelled]


# Enough history for a window of 512 and a fit, and few forecasts, each of which may be slow.
_SAMPLES, _FORECASTS = 1100, 100
_SHORTER, _FEWER_FORECASTS = (16, 32, 64, 128, 256, 640), 8


def _simulated_series(samples: int) -> FloatArray:
    """Simulate an hourly oil temperature: a daily cycle on a drifting level, with noise."""
    random = np.random.default_rng(0)
    drift = 0.2 * random.standard_normal(samples).cumsum()
    day = 4 * np.sin(2 * np.pi * np.arange(samples) / 24)
    return np.asarray(np.round(40 + day + drift + 0.3 * random.standard_normal(samples), 2))


@dataclass(frozen=True)
class PipelineProblem:
    """The series that a pipeline is asked to forecast, and how many steps ahead."""

    series: FloatArray | None = None
    """The user's own series. Without it, one is simulated."""
    horizon: int = 1

    def last(self, samples: int) -> FloatArray:
        """Return this many samples: the end of the user's series, or else a simulated one."""
        return _simulated_series(samples) if self.series is None else self.series[-samples:]


def read_series(path: Path, options: "ReadOptions") -> FloatArray:
    """Read the series to forecast from a user's table, without the blanks at its two ends."""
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
    """Record the result of the look-ahead test, with a snippet if there are lines for one."""
    return PropertyOutcome(
        id="no-look-ahead",
        says="A forecast stays the same when the value that it forecasts, or any later, changes.",
        examples=len(subject.calls),
        fault=fault,
        cause=cause,
        snippet=_program(subject.code.target, snippet_lines) if snippet_lines else "",
    )


def _test_look_ahead(
    subject: GradedFunction, problem: PipelineProblem, samples: int, forecasts: int
) -> PropertyOutcome:
    """Run the look-ahead test on a series of so many samples, of which the last are forecast."""
    subject.calls.clear()
    start = samples - forecasts - problem.horizon + 1
    changes: list[Misbehaved] = []

    def pipeline(series: FloatArray, start: int) -> Any:
        """Call the graded pipeline, and note it if the call changes the series in place."""
        try:
            # Two decimals keep the snippet short.
            return subject(np.round(series, 2) if problem.series is None else series, start)
        except Misbehaved as error:
            # The test lets a pipeline refuse a gap, but filling one in place is no refusal.
            if error.cause == "changed-input":
                changes.append(error)
            raise

    try:
        result = look_ahead(pipeline, problem.last(samples), start, horizon=problem.horizon)
        if changes:
            raise changes[0]
    except ValueError as error:
        cause = error.cause if isinstance(error, Misbehaved) else "wrong-form"
        lines = _literal_calls(subject.calls[-1:], changed_input=cause == "changed-input")
        return _pipeline_outcome(subject, NotComputed(error=str(error)), cause, lines)
    if result.leaks:
        return _pipeline_outcome(
            subject, result, "look-ahead", _leak_calls(subject.calls, result, start)
        )
    return _pipeline_outcome(subject, None if result.conclusive else result)


def _grade_pipeline(
    subject: GradedFunction, problem: PipelineProblem, *, shrink: bool
) -> PropertyOutcome:
    """Test whether a forecasting pipeline reads the future, on the full series.

    With `shrink`, a failure is then shown on the shortest series that repeats it.
    """
    steps = problem.horizon - 1
    full = _SAMPLES + 3 * steps if problem.series is None else problem.series.size
    if full <= 2 * steps + _FEWER_FORECASTS:
        raise InputError(f"{full} values are too few for --horizon {problem.horizon}.")
    outcome = _test_look_ahead(subject, problem, full, min(_FORECASTS, full // 4))
    if outcome.cause in (None, "hang") or not shrink:
        return outcome
    for samples in (size + steps for size in _SHORTER if size + steps < full):
        shorter = _test_look_ahead(subject, problem, samples, _FEWER_FORECASTS)
        if shorter.cause == "hang":
            return outcome
        # A series may be too short for the pipeline, which is then another crash.
        alike = outcome.cause != "crash" or shorter.fault == outcome.fault
        if shorter.cause == outcome.cause and alike:
            return replace(shorter, smallest=True)
    return replace(outcome, smallest=True)


_SHRINKING = ShrinkLimit(tries=1000, seconds=30)


@cache
def _bundled_cases() -> dict[str, PropertyCase]:
    """Load every property test of the bundled specs, under the key `spec id/property id`."""
    specs = map(load_spec, bundled_specs().values())
    return {f"{spec.id}/{case.id}": case for spec in specs for case in all_cases(spec)}


def _applies(interface: Interface, case: PropertyCase) -> bool:
    """Tell whether a property tests this interface's implementation, and no other code.

    Agreement with another library is left out: it would be circular for that library.
    """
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
    """Return the bundled properties that grade an interface, by `spec id/property id`."""
    cases = _bundled_cases().items()
    return {name: _fitted(case, interface) for name, case in cases if _applies(interface, case)}


def _functions(subject: GradedFunction) -> dict[str, Implementation]:
    """Return the functions that properties may call: our yardsticks, and the graded code."""
    return YARDSTICKS | {subject.interface.implementation: subject}


def _replay(case: PropertyCase, subject: GradedFunction, search: PropertySearch) -> FailureCause:
    """Run a counterexample again, and return the kind of failure, such as "wrong-value".

    Afterwards `subject.calls` holds just the calls for that input.
    """
    subject.calls.clear()
    with suppress(FormulaError, PassedOver):
        try:
            fault_at(case, search.values, case.names(_functions(subject)))
        except Misbehaved as error:
            return error.cause
    return "crash" if search.crashed else "wrong-value"


def _search(case: PropertyCase, subject: GradedFunction) -> tuple[PropertyCase, PropertySearch]:
    """Search for a counterexample without shrinking it, and so decide whether the code passes.

    Code that fails, and returns only float32, gets a second search with more slack. The case that
    is returned has the slack under which the search was made.
    """
    functions = _functions(subject)
    strict = falsify(case, functions, shrinking=NO_SHRINKING)
    if strict.fault and not strict.crashed and subject.single_precision:
        # A property has an absolute slack only where its values are of order one and may cancel.
        absolute = SINGLE_PRECISION_SLACK if case.test.absolute else 0
        eased = case.with_slack(SINGLE_PRECISION_SLACK, absolute)
        search = falsify(eased, functions, shrinking=NO_SHRINKING)
        if search.fault or subject.single_precision:
            return eased, search
    return case, strict


def _shrunk(case: PropertyCase, subject: GradedFunction, search: PropertySearch) -> PropertySearch:
    """Repeat a failed search to make its counterexample simpler, unless the code hangs on it."""
    if search.crashed and _replay(case, subject, search) == "hang":
        return search
    shrunk = falsify(case, _functions(subject), shrinking=_SHRINKING)
    return shrunk if shrunk.fault else search


def _outcome(
    name: str, case: PropertyCase, subject: GradedFunction, *, shrink: bool
) -> PropertyOutcome:
    """Grade the code on one property. A failure gets its cause, and a snippet that repeats it."""
    searched, search = _search(case, subject)
    outcome = PropertyOutcome(
        id=name,
        where=case.test.where,
        says=case.test.says,
        examples=search.examples,
        allowance="fraction" if subject.factor != 1 else None,
    )
    if not search.fault:
        return outcome if searched is case else replace(outcome, allowance="single-precision")
    # What shrinking sees of the code's precision must not bear on the properties that follow.
    subject = copy(subject)
    if shrink:
        search = _shrunk(searched, subject, search)
    cause = _replay(case, subject, search)
    function, calls = subject.interface.implementation, subject.calls
    if cause == "changed-input":
        lines = _literal_calls(calls, changed_input=True)
    else:
        lines = _formula_calls(case, function, search.inputs, calls) or _literal_calls(calls)
    return replace(
        outcome,
        fault=search.fault,
        smallest=search.smallest,
        cause=cause,
        snippet=_program(subject.code.target, lines),
    )


def _overridden(
    cases: dict[str, PropertyCase], overrides: Mapping[str, object]
) -> dict[str, PropertyCase]:
    """Return the cases with some constants replaced. Raises `InputError` for a bad `--set`."""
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
    overrides: Mapping[str, object] | None = None,
    problem: PipelineProblem | None = None,
    shrink: bool = True,
) -> Iterator[PropertyOutcome]:
    """Grade the code on each property of an interface, and yield each outcome once it is known.

    Args:
        interface: The contract that the code should meet.
        code: The function to be graded.
        overrides: New values for the assumptions that the properties read.
        problem: The series and horizon, for a forecasting pipeline.
        shrink: Whether to simplify failing inputs. It never changes which properties hold.
    """
    # The specs come first, so that they load while the code does.
    cases = _overridden({} if interface.name == PIPELINE else cases_for(interface), overrides or {})
    subject = GradedFunction(interface, code)
    if interface.name == PIPELINE:
        yield _grade_pipeline(subject, problem or PipelineProblem(), shrink=shrink)
    for name, case in cases.items():
        yield _outcome(name, case, subject, shrink=shrink)


def holds_where_it_answers(interface: Interface, code: CodeUnderTest, name: str) -> bool | None:
    """Tell whether a property holds on those inputs that do not crash the code; None if all do.

    One crash would otherwise hide every other fault.
    """
    subject = GradedFunction(interface, code)

    def answered(*arguments: object) -> object:
        """Call the graded code, and have the search pass over any input on which it misbehaves."""
        try:
            return subject(*arguments)
        except Misbehaved:
            raise PassedOver from None

    functions = YARDSTICKS | {interface.implementation: answered}
    try:
        return not falsify(cases_for(interface)[name], functions, shrinking=NO_SHRINKING).fault
    except FormulaError:  # It never answers.
        return None
