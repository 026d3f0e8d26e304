"""Re-runs a paper's experiments as its spec declares them, and gives scores, never verdicts.

The path of one score, such as an LSTM's test RMSE on ETTh1:

1. A `Study` is one experiment of a spec, under one profile and one value of each assumption.
2. `engine.task_of` checks its settings, and gives the `Task` that carries out that kind of
   experiment: a `SeriesTask`, or a `TableTask` for regression and classification.
3. The task lists each `ModelSetup`: one model on one data set, under one protocol, lookback and
   horizon. A *protocol* is a named variation of the settings, which is scored apart.
4. Each curve and seed of a setup is a `PlannedFit`. Its `Pipeline` says what to train (the steps,
   the windows and the estimator), and its `ForecastRequest` which rows to forecast.
5. Fits that train alike share one `Trial`, a cached function call. On a worker,
   `series.fitting.forecast` trains a `FittedPipeline` and returns arrays.
6. The fit sets those arrays beside the truth, as a `CurveForecast`.
7. A `Metric` turns that into a number, which is stored as a `Score`.

For a table, steps 3 to 6 are `TableFold`, `FitRequest`, `Trial`, `FittedFold`, `RowPredictions`.

The modules:

- `engine`: the way in. It also checks experiments, and fingerprints what they depend on.
- `study`: `Study`, and what every `Task` provides.
- `registry`: how a name in a spec finds its step, split, source, metric or estimator.
- `estimators`: the families of models. `models`: a spec's `models:` block, read into them.
- `metrics`: how a metric is registered, and those that tasks share.
- `guards`: the baselines and leak checks that every experiment runs unasked.
- `series` and `table`: the two tasks.
- `paper_models`: a paper's models, trained on an engineer's own data.
"""
