"""Verdicts from property tests, which run as cached trials."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from hipot.checks.cases import Case, equation_cases
from hipot.implementations import KERAS_LAYERS
from hipot.results import Graded, Verdict
from hipot.spec.schema import Spec
from hipot.trials.trial import Runner, Trial

_LONGEST_INPUT = 400


def _graded(spec: Spec, case: Case, verdict: Verdict, **fields: Any) -> Graded:
    defaults = {
        "says": case.test.says,
        "subject": "implementation" if case.implementations else "paper",
    }
    return Graded(
        spec=spec.id,
        id=case.id,
        where=case.test.where,
        verdict=verdict,
        evidence="property",
        check=case.test.check.text,
        assumptions=[name for name in case.constants if name in spec.assumptions],
        **defaults | fields,
    )


def _counterexample(search: dict[str, Any]) -> str:
    inputs = ", ".join(f"{name} = {value}" for name, value in search["inputs"].items())
    if len(inputs) > _LONGEST_INPUT:
        inputs = inputs[:_LONGEST_INPUT] + "..."
    found = "Smallest counterexample" if search["smallest"] else "Counterexample"
    return f"{search['problem']}. {found}: {inputs}."


def _trial(spec: Spec, case: Case) -> Trial:
    keras = not case.implementations.isdisjoint(KERAS_LAYERS)
    settings = case.model_dump(mode="json", exclude={"test": {"says"}})
    label = f"{spec.id}/{case.id}"
    return Trial(
        "hipot.checks.falsify:task", label, settings, keras=keras, cost=1 if keras else 0.05
    )


def not_run(spec: Spec, cases: Sequence[Case]) -> list[Graded]:
    detail = "Property tests run in the quick and paper profiles."
    return [_graded(spec, case, "not-run", detail=detail) for case in cases]


def grade_properties(
    spec: Spec,
    cases: Sequence[Case],
    runner: Runner,
    misprinted: Collection[str],
    errors: list[str],
) -> Iterator[Graded]:
    """Both forms of an equation are tried, unless it is already known to be `misprinted`."""
    wanted = {case.id: case for case in cases}
    printed = [
        case
        for name, equation in spec.equations.items()
        if equation.meant and name not in misprinted
        for case in equation_cases(spec, name, as_printed=True)
        if case.id in wanted and case != wanted[case.id]
    ]
    outputs = runner.run([_trial(spec, case) for case in (*cases, *printed)])
    searches = [json.loads(str(output["search"])) if output else None for output in outputs]
    as_printed = {
        case.id: found for case, found in zip(printed, searches[len(cases) :], strict=True)
    }
    for case, search in zip(cases, searches, strict=False):
        refuted = as_printed.get(case.id)
        if not search or search["crashed"]:
            if search:
                errors.append(f"{spec.id}/{case.id}: {_counterexample(search)}")
            yield _graded(spec, case, "not-run", detail="It stopped on an error of the run.")
        elif search["problem"]:
            yield _graded(spec, case, "fails", detail=_counterexample(search))
        elif refuted and refuted["problem"]:
            equation = spec.equations[case.id.partition("/")[0]]
            yield _graded(
                spec,
                case,
                "misprint",
                subject="paper",
                says=equation.says,
                note=equation.note,
                headline=equation.headline,
                printed=equation.formula.text,
                computed=equation.intended.text,
                detail=f"The intended form passes on {search['examples']} inputs. "
                f"As printed, {_counterexample(refuted)}",
            )
        else:
            yield _graded(spec, case, "holds", detail=f"Survived {search['examples']} inputs.")
