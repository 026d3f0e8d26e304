"""Tests whether a forecasting script looks ahead, by changing the late rows of its data.

A forecast that is made before some row cannot depend on that row. If it moves when the row is
changed, the script has a leak. The script's logic is never analysed: it is only run and watched.

The method, from start to verdict:

1. Read the script (`scripts`, `notebooks`) and its data file (`datafile`).
2. Run the script on a copy of its project (`project`), seeded and unable to change the user's
   files. Record each fit, forecast, score and variable (`runs`, with `hipot.guest`). Hide any file
   that turns out to be a cache of an earlier run, as it would not follow the data (`reruns`).
3. Pick out the forecasts in that record and, where possible, the rows of the data that they
   forecast (`forecasts`).
4. Run the script again, to see that it repeats exactly. Then run it with the data changed from
   some row to the end (`reruns`), and count the forecasts that moved (`responses`).
5. Find the last row on which the forecasts depend, and try changes that start there, after gaps,
   and early in the test span. If `k` rows up to that last one change, at most `k` forecasts may
   move. Where the forecast rows are known, none may depend on its own row or a later one
   (`search`).
6. If too many moved, the verdict is `leaks`, and the leak is traced to the first line at which late
   rows reach earlier ones (`causes`). It is `clean` only if the script finished, repeated, and had
   its forecasts reached by the changes. Anything less is `inconclusive` (`examination`).
7. The verdict is data (`verdicts`) until it is put into words (`presentation`).

A leak often shows in the arrays that are given to `fit` and `predict`. So steps 2 to 5 are first
taken with slow training skipped, and are repeated with a little training if that proves nothing.
`examination.examine` takes all the steps, and is the place to start reading.

These words mean the same in every module:

- A *table* is a two-dimensional array, with a row for each sample.
- The *base* run is the run on the unchanged data, with which all others are compared.
- The *cut* is the first changed row. Rows count from 0 in time order, except where a name says
  `row_number`, which is the user's count in the file.
- A value has *moved* if it differs from the base run's by more than rounding.
- The *truth* of some forecasts is the stretch of the data that they forecast.
- Forecasts are *past the end* if they are of times after the data. Those may use all of it.
"""
