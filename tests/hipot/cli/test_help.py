import subprocess
import sys
from importlib.metadata import version

import pytest

from hipot.cli import GROUPS, build_app


def test_help_has_every_command_under_its_users_with_whole_sentences(hipot):
    status, out, _ = hipot("--help")
    commands = {own.name: own.callback.__doc__ for own in build_app().registered_commands}
    assert status == 0
    assert sorted(commands) == sorted(name for names in GROUPS.values() for name in names)
    for title, names in GROUPS.items():
        group = " ".join(out.partition(title)[2].partition("\n\n")[0].split())
        for name in names:
            assert " ".join([name, *commands[name].split("\n\n")[0].split()]) in group


def test_version(hipot):
    assert hipot("--version")[:2] == (0, f"hipot {version('hipot')}\n")


@pytest.mark.slow
def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "hipot", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "matplotlib"}
