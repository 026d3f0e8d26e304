# The accuracy of the relaxation fit: hipot run tests/benchmarks/relaxation.spec.yaml
format: 2
id: relaxation
title: The relaxation fit on simulated currents
experiments:
  short:
    <<: &survey
      task: series
      split: {chronological: [rest, 1300]}
      forecast: {horizon: 1300, stride: 25}
      models: [physical]
      metrics:
        steps: all
        names: [relative_rmse, conductivity_coverage, conductivity_low, conductivity_high]
    data: {from: pdc, source: {polarization: {curves: 240, measured_s: 600}}}
  long:
    <<: *survey
    data: {from: pdc, source: {polarization: {curves: 240, measured_s: 3000}}}
findings:
  - id: short
    title: After 600 s
    scores:
      error: {experiment: short, model: physical, metric: relative_rmse, reduce: median}
      held: {experiment: short, model: physical, metric: conductivity_coverage}
      low: {experiment: short, model: physical, metric: conductivity_low, reduce: median}
      high: {experiment: short, model: physical, metric: conductivity_high, reduce: median}
    summary: &summary >-
      The median RMSE is {error:.3f} of that of holding the last reading. The 90% interval of the
      conductivity holds the truth on {100 * held:.1f}% of curves, and its median ends are
      {low:.2f} and {high:.2f} of the truth.
  - id: long
    title: After 3,000 s
    scores:
      error: {experiment: long, model: physical, metric: relative_rmse, reduce: median}
      held: {experiment: long, model: physical, metric: conductivity_coverage}
      low: {experiment: long, model: physical, metric: conductivity_low, reduce: median}
      high: {experiment: long, model: physical, metric: conductivity_high, reduce: median}
    summary: *summary
