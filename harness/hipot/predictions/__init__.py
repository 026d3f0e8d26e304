"""Scores forecasts that were made outside hipot on a spec's split. They never enter a verdict.

A reader turns a file into a `Submission`: `table_forecasts` reads tables, and `array_forecasts`
reads what NumPy saved. `scoring` scores either, and `scorecard` puts the result into words.
"""
