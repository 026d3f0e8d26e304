import os
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from hipot.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

DATA = Path(os.environ["HIPOT_DATA"]).resolve() if os.environ.get("HIPOT_DATA") else None


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    """No test touches the user's cache, or sees real data unless it asks for `data_file`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HIPOT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HIPOT_DATA", str(tmp_path_factory.mktemp("no-data")))
        yield


@pytest.fixture(scope="session")
def data_file():
    """The path of a file under HIPOT_DATA; the test is skipped without it."""

    def find(name):
        if DATA is None or not (DATA / name).exists():
            pytest.skip(f"needs {name} under HIPOT_DATA")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def extension_example():
    """The example in docs/architecture.md that starts with the given decorator."""
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text(encoding="utf-8")

    def find(decorator):
        (example,) = re.findall(rf"(?s)```text\n({decorator}.*?)```", page)
        return example

    return find


@pytest.fixture
def hipot(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def write_spec(tmp_path):
    """Writes a spec from the YAML below its header, and gives its path."""

    def write(body, name="demo"):
        path = tmp_path / f"{name}.spec.yaml"
        path.write_text(f"format: 1\nid: {name}\ntitle: Demo\n{textwrap.dedent(body)}", "utf-8")
        return path

    return write


@pytest.fixture
def audit(write_spec):
    """The verdicts on a spec's printed numbers, by claim id."""
    from hipot.grading.options import Options
    from hipot.grading.pipeline import grade, load_specs

    def run(body, **options):
        run = grade(load_specs([write_spec(body)]), Options(profile="audit", **options))
        return {claim.id: claim for claim in run.results.claims}

    return run
