import errno
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hipot.errors import InputError, RunError
from hipot.trials import runner as runner_module
from hipot.trials import workers
from hipot.trials.runner import open_runner

slow = pytest.mark.slow
posix = pytest.mark.skipif(os.name != "posix", reason="sends signals to a process group")

SCRIPT = """
import sys, threading
import numpy as np
from hipot.errors import RunError
from hipot.trials.runner import open_runner
from hipot.trials.trial import Trial

def experiment():
    task, x = sys.argv[1] + ".tasks:draw", np.arange(4.0)
    try:
        runner.run([Trial(task, "", {"seed": seed}, {"x": x}) for seed in range(4)])
    except RunError:
        pass

try:
    with open_runner(jobs=1, progress=False) as runner:
        thread = threading.Thread(target=experiment, daemon=True)
        thread.start()
        thread.join()
except KeyboardInterrupt:
    sys.exit(130)
heavy = {"joblib", "rich", "keras", "distributed"} & set(sys.modules)
print(runner.computed, runner.cached, *heavy)
"""


@slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_any_number_of_workers_gives_the_same_outputs(toy, jobs, wait_until_gone):
    toy.hold(0)
    with ThreadPoolExecutor() as threads, open_runner(jobs=jobs) as runner:
        outputs = threads.submit(runner.run, [toy.trial(seed=seed) for seed in range(6)])
        toy.wait_for(jobs - 1)
        toy.release(0)
        toy.assert_drawn(outputs.result(), range(6))
    assert (runner.computed, runner.cached, runner.failures) == (6, 0, [])
    assert len(set(toy.calls())) == jobs
    wait_until_gone(*toy.calls())


@slow
def test_a_trial_that_two_threads_want_is_computed_once(toy):
    toy.hold(0)
    with ThreadPoolExecutor() as threads, open_runner(jobs=2) as runner:
        first = threads.submit(runner.run, [toy.trial(), toy.trial()])
        toy.wait_for(0)
        second = threads.submit(runner.run, [toy.trial(), toy.trial(seed=1)])
        toy.wait_for(1)
        toy.release(0)
        toy.assert_drawn(first.result() + second.result(), [0, 0, 0, 1])
    assert len(toy.calls()) == runner.computed == 2


@slow
def test_reordered_trials_hit_and_a_damaged_entry_is_recomputed(toy, cache):
    trials = [toy.trial(seed=seed) for seed in range(3)]
    with open_runner(jobs=1) as runner:
        runner.run(trials)
        next(cache.glob("*/*.npz")).write_bytes(b"PK damaged")
        toy.assert_drawn(runner.run(trials[::-1]), [2, 1, 0])
    assert (runner.computed, runner.cached) == (4, 2)


@slow
def test_two_runs_share_a_cache(toy):
    toy.hold(0)
    with (
        ThreadPoolExecutor() as threads,
        open_runner(jobs=1) as first,
        open_runner(jobs=1) as second,
    ):
        both = threads.submit(first.run, [toy.trial(), toy.trial(seed=1)])
        toy.wait_for(0)
        second.run([toy.trial(seed=1)])
        toy.release(0)
        toy.assert_drawn(both.result(), [0, 1])
    assert (first.computed, first.cached, second.computed) == (1, 1, 1)


@slow
def test_failures_are_each_named_and_lose_nothing_else(toy, cache):
    tasks = ["draw", "fail", "crash", "objects", "absent", "draw"]
    with open_runner(jobs=2) as runner:
        first, *failed, last = runner.run([toy.trial(task, n) for n, task in enumerate(tasks)])
    toy.assert_drawn([first, last], [0, 5])
    assert failed == [None] * 4
    causes = {failure.label: failure.cause for failure in runner.failures}
    assert causes["fail 1"] == "ValueError: no good"
    assert "worker died" in causes["crash 2"]
    assert "Object arrays" in causes["objects 3"]
    assert "no attribute 'absent'" in causes["absent 4"]
    assert len(list(cache.glob("*/*"))) == 2


@slow
def test_the_last_output_of_a_worker_that_died_is_reported(toy, capfd):
    with open_runner(jobs=1) as runner:
        assert runner.run([toy.trial("crash_aloud")]) == [None]
    (failure,) = runner.failures
    assert failure.last_output == "noise out of memory"
    assert failure.last_output in str(failure)
    assert capfd.readouterr() == ("", "")


@slow
@posix
@pytest.mark.parametrize("crash", [False, True], ids=["stopped", "crashed"])
def test_what_a_worker_started_ends_with_it(toy, crash, wait_until_gone):
    toy.hold(0)
    try:
        with ThreadPoolExecutor() as threads, open_runner(jobs=1) as runner:
            outputs = threads.submit(runner.run, [toy.trial("start_a_child", crash=crash)])
            toy.wait_for("child")
            if crash:
                assert outputs.result() == [None]
        wait_until_gone(*toy.calls("child"))
    finally:
        toy.release(0)


@slow
def test_workers_are_silent_single_threaded_and_kept_as_they_grow(toy, capfd):
    trials = [toy.trial("introspect", n, megabytes=320 * n, seconds=1.1 * n) for n in (0, 1)]
    with open_runner(jobs=1) as runner:
        first, _, last = runner.run([*trials, toy.trial("introspect", 2)])
    assert first["pid"] == last["pid"]
    assert (first["KERAS_BACKEND"], first["OMP_NUM_THREADS"]) == ("tensorflow", "1")
    assert first["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
    assert capfd.readouterr() == ("", "")


@slow
def test_a_worker_that_has_grown_too_much_is_replaced(toy, monkeypatch, wait_until_gone):
    monkeypatch.setattr("hipot.trials.workers._GROWTH_BEFORE_RESTART_BYTES", 30e6)
    trials = [toy.trial("introspect", n, megabytes=size) for n, size in enumerate((0, 60, 0))]
    with open_runner(jobs=1) as runner:
        first, swollen, last = (int(outputs["pid"]) for outputs in runner.run(trials))
        wait_until_gone(swollen)
    assert first == swollen != last


@slow
def test_source_edited_during_a_trial_is_not_stored_under_the_old_key(toy, cache):
    toy.hold(0)
    with ThreadPoolExecutor() as threads, open_runner(jobs=1) as runner:
        outputs = threads.submit(runner.run, [toy.trial("lazy")])
        toy.wait_for(0)
        toy.write("helper", "VALUE = 2")
        toy.release(0)
        assert outputs.result() == [None]
    assert "helper differs" in runner.failures[0].cause
    assert not cache.exists()


@slow
def test_source_edited_after_a_worker_loaded_it_does_no_harm(toy):
    with open_runner(jobs=1) as runner:
        runner.run([toy.trial("lazy")])
        toy.write("helper", "VALUE = 2")
        assert runner.run([toy.trial("lazy", 1)])[0]["y"] == 1


@slow
def test_a_killed_run_leaves_no_worker_and_resumes(toy, python, wait_until_gone):
    toy.hold(2)
    process = python("-c", SCRIPT, toy.name)
    worker = toy.wait_for(2)
    process.kill()
    wait_until_gone(worker)
    toy.release(2)
    with open_runner(jobs=1) as runner:
        toy.assert_drawn(runner.run([toy.trial(seed=seed) for seed in range(4)]), range(4))
    assert (runner.computed, runner.cached) == (2, 2)
    # With everything cached, nothing that serves workers is even imported.
    assert python("-c", SCRIPT, toy.name).communicate() == ("0 4\n", "")


@slow
@posix
def test_ctrl_c_stops_a_busy_worker_quietly(toy, python, cache, wait_until_gone):
    toy.hold(1)
    process = python("-c", SCRIPT, toy.name)
    worker = toy.wait_for(1)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=120) == ("", "")
    assert process.returncode == 130
    wait_until_gone(worker)
    assert len(list(cache.glob("*/*"))) == 1


@slow
def test_a_full_disk_stops_the_run_and_leaves_no_part_of_an_entry(toy, cache, monkeypatch):
    def fill_up(path, mode="r", *arguments, real=Path.open, **options):
        if mode == "wb" and cache in path.parents:
            path.touch()
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", fill_up)
    toy.hold(0)
    message = "No space left on device.*HIPOT_CACHE"
    # The block raises too, so that a thread that swallows the error cannot hide it.
    with (
        pytest.raises(RunError, match=message),
        open_runner(jobs=2) as runner,
        pytest.raises(RunError, match=message),
    ):
        runner.run([toy.trial(seed=seed) for seed in range(9)])
    assert len(toy.calls()) <= 2
    assert not list(cache.glob("*/*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "jax"}, r'pip install "\.\[jax\]"'),
        ({"scheduler": "tcp://127.0.0.1:1"}, r'pip install "\.\[cluster\]"'),
        ({"backend": "tensorflw"}, 'Did you mean "tensorflow"'),
        ({"jobs": 0}, "at least 1"),
    ],
)
def test_what_is_missing_or_wrong_is_named(monkeypatch, options, message):
    monkeypatch.setattr(runner_module, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=message), open_runner(**options):
        pass


def test_a_log_gets_a_line_now_and_then_with_the_time_left_by_cost(monkeypatch, capsys):
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    now = 0
    monkeypatch.setattr(workers, "monotonic", lambda: now)
    meter = workers.ProgressMeter(visible=True)
    for cost in (1, 1, 8):
        meter.expect(cost)
    now = 20
    meter.advance(1)
    now = 60
    meter.advance(1)
    meter.close()
    assert capsys.readouterr() == ("", "2 of 3 trials done, about 4 min left\n")
