claims:
  - id: etth1-sample
    where: Table 1
    says: The sample rows are the first rows of the data file.
    for_each: table1
    let: {i: row - 1}
    check: >-
      OT == etth1.OT[i] and minutes(date) - minutes(etth1.date[i]) == 0
      and HUFL == etth1.HUFL[i] and HULL == etth1.HULL[i] and MUFL == etth1.MUFL[i]
      and MULL == etth1.MULL[i] and LUFL == etth1.LUFL[i] and LULL == etth1.LULL[i]
    solve_for: []
  - id: ettm1-sample
    where: Table 2
    says: The sample rows are the first rows of the data file.
    for_each: table2
    let: {i: row - 1}
    check: >-
      OT == ettm1.OT[i] and minutes(date) - minutes(ettm1.date[i]) == 0
      and HUFL == ettm1.HUFL[i] and HULL == ettm1.HULL[i] and MUFL == ettm1.MUFL[i]
      and MULL == ettm1.MULL[i] and LUFL == ettm1.LUFL[i] and LULL == ettm1.LULL[i]
    solve_for: []
  - id: sample-count
    where: Decomposition data using EMD
    says: ETTh1 has as many samples as the text says.
    check: samples == count(etth1.OT)
    note: The printed count is the number of lines in the file, header included.
  - id: minute-steps
    where: Data set
    says: The ETTm files have a sample every minute.
    check: minutes_per_sample == minutes(table2[2].date) - minutes(table2[1].date)
    note: The rows of Table 2 are a quarter of an hour apart.
  - id: hourly-steps
    where: Data set
    says: The h files have a sample every hour.
    let: {span: "minutes(etth1.date[-1]) - minutes(etth1.date[0])"}
    check: hours_per_sample == span / 60 / (count(etth1.date) - 1)
  - id: two-years
    where: Data set
    says: The data covers two years.
    check: years_of_data == (minutes(etth1.date[-1]) - minutes(etth1.date[0])) / (60 * 24 * 365.25)
  - id: eight-fields
    where: Data set
    says: A sample has eight fields.
    check: fields == width(etth1) == width(ettm1)
  - id: nothing-missing
    where: Data set
    says: No oil temperature is missing.
    check: 0 == sum(not defined(etth1.OT)) + sum(not defined(ettm1.OT))
  - id: two-transformers
    kind: untestable
    where: Data set
    says: The data is from two transformers in two regions of one province.
    needs: the utility's records
  - id: output-state
    kind: untestable
    where: Eq 11
    says: The output reads both directions.
    needs: a definition of h_t, which Eq 11 prints twice where Eq 10 has a state for each direction

  - id: etth1-mae-below-rmse
    where: Table 3
    says: No MAE exceeds its RMSE.
    for_each: table3
    check: mae <= rmse
  - id: etth1-printed-best
    where: Table 3
    says: As printed, EMD-BiLSTM has a lower RMSE, MAE and MAPE than each other model.
    for_each: table3
    when: model != "EMD-BiLSTM"
    let: {best: "table3['EMD-BiLSTM']"}
    check: rmse > best.rmse and mae > best.mae and mape > best.mape
  - id: ettm1-mae-below-rmse
    where: Table 4
    says: No MAE exceeds its RMSE.
    for_each: table4
    check: mae <= rmse
  - id: ettm1-printed-best
    where: Table 4
    says: As printed, EMD-BiLSTM has a lower RMSE, MAE and MAPE than each other model.
    for_each: table4
    when: model != "EMD-BiLSTM"
    let: {best: "table4['EMD-BiLSTM']"}
    check: rmse > best.rmse and mae > best.mae and mape > best.mape

findings:
  - id: bilstm-is-no-better
    where: Tables 3-4
    title: As printed, BiLSTM mostly does not beat LSTM
    headline: false
    let:
      two_way: >-
        [table3['BiLSTM'].rmse, table3['BiLSTM'].mae, table3['BiLSTM'].mape,
        table4['BiLSTM'].rmse, table4['BiLSTM'].mae, table4['BiLSTM'].mape]
      one_way: >-
        [table3['LSTM'].rmse, table3['LSTM'].mae, table3['LSTM'].mape,
        table4['LSTM'].rmse, table4['LSTM'].mae, table4['LSTM'].mape]
      wins: sum(two_way < one_way)
    when: wins <= 3
    summary: >-
      The introduction chooses BiLSTM for its accuracy. It has the lower error in
      {wins:.0f} of the 6 pairs of cells.
  - id: finer-data-scores-worse
    where: Tables 3-4
    title: The printed errors are larger on the finer data
    headline: false
    when: min(table4.rmse) > min(table3.rmse)
    summary: >-
      One step is a quarter of an hour on ETTm1 and an hour on ETTh1, yet the best RMSE is
      {min(table4.rmse):.4f} on the first and {min(table3.rmse):.4f} on the second.
