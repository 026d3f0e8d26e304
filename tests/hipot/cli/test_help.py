import subprocess
import sys
from importlib import import_module
from importlib.metadata import version

import pytest

from hipot.cli import GROUPS, build_app


def test_help_has_every_command_under_its_users_with_whole_sentences(hipot):
    status, out, _ = hipot("--help")
    helps = {command.name: command.callback.__doc__ for command in build_app().registered_commands}
    assert status == 0
    for group in GROUPS:
        section = " ".join(out.partition(group.title)[2].partition("\n\n")[0].split())
        for name in group.commands:
            assert " ".join([name, *helps[name].split("\n\n")[0].split()]) in section


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.module)
def test_every_command_of_a_module_is_listed_in_its_group(group):
    defined = vars(import_module(f"hipot.cli.{group.module}"))
    names = {name.removesuffix("_command") for name in defined if name.endswith("_command")}
    assert names == {*group.commands}


def test_version(hipot):
    assert hipot("--version")[:2] == (0, f"hipot {version('hipot')}\n")


@pytest.mark.slow
def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "hipot", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "matplotlib"}
