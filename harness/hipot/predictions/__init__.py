"""Scores forecasts that were made outside hipot on a spec's split. They never enter a verdict.

A reader turns a file into a `Submission` (`submission`), which is forecasts placed on a series.
`table_forecasts` reads tables. `array_files` reads what NumPy saved, and `array_forecasts` places
it. `scoring` scores either kind, and `scorecard` puts the result into words.

A *window* is one forecast of consecutive steps, and a *channel* is one variable of a saved array.
"""
