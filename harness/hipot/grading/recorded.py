"""A spec's recorded verdicts, which tell when a fresh run no longer agrees with them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from hipot.errors import InputError
from hipot.files import write_files
from hipot.records import Record
from hipot.results import Change, Graded, Paper, Profile, Results, Verdict
from hipot.spec.schema import Spec


class RecordedRun(Record):
    profile: Profile
    data: dict[str, str]
    """The checksum of each real data file. Simulated data counts as none."""
    verdicts: dict[str, Verdict]


class VerdictFile(Record):
    format: Literal[1, 2] = 2
    """Format 2 only adds verdicts."""
    runs: list[RecordedRun] = []


def verdict_path(spec: Spec) -> Path:
    return spec.place().file.with_name(f"{spec.id}.verdicts.json")


def _read(spec: Spec) -> VerdictFile:
    path = verdict_path(spec)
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


def _data(paper: Paper) -> dict[str, str]:
    return {s.name: s.sha256 for s in paper.sources if s.evidence != "simulated"}


def recorded_verdicts(spec: Spec, paper: Paper, profile: Profile) -> dict[str, Verdict]:
    """Those recorded for this profile and data; empty if there are none."""
    runs = (run for run in _read(spec).runs if (run.profile, run.data) == (profile, _data(paper)))
    return next((run.verdicts for run in runs), {})


def changes(
    spec: Spec, recorded: dict[str, Verdict], claims: Iterable[Graded], *, whole: bool
) -> Iterator[Change]:
    """A claim that has gone counts only if the `whole` spec ran. A new claim is no change."""
    fresh = {claim.id: claim for claim in claims}
    for name, old in recorded.items():
        claim = fresh.get(name)
        if claim is None and whole:
            yield Change(name=f"{spec.id}/{name}", old=old, new=None)
        elif claim and not claim.noisy and claim.verdict not in (old, "not-run"):
            yield Change(name=claim.name, old=old, new=claim.verdict)


def record(spec: Spec, results: Results) -> None:
    """Store this run's verdicts in place of those for the same profile and data."""
    paper = next(paper for paper in results.specs if paper.id == spec.id)
    steady = (
        c for c in results.claims if c.spec == spec.id and not c.noisy and c.verdict != "not-run"
    )
    fresh = RecordedRun(
        profile=results.run.profile, data=_data(paper), verdicts={c.id: c.verdict for c in steady}
    )
    runs = [
        run for run in _read(spec).runs if (run.profile, run.data) != (fresh.profile, fresh.data)
    ]
    runs = sorted([*runs, fresh], key=lambda run: (run.profile, sorted(run.data.items())))
    write_files({verdict_path(spec): VerdictFile(runs=runs).model_dump_json(indent=1) + "\n"})
