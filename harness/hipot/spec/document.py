"""Reads YAML into containers that remember their lines, and numbers that keep their digits.

The result is a *document*: a spec as it was written, before anything is validated. Every key and
item has its `Place`, so that an error can name a file and a line. An unquoted number stays text,
because 110.60 says more about rounding than 110.6.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError
from ruamel.yaml.reader import ReaderError

from hipot.errors import InputError, suggestion

Node: TypeAlias = Any
"""A part of a document: a mapping, a list or a scalar, whose shape nothing has checked yet."""
_Event: TypeAlias = Any
"""One event of ruamel.yaml's parser, such as the start of a mapping. Their fields are untyped."""

MAX_BYTES = 5_000_000
MAX_VALUES = 500_000
MAX_DEPTH = 30
MAX_CHARACTERS = 4 * MAX_BYTES

_NUMBER = re.compile(r"[-+]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,3})?", re.ASCII)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
# The YAML parser tells its errors apart only by their wording. The last remedy fits any error.
_REMEDIES = {
    "tab character": "Indent with spaces. In a pasted table, fill the first cell.",
    "cannot start any token": "Indent with spaces, and quote text that starts with >, %, @ or `.",
    "mapping values": 'Quote text that holds ": ", and line up keys of the same block.',
    "unexpected ':'": "Put a space after a key's colon, and quote text that holds one.",
    "expected ':'": 'Write "key: value", with a space after the colon.',
    "expected ','": "Close the bracket, or quote text that holds brackets or commas.",
    "quoted scalar": "Close the quote. Put text with backslashes in single quotes.",
    "alias": "Quote text that starts with *.",
    "block scalar": "Quote text that starts with > or |, or begin the block on the next line.",
    "": "Check the indentation, and quote the whole of a text that starts with a quote or bracket.",
}


@dataclass(frozen=True)
class Place:
    """A line of a file, counted from 1. It prints as `file:line`."""

    file: Path
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Digits(str):
    """An unquoted number, kept as the text that was typed."""


class Lines(str):
    """The text of a YAML `|` block, whose lines are those of the file from the place `first` on."""

    first: Place


class PlacedMapping(dict[str, Node]):
    """A YAML mapping, with the place of each key."""

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[str, Place] = {}
        self.before_upgrade: dict[str, Node] = {}
        """Of a whole document of format 1: the blocks that its upgrade rewrote."""

    def add(self, key: str, value: Node, place: Place) -> None:
        """Add a key that was written at this place, and refuse one that is already there."""
        if key in self:
            raise InputError(f'{place}: "{key}" is given twice, here and at {self.places[key]}.')
        self[key], self.places[key] = value, place

    def inherit(self, other: "PlacedMapping") -> None:
        """Copy from another mapping the keys that this one lacks, with their values and places."""
        for key, value in other.items():
            if key not in self:
                self.add(key, value, other.places[key])


class PlacedList(list[Node]):
    """A YAML sequence, with the place of each item."""

    def __init__(self) -> None:
        super().__init__()
        self.places: list[Place] = []

    def add(self, value: Node, place: Place) -> None:
        """Append an item that was written at this place."""
        self.append(value)
        self.places.append(place)


def _unquoted(text: str) -> str | bool | None:
    """Read an unquoted YAML word. Only numbers, true, false and null are special: `no` is text."""
    return Digits(text) if _NUMBER.fullmatch(text) else _WORDS.get(text.lower(), text)


def plain(value: Node) -> Node:
    """Convert a part of a document to ordinary dicts, lists and numbers, as JSON has them."""
    if isinstance(value, Digits):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def placed(value: Node, place: Place) -> Node:
    """Turn ordinary dicts and lists into parts of a document, as if written at this place.

    A part that is already in the document keeps its own place, and is completed and not copied.
    """
    if isinstance(value, Mapping):
        block = value if isinstance(value, PlacedMapping) else PlacedMapping()
        for key, item in list(value.items()):
            block[key] = placed(item, block.places.setdefault(key, place))
        return block
    if isinstance(value, list | tuple) and not isinstance(value, PlacedList):
        items = PlacedList()
        for item in value:
            items.add(placed(item, place), place)
        return items
    return value


def has_step(node: object, step: str | int) -> bool:
    """Tell whether a mapping has this key, or a list this position."""
    if isinstance(node, list):
        return isinstance(step, int) and step < len(node)
    return isinstance(node, dict) and step in node


def locate(node: Node, path: Iterable[str | int], place: Place) -> Place:
    """Return where the deepest existing part of a path was written, or else `place`."""
    for step in path:
        if isinstance(node, PlacedMapping | PlacedList) and has_step(node, step):
            node, place = node[step], node.places[step]  # type: ignore[index]  # `has_step` vouches
    return place


class _Size(NamedTuple):
    """How large a node is with its aliases expanded, and how many levels it has below its top."""

    values: int
    characters: int
    depth: int


class _DocumentBuilder:
    """Builds a document from parser events, so that limits apply before anything large exists."""

    def __init__(self, file: Path, stream: Iterator[_Event]) -> None:
        """Start an empty count of the document's size, with no anchors known yet."""
        self.file, self.stream = file, stream
        self.values = self.characters = self.deepest = 0
        self.anchors: dict[str, tuple[Node, _Size]] = {}

    def place(self, event: _Event) -> Place:
        """Return the file and the line at which a parser event starts."""
        return Place(self.file, event.start_mark.line + 1)

    def refuse(self, event: _Event, cause: str) -> InputError:
        """Return an error that gives this cause at the event's line."""
        return InputError(f"{self.place(event)}: {cause}")

    def count(self, event: _Event, values: int, characters: int, depth: int) -> None:
        """Add to the document's size, and refuse it once it is too large or too deeply nested."""
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise self.refuse(event, f"nested deeper than the limit of {MAX_DEPTH} levels.")
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            raise self.refuse(
                event,
                f"more than the limit of {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters, "
                "with aliases expanded.",
            )

    def node(self, event: _Event, depth: int) -> Node:
        """Build the scalar, mapping or list that starts at this event, and record its anchor."""
        if isinstance(event, events.AliasEvent):
            return self.alias(event, depth)
        if event.tag not in (None, "!"):
            raise self.refuse(event, "a spec takes no YAML tags. Quote text that starts with !.")
        values, characters, deepest = self.values, self.characters, self.deepest
        self.deepest = 0
        self.count(event, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, events.ScalarEvent):
            value = self.scalar(event)
        elif isinstance(event, events.MappingStartEvent):
            value = self.mapping(depth + 1)
        else:
            value = PlacedList()
            for item in self.children():
                value.add(self.node(item, depth + 1), self.place(item))
        if event.anchor:
            size = _Size(self.values - values, self.characters - characters, self.deepest - depth)
            self.anchors[event.anchor] = (value, size)
        self.deepest = max(self.deepest, deepest)
        return value

    def scalar(self, event: _Event) -> Node:
        """Return a scalar's value: text if it is quoted or a block, or else what the word means."""
        if event.style != "|":
            return event.value if event.style else _unquoted(event.value)
        lines = Lines(event.value)
        lines.first = Place(self.file, self.place(event).line + 1)
        return lines

    def alias(self, event: _Event, depth: int) -> Node:
        """Return the node that an alias such as `*name` stands for, and count its size again."""
        if event.anchor not in self.anchors:
            raise self.refuse(
                event,
                f"the alias *{event.anchor} has no complete anchor above it in this file."
                + suggestion(event.anchor, self.anchors),
            )
        value, size = self.anchors[event.anchor]
        self.count(event, size.values, size.characters, depth + size.depth)
        return value

    def children(self) -> Iterator[_Event]:
        """Yield the parser's next events, until the current mapping or list ends."""
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield event

    def mapping(self, depth: int) -> PlacedMapping:
        """Build the mapping that has just started, filling in the keys that `<<` merges into it."""
        block = PlacedMapping()
        for key in self.children():
            if not isinstance(key, events.ScalarEvent):
                raise self.refuse(key, "a key must be a name. Quote text that starts with { or [.")
            self.count(key, 0, len(key.value), depth)
            block.add(key.value, self.node(next(self.stream), depth), self.place(key))
        merged = block.pop("<<", PlacedList())
        for other in merged if isinstance(merged, PlacedList) else [merged]:
            if not isinstance(other, PlacedMapping):
                raise InputError(f"{block.places['<<']}: << takes the alias of a mapping.")
            block.inherit(other)
        return block


def _not_yaml(error: YAMLError, text: bytes | str, file: Path) -> InputError:
    """Turn the YAML parser's error into one that names the line at fault and a likely remedy."""
    if isinstance(error, ReaderError):
        line = (text.encode() if isinstance(text, str) else text)[: error.position].count(b"\n")
        return InputError(
            f"{Place(file, line + 1)}: this is not plain UTF-8 text. Save it as such."
        )
    problem, context = (getattr(error, name, None) or "" for name in ("problem", "context"))
    stop, start = (getattr(error, f"{name}_mark", None) for name in ("problem", "context"))
    # An open bracket or quote is noticed lines later, but the mistake is where it opens.
    opened = any(word in context for word in ("flow", "quoted", "simple key"))
    last = stop.line + 1 if stop else 1
    place = Place(file, start.line + 1 if start and opened else last)
    remedy = next(text for cause, text in _REMEDIES.items() if cause in f"{problem} {context}")
    later = f" by line {last}" if last != place.line else ""
    return InputError(f"{place}: not valid YAML: {problem}{later}. {remedy}")


def parse_document(text: bytes | str, file: Path) -> Node:
    """Parse text that holds at most one YAML document. `file` names it in places and errors."""
    stream = YAML(typ="safe").parse(text)
    builder = _DocumentBuilder(file, stream)
    documents: list[Node] = []
    try:
        for event in stream:
            if isinstance(event, events.DocumentStartEvent):
                if documents:
                    raise builder.refuse(event, "a second YAML document starts here; one fits.")
                documents.append(builder.node(next(stream), 0))
    except YAMLError as error:
        raise _not_yaml(error, text, file) from None
    return documents[0] if documents else None


def read_document(file: Path) -> PlacedMapping:
    """Read a file of a spec, refusing one that is unreadable, too large or not a YAML mapping."""
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES:,} bytes for a spec.")
    document = parse_document(content, file)
    if not isinstance(document, PlacedMapping):
        raise InputError(f"{file}:1: a spec is a mapping of keys such as `format:` and `id:`.")
    return document
