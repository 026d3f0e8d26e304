"""Only a data file's late measurements are changed, and those that cannot be are found."""

import numpy as np
import pandas as pd
import pytest

from hipot.leaks import verdicts
from hipot.leaks.datafile import read_data
from hipot.tables import ReadOptions

VALUES = (40 + np.random.default_rng(0).normal(size=200).cumsum()).round(2)
FILES = {
    "quoted": ('"hour","T (degC)"\r\n', '"{hour}","{value:.2f}"\r\n', "utf-8-sig"),
    "semicolons": ("Log 7\n\nhour;T (°C)\n", "{hour};{comma}\n", "cp1252"),
    "wide characters": ("hour\tT\n", "{hour}\t{value:.3e}\n", "utf-16"),
    "digits in text": ("时间,T\n", "2024年4月{hour}日,{value:.0f}\n", "utf-8"),
    "quoted decimal commas": ("hour,T\n", '{hour},"{comma}"\n', "ascii"),
    "spaces": ("", "  {hour:3d}   {value:.2f}\n", "ascii"),
}


@pytest.mark.parametrize("name", FILES)
def test_only_the_late_measurements_of_a_file_change(name, tmp_path):
    header, row, encoding = FILES[name]
    rows = [
        row.format(hour=index % 24, value=value, comma=f"{value:.2f}".replace(".", ","))
        for index, value in enumerate(VALUES)
    ]
    path = tmp_path / "log.csv"
    path.write_bytes((header + "".join(rows)).encode(encoding))
    data = read_data(path, (), ReadOptions())
    np.testing.assert_allclose(data.values, VALUES[:, None], atol=0.5)
    path.write_bytes(data.changed_file(190, "raised"))
    text = path.read_bytes().decode(encoding)
    assert text.startswith(header + "".join(rows[:190]))
    assert text.splitlines()[-1].startswith(rows[-1][: rows[-1].rindex("7", 0, 9) + 1])
    assert (read_data(path, (), ReadOptions()).values[190:] > VALUES.max()).all()


def in_lakhs(value):
    """Group the digits of 4,000 times the value as in India: 1,23,456."""
    digits = f"{4000 * value:06.0f}"
    return f"{digits[:-5]},{digits[-5:-3]},{digits[-3:]}"


def log_with(energy, path):
    """Write a log with a plain column `oil` and the given column `energy`."""
    log = pd.DataFrame({"oil": VALUES, "energy": energy})
    (log.to_excel if path.suffix == ".xlsx" else log.to_csv)(path, index=False)
    return path


UNCHANGEABLE = {
    "lakhs.csv": [in_lakhs(value) for value in VALUES],
    "units.csv": [f"{value} kWh" for value in VALUES],
    "minus.csv": [f"\N{MINUS SIGN}{value}" for value in VALUES],
    "late_lakhs.csv": [*VALUES[:190], *map(in_lakhs, VALUES[190:])],
    "text_cells.xlsx": [str(value) for value in VALUES],
}


@pytest.mark.parametrize("name", UNCHANGEABLE)
def test_a_late_number_that_cannot_be_changed_is_found(name, tmp_path):
    path = log_with(UNCHANGEABLE[name], tmp_path / name)
    expected = verdicts.NumberUnchanged("energy", 192, UNCHANGEABLE[name][190])
    assert read_data(path, (), ReadOptions()).unchanged_number(190) == expected
    assert read_data(path, ["oil"], ReadOptions()).unchanged_number(190) is None


HARMLESS = {
    "plain.xlsx": VALUES / 3,
    "early_lakhs.csv": [*map(in_lakhs, VALUES[:10]), *VALUES[10:]],
    "gaps.csv": [*VALUES[:196], "", "n/a", "-999", "Bad"],
    "rating.csv": ["11 kV"] * 200,
    "labels.csv": [f"T{value:.0f}" for value in VALUES],
    "dates.csv": pd.date_range("2024-01-01", periods=200).strftime("%d.%m.%Y"),
    "hours.csv": [f"{hour % 24} h" for hour in range(200)],
}


@pytest.mark.parametrize("name", HARMLESS)
def test_gaps_labels_times_and_early_rows_need_no_change(name, tmp_path):
    path = log_with(HARMLESS[name], tmp_path / name)
    assert read_data(path, (), ReadOptions()).unchanged_number(190) is None
