"""The re-runs that a search for a protocol needs: only some models, and each of them once.

Searches the alternatives of a spec's assumptions together, for the set behind a table.
"""

import itertools
import json
import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, get_args

from pydantic import JsonValue

from hipot.checks.protocols import SEARCHED_LEVEL, Match, PrintedResult, TableFit, targets_of
from hipot.checks.scores import Scores, Wanted
from hipot.errors import InputError, UndecidedError
from hipot.experiments.engine import check_spec, task_of
from hipot.experiments.models import Model, built_in_model
from hipot.grading.experiments import study_of, why_skipped
from hipot.grading.inputs import check_data
from hipot.grading.options import Options
from hipot.grading.sweep import check_names
from hipot.grading.verdicts import as_spec_error, labels, plan
from hipot.printed.numbers import parse_printed, plain_text
from hipot.records import Record, Score
from hipot.results import Profile
from hipot.spec.claims import RerunClaim
from hipot.spec.loader import with_assumptions
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope, formula_value
from hipot.trials.cache import keyed
from hipot.trials.runner import open_runner
from hipot.trials.trial import Arrays, Trial, TrialRunner

Choice = Mapping[str, JsonValue]
"""A value for each assumption that is searched."""
Cost = Literal["nothing to train", "fitted", "networks"]
COSTS: tuple[Cost, ...] = get_args(Cost)


@dataclass(frozen=True, eq=False)
class CellToRerun:
    """A printed cell, and what it takes to re-run it."""

    target: PrintedResult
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


def sought_in(spec: Spec, options: Options) -> dict[str, tuple[list[CellToRerun], int]]:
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
    tables: dict[str, tuple[list[CellToRerun], int]] = {}
    for index, claim in enumerate(spec.claims):
        with as_spec_error(spec, "claims", index):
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
                    CellToRerun(target, target.cell.label(target.column), offered[0], model, reads)
                )
    if not tables:
        scope_of = " that --only selects" if options.only else ""
        raise InputError(f'{spec.place()}: a search needs a claim of "kind: rerun"{scope_of}.')
    return tables


class UntrainedError(Exception):
    """A set needs a network that the search can no longer afford to train."""


class RationedRunner:
    """A runner that notes which networks it has trained, and can be closed to new ones."""

    def __init__(self, runner: TrialRunner, backend: str) -> None:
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


class SearchRuns:
    """Scores under any set of assumptions. Sets that a model cannot tell apart share its run."""

    def __init__(self, spec: Spec, options: Options, runner: TrialRunner) -> None:
        self.spec, self._options = spec, options
        self.runner = RationedRunner(runner, options.backend)
        self._empty = Scores(spec, (), {})
        self._done: dict[str, Scores] = {}

    def _run(self, cell: CellToRerun, wanted: Wanted, choice: Choice, stand_in: bool) -> Scores:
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
                linear = built_in_model("least-squares").family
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

    def on_papers_data(self, cells: Sequence[CellToRerun]) -> list[CellToRerun]:
        """Those whose data set is the paper's own here, as its cheapest cell shows."""
        here: dict[tuple[str, str], bool] = {}
        for cell in sorted(cells, key=lambda cell: COSTS.index(cell.cost)):
            if cell.source not in here:
                run = self._run(cell, cell.target.wanted(), {}, cell.cost == "networks")
                here[cell.source] = cell.planned.dataset in run.papers_datasets
        return [cell for cell in cells if here[cell.source]]

    def match(self, cell: CellToRerun, choice: Choice, *, stand_in: bool) -> Match | None:
        wanted = cell.target.wanted({n: formula_value(v) for n, v in choice.items()})
        run = self._run(cell, wanted, choice, stand_in)
        with as_spec_error(self.spec, "claims", self.spec.claims.index(cell.target.claim)):
            return cell.target.match(run.repeats(wanted, None))


MAX_SETS = 10_000
FINALISTS = 8
_NO_FIGURE = 20.0
"""The misfit of a printed cell that a set leaves undefined. No miss is that bad."""


class TriedSet(Record):
    """How one set of assumptions fits the cells that it was run for."""

    assumptions: dict[str, JsonValue]
    cells: int
    matched: int
    median_miss: float | None
    """Relative, and beyond rounding. None if no cell has a figure."""


class Stage(Record):
    """The sets that were run with the models of one cost, best first."""

    models: list[str]
    stand_ins: bool
    """Least squares took the place of each network, only to rank the sets."""
    sets: list[TriedSet]


class SearchedCell(Record):
    cell: str
    printed: str
    computed: float | None
    matched: bool


class TableSearch(Record):
    table: str
    where: str
    tried: int
    refused: int
    """Sets that the experiment cannot run, for a cause such as `refusal`."""
    refusal: str = ""
    left_out: int
    """Cells that no experiment re-runs, or whose data is not here."""
    stages: list[Stage]
    best: TriedSet
    cells: list[SearchedCell]
    luck: float
    """The chance that the best of so many wrong sets would fit as well."""
    shortened: bool
    confirmed: bool
    alike: int
    """Other sets that match every cell which the best one matches."""
    settled: dict[str, JsonValue]
    """If it is confirmed, the assumptions on which all those sets agree."""


class ProtocolSearch(Record):
    format: Literal[1] = 1
    spec: str
    profile: Profile
    tables: list[TableSearch]
    skipped: list[str] = []
    """Why other tables were not searched."""
    errors: list[str]
    """Faults of this run, which say nothing about the paper."""


@dataclass
class _Candidate:
    """A set of assumptions, and its re-run of each cell so far. None: it gave no figure."""

    choice: Choice
    matches: dict[CellToRerun, Match | None] = field(default_factory=dict)

    @property
    def matched(self) -> set[CellToRerun]:
        return {cell for cell, match in self.matches.items() if match and match.how}

    @property
    def misfit(self) -> float:
        return sum(match.misfit if match else _NO_FIGURE for match in self.matches.values())

    @property
    def luck(self) -> float:
        """A row with an undefined cell is not reproduced, and a shortened run shows nothing."""
        spoilt = {c.row for c, m in self.matches.items() if not m or m.scores[0].shortened}
        fit = TableFit(m for cell, m in self.matches.items() if m and cell.row not in spoilt)
        return fit.luck(among=len(fit.rows) + len(spoilt))

    def covers(self, other: "_Candidate") -> bool:
        return self.matched >= other.matched

    @property
    def tried(self) -> TriedSet:
        misses = [match.miss for match in self.matches.values() if match]
        return TriedSet(
            assumptions=dict(self.choice),
            cells=len(self.matches),
            matched=len(self.matched),
            median_miss=statistics.median(misses) if misses else None,
        )


class _TableSearch:
    """Cheap models are run on every set, and dearer ones only on those that are still in play."""

    def __init__(
        self,
        cells: Sequence[CellToRerun],
        names: Sequence[str],
        runs: SearchRuns,
        finalists: int,
        announce: Callable[[str], None],
    ) -> None:
        self.cells, self.runs, self.finalists = cells, runs, finalists
        self.where = ", ".join(runs.spec.tables[cells[0].target.claim.for_each].where)
        self._announce = announce
        declared = runs.spec.assumptions
        reads = dict.fromkeys(name for cell in cells for name in cell.reads)
        self.values = {
            name: [declared[name].value, *declared[name].alternatives]
            for name in declared
            if name in reads and declared[name].alternatives and (name in names or not names)
        }
        self.count = math.prod(map(len, self.values.values()))
        if self.count > MAX_SETS:
            raise InputError(
                f"{runs.spec.place('assumptions')}: {', '.join(self.values)} make "
                f"{self.count:,} sets, and the limit is {MAX_SETS:,}. Name fewer with --assumption."
            )
        self.stages: list[Stage] = []
        self.refusals: list[str] = []
        self.untrained: list[Choice] = []

    def announce(self, text: str) -> None:
        self._announce(f"{self.where}: {text}")

    def _changes(self, candidate: _Candidate) -> int:
        return sum(value != self.values[name][0] for name, value in candidate.choice.items())

    def _stage(
        self,
        candidates: Iterable[_Candidate],
        cells: Sequence[CellToRerun],
        *,
        stand_ins: bool = False,
    ) -> list[_Candidate]:
        """The candidates with these cells added, best first.

        Only the first few may train networks. A later one is kept if those networks serve it
        too, as they do where it differs only in how forecasts are scored.
        """
        ranked, runner, left = [], self.runs.runner, self.finalists
        for candidate in candidates:
            runner.open, before = left > 0, len(runner.trained)
            try:
                found = {c: self.runs.match(c, candidate.choice, stand_in=stand_ins) for c in cells}
                ranked.append(_Candidate(candidate.choice, candidate.matches | found))
            except UntrainedError:
                self.untrained.append(candidate.choice)
            except InputError as error:
                self.refusals.append(str(error))
            if len(runner.trained) > before:
                left -= 1
                self.announce(f"trained {self.finalists - left} of at most {self.finalists}.")
        if not ranked:
            raise InputError(self.refusals[-1])
        ranked.sort(key=lambda each: (round(each.misfit, 9), self._changes(each)))
        sets = [each.tried for each in ranked]
        self.stages.append(Stage(models=_labels(cells), stand_ins=stand_ins, sets=sets))
        return ranked

    def _luck(self, candidate: _Candidate) -> float:
        return min(1.0, candidate.luck * self.count)

    @cached_property
    def _by_cost(self) -> dict[Cost, list[CellToRerun]]:
        groups = {cost: [cell for cell in self.cells if cell.cost == cost] for cost in COSTS}
        return {cost: cells for cost, cells in groups.items() if cells}

    def ranked(self) -> list[_Candidate]:
        every = itertools.product(*self.values.values())
        alive = [_Candidate(dict(zip(self.values, values, strict=True))) for values in every]
        for cost, cells in self._by_cost.items():
            if self._luck(alive[0]) <= SEARCHED_LEVEL:
                alive = [each for each in alive if each.covers(alive[0])]
            if cost == "networks" and len(alive) > self.finalists:
                self.announce(f"ranking {len(alive):,} sets by least squares.")
                as_they_were = {id(each.choice): each for each in alive}
                ahead = self._stage(alive, cells, stand_ins=True)
                alive = [as_they_were[id(each.choice)] for each in ahead]
            models = ", ".join(_labels(cells))
            self.announce(f"running {models} on {len(alive):,} sets.")
            alive = self._stage(alive, cells)
        return alive

    def result(self, ranked: Sequence[_Candidate], left_out: int) -> TableSearch:
        best, claim = ranked[0], self.cells[0].target.claim
        confirmed = self._luck(best) <= SEARCHED_LEVEL
        alike = [each for each in ranked[1:] if each.covers(best)] if best.matched else []
        # A set whose networks were never trained was never ruled out.
        open_sets = [*(each.choice for each in alike), *self.untrained]
        return TableSearch(
            table=claim.for_each,
            where=self.where,
            tried=self.count - len(self.refusals),
            refused=len(self.refusals),
            refusal=next(iter(self.refusals), ""),
            left_out=left_out,
            stages=self.stages,
            best=best.tried,
            cells=[_compared(cell, best.matches[cell]) for cell in self.cells],
            luck=self._luck(best),
            shortened=any(m.scores[0].shortened for m in best.matches.values() if m),
            confirmed=confirmed,
            alike=len(alike),
            settled={
                name: value
                for name, value in best.choice.items()
                if confirmed and all(other[name] == value for other in open_sets)
            },
        )


def _labels(cells: Sequence[CellToRerun]) -> list[str]:
    return list(dict.fromkeys(cell.model.label for cell in cells))


def _compared(cell: CellToRerun, match: Match | None) -> SearchedCell:
    return SearchedCell(
        cell=cell.label,
        printed=plain_text(cell.target.text),
        computed=match.centre if match else None,
        matched=bool(match and match.how),
    )


def search(
    spec: Spec,
    options: Options,
    names: Sequence[str] = (),
    *,
    finalists: int = FINALISTS,
    announce: Callable[[str], None] = lambda _: None,
) -> ProtocolSearch:
    """For each table that a `rerun` claim covers, try every set of the assumptions `names`.

    With no names, it tries all that have alternatives and bear on the table. At most `finalists`
    sets get networks trained for them.
    """
    check_names(spec, names)
    check_data([spec], options)
    if options.profile == "audit":
        raise InputError("A search runs experiments, so it needs the quick or the paper profile.")
    tables, found, skipped = sought_in(spec, options), [], []
    with open_runner(
        jobs=options.jobs, backend=options.backend, scheduler=options.scheduler, progress=False
    ) as runner:
        runs = SearchRuns(spec, options, runner)
        for name, (sought, total) in tables.items():
            where = ", ".join(spec.tables[name].where)
            if not (cells := runs.on_papers_data(sought)):
                skipped.append(
                    f"{where}: no cell of it can be re-run here on the paper's own data."
                )
                continue
            table = _TableSearch(cells, names, runs, finalists, announce)
            ranked = table.ranked()
            found.append(table.result(ranked, total - len(cells)))
    if not found:
        raise UndecidedError("\n".join([*skipped, "Use hipot fetch, or --data NAME=PATH."]))
    errors = [f"{failure.label}: {failure.cause}" for failure in runner.failures]
    return ProtocolSearch(
        spec=spec.id, profile=options.profile, tables=found, skipped=skipped, errors=errors
    )
