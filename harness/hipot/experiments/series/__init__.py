"""The series task: forecasts of one long log, or of many curves.

A *curve* is one evenly spaced series. A *window* is the `lookback` rows that a model reads. An
*origin* is the first row that a forecast may not read, and a *lead* counts steps from there: lead 1
is the origin's own row. The *horizon* is the furthest lead.

- `task`: `SeriesTask`, which drives the rest, and the look-ahead test.
- `sources`: where curves come from.
- `plan`: the settings, and how they become fits and scores.
- `pipeline`: what a worker is told to train, and the steps that prepare a series.
- `fitting`: what the worker then does.
- `metrics` and `analyses`: what is measured and drawn.
- `held_out`: the test span, for scoring forecasts that were made outside hipot.
"""
