"""Every example in a docstring of `oilpaper` runs, and gives what it shows."""

import doctest
import importlib
from pathlib import Path

import pytest

import oilpaper

PACKAGE = Path(oilpaper.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name):
    result = doctest.testmod(importlib.import_module(name))
    assert result.attempted > 0 == result.failed
