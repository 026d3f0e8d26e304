"""A notebook becomes plain Python, keeps its line numbers, and never reaches a shell."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hipot.leaks.scripts import read_script


def notebook(folder, *sources):
    path = folder / "book.ipynb"
    cells = [{"cell_type": "code", "source": source} for source in sources]
    path.write_text(json.dumps({"cells": cells}))
    return path


def test_a_notebook_loses_its_magics_and_keeps_its_lines(tmp_path):
    source = "%%time\n!pip install it\nx = (7\n  % 4)\nif x:\n    %time y = x + 1\nx?"
    script, names = read_script(notebook(tmp_path, source)), {}
    exec(script.cells["#1"], names)
    assert names["y"] == 4
    assert script.cells["#1"].split("\n")[5] == "    y = x + 1"
    assert script.skipped_commands == ["!pip install it"]


@pytest.mark.parametrize(
    "source",
    [
        "!echo one \\\n    two\nx = 1",
        "!echo it's\n!echo (\nx = 1",
        "\n\n  y = 0\n  x = 1",
        "\n%%capture\n\n%matplotlib inline\nx = 1",
        "pip install one\npip install two==2\nx = 1",
        "for y in [1]:\n    !echo {y}\n    names = !ls\nx = 1",
        'text = """\n!echo\npip list\n"""\nassert text.split() == ["!echo", "pip", "list"]\nx = 1',
        "ls = [1]\nls\nx = 1",
    ],
)
def test_the_last_line_of_a_cell_runs_and_keeps_its_number(source, tmp_path):
    python, names = read_script(notebook(tmp_path, source)).cells["#1"], {}
    exec(python, names)
    assert names["x"] == 1
    assert python.split("\n")[source.count("\n")] == "x = 1"


@pytest.mark.parametrize(
    "source",
    [
        "!touch made",
        "!!touch made",
        "said = !touch made",
        "said = %sx touch made",
        "%system touch made",
        "%time !touch made",
        "%%time\n!touch made",
        "%%bash\ntouch made",
        "%%capture\n%%sh\ntouch made",
        "mkdir made",
        "pwd",
        "?",
    ],
)
def test_nothing_is_left_of_a_shell_command(source, tmp_path):
    python = read_script(notebook(tmp_path, source)).cells["#1"]
    assert python.strip() in ("", "None", "said = None")


@pytest.mark.parametrize("source", ["x = (", "if x:\n        a\n    b", "/", "1 +?", "%%", "x = '"])
def test_a_broken_cell_is_left_for_the_run_to_report(source, tmp_path):
    assert read_script(notebook(tmp_path, source)).cells["#1"].strip() in (source, "")


def test_a_file_is_written_and_added_to_and_a_missing_folder_stops_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources = "%%writefile a.txt\none", "%%writefile -a a.txt\ntwo", "%%writefile absent/b.txt\nb"
    for python in read_script(notebook(tmp_path, *sources)).cells.values():
        exec(python, {})
    assert Path("a.txt").read_text() == "one\ntwo\n"


def test_only_a_notebook_loads_ipython(tmp_path):
    (script := tmp_path / "script.py").write_text("x = 1")
    program = (
        "import atexit, sys; atexit.register(lambda: print('IPython' in sys.modules)); "
        "from hipot.cli import main; main(sys.argv[1:])"
    )
    arguments = "leaks", script, "--data", tmp_path / "absent.csv"
    finished = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert (finished.returncode, finished.stdout.strip()) == (2, b"False")


@pytest.mark.slow
def test_a_module_that_a_notebook_writes_is_traced_and_never_reaches_the_disk(
    hipot, leaks_command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    np.savetxt("log.csv", 40 + np.random.default_rng(0).normal(size=200).cumsum(), "%.2f")
    smoothing = "smooth = np.convolve(x, np.ones(5) / 5, 'same')"
    book = notebook(
        tmp_path,
        f"%%writefile prep.py\nimport numpy as np\nx = np.loadtxt('log.csv')\n{smoothing}\n",
        "from prep import x, smooth\ntruth, guess = x[150:], smooth[149:-1]",
    )
    finished = hipot(*leaks_command, book, "--data", "log.csv", "--watch", "guess", "--json")
    cause = json.loads(finished.out)["causes"][0]
    assert (Path(cause["file"]).name, cause["line"], cause["code"]) == ("prep.py", 3, smoothing)
    assert not Path("prep.py").exists()


@pytest.mark.parametrize("source", ["%prun x = f()", "%%memit\nx = f()", "%run -i step.py"])
def test_the_code_under_a_magic_is_run(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("step.py").write_text("x = f()")
    script, names = read_script(notebook(tmp_path, source)), {"f": lambda: 1}
    exec(script.cells["#1"], names)
    assert (names["x"], script.skipped_code) == (1, [])


@pytest.mark.parametrize(
    ("source", "has_code"),
    [
        ("%timeit -n 3 train(x)", True),
        ("%lprun -f train train(x)", True),
        ("%%unheard_of\ntrain(x)", True),
        ("%%timeit -n 1 x = smooth(x)\ny = 1", True),
        ("%%timeit -n 1\ny = 1", False),
        ("%run other.ipynb", True),
        ("# Commented out IPython magic to ensure Python compatibility.\n# %%time\n# x = 1", True),
        ("# Commented out IPython magic to ensure Python compatibility.\n# %matplotlib", False),
        ("!python train.py", True),
        ("get_ipython().run_cell_magic('time', '', 'train(x)\\n')", True),
        ("get_ipython().system('python train.py')", True),
        ("get_ipython().run_line_magic('matplotlib', 'inline')", False),
        ("%matplotlib inline\n!pip install it", False),
    ],
)
def test_code_that_is_not_run_is_known(source, has_code, tmp_path):
    assert bool(read_script(notebook(tmp_path, source)).skipped_code) == has_code


@pytest.mark.slow
@pytest.mark.parametrize(
    ("magic", "verdict"), [("'matplotlib', 'inline'", "clean"), ("'time', 'f(x)'", "inconclusive")]
)
def test_an_exported_notebook_is_not_clean_while_code_in_it_is_not_run(
    magic, verdict, hipot, leaks_command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    np.savetxt("log.csv", 40 + np.random.default_rng(0).normal(size=200).cumsum(), "%.2f")
    Path("book.py").write_text(
        "import numpy as np\nx = np.loadtxt('log.csv')\ntruth, guess = x[150:], x[149:-1]\n"
        f"get_ipython().run_line_magic({magic})\n"
    )
    finished = hipot(*leaks_command, "book.py", "--data", "log.csv", "--watch", "guess", "--json")
    assert json.loads(finished.out)["verdict"] == verdict
