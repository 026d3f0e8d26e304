"""Naive forecasts beside a table that scores on ETT under the long-horizon protocol."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from hipot.data.ett import FILES, naive_errors
from hipot.papers.measures import DERIVED, WORDS, named_anywhere
from hipot.papers.proposal import ends
from hipot.papers.table import Entry, Table
from hipot.results import Baselines

_HORIZONS = {"24", "48", "96", "168", "192", "288", "336", "672", "720", "960"}


def _data_sets(text: str) -> set[str]:
    return {f"ett{match[1]}{match[2]}".lower() for match in WORDS["ett"].regex.finditer(text)}


class _Setting(NamedTuple):
    data_set: str
    univariate: bool
    """Of the oil temperature alone."""


def _scored(table: Table) -> Iterator[tuple[tuple[_Setting, str, int], Entry]]:
    """Each MSE and MAE with its setting, its metric and its horizon."""
    corner = " ".join(table.corner)
    if WORDS["other_task"].find(table.caption) or WORDS["input_length"].find(corner):
        return
    said = [] if any(table.naming) else [own.name for own in named_anywhere(table.caption)]
    labelled = any(WORDS["ett"].find(entry.label) for entry in table.numbers())
    for entry in table.numbers():
        metrics = [entry.named.measure.name] if entry.named else said
        names = _data_sets(entry.label if labelled else table.caption)
        horizons = _HORIZONS.intersection(entry.labels)
        kinds = re.findall(r"(?i)uni|multi", entry.label) if "variate" in entry.label else []
        kinds = kinds or re.findall(r"(?i)(uni|multi)-?variate", table.caption)
        plain = not (DERIVED.find(entry.label) or WORDS["naive"].find(entry.label))
        settled = len(names) == len(horizons) == len({kind.lower() for kind in kinds}) == 1
        if metrics in (["mse"], ["mae"]) and plain and settled:
            setting = _Setting(names.pop(), kinds[0].lower() == "uni")
            yield (setting, metrics[0], int(horizons.pop())), entry


def baselines(table: Table) -> list[Baselines]:
    """Nothing where the published data is absent, or the table does not state its setting."""
    printed: dict[tuple[_Setting, str, int], list[Entry]] = defaultdict(list)
    for key, entry in _scored(table):
        printed[key].append(entry)
    horizons = tuple(sorted({horizon for _, _, horizon in printed}))
    errors = {
        setting: naive_errors(setting.data_set, univariate=setting.univariate, horizons=horizons)
        for setting in {setting for setting, _, _ in printed}
    }
    compared = []
    for (setting, metric, horizon), entries in printed.items():
        if naive := errors[setting].get((metric, horizon)):
            best = min(naive.repeat_last_value, naive.same_time_yesterday)
            compared.append(
                Baselines(
                    dataset=FILES[setting.data_set].title,
                    univariate=setting.univariate,
                    horizon=horizon,
                    metric=metric,
                    printed=[entry.value for entry in entries],
                    repeat_last_value=naive.repeat_last_value,
                    same_time_yesterday=naive.same_time_yesterday,
                    beaten=sum(ends(entry)[0] > best for entry in entries),
                )
            )
    return compared
