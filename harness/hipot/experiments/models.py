"""From a spec's `models:` block to models that can be fitted."""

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
    """A family with its parameters, or else a choice among `candidates`."""

    name: str
    label: str
    family: ModelFamily | None
    prepare: Sequence[JsonValue] = ()
    """As written, since each task has steps of its own."""
    candidates: Sequence["Model"] = ()
    on: Literal["validation", "test"] = "validation"
    key: str = ""
    """Its entry in the spec's `models:`, if it has one."""

    @property
    def tried(self) -> Sequence["Model"]:
        """Its candidates, or else itself."""
        return self.candidates or [self]

    @property
    def families(self) -> list[ModelFamily]:
        return [each.family for each in self.tried if each.family]

    def own_steps(self, spec: Spec, record: type[R]) -> R:
        """Its `prepare`, checked by a task's record of that one field."""
        written = {"prepare": list(self.prepare)}
        return validated(record, written, lambda path: spec.place("models", self.key, *path))

    @property
    def trained(self) -> bool:
        return not all(family.baseline for family in self.families)


def built_in_model(name: str) -> Model:
    """A family with its defaults, which an experiment may name with no entry in `models:`."""
    label = name.replace("-", " ").capitalize() if name.islower() else name
    return Model(name, label, FAMILIES[name]())


def printed_rows(spec: Spec, table: str, place: Place) -> list[Row]:
    """A table's rows by column: numbers as printed, text as text, and None for a blank."""
    if table not in spec.tables:
        raise InputError(f'{place}: there is no table "{table}".{suggestion(table, spec.tables)}')
    columns = spec.tables[table].columns
    rows = (
        dict(zip(columns, map(face_value, row), strict=True)) for row in spec.tables[table].rows
    )
    return [{name: None if cell != cell else cell for name, cell in row.items()} for row in rows]


def filled(node: Any, values: Row, place: Place) -> Any:
    """With each `{name}` replaced. One that stands alone keeps its type."""

    def value(match: re.Match[str]) -> Any:
        if match[1] not in values:
            hint = suggestion(match[1], values)
            raise InputError(f"{place}: no column or grid gives a value to {match[0]}.{hint}")
        found = values[match[1]]
        return int(found) if isinstance(found, float) and found.is_integer() else found

    if isinstance(node, dict):
        return {key: filled(item, values, place) for key, item in node.items()}
    if isinstance(node, list):
        return [filled(item, values, place) for item in node]
    if not isinstance(node, str):
        return node
    alone = _PLACEHOLDER.fullmatch(node)
    return value(alone) if alone else _PLACEHOLDER.sub(lambda match: str(value(match)), node)


def _one(spec: Spec, key: str, values: Row, training: Row) -> Model:
    written, here = spec.models[key], spec.place("models", key)
    estimator = filled(written.estimator or "network", values, here)
    if estimator not in FAMILIES:
        hint = suggestion(str(estimator), FAMILIES)
        place = spec.place("models", key, "estimator")
        raise InputError(f'{place}: there is no estimator "{estimator}".{hint}')
    parameters = written.parameters
    if written.layers:
        own = written.model_dump(include=_OF_NETWORKS, exclude_unset=True)
        parameters = {**training, **written.training, **own}

    def locate(path: KeyPath) -> Place:
        if not written.layers:
            return spec.place("models", key, "parameters", *path)
        return spec.place("models", key, *(() if _OF_NETWORKS & {*path} else ["training"]), *path)

    family = validated(FAMILIES[estimator], filled(parameters, values, here), locate)
    name, label = (str(filled(text, values, here)) for text in (written.name or key, written.label))
    prepare = filled(written.prepare, values, here)
    return Model(name, name if label == key else label, family, prepare, key=key)


def _searched(spec: Spec, key: str, row: Row, training: Row) -> Model:
    """The model as written, or the choice among the points of its grid."""
    select = spec.models[key].select
    if select is None or isinstance(select.over, list):
        return _one(spec, key, row, training)
    points = [dict(zip(select.over, each, strict=True)) for each in product(*select.over.values())]
    models = [_one(spec, key, {**row, **point}, training) for point in points]
    candidates = [
        replace(model, name=f"{model.name} ({', '.join(f'{k}={v}' for k, v in point.items())})")
        for model, point in zip(models, points, strict=True)
    ]
    return replace(models[0], family=None, candidates=candidates, on=select.on)


def _expanded(spec: Spec, key: str, written: ModelSpec, training: Row) -> Iterator[Model]:
    place = spec.place("models", key, "for_each")
    rows = [row for table in written.for_each for row in printed_rows(spec, table, place)]
    return (_searched(spec, key, row, training) for row in rows or [{}])


def models_of(spec: Spec, training: Row | None = None) -> dict[str, Model]:
    """Every model of the spec by name. `training` holds the defaults of its networks."""
    models: dict[str, Model] = {}
    choices = {key: m for key, m in spec.models.items() if not (m.layers or m.estimator)}
    for key, written in spec.models.items():
        for model in () if key in choices else _expanded(spec, key, written, training or {}):
            if models.setdefault(model.name, model) != model:
                raise InputError(
                    f'{spec.place("models", key)}: two models are named "{model.name}". '
                    'Give "name" a {column} that differs between rows.'
                )
    for key, written in choices.items():
        assert written.select is not None
        place = spec.place("models", key, "select", "over")
        among = models_named(list(written.select.over), models, place)
        candidates = [each for model in among for each in model.tried]
        models[key] = Model(key, written.label, None, (), candidates, written.select.on, key)
    return models


def models_named(names: Sequence[str], models: Mapping[str, Model], place: Place) -> list[Model]:
    """By their names, the keys of their entries, or the names of families."""
    found: dict[str, Model] = {}
    for name in names:
        matches = [model for model in models.values() if name in (model.name, model.key)]
        plain = [n for n, family in FAMILIES.items() if not _needs_parameters(family)]
        if not matches and name not in plain:
            hint = suggestion(name, [*models, *plain])
            raise InputError(f'{place}: there is no model "{name}".{hint}')
        found |= {model.name: model for model in matches or [built_in_model(name)]}
    return list(found.values())


def _needs_parameters(family: type[ModelFamily]) -> bool:
    return any(field.is_required() for field in family.model_fields.values())
