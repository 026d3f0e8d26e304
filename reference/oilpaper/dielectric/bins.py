"""Condenses a record of any length and spacing into about a hundred bins."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oilpaper.arrays import BoolArray, FloatArray, IntArray

_BINS_PER_E_FOLD = 6
_BINS_PER_RECORD = 40
_NODES_PER_BIN = 12


def _starts(labels: FloatArray) -> IntArray:
    """Return the indices at which the whole part of a rising sequence changes, and 0."""
    return np.flatnonzero(np.diff(np.floor(labels), prepend=-np.inf))


@dataclass(frozen=True)
class Bins:
    """Bins that are logarithmic early and even late, where the tail is decided.

    A curve is averaged over each bin through a few nodes, so that its curvature biases nothing
    and the cost does not grow with the number of samples.
    """

    sample_starts: IntArray
    counts: IntArray
    node_time_s: FloatArray
    node_counts: IntArray
    node_starts: IntArray

    @classmethod
    def over(cls, time_s: FloatArray) -> Self:
        """Lay out the bins for a record that was sampled at these times."""
        share = time_s / time_s[-1]
        place = _BINS_PER_E_FOLD * np.log(share) + _BINS_PER_RECORD * share - 1e-6
        nodes = _starts(place * _NODES_PER_BIN)
        node_counts = np.diff(nodes, append=time_s.size)
        node_starts = _starts(place[nodes])
        return cls(
            sample_starts=nodes[node_starts],
            counts=np.add.reduceat(node_counts, node_starts),
            node_time_s=np.add.reduceat(time_s, nodes) / node_counts,
            node_counts=node_counts,
            node_starts=node_starts,
        )

    def of_samples(self, values: FloatArray) -> FloatArray:
        """Average one value for each sample into one for each bin."""
        return np.add.reduceat(values, self.sample_starts) / self.counts

    def of_nodes(self, values: FloatArray) -> FloatArray:
        """Average curves over each bin. They are given at the nodes, one curve to a column."""
        weighted = values * self.node_counts[:, None]
        return np.add.reduceat(weighted, self.node_starts) / self.counts[:, None]


def spikes(current: FloatArray) -> BoolArray:
    """Flag the isolated readings that lie far off a falling curve, as switching nearby causes.

    A running median leaves a monotonic curve unchanged, however steep.
    """
    from scipy.ndimage import median_filter

    steps = np.abs(np.diff(current, append=current[-2]))
    if not steps.any():
        return np.zeros(current.size, dtype=bool)
    smooth = median_filter(np.append(current, current[-2:-5:-1]), 7, mode="nearest")[:-3]
    usual = np.maximum(median_filter(steps, 31, mode="mirror"), steps[steps > 0].min())
    is_spike: BoolArray = np.abs(current - smooth) > np.maximum(10 * usual, 0.005 * np.abs(smooth))
    return is_spike
