"""What `hipot names` says of registered things that have no docstring for the writer of a spec."""

IMPLEMENTATIONS = {
    "mape": "Mean absolute percentage error, leaving out actual values of zero.",
    "emd": "The modes and the residue, from `oilpaper.emd.decompose`.",
    "membership": "A membership function by MATLAB's name, with MATLAB's order of parameters.",
    "polarization_current": "Amperes, from response_per_s, conductivity_s_per_m, capacitance_f "
    "and voltage_v.",
    "conductivity": "Siemens per metre, from dc_current_a, capacitance_f and voltage_v.",
    "count_extrema": "The number of maxima and minima of each mode.",
    "count_zero_crossings": "The number of changes of sign of each mode.",
    "envelope_mean_error": "The size of each mode's envelope mean, as a share of its own.",
    "count_turns": "The number of extrema, ignoring movements up to `noise`.",
}
