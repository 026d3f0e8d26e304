"""Tells which verdicts have changed: since they were recorded, or between two runs.

`hipot run --record` stores a spec's verdicts beside it, in `<id>.verdicts.json`, once for each
profile and set of data files. Later runs are compared with these recorded verdicts, so that CI
fails when a verdict changes, and not because a paper is wrong. `hipot diff` compares two whole
results instead.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import ValidationError

from hipot.errors import InputError
from hipot.files import write_files
from hipot.records import Record
from hipot.results import Change, Graded, Paper, Profile, Results, Verdict

if TYPE_CHECKING:  # `hipot diff` reads no spec, and should not wait for the schema to load.
    from hipot.spec.schema import Spec


class RecordedRun(Record):
    """The verdicts that a spec is expected to get with one profile and one set of data files."""

    profile: Profile
    data: dict[str, str]
    """The checksum of each real data file. Simulated data counts as none."""
    verdicts: dict[str, Verdict]
    """The verdict of each claim or cell, by its id."""


class VerdictFile(Record):
    """The content of `<id>.verdicts.json`."""

    format: Literal[1, 2] = 2
    """Format 2 only adds verdicts."""
    runs: list[RecordedRun] = []


def _verdict_path(spec: "Spec") -> Path:
    """Return the path of the file beside a spec that holds its recorded verdicts."""
    return spec.place().file.with_name(f"{spec.id}.verdicts.json")


def _read_verdict_file(spec: "Spec") -> VerdictFile:
    """Return all that is recorded beside a spec, which is empty if there is no such file."""
    path = _verdict_path(spec)
    try:
        return (
            VerdictFile.model_validate_json(path.read_bytes()) if path.exists() else VerdictFile()
        )
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise InputError(
            f"{path} is not a verdict file that this hipot reads ({place}: {problem['msg']}). "
            "Remove it and run with --record."
        ) from None


def _data_checksums(paper: Paper) -> dict[str, str]:
    """Return the SHA-256 of each real data file that the run of a spec read, by its name."""
    real = (source for source in paper.sources if source.evidence != "simulated")
    return {source.name: source.sha256 for source in real}


def recorded_verdicts(spec: "Spec", paper: Paper, profile: Profile) -> dict[str, Verdict]:
    """Return the verdicts recorded for this profile and the data in `paper`, by their ids.

    The result is empty if no such run was recorded.
    """
    for run in _read_verdict_file(spec).runs:
        if (run.profile, run.data) == (profile, _data_checksums(paper)):
            return run.verdicts
    return {}


def changes_from_recorded(
    spec_id: str, recorded: Mapping[str, Verdict], claims: Iterable[Graded], *, whole: bool
) -> Iterator[Change]:
    """Yield each recorded verdict that a fresh run no longer gives.

    A claim that has gone counts only if the `whole` spec ran. A claim that is new, was not run, or
    turns on chance is no change.
    """
    fresh = {claim.id: claim for claim in claims}
    for name, old in recorded.items():
        claim = fresh.get(name)
        if claim is None and whole:
            yield Change(name=f"{spec_id}/{name}", old=old, new=None)
        elif claim and not claim.noisy and claim.verdict not in (old, "not-run"):
            yield Change(name=claim.name, old=old, new=claim.verdict)


def record_verdicts(spec: "Spec", results: Results) -> None:
    """Store a run's verdicts beside the spec, in place of those for the same profile and data.

    Claims that were not run, or that turn on chance, are left out.
    """
    paper = next(paper for paper in results.specs if paper.id == spec.id)
    verdicts = {
        claim.id: claim.verdict
        for claim in results.claims
        if claim.spec == spec.id and not claim.noisy and claim.verdict != "not-run"
    }
    profile, data = results.run.profile, _data_checksums(paper)
    runs = [
        run for run in _read_verdict_file(spec).runs if (run.profile, run.data) != (profile, data)
    ]
    runs.append(RecordedRun(profile=profile, data=data, verdicts=verdicts))
    runs.sort(key=lambda run: (run.profile, sorted(run.data.items())))
    write_files({_verdict_path(spec): VerdictFile(runs=runs).model_dump_json(indent=1) + "\n"})


class MovedValue(Record):
    """What a claim or finding, named as `spec/id`, had in the old run and has in the new."""

    name: str
    old: float | str | None
    new: float | str | None


class Difference(Record):
    """All that differs between the results of two runs."""

    verdicts: list[Change]
    values: list[MovedValue]
    """The computed values that moved under an unchanged verdict."""
    findings: list[MovedValue]
    """The findings that only one of the runs has. Each is `found` or `absent`."""


def _same_value(old: float | str | None, new: float | str | None) -> bool:
    """Return whether two computed values are equal, numbers to one part in 10,000."""
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=1e-4)
    return old == new


def difference(old: Results, new: Results) -> Difference:
    """Return the verdicts, computed values and findings that differ between two runs."""
    old_claims, new_claims = ({claim.name: claim for claim in run.claims} for run in (old, new))
    verdicts, values = [], []
    for name in old_claims | new_claims:
        before, after = old_claims.get(name), new_claims.get(name)
        if before is None or after is None or before.verdict != after.verdict:
            verdicts.append(
                Change(name=name, old=before and before.verdict, new=after and after.verdict)
            )
        elif not _same_value(before.computed, after.computed):
            values.append(MovedValue(name=name, old=before.computed, new=after.computed))
    old_findings, new_findings = (
        {f"{finding.spec}/{finding.id}" for finding in run.findings} for run in (old, new)
    )
    lost, gained = sorted(old_findings - new_findings), sorted(new_findings - old_findings)
    findings = [MovedValue(name=name, old="found", new="absent") for name in lost]
    findings += [MovedValue(name=name, old="absent", new="found") for name in gained]
    return Difference(verdicts=verdicts, values=values, findings=findings)
