"""Which rows a label stands for, where it is printed once for several."""

import itertools
from collections.abc import Collection, Iterator, Sequence


def _between(starts: Collection[int], count: int) -> list[range]:
    edges = sorted({0, count, *(start for start in starts if 0 < start < count)})
    return list(itertools.starmap(range, itertools.pairwise(edges)))


def _restarts(texts: Sequence[str]) -> Iterator[int]:
    """Where 96, 192, 96, 192 begins again."""
    seen: set[str] = set()
    for row, text in enumerate(texts):
        if text in seen:
            yield row
            seen = set()
        seen |= {text} - {""}


def _around_centres(places: Sequence[float], count: int) -> list[int] | None:
    starts = [0]
    for place in places:
        end = 2 * place - starts[-1] + 1
        if abs(end - round(end)) > 0.45 or round(end) <= starts[-1]:
            return None
        starts.append(round(end))
    return starts if starts[-1] == count else None


def row_groups(
    places: Sequence[float], ruled: Collection[int], inner: Sequence[str]
) -> list[range] | None:
    """The rows of each label, or None if nothing settles it.

    `places` are the labels' own rows, with 1.5 for one that is set between two. `ruled` are the
    rows under a rule, and `inner` is the next column of labels, for every row.
    """
    count = len(inner)
    on_rows = all(abs(place - round(place)) < 0.2 for place in places)
    from_top = [round(place) for place in places] if on_rows and places[0] < 0.2 else None
    for starts in (ruled, list(_restarts(inner)), from_top, _around_centres(places, count)):
        groups = _between(starts or (), count)
        if len(groups) == len(places) and all(
            group.start - 0.5 < place < group.stop - 0.5
            for group, place in zip(groups, places, strict=True)
        ):
            return groups
    return None
