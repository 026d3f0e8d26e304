# What one paper printed. The numbers below are made up: replace them with your paper's.
# `hipot check $id` finds mistakes in this file, and `hipot run $id` grades it.
format: 2
id: "$id"
title: An example paper on insulation life
# doi: 10.1000/example

# How many numbered equations and tables the paper has. The report lists those left unchecked.
coverage: {equations: 1, tables: 1}

# What the paper leaves unsaid. `hipot sweep $id` tries each alternative.
assumptions:
  end_of_life_dp:
    value: 200
    why: No end of life is stated, and 200 is the usual one.
    alternatives: [250]

# Numbers in the prose. Keep their digits: 467.0 means 466.95 to 467.05, and 467 does not.
numbers:
  n_units: {printed: 3, where: Abstract, exact: true}  # A count is not rounded.
  mean_dp: {printed: 467.0, where: Abstract}

# Equations as printed. Claims call them as functions. A power is **, and logs are ln and log10.
equations:
  chendong:
    where: Eq 1
    formula: (1.51 - log10(furan)) / 0.0035
    inputs: {furan: {unit: ppm}}

# Paste a table with tabs, pipes or aligned spaces, or replace `text` with `csv: table1.csv`.
# Headers become names: "Furan (ppm)" is furan_ppm. The first column names the rows.
tables:
  table1:
    where: Table 1
    text: |
      Unit   Furan (ppm)   DP      Margin
      T1     0.120         694.5   494.5
      T2     1.35          394.2   194.2
      T3     2.61          312.4   112.4

# The printed value goes on the left of a check. Rounding is allowed for on both sides.
claims:
  - id: dp
    where: Table 1
    says: DP follows from furan by Eq 1.
    for_each: table1  # One verdict for each row.
    check: dp == chendong(furan_ppm)
  - id: margin
    where: Table 1
    says: The margin is the DP that is left before the end of life.
    for_each: table1
    check: margin == dp - end_of_life_dp
  - id: summary
    where: Abstract
    says: The abstract gives the number of units and their mean DP.
    check: n_units == count(table1.unit) and mean_dp == mean(table1.dp)
  # - {id: survey, kind: untestable, where: Section 2, needs: the unpublished records}
