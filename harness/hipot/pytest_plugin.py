"""The pytest plugin that makes a test of each claim in a `*.spec.yaml` file.

pytest loads this module in every project, so it imports the rest of hipot only on meeting a spec.
The tests themselves are in `hipot.pytest_items`.
"""

import re
from pathlib import Path

import pytest

_PROFILES = ("audit", "quick", "paper")
_KEYS_OF_A_SPEC = (
    rb"^format: *\d+\s*(#|$)",
    rb"^id:",
    rb"^(claims|equations|experiments|findings|include|properties|tables):",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the `--hipot-...` options and the `hipot_profile` setting to pytest."""
    group = parser.getgroup("hipot", "claims in *.spec.yaml files")
    group.addoption("--hipot-profile", choices=_PROFILES, help="What to run (default: quick).")
    group.addoption(
        "--hipot-data", action="append", metavar="NAME=PATH", help="Use your file for a data set."
    )
    group.addoption("--hipot-jobs", type=int, metavar="N", help="Worker processes for trials.")
    parser.addini("hipot_profile", "The default of --hipot-profile.", default="quick")


def _is_foreign(path: Path) -> bool:
    """Return whether a `*.spec.yaml` file is another tool's, since it lacks the keys of a spec.

    A file that cannot be read counts as another tool's too.
    """
    try:
        with path.open("rb") as file:
            text = file.read(5_000_000).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    except OSError:
        return True
    return not all(re.search(key, text, re.MULTILINE) for key in _KEYS_OF_A_SPEC)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Return a collector of the claims in a file, or None if the file is no spec of hipot's.

    A `*.spec.yaml` that is named on the command line is always taken for one, so its faults show.
    """
    if not file_path.name.endswith(".spec.yaml"):
        return None
    if not parent.session.isinitpath(file_path) and _is_foreign(file_path):
        return None
    config = parent.config
    profile = config.getoption("hipot_profile") or config.getini("hipot_profile")
    if profile not in _PROFILES:
        raise pytest.Collector.CollectError(
            f'hipot_profile is "{profile}", but must be one of {", ".join(_PROFILES)}.'
        )
    from hipot.pytest_items import SpecFile

    return SpecFile.from_parent(parent, path=file_path, profile=profile)
