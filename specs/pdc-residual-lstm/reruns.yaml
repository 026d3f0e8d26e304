# Case 1 is a lookback of 60, and case 2 one of 100.
claims:
  - id: shorter-test
    kind: ordering
    where: Conclusion
    says: The forecast can shorten a test. We test that against the last reading.
    note: The paper does not describe its scaling, which skipped_share sets.
    headline: true
    scores: {protocol: "{way}", lookback: 100}
    metrics: [rmse, conductivity_error]
    lowest: residual-lstm
    below: repeat-last-value
  - id: lowest-errors-60
    kind: ordering
    where: Table 1
    says: The residual LSTM has the lowest MSE, MAE and RMSE, with a lookback of 60.
    scores: {protocol: "{way}", lookback: 60}
    metrics: [mse, mae, rmse]
    lowest: residual-lstm
    below: [attention-lstm, lstm, gru, cnn, xgboost]
  - id: lowest-errors-100
    kind: ordering
    where: Table 1
    says: The residual LSTM has the lowest MSE, MAE and RMSE, with a lookback of 100.
    headline: true
    scores: {protocol: "{way}", lookback: 100}
    metrics: [mse, mae, rmse]
    lowest: residual-lstm
    below: [attention-lstm, lstm, gru, cnn, xgboost]
  - id: xgboost-worst-60
    kind: ordering
    where: Table 1
    says: XGBoost has the highest errors, with a lookback of 60.
    scores: {protocol: "{way}", lookback: 60}
    metrics: rmse
    lowest: [attention-lstm, lstm, gru, cnn]
    below: xgboost
  - id: xgboost-worst-100
    kind: ordering
    where: Table 1
    says: XGBoost has the highest errors, with a lookback of 100.
    scores: {protocol: "{way}", lookback: 100}
    metrics: rmse
    lowest: [attention-lstm, lstm, gru, cnn]
    below: xgboost
  - id: xgboost-ignores-lookback
    kind: measured
    where: Table 1
    says: The lookback does not affect XGBoost. We allow it 5%.
    scores:
      short: {protocol: "{way}", model: xgboost, metric: relative_rmse, lookback: 60}
      long: {protocol: "{way}", model: xgboost, metric: relative_rmse, lookback: 100}
    check: abs(long / short - 1) <= 0.05
  - id: longer-lookback-is-better
    kind: ordering
    where: Conclusion
    says: The residual LSTM's errors and residuals are lower in case 2 than in case 1.
    scores: {protocol: "{way}", model: residual-lstm}
    metrics: [rmse, mae, residual_deviation]
    by: lookback
    lowest: 100
    below: 60

  - id: converges-first
    kind: ordering
    where: Figure 3
    says: The residual LSTM's validation curves settle sooner, and at a lower loss.
    scores: {protocol: "{way}", lookback: 60}
    metrics: [rmse_convergence_epoch, loss_convergence_epoch, validation_loss]
    lowest: residual-lstm
    below: [attention-lstm, lstm, gru]

  - id: recurrent-models-start-high
    kind: measured
    where: Figure 4
    says: The attention LSTM, LSTM and GRU start too high. Measured as the share of runs.
    scores:
      attention: {protocol: "{way}", model: attention-lstm, metric: starts_high}
      lstm: {protocol: "{way}", model: lstm, metric: starts_high}
      gru: {protocol: "{way}", model: gru, metric: starts_high}
    check: attention > 0.5 and lstm > 0.5 and gru > 0.5
  - id: best-start
    kind: ordering
    where: Figure 4
    says: The CNN and the residual LSTM start closer to the current than those three.
    scores: {protocol: "{way}", lookback: 60}
    metrics: initial_mae
    lowest: [residual-lstm, cnn]
    below: [attention-lstm, lstm, gru]
  - id: least-oscillation
    kind: ordering
    where: Figure 4
    says: The residual LSTM oscillates least at the end of the horizon.
    scores: {protocol: "{way}", lookback: 60}
    metrics: oscillation
    lowest: residual-lstm
    below: [attention-lstm, lstm, gru, cnn]
  - id: attention-oscillates
    kind: ordering
    where: Figure 4
    says: The attention LSTM oscillates more than the others there.
    scores: {protocol: "{way}", lookback: 60}
    metrics: oscillation
    lowest: [lstm, gru, cnn]
    below: attention-lstm

  - id: least-uncertain-60
    kind: ordering
    where: Figure 5
    says: The residual LSTM's dropout spread is the lowest, with a lookback of 60.
    scores: {protocol: "{way}", lookback: 60}
    metrics: dropout_spread
    lowest: residual-lstm
    below: [attention-lstm, lstm, gru, cnn]
  - id: least-uncertain-100
    kind: ordering
    where: Figure 5
    says: The residual LSTM's dropout spread is the lowest, with a lookback of 100.
    scores: {protocol: "{way}", lookback: 100}
    metrics: dropout_spread
    lowest: residual-lstm
    below: [attention-lstm, lstm, gru, cnn]
  - id: cnn-less-uncertain
    kind: ordering
    where: Figure 5
    says: The CNN is less uncertain than the attention LSTM, LSTM and GRU.
    scores: {protocol: "{way}", lookback: 60}
    metrics: dropout_spread
    lowest: cnn
    below: [attention-lstm, lstm, gru]
  - id: narrower-than-cnn
    kind: ordering
    where: Discussion
    says: The CNN's histogram is broader than the residual LSTM's.
    scores: {protocol: "{way}", lookback: 60}
    metrics: dropout_spread_deviation
    lowest: residual-lstm
    below: cnn
  - id: lstm-histogram-narrowest
    kind: ordering
    where: Figure 5
    says: The LSTM's histogram has the highest peak, so its spread varies least.
    scores: {protocol: "{way}", lookback: 60}
    metrics: dropout_spread_deviation
    lowest: lstm
    below: [attention-lstm, gru, cnn, residual-lstm]
  - id: residual-lstm-bound-falls
    kind: ordering
    where: Figure 5
    says: The residual LSTM's largest spread falls with the longer lookback.
    scores: {protocol: "{way}", model: residual-lstm}
    metrics: dropout_spread_max
    by: lookback
    lowest: 100
    below: 60
  - id: attention-bound-falls-rerun
    kind: ordering
    where: Figure 5
    says: The attention LSTM's largest spread falls with the longer lookback.
    scores: {protocol: "{way}", model: attention-lstm}
    metrics: dropout_spread_max
    by: lookback
    lowest: 100
    below: 60
  - id: lstm-uncertainty-rises
    kind: ordering
    where: Figure 5
    says: The LSTM's spread rises with the longer lookback.
    scores: {protocol: "{way}", model: lstm}
    metrics: dropout_spread
    by: lookback
    lowest: 60
    below: 100
  - id: gru-uncertainty-unchanged
    kind: measured
    where: Figure 5
    says: The lookback hardly affects the GRU's spread. We allow it 10%.
    scores:
      short: {protocol: "{way}", model: gru, metric: dropout_spread, lookback: 60, reduce: median}
      long: {protocol: "{way}", model: gru, metric: dropout_spread, lookback: 100, reduce: median}
    check: abs(long / short - 1) <= 0.1

  - id: residual-lstm-underestimates
    kind: measured
    where: Table 2
    says: The residual LSTM's mean residual is positive. Measured as the share of runs.
    scores:
      share: {protocol: "{way}", model: residual-lstm, metric: underestimates}
    check: share > 0.5
  - id: others-overestimate
    kind: measured
    where: Table 2
    says: The other networks' mean residuals are negative. Measured as the share of positive ones.
    scores:
      attention: {protocol: "{way}", model: attention-lstm, metric: underestimates}
      lstm: {protocol: "{way}", model: lstm, metric: underestimates}
      gru: {protocol: "{way}", model: gru, metric: underestimates}
      cnn: {protocol: "{way}", model: cnn, metric: underestimates}
    check: attention < 0.5 and lstm < 0.5 and gru < 0.5 and cnn < 0.5
  - id: least-residual-deviation
    kind: ordering
    where: Conclusion
    says: The residual LSTM's residuals deviate least.
    scores: {protocol: "{way}", lookback: 100}
    metrics: residual_deviation
    lowest: residual-lstm
    below: [attention-lstm, lstm, gru, cnn]

  - id: lowest-conductivity-error-60
    kind: ordering
    where: Table 3
    says: The residual LSTM's conductivity has the lowest percentage error, with a lookback of 60.
    scores: {protocol: "{way}", lookback: 60}
    metrics: conductivity_error
    lowest: residual-lstm
    below: [attention-lstm, lstm, gru, cnn]
  - id: lowest-conductivity-error-100
    kind: ordering
    where: Table 3
    says: The residual LSTM's conductivity has the lowest percentage error, with a lookback of 100.
    scores: {protocol: "{way}", lookback: 100}
    metrics: conductivity_error
    lowest: residual-lstm
    below: [attention-lstm, lstm, gru, cnn]
  - id: conductivity-improves
    kind: ordering
    where: Table 3
    says: Its conductivity is a little better in case 2.
    scores: {protocol: "{way}", model: residual-lstm}
    metrics: conductivity_error
    by: lookback
    lowest: 100
    below: 60

findings:
  - id: relaxation-fit-wins
    title: A relaxation fit beats the residual LSTM
    explains: [forecast-least-squares, forecast-repeat-last-value]
    where: Table 1
    chart:
      axis: Median RMSE over 1,300 s, as a share of that of holding the last reading
      bars: {network: Residual LSTM, fit: Relaxation fit}
    scores:
      fit: {protocol: reseeded, model: physical, metric: relative_rmse, reduce: median}
      network: {protocol: reseeded, model: residual-lstm, metric: relative_rmse, reduce: median}
    when: fit < network
    summary: >-
      The fit's median RMSE is {fit:.2g} of that of holding the last reading, and the network's is
      {network:range .2g}. Simulated curves are built from relaxations, which favours the fit.
  - id: dropout-is-no-error-bound
    where: Figure 5
    title: The dropout band often misses the current
    headline: false
    scores: {held: {protocol: reseeded, model: residual-lstm, metric: dropout_coverage}}
    when: held < 0.8
    summary: >-
      At our assumed dropout rate, the residual LSTM's 90% band holds the simulated current in
      {100 * held:range .0f} of 100 steps.
  - id: current-is-not-yet-steady
    where: Table 3
    title: The end of the forecast is not the steady current that Eq 15 needs
    headline: false
    scores:
      seeming: {protocol: reseeded, model: residual-lstm, metric: conductivity_error, reduce: median}
      actual: {protocol: reseeded, model: residual-lstm, metric: true_conductivity_error, reduce: median}
    when: actual > 2 * seeming
    summary: >-
      In our re-run, the residual LSTM's conductivity is a median {seeming:range .2g} percent from
      what Eq 15 gives on the end of the actual current, but {actual:range .2g} percent from the
      conductivity of the simulated insulation, whose current is still falling.
  - id: own-output-is-harder
    where: Methodology
    title: One-second forecasts look far better when they are fed the measured past
    headline: false
    explains: [one-second-least-squares, one-second-repeat-last-value]
    scores:
      fed: {protocol: measured-past, model: residual-lstm, metric: relative_rmse, reduce: median}
      own: {protocol: own-output, model: residual-lstm, metric: relative_rmse, reduce: median}
    when: own > 2 * fed
    summary: >-
      The paper describes neither way. Trained to give one second, our residual LSTM has a median
      RMSE of {fed:range .2g} of that of holding the last reading when it is fed the measured past,
      which shortens no test, and {own:range .2g} when it is fed its own output.
