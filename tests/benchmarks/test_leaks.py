"""`hipot leaks` on a leaking EMD and LSTM script, beside one run of that script."""

import subprocess
import sys

import pytest

from hipot.tables import write_csv
from oilpaper.thermal import simulate_log

SCRIPT = """
import keras, numpy as np, pandas as pd
from PyEMD import EMD

series = pd.read_csv("log.csv").oil.values
split, total = int(0.8 * len(series)), 0
for mode in EMD()(series):
    X = np.array([mode[t - 12 : t, None] for t in range(12, len(mode))])
    model = keras.Sequential([keras.Input((12, 1)), keras.layers.LSTM(32), keras.layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(X[: split - 12], mode[12:split], epochs=100, verbose=0)
    total += model.predict(X[split - 12 :], verbose=0).ravel()
print(np.sqrt(np.mean((total - series[split:]) ** 2)))
"""
COMMANDS = {
    "hipot": (["-m", "hipot", "leaks", "script.py", "--data", "log.csv"], 1),
    "the script itself": (["script.py"], 0),
}


@pytest.mark.slow
@pytest.mark.parametrize("who", COMMANDS)
def test_an_emd_and_lstm_script(benchmark, tmp_path, who):
    oil = simulate_log(1000, step_minutes=60, seed=0).oil_celsius
    write_csv(tmp_path / "log.csv", ["oil"], oil[:, None].round(2).tolist())
    (tmp_path / "script.py").write_text(SCRIPT)
    arguments, status = COMMANDS[who]
    benchmark.group = "`hipot leaks`: EMD and LSTM, 100 epochs, 1,000 simulated rows"
    benchmark.extra_info.update(who=who, **({"limit_s": 30} if who == "hipot" else {"target": 10}))
    options = {"cwd": tmp_path, "capture_output": True}
    done = benchmark.pedantic(subprocess.run, ([sys.executable, *arguments],), options)
    if b"--unconfined" in done.stderr:
        pytest.skip("needs a system that can confine a script")
    assert done.returncode == status, done.stderr.decode()
