"""The compiled sifting loop.

- Ends. From its outermost extremum, an envelope runs on as a parabola. It lands in line with its
  last two extrema, extended by at most one spacing, and never inside the signal.
- Plateaus. A flat stretch is one extremum at its middle, or none if the signal carries on in the
  same direction.
- When only the signs of some extrema are wrong, just the four extrema on each side of an offender
  are sifted, so one stubborn spot does not over-sift a long series.
- A long series is first sifted in blocks. The whole mode must then meet the same rule.
- After 200 sifts the step length varies, to break cycles. A mode has 2^29 / samples sifts, but no
  fewer than 500 or more than 20,000. Over the second half of them the tolerance is eased, and at
  the end any remaining dips are filled, so the count condition always holds.

All compiled code is in this file because Numba's cache does not notice edits to other files.

The knots of a signal are its two ends and its extrema. The mean of the two envelopes is one cubic
between neighbouring knots, so it is held as a value and a slope at each and sampled only once.
Loops are split so that most of them vectorise, and `uint64` indices spare Numba's test for a
negative one.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64

from oilpaper.arrays import FloatArray, IntArray
from oilpaper.compiling import compiled

# Steps smaller than this share of the range count as flat, so that rounding makes no extrema.
FLAT = 2.0**-39

_LANES = 8
_WORD = 64

# The longer a series, the more sifts its worst stretch needs, and all of it pays for them. So a
# long one is sifted in blocks of so many extrema, which overlap by so many.
_LONG = 80_000
_BLOCK, _OVERLAP = 1500, 40

_Function = TypeVar("_Function", bound=Callable[..., object])


def _compiled(function: _Function) -> _Function:
    """Compile a function with Numba, letting it fuse and reorder floating-point operations."""
    return compiled(function, fastmath={"contract", "reassoc"})


class _Work(NamedTuple):
    """Scratch arrays. Knots 1 to `extrema` are the extrema; 0 and `extrema + 1` are the ends."""

    time: FloatArray  # by knot
    height: FloatArray  # of the signal
    tangent: FloatArray  # slope of the envelope that touches this knot
    mean: FloatArray  # of both envelopes
    slope: FloatArray  # of that mean
    spare: FloatArray
    sampled: FloatArray  # the mean, by sample


@_compiled
def _find_knots(h: FloatArray, flat: float, work: _Work) -> int:
    """Store the times and heights of the signal's ends and extrema, and count the extrema.

    Steps of `h` no larger than `flat` are levelled in place.
    """
    time, height = work.time, work.height
    extrema = 0
    for start in range(0, len(h) - 1, _WORD):
        # One bit per step, set where it rises. A turn is a bit that differs from the one before.
        steps = min(_WORD, len(h) - 1 - start)
        rises = plateaus = 0
        for i in range(steps):
            step = h[uint64(start + i + 1)] - h[uint64(start + i)]
            rises |= (step > 0) << i
            plateaus |= abs(step) <= flat
        if plateaus:
            extrema = _find_plateau_extrema(h, flat, time, height)
            break
        before = h[start] > h[start - 1] if start else h[1] > h[0]
        turns = rises ^ (rises << 1 | before)
        if steps < _WORD:
            turns &= (1 << steps) - 1
        while turns:
            place = start + trailing_zeros(turns)
            extrema += 1
            time[uint64(extrema)], height[uint64(extrema)] = place, h[uint64(place)]
            turns &= turns - 1
    time[0], height[0] = 0, h[0]
    time[extrema + 1], height[extrema + 1] = len(h) - 1, h[-1]
    return extrema


@_compiled
def _find_plateau_extrema(h: FloatArray, flat: float, time: FloatArray, height: FloatArray) -> int:
    """Find the extrema of a signal that has flat stretches, each at its middle, and count them."""
    level = h[0]
    since = count = direction = 0
    for i in range(len(h)):
        if abs(h[i] - level) <= flat:
            h[i] = level
            continue
        time[uint64(count)], height[uint64(count)] = 0.5 * (since + i - 1), level
        heading = 1 if h[i] > level else -1
        count += heading != direction
        level, since, direction = h[i], i, heading
    return max(count - 1, 0)


@_compiled
def _fit_envelopes(work: _Work, extrema: int) -> None:
    """Compute the tangents of the natural cubic splines through the maxima and through the minima.

    This is the Thomas algorithm. Knot j depends only on knot j - 2, so both splines are solved in
    one sweep. Each pivot is a ratio of leading minors, so that no division waits for another.
    """
    time, height, tangent, gain = work.time, work.height, work.tangent, work.spare
    inverse, pull = work.mean, work.slope  # free until the envelopes are averaged
    for j in range(extrema - 2):
        inverse[j] = 1 / (time[j + 3] - time[j + 1])
        pull[j] = 3 * (height[j + 3] - height[j + 1]) * inverse[j] * inverse[j]
    for j in range(extrema - 2, extrema):
        inverse[j] = pull[j] = 0
    same = other = (0.0, 0.0, 0.0, 1.0, 0.0)
    for start in range(0, extrema, 32):
        # Minors would vanish in the long run, and only their ratio matters.
        same = (same[0], same[1], same[2] / same[3], 1.0, same[4])
        other = (other[0], other[1], other[2] / other[3], 1.0, other[4])
        for j in range(start, min(start + 32, extrema)):
            left, left_pull, older, old, partial = same
            right, right_pull = inverse[uint64(j)], pull[uint64(j)]
            # The floor gives an envelope through a single extremum a tangent of 0.
            minor = max(2 * (left + right), 1e-30) * old - left * left * older
            pivot = old / minor
            partial = (left_pull + right_pull - left * partial) * pivot
            gain[uint64(j + 1)], tangent[uint64(j + 1)] = right * pivot, partial
            same, other = other, (right, right_pull, old, minor, partial)
    after = between = 0.0
    for j in range(extrema, 0, -1):
        after, between = between, tangent[uint64(j)] - gain[uint64(j)] * after
        tangent[uint64(j)] = between


@_compiled
def _hermite(width: float, rise: float, s0: float, s1: float) -> tuple[float, float]:
    """Return the coefficients of u² and u³ in the cubic with this rise and these end slopes."""
    inverse = 1 / width
    secant = rise * inverse
    return (3 * secant - 2 * s0 - s1) * inverse, (s0 + s1 - 2 * secant) * inverse * inverse


@_compiled
def _average_envelopes(work: _Work, extrema: int) -> None:
    """Store the value and the slope of the mean of the two envelopes at every knot."""
    time, height, tangent, mean, slope = work[:5]
    for j in range(extrema - 2):
        y, s = height[j + 1], tangent[j + 1]
        square, cube = _hermite(time[j + 3] - time[j + 1], height[j + 3] - y, s, tangent[j + 3])
        u = time[j + 2] - time[j + 1]
        mean[j + 2] = 0.5 * (height[j + 2] + y + u * (s + u * (square + u * cube)))
        slope[j + 2] = 0.5 * (tangent[j + 2] + s + u * (2 * square + 3 * u * cube))
    # From its outermost extremum, each envelope runs to the end as a parabola. It lands in line
    # with its last two extrema (at most one spacing further on), but never inside the signal.
    for end, inward in ((0, 1), (extrema + 1, -1)):
        mean[end] = slope[end] = 0
        outer = end + inward
        for near in (outer, outer + inward):
            far, y, s = near + 2 * inward, height[near], tangent[near]
            span, line = time[end] - time[near], y
            if 1 <= far <= extrema:
                line += min(1.0, span / (time[near] - time[far])) * (y - height[far])
            landing = max(line, height[end]) if y > height[near - 1] else min(line, height[end])
            square = ((landing - y) / span - s) / span
            mean[end] += 0.5 * landing
            slope[end] += 0.5 * s + square * span
            if near != outer:
                u = time[outer] - time[near]
                mean[outer] = 0.5 * (height[outer] + y + u * (s + u * square))
                slope[outer] = 0.5 * (tangent[outer] + s) + u * square


@_compiled
def _sample_mean(work: _Work, extrema: int) -> None:
    """Evaluate the mean of the envelopes at every sample, into `work.sampled`."""
    time, mean, slope, sampled = work.time, work.mean, work.slope, work.sampled
    square, cube = work.tangent, work.spare  # both free by now
    for j in range(extrema + 1):
        width, rise = time[j + 1] - time[j], mean[j + 1] - mean[j]
        square[j], cube[j] = _hermite(width, rise, slope[j], slope[j + 1])
    start = 0
    for j in range(extrema + 1):
        first, y, s, b, c = start - time[j], mean[j], slope[j], square[j], cube[j]
        stop = int(time[j + 1]) + 1
        # Whole vectors only. The next piece overwrites whatever runs past this one.
        for i in range((stop - start + _LANES - 1) & -_LANES):
            u = first + i
            sampled[uint64(start + i)] = y + u * (s + u * (b + u * c))
        start = stop


@_compiled
def _mean_share(h: FloatArray, sampled: FloatArray) -> float:
    """Return the RMS of the envelope mean, divided by that of the signal `h`."""
    mean_squares = signal_squares = 0.0
    for i in range(len(h)):
        mean_squares += sampled[i] * sampled[i]
        signal_squares += h[i] * h[i]
    return math.sqrt(mean_squares / signal_squares)


@_compiled
def _confine_to_riding_waves(work: _Work, extrema: int, flat: float) -> bool:
    """Fade out the envelope mean except near maxima below zero and minima above zero.

    The next sift then changes only those spots. Return whether there are any.
    """
    height, mean, slope, weight = work.height, work.mean, work.slope, work.spare
    weight[: extrema + 2] = 0
    has_riding_waves = False
    side = 1.0 if height[1] > height[0] else -1.0
    for j in range(1, extrema + 1):
        if side * height[j] <= flat:
            has_riding_waves = True
            for near in range(max(j - 4, 0), min(j + 4, extrema + 1) + 1):
                weight[near] = max(weight[near], min(1.0, (5 - abs(near - j)) / 3))
        side = -side
    for j in range(extrema + 2):
        mean[j] *= weight[j]
        slope[j] *= weight[j]
    return has_riding_waves


@_compiled
def _fill_riding_waves(h: FloatArray, flat: float) -> None:
    """Leave one peak between zero crossings, by filling every dip to its lower rim."""
    start = peak = 0
    for stop in range(len(h) + 1):
        side = 1.0 if h[peak] > 0 else -1.0
        if stop == len(h) or (side * h[stop] < -flat and abs(h[peak]) > flat):
            for i in range(start + 1, peak):
                h[i] = side * max(side * h[i], side * h[i - 1])
            for i in range(stop - 2, peak, -1):
                h[i] = side * max(side * h[i], side * h[i + 1])
            start = peak = stop
        elif abs(h[stop]) > abs(h[peak]):
            peak = stop


@_compiled
def _sift(
    h: FloatArray, flat: float, tolerance: float, sifts: int, work: _Work, first: int
) -> None:
    """Sift the signal `h` in place until it is its own fastest mode.

    It has had `first` sifts already. `sifts` is a fixed number of them, or 0 to stop once the
    envelope mean is within `tolerance` and every extremum is on its own side of zero.
    """
    sampled = work.sampled
    # Ten or twenty sifts are usual, but beside a long gap the envelopes may swing for thousands.
    budget = min(max(2**29 // len(h), 500), 20_000)
    for done in range(first, sifts or budget):
        extrema = _find_knots(h, flat, work)
        if extrema < 2:
            return
        _fit_envelopes(work, extrema)
        _average_envelopes(work, extrema)
        _sample_mean(work, extrema)
        if 2 * done > budget:
            tolerance *= 64 ** (2 / budget)  # so as to stop on a good swing, not just the last
        # Without a first sift, adding a constant would change the modes. That sift finds the
        # extrema shifted by slower waves, which a second one corrects.
        if done >= 2 and not sifts and _mean_share(h, sampled) <= tolerance:
            if not _confine_to_riding_waves(work, extrema, flat):
                return
            _sample_mean(work, extrema)
        # Equal steps can fall into a cycle, which steps that never repeat (golden ratio) break.
        step = 1.0 if sifts or done < 200 else 0.5 + (done * 0.6180339887498949) % 1
        for i in range(len(h)):
            h[i] -= step * sampled[i]
    if not sifts:
        _fill_riding_waves(h, flat)
        _find_knots(h, flat, work)


@_compiled
def _sift_in_blocks(h: FloatArray, flat: float, tolerance: float, work: _Work) -> int:
    """Sift a long signal block by block, and fade each block into the next.

    Returns how many sifts of the whole that stands for, which is 0 if it has too few extrema.
    """
    extrema = _find_knots(h, flat, work)
    blocks = extrema // _BLOCK
    if blocks < 2:
        return 0
    edges = np.empty((blocks + 1, 6), np.int64)
    for b in range(blocks + 1):
        # Around each seam: how far a repair reads, how far a block does, and where they are mixed.
        for k, reach in enumerate((-3, -2, -1, 1, 2, 3)):
            knot = b * extrema // blocks + reach * _OVERLAP // 2
            edges[b, k] = work.time[min(max(knot, 0), extrema + 1)]
    edges[0], edges[blocks] = 0, len(h)
    signal = h.copy()
    for b in range(blocks):
        start, (fading, unmixed), end = edges[b, 1], edges[b, 2:4], edges[b + 1, 3]
        mode = signal[start : edges[b + 1, 4]].copy()
        _sift(mode, flat, 0.9 * tolerance, 0, work, 0)
        for i in range(fading, unmixed):
            share = (i - fading) / (unmixed - fading)
            h[i] += share * share * (3 - 2 * share) * (mode[i - start] - h[i])
        for i in range(unmixed, end):
            h[i] = mode[i - start]
    for b in range(1, blocks):
        # Where two modes were out of step, their mixture has riding waves.
        _sift(h[edges[b, 0] : edges[b, 5]], flat, np.inf, 0, work, 2)
    return 2


@_compiled
def extract_modes(rest: FloatArray, imfs: FloatArray, tolerance: float, sifts: int) -> int:
    """Sift modes out of the signal `rest` into the rows of `imfs`, and return how many.

    `rest` is left as the residue. `sifts` is a fixed number for each mode, or 0 for the usual rule.
    """
    n = len(rest)
    if n < 4:
        return 0
    a = np.empty((7, n + _LANES))
    work = _Work(a[0], a[1], a[2], a[3], a[4], a[5], a[6])
    low = high = rest[0]
    for i in range(n):
        low, high = min(low, rest[i]), max(high, rest[i])
    # Work near 1, where squares cannot overflow or vanish. A power of two changes no digit.
    unit = math.ldexp(1.0, max(math.frexp(max(high, -low))[1], -1021))
    flat = max(FLAT * (high / unit - low / unit), 2.0**-49)
    for modes in range(len(imfs)):
        h = imfs[modes]
        for i in range(n):
            h[i] = rest[i]
        # A wave must stand well clear of `flat`, or sifting would level it and never remove it.
        if _find_knots(h, 8 * flat * unit, work) < 2:
            ripple = 0.0  # level what rounding has left, as lightly as will do
            while _find_knots(rest, ripple, work) > 1:
                ripple = max(2 * ripple, unit * 2.0**-52)
            return modes
        for i in range(n):
            h[i] = rest[i] / unit
        first = _sift_in_blocks(h, flat, tolerance, work) if n > _LONG and not sifts else 0
        _sift(h, flat, tolerance, sifts, work, first)
        for i in range(n):
            h[i] *= unit
            rest[i] -= h[i]
    return len(imfs)


@_compiled
def extract_tails(
    x: FloatArray, ends: IntArray, window: int, tolerance: float, tails: FloatArray
) -> None:
    """Decompose the window before each end, and write its last samples into `tails`.

    `tails` is [ends, channels, keep] and starts as zeros. Its last channel takes the remainder.
    """
    _, channels, keep = tails.shape
    imfs = np.empty((channels - 1, window))
    for row in range(len(ends)):
        rest = x[ends[row] - window : ends[row]].copy()
        modes = extract_modes(rest, imfs, tolerance, 0)
        for i in range(keep):
            for mode in range(modes):
                tails[row, mode, i] = imfs[mode, window - keep + i]
            tails[row, channels - 1, i] = rest[window - keep + i]
