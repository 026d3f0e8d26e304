"""Finds a spec and loads it, so that a mistake in it is refused before anything runs.

Loading reads the main file, merges the files that it includes, fills in pasted and CSV tables,
upgrades format 1, replaces each `$assumption` by its value, validates the result as a `Spec`, and
checks that every name refers to something.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from hipot.errors import InputError, suggestion
from hipot.spec.document import (
    MAX_VALUES,
    Node,
    Place,
    PlacedList,
    PlacedMapping,
    locate,
    placed,
    plain,
    read_document,
)
from hipot.spec.format_1 import upgrade
from hipot.spec.references import problems_in
from hipot.spec.schema import MAX_ALTERNATIVES, Spec
from hipot.spec.validation import refuse, validated

FORMAT = 2
_PACKAGE = Path(__file__).resolve().parents[1]
_REFERENCE = re.compile(r"\$([A-Za-z]\w*)")
_LAYOUT_KEYS = {"header", "groups", "unstack", "key"}
_SUBSTITUTED = ("models", "experiments")
"""The blocks in which `$name` stands for an assumption's value."""


def bundled_specs(*, controls: bool = False) -> dict[str, Path]:
    """Return the main file of each spec that ships with hipot, by its id.

    With `controls`, the specs in the folder `controls` are included, which run only when named.
    """
    folder = _PACKAGE / "specs" if (_PACKAGE / "specs").is_dir() else _PACKAGE.parents[1] / "specs"
    patterns = ["*/*.spec.yaml"]
    if controls:
        patterns.append("controls/*/*.spec.yaml")
    return {file.parent.name: file for pattern in patterns for file in sorted(folder.glob(pattern))}


def find_specs(name: str | Path) -> list[Path]:
    """List the main files of the specs that a name stands for.

    The name is tried as a file, as a folder that holds specs, and then as a bundled spec's id.
    """
    path = Path(name)
    if path.is_file():
        return [path]
    if main_files := sorted([*path.glob("*.spec.yaml"), *path.glob("*/*.spec.yaml")]):
        return main_files
    bundled = bundled_specs(controls=True)
    if str(name) in bundled:
        return [bundled[str(name)]]
    if path.is_dir():
        raise InputError(f"{path} holds no file named *.spec.yaml.")
    raise InputError(
        f'"{name}" is neither a file nor a bundled spec.{suggestion(str(name), bundled)}'
    )


def file_beside(place: Place, name: str) -> Path:
    """Return the path of a file that a spec names at this place.

    It is refused unless it exists and lies within the spec's own folder.
    """
    folder = place.file.parent
    path = folder / name
    # Unlike their pathlib twins, these do not raise on a loop of links or an overlong name.
    if "\0" in name or not Path(os.path.realpath(path)).is_relative_to(folder.resolve()):
        raise InputError(f'{place}: "{name}" is outside the folder of the spec.')
    if not os.path.isfile(path):  # noqa: PTH113
        nearby = [file.name for file in folder.iterdir()]
        raise InputError(f'{place}: there is no file "{name}".{suggestion(name, nearby)}')
    return path


def _merge(document: PlacedMapping, part: PlacedMapping) -> None:
    """Add an included file's blocks to the main document, refusing a key that both define."""
    for key, value in part.items():
        existing = document.get(key)
        if key == "include":
            raise InputError(f"{part.places[key]}: only the main file may include others.")
        if isinstance(existing, PlacedMapping) and isinstance(value, PlacedMapping):
            for name, item in value.items():
                existing.add(name, item, value.places[name])
        elif isinstance(existing, PlacedList) and isinstance(value, PlacedList):
            for item, place in zip(value, value.places, strict=True):
                existing.add(item, place)
        else:
            document.add(key, value, part.places[key])


def _fill_tables(tables: PlacedMapping) -> None:
    """Parse each table that is given as text, CSV or laid-out rows into columns and rows."""
    cells = 0
    for name, given in tables.items():
        if not isinstance(given, PlacedMapping):
            continue
        sources = [key for key in ("rows", "text", "csv") if key in given]
        if len(sources) > 1:
            raise InputError(
                f'{given.places[sources[1]]}: table "{name}" has both "{sources[0]}" and '
                f'"{sources[1]}"; keep one.'
            )
        if sources in (["text"], ["csv"]) or (sources and given.keys() & _LAYOUT_KEYS):
            from hipot.spec.table import fill_table

            tables[name] = table = PlacedMapping()  # An alias may share the one that was written.
            table.inherit(given)
            fill_table(table, _file(table, "csv", table["csv"]) if "csv" in table else None)
            if (cells := cells + sum(map(len, table["rows"]))) > MAX_VALUES:
                raise InputError(f"{tables.places[name]}: past the limit of {MAX_VALUES:,} cells.")


def _file(block: PlacedMapping, key: str, name: object) -> Path:
    """Return the file beside the spec that a key names, refusing a value that is not text."""
    if not isinstance(name, str):
        raise InputError(f"{block.places[key]}: {key} takes the name of a file beside the spec.")
    return file_beside(block.places[key], name)


def _read(file: Path) -> PlacedMapping:
    """Read a spec's main file and its included files into one document of the current format."""
    document = read_document(file)
    written = plain(document.get("format"))
    if isinstance(written, int) and written > FORMAT:
        raise InputError(
            f"{document.places['format']}: format {written} needs a newer hipot; "
            f"this one reads format {FORMAT}."
        )
    if not document.keys() & {"format", "id", "title"}:
        raise InputError(
            f'{file}:1: a spec starts with "format: {FORMAT}", "id" and "title". '
            "If this file is a part of one, name the *.spec.yaml that includes it."
        )
    names = document.get("include", [])
    parts = [_file(document, "include", n) for n in (names if isinstance(names, list) else [names])]
    for part in {part.resolve(): part for part in parts}.values():
        _merge(document, read_document(part))
    if isinstance(tables := document.get("tables"), PlacedMapping):
        _fill_tables(tables)
    if written == 1:
        document.before_upgrade = {key: plain(document.get(key) or {}) for key in _SUBSTITUTED}
        upgrade(document)
    return document


def _substitute(node: Node, values: Mapping[str, object], place: Place) -> Node:
    """Return a part of a document as plain data, with each `$name` replaced from `values`."""
    if isinstance(node, PlacedMapping):
        return {key: _substitute(item, values, node.places[key]) for key, item in node.items()}
    if isinstance(node, PlacedList):
        return [
            _substitute(item, values, item_place)
            for item, item_place in zip(node, node.places, strict=True)
        ]
    if isinstance(node, str) and (match := _REFERENCE.fullmatch(node)):
        if match[1] not in values:
            raise InputError(f'{place}: no assumption "{match[1]}".{suggestion(match[1], values)}')
        return values[match[1]]
    return plain(node)


def _build(document: PlacedMapping, start: Place, data: dict[str, Node]) -> Spec:
    """Put the assumptions' values into models and experiments, and validate the result as a spec.

    `data` is the whole document or some of its blocks. Errors are placed by `document`.
    """
    declared = data.get("assumptions")
    values = {
        name: plain(item.get("value")) if isinstance(item, dict) else None
        for name, item in (declared.items() if isinstance(declared, dict) else ())
    }
    filled = {key: _substitute(data[key], values, start) for key in _SUBSTITUTED if key in data}
    spec = validated(Spec, data | filled, lambda path: locate(document, path, start))
    spec._document, spec._start = document, start
    return spec


def _kind_of(value: object) -> type:
    """Return a value's type, counting whole numbers as floats."""
    return float if type(value) is int else type(value)


def with_assumptions(spec: Spec, overrides: Mapping[str, object]) -> Spec:
    """Return a copy of a spec in which some assumptions have other values.

    Where an assumption has alternatives, the value that gives way becomes one of them, so that no
    claim fails only for lack of it. An unknown name or a value of another type is an `InputError`.
    """
    assumptions = {name: item.model_dump() for name, item in spec.assumptions.items()}
    for name, value in overrides.items():
        if name not in spec.assumptions:
            raise InputError(
                f'{spec.id} has no assumption "{name}".{suggestion(name, spec.assumptions)}'
            )
        declared = [spec.assumptions[name].value, *spec.assumptions[name].alternatives]
        if None not in (value, *declared) and _kind_of(value) not in map(_kind_of, declared):
            raise InputError(
                f'{spec.place("assumptions", name)}: "{name}" takes a value like '
                f"{declared[0]!r}, not {value!r}."
            )
        others = [other for other in declared if other != value][:MAX_ALTERNATIVES]
        assumptions[name] |= {"value": value, "alternatives": others if declared[1:] else []}
    document = spec._document
    data = {
        key: document[key] for key in ("format", "id", "title", *_SUBSTITUTED) if key in document
    }
    rebuilt = _build(document, spec._start, data | {"assumptions": assumptions})
    return spec.model_copy(
        update={key: getattr(rebuilt, key) for key in ("assumptions", *_SUBSTITUTED)}
    )


def load_spec(name: str | Path) -> Spec:
    """Load the spec in a file or folder, or the bundled one with this id.

    Every problem is raised as an `InputError` that names its file and line. Of the models and
    experiments only the outline is checked here, and `hipot.experiments` checks the rest.
    """
    file, *others = find_specs(name)
    if others:
        raise InputError(f"{name} holds several specs; name one, such as {file}.")
    return _checked(_read(file), Place(file, 1))


def build_spec(contents: Mapping[str, object], source: Path) -> Spec:
    """Validate a spec that is held in memory, as `load_spec` validates one in a file.

    `contents` has the keys of a spec file in the current format, with printed numbers as text.
    Each table gives its `columns` and `rows`, which are taken as they are. Nothing is read from
    `source`, such as the paper itself: it only names the spec in errors.
    """
    start = Place(source, 1)
    return _checked(placed({"format": FORMAT, **contents}, start), start)


def _checked(document: PlacedMapping, start: Place) -> Spec:
    """Validate a whole document as a spec, and refuse any name in it that refers to nothing."""
    spec = _build(document, start, document)
    refuse(problems_in(spec))
    return spec
