# yaml-language-server: $schema=../../../docs/spec.schema.json
# A control: a paper whose simple models do reproduce, to show that a re-run can find so.
format: 2
id: ett-linear
title: Linear models on the ETT benchmark
citation: >-
  Zeng, Chen, Zhang and Xu, "Are Transformers Effective for Time Series Forecasting?",
  arXiv:2205.13504v3, 2022. Only the ETT rows of Tables 2 and 9 are graded.

assumptions:
  test_batch:
    value: 1
    why: >-
      The paper does not say that any test window is left out. Code that scores in batches often
      drops a last one that is not full, and the alternatives are the usual sizes.
    alternatives: [8, 16, 32, 64, 128, 256]
  spans:
    value: [360 days, 120 days, 120 days]
    why: >-
      The paper follows earlier work, which trains on 12 months of 30 days, validates on 4 and tests
      on 4. The alternatives are the shares that are usual for other data.
    alternatives: [[0.6, 0.2, 0.2], [0.7, 0.1, 0.2]]
  error_scale:
    value: standardised
    why: No unit is stated. In that work, each column is standardised on the training span.
    alternatives: [raw, min-max]
  fitting:
    value: least squares
    why: >-
      The paper trains its linear layers by gradient descent, with settings that it leaves to its
      code. We solve for the minimum of the same loss. Gradient descent is not run.
    alternatives: [gradient descent]

datasets:
  etth1: {description: "ETTh1, as published by Zhou et al. (2021)"}
  ettm1: {description: "ETTm1, as published by Zhou et al. (2021)"}

numbers:
  variates: {printed: 7, where: Table 1, exact: true}
  hourly_steps: {printed: "17,420", where: Table 1, exact: true}
  finer_steps: {printed: "69,680", where: Table 1, exact: true}
  finer_minutes: {printed: 5, where: Table 1, exact: true}

tables:
  table2:
    where: Table 2
    csv: table2.csv
    header: 2
    groups: model
    columns: [dataset, horizon, imp]
    key: [dataset, horizon]
  table9:
    where: Table 9
    csv: table9.csv
    header: 2
    groups: model
    columns: [dataset, horizon]
    key: [dataset, horizon]

models:
  linear: {label: Linear, where: Section 4, estimator: least-squares}
  nlinear: {label: NLinear, where: Section 4, estimator: least-squares, prepare: [subtract-last]}
  repeat: {label: Repeat, where: Section 5.1, estimator: repeat-last-value}

experiments:
  multivariate: &benchmark
    task: series
    data:
      from: &files [etth1, etth2, ettm1, ettm2]
      target: [HUFL, HULL, MUFL, MULL, LUFL, LULL, OT]
      source: &real {log: {stand_in: false}}
    split: {chronological: $spans}
    prepare: [standardise]
    forecast: {lookback: 336, horizon: [96, 192, 336, 720], way: direct, channels: independent}
    models: [repeat, linear, nlinear]
    metrics: {names: [mse, mae], steps: all, scale: $error_scale, drop_last: $test_batch}
    vary: {test_batch: {}}
  univariate:
    <<: *benchmark
    data: {from: *files, target: OT, source: *real}

claims:
  - id: sizes
    where: Table 1
    says: The files have as many columns and rows as printed.
    check: >-
      variates == width(etth1) - 1 and hourly_steps == count(etth1.OT)
      and finer_steps == count(ettm1.OT)
  - id: five-minutes
    where: Table 1
    says: The m files have a sample every five minutes.
    check: finer_minutes == minutes(ettm1.date[1]) - minutes(ettm1.date[0])
    note: Appendix B.1 gives 15 minutes, as the file has it.
  - id: multivariate-mae
    where: Table 2
    says: No MAE exceeds the root of its MSE.
    for_each: table2
    check: mae <= sqrt(mse)
  - id: univariate-mae
    where: Table 9
    says: No MAE exceeds the root of its MSE.
    for_each: table9
    check: mae <= sqrt(mse)
  - id: bold-is-lowest
    where: Table 2
    says: An MSE in bold is the lowest of its row.
    for_each: table2
    when: bold(mse)
    check: mse <= min(across.mse)
  - id: improvement
    where: Table 2
    says: IMP is how far the best linear model's MSE lies below that of the best Transformer.
    for_each: table2
    when: model == "Linear"
    check: imp == 100 * (1 - min(across.mse[0:3]) / min(across.mse[3:8]))

  - id: multivariate
    kind: rerun
    where: Table 2
    says: Each simple model reaches its printed errors on all seven columns.
    headline: true
    for_each: table2
    when: model == "Repeat" or model == "Linear" or model == "NLinear"
    scores: {<<: &row {dataset: "{dataset}", horizon: "{horizon}"}, experiment: multivariate, model: "{model}"}
    columns: &errors {mse: {metric: mse}, mae: {metric: mae}}
    rests_on: fitting
    note: &solved Least squares gives the minimum that the paper's training only approaches.
  - id: univariate
    kind: rerun
    where: Table 9
    says: Each simple model reaches its printed errors on the oil temperature alone.
    headline: true
    for_each: table9
    when: model == "Linear" or model == "NLinear"
    scores: {<<: *row, experiment: univariate, model: "{model}"}
    columns: *errors
    rests_on: fitting
    note: *solved
  - id: linear-beats-transformers
    kind: measured
    where: Section 5.2
    says: The better of Linear and NLinear, re-run, has a lower MSE than any Transformer as printed.
    for_each: table2
    when: model == "Linear"
    scores:
      linear: {<<: *row, experiment: multivariate, model: linear, metric: mse}
      nlinear: {<<: *row, experiment: multivariate, model: nlinear, metric: mse}
    check: min(across.mse[3:8]) > min(linear, nlinear)

findings:
  - id: repeat-is-missing
    title: On the oil temperature alone, repeating the last value rivals the Transformers
    scores:
      short: {<<: &repeat {experiment: univariate, dataset: etth1, model: repeat, metric: mse}, horizon: 96}
      long: {<<: *repeat, horizon: 720}
    let: {printed_short: "table9['ETTh1', 96, 'Autoformer'].mse", printed_long: "table9['ETTh1', 720, 'Autoformer'].mse"}
    when: short < 1.05 * printed_short and long < 1.05 * printed_long
    summary: >-
      Table 9 has no column for it. On ETTh1 our re-run gives it an MSE of {short:.3f} at 96 steps and
      {long:.3f} at 720. The best Transformer there is printed with {printed_short:.3f} and
      {printed_long:.3f}.
