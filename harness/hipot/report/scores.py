"""The scores of a re-run as tables: one for each data set, with a row for each model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import median

from hipot.records import Listing, Score

_NAMES = ("model", "protocol", "horizon", "lookback")
_MOST_METRICS = 6


def _summary(values: list[float]) -> str:
    low, high = f"{min(values):.4g}", f"{max(values):.4g}"
    return f"{median(values):.4g}" + (f" ({low} to {high})" if low != high else "")


def listings(scores: Iterable[Score]) -> Iterator[Listing]:
    """The metrics that rank models, under the declared assumptions."""
    tables: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in scores:
        if score.variant is None and score.better and score.value is not None:
            tables[score.experiment, score.dataset].append(score)
    for (experiment, dataset), own in tables.items():
        metrics = list(dict.fromkeys(score.metric for score in own))[:_MOST_METRICS]
        names = [
            n for n in _NAMES if n == "model" or len({getattr(s, n) for s in own} - {None}) > 1
        ]
        rows: dict[tuple[str, ...], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for score in own:
            key = tuple(str(getattr(score, name) or "") for name in names)
            rows[key][score.metric].append(score.value or 0.0)
        shortened = " Some runs were shortened." * any(score.shortened for score in own)
        yield Listing(
            title=f"Scores of {experiment} on {dataset}",
            caption=f"The median, and the range over seeds and cases.{shortened}",
            evidence=own[0].evidence,
            columns=[*names, *metrics],
            rows=[
                [*key, *(_summary(found[m]) if found[m] else "" for m in metrics)]
                for key, found in rows.items()
            ],
        )
