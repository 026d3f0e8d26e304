# The paper's 108 transformers are unpublished. Its pipeline runs on a simulated fleet with the
# printed correlations, or on `--data fleet=PATH`. Either can agree or differ with an ordering.
# Neither can confirm or refute a printed error, so those are shown beside ours and not graded.

assumptions:
  consequents:
    value: constant
    why: The rules listed in Section 2.2 have constant outputs, although Eq 6 is linear.
    alternatives: [linear]
  epochs:
    value: 10
    why: The number of epochs is not given. Ten is the default of MATLAB's anfis.
    alternatives: [100]
  scaling:
    value: []
    why: No scaling of the inputs is mentioned. The steps of hybrid learning depend on it.
    alternatives: [[min-max]]
  undetected:
    value: bound
    why: >-
      The paper does not mention furan below detection. Every model learns such a row as the DP of
      the limit, and in scoring a prediction above that DP is no error.
    alternatives: [leave-out]
  validation_folds:
    value: 3
    why: Our own choice, for picking a grid without the test units. More folds train on more units.
    alternatives: [10]
  furan_unit:
    value: ppm
    why: The unit of Eq 1. It applies to a file whose header states none.
  detection_limit_ppm:
    value: lowest
    why: Where a file gives furan as 0 or ND, its lowest value above zero stands in for the limit.

models:
  combination:
    for_each: [table8, table10]
    name: combination-{no}
    label: Combination {no}
    where: Tables 8 and 10
    estimator: anfis
    parameters:
      <<: &recipe {plain: true, consequents: $consequents, epochs: $epochs}
      n_mfs: ["{co_co2}", "{acidity}", "{ift}", "{color}"]
      mf: "{mf}"
  final:
    label: The 5-2-3-3 grid
    where: Table 11
    estimator: anfis
    parameters: {<<: *recipe, n_mfs: [5, 2, 3, 3], mf: trapmf}
  picked-on-test:
    label: Grid picked on the test units
    where: Section 3.2
    select: {over: [combination], on: test}
  picked-by-validation:
    label: Grid picked by validation
    select: {over: [combination], on: validation}
  # Our rivals get the same rows and targets as the grids, and no tuning.
  forest: {label: Random forest, estimator: RandomForestRegressor}
  regularised: {label: Regularised ANFIS, estimator: anfis}

experiments:
  inputs:
    <<: &fleet
      task: regression
      data:
        from: fleet
        inputs: [co_co2, acidity, ift, color]
        target: dp
        source:
          oil-tests:
            equation: chendong
            correlations: [table5, table6]
            units: 108
            furan_unit: $furan_unit
            detection_limit_ppm: $detection_limit_ppm
            undetected: $undetected
      split: {holdout: {train: 76, test: 32}}
      metrics: [rmse]
    analyses:
      - correlations: {tables: [table5, table6], sample: 108}
      - subsets: {tables: [table7], sample: 108}
    vary: {undetected: {}}
  pipeline:
    <<: *fleet
    prepare: $scaling
    models: [combination]
    seeds: 30
    quick: {seeds: 3}
    vary: {consequents: &fewer {seeds: 20}, epochs: *fewer, scaling: *fewer, undetected: *fewer}
  selection:
    <<: *fleet
    prepare: $scaling
    models: [picked-on-test, picked-by-validation, final, forest, regularised]
    metrics: [rmse, mae, smape, uncovered_percent, parameters, rank]
    validation_folds: $validation_folds
    seeds: 100
    quick: {seeds: 3}
    vary:
      consequents: &brief {seeds: 20, metrics: [rmse]}
      epochs: *brief
      scaling: *brief
      undetected: *brief
      validation_folds: *brief

claims:
  # A simulated fleet is calibrated to Tables 5 and 6, so only a real one can speak to them.
  - id: oil-correlations-rerun
    kind: measured
    where: Table 5
    says: Each correlation, beside the range that 108 units of this fleet would give.
    for_each: table5
    scores: &correlation_range
      low: {experiment: inputs, protocol: correlation, model: "{variable}", metric: r_low}
      high: {experiment: inputs, protocol: correlation, model: "{variable}", metric: r_high}
    check: low <= r <= high
  - id: gas-correlations-rerun
    kind: measured
    where: Table 6
    says: Each correlation, beside the range that 108 units of this fleet would give.
    for_each: table6
    scores: *correlation_range
    check: low <= r <= high
  - id: directions-rerun
    kind: measured
    where: Section 3.1.1
    says: As DP falls, acidity, colour and CO + CO2 rise and interfacial tension falls.
    scores:
      acidity_r: {experiment: inputs, protocol: correlation, model: acidity, metric: r_high}
      color_r: {experiment: inputs, protocol: correlation, model: color, metric: r_high}
      gas_r: {experiment: inputs, protocol: correlation, model: co_co2, metric: r_high}
      ift_r: {experiment: inputs, protocol: correlation, model: ift, metric: r_low}
    check: max(acidity_r, color_r, gas_r, -ift_r) < 0
  - id: best-oil-tests-rerun
    kind: ordering
    where: Section 3.1.1
    says: Water and breakdown follow DP less closely than acidity, interfacial tension or colour.
    scores: &strength {experiment: inputs, protocol: correlation, metric: r_squared}
    lowest: [water, breakdown]
    below: [acidity, ift, color]
  - id: best-gas-rerun
    kind: ordering
    where: Section 3.1.1
    says: The sum of CO and CO2 follows DP more closely than either gas or TDCG.
    scores: *strength
    lowest: [co, co2, tdcg]
    below: [co_co2]

  - id: subsets-rerun
    kind: measured
    where: Table 7
    says: Each R-squared, beside the range that 108 units of this fleet would give.
    for_each: table7
    scores:
      low: {experiment: inputs, protocol: subsets, model: "subset-{no}", metric: r2_low}
      high: {experiment: inputs, protocol: subsets, model: "subset-{no}", metric: r2_high}
    check: low <= r2 <= high
  - id: best-subset-rerun
    kind: ordering
    where: Section 3.1.2
    says: All four inputs predict better than any printed two or three, by adjusted R-squared.
    scores: {experiment: inputs, protocol: subsets, metric: r2_adj}
    lowest: [subset-5, subset-6, subset-7, subset-8, subset-9, subset-10, subset-11, subset-12]
    below: [subset-13]

  # No prediction is clipped, so some splits give errors in the thousands, as some rows of Table 8
  # do. The median stands for them.
  - id: counts-rerun
    kind: rerun
    where: Table 8
    says: Each grid gives its printed RMSE.
    for_each: table8
    scores: &combination
      {experiment: pipeline, model: "combination-{no}", metric: rmse, reduce: median}
    columns: &both_parts {test: {protocol: test}, train: {protocol: train}}
  - id: types-rerun
    kind: rerun
    where: Table 10
    says: Each type gives its printed RMSE.
    for_each: table10
    when: no != 15
    scores: *combination
    columns: *both_parts
  - id: large-grids-fit-closer
    kind: ordering
    where: Section 3.2
    says: The largest grids have a lower training error than the smallest.
    scores: {experiment: pipeline, protocol: train, metric: rmse}
    lowest: [combination-12, combination-16]
    below: [combination-1]
  - id: large-grids-overfit
    kind: ordering
    where: Section 3.2
    says: The largest grids have a higher test error than the smallest.
    scores: &test_error {experiment: pipeline, protocol: test, metric: rmse}
    lowest: [combination-1]
    below: [combination-12, combination-16]
  - id: trapezoids-test-best
    kind: ordering
    where: Section 3.2
    says: Trapezoids have the lowest test error of the types tried.
    scores: *test_error
    lowest: [combination-15]
    below: [combination-17, combination-18, combination-19, combination-20, combination-21,
            combination-22]
  # Row 14 lists the grid of row 13.
  - id: chosen-grid-tests-best
    kind: ordering
    where: Section 3.2
    says: The 5-2-3-3 grid has the lowest test error of the grids tried.
    scores: *test_error
    lowest: [combination-15]
    below: [combination-1, combination-2, combination-3, combination-4, combination-5,
            combination-6, combination-7, combination-8, combination-9, combination-10,
            combination-11, combination-12, combination-13, combination-16]

  - id: final-errors-rerun
    kind: rerun
    where: Table 12
    says: The final model gives each printed error, and with SMAPE its accuracy.
    for_each: table12
    when: metric != "accuracy"
    scores: {experiment: selection, model: final, metric: "{metric}", reduce: median}
    columns: *both_parts

findings:
  - id: picked-on-test-set
    title: Choosing the grid on the test set flatters its score
    where: Section 3.2
    chart:
      axis: Test RMSE of the predicted DP, median over the splits
      bars: {picked: Grid picked on the test units, nested: Grid picked by validation}
    scores:
      picked: &error
        {experiment: selection, protocol: test, model: picked-on-test, metric: rmse, reduce: median}
      nested: {<<: *error, model: picked-by-validation}
    when: nested > picked
    summary: >-
      On the fleet used here, the lowest test RMSE of the 22 grids has a median of
      {picked:range .0f}. A grid picked by validation within the training units has
      {nested:range .0f}, which is higher.
  - id: linear-regression-wins
    title: On this fleet, linear regression has a lower error than the paper's grid
    where: Table 12
    headline: false
    explains: [selection-least-squares, pipeline-least-squares, pipeline-training-mean]
    scores:
      chosen: {<<: *error, model: final}
      nested: {<<: *error, model: picked-by-validation}
      linear: {<<: *error, model: least-squares}
      forest: {<<: *error, model: forest}
      regularised: {<<: *error, model: regularised}
    when: linear < chosen
    summary: >-
      The 5-2-3-3 grid, which was chosen for the paper's own fleet, has a median test RMSE here of
      {chosen:range .0f}, and a grid picked for this fleet by validation has {nested:.0f}. A random
      forest has {forest:.0f}, and a regularised ANFIS {regularised:.0f}. On the same inputs and
      splits, linear regression has {linear:range .0f}, which is below the 5-2-3-3 grid's.
  - id: more-rules-than-rows
    where: Table 11
    headline: false
    title: The data cannot determine every rule
    scores:
      unknowns: {<<: *error, model: final, metric: parameters}
      determined: {<<: *error, model: final, metric: rank}
    when: determined < unknowns
    summary: >-
      The final model has {unknowns:.0f} consequent parameters and 76 training units. On the fleet
      used here, those units determine a median of {determined:range .0f} independent
      combinations of them.
  - id: no-rule-fires
    where: Table 11
    headline: false
    title: Some units fall outside every rule
    scores:
      uncovered: {<<: *error, model: final, metric: uncovered_percent, reduce: mean}
    when: uncovered > 0
    summary: >-
      On the fleet used here, no rule of the final model fires for {uncovered:.1f}% of test units,
      and for {uncovered_high:.0f}% in the worst split. Eq 7 is then zero over zero, and we answer
      as MATLAB does, with the middle of the range.
