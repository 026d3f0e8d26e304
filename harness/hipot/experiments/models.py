"""Reads a spec's `models:` block into `Model` records that can be fitted.

One entry may stand for many models: one for each row of a printed table (`for_each`), each of them
perhaps a choice among the points of a grid (`select`). Their values fill the entry's `{name}`
placeholders.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, TypeVar

from pydantic import JsonValue

from hipot.errors import InputError, suggestion
from hipot.experiments.estimators import FAMILIES, ModelFamily
from hipot.records import Record
from hipot.spec.document import Place
from hipot.spec.experiments import ModelSpec
from hipot.spec.schema import Spec
from hipot.spec.scope import face_value
from hipot.spec.validation import KeyPath, validated

R = TypeVar("R", bound=Record)
Row = Mapping[str, Any]
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_OF_NETWORKS = {"layers", "optimizer", "learning_rate", "loss"}


@dataclass(frozen=True)
class Model:
    """A named model: a family with its parameters and steps, or a choice among `candidates`."""

    name: str
    label: str
    family: ModelFamily | None
    prepare: Sequence[JsonValue] = ()
    """As written, since each task has steps of its own."""
    candidates: Sequence["Model"] = ()
    on: Literal["validation", "test"] = "validation"
    """The rows on which a choice among the candidates is made."""
    key: str = ""
    """Its entry in the spec's `models:`, if it has one."""

    @property
    def tried(self) -> Sequence["Model"]:
        """The models that are actually fitted for it: its candidates, or else just itself."""
        return self.candidates or [self]

    @property
    def families(self) -> list[ModelFamily]:
        """The estimator of each of its candidates, or else its own."""
        return [model.family for model in self.tried if model.family]

    def parse_steps(self, spec: Spec, record: type[R]) -> R:
        """Check the model's own `prepare` steps, as a task's `record` that has just that field."""
        written = {"prepare": list(self.prepare)}
        return validated(record, written, lambda path: spec.place("models", self.key, *path))

    @property
    def trained(self) -> bool:
        """Whether it is more than a baseline, so that the guards should compare it with those."""
        return not all(family.baseline for family in self.families)


def built_in_model(name: str) -> Model:
    """Return the estimator of this name with its defaults, as a model that needs no entry."""
    label = name.replace("-", " ").capitalize() if name.islower() else name
    return Model(name, label, FAMILIES[name]())


def printed_rows(spec: Spec, table: str, place: Place) -> list[Row]:
    """Return a spec's table as a dict for each row: numbers at face value, None for a blank."""
    if table not in spec.tables:
        raise InputError(f'{place}: there is no table "{table}".{suggestion(table, spec.tables)}')
    columns = spec.tables[table].columns
    rows = (
        dict(zip(columns, map(face_value, row), strict=True)) for row in spec.tables[table].rows
    )
    return [{name: None if cell != cell else cell for name, cell in row.items()} for row in rows]


def filled(node: Any, values: Row, place: Place) -> Any:
    """Return nested settings with each `{name}` in their text replaced by its value.

    A placeholder that stands alone keeps the value's type: with `{"n": 8}`, `"{n}"` becomes 8 and
    `"lstm-{n}"` becomes `"lstm-8"`.
    """

    def value(match: re.Match[str]) -> Any:
        """Return the value for one placeholder, as an int if it is whole, or refuse its name."""
        if match[1] not in values:
            hint = suggestion(match[1], values)
            raise InputError(f"{place}: no column or grid gives a value to {match[0]}.{hint}")
        cell = values[match[1]]
        return int(cell) if isinstance(cell, float) and cell.is_integer() else cell

    if isinstance(node, dict):
        return {key: filled(item, values, place) for key, item in node.items()}
    if isinstance(node, list):
        return [filled(item, values, place) for item in node]
    if not isinstance(node, str):
        return node
    alone = _PLACEHOLDER.fullmatch(node)
    return value(alone) if alone else _PLACEHOLDER.sub(lambda match: str(value(match)), node)


def _build_model(spec: Spec, key: str, values: Row, training: Row) -> Model:
    """Build the model that a spec's entry describes, with its placeholders set to `values`.

    `training` holds the experiment's defaults for networks.
    """
    written, here = spec.models[key], spec.place("models", key)
    estimator = filled(written.estimator or "network", values, here)
    if estimator not in FAMILIES:
        hint = suggestion(str(estimator), FAMILIES)
        place = spec.place("models", key, "estimator")
        raise InputError(f'{place}: there is no estimator "{estimator}".{hint}')
    parameters = written.parameters
    if written.layers:
        network_settings = written.model_dump(include=_OF_NETWORKS, exclude_unset=True)
        parameters = {**training, **written.training, **network_settings}

    def locate(path: KeyPath) -> Place:
        """Return where in the spec one of the model's parameters is written, for an error."""
        if not written.layers:
            return spec.place("models", key, "parameters", *path)
        return spec.place("models", key, *(() if _OF_NETWORKS & {*path} else ["training"]), *path)

    family = validated(FAMILIES[estimator], filled(parameters, values, here), locate)
    name, label = (str(filled(text, values, here)) for text in (written.name or key, written.label))
    prepare = filled(written.prepare, values, here)
    return Model(name, name if label == key else label, family, prepare, key=key)


def _model_or_grid(spec: Spec, key: str, row: Row, training: Row) -> Model:
    """Build an entry's model for one table row, as a choice among its grid's points if any."""
    select = spec.models[key].select
    if select is None or isinstance(select.over, list):
        return _build_model(spec, key, row, training)
    grid = select.over
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    models = [_build_model(spec, key, {**row, **point}, training) for point in points]
    candidates = []
    for model, point in zip(models, points, strict=True):
        settings = ", ".join(f"{name}={value}" for name, value in point.items())
        candidates.append(replace(model, name=f"{model.name} ({settings})"))
    return replace(models[0], family=None, candidates=candidates, on=select.on)


def _models_of_entry(spec: Spec, key: str, written: ModelSpec, training: Row) -> Iterator[Model]:
    """Yield an entry's model for each row of its `for_each` tables, or else its one model."""
    place = spec.place("models", key, "for_each")
    rows = [row for table in written.for_each for row in printed_rows(spec, table, place)]
    return (_model_or_grid(spec, key, row, training) for row in rows or [{}])


def models_of(spec: Spec, training: Row | None = None) -> dict[str, Model]:
    """Return every model of a spec by name. `training` holds the defaults of its networks."""
    models: dict[str, Model] = {}
    choices = {
        key: entry for key, entry in spec.models.items() if not (entry.layers or entry.estimator)
    }
    for key, written in spec.models.items():
        for model in () if key in choices else _models_of_entry(spec, key, written, training or {}):
            if models.setdefault(model.name, model) != model:
                raise InputError(
                    f'{spec.place("models", key)}: two models are named "{model.name}". '
                    'Give "name" a {column} that differs between rows.'
                )
    for key, written in choices.items():
        assert written.select is not None
        place = spec.place("models", key, "select", "over")
        among = models_named(list(written.select.over), models, place)
        candidates = [candidate for model in among for candidate in model.tried]
        models[key] = Model(key, written.label, None, (), candidates, written.select.on, key)
    return models


def models_named(names: Sequence[str], models: Mapping[str, Model], place: Place) -> list[Model]:
    """Return the models that these names stand for, or refuse a name that is unknown.

    A name is that of a model, the key of an entry in `models:`, or an estimator with its defaults.
    """
    chosen: dict[str, Model] = {}
    for name in names:
        matches = [model for model in models.values() if name in (model.name, model.key)]
        plain = [n for n, family in FAMILIES.items() if not _needs_parameters(family)]
        if not matches and name not in plain:
            hint = suggestion(name, [*models, *plain])
            raise InputError(f'{place}: there is no model "{name}".{hint}')
        chosen |= {model.name: model for model in matches or [built_in_model(name)]}
    return list(chosen.values())


def _needs_parameters(family: type[ModelFamily]) -> bool:
    """Tell whether an estimator has a parameter with no default, and so needs an entry."""
    return any(field.is_required() for field in family.model_fields.values())
