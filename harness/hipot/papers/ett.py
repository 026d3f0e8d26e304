"""Naive forecasts beside a table that scores on ETT under the long-horizon protocol."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hipot.data.ett import FILES, published_columns, published_path
from hipot.experiments.series.baselines import Forecaster, Readings, RepeatLast, SameTimeYesterday
from hipot.papers.measures import DERIVED, named_anywhere
from hipot.papers.proposal import ends
from hipot.papers.table import Entry, Table
from hipot.papers.tidy import DATA_SET
from hipot.results import Baselines
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.naive import errors_of_repeats

_HORIZONS = {"24", "48", "96", "168", "192", "288", "336", "672", "720", "960"}
_TRAIN_DAYS, _TEST_DAYS = 360, (480, 600)
_OTHER_TASK = re.compile(r"(?i)imputation|anomaly|(different|varying) (look-?back|input)")
_NAIVE = re.compile(r"(?i)repeat|naive|persistence")


def _data_sets(text: str) -> set[str]:
    return {f"ett{match[1]}{match[2]}".lower() for match in DATA_SET.finditer(text)}


class _Setting(NamedTuple):
    data_set: str
    univariate: bool
    """Of the oil temperature alone."""


def _scored(table: Table) -> Iterator[tuple[tuple[_Setting, str, int], Entry]]:
    """Each MSE and MAE with its setting, its metric and its horizon."""
    corner = " ".join(text for heading in table.headings[: table.stub] for text in heading)
    if _OTHER_TASK.search(table.caption) or re.search(r"(?i)look-?back|input|window", corner):
        return
    said = [] if any(table.naming) else [own.name for own in named_anywhere(table.caption)]
    labelled = any(DATA_SET.search(entry.label) for entry in table.numbers())
    for entry in table.numbers():
        metrics = [entry.named.measure.name] if entry.named else said
        names = _data_sets(entry.label if labelled else table.caption)
        horizons = _HORIZONS.intersection(entry.labels)
        kinds = re.findall(r"(?i)uni|multi", entry.label) if "variate" in entry.label else []
        kinds = kinds or re.findall(r"(?i)(uni|multi)-?variate", table.caption)
        plain = not (DERIVED.search(entry.label) or _NAIVE.search(entry.label))
        settled = len(names) == len(horizons) == len({kind.lower() for kind in kinds}) == 1
        if metrics in (["mse"], ["mae"]) and plain and settled:
            setting = _Setting(names.pop(), kinds[0].lower() == "uni")
            yield (setting, metrics[0], int(horizons.pop())), entry


@cache
def _standardised(path: Path, day: int) -> FloatArray:
    """All columns up to the end of the test span, with the oil temperature last."""
    columns = [own for name, own in published_columns(path).items() if name != "date"]
    values = np.column_stack(columns)[: _TEST_DAYS[1] * day]
    training = values[: _TRAIN_DAYS * day]
    return np.asarray((values - training.mean(axis=0)) / training.std(axis=0))


def _lags(method: Forecaster, day: int, steps: int) -> IntArray:
    """How far back it takes each step's value from, as its forecast of rows' numbers shows."""
    numbers = Readings(np.arange(day, dtype=float)[:, None], 1, day, day, {})
    leads = np.arange(1, steps + 1)
    repeated = method.forecast(numbers, np.array([day]), leads)["value"][0, :, 0]
    return np.asarray(day - 1 + leads - repeated, dtype=np.int64)


@cache
def _errors(
    path: Path, setting: _Setting, horizons: tuple[int, ...]
) -> list[dict[str, FloatArray]]:
    """A series experiment gives the same, but holds every forecast and so takes far longer."""
    day = FILES[setting.data_set].steps_per_day
    values = _standardised(path, day)[:, -1 if setting.univariate else 0 :]
    lags = (_lags(method, day, max(horizons)) for method in (RepeatLast(), SameTimeYesterday()))
    return [errors_of_repeats(values, _TEST_DAYS[0] * day, lags=n, horizons=horizons) for n in lags]


def baselines(table: Table) -> list[Baselines]:
    """Nothing where the published data is absent, or the table does not state its setting."""
    printed: dict[tuple[_Setting, str, int], list[Entry]] = defaultdict(list)
    for key, entry in _scored(table):
        printed[key].append(entry)
    paths = {name: published_path(name, {}) for name in {key[0].data_set for key in printed}}
    horizons, found = tuple(sorted({key[2] for key in printed})), []
    for (setting, metric, horizon), entries in printed.items():
        if path := paths[setting.data_set]:
            errors = _errors(path, setting, horizons)
            last, yesterday = (float(own[metric][horizons.index(horizon)]) for own in errors)
            found.append(
                Baselines(
                    dataset=FILES[setting.data_set].title,
                    univariate=setting.univariate,
                    horizon=horizon,
                    metric=metric,
                    printed=[entry.value for entry in entries],
                    repeat_last_value=last,
                    same_time_yesterday=yesterday,
                    beaten=sum(ends(entry)[0] > min(last, yesterday) for entry in entries),
                )
            )
    return found
