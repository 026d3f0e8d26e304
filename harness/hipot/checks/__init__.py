"""Turns the claims of a spec into verdicts.

Every claim takes the same path, which `hipot.grading.verdicts` drives:

1. `kinds` looks up the function that grades its kind.
2. `cells` applies it to each row of its table, as a `ClaimRow`.
3. That function reaches a first verdict, under one set of assumptions.
4. `weighing` revises the verdict by what the assumptions' alternatives give.
5. `ClaimRow.graded` makes the `Graded` record. Its reasons are data, which `hipot.report` words.

Step 3 depends on the evidence:

- Printed numbers: `printed` has `hipot.rounding` judge a formula within rounding, and
  `implied_inputs` then explains the mismatches.
- The scores of a re-run: `scores` finds those that a claim selects, and `protocols` works out
  which assumptions the printed tables confirm. `rerun` grades a table's cells, and `comparisons`
  orderings and measured claims, with the t-test of `significance`. `findings` reports what the
  scores show beyond the paper's claims.

Equations and properties have no rows or alternatives, so they are graded directly:

- `equations` tests an equation's units, derivation and requirements.
- `cases` compiles the property tests, `falsify` searches for a counterexample among the inputs
  that `strategies` draws, and `properties` gives the verdicts.
"""
