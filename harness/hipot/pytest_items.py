"""The pytest nodes of a spec. An audit lists its claims, and one run grades those selected."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import pytest

from hipot.cli._grading import data_files
from hipot.errors import InputError, RunError, suggestion
from hipot.grading.experiments import data_names
from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs
from hipot.grading.recorded import recorded_verdicts
from hipot.report.terminal import explanation
from hipot.results import Graded, Paper, Profile, Results, Verdict
from hipot.spec.document import Place
from hipot.spec.fields import slug
from hipot.spec.schema import Spec

_AGAINST_THE_PAPER = ("fails", "misprint", "differs")
_DATA_NAMES = pytest.StashKey[set[str]]()


def _places(spec: Spec) -> dict[str, Place]:
    places = {name: spec.place("equations", name) for name in spec.equations}
    for block in ("properties", "claims"):
        places |= {item.id: spec.place(block, n) for n, item in enumerate(getattr(spec, block))}
    return places


class SpecFile(pytest.File):
    def __init__(self, *, profile: Profile, **options: Any) -> None:
        super().__init__(**options)
        self.profile = profile

    def collect(self) -> Iterator["ClaimItem"]:
        try:
            (self.spec,) = load_specs([self.path])
            given = data_files(self.config.getoption("hipot_data"))
            # One command line serves many specs, and each reads only its own data sets.
            names = data_names(self.spec)
            self.config.stash.setdefault(_DATA_NAMES, set()).update(names)
            data = {name: path for name, path in given.items() if name in names}
            jobs = self.config.getoption("hipot_jobs")
            self.options = Options(profile=self.profile, data=data, jobs=jobs)
            audit = grade([self.spec], replace(self.options, profile="audit")).results
            recorded = recorded_verdicts(self.spec, audit.specs[0], self.profile)
        except (InputError, RunError) as error:
            raise self.CollectError(str(error)) from None
        wheres = {claim.id: claim.where for claim in audit.claims}
        places = _places(self.spec)
        self.ids = list(wheres | recorded)  # A recorded claim that has gone is a failing test.
        for claim_id in self.ids:
            claim, _, cell = claim_id.partition("/")
            item = ClaimItem.from_parent(
                self,
                name=f"{claim}[{cell}]" if cell else claim,
                claim_id=claim_id,
                place=places.get(claim, self.spec.place()),
            )
            item.extra_keyword_matches.add(slug(wheres.get(claim_id, "")))
            yield item

    @cached_property
    def results(self) -> Results | Exception:
        """An error is kept too, so that each test does not run into it anew."""
        read = self.config.stash[_DATA_NAMES]
        for name in data_files(self.config.getoption("hipot_data")).keys() - read:
            return InputError(f'--hipot-data: no spec reads "{name}".{suggestion(name, read)}')
        chosen = {
            item.claim_id.partition("/")[0]
            for item in self.session.items
            if isinstance(item, ClaimItem) and item.parent is self
        }
        whole = chosen == {claim_id.partition("/")[0] for claim_id in self.ids}
        known = chosen <= _places(self.spec).keys()
        only = [f"{self.spec.id}/{name}" for name in sorted(chosen)] if known and not whole else []
        try:
            return grade([self.spec], replace(self.options, only=only)).results
        except Exception as error:
            return error

    @cached_property
    def graded(self) -> dict[str, tuple[Graded, Verdict | None]]:
        """Each claim by its id, with its recorded verdict."""
        assert isinstance(self.results, Results)
        paper = self.results.specs[0]
        own = recorded_verdicts(self.spec, paper, self.profile)
        anywhere = self._recorded_anywhere(paper)
        # These verdicts turn on neither the profile nor the data, so any record of them serves.
        steady = {c.id for c in self.results.claims if c.evidence in ("printed", "property")}
        recorded = {name: anywhere[name] for name in steady & anywhere.keys()} | own
        return {claim.id: (claim, recorded.get(claim.id)) for claim in self.results.claims}

    def _recorded_anywhere(self, paper: Paper) -> dict[str, Verdict]:
        return {
            name: verdict
            for version in (paper.model_copy(update={"sources": []}), paper)
            for profile in get_args(Profile)
            for name, verdict in recorded_verdicts(self.spec, version, profile).items()
        }

    def teardown(self) -> None:
        """A trial that crashed fails the session, even where other trials decide every claim."""
        if isinstance(results := self.__dict__.get("results"), Results) and results.errors:
            pytest.fail("\n".join(["Errors of the run:", *results.errors]), pytrace=False)


class ClaimItem(pytest.Item):
    parent: SpecFile

    def __init__(self, *, claim_id: str, place: Place, **options: Any) -> None:
        super().__init__(**options)
        self.claim_id, self.place = claim_id, place

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.place.file, self.place.line - 1, self.name

    def setup(self) -> None:
        if isinstance(error := self.parent.results, InputError | RunError):
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if isinstance(error, Exception):
            raise error

    def _fail(self, reason: str, claim: Graded | None = None) -> None:
        details = [explanation(claim)] if claim else []
        pytest.fail("\n".join([reason, str(self.place), *details]), pytrace=False)

    def runtest(self) -> None:
        spec = self.parent
        again = f"`hipot run {spec.path} --profile {spec.profile} --record`"
        if self.claim_id not in spec.graded:
            self._fail(f"This claim was recorded, but is gone. If that is right, run {again}.")
        claim, recorded = spec.graded[self.claim_id]
        verdict = claim.verdict
        self.user_properties += [("verdict", verdict), ("where", claim.where)]
        if claim.subject == "implementation" and verdict == "fails":
            self._fail("The implementation fails this check.", claim)
        if verdict != "not-run" and not claim.noisy and recorded not in (None, verdict):
            self._fail(f"Recorded as {recorded}, now {verdict}. If right, run {again}.", claim)
        if verdict in ("not-run", "untestable", "unmatched", "tie"):
            # Without the flag, pytest would give this line as the place of every skip.
            raise pytest.skip.Exception(f"{verdict}: {claim.detail}", _use_item_location=True)
        if verdict in _AGAINST_THE_PAPER:
            if not (recorded or claim.noisy):
                self._fail(f"Graded {verdict}. If the paper is at fault, run {again}.", claim)
            pytest.xfail(f"{verdict}: {claim.where}")
