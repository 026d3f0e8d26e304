import sys

import pytest

from hipot.trials import cache as module
from hipot.trials.cache import code_of, read_source


@pytest.fixture
def of(toy):
    def of(text):
        toy.write("main", text)
        toy.new_run()
        return code_of(f"{toy.name}.main").digest

    return of


@pytest.mark.parametrize(
    "edited",
    [
        "def f(x):\n\n  return (x+1)  # why",
        '"""Module."""\ndef f(x):\n    """Function."""\n    return x + 1',
        "from typing import Any\ndef f(x: Any) -> int: return x + 1",
        "if TYPE_CHECKING:\n    from . import helper\ndef f(x): return x + 1",
    ],
)
def test_what_cannot_change_a_result_does_not_count(of, edited):
    assert of(edited) == of("def f(x): return x + 1")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = 1", "x = 1.0"),
        ("x = a + b", "x = a - b"),
        ("x = ['']", "x = []"),
        ("x = None", "x = 'None'"),
        ("x = a[1:]", "x = a[:1]"),
        ("def f(*, a=1, b): ...", "def f(*, a, b=1): ..."),
        ("class A:\n a: int\n b: int", "class A:\n b: int\n a: int"),
        ("if a:\n b\n c", "if a:\n b\nc"),
    ],
)
def test_any_other_edit_counts(of, before, after):
    assert of(before) != of(after)


@pytest.mark.parametrize(
    "statement",
    [
        "import {}.middle",
        "from {} import middle",
        "from {}.middle import VALUE",
        "from . import middle",
        "def f():\n    from .middle import VALUE",
    ],
)
def test_imports_are_followed_without_importing(toy, of, statement):
    toy.write("middle", "from .helper import VALUE\nfrom . import main")
    text = statement.format(toy.name)
    before = of(text)
    toy.write("unrelated", "x = 1")
    toy.write("__init__", '"""Only a docstring."""')
    assert of(text) == before
    toy.write("helper", "VALUE = 2")
    assert of(text) != before
    assert toy.name not in sys.modules


def test_a_package_that_runs_code_counts(toy, of):
    before = of("x = 1")
    toy.write("__init__", "x = 2")
    assert of("x = 1") != before


def test_of_the_shared_plumbing_only_the_seed_counts(toy, of):
    of("import hipot.errors, hipot.records\nfrom hipot.trials.trial import derive_seed")
    code = code_of(f"{toy.name}.main")
    assert set(code.modules) == {f"{toy.name}.main", "hipot.trials.trial"}
    assert not code.libraries


def test_libraries_count_by_version_and_backends_only_where_used(toy, of, monkeypatch):
    text = "import json, sklearn.linear_model, tensorflow, no_such_library"
    before = of(text)
    libraries = code_of(f"{toy.name}.main").libraries
    assert libraries == {
        "sklearn": module.metadata.version("scikit-learn"),
        "no_such_library": "absent",
    }
    assert set(code_of(f"{toy.name}.main", "jax").libraries) == {
        *libraries,
        "keras",
        "jax",
        "jaxlib",
    }
    monkeypatch.setattr(module.metadata, "version", lambda name: "99")
    assert of(text) != before


def test_every_python_gives_the_same_digest(toy):
    """The constant is the same under 3.11, 3.12 and 3.13, whose syntax trees for this differ."""
    toy.write("main", 'class A:\n def f(s, w): return f"{s:{w}.{w}f} {s=}" "e" f"{w:>{w}}", u""')
    assert read_source(f"{toy.name}.main").digest[:16] == "00b7d21d4f92f8e1"
