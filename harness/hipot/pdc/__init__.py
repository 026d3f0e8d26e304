"""Conductivity and the future current from a polarization trace: `hipot pdc` as a Python call.

result = assess(read_trace("trace.csv"), voltage_v=1000, geometric_capacitance_f=1.2e-9)
result.alarms, result.conductivity, result.can_stop
"""

from hipot.pdc.assessment import Assessment, assess
from hipot.tables.traces import Trace, read_trace, read_traces

__all__ = ["Assessment", "Trace", "assess", "read_trace", "read_traces"]
