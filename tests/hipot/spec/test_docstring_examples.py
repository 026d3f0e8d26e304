"""Every example in a docstring of the spec format's packages runs, and gives what it shows."""

import doctest
import importlib
from pathlib import Path

import pytest

import hipot

ROOT = Path(hipot.__file__).parent
MODULES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    for package in ("formula", "printed", "spec", "spelling")
    for path in sorted((ROOT / package).glob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_an_example_gives_what_it_shows(name):
    result = doctest.testmod(importlib.import_module(name))
    assert result.attempted > 0 == result.failed
