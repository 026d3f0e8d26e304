claims:
  - id: metrics-agree
    where: Table 1
    says: RMSE is the root of MSE, and no less than MAE.
    for_each: table1
    check: rmse == sqrt(mse) and mae <= rmse
  - id: printed-lowest-errors
    where: Table 1
    says: At each lookback, the residual LSTM has the lowest MSE, MAE and RMSE.
    for_each: table1
    when: model == "residual-lstm"
    let: &rivals {rivals: "table1.lookback == lookback and table1.model != model"}
    check: >-
      mse < min(table1.mse[rivals]) and mae < min(table1.mae[rivals])
      and rmse < min(table1.rmse[rivals])
  - id: printed-highest-errors
    where: Table 1
    says: At each lookback, XGBoost has the highest RMSE.
    for_each: table1
    when: model == "xgboost"
    let: *rivals
    check: rmse > max(table1.rmse[rivals])
  - id: printed-xgboost-unchanged
    where: Table 1
    says: XGBoost's error does not depend on the lookback.
    check: table1["xgboost-100"].rmse == table1["xgboost-60"].rmse
  - id: rmse-from-residuals
    where: Table 1
    says: The residual LSTM's RMSE at lookback 100 follows from its residuals in the conclusion.
    check: table1["residual-lstm-100"].rmse == sqrt(mean_residual ** 2 + residual_deviation ** 2)
  - id: quoted-residuals
    where: Table 2
    says: The conclusion quotes the residual LSTM's row at lookback 100.
    let: {listed: "table2['residual-lstm-100']"}
    check: listed.mean == mean_residual and listed.deviation == residual_deviation
  - id: printed-residual-signs
    where: Table 2
    says: The mean residual is positive for the residual LSTM, and negative for the other networks.
    check: >-
      table2.mean[table2.model == "residual-lstm"] > 0
      and table2.mean[table2.model != "residual-lstm"] < 0
  - id: quoted-residual-is-positive
    where: Conclusion
    says: The residual LSTM's mean residual is positive, as the results say.
    check: mean_residual > 0
  - id: conductivity-follows-current
    where: Table 3
    says: By Eq 15, conductivity is the same multiple of the current in every row.
    let: {ratio: table3.conductivity / table3.current}
    check: ratio[1:] == ratio[0]
  - id: printed-lowest-conductivity-error
    where: Table 3
    says: At each lookback, the residual LSTM has the lowest conductivity error.
    for_each: table3
    when: model == "residual-lstm"
    check: abs(error) < min(abs(table3.error[table3.lookback == lookback and table3.model != model]))
  - id: printed-conductivity-improves
    where: Table 3
    says: The residual LSTM's conductivity error is lower at lookback 100 than at 60.
    check: abs(table3["residual-lstm-100"].error) < abs(table3["residual-lstm-60"].error)

  - id: lstm-density-highest
    where: Experimental results
    says: The LSTM's uncertainty histogram peaks higher than the attention LSTM's.
    check: lstm_density > attention_density
  - id: attention-bound-falls
    where: Experimental results
    says: The attention LSTM's upper uncertainty falls with the longer lookback.
    check: attention_upper_case2 < attention_upper_case1
  - id: attention-density-integrates
    where: Discussion
    says: The attention LSTM's peak density is high enough for the range given here.
    check: attention_density >= 1 / (discussed_attention_high - discussed_attention_low)
  - id: residual-lstm-least-uncertain
    where: Discussion
    says: The residual LSTM has a peak density of about 0.4e-8.
    # Values below the attention LSTM's must have a density of at least one over its upper bound.
    check: discussed_residual_lstm_peak * discussed_attention_high >= 1
    meant: residual_lstm_peak < discussed_attention_low
    note: >-
      Beside the LSTM's 8e9, that is too small for the height of a histogram. It fits as the place
      of the peak.
  - id: discussion-repeats-results
    where: Discussion
    says: The figures 8e9, 6.75e-9 and 0.4e-8 of the discussion are those of the results.
    check: >-
      discussed_lstm_density == lstm_density and discussed_attention_high == attention_upper_case1
      and discussed_residual_lstm_peak == residual_lstm_peak
  - id: attention-range
    kind: untestable
    where: Discussion
    says: In case 1, the attention LSTM's uncertainty starts at 6.2e-9.
    printed: 6.2e-9
    needs: Figure 5, which our copy lacks
    note: The results give the same figure as the upper bound in case 2. Both may be true.
  - id: peak-densities
    kind: untestable
    where: Figure 5
    says: The residual LSTM's histogram has the lowest peak.
    needs: Figure 5, which our copy lacks
    note: >-
      A low peak would not show a low uncertainty. The height tells the width of a histogram and
      not its place, and the narrower one peaks higher.
  - id: case2-panels
    where: Figure 5
    says: Case 2 has one panel per network.
    check: case2_panels_in_caption == networks_compared
    meant: case2_panels_in_text == networks_compared
    note: The caption ends at panel i, and the text at panel j.
  - id: measured-residuals
    kind: untestable
    where: Conclusion
    says: The residuals have mean 1.1260e-11 and deviation 2.3006e-11.
    printed: 1.1260e-11, 2.3006e-11
    needs: the measured current, which is unpublished
    note: Our copy also lacks the figures and tables.
    headline: true
  - id: specimen
    kind: untestable
    where: Methodology
    says: The specimen was dried at 90 degrees and charged at 1,000 V, with little noise.
    needs: the laboratory record
  - id: converges-in-twenty-epochs
    kind: untestable
    where: Figure 3
    says: The residual LSTM's validation RMSE settles within 20 epochs, and its loss within 10.
    needs: the number of windows and the batch size, which set the length of an epoch

findings:
  - id: uncertainty-exceeds-error
    where: Experimental results
    title: The uncertainty figure is far larger than the error
    headline: false
    let: {rmse: sqrt(mean_residual ** 2 + residual_deviation ** 2)}
    when: residual_lstm_peak > 10 * rmse
    summary: >-
      The residual LSTM's uncertainty peaks near {residual_lstm_peak:.0e} in case 1, and is said to
      change little in case 2, whose residuals imply an RMSE of {rmse:.2g}. Either their units differ,
      which the text does not say, or that uncertainty is no guide to the error.
