"""Task: the EMD of the whole series, and how far it meets the conditions on its modes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hipot.trials.trial import Arrays
from oilpaper.emd import decompose
from oilpaper.emd.diagnostics import count_extrema, count_zero_crossings, envelope_mean_error


def examine(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """The `components`, residue last, and one number for each metric."""
    series = arrays["series"]
    imfs, residue = decompose(series, engine=settings["engine"])
    gaps = [abs(count_extrema(imf) - count_zero_crossings(imf)) for imf in imfs]
    metrics = {
        "imf_count": len(imfs),
        "worst_count_gap": max(gaps, default=0),
        "worst_envelope_mean": max(map(envelope_mean_error, imfs), default=0.0),
        "residue_extrema": count_extrema(residue, noise=1e-12 * np.abs(series).max()),
        "residue_rise": np.max(residue - np.minimum.accumulate(residue)),
        "residue_change": residue[-1] - residue[0],
    }
    components = np.vstack([imfs, residue]).astype(np.float32)
    return {"components": components, **{name: np.array(value) for name, value in metrics.items()}}
