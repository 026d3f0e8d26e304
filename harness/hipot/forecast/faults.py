"""Readings that are not to be believed. A temperature is judged by those before it alone."""

import numpy as np

from hipot.spelling import LOGGER_CODES
from oilpaper.arrays import BoolArray, FloatArray

STUCK_HOURS = 6.0
WINDING_BELOW_OIL_K = 10.0
"""The winding heats the oil, so only a faulty sensor or another quantity reads this far below."""
_JUMP_K, _DROP_TO_ZERO_K = 15.0, 5.0


def spikes(celsius: FloatArray, steps_per_day: float) -> BoolArray:
    """The first reading after a jump of over 15 K that is also 15 times the usual change.

    Across a gap, up to twice that is allowed. A drop to exactly 0 need only be 5 K and five times
    the usual change. Exact repeats of such a reading go with it. The next reading that differs is
    believed, whether it is back at the old level or confirms the new one.
    """
    found = np.zeros(celsius.size, dtype=bool)
    values = celsius[~np.isnan(celsius)]
    sizes = np.abs(np.diff(values))
    if not (jumps := np.flatnonzero(sizes > _DROP_TO_ZERO_K)).size:
        return found
    known, total = np.flatnonzero(~np.isnan(celsius)), np.cumsum(sizes)
    week = np.minimum(jumps, round(max(7 * steps_per_day, 50)))
    usual = (total[jumps] - sizes[jumps] - np.r_[0, total][jumps - week]) / np.maximum(week, 1)
    gap = np.sqrt(np.minimum(known[jumps + 1] - known[jumps], 4))
    allowed = np.where(values[jumps + 1] == 0, _DROP_TO_ZERO_K, _JUMP_K * gap)
    jumps = jumps[(sizes[jumps] > allowed * np.maximum(usual, 1)) & (week > 0)] + 1
    if values[0] == 0 and sizes[first := int((sizes > 0).argmax())] > _JUMP_K:
        # A logger that is switched on before its sensor begins with zeros.
        found[known[: first + 1]] = True
    run_ends = np.r_[np.flatnonzero(sizes) + 1, values.size]
    for jump, end in zip(jumps, run_ends[np.searchsorted(run_ends, jumps) + 1], strict=True):
        found[known[jump:end]] = values[jump] == 0 or not found[known[jump - 1]]
    return found


def load_faults(load: FloatArray, logged: int) -> tuple[BoolArray, BoolArray]:
    """A logger's error codes, and loads over 20 times any that are usual in the first `logged`."""
    sample = load[: logged : logged // 5000 + 1]
    usual = np.unique(sample[~np.isnan(sample) & ~np.isin(np.abs(sample), LOGGER_CODES)])
    codes, wild = np.zeros((2, load.size), dtype=bool)
    if usual.size:
        low, high = np.quantile(usual, [0.01, 0.99], method="closest_observation")
        size = max(-low, high)
        odd = np.flatnonzero((load < low - size / 2) | (load > high + size / 2))
        codes[odd] = np.isin(np.abs(load[odd]), LOGGER_CODES)
        wild[odd] = ~codes[odd] & (np.abs(load[odd]) > 20 * size) & (size > 0)
    return codes, wild


def odd_in_plan(load: FloatArray, logged: int) -> BoolArray:
    """Which of the loads after the first `logged` may be in another unit. Zero is zero in any."""
    past, plan = np.abs(load[: logged : logged // 5000 + 1]), np.abs(load[logged:])
    if not ((past > 0).any() and (plan > 0).any()):
        return np.zeros(plan.size, dtype=bool)
    lowest, low, usual, high = np.quantile(past[past > 0], [0.005, 0.05, 0.5, 0.99])
    is_all_low = np.nanmax(plan) < max(low / 3, usual / 20)
    return np.asarray((plan > 20 * high) | ((plan > 0) & (is_all_low | (plan < lowest / 10))))
