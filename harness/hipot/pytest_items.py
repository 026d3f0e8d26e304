"""The pytest nodes of a spec: a collector for its file, and a test for each of its verdicts.

At collection a quick audit lists the claims and their cells. When the first test starts, one run
grades all the claims that pytest has selected, and each test then only looks up its verdict.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import pytest

from hipot.cli.shared import data_files
from hipot.errors import InputError, RunError, suggestion
from hipot.grading.changes import recorded_verdicts
from hipot.grading.inputs import data_names
from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs
from hipot.report.terminal import explanation
from hipot.results import Graded, Paper, Profile, Results, Verdict
from hipot.spec.document import Place
from hipot.spec.fields import slug
from hipot.spec.schema import Spec

_AGAINST_THE_PAPER = ("fails", "misprint", "differs")
_DATA_NAMES = pytest.StashKey[set[str]]()
"""Where a session keeps the names of the data sets that any of its specs reads."""


def _places(spec: Spec) -> dict[str, Place]:
    """Return the file and line at which each equation, property and claim is written, by its id."""
    places = {name: spec.place("equations", name) for name in spec.equations}
    for block in ("properties", "claims"):
        places |= {item.id: spec.place(block, n) for n, item in enumerate(getattr(spec, block))}
    return places


class SpecFile(pytest.File):
    """The collector of one spec file, which also holds the run that its tests share."""

    def __init__(self, *, profile: Profile, **options: Any) -> None:
        """Make the collector of a spec that is to be graded in this profile."""
        super().__init__(**options)
        self.profile = profile

    def collect(self) -> Iterator["ClaimItem"]:
        """Yield a test for each verdict that the spec gets in an audit, or has on record."""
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
        """Grade the claims that pytest has selected, once, and return the results.

        An error is returned and not raised, so that each test does not run into it anew.
        """
        known_data = self.config.stash[_DATA_NAMES]
        for name in data_files(self.config.getoption("hipot_data")).keys() - known_data:
            hint = suggestion(name, known_data)
            return InputError(f'--hipot-data: no spec reads "{name}".{hint}')
        chosen = {
            item.claim_id.partition("/")[0]
            for item in self.session.items
            if isinstance(item, ClaimItem) and item.parent is self
        }
        every_claim = {claim_id.partition("/")[0] for claim_id in self.ids}
        only = []
        if chosen != every_claim and chosen <= _places(self.spec).keys():
            only = [f"{self.spec.id}/{name}" for name in sorted(chosen)]
        try:
            return grade([self.spec], replace(self.options, only=only)).results
        except Exception as error:
            return error

    @cached_property
    def graded(self) -> dict[str, tuple[Graded, Verdict | None]]:
        """Return each fresh verdict by its id, paired with the recorded one if there is any."""
        assert isinstance(self.results, Results)
        paper = self.results.specs[0]
        for_this_run = recorded_verdicts(self.spec, paper, self.profile)
        anywhere = self._recorded_anywhere(paper)
        # These verdicts turn on neither the profile nor the data, so any record of them serves.
        steady = {
            claim.id for claim in self.results.claims if claim.evidence in ("printed", "property")
        }
        recorded = {name: anywhere[name] for name in steady & anywhere.keys()} | for_this_run
        return {claim.id: (claim, recorded.get(claim.id)) for claim in self.results.claims}

    def _recorded_anywhere(self, paper: Paper) -> dict[str, Verdict]:
        """Return the verdicts recorded under any profile, with this run's data files or none."""
        return {
            name: verdict
            for version in (paper.model_copy(update={"sources": []}), paper)
            for profile in get_args(Profile)
            for name, verdict in recorded_verdicts(self.spec, version, profile).items()
        }

    def teardown(self) -> None:
        """Fail the session if a trial crashed, even where other trials decided every claim."""
        if isinstance(results := self.__dict__.get("results"), Results) and results.errors:
            pytest.fail("\n".join(["Errors of the run:", *results.errors]), pytrace=False)


class ClaimItem(pytest.Item):
    """The test of one verdict: a whole claim, or one cell of it."""

    parent: SpecFile

    def __init__(self, *, claim_id: str, place: Place, **options: Any) -> None:
        """Make the test of the verdict with this id, whose claim stands at `place` in the spec."""
        super().__init__(**options)
        self.claim_id, self.place = claim_id, place

    def reportinfo(self) -> tuple[Path, int, str]:
        """Return the spec's file, the claim's line from 0 and the test's name, for pytest."""
        return self.place.file, self.place.line - 1, self.name

    def setup(self) -> None:
        """Grade the spec if no test has yet, and fail this test if that could not be done."""
        if isinstance(error := self.parent.results, InputError | RunError):
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if isinstance(error, Exception):
            raise error

    def _fail(self, message: str, claim: Graded | None = None) -> None:
        """Fail this test with a message, the claim's place in the spec, and its working."""
        details = [explanation(claim)] if claim else []
        pytest.fail("\n".join([message, str(self.place), *details]), pytrace=False)

    def runtest(self) -> None:
        """Turn the claim's verdict into the outcome of a test.

        A verdict that differs from the recorded one fails, as does a failed check of an
        implementation. One that decides nothing is skipped. One against the paper is an expected
        failure if it is recorded or turns on chance, and otherwise fails. The others pass.
        """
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
