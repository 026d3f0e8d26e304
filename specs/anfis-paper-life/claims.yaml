claims:
  - id: split-total
    where: Abstract
    says: The training and test units add up to the fleet.
    check: n == n_train + n_test
    solve_for: []
  - id: rating-total
    where: Section 2
    says: The three rating classes add up to the fleet.
    check: n == n_small + n_medium + n_large
    solve_for: []
  - id: fleet-description
    kind: untestable
    where: Section 2
    says: The fleet spans 10 to 100 MVA at 150 and 500 kV, and 2 to 53 years in service.
    needs: the 108 units' records, which are unpublished
  - id: dp-and-strength
    kind: untestable
    where: Section 2.1
    says: DP runs from about 1200 to 100, and paper at 200 has lost about 70% of its strength.
    needs: the cited standard's measurements
  - id: rule-count
    kind: untestable
    where: Section 2.2
    says: Training yields as many rules as there are training rows.
    needs: the trained model
    note: The grid of Table 11 has 90 rules, against 76 training rows.
  - id: end-of-life
    where: Eq 11
    says: No life remains at the end-of-life DP, to the nearest percent.
    check: -0.5 <= remaining(end_of_life_dp) <= 0.5
  - id: corrected-rise
    where: Section 2.6
    says: The hot-spot rise is the standard's, less the correction.
    check: hot_spot_rise == standard_rise + rise_correction
  - id: units-assessed
    where: Section 2.7
    says: The tables describe as many units as the text says.
    check: n_assessed_in_methods == count(units.unit)
    meant: n_assessed == count(units.unit)
    note: Section 2.7 says three, where the tables and the rest of the text have four.

  - id: combustible-gas-total
    where: Tables 1-4
    says: TDCG is the sum of the six combustible gases, as Section 3.1.1 defines it.
    for_each: units
    check: tdcg == h2 + ch4 + c2h4 + c2h6 + c2h2 + co
    solve_for: [co]
    note: For units 2 and 4 the total equals the CO alone, without the hydrogen.
  - id: co-leads-combustibles
    where: Section 3.1.1
    says: CO is the largest part of TDCG, in the units that are printed.
    for_each: units
    check: co > max(h2, ch4, c2h4, c2h6, c2h2)

  - id: oil-p-values
    where: Table 5
    says: Each p-value follows from its r and the 108 units, by a two-sided t-test.
    for_each: table5
    check: p == p_from_r(r, n)
    solve_for: [n]
    headline: true
    note: >-
      The printed p-values fit a sample of 120, except that of C2H2, which fits 118 or 119. Each
      is on the same side of 0.05 with 108.
  - id: gas-p-values
    where: Table 6
    says: Each p-value follows from its r and the 108 units, by a two-sided t-test.
    for_each: table6
    check: p == p_from_r(r, n)
    solve_for: [n]
    headline: true
    note: >-
      The printed p-values fit a sample of 120, except that of C2H2, which fits 118 or 119. Each
      is on the same side of 0.05 with 108.
  - id: correlations
    kind: untestable
    where: Tables 5-6
    says: The correlations with DP are as printed.
    needs: the 108 units' oil tests, which are unpublished
  - id: quoted-correlations
    where: Section 3.1.1
    says: The text quotes each correlation as the tables print it, and each is significant.
    for_each: quoted_r
    let: {listed: "table6[variable] if variable == 'co_co2' else table5[variable]"}
    check: r == listed.r and listed.p < alpha
  - id: strongest-oil-tests
    where: Section 3
    says: Acidity, interfacial tension and colour correlate more than water or breakdown voltage.
    for_each: table5
    when: variable != "water" and variable != "breakdown"
    check: abs(r) > max(abs(table5["water"].r), abs(table5["breakdown"].r))
  - id: strongest-gas
    where: Section 3.1.1
    says: CO + CO2 correlates most among the gases.
    check: table6["co_co2"].r < min(table6.r[table6.variable != "co_co2"])
  - id: weak-gases
    where: Section 3.1.1
    says: Hydrogen and the hydrocarbons correlate less than TDCG, CO and CO2.
    check: max(abs(table6.r[:5])) < min(abs(table6.r[5:]))

  - id: single-input-r2
    where: Table 7
    says: With one input, R-squared is the square of its r in Table 5 or 6.
    for_each: table7
    when: co_co2 + acidity + ift + color == 1
    let:
      r: >-
        co_co2 * table6["co_co2"].r + acidity * table5["acidity"].r
        + ift * table5["ift"].r + color * table5["color"].r
    check: r2 == 100 * r ** 2
    solve_for: []
  - id: adjusted-r2
    where: Table 7
    says: Adjusted R-squared follows from R-squared, the number of inputs and the 108 units.
    for_each: table7
    check: r2_adj == 100 * adjusted_r2(r2 / 100, n, co_co2 + acidity + ift + color)
    solve_for: []
    note: Rows 5, 8, 11 and 12 follow from a sample of 75 to 83, and the others from one of 120.
  - id: mallows-cp
    kind: untestable
    where: Table 7
    says: Mallows Cp is as printed.
    needs: the reference model of each row, which the paper does not name
    note: Every value follows from R-squared under some reference model, but not all under one.
  - id: r2-order
    where: Table 7
    says: Predicted R-squared is below adjusted, which is below plain R-squared.
    for_each: table7
    check: r2_pred <= r2_adj <= r2
  - id: more-inputs-fit-better
    where: Table 7
    says: No regression fits worse than one on a subset of its inputs.
    for_each: table7
    when: co_co2 + acidity + ift + color > 1
    let:
      within: >-
        table7.no != no and table7.co_co2 <= co_co2 and table7.acidity <= acidity
        and table7.ift <= ift and table7.color <= color
    check: r2 >= max(table7.r2[within])
  - id: best-subset
    where: Section 3.1.2
    says: Combination 13 is the best by adjusted and by predicted R-squared.
    let: {others: table7.no != 13}
    check: >-
      table7[13].r2_adj > max(table7.r2_adj[others])
      and table7[13].r2_pred > max(table7.r2_pred[others])

  - id: one-result-per-grid
    kind: unique
    where: Table 8
    says: One grid and type of membership function has one result.
    tables: [table8, table10]
    same: [co_co2, acidity, ift, color, mf]
    results: [train, test]
    note: >-
      Rows 13 and 14 both list 4-2-3-3 trapezoids, and nothing else is said to differ between
      them. One of the two grids may be mistyped.
  - id: all-types-tried
    where: Table 9
    says: Table 10 tries each type once.
    for_each: table9
    check: 1 == sum(table10.mf == mf)
  - id: lowest-training-error
    where: Section 3.2
    says: In Table 10, combination 15 has the lowest training RMSE.
    let: {both: "sqrt((n_train * table10.train ** 2 + n_test * table10.test ** 2) / n)"}
    check: table10[15].train < min(table10.train[table10.no != 15])
    meant: max(both[table10.no == 15]) < min(both[table10.no != 15])
    note: >-
      Five of the other six types have a lower one. Combination 15 is the lowest on the training
      and test units together, and the same paragraph calls its training error only relatively low.
  - id: lowest-test-error
    where: Section 3.2
    says: In Tables 8 and 10, combination 15 has the lowest test RMSE.
    check: table10[15].test < min(table8.test[table8.no != 15], table10.test[table10.no != 15])
  - id: final-grid
    where: Table 11
    says: The final model is combination 15.
    let: {chosen: "table8[15]"}
    check: >-
      table11.count == [chosen.co_co2, chosen.acidity, chosen.ift, chosen.color]
      and table11.mf == chosen.mf

  - id: final-rmse
    where: Table 12
    says: The final RMSEs are those of combination 15.
    check: table12["rmse"].train == table8[15].train and table12["rmse"].test == table8[15].test
  - id: mae-and-rmse
    where: Table 12
    says: RMSE lies between MAE and MAE times the root of the number of units.
    let: {mae: "table12['mae']", rmse: "table12['rmse']"}
    check: >-
      mae.train <= rmse.train <= mae.train * sqrt(n_train)
      and mae.test <= rmse.test <= mae.test * sqrt(n_test)
  - id: training-accuracy
    where: Table 12
    says: Training accuracy is 100% less SMAPE, and is what the abstract quotes.
    check: train_accuracy == table12["accuracy"].train == 100 - table12["smape"].train
  - id: test-accuracy
    where: Table 12
    says: Test accuracy is 100% less SMAPE, and is what the abstract quotes.
    check: test_accuracy == table12["accuracy"].test == 100 - table12["smape"].test

  - id: running-time
    where: Table 13
    says: Each running time is that of Tables 1-4.
    for_each: table13
    check: age == units[unit].age
  - id: predicted-dp
    kind: untestable
    where: Table 13
    says: The trained model predicts these DPs.
    needs: the trained model or its training data, which are unpublished
  - id: remaining-life
    where: Table 13
    says: Percent remaining life follows from the DP by Eq 11.
    for_each: table13
    check: remaining == remaining(dp)
    solve_for: [dp]
    headline: true
  - id: expected-life
    where: Table 13
    says: Expected life follows from the DP by Eq 15, for one of the two kinds of paper.
    for_each: table13
    let:
      nearer_kraft: years < 2 * life(dp, A_kraft, hot_spot_rise)
      kraft: paper_type == "kraft" or (paper_type == "either" and nearer_kraft)
    check: years == life(dp, A_kraft if kraft else A_upgraded, hot_spot_rise)
    solve_for: [dp]
    headline: true
  - id: interpretation
    where: Table 13
    says: Units that age normally have a higher DP than those that age fast.
    check: >-
      min(table13.dp[table13.condition == "normal"])
      > max(table13.dp[table13.condition == "accelerated"])
  - id: quoted-lives
    where: Section 3.4
    says: The text quotes each expected life as Table 13 prints it.
    for_each: quoted_years
    check: years == table13[unit].years
  - id: worst-unit
    where: Section 3.4
    says: Unit 4 is in the worst condition.
    check: table13[4].years == min(table13.years) and table13[4].dp == min(table13.dp)
  - id: life-at-least
    kind: untestable
    where: Section 3.4
    says: While the hot-spot rise stays below 68 K, each unit's paper should outlast its estimate.
    needs: the later service and paper condition of the four units

findings:
  - id: test-units-chose-the-model
    where: Table 12
    title: The test accuracy comes from the units that chose the model
    explains: [picked-on-test-set, selection-picked-on-test-on-test]
    when: table12["rmse"].test <= min(table8.test, table10.test)
    summary: >-
      Its test RMSE, {table12['rmse'].test:.2f}, is the lowest of the 22 that Section 3.2 compares,
      so the {table12['accuracy'].test:.2f}% is not an independent estimate.
  - id: unit-2-has-another-dp
    where: Table 13
    title: Unit 2's life does not follow from its DP
    explains: [remaining-life/2, expected-life/2]
    let:
      percent: remaining(table13[2].dp)
      years: life(table13[2].dp, A_kraft, hot_spot_rise)
    when: table13[2].remaining - percent > 1
    summary: >-
      A DP of {table13[2].dp:.2f} gives {percent:.2f}% by Eq 11 and {years:.2f} years by Eq 14,
      where {table13[2].remaining:.2f}% and {table13[2].years:.2f} are printed. Both would need a DP
      near 700.
  - id: p-values-fit-120
    where: Tables 5-6
    title: The p-values fit about 120 samples, not the stated 108
    explains: [oil-p-values, gas-p-values]
    let:
      water: table5["water"].p
      stated: p_from_r(table5["water"].r, n)
      larger: p_from_r(table5["water"].r, 120)
      r: concat(table5.r, table6.r)
      p: concat(table5.p, table6.p)
    when: abs(larger - water) < abs(stated - water) and (p_from_r(r, n) - alpha) * (p - alpha) > 0
    summary: >-
      For water, {water:.3f} is printed; 108 samples give {stated:.3f}, and 120 give {larger:.3f}.
      No result changes its significance.
  - id: table7-mixes-runs
    where: Table 7
    title: The rows fit no one sample size
    explains: [adjusted-r2, mallows-cp, cp-has-several-references]
    let:
      # Adjusted R-squared solved for the sample size.
      size_12: 1 + 3 * (100 - table7[12].r2_adj) / (table7[12].r2 - table7[12].r2_adj)
      size_13: 1 + 4 * (100 - table7[13].r2_adj) / (table7[13].r2 - table7[13].r2_adj)
    when: size_12 < size_13
    summary: >-
      Row 12's adjusted R-squared, {table7[12].r2_adj:.1f}, implies about {round(size_12, -1):.0f}
      samples, and row 13's about {round(size_13, -1):.0f}. With 108, the first would be
      {100 * adjusted_r2(table7[12].r2 / 100, n, 3):.1f}.
  - id: cp-has-several-references
    where: Table 7
    title: Mallows Cp has no one reference model
    headline: false
    let:
      cp: table7.cp
      against_7: mallows_cp(table7.r2 / 100, 1, table7[7].r2 / 100, 2, 120)
      against_13: mallows_cp(table7.r2 / 100, 1, table7[13].r2 / 100, 4, 120)
      against_unprinted: >-
        mallows_cp(table7.r2 / 100, table7.co_co2 + table7.acidity + table7.ift + table7.color,
        0.649, 4, 80)
    when: abs(against_7[0] - cp[0]) < 1 and abs(against_13[2] - cp[2]) < 1
    summary: >-
      Each Mallows Cp follows from its R-squared, but against differing reference models and
      sample sizes, so the rows cannot be compared by it. Rows 1 and 2 fit row 7 as the reference
      with 120 samples ({against_7[0]:.1f} and {against_7[1]:.1f}, printed {cp[0]:.1f} and
      {cp[1]:.1f}). Rows 3 and 4 fit row 13 with 120 ({against_13[2]:.1f} and {against_13[3]:.1f},
      printed {cp[2]:.1f} and {cp[3]:.1f}). Rows 6, 7, 9 and 10 have the 3.0 that any two-input
      model scores against itself. Rows 5, 8, 11 and 12 fit about 80 samples and a four-input
      model with an R-squared of 64.9%, which is not printed ({against_unprinted[4]:.1f},
      {against_unprinted[7]:.1f}, {against_unprinted[10]:.1f} and {against_unprinted[11]:.1f},
      printed {cp[4]:.1f}, {cp[7]:.1f}, {cp[10]:.1f} and {cp[11]:.1f}).
  - id: full-model-criteria
    where: Section 3.1.2
    title: Two of the reasons for combination 13 are true of any full model
    headline: false
    when: table7[13].co_co2 + table7[13].acidity + table7[13].ift + table7[13].color == 4
    summary: >-
      On one sample, the model with every input always has the highest R-squared, and as its own
      reference a Cp of its inputs plus one ({table7[13].cp:.1f}). The choice therefore rests on
      adjusted and predicted R-squared, which also favour it.
  - id: bell-on-another-grid
    where: Table 10
    title: The bell is tried on another grid
    headline: false
    when: table10[18].acidity != table10[15].acidity
    summary: >-
      Row 18 lists the bell with 5-5-5-5 terms, and every other row has 5-2-3-3. Its test RMSE of
      {table10[18].test:.2f} therefore reflects the larger grid as well as the type.
  - id: life-has-no-margin
    where: Section 3.4
    title: The expected lives carry the error of the predicted DP
    headline: false
    let:
      error: table12["rmse"].test
      shorter: life(table13[4].dp - error, A_kraft, hot_spot_rise)
    when: shorter < table13[4].years
    summary: >-
      Section 3.4 expects more than the life of Table 13 from a unit that runs cooler. Eq 15 bears
      that out for a known DP, but this DP is predicted with a test RMSE of {error:.2f}. That much
      lower, it gives unit 4 {shorter:.1f} years at the 68 K rise, against {table13[4].years:.2f}.
  - id: over-100-percent
    where: Eq 11
    title: Remaining life passes 100%
    headline: false
    when: max(table13.remaining) > 100
    summary: >-
      Eq 11 reaches 100% at a DP of {10 ** 2.903:.0f}, though Section 2.1 puts new paper near 1200.
      Table 13 accordingly prints {max(table13.remaining):.2f}%.
