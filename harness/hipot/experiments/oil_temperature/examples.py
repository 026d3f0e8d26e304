"""Task: splits a series into components, and cuts what their networks train on and are fed.

An `end` is the index of the first sample that a forecast may not read.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hipot.trials.trial import Arrays
from oilpaper import emd, wavelets
from oilpaper.arrays import FloatArray, IntArray


def _whole(series: FloatArray, how: Mapping[str, Any] | None) -> FloatArray:
    if how is None:
        return series[None]
    if how["method"] == "wavelet":
        return wavelets.decompose(series, wavelet=how["wavelet"], levels=how["levels"])
    return np.vstack(emd.decompose(series, engine=how["engine"]))


def _past_only(
    series: FloatArray, ends: IntArray, channels: int, settings: Mapping[str, Any]
) -> FloatArray:
    """[components, ends, lookback], each from a decomposition that stops at its end."""
    how = settings["decomposition"]
    shared = {"window": settings["window"], "keep": settings["lookback"], "ends": ends}
    if how["method"] == "wavelet":
        tails = wavelets.walk_forward(
            series, wavelet=how["wavelet"], levels=how["levels"], **shared
        )
    else:
        tails = emd.walk_forward(series, channels=channels, engine=how["engine"], **shared)
    return tails.swapaxes(0, 1)


def _as_published(
    series: FloatArray, ends: IntArray, settings: Mapping[str, Any]
) -> dict[str, FloatArray]:
    lookback = settings["lookback"]
    components = _whole(series, settings["decomposition"])
    windows = sliding_window_view(components, lookback, axis=1)
    training = np.arange(lookback, settings["start"], settings["stride"])
    cut = {
        "windows": windows[:, training - lookback],
        "targets": components[:, training],
        "as-published": windows[:, ends - lookback],
    }
    if settings["decomposition"]:
        cut["past-only"] = _past_only(series, ends, len(components), settings)
    return cut


def _causal(
    series: FloatArray, ends: IntArray, settings: Mapping[str, Any]
) -> dict[str, FloatArray]:
    training = np.arange(settings["window"], settings["start"], settings["stride"])
    needed = np.unique(np.concatenate([training, training + 1, ends]))
    tails = _past_only(series, needed, settings["channels"], settings)
    now, later, inputs = (
        tails[:, np.searchsorted(needed, wanted)] for wanted in (training, training + 1, ends)
    )
    # One more sample makes a decomposition revise its past, which no network could foresee. So a
    # target takes only the last step from the next decomposition. The sum is still the next value.
    targets = now[..., -1] + later[..., -1] - later[..., -2]
    return {"windows": now, "targets": targets, "causal": inputs}


def cut(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Training `windows` and `targets`, and each protocol's inputs at `ends`, by component."""
    method = _causal if settings["causal"] else _as_published
    examples = method(arrays["series"], arrays["ends"], settings)
    return {name: array.astype(np.float32, order="C") for name, array in examples.items()}
