"""Traces a breach to the first line of the script at which late rows reach earlier ones."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from hipot.external.leaks.moves import Mask, moved, moved_apart_from_scale
from hipot.external.leaks.probing import Breach
from hipot.external.leaks.runs import Place

Kind = Literal[
    "decomposition", "scaler", "shuffled-split", "filling", "test-choice", "test-rows", "target"
]
_FILLS = re.compile(r"fill|interp|impute|isna|isnull", re.IGNORECASE)


def _culprit(
    breach: Breach, changed_rows: int, compare: Callable[..., Mask]
) -> tuple[Place, Mask] | None:
    """The first variable that moved earlier than those of its length before it."""
    stream, after = breach.response.stream, breach.response.run.first
    until = stream.calls[-1].position if stream.calls else np.inf
    earliest: dict[int, int] = {}
    for site, (position, table) in stream.base.first.items():
        if position > until or len(table) < 8 or site not in after:
            continue
        mask = compare(table, after[site][1])
        if mask.any():
            first = int(mask.argmax())
            scattered = not mask[first:].all() and mask[first:].mean() < 0.5
            known = earliest.get(len(table))
            wide = mask.sum() > changed_rows or (first == 0 and mask.all())
            # Targets move one row before their inputs, and rightly.
            early = len(table) - first > breach.allowed + 1
            if (first < known and early) if known is not None else (wide or scattered):
                return site[:2], mask
            # A lag of a column moves later than the column, and sets no standard.
            earliest[len(table)] = min(first, len(table) if known is None else known)
    return None


def causes(
    breach: Breach, changed_rows: int, code: Callable[[Place], str]
) -> Iterator[tuple[Kind, Place | None]]:
    """The graver first: a script may both decompose and scale the whole series."""
    response, stream = breach.response, breach.response.stream
    used = stream.calls[0].key[1][0] if stream.calls and stream.calls[0].key[1] else None
    fitted = response.fits[0].key[1][0] if response.fits and response.fits[0].key[1] else used
    if breach.chosen:
        yield "test-choice", stream.base.chosen[breach.chosen][0]
        return
    by_data = response.learnt.any() or response.inputs.sum() > breach.allowed
    if stream.source == "model" and not by_data:
        yield "test-choice", fitted if response.steered.any() else used
        return
    plain = _culprit(breach, changed_rows, moved)
    graver = _culprit(breach, changed_rows, moved_apart_from_scale)
    scaled = plain if plain and (not graver or plain[0] != graver[0]) else None
    if (
        stream.source == "model"
        and response.fit_moved == "in scale"
        and response.own_inputs.sum() <= breach.allowed
    ):
        yield "scaler", scaled[0] if scaled else fitted
        return
    if graver:
        place, mask = graver
        rows = np.flatnonzero(mask)
        strewn = mask.mean() < 0.5 and not mask[rows[0] :].all()
        if breach.after_gap or _FILLS.search(code(place)):
            yield "filling", place
        else:
            yield (
                "shuffled-split"
                if strewn and response.fit_moved == "in some rows"
                else "decomposition",
                place,
            )
    elif breach.after_gap:
        yield "filling", None
    elif response.fit_moved == "in some rows":
        targets = np.logical_or(*response.training_rows)
        yield "test-rows" if targets[targets.argmax() :].all() else "shuffled-split", fitted
    elif not scaled:
        slight = response.count - breach.allowed == 1
        yield "target" if slight else "decomposition", used
    if scaled:
        yield "scaler", scaled[0]
