"""What a run takes in besides its specs: the values of `--set`, and data files.

`with_overrides` and `check_data` hold `--set` and `--data` against the specs. `load_datasets` reads
the data files that a spec's formulas name, as in `max(etth1.ot)`. Experiments read their data
themselves.
"""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from hipot.data import ett
from hipot.data.files import checksum, find_dataset_file
from hipot.errors import InputError, suggestion
from hipot.experiments.engine import check_spec, task_of
from hipot.experiments.study import Study
from hipot.formula.evaluate import TableValue
from hipot.grading.options import Options
from hipot.reasons import NamedReason, Reason
from hipot.records import DataSource
from hipot.spec.claims import PrintedClaim
from hipot.spec.loader import file_beside, with_assumptions
from hipot.spec.schema import Spec
from hipot.spec.scope import equations_and_names_used


def with_overrides(specs: Sequence[Spec], options: Options) -> list[Spec]:
    """Return the specs with the values of `--set` in place of their assumptions' own.

    A key that is no assumption of any spec, or a value that a spec cannot take, is refused.
    """
    known = [
        key for spec in specs for name in spec.assumptions for key in (name, f"{spec.id}.{name}")
    ]
    for key in options.overrides:
        if key not in known:
            raise InputError(f'--set: there is no assumption "{key}".{suggestion(key, known)}')
    overridden = []
    for spec in specs:
        given = {key.removeprefix(f"{spec.id}."): value for key, value in options.overrides.items()}
        if values := {name: value for name, value in given.items() if name in spec.assumptions}:
            spec = with_assumptions(spec, values)
            check_spec(spec)
        overridden.append(spec)
    return overridden


def data_names(spec: Spec) -> set[str]:
    """Return every NAME that `--data NAME=PATH` may give for a spec or its experiments."""
    tasks = (task_of(Study(spec, name)) for name in spec.experiments)
    return {*spec.datasets, *(name for task in tasks for name in task.datasets)}


def check_data(specs: Sequence[Spec], options: Options) -> None:
    """Refuse a `--data NAME=PATH` whose name no spec reads, or whose file does not exist."""
    known = {name for spec in specs for name in data_names(spec)} if options.data else set()
    for name, path in options.data.items():
        if name not in known:
            raise InputError(
                f'--data: no spec of this run reads "{name}".{suggestion(name, known)}'
            )
        if not path.is_file():
            raise InputError(f"--data {name}: there is no file {path}.")


@dataclass
class Datasets:
    """The data sets that a spec's formulas read: those that are here, and those that are not."""

    tables: dict[str, TableValue] = field(default_factory=dict)
    sources: list[DataSource] = field(default_factory=list)
    absent: dict[str, Reason] = field(default_factory=dict)
    """The reason for each one that is not here, which says how to get it."""


def _columns_read(spec: Spec, dataset: str) -> dict[str, bool]:
    """Return the columns of a data set that claims name, and for each whether it holds times.

    A column holds times if a formula passes it to `minutes`.
    """
    formulas = [
        formula.tree
        for claim in spec.claims
        if isinstance(claim, PrintedClaim)
        for formula in (claim.check, claim.meant, claim.when, *claim.let.values())
        if formula
    ]

    def columns_in(trees: Iterable[ast.AST]) -> list[str]:
        """Return each `column` that these formulas write as `dataset.column`."""
        nodes = (node for tree in trees for node in ast.walk(tree))
        return [
            node.attr
            for node in nodes
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == dataset
        ]

    calls = (node for tree in formulas for node in ast.walk(tree) if isinstance(node, ast.Call))
    times = columns_in(call for call in calls if ast.unparse(call.func) == "minutes")
    return {name: name in times for name in columns_in(formulas)}


def _read_columns(path: Path, wanted: Mapping[str, bool]) -> dict[str, NDArray[Any]]:
    """Read the `wanted` columns of a user's table, and all its other numeric ones, by name.

    `wanted` says of each column whether it holds times.
    """
    from hipot.tables import Column, read_table

    table = read_table(
        path,
        [Column(name, kind="time" if is_time else "number") for name, is_time in wanted.items()],
    )
    return {**table.other_numbers(), **table.numbers, **table.times}


def _is_read_by_formulas(spec: Spec, name: str) -> bool:
    """Return whether a claim or finding names a data set itself, and not just an experiment."""
    parts = [*spec.claims, *spec.findings]
    formulas = [getattr(part, key, None) for part in parts for key in ("check", "meant", "when")]
    formulas += [formula for part in parts for formula in getattr(part, "let", {}).values()]
    in_a_summary = any(name in finding.summary for finding in spec.findings)
    return in_a_summary or name in equations_and_names_used(spec, formulas)[1]


def _papers_data_file(spec: Spec, name: str, given: Mapping[str, Path]) -> Path | None:
    """Return the file that holds one of the paper's own data sets, or None if it is not here.

    `given` holds the files of `--data`. If the spec has a checksum, a file with another does not
    count.
    """
    dataset, place = spec.datasets[name], spec.place("datasets", name, "file")
    if dataset.sha256:
        file = find_dataset_file(name, given.get(name), place.file.parent, **dataset.model_dump())
        return file.path if file and file.evidence == "paper-data" else None
    return given.get(name) or (file_beside(place, dataset.file) if dataset.file else None)


def load_datasets(spec: Spec, given: Mapping[str, Path]) -> Datasets:
    """Read the data sets that a spec's formulas name, and note why any of them is absent.

    `given` holds the files of `--data`.
    """
    datasets = Datasets()
    for name, dataset in spec.datasets.items():
        if not _is_read_by_formulas(spec, name):
            continue
        published = name in ett.FILES and not (dataset.file or dataset.sha256)
        path = (
            ett.published_path(name, given) if published else _papers_data_file(spec, name, given)
        )
        if path is None:
            datasets.absent[name] = NamedReason(
                kind="needs-fetch" if published else "needs-file", names=(name,)
            )
            continue
        columns = (
            ett.published_columns(path)
            if published
            else _read_columns(path, _columns_read(spec, name))
        )
        datasets.tables[name] = TableValue(columns, {})
        datasets.sources.append(
            DataSource(
                name=name,
                description=dataset.description or path.name,
                evidence="paper-data",
                sha256=checksum(path),
                rows=max(map(len, columns.values()), default=0),
            )
        )
    return datasets
