"""A competitor against its rivals, in words."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from hipot.checks.significance import contrast
from hipot.experiments.study import Task
from hipot.records import Listing, Record, Score

_NOT_THE_TEST = ("train", "unrepeated")


class Comparison(Record):
    """`outcome` speaks of the competitor's error: a tie is a difference within the noise."""

    rival: str
    metric: str
    value: float
    rival_value: float
    outcome: Literal["lower", "higher", "tie"]
    p: float | None


def compare(own: Sequence[Score], rival: Sequence[Score]) -> Comparison | None:
    """Scores of one metric on the same test samples. None if they do not pair up."""
    if (found := contrast(own, rival)) is None:
        return None
    # A baseline's forecasts, saved in single precision, are still that baseline's.
    same = math.isclose(found.first, found.second, rel_tol=1e-6)
    return Comparison(
        rival=rival[0].model,
        metric=rival[0].metric,
        value=found.first,
        rival_value=found.second,
        outcome="tie" if found.tie or same else "lower" if found.lower else "higher",
        p=1.0 if same else found.p,
    )


def in_words(comparison: Comparison) -> str:
    if comparison.p is None:
        return f"{comparison.outcome}, untested"
    p = "< 0.001" if comparison.p < 0.001 else f"= {comparison.p:.2g}"
    return f"{comparison.outcome}, p {p}"


def _rows(own: Sequence[Score], rivals: Sequence[Score], task: Task) -> Iterator[list[str | float]]:
    labels = {model.name: model.label for model in task.models}
    leaking = {(s.model, s.protocol) for s in rivals if s.metric == "looks_ahead" and s.value}
    groups: dict[tuple[str, str, int | None, int | None], list[Score]] = {}
    for score in rivals:
        if (score.dataset, score.metric) == (own[0].dataset, own[0].metric):
            key = score.model, score.protocol, score.horizon, score.lookback
            groups.setdefault(key, []).append(score)
    # A model that no protocol changes is shown once.
    alike: dict[
        tuple[str, int | None, int | None, float, float], list[tuple[str, Comparison, bool]]
    ] = {}
    for (model, protocol, horizon, lookback), theirs in groups.items():
        lookback = lookback or own[0].lookback
        ours = [
            s for s in own if (s.protocol, s.horizon, s.lookback) == (protocol, horizon, lookback)
        ]
        if found := compare(ours, theirs):
            shortened = any(score.shortened for score in (*ours, *theirs))
            same = model, horizon, lookback, found.value, found.rival_value
            alike.setdefault(same, []).append((protocol, found, shortened))
    for (_, horizon, lookback, *_), ((protocol, found, shortened), *others) in alike.items():
        words = {
            labels.get(found.rival, found.rival): True,
            protocol: not others and len({score.protocol for score in own}) > 1,
            f"horizon {horizon}": len({score.horizon for score in own}) > 1,
            f"lookback {lookback}": len({score.lookback for score in own}) > 1,
        }
        remarks = {
            "it sees the future": (found.rival, protocol) in leaking,
            "shortened run": shortened,
        }
        against, remark = (", ".join(filter(each.get, each)) for each in (words, remarks))
        yield [against, found.rival_value, found.value, in_words(found), remark]


def standing(
    origin: str, scores: Sequence[Score], rivals: Sequence[Score], task: Task
) -> Iterator[Listing]:
    """For each data set, a competitor against every other model, by the first metric."""
    name, metric = scores[0].model, scores[0].metric
    tested = [s for s in scores if s.metric == metric and s.protocol not in _NOT_THE_TEST]
    for dataset in dict.fromkeys(score.dataset for score in tested):
        own = [score for score in tested if score.dataset == dataset]
        yield Listing(
            title=f"Competitor {name} on {dataset}",
            caption=f"{origin} is no part of the paper, and changes no verdict. Each pair is "
            "scored on the same test rows.",
            evidence=own[0].evidence,
            columns=["Against", f"Its {metric}", f"That of {name}", f"{name} is", "Remark"],
            rows=list(_rows(own, rivals, task))
            or [["nothing in this run", "", own[0].value, "", ""]],
        )
