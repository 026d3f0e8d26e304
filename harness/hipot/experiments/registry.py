"""The registries through which a spec names a step, split, source, estimator or metric.

A spec is data, and can use only what is registered. A `Registry` maps names to things of one kind,
and also tells pydantic how to read and write a setting that names one.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, GetCoreSchemaHandler, JsonValue
from pydantic_core import CoreSchema, core_schema

from hipot.errors import suggestion

T = TypeVar("T")


def _flattened(written: object) -> list[object]:
    """Return a value or nested lists of values as one flat list, leaving out each None."""
    if not isinstance(written, list):
        return [] if written is None else [written]
    return [value for item in written for value in _flattened(item)]


OneOrMore = Annotated[list[T], BeforeValidator(_flattened)]
"""A list, whose brackets may be left off. An assumption within it may give several, or none."""

OrItsNames = BeforeValidator(lambda x: x if isinstance(x, dict | BaseModel) else {"names": x})
"""Marks a record that may be written as just its `names`."""


class Registry(Mapping[str, T]):
    """Named things of one kind, and the pydantic marker of a field that names one.

    `Annotated[str, registry]` takes a name. Where the things are record classes,
    `Annotated[Base, registry]` takes `name`, `{name: {options}}` or `{name: first option}`.
    """

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __init__(self, kind: str) -> None:
        """Start an empty registry. `kind` is what errors call an entry, such as "step"."""
        self.kind = kind
        self._listed: dict[str, Any] = {}
        self._unlisted: dict[str, Any] = {}

    def __getitem__(self, name: str) -> T:
        entry: T = self._listed[name]
        return entry

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def add(self, name: str, entry: T) -> None:
        """Register an entry under the name by which a spec refers to it."""
        self._listed[name] = entry

    def add_unlisted(self, name: str, entry: T) -> None:
        """Register a class that `dump` and `parse` accept, but that no look-up or listing finds.

        This lets a user's own model travel to a worker without being a name that a spec can use.
        """
        self._unlisted[name] = entry

    def register(self, name: str) -> Callable[[Any], Any]:
        """Return a decorator that registers a class under this name."""

        def decorate(entry: T) -> T:
            """Register the class, and return it unchanged."""
            self.add(name, entry)
            return entry

        return decorate

    def known(self, name: object) -> str:
        """Return the name if it is registered, or raise a `ValueError` that suggests a near one."""
        if not isinstance(name, str) or name not in self:
            raise ValueError(f'there is no {self.kind} "{name}".{suggestion(str(name), self)}')
        return name

    def parse(self, written: object) -> Any:
        """Build the registered record that a spec writes as `name` or `{name: options}`.

        Options that are not a mapping are the value of the record's first field.
        """
        if type(written) in (self._listed | self._unlisted).values():
            return written
        if isinstance(written, dict) and len(written) != 1:
            raise ValueError(f"write one {self.kind}, as its name or as {{name: {{options}}}}")
        name, options = next(iter(written.items())) if isinstance(written, dict) else (written, {})
        record = self._unlisted.get(str(name)) or self._listed[self.known(name)]
        if not isinstance(options, dict):
            if not record.model_fields:
                raise ValueError(f'"{name}" takes no options')
            options = {next(iter(record.model_fields)): options}
        return record.model_validate(options)

    def dump(self, record: BaseModel) -> dict[str, JsonValue]:
        """Write a registered record as `{name: {options}}`, which `parse` reads back."""
        return {self.name_of(record): record.model_dump(mode="json")}

    def name_of(self, record: object) -> str:
        """Return the name under which the record's class is registered."""
        entries = self._listed | self._unlisted
        return next(name for name, entry in entries.items() if entry is type(record))

    def __get_pydantic_core_schema__(self, source: object, _: GetCoreSchemaHandler) -> CoreSchema:
        """Tell pydantic to check a marked field as a registered name, or to parse its record."""
        if source is str:
            return core_schema.no_info_plain_validator_function(self.known)
        dump = core_schema.plain_serializer_function_ser_schema(self.dump)
        return core_schema.no_info_plain_validator_function(self.parse, serialization=dump)
