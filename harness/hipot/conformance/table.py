"""The conformance of our own code and of other libraries, side by side."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib import metadata

from tabulate import tabulate

from hipot.conformance.grading import Grade, holds_where_it_answers, outcomes
from hipot.conformance.interfaces import find_interface
from hipot.conformance.isolation import Isolated
from hipot.conformance.subject import Outcome
from hipot.records import Record
from hipot.trials.target import Target

_PEERS, _REGISTERED = "hipot.conformance.peers", "hipot.implementations"
_TIMEOUT = 60


@dataclass(frozen=True)
class Library:
    name: str
    distribution: str
    targets: dict[str, Target]
    """By interface."""


LIBRARIES = (
    Library(
        "oilpaper",
        "hipot",
        {
            "emd": Target("oilpaper.emd", "decompose"),
            "membership": Target("oilpaper.anfis", "membership"),
            "anfis-layers": Target(_REGISTERED, "anfis_layers"),
            "sugeno": Target(_REGISTERED, "sugeno"),
        },
    ),
    Library("PyEMD", "EMD-signal", {"emd": Target(_PEERS, "pyemd")}),
    Library("emd", "emd", {"emd": Target(_PEERS, "emd_sift")}),
    Library("pyemd-rs", "pyemd-rs", {"emd": Target("pyemd_rs", "emd")}),
    Library(
        "scikit-fuzzy", "scikit-fuzzy", {"membership": Target(_REGISTERED, "skfuzzy_membership")}
    ),
    Library(
        "anfis-toolbox",
        "anfis-toolbox",
        {
            "membership": Target(_PEERS, "toolbox_membership"),
            "anfis-layers": Target(_PEERS, "toolbox_layers"),
            "sugeno": Target(_PEERS, "toolbox_sugeno"),
        },
    ),
)


class Entry(Record):
    """One library on one interface. Without a version it is not installed, and has no grade."""

    library: str
    version: str | None
    interface: str
    grade: Grade | None = None
    past_crashes: dict[str, bool | None] = {}
    """For each property on which it crashed, whether that holds on the other inputs."""


class Conformance(Record):
    format: int = 1
    entries: list[Entry]


def _graded(entry: Entry, target: Target) -> Entry:
    """Failing inputs are not shrunk, as the table does not show them."""
    interface = find_interface(entry.interface)
    with closing(Isolated(target, _TIMEOUT)) as code:
        found = list(outcomes(interface, code, shrink_seconds=0))
        crashed = [outcome.id for outcome in found if outcome.cause == "crash"]
        past = {name: holds_where_it_answers(interface, code, name) for name in crashed}
    grade = Grade(interface=interface.name, target=str(target), properties=found)
    return entry.model_copy(update={"grade": grade, "past_crashes": past})


def entries(library: Library) -> Iterator[Entry]:
    try:
        version = metadata.version(library.distribution)
    except metadata.PackageNotFoundError:
        version = None
    for name, target in library.targets.items():
        entry = Entry(library=library.name, version=version, interface=name)
        yield _graded(entry, target) if version else entry


def _cell(entry: Entry, outcome: Outcome) -> str:
    if outcome.passed:
        return "holds"
    if outcome.cause == "wrong-value":
        return "**fails**"
    elsewhere = {True: ", else holds", False: ", else **fails**", None: ""}
    return f"**{outcome.cause}**{elsewhere[entry.past_crashes.get(outcome.id)]}"


def _section(interface: str, row: Sequence[Entry]) -> str:
    columns: dict[str, list[str]] = {}
    for entry in row:
        if entry.grade:
            found = entry.grade.properties
            columns["Property"] = [f"`{outcome.id.partition('/')[2]}`" for outcome in found]
            columns[f"{entry.library} {entry.version}"] = [_cell(entry, one) for one in found]
    parts = [f"### `{interface}`"]
    if columns:
        rows = list(zip(*columns.values(), strict=True))
        differing = [row for row in rows if set(row[1:]) != {"holds"}]
        parts += [tabulate(differing, list(columns), "github", disable_numparse=True)] * bool(
            differing
        )
        parts.append(f"Properties that hold for all: {len(rows) - len(differing)} of {len(rows)}.")
    if absent := [entry.library for entry in row if not entry.grade]:
        parts.append(f"Not installed, so not graded: {', '.join(absent)}.")
    return "\n\n".join(parts)


def markdown(found: Sequence[Entry]) -> str:
    """A table for each interface, with a column for each library and a row for each failure."""
    interfaces = dict.fromkeys(entry.interface for entry in found)
    return "\n\n".join(
        _section(name, [entry for entry in found if entry.interface == name]) for name in interfaces
    )
