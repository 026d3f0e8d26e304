"""The run itself, which takes specs to the record that is saved as `results.json`.

`pipeline.grade` is the way in, and `options.Options` says what is asked of it. A run goes so:

1. `pipeline.load_specs` reads and checks the specs.
2. `inputs` applies `--set`, checks `--data`, and reads the data files that formulas name.
3. `verdicts.grade_on_paper` grades the equations and printed numbers. An audit does no more.
4. Property tests and `experiments` run as trials, in parallel and through the cache. Experiments
   give scores and no verdicts. With `--scores`, `Stored` recalls those of an earlier run instead.
5. `verdicts.grade_on_scores` grades the remaining claims, and the findings, on those scores.
6. `description` adds what a report shows of each spec, `changes` compares the verdicts with the
   recorded ones, and the figures are drawn.
7. `grade` returns the `Results`, and `hipot.report.pages.write_report` saves them as
   `results.json` beside the pages that it makes from them.

The checks themselves are in `hipot.checks`, and the experiments in `hipot.experiments`.

Three things build on a run. `competitors` lets a user's own models join its experiments, and
`competitor_model` fits them in the workers. `sweep` repeats a run under each alternative of an
assumption. `search` tries the alternatives together, for the set that reproduces a printed table.
"""
