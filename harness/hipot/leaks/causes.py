"""Traces a breach to the first line of the script at which late rows reach earlier ones."""

from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from hipot.leaks.moves import Mask, moved, moved_apart_from_scale
from hipot.leaks.probing import Breach
from hipot.leaks.responses import Response
from hipot.leaks.runs import Call, Place, Run, Site
from hipot.leaks.streams import Stream
from hipot.leaks.verdicts import LeakKind
from hipot.word_lists import word_lists

Traced = tuple[LeakKind, Place | None]

_WORDS = word_lists("leaks")


class _Culprit(NamedTuple):
    place: Place
    strewn: bool
    """Few of its rows moved, and those are not its last."""
    site: Site


def _culprit(breach: Breach, changed_rows: int, compare: Callable[..., Mask]) -> _Culprit | None:
    """The first variable that moved earlier than those of its length before it."""
    stream, after = breach.response.stream, breach.response.run.first
    until = stream.calls[-1].position if stream.calls else np.inf
    innocent: dict[int, int] = {}  # By length, the most rows from the end that rightly moved.
    for site, (position, table) in stream.base.first.items():
        if position > until or site == stream.site:
            break
        if (
            len(table) < 8
            or site not in after
            or not (mask := compare(table, after[site][1])).any()
        ):
            continue
        length, back = len(table), len(table) - int(mask.argmax())
        strewn = bool(mask.sum() < 0.5 * back or (mask.mean() < 0.5 and not mask[-1]))
        # Targets move one row before their inputs, and rightly.
        early = back > breach.allowed + 1
        if length in innocent:
            guilty = early and back > innocent[length]
        else:  # Windows are a few rows shorter than their series.
            alike = [rows for other, rows in innocent.items() if 0 < other - length < 0.1 * length]
            further = back > max(alike, default=changed_rows)
            guilty = strewn or bool(mask.all()) or (early and further)
        if guilty:
            return _Culprit(stream.base.origins.get(site, site.place), strewn, site)
        innocent[length] = max(back, innocent.get(length, 0))
    return None


def _holds_old_values(run: Run, site: Site) -> bool:
    """A shuffle makes no new numbers. A seasonal mean or a wavelet that wraps round does."""
    earlier = [run.first[one][1].ravel() for one in takewhile(site.__ne__, run.first)]
    old = np.concatenate([[], *earlier]).astype(np.float32)
    return bool(np.isin(run.first[site][1].astype(np.float32), old).mean() > 0.9)


def _line(call: Call) -> Place | None:
    return call.key.stack[0] if call.key.stack else None


def _choice(breach: Breach) -> Traced | None:
    """The data that the model learnt from and was given is as it may be, and yet it differs."""
    response, stream = breach.response, breach.response.stream
    fit, other = response.fits or (None, None)
    picked = [stream.base.chosen[name][0] for name in response.choices]
    if response.steered.any() and fit and not response.learnt.any():
        return "test-choice", _line(fit)
    reshaped = bool(fit and other and fit.X.shape != other.X.shape)
    by_data = response.learnt.any() or response.inputs.sum() > breach.allowed
    if picked and (reshaped or not by_data):
        return "test-choice", picked[-1]
    fits = {call.fit for call in stream.base.calls.values() if call.fit}
    if stream.source == "model" and len(fits) > 1 and (not by_data or (fit and not other)):
        return "test-choice", _line(stream.calls[0])
    return None


def _trained_on_test(response: Response) -> Traced | None:
    if not (response.fits and response.fit_moved == "in some rows"):
        return None
    rows = np.logical_or(*response.training_rows)
    in_order = rows[rows.argmax() :].all()
    return "test-rows" if in_order else "shuffled-split", _line(response.fits[0])


def _from_a_fit(response: Response, culprit: _Culprit) -> Traced | None:
    """The variable holds what a model gave for rows that it had learnt, and those are scored."""
    base = response.stream.base
    position = base.first[culprit.site][0] - 1
    for call in base.calls.values():
        if call.position == position and call.fit and response.stream.source != "model":
            return _trained_on_test(Response(Stream("model", base, [call]), response.run))
    return None


def _without_culprit(breach: Breach) -> Traced:
    response, calls = breach.response, breach.response.stream.calls
    if breach.after_gap:
        return "filling", None
    if response.stream.site:
        return "decomposition", response.stream.site.place
    if trained := _trained_on_test(response):
        return trained
    if response.fits and response.learnt.sum() > breach.allowed >= response.inputs.sum():
        return "test-rows", _line(response.fits[0])  # A refit took in the row that it forecasts.
    slight = response.count - breach.allowed == 1
    return "target" if slight else "decomposition", _line(calls[0]) if calls else None


def causes(breach: Breach, changed_rows: int, code: Callable[[Place], str]) -> list[Traced]:
    """The graver first: a script may both decompose and scale the whole series."""
    response = breach.response
    plain = _culprit(breach, changed_rows, moved)
    graver = _culprit(breach, changed_rows, moved_apart_from_scale)
    if not (graver and response.learnt.any()) and (choice := _choice(breach)):
        return [choice]
    scalers: list[Traced] = []
    if plain and not (graver and graver.place == plain.place):
        scalers = [("scaler", plain.place)]
    if response.fits and response.fit_moved == "in scale":
        scalers = scalers or [("scaler", _line(response.fits[0]))]
        # Later inputs of a recursion are forecasts, and have moved with the first.
        if response.own_inputs[: 1 if response.stream.recursive else None].sum() <= breach.allowed:
            return scalers
    if not graver:
        only_scaled = scalers and response.fit_moved == "not"
        return scalers if only_scaled else [_without_culprit(breach), *scalers]
    if trained := _from_a_fit(response, graver):
        return [trained, *scalers]
    kind: LeakKind = "decomposition"
    if breach.after_gap or _WORDS["filling_code"].find(code(graver.place)):
        kind = "filling"
    elif graver.strewn and response.fit_moved == "in some rows":
        named = _WORDS["shuffling_code"].find(code(graver.place))
        if named or _holds_old_values(response.stream.base, graver.site):
            kind = "shuffled-split"
    return [(kind, graver.place), *scalers]
