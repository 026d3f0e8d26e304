format: 2
id: full
title: Every block
doi: 10.1000/1
coverage: {equations: 3, tables: 2}
tolerance: 1%
assumptions:
  limit: {value: 200, why: usual, alternatives: [250]}
  units: {value: 4, why: small, alternatives: [8]}
numbers:
  n: {printed: 2, where: Abstract, exact: true}
equations:
  half:
    where: Eq 1
    formula: x * 2
    meant: x / 2
    must: [half(n) == 1]
    inputs: {x: {range: [0, 1], symbol: x, shape: []}}
    properties:
      - {increasing_in: x}
      - {bounded: [0, null]}
      - {scales_with: {inputs: [x], power: 1}}
      - {inverse_of: {input: x, formula: 2 * result}}
  dp_of:
    where: Eq 2
    formula: (1.51 - log10(furan)) / 0.0035
    inputs: {furan: {range: [0.01, 9]}}
    implemented_by: chendong_dp
properties:
  - {id: twice, where: Eq 1, inputs: {x: {range: [0, 1]}}, let: {y: half(x)}, check: y <= x}
tables:
  fleet:
    where: [Table 1]
    columns: [unit, dp, rest]
    exact: [unit]
    rows: [[1, 110.60, 55.30], [2, 400, 290]]
  errors:
    where: Table 2
    header: true
    decimal: point
    text: |
      Model   RMSE   MAE
      LSTM    0.98   0.77
      Naive   0.65   -
models:
  lstm: {label: LSTM, where: Section 2, layers: [{lstm: $units}, {dense: 1}]}
  naive: {estimator: repeat-last-value}
experiments:
  oil:
    task: series
    data: {from: etth1}
    split: {chronological: [0.8, rest]}
    forecast: {lookback: $units}
    models: [lstm, naive]
    quick: {training: {epochs: 1}}
    vary: {units: {}}
claims:
  - {id: rest, where: Table 1, for_each: fleet, when: dp > 0, let: {h: half(dp)}, check: rest == h}
  - {id: gap, where: Table 1, check: "fleet[2].rest == fleet[2].dp - limit", meant: n == 2, solve_for: [n]}
  - {id: once, kind: unique, where: Table 1, tables: [fleet], same: [dp], results: [rest]}
  - {id: secret, kind: untestable, where: Section 1, needs: the data, printed: 3}
  - id: again
    kind: rerun
    where: Table 2
    for_each: errors
    scores: {experiment: oil, model: "{model}"}
    columns: {rmse: {metric: rmse}}
    rests_on: [units]
  - {id: best, kind: ordering, where: Table 2, scores: {metric: mae}, lowest: lstm, below: [naive]}
  - {id: low, kind: measured, where: Table 2, scores: {e: {metric: mae, reduce: min}}, check: e < n}
findings:
  - {id: wide, title: Wide, let: {top: max(fleet.dp)}, when: top > 1, summary: "Up to {top:.1f}."}
