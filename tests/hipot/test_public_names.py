"""What `import hipot` offers."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import hipot


def test_importing_hipot_loads_no_other_module():
    program = (
        "import sys; before = set(sys.modules)\n"
        "import hipot; dir(hipot)\n"
        "print(*set(sys.modules) - before)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stdout.split() == [b"hipot"]


def test_each_name_is_the_object_that_type_checkers_see():
    tree = ast.parse(Path(hipot.__file__).read_text(encoding="utf-8"))
    (typed,) = (node.body for node in tree.body if isinstance(node, ast.If))
    modules = {alias.name: statement.module for statement in typed for alias in statement.names}
    assert sorted(modules) == sorted(hipot.__all__)
    for name, module in modules.items():
        assert getattr(hipot, name) is getattr(import_module(module), name)
        assert name in dir(hipot)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="grade_all"):
        hipot.grade_all  # noqa: B018


def test_a_paper_is_checked_and_its_report_read_back(tmp_path):
    paper = tmp_path / "paper.md"
    paper.write_text("# Oil\n\nThe oil was warmer, t(28) = 2.20, p = .36.\n")
    run = hipot.check_paper(paper)
    assert [claim.verdict for claim in run.results.claims] in (["fails"], ["misprint"])
    hipot.write_report(run.results, run.images, tmp_path / "report")
    assert hipot.read_results(tmp_path / "report").claims == run.results.claims


def test_one_text_serves_as_a_path_a_spec_or_a_pattern(tmp_path):
    specs = hipot.load_specs("anfis-paper-life")
    run = hipot.grade(specs, hipot.Options(profile="audit", only="Table 13"))
    assert {claim.where for claim in run.results.claims} == {"Table 13"}
    hipot.write_report(run.results, run.images, str(tmp_path))
    assert len(hipot.read_results(str(tmp_path)).claims) == len(run.results.claims)
