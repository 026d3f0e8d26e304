"""Grades a spec once for each alternative of its assumptions, and compares the verdicts."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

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
    """One claim under the declared value and under an alternative. None: it does not apply."""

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
    value: JsonValue
    changed: list[ComparedVerdict]
    undecided: list[ComparedVerdict]
    """Claims that may turn on it, and that this profile or this machine's data left out."""
    unchanged: int
    findings_gained: list[str]
    findings_lost: list[str]

    @property
    def label(self) -> str:
        return variant_name(self.assumption, self.value)


class Sweep(Record):
    format: Literal[1] = 1
    spec: str
    profile: Profile
    swaps: list[Swap]
    without_alternatives: list[str]
    errors: list[str]
    """Faults of this run, which say nothing about the paper."""


def _settled(spec: Spec) -> Spec:
    """With no alternative to fall back on, a verdict shows what the values themselves give."""
    fixed = {n: a.model_copy(update={"alternatives": []}) for n, a in spec.assumptions.items()}
    return spec.model_copy(update={"assumptions": fixed})


def _rerun_claims(spec: Spec, version: Spec) -> set[str]:
    """Those whose experiment differs between the two, whether or not they say they rest on it."""
    altered = {
        name
        for name, experiment in spec.experiments.items()
        if spec.models != version.models or experiment != version.experiments[name]
    }
    return {
        claim.id
        for claim in spec.claims
        if altered and any(s.experiment in (None, *altered) for s in selectors(claim))
    }


def _compared(old: Graded | None, new: Graded | None) -> ComparedVerdict:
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


def _swap(spec: Spec, version: Spec, name: str, before: Results, after: Results) -> Swap:
    old, new = ({claim.id: claim for claim in results.claims} for results in (before, after))
    reruns = _rerun_claims(spec, version)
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
    had, has = ({finding.id for finding in results.findings} for results in (before, after))
    return Swap(
        assumption=name,
        declared=spec.assumptions[name].value,
        value=version.assumptions[name].value,
        changed=changed,
        undecided=undecided,
        unchanged=unchanged,
        findings_gained=sorted(has - had),
        findings_lost=sorted(had - has),
    )


def check_names(spec: Spec, names: Sequence[str]) -> None:
    """Refuse an `--assumption` that has nothing to try."""
    for name in names:
        if name not in spec.assumptions:
            hint = suggestion(name, spec.assumptions)
            raise InputError(f'--assumption: {spec.id} has no assumption "{name}".{hint}')
        if not spec.assumptions[name].alternatives:
            raise InputError(
                f'{spec.place("assumptions", name)}: "{name}" has nothing to try. '
                'Give it "alternatives: [...]".'
            )


def _versions(spec: Spec, names: Sequence[str]) -> list[tuple[str, Any, Spec]]:
    """All are built first, so that a bad alternative is refused before any training."""
    check_names(spec, names)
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
    """Change one assumption at a time: those named, or else all that have alternatives."""
    swaps, errors = [], []
    if versions := _versions(spec, names):
        announce("Grading with the declared values.")
        before = grade([_settled(spec)], options).results
        errors += before.errors
    for number, (name, value, version) in enumerate(versions, 1):
        label = variant_name(name, value)
        announce(f"Grading with {label} ({number} of {len(versions)}).")
        try:
            after = grade([_settled(version)], options).results
        except InputError as error:
            raise InputError(f"With {label}: {error}") from None
        errors += [f"With {label}: {error}" for error in after.errors]
        swaps.append(_swap(spec, version, name, before, after))
    return Sweep(
        spec=spec.id,
        profile=options.profile,
        swaps=swaps,
        without_alternatives=[n for n, a in spec.assumptions.items() if not a.alternatives],
        errors=errors,
    )
