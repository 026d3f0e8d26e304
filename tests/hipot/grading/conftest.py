import hashlib

import numpy as np
import pytest


@pytest.fixture
def paper_log(tmp_path):
    """A simulated hourly log beside the spec: its values, and a block that makes it the paper's."""
    hours = np.arange(1500)
    walk = np.random.default_rng(0).normal(size=hours.size).cumsum()
    oil = (60 + 5 * np.sin(2 * np.pi * hours / 24) + walk).round(3)
    times = np.datetime64("2024-01-01T00:00") + hours * np.timedelta64(1, "h")
    text = "\n".join(["date,oil", *map("{},{}".format, times, oil)]).encode()
    (tmp_path / "log.csv").write_bytes(text)
    return (
        oil,
        f"datasets: {{log: {{file: log.csv, sha256: '{hashlib.sha256(text).hexdigest()}'}}}}\n",
    )
