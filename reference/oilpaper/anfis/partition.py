"""The premises under training: where they start, how far they may move, and their gradient."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np

from oilpaper.anfis import grid
from oilpaper.anfis.memberships import KINDS, Shape
from oilpaper.arrays import FloatArray

Counts = int | Sequence[int] | Literal["auto"]

_AUTO_COUNTS = {1: 7, 2: 5, 3: 4, 4: 3, 5: 3}  # by the number of inputs; 2 from there on
_AUTO_INPUTS = 8
_MARGIN = 0.1  # of an input's span: how far past the training data a model follows a trend
_SLOPE = 10  # MATLAB starts a sigmoid at this times the number of terms, over the span
_TAIL = 0.01  # of the values, left beyond each outer term so that an outlier cannot place it


def distinct_values(x: FloatArray) -> FloatArray:
    """Sort the distinct values. Those that differ only by rounding, as 0.1 + 0.2 and
    0.3, are one.
    """
    values = np.unique(x)
    return values[np.diff(values, prepend=-np.inf) > 1e-13 * np.abs(values)]


def term_counts(n_mfs: Counts, columns: FloatArray, y: FloatArray) -> tuple[int, ...]:
    """Work out from the option `n_mfs` how many terms each input gets.

    With "auto", at most the eight inputs that correlate most with `y` get more than one.
    """
    if isinstance(n_mfs, str) and n_mfs == "auto":
        levels = [len(distinct_values(x)) for x in columns]
        (varying,) = np.nonzero(np.greater(levels, 1))
        centred = columns[varying] - columns[varying].mean(axis=1, keepdims=True)
        relevance = np.abs(centred @ y) / np.linalg.norm(centred, axis=1)
        split = set(varying[np.argsort(-relevance, kind="stable")[:_AUTO_INPUTS]].tolist())
        most = _AUTO_COUNTS.get(len(split), 2)
        return tuple(min(most, n) if index in split else 1 for index, n in enumerate(levels))
    counts = np.array([n_mfs] * len(columns) if np.ndim(n_mfs) == 0 else n_mfs, dtype=object)
    if len(counts) != len(columns) or not all(
        isinstance(c, Integral) and int(c) > 0 for c in counts
    ):
        raise ValueError(
            f'n_mfs is {n_mfs!r}, but must be "auto", a whole number from 1, '
            f"or one such for each of the {len(columns)} inputs"
        )
    return tuple(map(int, counts))


def input_range(x: FloatArray) -> tuple[float, float]:
    """Return the span of an input's training values with a margin, so that it is never empty."""
    margin = _MARGIN * (np.ptp(distinct_values(x)) or abs(x[0]) or 1)
    return float(x.min() - margin), float(x.max() + margin)


def _knots(x: FloatArray, count: int, by_quantile: bool) -> FloatArray:
    """Choose where an input's terms start out strongest: evenly spaced, or at its quantiles."""
    distinct = distinct_values(x)
    if len(distinct) == 1:
        distinct = np.array(input_range(x))
    if not by_quantile:
        return np.linspace(distinct[0], distinct[-1], count)
    # Quantiles of the distinct values stay apart when most rows sit at a detection floor.
    return np.quantile(distinct, np.linspace(_TAIL, 1 - _TAIL, count))


class Fired(NamedTuple):
    """The memberships of the training rows in every term, in arrays of terms by rows."""

    memberships: FloatArray
    derivatives: tuple[FloatArray, ...]
    """The derivative of the memberships by each parameter."""
    shares: list[FloatArray]
    """For each input, its memberships scaled to a sum of 1."""


@dataclass(frozen=True)
class Partition:
    """The terms of all inputs. Their parameters are one array, with a row for each term."""

    shape: Shape
    counts: tuple[int, ...]
    knots: FloatArray
    """Where each term starts out strongest."""
    start: FloatArray
    scales: FloatArray
    """For each parameter, a change that reshapes its term about as much as any other's."""

    @classmethod
    def over(
        cls, columns: FloatArray, counts: tuple[int, ...], shape: Shape, *, by_quantile: bool
    ) -> "Partition":
        """Space the terms evenly over each input's span, as MATLAB does, or over its quantiles."""
        if shape.place is None:
            raise ValueError(f"mf makes no grid; it must be one of {', '.join(KINDS)}")
        knots, start, widths = [], [], []
        for x, count in zip(columns, counts, strict=True):
            low, high = input_range(x)
            centres = _knots(x, count, by_quantile) if count > 1 else np.array([(low + high) / 2])
            gaps = np.diff(centres) if count > 1 else np.array([high - low])
            below, above = np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]]
            below, above = below[:count], above[:count]
            params = np.stack(shape.place(centres, below, above), axis=1)
            if not by_quantile:
                slopes = shape.playing("slope")
                params[:, slopes] = np.copysign(_SLOPE * count / gaps.sum(), params[:, slopes])
            if by_quantile and shape.playing("corner"):
                # The outer feet reach past the range, so that a .fis file covers all of it.
                params[0, 0] = min(params[0, 0], low - (high - low))
                params[-1, -1] = max(params[-1, -1], high + (high - low))
            knots.append(centres)
            start.append(params)
            widths.append(np.minimum(below, above))
        scales = np.abs(np.concatenate(start))
        scales[:, shape.playing("corner", "centre")] = np.concatenate(widths)[:, None]
        return cls(shape, counts, np.concatenate(knots), np.concatenate(start), scales)

    @property
    def rules(self) -> int:
        """The number of rules, which is one for each combination of terms."""
        return math.prod(self.counts)

    @cached_property
    def slices(self) -> list[slice]:
        """For each input, the rows of the parameter array that hold its terms."""
        ends = np.cumsum(self.counts).tolist()
        return [slice(end - count, end) for end, count in zip(ends, self.counts, strict=True)]

    @cached_property
    def terms_of_rules(self) -> FloatArray:
        """A matrix of terms by rules, with 1 where the rule uses the term."""
        chosen = grid.combinations(self.counts).T
        pairs = zip(self.counts, chosen, strict=True)
        return np.concatenate([np.eye(count)[:, terms] for count, terms in pairs])

    @cached_property
    def rule_knots(self) -> FloatArray:
        """Inputs by rules: the point at which each rule starts out strongest."""
        return np.array([self.knots[terms] @ self.terms_of_rules[terms] for terms in self.slices])

    def fire(self, params: FloatArray, columns: FloatArray) -> Fired:
        """Compute each row's membership in each term, which is the first layer of ANFIS.

        A row that is in no term of an input trains the nearest one.
        """
        repeated = np.repeat(columns, self.counts, axis=0)
        memberships, derivatives = self.shape.curve(repeated, *params.T[:, :, None])
        shares = [grid.shares(memberships[terms]) for terms in self.slices]
        for terms, share, x in zip(self.slices, shares, columns, strict=True):
            if not share.any(axis=0).all():
                grid.fill_gaps(share, x, self.shape.centre(params[terms]))
        return Fired(memberships, derivatives, shares)

    def repaired(self, params: FloatArray) -> FloatArray:
        """Make the parameters valid again after a step: corners in order, and widths above zero."""
        if self.shape.playing("corner"):
            return np.sort(params, axis=1)
        sizes = self.shape.playing("width", "exponent")
        params[:, sizes] = np.maximum(params[:, sizes], 1e-3 * self.scales[:, sizes])
        return params
