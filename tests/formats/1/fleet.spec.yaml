format: 1
id: fleet
title: A made-up study of a fleet
assumptions:
  consequents: {value: constant, why: It is not said., alternatives: [linear]}
equations:
  chendong: {where: Eq 1, formula: (log10(furan) - 1.51) / -0.0035, inputs: {furan: {}}}
  remaining: {where: Eq 2, formula: dp / 10, inputs: {dp: {}}}
  life: {where: Eq 3, formula: A * dp / HST, inputs: {dp: {}, A: {}, HST: {}}}
properties:
  - id: dsigmf
    where: Table 9
    inputs: {x: {range: [-6, 6], shape: [5]}}
    absolute: 1e-12
    check: >-
      membership("dsigmf", x, [5, 1, 0.5, 2]) == clip(skfuzzy_membership("dsigmf", x, [5, 1, 0.5, 2]), 0, 1)
tables:
  units: {where: Table 1, columns: [unit, co, co2, ift], rows: [[1, 900, 6000, 18]]}
  table5: {where: Table 5, columns: [variable, r], rows: [[ift, 0.7]]}
  table6: {where: Table 6, columns: [variable, r], rows: [[co_co2, -0.55], [co, -0.5], [co2, -0.5]]}
  table7: {where: Table 7, columns: [no, r2, co_co2, ift], rows: [[1, 49, 0, 1], [2, 60, 1, 1]]}
  table8:
    where: Table 8
    columns: [no, co_co2, ift, mf, train, test]
    rows: [[1, 2, 2, TrapMF, 150, 160], [2, 5, 5, TrapMF, 90, 300]]
  table10:
    where: Table 10
    columns: [no, co_co2, ift, mf, train, test]
    rows: [[1, 2, 2, TrapMF, 150, 160], [3, 2, 2, GaussMF, 140, 150]]
  table11:
    where: Table 11
    columns: [variable, count, mf]
    rows: [[co_co2, 2, GaussMF], [ift, 2, GaussMF]]
  table13: {where: Table 13, columns: [unit, dp, remaining, years], rows: [[1, 400, 40, 6]]}
experiments:
  pipeline:
    kind: fleet
    settings: {repeats: 3, epochs: 1, consequents: $consequents, arrhenius_constants: [1]}
    vary: {consequents: {repeats: 2}}
  selection:
    kind: fleet
    settings: {study: selection, repeats: 2, inner_folds: 2, epochs: 1, consequents: $consequents}
claims:
  - id: grids
    kind: rerun
    where: Table 8
    for_each: table8
    scores: {experiment: pipeline, model: "combination-{no}", metric: rmse, reduce: median}
    columns: {train: {protocol: train}, test: {protocol: test}}
  - id: chosen
    kind: measured
    where: Table 11
    scores:
      chosen: {experiment: pipeline, protocol: test, model: final, metric: rmse, reduce: median}
      lowest: {experiment: pipeline, protocol: test, metric: lowest_median_rmse}
    check: chosen <= lowest
  - id: assessed
    kind: measured
    where: Table 13
    for_each: table13
    scores: {refitted: {experiment: pipeline, protocol: assessment, case: "{unit}", metric: dp}}
    check: refitted - 200 <= dp <= refitted + 200
findings:
  - id: on-test
    title: The choice on the test set is never the worse
    scores:
      picked: {experiment: selection, model: picked-on-test, metric: rmse, reduce: median}
      nested: {experiment: selection, model: picked-by-validation, metric: rmse, reduce: median}
    when: picked <= nested
    summary: "{picked:.0f} against {nested:.0f}."
