format: 2
id: sample
title: A made-up paper
assumptions:
  scale: {value: 2, why: It is not stated., alternatives: [3]}
equations:
  scaled: {where: Eq 1, formula: scale * x, inputs: {x: {unit: m}}, unit: m}
tables:
  lengths: {where: Table 1, columns: [unit, x, y], rows: [[1, 2.0, 4.0], [2, 2.0, 6.0], [3, 2.0, 9.0]]}
  errors: {where: Table 2, columns: [model, rmse], rows: [[repeat-last-value, 0.250]]}
datasets:
  log:
    file: simulated-log.csv
    description: A simulated log
    sha256: d802b3b166ae356cf8865c68c6da793ebfd5e4b9120006850372e0f0c404cc8f
experiments:
  naive:
    task: series
    data: {from: log, target: oil}
    split: {chronological: [0.8, rest]}
    forecast: {lookback: 1}
    models: [repeat-last-value]
claims:
  - {id: doubled, where: Table 1, page: 3, quote: Each length is doubled., for_each: lengths, check: y == scaled(x)}
  - {id: error, kind: rerun, where: Table 2, for_each: errors, scores: {model: "{model}"}, columns: {rmse: {metric: rmse}}}
  - {id: simplest, kind: ordering, where: Abstract, scores: {metric: rmse}, best: repeat-last-value, than: least-squares}
findings:
  - id: small-error
    title: The last value is a close forecast
    scores: {error: {experiment: naive, model: repeat-last-value, metric: rmse}}
    summary: Its RMSE is {error:.1f}.
