"""The guest can load in an interpreter that is old and has no hipot."""

import ast
from pathlib import Path

import pytest

from hipot.guest import serve


@pytest.mark.parametrize(
    "file", sorted(Path(serve.__file__).parent.glob("*.py")), ids=lambda file: file.name
)
def test_a_module_keeps_to_the_syntax_and_imports_of_python_3_6(file):
    tree = ast.parse(file.read_text(encoding="utf-8"), feature_version=(3, 6))
    modules = {getattr(node, "module", None) or "" for node in ast.walk(tree)}
    assert not any(module.startswith(("hipot", "oilpaper", "dataclasses")) for module in modules)
