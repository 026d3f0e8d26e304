import importlib
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest

from hipot.trials import cache as fingerprint
from hipot.trials.trial import Trial


def _until(condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline, "the test is stuck"
        time.sleep(0.02)
    return value


def _gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@dataclass(frozen=True)
class Toy:
    """A package of tasks that a test may edit, hold up and watch."""

    folder: Path

    @property
    def name(self):
        return self.folder.name

    def trial(self, task="draw", seed=0, **settings):
        settings["seed"] = seed
        return Trial(f"{self.name}.tasks:{task}", f"{task} {seed}", settings, {"x": np.arange(4.0)})

    def assert_drawn(self, outputs, seeds):
        """The outputs are exactly those of a plain call in this process."""
        expected = [np.arange(4.0) + np.random.default_rng(seed).normal(size=4) for seed in seeds]
        np.testing.assert_array_equal([output["y"] for output in outputs], expected)

    def write(self, module, text):
        (self.folder / f"{module}.py").write_text(text)

    def hold(self, seed):
        (self.folder / f"hold-{seed}").touch()

    def release(self, seed):
        (self.folder / f"hold-{seed}").unlink()

    def calls(self, seed="*"):
        """The process id of each call so far."""
        return [int(path.name.split("-")[2]) for path in self.folder.glob(f"began-{seed}-*")]

    def wait_for(self, seed):
        return _until(lambda: self.calls(seed))[0]

    @staticmethod
    def new_run():
        """Forget the sources, as a new process would."""
        fingerprint._code_of.cache_clear()
        fingerprint._first_read.cache_clear()
        fingerprint._version.cache_clear()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HIPOT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    return tmp_path_factory.mktemp("packages")


@pytest.fixture
def toy(packages, monkeypatch):
    toy = Toy(packages / f"toy_{uuid.uuid4().hex}")
    toy.folder.mkdir()
    toy.write("__init__", "")
    toy.write("helper", "VALUE = 1")
    toy.write("tasks", Path(__file__).with_name("toy_tasks.py").read_text())
    monkeypatch.syspath_prepend(packages)
    importlib.invalidate_caches()
    yield toy
    toy.new_run()


@pytest.fixture(scope="session")
def until():
    return _until


@pytest.fixture(scope="session")
def wait_until_gone():
    return lambda *pids: _until(lambda: all(map(_gone, pids)))


@pytest.fixture(scope="module")
def python(packages):
    """Starts Python in a process group of its own, and leaves none running."""
    started = []
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)

    def start(*arguments, **options):
        path = os.pathsep.join(filter(None, [str(packages), os.environ.get("PYTHONPATH")]))
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env={**os.environ, "PYTHONPATH": path},
            text=True,
            start_new_session=True,
            **options,
        )
        started.append(process)
        return process

    yield start
    signal.signal(signal.SIGINT, inherited)
    for process in started:
        if process.poll() is None:
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        with process:
            process.kill()
