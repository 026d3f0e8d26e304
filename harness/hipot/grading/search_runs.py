"""The re-runs that a search for a protocol needs: only some models, and each of them once."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from pydantic import JsonValue

from hipot.checks.matching import Match
from hipot.checks.protocols import Target, targets_of
from hipot.checks.scores import Scores, Wanted
from hipot.errors import InputError
from hipot.experiments.engine import check_spec, task_of
from hipot.experiments.models import Model
from hipot.grading.experiments import study_of, why_skipped
from hipot.grading.options import Options
from hipot.grading.reruns import plan
from hipot.grading.verdicts import blame, labels
from hipot.records import Score
from hipot.spec.loader import with_assumptions
from hipot.spec.printed import parse_printed
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope, formula_value
from hipot.spec.score_claims import RerunClaim
from hipot.trials.trial import Runner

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
            shown = target.cell.graded("not-run", "printed", target.column)
            if not options.selects(spec.id, shown.id, *labels(claim)):
                continue
            sought, total = tables.get(target.claim.for_each, ([], 0))
            tables[target.claim.for_each] = sought, total + 1
            offered = scores.offered(target.wanted())[:1]
            model = offered and models.get((offered[0].experiment, offered[0].model))
            if model and parse_printed(target.text):
                reads = [*target.named, *scores.read_by(offered)]
                sought.append(Sought(target, shown.cell, offered[0], model, reads))
    if not tables:
        scope_of = " that --only selects" if options.only else ""
        raise InputError(f'{spec.place()}: a search needs a claim of "kind: rerun"{scope_of}.')
    return tables


class Runs:
    """Scores under any set of assumptions. Sets that a model cannot tell apart share its run."""

    def __init__(self, spec: Spec, options: Options, runner: Runner) -> None:
        self.spec, self._options, self._runner = spec, options, runner
        self._empty = Scores(spec, (), {})
        self._done: dict[str, Scores] = {}
        self._baselines: dict[str, list[Model]] = {}

    def baselines(self, experiment: str) -> list[Model]:
        """The cheap models that the experiment runs anyway."""
        if experiment not in self._baselines:
            models = task_of(study_of(self.spec, experiment, self._options)).models
            plain = (model for model in models if not model.prepare)
            self._baselines[experiment] = [
                model for model in plain if all(family.baseline for family in model.families)
            ]
        return self._baselines[experiment]

    def _run(self, experiment: str, model: Model, choice: Choice) -> Scores:
        reads = self._empty.read_by_model(experiment, model.name)
        own = {name: value for name, value in choice.items() if name in reads}
        key = json.dumps([experiment, model.name, own], sort_keys=True)
        if key not in self._done:
            study = study_of(with_assumptions(self.spec, own), experiment, self._options)
            # Its parameters may be assumptions too, so the model is taken from this version.
            only = [each for each in task_of(study).models if each.name == model.name]
            once = {"seeds": 1} if any(family.keras for family in model.families) else {}
            task = task_of(replace(study, only=only, replaced=once))
            task.check()
            found = task.run(self._runner).scores if only else []
            named = (score.model_copy(update={"experiment": experiment}) for score in found)
            self._done[key] = Scores(self.spec, named, {})
        return self._done[key]

    def _scores(self, cell: Sought, model: Model, wanted: Wanted, choice: Choice) -> list[Score]:
        run = self._run(cell.planned.experiment, model, choice)
        return run.repeats({**wanted, "model": model.name}, None)

    def on_papers_data(self, cell: Sought) -> bool:
        """Found out with the cheapest model, before anything is trained on a stand-in."""
        experiment = cell.planned.experiment
        model = next(iter(self.baselines(experiment)), cell.model)
        return cell.planned.dataset in self._run(experiment, model, {}).papers_datasets

    def _match(self, cell: Sought, choice: Choice, stand_ins: bool) -> Match | None:
        wanted = cell.target.wanted({name: formula_value(v) for name, v in choice.items()})
        if not stand_ins:
            return cell.target.match(self._scores(cell, cell.model, wanted, choice))
        # A network is taken to do about as well as the best baseline.
        baselines = self.baselines(cell.planned.experiment)
        found = (cell.target.match(self._scores(cell, each, wanted, choice)) for each in baselines)
        sign = -1 if cell.planned.better == "higher" else 1
        best = min(filter(None, found), key=lambda match: sign * match.centre, default=None)
        return best and cell.target.match(
            [s.model_copy(update={"trained": True}) for s in best.scores]
        )

    def matches(
        self, cells: Sequence[Sought], choice: Choice, *, stand_ins: bool
    ) -> dict[Sought, Match | None]:
        return {cell: self._match(cell, choice, stand_ins) for cell in cells}

    def models(self, cells: Sequence[Sought], *, stand_ins: bool = False) -> list[str]:
        own = (self.baselines(c.planned.experiment) if stand_ins else [c.model] for c in cells)
        return list(dict.fromkeys(model.label for models in own for model in models))
