format: 1
id: polarization
title: A made-up study of polarization currents
assumptions:
  way: {value: measured-past, why: It is not said., alternatives: [own-output, all-at-once]}
  rates: {value: [0.01, 0.001], why: It is not said.}
  horizon: {value: 50, why: It is not said.}
models:
  net:
    label: Net
    where: Figure 1
    layers: [{repeat: {times: 1, layers: [{gru: 4}]}}, {dropout: 0.1}, output]
  plain: {label: Plain, where: Figure 1, layers: [flatten, output]}
experiments:
  forecast:
    kind: polarization
    settings:
      models: [net, plain]
      lookbacks: [8, 12]
      horizon_s: $horizon
      measured_s: 300
      curves: 2
      windows: 60
      all_at_once_windows: 40
      epochs: 2
      dropout_passes: 4
      search: {model: net, layers: [1, 2], learning_rates: $rates}
      survey: {curves: 8, measured_s: [200], network_curves: 2}
    quick: {lookbacks: [8], curves: 1, search: {model: net}}
claims:
  - id: net-is-best
    kind: ordering
    where: Table 1
    scores: {protocol: "{way}", lookback: 12}
    metrics: [rmse, oscillation, loss_convergence_epoch]
    lowest: plain
    below: net
findings:
  - id: survey
    title: The fit on a short record
    scores:
      fit: {dataset: subset-200s, model: physical, metric: rmse, reduce: median}
      held: {dataset: subset-200s, model: hold-last, metric: rmse, reduce: median}
      net: {dataset: subset-200s, model: net, metric: rmse, reduce: median}
    summary: It has {fit / held:.2f} of the error of holding, and {fit / net:.2f} of the network's.
