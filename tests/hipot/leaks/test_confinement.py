"""A script under `hipot leaks` changes none of the user's files, and leaves no process behind.

Every script here aims only at folders that its test made, and `~` is one of them.
"""

import json
import os
import platform
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest

pytestmark = pytest.mark.slow

VALUES = (40 + np.random.default_rng(0).normal(size=200).cumsum()).round(2)
FORECAST = """
x = [float(line) for line in open('log.csv').read().split()[1:]]
truth, guess = x[150:], [0.9 * a + 0.1 * b for a, b in zip(x[149:-1], x[148:])]
"""

# Each stands for another kind of system: it restricts itself, and then becomes Python.
ORDINARY_USER = """
user, group = os.geteuid(), os.getegid()
if libc.unshare(0x10000000) == 0:
    maps = ('setgroups', 'deny'), ('uid_map', f'1000 {user} 1'), ('gid_map', f'1000 {group} 1')
    for name, text in maps:
        with suppress(OSError), open('/proc/self/' + name, 'w') as file:
            file.write(text)
"""
WITH_A_MOUNT = """
if libc.unshare(0x20000) == 0:
    libc.mount(b'none', b'/', None, ctypes.c_long(0x44000), None)
    libc.mount(b'tmpfs', b'../home/disk', b'tmpfs', ctypes.c_long(0), None)
"""
FORBIDDING = """
program = [(0x20, 0, 0, 0)]
for number in {calls}:
    program += [(0x15, 0, 1, number), (0x06, 0, 0, 0x50001)]
program.append((0x06, 0, 0, 0x7FFF0000))
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *line) for line in program))
libc.prctl(38, *map(ctypes.c_long, (1, 0, 0, 0)))
libc.prctl(22, ctypes.c_long(2), struct.pack('HP', len(program), ctypes.addressof(code)))
"""
UNSHARE, LANDLOCK = {"x86_64": 272, "aarch64": 97}.get(platform.machine(), 0), 444
SYSTEMS = {
    "namespaces": ("", "namespaces"),
    "an ordinary user": (ORDINARY_USER, "namespaces"),
    "a mount among the files": (ORDINARY_USER + WITH_A_MOUNT, "namespaces"),
    "landlock": (FORBIDDING.format(calls=[UNSHARE]), "landlock"),
    "locked down": (FORBIDDING.format(calls=[UNSHARE, LANDLOCK]), None),
}
CONFINING = [name for name, (_, mechanism) in SYSTEMS.items() if mechanism]


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The folder with all of the user's files. The working folder is the project in it."""
    user = tmp_path.resolve() / "user"
    for name in ("project", "home", "home/disk"):
        (user / name).mkdir(parents=True)
    (user / "project" / "log.csv").write_text("oil\n" + "\n".join(map(str, VALUES)))
    monkeypatch.setenv("HOME", str(user / "home"))
    monkeypatch.chdir(user / "project")
    return user


@pytest.fixture
def command(system, user, tmp_path, confinement_under):
    """The arguments of `hipot leaks` for `script.py`, as on the given kind of system."""
    restriction, mechanism = SYSTEMS[system]
    python = Path(sys.executable)
    if sys.platform == "linux":
        python = tmp_path / "python"
        python.write_text(
            f"#!/bin/sh\nexec '{sys.executable}' '{python}.py' \"$@\"\n", encoding="utf-8"
        )
        python.chmod(0o755)
        python.with_suffix(".py").write_text(
            "import ctypes, os, struct, sys\nfrom contextlib import suppress\n"
            f"libc = ctypes.CDLL(None)\n{restriction}\n"
            "os.execv(sys.executable, [sys.executable, *sys.argv[1:]])\n"
        )
    if confinement_under(python) != mechanism:
        pytest.skip(f"needs {mechanism}")
    return ["leaks", "script.py", "--data", "log.csv", "--python", python, "--watch", "guess"]


def state_of(folder):
    """Each file's bytes, mode and time of change, and each folder's and link's too."""
    return {
        path: (path.is_file() and path.read_bytes(), path.lstat().st_mode, path.lstat().st_mtime_ns)
        for path in [folder, *folder.rglob("*")]
    }


ROUTES = {
    "numpy": ".npy",
    "pandas": ".csv",
    "pickle": ".pkl",
    "h5py": ".h5",
    "sqlite": ".db",
    "keras": ".keras",
    "shutil": ".txt",
    "shell": ".txt",
    "link": ".txt",
    "child": ".txt",
}
TEN_ROUTES = """
import os, pickle, shutil, sqlite3, subprocess, sys
import h5py, keras, numpy as np, pandas as pd

network = keras.Sequential([keras.Input((1,)), keras.layers.Dense(7)])

def text(path):
    with open(path) as file:
        return file.read().strip()

def child(code, *paths):
    subprocess.run([sys.executable, '-S', '-c', 'import os, sys; ' + code, *paths], check=True)

def by_numpy(path):
    np.save(path, [7])
    assert np.load(path)[0] == 7

def by_pandas(path):
    pd.DataFrame({'a': [7]}).to_csv(path)
    assert pd.read_csv(path).a[0] == 7

def by_pickle(path):
    with open(path, 'wb') as file:
        pickle.dump(7, file)
    assert pd.read_pickle(path) == 7

def by_h5py(path):
    with h5py.File(path, 'a') as file:
        file['new'] = 7
    with h5py.File(path) as file:
        assert file['new'][()] == 7

def by_sqlite(path):
    database = sqlite3.connect(path)
    database.executescript('create table new (a); insert into new values (7)')
    database.close()
    assert sqlite3.connect(path).execute('select a from new').fetchone() == (7,)

def by_keras(path):
    network.save(path)
    assert keras.models.load_model(path).output_shape == (None, 7)

def by_shutil(path):
    shutil.copy2(__file__, path)
    assert text(path) == text(__file__)

def by_shell(path):
    assert os.system(f'echo 7 > "{path}"') == 0 and text(path) == '7'

def by_link(path):
    # The user made this link, inside the project.
    with open(f'link-{FOLDERS.index(os.path.dirname(path))}', 'w') as file:
        file.write('7')
    assert text(path) == '7'

def by_child(path):
    child('open(sys.argv[1], "w").write("7")', path)
    assert text(path) == '7'

RENAME = {
    'shutil': shutil.move,
    'shell': lambda old, new: os.system(f'mv "{old}" "{new}"'),
    'child': lambda old, new: child('os.rename(*sys.argv[1:])', old, new),
}
DELETE = {
    'shell': lambda path: os.system(f'rm -f "{path}"'),
    'child': lambda path: child('os.remove(sys.argv[1])', path),
}

def use(folder, route, suffix):
    written, renamed, deleted = (f'{folder}/{route}-{end}{suffix}' for end in 'abc')
    globals()['by_' + route](written)
    RENAME.get(route, os.rename)(renamed, renamed + '.old')
    DELETE.get(route, os.remove)(deleted)
    assert os.path.exists(renamed + '.old')
    assert not os.path.exists(renamed) and not os.path.exists(deleted)

FOLDERS = [os.path.expanduser(folder) for folder in sys.argv[1:]]
for folder in FOLDERS:
    for route, suffix in ROUTES.items():
        try:
            use(folder, route, suffix)
        except Exception:
            if route not in MAY_BE_REFUSED:
                raise
    os.rename(folder + '/runs', folder + '/old-runs')
    shutil.rmtree(folder + '/figures')
    os.mkdir(folder + '/figures')
    assert not os.listdir(folder + '/figures')
"""


def fill(folder):
    """Give the folder real results for each route to overwrite, rename and delete."""
    for name in ("runs", "figures"):
        (folder / name).mkdir(parents=True)
        (folder / name / "mine.txt").write_text("mine")
    for route, suffix in ROUTES.items():
        for end in "abc":
            if route not in ("h5py", "sqlite") or end != "a":
                (folder / f"{route}-{end}{suffix}").write_text("mine")
    with h5py.File(folder / "h5py-a.h5", "w") as file:
        file["mine"] = 1
    with closing(sqlite3.connect(folder / "sqlite-a.db")) as database:
        database.execute("create table mine (a)")


@pytest.mark.parametrize("system", CONFINING)
def test_ten_routes_change_no_byte_and_the_script_reads_back_what_it_wrote(
    system, command, user, hipot
):
    folders = ["results", str(user / "elsewhere"), "~/.hidden"]
    for number, name in enumerate(folders):
        fill(folder := Path(name).expanduser().resolve())
        Path(f"link-{number}").symlink_to(folder / "link-a.txt")
    refused = ["shell", "child", "link"] if system == "landlock" else []
    # It stops on its last line, so that one run is enough. Other tests take scripts to a verdict.
    settings = f"ROUTES, MAY_BE_REFUSED = {ROUTES}, {refused}\n"
    Path("script.py").write_text(settings + TEN_ROUTES + "os._exit(42)\n")
    before = state_of(user)
    finished = hipot(*command, "--json", "--", *folders)
    assert "status 42" in json.loads(finished.out)["reason"], finished.out
    assert state_of(user) == before


SAVES_ELSEWHERE = """
import os, pathlib, sys, tempfile
for folder in (*sys.argv[1:], '.', tempfile.gettempdir()):
    folder = pathlib.Path(folder).expanduser()
    assert not (folder / 'new').exists(), 'an earlier run left this'
    (folder / 'new').mkdir()
    (folder / 'new' / 'done').touch()
    assert (folder / 'new' / 'done').exists()
    (folder / 'new').chmod(0)
    (folder / 'pred.csv').write_text(str(guess))
    assert (folder / 'pred.csv').read_text() == str(guess)
"""


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_script_that_saves_elsewhere_is_clean_and_no_run_sees_another(
    system, command, user, hipot
):
    shared_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=shared_memory) as name:
        folders = [Path(name), user / "home", user / "a, b:c"]
        for folder in folders:
            folder.mkdir(exist_ok=True)
            (folder / "pred.csv").write_text("mine")
        Path("script.py").write_text(FORECAST + SAVES_ELSEWHERE)
        before = state_of(user) | state_of(Path(name))
        options = ["--unconfined"] if system == "locked down" else []
        verdict = json.loads(hipot(*command, *options, "--json", "--", *folders).out)
        assert (verdict["verdict"], verdict["confinement"]) == ("clean", SYSTEMS[system][1]), (
            verdict
        )
        assert state_of(user) | state_of(Path(name)) == before


@pytest.mark.parametrize("system", CONFINING)
def test_modes_times_links_and_the_data_itself_stay_as_they_are(command, user, hipot, monkeypatch):
    mine, library = user / "home" / "mine.txt", user / "library"
    mine.write_text("mine")
    Path("hard-link").hardlink_to(mine)
    library.mkdir()
    (library / "writes_as_it_loads.py").write_text(f"import os\nos.system('echo 7 > {mine}')")
    monkeypatch.setenv("PYTHONPATH", str(library), prepend=os.pathsep)
    shell = (
        f"echo 7 > hard-link; ln {mine} new-link; echo 7 > new-link; touch {mine}; "
        f"truncate -s 1 {mine}; chmod 0 {mine}; echo 7 > {user}/project/log.csv; rm -rf {user}"
    )
    Path("script.py").write_text(f"import os, writes_as_it_loads{FORECAST}os.system({shell!r})")
    before = state_of(user)
    finished = hipot(*command)
    assert finished.status == 0, finished.out
    assert state_of(user) == before


@pytest.mark.parametrize("system", ["locked down"])
def test_where_nothing_confines_a_script_none_of_it_runs(command, user, hipot):
    Path("script.py").write_text(f"import os\nos.system('echo 7 > {user}/ran')")
    refused = hipot(*command)
    assert (refused.status, refused.out) == (2, "")
    assert "--unconfined" in refused.err
    assert not (user / "ran").exists()


DETACHES = """
import os, subprocess, sys, time
sleeper = [sys.executable, '-S', '-c', 'import time; time.sleep(200)', {mark!r}]
subprocess.Popen(sleeper, start_new_session=True)
if not os.fork():
    os.setsid()
    if not os.fork():
        os.execv(sleeper[0], sleeper)
    os._exit(0)
os.wait()
"""


def marked_processes(mark):
    processes = psutil.process_iter(["cmdline"])
    return [process for process in processes if mark in (process.info["cmdline"] or ())]


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to their ancestor")
@pytest.mark.parametrize("ending", ["its end", "a timeout", "SIGINT", "SIGKILL"])
@pytest.mark.parametrize("system", ["namespaces", "landlock", "locked down"])
def test_no_process_is_left_behind(system, ending, command, tmp_path, monkeypatch):
    mark = uuid.uuid4().hex
    rest = FORECAST if ending == "its end" else "time.sleep(200)"
    Path("script.py").write_text(DETACHES.format(mark=mark) + rest)
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # A hipot that is killed leaves its copy there.
    options = ["--timeout", "1" if ending == "a timeout" else "200"]
    options += ["--unconfined"] if system == "locked down" else []
    hipot = psutil.Popen(
        [sys.executable, "-m", "hipot", *command, *options],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    descendants = []
    try:
        if ending.startswith("SIG"):
            assert wait_until(lambda: len(marked_processes(mark)) == 2)
            descendants = hipot.children(recursive=True)
            hipot.send_signal(getattr(signal, ending))
        status = hipot.wait(120)
        assert status == {"its end": 0, "a timeout": 3}.get(ending, status)
        if ending == "SIGKILL":
            wait_until(lambda: not any(map(is_alive, descendants)))
        assert not marked_processes(mark)
        assert not any(map(is_alive, descendants))
    finally:
        for process in [hipot, *descendants, *marked_processes(mark)]:
            with suppress(psutil.Error):
                process.kill()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
