"""The simulated test behind `hipot pdc --demo`."""

import numpy as np

from hipot.pdc.wording import simulated_truth_text
from hipot.tables.traces import Trace
from oilpaper.dielectric import simulate

DEMO = simulate("general", seed=1, wetness=0.5)


def demo_trace() -> Trace:
    """Return half an hour of a simulated test at 20 °C, with a note of its true conductivity."""
    note = simulated_truth_text(DEMO.specimen.conductivity_s_per_m)
    time, current = DEMO.measure(1800)
    celsius = np.full(time.size, 20.0)
    return Trace(
        time, current, source="Simulated test", simulated=True, notes=(note,), celsius=celsius
    )
