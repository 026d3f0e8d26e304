"""Searches for the protocol behind a printed table. This is `hipot sweep --search`.

A set gives one value, the declared one or an alternative, to each assumption that bears on the
table. The search re-runs the table's cells under every set, and ranks the sets by how closely they
match print. The best set is confirmed if its match is too close to be chance, after a Bonferroni
correction for the number of sets.

Training is dear, so the search goes in stages: first the models with nothing to train, then the
fitted ones, then the networks. Once a set is confirmed, only those that match the same cells go on.
Networks are trained for only a few sets, the finalists, which are picked by running least squares
as a stand-in for each network.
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

from hipot.checks.protocols import SEARCHED_LEVEL, Match, PrintedResult, TableFit, printed_results
from hipot.checks.scores import Scores, Wanted
from hipot.errors import InputError, UndecidedError
from hipot.experiments.engine import check_spec, task_of
from hipot.experiments.models import Model, built_in_model
from hipot.grading.experiments import study_of, why_skipped
from hipot.grading.inputs import check_data
from hipot.grading.options import Options
from hipot.grading.sweep import check_assumption_names
from hipot.grading.verdicts import as_spec_error, plan, selection_labels
from hipot.printed.numbers import parse_printed, plain_text
from hipot.records import Record, Score
from hipot.results import Profile
from hipot.spec.claims import RerunClaim
from hipot.spec.loader import with_assumptions
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope, formula_value
from hipot.trials.cache import with_cache_keys
from hipot.trials.runner import open_runner
from hipot.trials.trial import Arrays, Trial, TrialRunner

AssumptionSet = Mapping[str, JsonValue]
"""A value for each assumption that is searched."""
Cost = Literal["nothing to train", "fitted", "networks"]
COSTS: tuple[Cost, ...] = get_args(Cost)
"""The kinds of model by what a run of them costs, the cheapest first."""


@dataclass(frozen=True, eq=False)
class CellToRerun:
    """A printed cell, and what it takes to re-run it."""

    target: PrintedResult
    label: str
    planned: Score
    """The score that would answer it, without a value."""
    model: Model
    reads: Sequence[str]
    """The names of the assumptions that bear on it."""

    @property
    def cost(self) -> Cost:
        """Return what its model takes to run: no training, a quick fit, or training networks."""
        if any(family.keras for family in self.model.families):
            return "networks"
        return "fitted" if self.planned.trained else "nothing to train"

    @property
    def source(self) -> tuple[str, str]:
        """Return the names of the experiment and the data set that its score comes from."""
        return self.planned.experiment, self.planned.dataset

    @property
    def row(self) -> tuple[str, str]:
        """Return the key of its printed row with its data set, which all metrics of a run share."""
        return self.target.row.key, self.planned.dataset


@dataclass
class _TableCells:
    """The cells of one printed table that `--only` selects."""

    runnable: list[CellToRerun] = field(default_factory=list)
    """Those that hold a number, and whose model this profile can run."""
    total: int = 0


def _cells_by_table(spec: Spec, options: Options) -> dict[str, _TableCells]:
    """Return the selected cells of the spec's `rerun` claims, by the name of their table.

    If there are none, there is nothing to search, which raises `InputError`.
    """
    check_spec(spec)
    scope = Scope(spec)
    scores = Scores(spec, (), {}, plan(scope))
    models = {
        (name, model.name): model
        for name in spec.experiments
        if not why_skipped(spec, name, options.profile)
        for model in task_of(study_of(spec, name, options)).models
    }
    tables: dict[str, _TableCells] = {}
    for index, claim in enumerate(spec.claims):
        with as_spec_error(spec, "claims", index):
            targets = list(printed_results(scope, claim)) if isinstance(claim, RerunClaim) else []
        for target in targets:
            cell_id = target.row.id(target.column)
            if not options.selects(spec.id, cell_id, *selection_labels(claim)):
                continue
            table = tables.setdefault(target.claim.for_each, _TableCells())
            table.total += 1
            offered = scores.offered(target.wanted())[:1]
            model = offered and models.get((offered[0].experiment, offered[0].model))
            if model and parse_printed(target.text):
                label = target.row.label(target.column)
                reads = [*target.named, *scores.read_by(offered)]
                table.runnable.append(CellToRerun(target, label, offered[0], model, reads))
    if not tables:
        selection = " that --only selects" if options.only else ""
        raise InputError(f'{spec.place()}: a search needs a claim of "kind: rerun"{selection}.')
    return tables


class TrainingBudgetError(Exception):
    """A set needs a network that the search can no longer afford to train."""


class RationedRunner:
    """A runner that notes which networks it has trained, and can be closed to new ones."""

    def __init__(self, runner: TrialRunner, backend: str) -> None:
        """Wrap a runner, with no network trained yet and training allowed."""
        self._runner, self._backend = runner, backend
        self.trained: set[str] = set()
        """The cache keys of the network trials that it has run."""
        self.may_train = True

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        """Run the trials, unless one would train a new network while that is not allowed.

        It then raises `TrainingBudgetError`, and runs none of them.
        """
        keys = {
            keyed.key
            for keyed in with_cache_keys([trial for trial in trials if trial.keras], self._backend)
        }
        if not (self.may_train or keys <= self.trained):
            raise TrainingBudgetError
        self.trained |= keys
        return self._runner.run(trials)


def _under_one_protocol(spec: Spec, name: str, protocol: str) -> Spec:
    """Return the spec with the named experiment cut down to one of its protocols.

    The other protocols would train models that no cell asks for.
    """
    experiment = spec.experiments[name]
    protocols = experiment.settings.get("protocols")
    if not isinstance(protocols, dict) or protocol not in protocols:
        return spec

    def narrowed(settings: object) -> object:
        """Return a block of settings with only the wanted entry under its `protocols`."""
        if not isinstance(settings, dict) or "protocols" not in settings:
            return settings
        return settings | {"protocols": {protocol: settings["protocols"].get(protocol, {})}}

    parts = {key: narrowed(getattr(experiment, key)) for key in ("settings", "quick")}
    return spec.model_copy(update={"experiments": {name: experiment.model_copy(update=parts)}})


class SearchRuns:
    """Re-runs single cells under any set of assumptions, and keeps the scores.

    Sets that differ only in assumptions which a model does not read share one run of that model.
    """

    def __init__(self, spec: Spec, options: Options, runner: TrialRunner) -> None:
        """Start with nothing run, and wrap the runner so that training can be rationed."""
        self.spec, self._options = spec, options
        self.runner = RationedRunner(runner, options.backend)
        self._no_scores = Scores(spec, (), {})
        self._scores_by_run: dict[str, Scores] = {}

    def _scores(
        self, cell: CellToRerun, wanted: Wanted, choice: AssumptionSet, stand_in: bool
    ) -> Scores:
        """Return the scores of a cell's model alone, under a set of assumptions.

        It is run only if it has not been already. `wanted` holds the fields that pick the cell's
        score. With `stand_in`, least squares takes the place of the network in the same pipeline.
        """
        experiment, model_name = cell.planned.experiment, wanted.get("model", cell.model.name)
        protocol = wanted.get("protocol", cell.planned.protocol)
        reads = self._no_scores.read_by_model(experiment, cell.model.name)
        values = {name: value for name, value in choice.items() if name in reads}
        key = json.dumps([*cell.source, model_name, protocol, values, stand_in], sort_keys=True)
        if key in self._scores_by_run:
            return self._scores_by_run[key]
        spec = _under_one_protocol(with_assumptions(self.spec, values), experiment, protocol)
        study = study_of(spec, experiment, self._options)
        # The model's parameters may be assumptions too, so it is taken from the changed spec.
        full_task = task_of(study)
        models = [
            model
            for model in full_task.models
            if model_name.casefold() in (model.name.casefold(), model.label.casefold())
        ]
        if stand_in:
            linear = built_in_model("least-squares").family
            models = [replace(model, family=linear, candidates=()) for model in models]
        reduced_settings: dict[str, Any] = {"seeds": 1} if cell.cost == "networks" else {}
        if cell.planned.dataset in full_task.datasets:
            reduced_settings["data"] = {"from": cell.planned.dataset}
        task = task_of(replace(study, only=models, replaced=reduced_settings))
        task.check()
        scores = task.run(self.runner).scores if models else []
        named = (score.model_copy(update={"experiment": experiment}) for score in scores)
        self._scores_by_run[key] = Scores(self.spec, named, {})
        return self._scores_by_run[key]

    def on_papers_data(self, cells: Sequence[CellToRerun]) -> list[CellToRerun]:
        """Return those cells for which this machine has the paper's own data, and no substitute.

        The cheapest cell on each data set is run to find that out.
        """
        is_papers: dict[tuple[str, str], bool] = {}
        for cell in sorted(cells, key=lambda cell: COSTS.index(cell.cost)):
            if cell.source not in is_papers:
                scores = self._scores(cell, cell.target.wanted(), {}, cell.cost == "networks")
                is_papers[cell.source] = cell.planned.dataset in scores.papers_datasets
        return [cell for cell in cells if is_papers[cell.source]]

    def match(self, cell: CellToRerun, choice: AssumptionSet, *, stand_in: bool) -> Match | None:
        """Re-run a cell under a set of assumptions, and return how that compares with print.

        The result is None if the re-run gives no number.
        """
        wanted = cell.target.wanted({name: formula_value(value) for name, value in choice.items()})
        scores = self._scores(cell, wanted, choice, stand_in)
        with as_spec_error(self.spec, "claims", self.spec.claims.index(cell.target.claim)):
            return cell.target.match(scores.repeats(wanted, None))


MAX_SETS = 10_000
FINALISTS = 8
"""The most sets that get networks trained for them, unless the user says otherwise."""
_NO_FIGURE = 20.0
"""The misfit of a printed cell that a set leaves undefined. No miss is that bad."""


class TriedSet(Record):
    """How one set of assumptions fits the cells that it was run for."""

    assumptions: dict[str, JsonValue]
    cells: int
    matched: int
    median_miss: float | None
    """The median relative gap beyond the printed rounding, or None if no cell has a figure."""


class Stage(Record):
    """The sets that were run with the models of one cost, best first."""

    models: list[str]
    stand_ins: bool
    """Least squares took the place of each network, only to rank the sets."""
    sets: list[TriedSet]


class SearchedCell(Record):
    """A printed cell beside its re-run under the best set."""

    cell: str
    printed: str
    computed: float | None
    matched: bool


class TableSearch(Record):
    """The outcome of the search for one printed table."""

    table: str
    where: str
    tried: int
    """The number of sets that could be run."""
    refused: int
    """The number of sets that the experiment cannot run. `refusal` is the first one's error."""
    refusal: str = ""
    left_out: int
    """The number of cells that no experiment re-runs, or whose data is not here."""
    stages: list[Stage]
    best: TriedSet
    cells: list[SearchedCell]
    luck: float
    """The p-value: the chance that the best of so many wrong sets would fit as well."""
    shortened: bool
    """Whether the profile shortened any run of the best set."""
    confirmed: bool
    """Whether the best set fits too closely for chance."""
    alike: int
    """The number of other sets that match every cell which the best one matches."""
    settled: dict[str, JsonValue]
    """If it is confirmed, the assumptions on which all those sets agree."""


class ProtocolSearch(Record):
    """The outcome for all tables of a spec, as `hipot sweep --search --json` prints it."""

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
    """A set of assumptions, with its re-run of each cell so far: None if that gave no number."""

    choice: AssumptionSet
    matches: dict[CellToRerun, Match | None] = field(default_factory=dict)

    @property
    def matched(self) -> set[CellToRerun]:
        """Return the cells whose printed value this set reproduces."""
        return {cell for cell, match in self.matches.items() if match and match.agreement}

    @property
    def misfit(self) -> float:
        """Return the sum of the cells' misfits, by which sets are ranked. Lower is better."""
        return sum(match.misfit if match else _NO_FIGURE for match in self.matches.values())

    @property
    def p_value(self) -> float:
        """Return the chance that one wrong set would reproduce as many rows, as closely.

        A row with an undefined cell, or from a shortened run, counts as not reproduced.
        """
        unusable_rows = {
            cell.row
            for cell, match in self.matches.items()
            if not match or match.scores[0].shortened
        }
        fit = TableFit(
            match for cell, match in self.matches.items() if match and cell.row not in unusable_rows
        )
        return fit.p_value(among=len(fit.rows) + len(unusable_rows))

    def covers(self, other: "_Candidate") -> bool:
        """Return whether this set reproduces every cell that the other one does."""
        return self.matched >= other.matched

    @property
    def summary(self) -> TriedSet:
        """Return the record of this set for the output: its values, and how well it fits."""
        misses = [match.miss for match in self.matches.values() if match]
        return TriedSet(
            assumptions=dict(self.choice),
            cells=len(self.matches),
            matched=len(self.matched),
            median_miss=statistics.median(misses) if misses else None,
        )


class _StagedSearch:
    """The search for one table: cheap models run on every set, dearer ones on those in play."""

    def __init__(
        self,
        cells: Sequence[CellToRerun],
        names: Sequence[str],
        runs: SearchRuns,
        finalists: int,
        announce: Callable[[str], None],
    ) -> None:
        """List the values to try for each assumption, and refuse them if they make too many sets.

        Only the assumptions `names` are searched, or all that bear on the cells if that is empty.
        """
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
        self.untrained: list[AssumptionSet] = []

    def announce(self, text: str) -> None:
        """Give the user a line of progress, led by the table's place in the paper."""
        self._announce(f"{self.where}: {text}")

    def _departures(self, candidate: _Candidate) -> int:
        """Return the number of assumptions for which a set does not take the declared value."""
        return sum(value != self.values[name][0] for name, value in candidate.choice.items())

    def _run_stage(
        self,
        candidates: Iterable[_Candidate],
        cells: Sequence[CellToRerun],
        *,
        stand_ins: bool = False,
    ) -> list[_Candidate]:
        """Re-run these cells under each set, note the stage, and return the sets best first.

        Only the first few sets may train networks. A later one is kept if those networks serve it
        too, as they do where it differs only in how forecasts are scored. A set that the experiment
        refuses is dropped. Of two that fit equally well, the one nearer to the declared values
        leads.
        """
        ranked, runner, trainings_left = [], self.runs.runner, self.finalists
        for candidate in candidates:
            runner.may_train, trained_before = trainings_left > 0, len(runner.trained)
            try:
                matches = {
                    cell: self.runs.match(cell, candidate.choice, stand_in=stand_ins)
                    for cell in cells
                }
                ranked.append(_Candidate(candidate.choice, candidate.matches | matches))
            except TrainingBudgetError:
                self.untrained.append(candidate.choice)
            except InputError as error:
                self.refusals.append(str(error))
            if len(runner.trained) > trained_before:
                trainings_left -= 1
                self.announce(
                    f"trained {self.finalists - trainings_left} of at most {self.finalists}."
                )
        if not ranked:
            raise InputError(self.refusals[-1])
        ranked.sort(key=lambda candidate: (round(candidate.misfit, 9), self._departures(candidate)))
        sets = [candidate.summary for candidate in ranked]
        self.stages.append(Stage(models=_model_labels(cells), stand_ins=stand_ins, sets=sets))
        return ranked

    def _corrected_p_value(self, candidate: _Candidate) -> float:
        """Return a set's p-value times the number of sets, at most 1: Bonferroni's correction."""
        return min(1.0, candidate.p_value * self.count)

    @cached_property
    def _cells_by_cost(self) -> dict[Cost, list[CellToRerun]]:
        """Return the table's cells grouped by what their models cost to run, the cheapest first."""
        groups = {cost: [cell for cell in self.cells if cell.cost == cost] for cost in COSTS}
        return {cost: cells for cost, cells in groups.items() if cells}

    def ranked(self) -> list[_Candidate]:
        """Run all stages, and return the sets that are still in play at the end, the best first."""
        combinations = itertools.product(*self.values.values())
        in_play = [
            _Candidate(dict(zip(self.values, values, strict=True))) for values in combinations
        ]
        for cost, cells in self._cells_by_cost.items():
            if self._corrected_p_value(in_play[0]) <= SEARCHED_LEVEL:
                in_play = [candidate for candidate in in_play if candidate.covers(in_play[0])]
            if cost == "networks" and len(in_play) > self.finalists:
                self.announce(f"ranking {len(in_play):,} sets by least squares.")
                before_stand_ins = {id(candidate.choice): candidate for candidate in in_play}
                by_stand_ins = self._run_stage(in_play, cells, stand_ins=True)
                in_play = [before_stand_ins[id(candidate.choice)] for candidate in by_stand_ins]
            models = ", ".join(_model_labels(cells))
            self.announce(f"running {models} on {len(in_play):,} sets.")
            in_play = self._run_stage(in_play, cells)
        return in_play

    def result(self, ranked: Sequence[_Candidate], left_out: int) -> TableSearch:
        """Return the outcome for the table: its best set, and how far that is confirmed.

        `ranked` holds the sets best first, and `left_out` counts the cells that could not be
        re-run.
        """
        best, claim = ranked[0], self.cells[0].target.claim
        confirmed = self._corrected_p_value(best) <= SEARCHED_LEVEL
        alike = (
            [candidate for candidate in ranked[1:] if candidate.covers(best)]
            if best.matched
            else []
        )
        # A set whose networks were never trained was never ruled out.
        open_sets = [*(candidate.choice for candidate in alike), *self.untrained]
        return TableSearch(
            table=claim.for_each,
            where=self.where,
            tried=self.count - len(self.refusals),
            refused=len(self.refusals),
            refusal=next(iter(self.refusals), ""),
            left_out=left_out,
            stages=self.stages,
            best=best.summary,
            cells=[_searched_cell(cell, best.matches[cell]) for cell in self.cells],
            luck=self._corrected_p_value(best),
            shortened=any(match.scores[0].shortened for match in best.matches.values() if match),
            confirmed=confirmed,
            alike=len(alike),
            settled={
                name: value
                for name, value in best.choice.items()
                if confirmed and all(other[name] == value for other in open_sets)
            },
        )


def _model_labels(cells: Sequence[CellToRerun]) -> list[str]:
    """Return the labels of the models behind these cells, each once."""
    return list(dict.fromkeys(cell.model.label for cell in cells))


def _searched_cell(cell: CellToRerun, match: Match | None) -> SearchedCell:
    """Return the record of a printed cell beside its re-run, for the output."""
    return SearchedCell(
        cell=cell.label,
        printed=plain_text(cell.target.text),
        computed=match.centre if match else None,
        matched=bool(match and match.agreement),
    )


def search(
    spec: Spec,
    options: Options,
    names: Sequence[str] = (),
    *,
    finalists: int = FINALISTS,
    announce: Callable[[str], None] = lambda _: None,
) -> ProtocolSearch:
    """Search for the set of assumptions that reproduces each table of a spec's `rerun` claims.

    It tries all combinations of the assumptions `names`, or of all that bear on the table if that
    is empty. At most `finalists` sets get networks trained for them. `announce` is given lines of
    progress. If no table can be re-run on the paper's own data, it raises `UndecidedError`.
    """
    check_assumption_names(spec, names)
    check_data([spec], options)
    if options.profile == "audit":
        raise InputError("A search runs experiments, so it needs the quick or the paper profile.")
    tables, searched, skipped = _cells_by_table(spec, options), [], []
    with open_runner(
        jobs=options.jobs, backend=options.backend, scheduler=options.scheduler, progress=False
    ) as runner:
        runs = SearchRuns(spec, options, runner)
        for name, selected in tables.items():
            where = ", ".join(spec.tables[name].where)
            if not (cells := runs.on_papers_data(selected.runnable)):
                skipped.append(
                    f"{where}: no cell of it can be re-run here on the paper's own data."
                )
                continue
            staged = _StagedSearch(cells, names, runs, finalists, announce)
            searched.append(staged.result(staged.ranked(), selected.total - len(cells)))
    if not searched:
        raise UndecidedError("\n".join([*skipped, "Use hipot fetch, or --data NAME=PATH."]))
    errors = [str(failure) for failure in runner.failures]
    return ProtocolSearch(
        spec=spec.id, profile=options.profile, tables=searched, skipped=skipped, errors=errors
    )
