"""Groups of things that are linked, such as constraints by an unknown or faults by a cause."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def connected_groups(
    items: Sequence[Item], keys: Callable[[Item], Iterable[Hashable]]
) -> list[list[Item]]:
    """Group the items that share a key, directly or through other items, keeping their order."""
    parent = list(range(len(items)))

    def root(index: int) -> int:
        """Return the position of the item that stands for this one's group (union-find)."""
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first_with: dict[Hashable, int] = {}
    for index, item in enumerate(items):
        for key in keys(item):
            parent[root(index)] = root(first_with.setdefault(key, index))
    groups = defaultdict(list)
    for index, item in enumerate(items):
        groups[root(index)].append(item)
    return list(groups.values())
