"""Grades our own code and other installed libraries side by side, for `hipot conformance`."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from importlib import metadata

from hipot import implementations
from hipot.conformance import peers
from hipot.conformance.grading import holds_where_it_answers, outcomes
from hipot.conformance.interfaces import find_interface
from hipot.conformance.isolation import IsolatedCode
from hipot.conformance.outcomes import CodeGrade, LibraryGrade
from hipot.trials.host import CodeLocation

_TIMEOUT = 60


def _adapter(function: Callable[..., object]) -> CodeLocation:
    """Return how the process that runs the graded code finds one of our own functions."""
    return CodeLocation(function.__module__, function.__name__)


@dataclass(frozen=True)
class Library:
    """A library to be graded, with the name under which it is installed."""

    name: str
    distribution: str
    targets: dict[str, CodeLocation]
    """Its function, or our adapter for it, by the name of each interface that it offers."""


LIBRARIES = (
    Library(
        "oilpaper",
        "hipot",
        {
            "emd": CodeLocation("oilpaper.emd", "decompose"),
            "membership": CodeLocation("oilpaper.anfis", "membership"),
            "anfis-layers": _adapter(implementations.anfis_layers),
            "sugeno": _adapter(implementations.sugeno),
        },
    ),
    Library("PyEMD", "EMD-signal", {"emd": _adapter(peers.pyemd)}),
    Library("emd", "emd", {"emd": _adapter(peers.emd_sift)}),
    Library("pyemd-rs", "pyemd-rs", {"emd": CodeLocation("pyemd_rs", "emd")}),
    Library(
        "scikit-fuzzy", "scikit-fuzzy", {"membership": _adapter(implementations.skfuzzy_membership)}
    ),
    Library(
        "anfis-toolbox",
        "anfis-toolbox",
        {
            "membership": _adapter(peers.toolbox_membership),
            "anfis-layers": _adapter(peers.toolbox_layers),
            "sugeno": _adapter(peers.toolbox_sugeno),
        },
    ),
)


def _graded(entry: LibraryGrade, target: CodeLocation) -> LibraryGrade:
    """Return a library's entry with its grade on one interface filled in.

    Failing inputs are not shrunk, as the table does not show them.
    """
    interface = find_interface(entry.interface)
    with closing(IsolatedCode(target, _TIMEOUT)) as code:
        properties = list(outcomes(interface, code, shrink=False))
        crashed = [outcome.id for outcome in properties if outcome.cause == "crash"]
        past_crashes = {name: holds_where_it_answers(interface, code, name) for name in crashed}
    grade = CodeGrade(interface=interface.name, target=str(target), properties=properties)
    return replace(entry, grade=grade, past_crashes=past_crashes)


def entries(library: Library) -> Iterator[LibraryGrade]:
    """Grade a library on each of its interfaces, if it is installed."""
    try:
        version = metadata.version(library.distribution)
    except metadata.PackageNotFoundError:
        version = None
    for name, target in library.targets.items():
        entry = LibraryGrade(library=library.name, version=version, interface=name)
        yield _graded(entry, target) if version else entry
