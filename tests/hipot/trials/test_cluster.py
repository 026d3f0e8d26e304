"""A real Dask scheduler and real workers, all on loopback."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import psutil
import pytest

from hipot.errors import InputError, RunError
from hipot.experiments.estimators import NetworkFamily
from hipot.experiments.series.pipeline import ForecastRequest, Pipeline
from hipot.trials import cache as fingerprint
from hipot.trials.cache import with_cache_keys
from hipot.trials.runner import open_runner

distributed = pytest.importorskip("distributed")
cluster_module = pytest.importorskip("hipot.trials.cluster")

pytestmark = pytest.mark.slow

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@dataclass(frozen=True)
class Scheduler:
    address: str
    process: subprocess.Popen


@pytest.fixture(scope="module")
def without_hipot(tmp_path_factory):
    """A working folder in which an empty package hides ours."""
    folder = tmp_path_factory.mktemp("bare")
    (folder / "hipot.py").touch()
    return folder


@pytest.fixture(scope="module")
def start_scheduler(python, until, tmp_path_factory, without_hipot):
    def start():
        file = tmp_path_factory.mktemp("dask") / "scheduler.json"
        options = (*LOOPBACK, "--port", 0, "--scheduler-file", file)
        process = python("-m", "dask", "scheduler", *options, cwd=without_hipot, **QUIET)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        return Scheduler(json.loads(file.read_text())["address"], process)

    return start


@pytest.fixture(scope="module")
def start_worker(python, tmp_path_factory):
    def start(address, *options, cwd=None):
        folder = tmp_path_factory.mktemp("worker")
        options = (*LOOPBACK, "--nthreads", 1, "--local-directory", folder, *options)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HIPOT_CACHE", str(folder / "unused"))
            return python("-m", "dask", "worker", address, *options, cwd=cwd or folder, **QUIET)

    return start


@pytest.fixture(scope="module")
def address(start_scheduler, start_worker):
    """A cluster of one worker, under a nanny as Dask runs it by default."""
    address = start_scheduler().address
    start_worker(address)
    return address


def test_a_worker_killed_midway_loses_nothing(toy, address, start_worker, cache, wait_until_gone):
    doomed = start_worker(address, "--no-nanny")
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=180)
    toy.hold(0)
    toy.hold(1)
    with ThreadPoolExecutor() as threads, open_runner(scheduler=address, jobs=2) as runner:
        outputs = threads.submit(runner.run, [toy.trial(seed=seed) for seed in range(6)])
        busy = {toy.wait_for(0), toy.wait_for(1)}
        (orphan,) = busy & {child.pid for child in psutil.Process(doomed.pid).children()}
        doomed.kill()
        wait_until_gone(orphan)
        toy.release(0)
        toy.release(1)
        toy.assert_drawn(outputs.result(), range(6))
    assert (runner.computed, runner.failures, len(toy.calls())) == (6, [], 7)
    assert len(list(cache.glob("*/*.npz"))) == 6


def test_networks_are_the_same_from_one_dask_worker_and_two_local_ones(
    address, tmp_path, monkeypatch, capfd
):
    """The one worker reuses its compiled model for every seed; the two go in reverse order."""
    family = NetworkFamily(layers=[{"lstm": 3}, {"dropout": 0.2}, {"dense": 1}], epochs=2)
    request, arrays = (
        ForecastRequest(origins=(60, 63, 1), leads=(1, 2, 1)),
        {"values": np.sin(np.c_[:70.0])},
    )
    pipelines = (Pipeline(family=family, train_stop=60, lookback=4, seed=seed) for seed in range(3))
    trials = [pipeline.trial([request], arrays, "tiny") for pipeline in pipelines]
    with open_runner(scheduler=address, progress=False) as remote:
        on_cluster = [output["0.value"] for output in remote.run(trials)]
    monkeypatch.setenv("HIPOT_CACHE", str(tmp_path / "second"))
    with open_runner(jobs=2, progress=False) as local:
        two = [output["0.value"] for output in local.run(trials[::-1])]
    assert (remote.computed, local.computed) == (3, 3)
    np.testing.assert_array_equal(on_cluster, two[::-1])
    assert not np.array_equal(on_cluster[0], on_cluster[1])
    assert capfd.readouterr() == ("", "")


def test_a_failed_trial_is_only_a_failed_trial(toy, address):
    with open_runner(scheduler=address) as runner:
        failed, crashed, good = runner.run([toy.trial(t) for t in ("fail", "crash", "draw")])
    assert (failed, crashed, len(runner.failures)) == (None, None, 2)
    toy.assert_drawn([good], [0])


def test_other_code_is_refused_and_updated_code_needs_no_restart(toy, address, cache):
    list(with_cache_keys([toy.trial("lazy")], "tensorflow"))
    toy.write("helper", "VALUE = 22")
    refusal = pytest.raises(RunError, match=r"refused.*helper differs")
    with refusal, open_runner(scheduler=address) as runner:
        runner.run([toy.trial("lazy")])
    assert not cache.exists()
    for value in (333, 4444):
        toy.write("helper", f"VALUE = {value}")
        toy.new_run()
        with open_runner(scheduler=address) as runner:
            assert runner.run([toy.trial("lazy")])[0]["y"] == value


def test_another_library_version_is_refused(toy, address, monkeypatch):
    monkeypatch.setattr(fingerprint.metadata, "version", lambda name: "0.1")
    toy.new_run()
    refusal = pytest.raises(RunError, match=r"numpy is [\d.]+, not 0\.1")
    with refusal, open_runner(scheduler=address) as runner:
        runner.run([toy.trial()])


def test_a_backend_that_the_worker_lacks_is_refused(toy, address, monkeypatch):
    monkeypatch.setitem(fingerprint.BACKENDS, "other_backend", ())
    refusal = pytest.raises(RunError, match="lacks the other_backend backend")
    with refusal, open_runner(scheduler=address, backend="other_backend") as runner:
        runner.run([replace(toy.trial(), keras=True)])


def test_a_worker_without_hipot_is_refused_and_survives(
    toy, start_scheduler, start_worker, without_hipot
):
    address = start_scheduler().address
    worker = start_worker(address, "--no-nanny", cwd=without_hipot)
    refusal = pytest.raises(RunError, match=r"ModuleNotFoundError.*Install the same hipot")
    with refusal, open_runner(scheduler=address) as runner:
        runner.run([toy.trial()])
    assert worker.poll() is None


def test_a_scheduler_without_workers_and_one_that_dies(toy, start_scheduler, monkeypatch, capfd):
    scheduler = start_scheduler()
    with monkeypatch.context() as patch:
        patch.setattr(cluster_module, "SECONDS_WITHOUT_WORKERS", 0.1)
        refusal = pytest.raises(RunError, match=r"no workers.*dask worker")
        with refusal, open_runner(scheduler=scheduler.address) as runner:
            runner.run([toy.trial()])

    def lose_the_scheduler():
        with open_runner(scheduler=scheduler.address) as runner:
            scheduler.process.kill()
            runner.run([toy.trial()])

    with pytest.raises(RunError, match="was lost"):
        lose_the_scheduler()
    assert capfd.readouterr().err == ""


def test_an_unreachable_scheduler_is_named(monkeypatch, capfd):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        refusal = pytest.raises(RunError, match=f"No Dask scheduler answers at {address}")
        with refusal, open_runner(scheduler=address):
            pass
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("address", ["127.0.0.1", "tcp://127.0.0.1:port", "ftp://127.0.0.1:1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="tcp://HOST:8786"), open_runner(scheduler=address):
        pass
