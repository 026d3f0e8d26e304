format: 1
id: oil
title: A made-up paper that decomposes a log
assumptions:
  horizon: {value: 1, why: It is not stated., alternatives: [3]}
  levels: {value: 2, why: It is not stated.}
models:
  wt:
    label: WT
    where: Section 2
    decomposition: {method: wavelet, wavelet: db4, levels: $levels}
    layers: [flatten, {dense: 1}]
    learning_rate: 0.01
  emd: {label: EMD, where: Section 2, decomposition: {method: emd}, layers: [flatten, {dense: 1}]}
experiments:
  hourly:
    kind: oil-temperature
    settings:
      dataset: etth1
      models: [wt]
      baselines: [repeat-last-value, oilpaper]
      examine: emd
      train_share: 0.9
      epochs: 50
      lookback: 8
      window: 64
      rollout: 3
      horizon: $horizon
    quick: {epochs: 2, stride: 7}
    vary: {horizon: {models: [], look_ahead: false, examine: null}}
findings:
  - id: leak
    title: It leaks
    scores:
      published: {model: wt, protocol: as-published, metric: looks_ahead}
      fed: {model: wt, protocol: past-only, metric: looks_ahead}
      causal: {protocol: causal, metric: looks_ahead, reduce: max}
    when: published == 1 and fed == 1 and causal == 0
    summary: Only the causal protocol is safe.
  - id: names
    title: The names of format 1 still select
    scores:
      held: {model: oilpaper, protocol: causal, metric: coverage}
      later: {model: repeat-last-value, metric: rmse, variant: horizon=3, horizon: 3}
      rows: {model: data, protocol: as-published, metric: test_rows}
      modes: {model: emd, protocol: as-published, metric: imf_count}
    when: held > 0.8 and later > 0 and modes > 2
    summary: There are {rows:.0f} test rows.
