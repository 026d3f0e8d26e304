"""`hipot life` as a whole command, and the table reader by itself."""

import numpy as np
import pytest

from hipot.tables import Column, read_table, write_csv
from oilpaper.fleet import simulate_fleet


@pytest.mark.parametrize("units", [100, 1_000, 10_000, 100_000])
def test_whole_command(time_command, tmp_path, units):
    fleet = simulate_fleet({"co2": -0.5, "acidity": -0.4, "ift": 0.7, "color": -0.7}, units=units)
    columns = {name: values.round(3).tolist() for name, values in fleet.tests.items()}
    columns["furan (ppm)"] = np.where(np.arange(units) % 3, fleet.furan_ppm, np.nan).tolist()
    columns["unit"] = [f"T{number}" for number in range(units)]
    write_csv(tmp_path / "fleet.csv", list(columns), zip(*columns.values(), strict=True))
    options = ["--json", "--paper", "kraft", "--hot-spot-celsius", 98]
    limits = {"limit_s": 3 if units <= 1000 else 5, "limit_bytes": 2e9}
    group = f"`hipot life`: {units:,} simulated units"
    time_command(group, "life", "fleet.csv", *options, size=units, **limits)


@pytest.mark.parametrize("rows", [10_000, 100_000, 1_000_000])
def test_reading_a_log(benchmark, tmp_path, rows):
    times = (np.datetime64("2020-01-01T00:00:00") + 60 * np.arange(rows)).astype(str).tolist()
    oil, load = np.random.default_rng(0).uniform(20, 80, (2, rows)).round(2).tolist()
    write_csv(tmp_path / "log.csv", ["Time", "Oil", "Load"], zip(times, oil, load, strict=True))
    columns = [Column("time", kind="time"), Column("oil"), Column("load")]
    benchmark.group = f"table reader: a log of {rows:,} rows"
    benchmark.extra_info.update(who="hipot", size=rows)
    table = benchmark.pedantic(read_table, (tmp_path / "log.csv", columns), rounds=2)
    assert table.numbers["oil"].tolist() == oil
