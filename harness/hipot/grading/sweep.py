"""Grades a spec once for each alternative of its assumptions, and tells which verdicts change.

This is `hipot sweep`. A swap puts one alternative in place of one assumption's declared value, and
leaves all other assumptions as declared. `hipot.grading.search` tries them together.
"""

from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import JsonValue

from hipot.checks.weighing import variant_name
from hipot.errors import InputError, suggestion
from hipot.grading.options import Options
from hipot.grading.pipeline import grade
from hipot.reasons import Reason
from hipot.records import Evidence, Record
from hipot.results import Graded, Profile, Results, Verdict
from hipot.spec.claims import selectors
from hipot.spec.loader import with_assumptions
from hipot.spec.schema import Spec


class ComparedVerdict(Record):
    """One claim's outcome under the declared value, `old`, and under an alternative, `new`.

    A verdict is None where the claim does not apply.
    """

    id: str
    where: str
    printed: str | None
    evidence: Evidence
    old: Verdict | None
    new: Verdict | None
    old_computed: float | str | None
    new_computed: float | str | None
    noisy: bool
    """It turns on random training, so the seed alone may change it."""
    reasons: tuple[Reason, ...]
    detail: str


class Swap(Record):
    """What follows from one alternative of one assumption."""

    assumption: str
    declared: JsonValue
    """The value that the spec declares, which `value` takes the place of."""
    value: JsonValue
    changed: list[ComparedVerdict]
    undecided: list[ComparedVerdict]
    """Claims that may turn on it, and that this profile or this machine's data left out."""
    unchanged: int
    """The number of claims that were decided both ways, with the same verdict."""
    findings_gained: list[str]
    findings_lost: list[str]

    @property
    def label(self) -> str:
        """Return the alternative as `name=value`, such as `horizon=2`."""
        return variant_name(self.assumption, self.value)


class Sweep(Record):
    """The outcome of trying each alternative by itself, as `hipot sweep --json` prints it."""

    format: Literal[1] = 1
    spec: str
    profile: Profile
    swaps: list[Swap]
    without_alternatives: list[str]
    """The names of the assumptions that have no alternative to try."""
    errors: list[str]
    """Faults of this run, which say nothing about the paper."""


def _without_alternatives(spec: Spec) -> Spec:
    """Return the spec with the alternatives of all its assumptions removed.

    With none to fall back on, a verdict shows what the values themselves give.
    """
    fixed = {
        name: assumption.model_copy(update={"alternatives": []})
        for name, assumption in spec.assumptions.items()
    }
    return spec.model_copy(update={"assumptions": fixed})


def _claims_on_changed_experiments(spec: Spec, swapped: Spec) -> set[str]:
    """Return the ids of the claims that read an experiment which differs between two specs.

    They count whether or not they say that they rest on the assumption that was swapped.
    """
    altered = {
        name
        for name, experiment in spec.experiments.items()
        if spec.models != swapped.models or experiment != swapped.experiments[name]
    }
    return {
        claim.id
        for claim in spec.claims
        if altered and any(selector.experiment in (None, *altered) for selector in selectors(claim))
    }


def _compared(old: Graded | None, new: Graded | None) -> ComparedVerdict:
    """Set a claim's verdicts from two runs side by side. Either may be None, but not both.

    The reasons are those of a side that was not run, if there is one, and otherwise the new ones.
    """
    present = [claim for claim in (new, old) if claim]
    shown = next((claim for claim in present if claim.verdict == "not-run"), present[0])
    return ComparedVerdict(
        id=shown.id,
        where=shown.where,
        printed=shown.printed,
        evidence=shown.evidence,
        old=old.verdict if old else None,
        new=new.verdict if new else None,
        old_computed=old.computed if old else None,
        new_computed=new.computed if new else None,
        noisy=any(claim.noisy for claim in present),
        reasons=shown.reasons,
        detail=shown.detail,
    )


def _swap(spec: Spec, swapped: Spec, name: str, before: Results, after: Results) -> Swap:
    """Return the verdicts and findings that change when the named assumption is swapped.

    `before` are the results of `spec`, and `after` those of `swapped`, which has the alternative.
    """
    old, new = ({claim.id: claim for claim in results.claims} for results in (before, after))
    reruns = _claims_on_changed_experiments(spec, swapped)
    changed, undecided, unchanged = [], [], 0
    for key, claim in (old | new).items():
        pair = _compared(old.get(key), new.get(key))
        if "not-run" in (pair.old, pair.new):
            if name in claim.assumptions or claim.claim in reruns or pair.old != pair.new:
                undecided.append(pair)
        elif pair.old != pair.new:
            changed.append(pair)
        else:
            unchanged += 1
    old_findings, new_findings = (
        {finding.id for finding in results.findings} for results in (before, after)
    )
    return Swap(
        assumption=name,
        declared=spec.assumptions[name].value,
        value=swapped.assumptions[name].value,
        changed=changed,
        undecided=undecided,
        unchanged=unchanged,
        findings_gained=sorted(new_findings - old_findings),
        findings_lost=sorted(old_findings - new_findings),
    )


def check_assumption_names(spec: Spec, names: Sequence[str]) -> None:
    """Refuse an `--assumption` that the spec lacks, or that has no alternative to try."""
    for name in names:
        if name not in spec.assumptions:
            hint = suggestion(name, spec.assumptions)
            raise InputError(f'--assumption: {spec.id} has no assumption "{name}".{hint}')
        if not spec.assumptions[name].alternatives:
            raise InputError(
                f'{spec.place("assumptions", name)}: "{name}" has nothing to try. '
                'Give it "alternatives: [...]".'
            )


def _swapped_specs(spec: Spec, names: Sequence[str]) -> list[tuple[str, JsonValue, Spec]]:
    """Return each alternative to try: its assumption's name, its value, and the spec that has it.

    All are built first, so that a bad alternative is refused before any training.
    """
    check_assumption_names(spec, names)
    return [
        (name, value, with_assumptions(spec, {name: value}))
        for name in dict.fromkeys(names or spec.assumptions)
        for value in spec.assumptions[name].alternatives
    ]


def sweep(
    spec: Spec,
    options: Options,
    names: Sequence[str] = (),
    announce: Callable[[str], None] = lambda _: None,
) -> Sweep:
    """Grade a spec as declared and then under each alternative in turn, and return what changes.

    Only the assumptions `names` are swapped, or all if that is empty. `announce` is given a line of
    progress before each run.
    """
    swaps, errors = [], []
    if swapped_specs := _swapped_specs(spec, names):
        announce("Grading with the declared values.")
        before = grade([_without_alternatives(spec)], options).results
        errors += before.errors
    for number, (name, value, swapped) in enumerate(swapped_specs, 1):
        label = variant_name(name, value)
        announce(f"Grading with {label} ({number} of {len(swapped_specs)}).")
        try:
            after = grade([_without_alternatives(swapped)], options).results
        except InputError as error:
            raise InputError(f"With {label}: {error}") from None
        errors += [f"With {label}: {error}" for error in after.errors]
        swaps.append(_swap(spec, swapped, name, before, after))
    return Sweep(
        spec=spec.id,
        profile=options.profile,
        swaps=swaps,
        without_alternatives=[
            name for name, assumption in spec.assumptions.items() if not assumption.alternatives
        ],
        errors=errors,
    )
