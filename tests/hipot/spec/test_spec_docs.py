"""The tutorial runs as shown, and the reference and the schema are true to the code."""

import json
import re
import shlex
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from hipot.checks.strategies import MAX_DRAWN
from hipot.formula import budget, syntax
from hipot.printed import pasted
from hipot.spec import document, fields, references, schema
from hipot.spec.claims import KINDS

ROOT = Path(__file__).parents[3]
DOCS = ROOT / "docs"
REFERENCE = (DOCS / "spec-reference.md").read_text(encoding="utf-8")
NUMBERS = (DOCS / "printed-numbers.md").read_text(encoding="utf-8")
TUTORIAL = (DOCS / "writing-a-spec.md").read_text(encoding="utf-8")
SCHEMA = json.loads((DOCS / "spec.schema.json").read_text())


def words(text):
    return " ".join(text.split())


def test_the_tutorial_runs_as_shown(hipot, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p hipot.pytest_plugin --capture=no")

    def run(program, *arguments):
        if program == "pytest":
            return pytest.main(list(arguments)), capsys.readouterr().out
        return hipot(*arguments)[:2]

    output = ""
    blocks = re.findall(r"(?ms)^```(\w+)(?: (file|append)=(\S+))?\n(.*?)^```", TUTORIAL)
    for kind, way, file, body in blocks:
        if file:
            Path(file).write_text(Path(file).read_text() + body if way == "append" else body)
        for line in () if file else body.splitlines():
            if kind == "sh":
                status, output = run(*shlex.split(line))
                assert status == 0, line
            else:
                assert words(line) in words(output)

    claims = json.loads(Path("hipot-report/results.json").read_text())["claims"]
    assert [claim["id"] for claim in claims if claim["verdict"] == "fails"] == ["life/t2"]
    spec = Path("my-paper/mine.yaml")
    spec.write_text(spec.read_text().replace("life_from(dp)", "life_from(dpp)"))
    assert hipot("check", "my-paper").err in TUTORIAL


def test_the_reference_lists_each_kind_with_its_keys():
    shared = REFERENCE.partition("## Claims")[2].partition("### Kinds")[0]
    for kind, claim in KINDS.items():
        (row,) = re.findall(rf"(?m)^- `{kind}` .*(?:\n  .*)*", REFERENCE)
        assert set(claim.model_fields) <= set(re.findall(r"`(\w+)`", shared + row))


def test_the_reference_names_every_key():
    text = REFERENCE + NUMBERS + (DOCS / "experiments.md").read_text(encoding="utf-8")
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))
    blocks = [SCHEMA, *SCHEMA["$defs"].values()]
    assert {key for block in blocks for key in block.get("properties", ())} - named == set()


@pytest.mark.parametrize(
    "limit",
    [
        f"{document.MAX_BYTES:,} bytes",
        f"{document.MAX_VALUES:,} values",
        f"{document.MAX_DEPTH} levels",
        f"{pasted.MAX_LINE:,} characters",
        f"{fields.MAX_ID} characters",
        f"{schema.MAX_ALTERNATIVES} alternatives",
        f"{syntax.MAX_LENGTH:,} characters, {syntax.MAX_DEPTH} levels",
        f"{budget.MAX_ELEMENTS:,} elements",
        f"{budget.MAX_STEPS:,} steps",
        f"{budget.MAX_VERDICTS:,} verdicts",
        f"{references.MAX_EXPANSION:,} nested calls",
        f"{MAX_DRAWN:,} values",
    ],
)
def test_the_reference_states_the_limits(limit):
    assert f" {limit}" in "".join(page.partition("## Limits")[2] for page in (REFERENCE, NUMBERS))


def test_the_schema_file_is_current(hipot):
    assert json.loads(hipot("schema").out) == SCHEMA, "hipot schema > docs/spec.schema.json"
    Draft202012Validator.check_schema(SCHEMA)


def complaints(text):
    errors = Draft202012Validator(SCHEMA).iter_errors(YAML(typ="safe", pure=True).load(text))
    return [f"{error.json_path}: {error.message[:200]}" for error in errors]


@pytest.mark.parametrize(
    "file",
    [
        *sorted(ROOT.glob("specs/**/*.yaml")),
        Path(__file__).with_name("every_block.yaml"),
        ROOT / "harness/hipot/spec/template.yaml",
    ],
    ids=lambda file: f"{file.parent.name}/{file.name}",
)
def test_an_editor_accepts_each_file(file):
    assert complaints(file.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "text",
    [
        "{format: 1, id: a}",
        "claims: [{id: a, where: b, chek: c}]",
        "claims: [{id: a, where: b, kind: untestable}]",
        "tables: {t: {where: a}}",
        "tables: {t: {where: a, csv: t.csv, text: b}}",
        "models: {m: {label: a, where: b, learning_rate: fast}}",
        "experiments: {e: {task: series, forecast: {lookbak: 3}}}",
    ],
)
def test_an_editor_flags_a_mistake(text):
    assert complaints(text)
