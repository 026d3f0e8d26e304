assumptions:
  way:
    value: all-at-once
    why: >-
      The paper's last layer gives every step of the horizon, so its claims are graded on that. It
      describes neither of the other ways that run, own-output and measured-past.
  measured_s:
    value: 3000
    why: >-
      Neither the length of the record nor what the networks learn from is given. Each learns from
      the record that it continues, which must then be well over one horizon long.
    alternatives: [6000]
  skipped_share:
    value: 0.2
    why: >-
      Scaling is not described. The current is scaled from 0 to 1 without the first fifth of the
      record, whose steep fall would squeeze the tail into a sliver.
    alternatives: [0]
  dropout:
    value: 0.1
    why: >-
      Figure 5 needs dropout, but the layers as described have none, and no rate is given. It stands
      before the last layer of every network.
    alternatives: [0]
  activation:
    value: relu
    why: Of the CNN, which is not described. Eq 5-10 give those of the LSTMs.
    alternatives: [tanh]
  filters: {value: 64, why: The CNN gets the width of the other networks.}
  depth: {value: 2, why: The text has a first LSTM layer that feeds a second.}
  projection:
    value: true
    why: >-
      Eq 11 adds an input 1 wide to a state 64 wide. The first skip goes through a linear
      projection; the later ones are plain sums.
  learning_rate_grid:
    value: [0.01, 0.003, 0.001]
    why: The search is named but not its grid. Every network gets this one, and XGBoost as many rates.
  windows:
    value: 320
    why: >-
      Neighbouring windows are nearly equal, so an even spread of them stands for all. Every fifth
      validates, which lets training reach the end of the record.
  stride:
    value: 25
    why: >-
      The current is smooth, so every 25th second of the horizon stands for all. Each is an output
      of its own, as in the paper.
  epochs: {value: 400, why: Not given. Training stops sooner once the validation loss settles.}
  batch_size: {value: 32, why: "Not given; the Keras default."}
  dropout_passes: {value: 30, why: Not given. Enough to know a spread to about 13%.}
  geometric_capacitance_f:
    value: null
    why: Not given. Set it to turn the current of a measured trace into a conductivity.

models:
  residual-lstm:
    label: Residual LSTM
    where: Figure 2d
    layers:
      - repeat: {times: $depth, layers: [{residual: {layers: [{lstm: 64}], projection: $projection}}]}
      - flatten
      - {dropout: $dropout}
      - output
    <<: &tuned {learning_rate: "{rate}", select: {over: {rate: $learning_rate_grid}}}
  attention-lstm:
    label: Attention LSTM
    where: Methodology
    layers: [{lstm: 64}, attention, {dropout: $dropout}, output]
    <<: *tuned
  lstm:
    label: LSTM
    where: Methodology
    layers: [{lstm: 64}, {dropout: $dropout}, output]
    <<: *tuned
  gru:
    label: GRU
    where: Methodology
    layers: [{gru: 64}, {dropout: $dropout}, output]
    <<: *tuned
  cnn:
    label: CNN
    where: Experimental results
    layers:
      - {conv1d: {filters: $filters, kernel_size: 3, activation: $activation}}
      - {max_pooling: 2}
      - flatten
      - {dropout: $dropout}
      - output
    <<: *tuned
  xgboost:
    label: XGBoost
    where: Table 1
    estimator: xgboost
    # A few hundred windows need no more bins, and each output has trees of its own to grow.
    parameters: {learning_rate: "{rate}", max_bin: 32}
    select: {over: {rate: [0.3, 0.1, 0.03]}}
  physical: {label: Relaxation fit, estimator: physical}

experiments:
  forecast:
    <<: &shared
      task: series
      split: {chronological: [rest, 1300]}
      prepare: [min-max]
      windows: {skip: $skipped_share, most: $windows, validation: 0.2, interleaved: true}
      training: {epochs: $epochs, batch_size: $batch_size, patience: 15, schedule: plateau}
      forecast: {lookback: [60, 100], horizon: 1300, stride: $stride, dropout_passes: $dropout_passes}
      models: [residual-lstm, attention-lstm, lstm, gru, cnn, xgboost, physical]
      metrics:
        steps: all
        names:
          [relative_rmse, mse, mae, rmse, residual_deviation, underestimates, initial_mae,
           starts_high, oscillation, conductivity, conductivity_error, true_conductivity_error,
           dropout_spread, dropout_spread_max, dropout_spread_deviation, dropout_coverage,
           validation_loss, loss_convergence_epoch, rmse_convergence_epoch, settled]
    data:
      from: pdc
      source:
        polarization: &curves
          {curves: 16, measured_s: $measured_s, geometric_capacitance_f: $geometric_capacitance_f}
    protocols:
      all-at-once: {forecast: {way: direct}}
      # The findings give the paper's model a range over seeds. Orderings gain more from curves.
      reseeded: {forecast: {way: direct, lookback: 100}, models: [residual-lstm, physical], seeds: 3}
    tuning_curves: 2
    analyses:
      - skill
      - typical: {models: [residual-lstm, physical], x_label: Time (s), y_label: Current (nA), times: 1e9}
      - learning
    quick:
      data: {source: {polarization: {curves: 2}}}
      forecast: {lookback: 100}
      windows: {most: 120}
      training: {epochs: 30}
      seeds: 1
      tuning_curves: 1
    vary:
      measured_s: &once {seeds: 1, analyses: []}
      skipped_share: *once
      activation: {analyses: []}
      dropout: {<<: *once, forecast: {dropout_passes: 0}}
  # The same models trained to give one second, as `hipot pdc --model` trains them.
  one-second:
    <<: *shared
    data: {from: pdc, source: {polarization: {<<: *curves, curves: 8}}}
    protocols:
      own-output: {forecast: {way: recursive}}
      measured-past: {forecast: {way: one-step}}
    quick: skip
