"""The re-runs that a search for a protocol needs: only some models, and each of them once."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from pydantic import JsonValue

from hipot.checks.matching import Match
from hipot.checks.protocols import Target, targets_of
from hipot.checks.scores import Scores, Wanted
from hipot.errors import InputError
from hipot.experiments.engine import check_spec, task_of
from hipot.experiments.models import Model, built_in
from hipot.grading.experiments import study_of, why_skipped
from hipot.grading.options import Options
from hipot.grading.reruns import plan
from hipot.grading.verdicts import blame, labels
from hipot.printed.numbers import parse_printed
from hipot.records import Score
from hipot.spec.loader import with_assumptions
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope, formula_value
from hipot.spec.score_claims import RerunClaim
from hipot.trials.cache import keyed
from hipot.trials.trial import Arrays, Runner, Trial

Choice = Mapping[str, JsonValue]
"""A value for each assumption that is searched."""
Cost = Literal["nothing to train", "fitted", "networks"]
COSTS: tuple[Cost, ...] = get_args(Cost)


@dataclass(frozen=True, eq=False)
class Sought:
    """A printed cell, and what it takes to re-run it."""

    target: Target
    label: str
    planned: Score
    model: Model
    reads: Sequence[str]
    """The assumptions that bear on it."""

    @property
    def cost(self) -> Cost:
        if any(family.keras for family in self.model.families):
            return "networks"
        return "fitted" if self.planned.trained else "nothing to train"

    @property
    def source(self) -> tuple[str, str]:
        return self.planned.experiment, self.planned.dataset

    @property
    def row(self) -> tuple[str, str]:
        return self.target.cell.key, self.planned.dataset


def sought_in(spec: Spec, options: Options) -> dict[str, tuple[list[Sought], int]]:
    """By table: the cells that this profile can re-run, and how many `--only` leaves in all."""
    check_spec(spec)
    scope = Scope(spec)
    scores = Scores(spec, (), {}, plan(scope))
    models = {
        (name, model.name): model
        for name in spec.experiments
        if not why_skipped(spec, name, options.profile)
        for model in task_of(study_of(spec, name, options)).models
    }
    tables: dict[str, tuple[list[Sought], int]] = {}
    for index, claim in enumerate(spec.claims):
        with blame(spec, "claims", index):
            targets = list(targets_of(scope, claim)) if isinstance(claim, RerunClaim) else []
        for target in targets:
            if not options.selects(spec.id, target.cell.id(target.column), *labels(claim)):
                continue
            sought, total = tables.get(target.claim.for_each, ([], 0))
            tables[target.claim.for_each] = sought, total + 1
            offered = scores.offered(target.wanted())[:1]
            model = offered and models.get((offered[0].experiment, offered[0].model))
            if model and parse_printed(target.text):
                reads = [*target.named, *scores.read_by(offered)]
                sought.append(
                    Sought(target, target.cell.label(target.column), offered[0], model, reads)
                )
    if not tables:
        scope_of = " that --only selects" if options.only else ""
        raise InputError(f'{spec.place()}: a search needs a claim of "kind: rerun"{scope_of}.')
    return tables


class UntrainedError(Exception):
    """A set needs a network that the search can no longer afford to train."""


class Rationed:
    """A runner that notes which networks it has trained, and can be closed to new ones."""

    def __init__(self, runner: Runner, backend: str) -> None:
        self._runner, self._backend = runner, backend
        self.trained: set[str] = set()
        self.open = True

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        keys = {job.key for job in keyed([t for t in trials if t.keras], self._backend)}
        if not (self.open or keys <= self.trained):
            raise UntrainedError
        self.trained |= keys
        return self._runner.run(trials)


def _under_one_protocol(spec: Spec, name: str, protocol: str) -> Spec:
    """The experiment's other protocols would train models that no cell asks for."""
    experiment = spec.experiments[name]
    protocols = experiment.settings.get("protocols")
    if not isinstance(protocols, dict) or protocol not in protocols:
        return spec

    def narrowed(settings: Any) -> Any:
        if not isinstance(settings, dict) or "protocols" not in settings:
            return settings
        return settings | {"protocols": {protocol: settings["protocols"].get(protocol, {})}}

    parts = {key: narrowed(getattr(experiment, key)) for key in ("settings", "quick")}
    return spec.model_copy(update={"experiments": {name: experiment.model_copy(update=parts)}})


class Runs:
    """Scores under any set of assumptions. Sets that a model cannot tell apart share its run."""

    def __init__(self, spec: Spec, options: Options, runner: Runner) -> None:
        self.spec, self._options = spec, options
        self.runner = Rationed(runner, options.backend)
        self._empty = Scores(spec, (), {})
        self._done: dict[str, Scores] = {}

    def _run(self, cell: Sought, wanted: Wanted, choice: Choice, stand_in: bool) -> Scores:
        """With `stand_in`, least squares takes the place of the network in the same pipeline."""
        name, model = cell.planned.experiment, wanted.get("model", cell.model.name)
        protocol = wanted.get("protocol", cell.planned.protocol)
        reads = self._empty.read_by_model(name, cell.model.name)
        own = {key: value for key, value in choice.items() if key in reads}
        key = json.dumps([*cell.source, model, protocol, own, stand_in], sort_keys=True)
        if key not in self._done:
            version = _under_one_protocol(with_assumptions(self.spec, own), name, protocol)
            study = study_of(version, name, self._options)
            # Its parameters may be assumptions too, so the model is taken from this version.
            whole = task_of(study)
            models = whole.models
            only = [
                m for m in models if model.casefold() in (m.name.casefold(), m.label.casefold())
            ]
            if stand_in:
                linear = built_in("least-squares").family
                only = [replace(each, family=linear, candidates=()) for each in only]
            less: dict[str, Any] = {"seeds": 1} if cell.cost == "networks" else {}
            if cell.planned.dataset in whole.datasets:
                less["data"] = {"from": cell.planned.dataset}
            task = task_of(replace(study, only=only, replaced=less))
            task.check()
            found = task.run(self.runner).scores if only else []
            named = (score.model_copy(update={"experiment": name}) for score in found)
            self._done[key] = Scores(self.spec, named, {})
        return self._done[key]

    def on_papers_data(self, cells: Sequence[Sought]) -> list[Sought]:
        """Those whose data set is the paper's own here, as its cheapest cell shows."""
        here: dict[tuple[str, str], bool] = {}
        for cell in sorted(cells, key=lambda cell: COSTS.index(cell.cost)):
            if cell.source not in here:
                run = self._run(cell, cell.target.wanted(), {}, cell.cost == "networks")
                here[cell.source] = cell.planned.dataset in run.papers_datasets
        return [cell for cell in cells if here[cell.source]]

    def match(self, cell: Sought, choice: Choice, *, stand_in: bool) -> Match | None:
        wanted = cell.target.wanted({n: formula_value(v) for n, v in choice.items()})
        run = self._run(cell, wanted, choice, stand_in)
        with blame(self.spec, "claims", self.spec.claims.index(cell.target.claim)):
            return cell.target.match(run.repeats(wanted, None))
