"""Through the real command: a run that cannot finish says why, and leaves the last report whole."""

import errno
import os
import shutil
import signal
import socket
from pathlib import Path

import psutil
import pytest

from hipot.cli import main

pytestmark = pytest.mark.slow

SPEC = """
format: 1
id: small
title: A small re-run
assumptions:
  models: {value: [], why: a test adds a network that would train for hours}
  horizon: {value: 1, why: a test changes it to miss the cache}
models:
  slow: {label: Slow, where: Section 1, layers: [{lstm: 64}, {dense: 1}], optimizer: adam}
experiments:
  etth1:
    kind: oil-temperature
    settings:
      dataset: etth1
      models: $models
      horizon: $horizon
      baselines: [repeat-last-value]
      look_ahead: false
      epochs: 100000
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-run")
    (folder / "small.spec.yaml").write_text(SPEC)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HIPOT_CACHE", str(folder / "cache"))
        with pytest.raises(SystemExit, match="0"):
            main(["run", str(folder), "--out", str(folder / "report"), "--jobs", "1"])
    return folder


@pytest.fixture
def command(first_run, cache):
    """The arguments of a second run into the same folder, which must come out unchanged."""
    shutil.copytree(first_run / "cache", cache)
    report = first_run / "report"
    before = contents(report)
    assert {report / "report.md", report / "results.json"} <= set(before)
    yield ["run", first_run / "small.spec.yaml", "--out", report, "--jobs", 1]
    assert contents(report) == before


def test_an_unreachable_scheduler_is_named(hipot, command, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("hipot.trials.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = hipot(*command, "--scheduler", address)
    assert result.status == 1
    assert result.err.startswith(f"No Dask scheduler answers at {address}.")


@pytest.mark.parametrize("victim", [".npz", "report.md"])
def test_a_full_disk_is_named_with_the_file(hipot, command, monkeypatch, victim):
    """The disk fills on a cache entry, or on the last of the report's files."""
    beside, opened, doomed = Path.with_name, Path.open, set()

    def with_name(path, name):
        if victim in path.name:
            doomed.add(name)
        return beside(path, name)

    def fill_up(path, *options, **named):
        if path.name not in doomed:
            return opened(path, *options, **named)
        with opened(path, "wb") as file:
            file.write(b"the start")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "with_name", with_name)
    monkeypatch.setattr(Path, "open", fill_up)
    result = hipot(*command, "--set", "horizon=2")
    assert result.status == 1
    assert f"{victim}: No space left on device." in result.err


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_ctrl_c_ends_every_worker_and_says_how_to_resume(command, python, until, wait_until_gone):
    process = python("-m", "hipot", *command, "--set", "models=[slow]")

    def children():
        assert process.poll() is None, process.stderr.read()
        return psutil.Process(process.pid).children()

    until(lambda: any("serve.py" in " ".join(child.cmdline()) for child in children()))
    started = [child.pid for child in children()]
    os.killpg(process.pid, signal.SIGINT)
    out, err = process.communicate(timeout=120)
    assert (process.returncode, out) == (130, "")
    assert "run again to resume" in err
    assert "Traceback" not in err
    wait_until_gone(*started)
