"""What the tests of `hipot leaks` share."""

import json
import sys

import pytest

from hipot.guest.serve import CONFINEMENT
from hipot.trials.host import Host


@pytest.fixture(scope="session")
def confinement_under(tmp_path_factory):
    """The mechanism that this system offers to a script under the given interpreter, if any."""

    def ask(python=sys.executable):
        settings = {"scratch": str(tmp_path_factory.mktemp("scratch")), "confined": True}
        host = Host({CONFINEMENT: json.dumps(settings)}, str(python))
        try:
            return host.call("hipot_guest.confinement:mechanism", seconds=120)
        finally:
            host.close()

    return ask


@pytest.fixture(scope="session")
def leaks_command(confinement_under):
    """The first arguments of a `hipot leaks` that runs on this system."""
    return ["leaks"] if confinement_under() else ["leaks", "--unconfined"]
