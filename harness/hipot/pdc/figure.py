"""The plot of an assessment, under its answer."""

from pathlib import PurePath

import numpy as np

from hipot.pdc.assessment import PHYSICAL, Assessment
from hipot.pdc.presentation import answer
from hipot.records import Figure, Panel, Series
from oilpaper.arrays import FloatArray, IntArray

_PLOTTED_POINTS = 400


def _spread(time_s: FloatArray) -> IntArray:
    """Indices of times that lie about evenly on a logarithmic axis."""
    places = np.searchsorted(time_s, np.geomspace(time_s[0], time_s[-1], _PLOTTED_POINTS))
    return np.unique(places.clip(max=time_s.size - 1))


def figure(result: Assessment) -> Figure:
    """The whole record on logarithmic axes, and its end with the forecast on linear ones."""
    trace, scale = result.trace, 1e9 * result.trace.polarity

    def readings(label: str, time: FloatArray, current: FloatArray) -> Series:
        kept = _spread(time)
        y = (1e9 * np.abs(current[kept])).tolist()
        return Series(kind="points", label=label, x=time[kept].tolist(), y=y)

    x_label, y_label = "Time (s)", "Size of the current (nA)"
    whole = [readings("Polarization", trace.time_s, trace.current_a)]
    if trace.depolarization is not None:
        whole.append(readings("Depolarization", *trace.depolarization))

    def drawn(*others: Panel) -> Figure:
        name = PurePath(trace.source).name
        return Figure(
            id="pdc",
            title="\n".join(answer(result)),
            evidence="simulated" if trace.simulated else "other-data",
            shows_data=True,
            panels=[
                Panel(
                    title=name,
                    x_label=x_label,
                    y_label=y_label,
                    log_x=True,
                    log_y=True,
                    series=whole,
                ),
                *others,
            ],
        )

    if result.fit is None:
        return drawn()
    kept = _spread(result.time_s)
    time = result.time_s[kept].tolist()
    edges = np.sort(
        scale * np.array([result.current_low_a, result.current_high_a])[:, kept], axis=0
    )
    name = "Forecast" if result.model == PHYSICAL else f"Forecast by {result.model}"
    ahead = [
        Series(label=name, x=time, y=(scale * result.current_a[kept]).tolist()),
        Series(
            kind="band", label="Its range", x=time, y=edges[0].tolist(), y_high=edges[1].tolist()
        ),
    ]
    whole += ahead
    late = trace.time_s >= trace.time_s[-1] / 3
    _, low, high = 1e9 * np.array(result.fit.dc_current)
    span = [float(trace.time_s[late][0]), time[-1]]
    end = [
        readings("Polarization", trace.time_s[late], trace.current_a[late]),
        *ahead,
        Series(kind="band", label="Steady current", x=span, y=[low] * 2, y_high=[high] * 2),
    ]
    return drawn(Panel(x_label=x_label, y_label=y_label, series=end))
