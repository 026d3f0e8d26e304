"""The table task: regression and classification on the rows of a table.

A *fold* is one division of the rows into training and test rows, and a *draw* is the folds of one
seed. A *pipeline* is one estimator with the steps that prepare its inputs.

- `task`: `TableTask`, which drives the rest.
- `data`: the rows, and where they come from.
- `splits`: the folds.
- `fitting`: the steps, and what a worker does.
- `scoring`: from folds to trials, and from their outputs to scores and findings.
- `metrics` and `analyses`: what is measured.
"""
