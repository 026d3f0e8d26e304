"""What the tests of `hipot leaks` share."""

import json
import os
import shutil
import subprocess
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


@pytest.fixture(scope="session")
def missing():
    """Skip a test for want of a library or an interpreter, or fail it if all tests must run."""

    def skip_or_fail(what):
        if int(os.environ.get("HIPOT_LEAK_RUNS", "0")):
            pytest.fail(f"HIPOT_LEAK_RUNS is set, but {what} is missing.", pytrace=False)
        pytest.skip(f"needs {what}")

    return skip_or_fail


@pytest.fixture(scope="session")
def oldest_python(missing):
    """The path of Python 3.6 with scikit-learn and pandas, which HIPOT_OLDEST_PYTHON names."""
    python = shutil.which(os.environ.get("HIPOT_OLDEST_PYTHON", "python3.6"))
    check = "import sys, pandas, sklearn; assert sys.version_info[:2] == (3, 6)"
    if not python or subprocess.run([python, "-c", check], capture_output=True).returncode:
        missing("Python 3.6 with scikit-learn and pandas, as HIPOT_OLDEST_PYTHON")
    return os.path.abspath(python)  # noqa: PTH100  # A link into an environment must stay a link.
