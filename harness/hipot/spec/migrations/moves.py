"""Moves settings to their new keys. They may still hold `$references`, so none is computed on."""

from collections.abc import Callable, Mapping
from typing import Any

from hipot.errors import InputError, suggestion
from hipot.spec.document import Block, Place, placed

Migration = Callable[[str, Block, Block], Mapping[str, Any]]
"""From an experiment's name, its block and the document, to the experiments that replace it."""
Move = str | Callable[[Any], Mapping[str, Any]] | None
"""A new dotted path; a function from the value to values by path; or None to drop the setting."""


def put(block: Block, path: str, value: Any, place: Place) -> None:
    *parents, last = path.split(".")
    for key in parents:
        if key not in block:
            block.add(key, Block(), place)
        block = block[key]
    block[last], block.places[last] = placed(value, place), place


def _carried(
    settings: Any, moves: Mapping[str, Move], place: Place, start: Mapping[str, Any]
) -> Block:
    if not isinstance(settings, dict):
        raise InputError(f"{place}: settings should be a mapping, such as {{name: ...}}.")
    block = Block()
    for path, value in start.items():
        put(block, path, value, place)
    for key, value in placed(settings, place).items():
        here = settings.places[key] if isinstance(settings, Block) else place
        if key not in moves:
            raise InputError(f'{here}: unknown key "{key}".{suggestion(key, moves)}')
        move = moves[key]
        for path, new in (move(value) if callable(move) else {move: value} if move else {}).items():
            put(block, path, new, here)
    return block


def moved(experiment: Block, moves: Mapping[str, Move], start: Mapping[str, Any] = {}) -> Block:
    """The experiment with its settings, `quick` and `vary` moved, on top of `start` by path."""
    places = experiment.places
    for key in experiment.keys() - (known := {"kind", "settings", "quick", "vary"}):
        raise InputError(f'{places[key]}: unknown key "{key}".{suggestion(key, known)}')
    new = _carried(experiment.get("settings", {}), moves, places["kind"], start)
    if "quick" in experiment:
        quick, place = experiment["quick"], places["quick"]
        new.add("quick", quick if quick == "skip" else _carried(quick, moves, place, {}), place)
    if "vary" in experiment:
        vary, place = experiment["vary"], places["vary"]
        if isinstance(vary, Block):
            vary = {key: _carried(each, moves, vary.places[key], {}) for key, each in vary.items()}
        new.add("vary", placed(vary, place), place)
    return new
