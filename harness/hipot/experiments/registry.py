"""What a spec may name: each step, split, model family, metric and analysis is registered."""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, GetCoreSchemaHandler, JsonValue
from pydantic_core import CoreSchema, core_schema

from hipot.errors import suggestion

T = TypeVar("T")


def _flattened(written: Any) -> list[Any]:
    if not isinstance(written, list):
        return [] if written is None else [written]
    return [item for each in written for item in _flattened(each)]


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

    def __init__(self, what: str) -> None:
        self.what = what
        self._things: dict[str, Any] = {}
        self._unlisted: dict[str, Any] = {}

    def __getitem__(self, name: str) -> T:
        thing: T = self._things[name]
        return thing

    def __iter__(self) -> Iterator[str]:
        return iter(self._things)

    def __len__(self) -> int:
        return len(self._things)

    def add(self, name: str, thing: T) -> None:
        self._things[name] = thing

    def add_unlisted(self, name: str, thing: T) -> None:
        """It survives `dump` and `parse`, on its way to a worker, but no look-up finds it."""
        self._unlisted[name] = thing

    def register(self, name: str) -> Callable[[Any], Any]:
        """`add`, as a decorator."""

        def decorate(thing: T) -> T:
            self.add(name, thing)
            return thing

        return decorate

    def known(self, name: Any) -> str:
        if not isinstance(name, str) or name not in self:
            raise ValueError(f'there is no {self.what} "{name}".{suggestion(str(name), self)}')
        return name

    def parse(self, written: Any) -> Any:
        """The record that a spec's words stand for."""
        if type(written) in (self._things | self._unlisted).values():
            return written
        if isinstance(written, dict) and len(written) != 1:
            raise ValueError(f"write one {self.what}, as its name or as {{name: {{options}}}}")
        name, options = next(iter(written.items())) if isinstance(written, dict) else (written, {})
        record = self._unlisted.get(str(name)) or self._things[self.known(name)]
        if not isinstance(options, dict):
            if not record.model_fields:
                raise ValueError(f'"{name}" takes no options')
            options = {next(iter(record.model_fields)): options}
        return record.model_validate(options)

    def dump(self, record: Any) -> dict[str, JsonValue]:
        """The inverse of `parse`."""
        return {self.name_of(record): record.model_dump(mode="json")}

    def name_of(self, record: Any) -> str:
        """Return the name under which the record's class is registered."""
        things = self._things | self._unlisted
        return next(name for name, thing in things.items() if thing is type(record))

    def __get_pydantic_core_schema__(self, source: Any, _: GetCoreSchemaHandler) -> CoreSchema:
        if source is str:
            return core_schema.no_info_plain_validator_function(self.known)
        dump = core_schema.plain_serializer_function_ser_schema(self.dump)
        return core_schema.no_info_plain_validator_function(self.parse, serialization=dump)
