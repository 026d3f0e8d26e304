"""`hipot pdc` as Python calls: conductivity and the future current from a polarization trace.

A trace is the current through one winding's insulation after a DC voltage is switched on.
`assess(read_trace("trace.csv"), voltage_v=1000, geometric_capacitance_f=1.2e-9)` gives its
`alarms`, its `conductivity` and whether the test `can_stop`.

- `assessment` does the work, with the physics of `oilpaper.dielectric`.
- `observations` has the records of what it notices, and `wording` their sentences.
- `presentation` makes the text, tables, JSON and plot, and the simulated trace of `--demo`.
"""

from hipot.pdc.assessment import Assessment, assess
from hipot.tables.traces import Trace, read_trace, read_traces

__all__ = ["Assessment", "Trace", "assess", "read_trace", "read_traces"]
