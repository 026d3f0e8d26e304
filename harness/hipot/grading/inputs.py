"""The data files that a spec's formulas read, as tables.

Applies `--set` to the specs of a run, and checks `--data` against them.
"""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hipot.data import ett
from hipot.data.files import checksum, find_file
from hipot.errors import InputError, suggestion
from hipot.experiments.engine import check_spec
from hipot.formula.evaluate import TableValue
from hipot.grading.experiments import data_names
from hipot.grading.options import Options
from hipot.reasons import NamedReason, Reason
from hipot.records import DataSource
from hipot.spec.claims import PrintedClaim
from hipot.spec.loader import beside, with_assumptions
from hipot.spec.schema import Spec
from hipot.spec.scope import equations_and_names_used


@dataclass
class Datasets:
    tables: dict[str, TableValue] = field(default_factory=dict)
    sources: list[DataSource] = field(default_factory=list)
    absent: dict[str, Reason] = field(default_factory=dict)
    """How to get each one that is not here."""


def _columns_read(spec: Spec, dataset: str) -> dict[str, bool]:
    """The columns that claims name, and whether each is handed to `minutes` as a time."""
    formulas = [
        formula.tree
        for claim in spec.claims
        if isinstance(claim, PrintedClaim)
        for formula in (claim.check, claim.meant, claim.when, *claim.let.values())
        if formula
    ]

    def named(trees: Iterable[ast.AST]) -> list[str]:
        nodes = (node for tree in trees for node in ast.walk(tree))
        return [
            n.attr
            for n in nodes
            if isinstance(n, ast.Attribute) and getattr(n.value, "id", "") == dataset
        ]

    calls = (node for tree in formulas for node in ast.walk(tree) if isinstance(node, ast.Call))
    times = named(call for call in calls if ast.unparse(call.func) == "minutes")
    return {name: name in times for name in named(formulas)}


def _users_file(path: Path, wanted: Mapping[str, bool]) -> dict[str, Any]:
    from hipot.tables import Column, read_table

    table = read_table(
        path,
        [Column(name, kind="time" if is_time else "number") for name, is_time in wanted.items()],
    )
    return {**table.other_numbers(), **table.numbers, **table.times}


def _is_read(spec: Spec, name: str) -> bool:
    """One that only experiments read is left to them."""
    parts = [*spec.claims, *spec.findings]
    formulas = [getattr(part, key, None) for part in parts for key in ("check", "meant", "when")]
    formulas += [formula for part in parts for formula in getattr(part, "let", {}).values()]
    in_a_summary = any(name in finding.summary for finding in spec.findings)
    return in_a_summary or name in equations_and_names_used(spec, formulas)[1]


def _papers_file(spec: Spec, name: str, given: Mapping[str, Path]) -> Path | None:
    dataset, place = spec.datasets[name], spec.place("datasets", name, "file")
    if dataset.sha256:
        file = find_file(name, given.get(name), place.file.parent, **dataset.model_dump())
        return file.path if file and file.evidence == "paper-data" else None
    return given.get(name) or (beside(place, dataset.file) if dataset.file else None)


def load_datasets(spec: Spec, given: Mapping[str, Path]) -> Datasets:
    found = Datasets()
    for name, dataset in spec.datasets.items():
        if not _is_read(spec, name):
            continue
        published = name in ett.FILES and not (dataset.file or dataset.sha256)
        path = ett.published_path(name, given) if published else _papers_file(spec, name, given)
        if path is None:
            found.absent[name] = NamedReason(
                kind="needs-fetch" if published else "needs-file", names=(name,)
            )
            continue
        columns = (
            ett.published_columns(path)
            if published
            else _users_file(path, _columns_read(spec, name))
        )
        found.tables[name] = TableValue(columns, {})
        found.sources.append(
            DataSource(
                name=name,
                description=dataset.description or path.name,
                evidence="paper-data",
                sha256=checksum(path),
                rows=max(map(len, columns.values()), default=0),
            )
        )
    return found


def with_overrides(specs: Sequence[Spec], options: Options) -> list[Spec]:
    known = [key for s in specs for name in s.assumptions for key in (name, f"{s.id}.{name}")]
    for key in options.overrides:
        if key not in known:
            raise InputError(f'--set: there is no assumption "{key}".{suggestion(key, known)}')
    changed = []
    for spec in specs:
        own = {key.removeprefix(f"{spec.id}."): value for key, value in options.overrides.items()}
        own = {name: value for name, value in own.items() if name in spec.assumptions}
        changed.append(with_assumptions(spec, own) if own else spec)
        if own:
            check_spec(changed[-1])
    return changed


def check_data(specs: Sequence[Spec], options: Options) -> None:
    known = {name for spec in specs for name in data_names(spec)} if options.data else set()
    for name, path in options.data.items():
        if name not in known:
            raise InputError(
                f'--data: no spec of this run reads "{name}".{suggestion(name, known)}'
            )
        if not path.is_file():
            raise InputError(f"--data {name}: there is no file {path}.")
