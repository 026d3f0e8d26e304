assumptions:
  decompose_on:
    value: all
    why: >-
      The paper decomposes all 17,421 values before it speaks of forecasts, which implies that the
      split comes later, but it never states the order. `train` decomposes the training span once
      and feeds the networks from the past. `past` makes every window from the past alone. Scores
      and figures call our first reading "as-published", and the last "causal".
    alternatives: [train, past]
  horizon:
    value: 1
    why: >-
      The paper states no horizon, and its networks have one output. In samples; longer horizons
      feed each forecast back in.
    alternatives: [2, 3, 6, 12, 24]
  scored_share:
    value: 1
    why: >-
      The test set is said to be the 20% that is not trained on. Its later half, the last 10% of a
      file, has no zeros, and so is the first span on which the printed MAPE could exist.
    alternatives: [0.5]
  tested_first:
    value: 0
    why: >-
      Which 80% trains is not stated, and we take the earliest. The alternative tests on the first
      20%, where the oil averages 25 °C; the printed MAE over MAPE implies 9. It is not run.
    alternatives: [0.2]
  scaling:
    value: standardise
    why: >-
      None is stated. Each component is standardised on the training span. The alternative is the
      common habit of scaling from 0 to 1 over the whole series.
    alternatives: [{min-max: {fit_on: all}}]
  lookback: {value: 24, why: No input length is stated. 24 samples are a day of the hourly data.}
  units: {value: 32, why: No layer size is stated. One layer of 32 units suits a single input.}
  batch_size: {value: 32, why: None is stated. This is the default of Keras.}
  patience:
    value: 12
    why: >-
      The paper trains for 100 epochs. We allow as many, but stop once the validation loss has not
      fallen by 1% for this long, and keep the best epoch, so that no network is judged on a poor
      last one.
  schedule:
    value: plateau
    why: None is stated. Halving the learning rate on a plateau lets every network settle.
  validation_share:
    value: 0.1
    why: The paper has no validation set. This much, at the end of the training span, serves as one.
  bp_activation:
    value: relu
    why: >-
      The BP network is not described. With tanh, which the paper names for the BiLSTM, it cannot
      follow the residue below its training range, and would lose for that alone.
    alternatives: [tanh]
  optimizer_rates:
    value: [0.001, 0.01, 0.1]
    why: >-
      No learning rate is stated. Where optimizers are compared, each takes its best of these by
      validation. The alternative is the default of Keras, which all other networks have.
    alternatives: [[0.001]]
  max_pooling:
    value: false
    why: >-
      Max pooling is mentioned once, in the theory, and not where the network is built. When on,
      it takes each unit's largest state over the window.
    alternatives: [true]
  cleaning:
    value: none
    why: >-
      The cleaning step is not described, and the published files have no missing value. The
      alternative interpolates over exact zeros and over readings stuck for more than half a day.
    alternatives: [interpolate]
  emd_engine:
    value: numba
    why: >-
      No library or stopping rule is named. Ours stops on the two conditions that the paper gives.
      PyEMD is the usual library in Python.
    alternatives: [pyemd]
  wavelet_levels: {value: 3, why: Only the wavelet (db8) is named. Three levels are a common choice.}

models:
  lstm:
    label: LSTM
    where: Tables 3-4
    layers: [{lstm: $units}, output]
    optimizer: rmsprop
  bilstm:
    label: BiLSTM
    where: Build BiLSTM model
    layers: &bilstm [{bidirectional: {lstm: $units}}, {max_pooling: $max_pooling}, output]
    optimizer: rmsprop
  emd-bp:
    label: EMD-BP
    where: Tables 3-4
    prepare: [{emd: {engine: $emd_engine}}]
    layers: [flatten, {dense: {units: $units, activation: $bp_activation}}, output]
    optimizer: rmsprop
  wt-bilstm:
    label: WT-BiLSTM
    where: Data prediction
    prepare: [{wavelet: {wavelet: db8, levels: $wavelet_levels}}]
    layers: *bilstm
    optimizer: rmsprop
  emd-bilstm:
    label: EMD-BiLSTM
    where: Combining EMD-BiLSTM algorithm
    prepare: [{emd: {engine: $emd_engine}}]
    layers: *bilstm
    optimizer: rmsprop
  emd-one-bilstm:
    label: One BiLSTM on all modes
    where: Combining EMD-BiLSTM algorithm
    prepare: [{emd: {engine: $emd_engine, joint: true}}]
    layers: *bilstm
    optimizer: rmsprop
  bilstm-rmsprop: &tuned
    label: BiLSTM with RMSprop
    where: Build BiLSTM model
    layers: *bilstm
    optimizer: rmsprop
    learning_rate: "{rate}"
    select: {over: {rate: $optimizer_rates}}
  bilstm-adam: {<<: *tuned, label: BiLSTM with Adam, optimizer: adam}
  bilstm-adagrad: {<<: *tuned, label: BiLSTM with Adagrad, optimizer: adagrad}

experiments:
  etth1:
    <<: &hourly
      task: series
      data: {from: etth1, source: &log {log: {cleaning: $cleaning, moved_to_end: $tested_first}}}
      split: {chronological: [0.8, rest]}
      prepare: $scaling
      forecast: {lookback: $lookback, horizon: $horizon, reach: 24}
      windows: {validation: $validation_share}
      training: {epochs: 100, batch_size: $batch_size, patience: $patience, schedule: $schedule}
      seeds: 5
      metrics:
        names: [rmse, mae, mape, mape_nonzero, rmse_abrupt, coverage, settled]
        last_share: $scored_share
    models:
      - &printed [lstm, bilstm, emd-bp, wt-bilstm, emd-bilstm]
      - &baselines [repeat-last-value, same-time-yesterday, autoregression, adaptive]
    protocols:
      as-published: &as-published {decomposition: {fit_on: $decompose_on}}
      causal: {decomposition: {fit_on: past}, models: [*printed, emd-one-bilstm, *baselines]}
    analyses: [test-span, {draw: emd-bilstm}]
    quick: {seeds: 1, training: {epochs: 6}, windows: {stride: 7}, forecast: {reach: 1}}
    vary:
      horizon: {}
      scored_share: {}
      bp_activation: {}
      # Each of these trains most networks anew, so it gets one seed and one protocol.
      decompose_on: &once {seeds: 1, protocols: {causal: {models: []}}}
      scaling: *once
      max_pooling: *once
      emd_engine: *once
  ettm1:
    <<: *hourly
    data: {from: ettm1, source: *log}
    seeds: 1
    models: [*printed, *baselines]
    protocols: {as-published: *as-published, causal: {decomposition: {fit_on: past}}}
    analyses: [test-span]
    quick: {models: *baselines}
    vary: {horizon: {}, scored_share: {}, bp_activation: {}}
  optimizers:
    <<: *hourly
    models: [bilstm-rmsprop, bilstm-adam, bilstm-adagrad]
    quick: skip
    vary: {horizon: {}, scored_share: {}, optimizer_rates: {}}
  modes:
    task: series
    data: {from: etth1, source: {log: {cleaning: $cleaning}}}
    split: {chronological: [0.8, rest]}
    analyses: [{modes: emd-bilstm}]
    vary: {cleaning: {}, emd_engine: {}}

claims:
  - id: rerun-hourly
    kind: rerun
    where: Table 3
    says: Each model reaches its printed errors on ETTh1.
    headline: true
    for_each: table3
    scores: {experiment: etth1, protocol: as-published, model: "{model}"}
    columns: &columns {rmse: {metric: rmse}, mae: {metric: mae}, mape: {metric: mape_nonzero}}
    baseline: {model: repeat-last-value}
    note: &zeros >-
      We decompose before the split, and leave zeros out of MAPE.
  - id: rerun-quarter-hourly
    kind: rerun
    where: Table 4
    says: Each model reaches its printed errors on ETTm1.
    for_each: table4
    scores: {experiment: ettm1, protocol: as-published, model: "{model}"}
    columns: *columns
    baseline: {model: repeat-last-value}
    note: *zeros
  - id: best-hourly
    kind: ordering
    where: Abstract
    says: On ETTh1, EMD-BiLSTM has lower errors than the four other models.
    headline: true
    scores: {experiment: etth1, protocol: as-published}
    lowest: emd-bilstm
    below: &rivals [lstm, bilstm, emd-bp, wt-bilstm]
    metrics: &metrics [rmse, mae, mape_nonzero]
    note: &ahead >-
      Our first reading decomposes the series before it is split, which lets the decomposed models
      see the future. The protocol "causal" is the same comparison without that.
  - id: best-quarter-hourly
    kind: ordering
    where: Abstract
    says: On ETTm1, EMD-BiLSTM has lower errors than the four other models.
    scores: {experiment: ettm1, protocol: as-published}
    lowest: emd-bilstm
    below: *rivals
    metrics: *metrics
    note: *ahead
  - id: largest-moves
    kind: ordering
    where: Conclusion
    says: EMD helps with abrupt shifts, taken here as the tenth of the test span that moves most.
    scores: {experiment: etth1, protocol: as-published, metric: rmse_abrupt}
    lowest: emd-bilstm
    below: bilstm
    note: *ahead
  - id: rmsprop-is-best
    kind: ordering
    where: Build BiLSTM model
    says: RMSprop predicts better than Adam and Adagrad.
    note: The paper prints no errors for this choice. We compare them on the plain BiLSTM.
    scores: {experiment: optimizers, metric: rmse}
    lowest: bilstm-rmsprop
    below: [bilstm-adam, bilstm-adagrad]
  - id: ten-imfs
    kind: measured
    where: Decomposition data using EMD
    says: The oil temperature of ETTh1 has 10 IMFs.
    scores: {imfs: {experiment: modes, metric: imf_count}}
    check: 10 == imfs
  - id: imf-counts
    kind: measured
    where: Decomposition data using EMD
    says: In each IMF of ETTh1, extrema and zero crossings differ by at most one.
    scores: {gap: {experiment: modes, metric: worst_count_gap}}
    check: 1 >= gap
    note: &by-design Our sifter stops on this condition, so its modes are no evidence for the paper's.
  - id: imf-envelopes
    kind: measured
    where: Decomposition data using EMD
    says: Each IMF of ETTh1 has an envelope mean of zero, within the assumed tolerance.
    scores: {envelope_mean: {experiment: modes, metric: worst_envelope_mean}}
    check: envelope_tolerance >= envelope_mean
    note: *by-design
  - id: residue-falls
    kind: measured
    where: Decomposition data using EMD
    says: The residue of ETTh1 falls monotonically.
    scores:
      extrema: {experiment: modes, metric: residue_extrema}
      largest_rise: {experiment: modes, metric: residue_rise}
      change: {experiment: modes, metric: residue_change}
    check: 0 == extrema and 0 > change

findings:
  - id: etth1-look-ahead
    title: Decomposing before the split lets a forecast see the future
    where: Method
    explains: [ettm1-look-ahead]
    scores:
      emd: {experiment: etth1, model: emd-bilstm, protocol: as-published, metric: looks_ahead}
      wavelet: {experiment: etth1, model: wt-bilstm, protocol: as-published, metric: looks_ahead}
      causal: {experiment: etth1, protocol: causal, metric: looks_ahead, reduce: max}
    when: emd == 1 and wavelet == 1 and causal == 0
    summary: >-
      The paper implies that order and does not state it. In our re-run of it, changing only the
      future moves earlier forecasts of EMD-BiLSTM and WT-BiLSTM. It moves none when each window is
      decomposed from the past alone.
  - id: gain-needs-the-future
    title: In our re-run, EMD helps only when it sees the future
    where: Abstract
    explains: [etth1-look-ahead, ettm1-look-ahead, best-hourly]
    chart:
      axis: RMSE of the oil temperature on ETTh1 (°C); lower is better
      bars:
        whole: EMD-BiLSTM, whole series decomposed first (sees the future)
        causal: EMD-BiLSTM, from the past alone
        joint: One BiLSTM on all past modes
        plain: BiLSTM without EMD
        last: Repeating the last value
    scores:
      whole: {experiment: etth1, model: emd-bilstm, protocol: as-published, metric: rmse}
      causal: {experiment: etth1, model: emd-bilstm, protocol: causal, metric: rmse}
      joint: {experiment: etth1, model: emd-one-bilstm, protocol: causal, metric: rmse}
      plain: {experiment: etth1, model: bilstm, protocol: causal, metric: rmse}
      last: {experiment: etth1, model: repeat-last-value, protocol: causal, metric: rmse}
    let: {printed: "table3['EMD-BiLSTM'].rmse"}
    when: whole < plain and min(causal, joint) > 0.98 * plain
    summary: >-
      The text implies, but never states, that the series is decomposed before it is split. On ETTh1,
      {horizon:.0f} h ahead, EMD-BiLSTM then has an RMSE of {whole:range .3f}. From the past alone it
      has {causal:.3f}, and a plain BiLSTM {plain:.3f}. The paper prints {printed:.4f}, which does
      not show that it looked ahead.
  - id: last-value-wins-hourly
    title: One step ahead, repeating the last value beats every row
    where: Table 3
    explains:
      [last-value-wins-quarter-hourly, etth1-repeat-last-value, ettm1-repeat-last-value,
       etth1-least-squares, ettm1-least-squares, optimizers-least-squares]
    scores:
      last_rmse: {<<: &last {model: repeat-last-value, protocol: causal, horizon: 1}, experiment: etth1, metric: rmse}
      last_mae: {<<: *last, experiment: etth1, metric: mae}
    when: last_rmse < min(table3.rmse) and last_mae < min(table3.mae)
    summary: >-
      On our test span of ETTh1 it has an RMSE of {last_rmse:.4f} and an MAE of {last_mae:.4f}. The
      best printed are {min(table3.rmse):.4f} and {min(table3.mae):.4f}. The paper states no horizon,
      nor which 20% it tests on.
  - id: last-value-wins-quarter-hourly
    title: One step ahead, repeating the last value beats every row of Table 4
    where: Table 4
    headline: false
    scores:
      last_rmse: {<<: *last, experiment: ettm1, metric: rmse}
      last_mae: {<<: *last, experiment: ettm1, metric: mae}
    when: last_rmse < min(table4.rmse) and last_mae < min(table4.mae)
    summary: >-
      On our test span of ETTm1 it has an RMSE of {last_rmse:.4f} and an MAE of {last_mae:.4f}. The
      best printed are {min(table4.rmse):.4f} and {min(table4.mae):.4f}. The paper states no horizon.
  - id: mape-undefined
    title: MAPE as printed is undefined on the last 20% of each file
    where: Eq 14
    headline: false
    explains: [mape-points-to-the-last-tenth]
    paper_data_only: true
    scores:
      hourly: {experiment: etth1, metric: test_zeros}
      quarter_hourly: {experiment: ettm1, metric: test_zeros}
    when: hourly > 0 and quarter_hourly > 0
    summary: >-
      Eq 14 divides by the actual value, which is exactly zero {hourly:.0f} times in that span of
      ETTh1 and {quarter_hourly:.0f} times in that of ETTm1. The paper gives no rule for these, and
      does not say which 20% it tests on.
  - id: mape-points-to-the-last-tenth
    where: Tables 3-4
    title: The printed MAPE fits the last 10% of the data better than the last 20%
    headline: false
    scores:
      mae: {<<: *last, experiment: etth1, metric: mae}
      mape: {<<: *last, experiment: etth1, metric: mape_nonzero}
      late_mae: {<<: *last, experiment: etth1, metric: mae, variant: scored_share=0.5}
      late_mape: {<<: *last, experiment: etth1, metric: mape_nonzero, variant: scored_share=0.5}
    let:
      printed: concat(100 * table3.mae / table3.mape, 100 * table4.mae / table4.mape)
      fifth: 100 * mae / mape
      tenth: 100 * late_mae / late_mape
    when: fifth <= tenth and min(printed) <= tenth <= max(printed)
    summary: >-
      MAE over MAPE is a typical temperature of the test span. In the ten printed rows it is
      {min(printed):.1f} to {max(printed):.1f} °C. Repeating the last value on ETTh1 gives
      {fifth:.1f} on the last 20%, and {tenth:.1f} on the last 10%.
