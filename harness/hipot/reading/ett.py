"""Naive forecasts beside a table that scores on ETT under the long-horizon protocol."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from hipot.data.ett import FILES, published_columns, published_path
from hipot.reading.measures import BY_NAME, DERIVED, named_anywhere
from hipot.reading.proposal import ends
from hipot.reading.table import Entry, Table
from hipot.reading.tidy import DATA_SET
from hipot.results import Baselines
from oilpaper.forecast.naive import naive_mse

_HORIZONS = {"24", "48", "96", "168", "192", "288", "336", "672", "720", "960"}
_TRAIN_DAYS, _TEST_DAYS = 360, (480, 600)
_OTHER_TASK = re.compile(r"(?i)imputation|anomaly|(different|varying) (look-?back|input)")
_NAIVE = re.compile(r"(?i)repeat|naive|persistence")


def _data_sets(text: str) -> set[str]:
    return {f"ett{match[1]}{match[2]}".lower() for match in DATA_SET.finditer(text)}


def _scored(table: Table) -> Iterator[tuple[tuple[str, bool, int], Entry]]:
    """Each MSE with its data set, whether it is of the oil temperature alone, and its horizon."""
    corner = " ".join(text for heading in table.headings[: table.stub] for text in heading)
    if _OTHER_TASK.search(table.caption) or re.search(r"(?i)look-?back|input|window", corner):
        return
    only_mse = not any(table.naming) and named_anywhere(table.caption) == {BY_NAME["mse"]}
    labelled = any(DATA_SET.search(entry.label) for entry in table.numbers())
    for entry in table.numbers():
        is_mse = entry.named.measure.name == "mse" if entry.named else only_mse
        names = _data_sets(entry.label if labelled else table.caption)
        horizons = _HORIZONS.intersection(entry.labels)
        kinds = re.findall(r"(?i)uni|multi", entry.label) if "variate" in entry.label else []
        kinds = kinds or re.findall(r"(?i)(uni|multi)-?variate", table.caption)
        plain = not (DERIVED.search(entry.label) or _NAIVE.search(entry.label))
        settled = len(names) == len(horizons) == len({kind.lower() for kind in kinds}) == 1
        if is_mse and plain and settled:
            yield (names.pop(), kinds[0].lower() == "uni", int(horizons.pop())), entry


@cache
def _errors(path: Path, day: int, univariate: bool, horizon: int) -> tuple[float, float]:
    columns = [own for name, own in published_columns(path).items() if name != "date"]
    values = np.column_stack(columns[-1:] if univariate else columns)
    start, stop = (days * day for days in _TEST_DAYS)
    training = values[: _TRAIN_DAYS * day]
    scaled = (values[start - day : stop] - training.mean(axis=0)) / training.std(axis=0)
    last, yesterday = (naive_mse(scaled, day, horizon=horizon, period=n) for n in (1, day))
    return last, yesterday


def baselines(table: Table) -> list[Baselines]:
    """Nothing where the published data is absent, or the table does not state its setting."""
    printed: dict[tuple[str, bool, int], list[Entry]] = defaultdict(list)
    for setting, entry in _scored(table):
        printed[setting].append(entry)
    paths = {name: published_path(name, {}) for name in {setting[0] for setting in printed}}
    found = []
    for (name, univariate, horizon), entries in printed.items():
        if path := paths[name]:
            last, yesterday = _errors(path, FILES[name].steps_per_day, univariate, horizon)
            found.append(
                Baselines(
                    dataset=FILES[name].title,
                    univariate=univariate,
                    horizon=horizon,
                    printed=[entry.value for entry in entries],
                    repeat_last_value=last,
                    same_time_yesterday=yesterday,
                    beaten=sum(ends(entry)[0] > min(last, yesterday) for entry in entries),
                )
            )
    return found
