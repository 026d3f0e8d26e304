"""Grades a spec's property tests.

Each `PropertyCase` becomes a cached trial that searches for a counterexample. It holds if none is
found, and fails if one is. An equation that fails only as printed, and passes as it was meant, is a
misprint.
"""

from collections.abc import Collection, Sequence

from hipot.checks.cases import PropertyCase, equation_cases
from hipot.checks.falsify import PropertySearch
from hipot.reasons import CounterexampleReason, CountReason, PlainReason, Reason
from hipot.results import Graded, Verdict
from hipot.spec.schema import Spec
from hipot.trials.trial import Trial, TrialRunner

_RUN_ERROR = PlainReason(kind="run-error")


def _graded(spec: Spec, case: PropertyCase, verdict: Verdict, *reasons: Reason) -> Graded:
    """Make the record of a verdict on a property test."""
    return Graded(
        spec=spec.id,
        id=case.id,
        where=case.test.where,
        says=case.test.says,
        subject="implementation" if case.implementations else "paper",
        verdict=verdict,
        evidence="property",
        check=case.test.check.text,
        assumptions=[name for name in case.constants if name in spec.assumptions],
        reasons=reasons,
    )


def _counterexample(search: PropertySearch, *, on_kernels: bool = False) -> CounterexampleReason:
    """Return the reason that reports the failing inputs of a search, and what went wrong there."""
    assert search.fault
    return CounterexampleReason(
        kind="smallest-counterexample" if search.smallest else "counterexample",
        fault=search.fault,
        inputs=tuple((name, str(value)) for name, value in search.inputs.items()),
        on_kernels=on_kernels,
    )


def _trial(spec: Spec, case: PropertyCase) -> Trial:
    """Return the cacheable job that searches for a counterexample to one property."""
    keras = case.calls_layers and not case.on_kernels
    settings = case.model_dump(mode="json", exclude={"test": {"says"}})
    label = f"{spec.id}/{case.id}"
    return Trial(
        "hipot.checks.falsify:task", label, settings, keras=keras, cost=1 if keras else 0.05
    )


def _search_all(
    spec: Spec, runner: TrialRunner, *groups: Sequence[PropertyCase]
) -> list[dict[str, PropertySearch | None]]:
    """Search all cases for counterexamples in one batch, and return each group's results by id.

    The result is None where the trial itself failed.
    """
    outputs = runner.run([_trial(spec, case) for group in groups for case in group])
    searches = (
        PropertySearch.model_validate_json(str(output["search"])) if output else None
        for output in outputs
    )
    return [{case.id: next(searches) for case in group} for group in groups]


def _failure(
    spec: Spec, case: PropertyCase, search: PropertySearch | None, *, on_kernels: bool = False
) -> Graded | None:
    """Return the verdict of a search that found a fault or did not end, and otherwise None."""
    if search is None:
        return _graded(spec, case, "not-run", _RUN_ERROR)
    if search.fault is None:
        return None
    counterexample = _counterexample(search, on_kernels=on_kernels)
    if search.crashed:
        return _graded(spec, case, "not-run", _RUN_ERROR, counterexample)
    return _graded(spec, case, "fails", counterexample)


def _success(
    spec: Spec, case: PropertyCase, examples: int, as_printed: PropertySearch | None
) -> Graded:
    """Return the verdict where the intended form passed. The printed form may still have failed."""
    if not (as_printed and as_printed.fault):
        return _graded(spec, case, "holds", CountReason(kind="survived", count=examples))
    equation = spec.equations[case.id.partition("/")[0]]
    survived = CountReason(kind="intended-form-survived", count=examples)
    return _graded(spec, case, "misprint", survived, _counterexample(as_printed)).model_copy(
        update={
            "subject": "paper",
            "says": equation.says,
            "note": equation.note,
            "headline": equation.headline,
            "printed": equation.formula.text,
            "computed": equation.intended.text,
        }
    )


def not_run(spec: Spec, cases: Sequence[PropertyCase]) -> list[Graded]:
    """Return a `not-run` verdict for each property, as the audit profile skips them all."""
    skipped = PlainReason(kind="audit-skips-properties")
    return [_graded(spec, case, "not-run", skipped) for case in cases]


def grade_properties(
    spec: Spec, cases: Sequence[PropertyCase], runner: TrialRunner, misprinted: Collection[str]
) -> list[Graded]:
    """Run the property tests, and return a verdict for each.

    A property of a network's layers must hold on Keras and on the Numba kernels. An equation
    with an intended form is also tried as printed, unless it is already known to be `misprinted`.
    A test that crashed is `not-run`, with the inputs of the crash as its counterexample.
    """
    by_id = {case.id: case for case in cases}
    printed_cases = [
        case
        for name, equation in spec.equations.items()
        if equation.meant and name not in misprinted
        for case in equation_cases(spec, name, as_printed=True)
        if case.id in by_id and case != by_id[case.id]
    ]
    kernel_cases = [case.for_kernels() for case in cases if case.calls_layers]
    intended, on_kernels, as_printed = _search_all(spec, runner, cases, kernel_cases, printed_cases)
    verdicts = []
    for case in cases:
        search = intended[case.id]
        verdict = _failure(spec, case, search)
        if not verdict and case.id in on_kernels:
            verdict = _failure(spec, case, on_kernels[case.id], on_kernels=True)
        if not verdict:
            assert search
            verdict = _success(spec, case, search.examples, as_printed.get(case.id))
        verdicts.append(verdict)
    return verdicts
