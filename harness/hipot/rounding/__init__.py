"""Decides whether rounded numbers can meet a relation, by a witness or by a proof.

A printed 0.5 stands for any number from 0.45 to 0.55. Take the check `y == x * (1 - x)`, in a
table where x is printed as 0.5.

- If y is printed as 0.248, then x = 0.455 and y = 0.247975 both round as printed, and satisfy the
  check. Such a set of values is a *witness*, and the check holds.
- If y is printed as 0.260, it is at least 0.2595, while x (1 - x) never exceeds 0.25. Interval
  arithmetic on the whole range of x is too coarse to show this, as it allows 0.55 * 0.55. On small
  enough pieces of the range it succeeds. That is a *proof* of no witness, and the check fails.

A search that finds neither within its allowance of work gives `untestable`. So a correct table is
never accused because a search gave up.

- `relations` is the way in: `judge` turns a formula into constraints, and those into an outcome.
- `search` finds the witness by Newton's method, or the proof by bisection.
- `long_tables` has the shortcuts for sums and recurrences over hundreds of rows.

The unknowns and the terms that are built on them come from `hipot.formula.terms`.
"""
