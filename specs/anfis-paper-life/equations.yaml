equations:
  chendong:
    where: Eq 1
    says: DP of kraft paper from the furan in its oil.
    symbol: \mathrm{DP}
    formula: (log10(furan) - 1.51) / -0.0035
    inputs:
      furan: {symbol: '\mathrm{2FAL_{ppm}}', unit: ppm, range: [0.001, 20]}
    implemented_by: chendong_dp
    properties:
      - decreasing_in: furan
      - inverse_of: {input: furan, formula: 10 ** (1.51 - 0.0035 * result)}
  stebbins:
    where: Eq 2
    says: DP of thermally upgraded paper from the furan in its oil.
    symbol: \mathrm{DP}
    formula: (log10(furan * 0.88) - 4.51) / -0.0035
    inputs:
      furan: {symbol: '\mathrm{2FAL_{ppb}}', unit: ppb, range: [1, 20000]}
    follows_from: {formula: chendong(0.88 * furan / 1000)}
    implemented_by: stebbins_dp
    properties: [{decreasing_in: furan}]

  # anfis_layers(point, premises, consequents) gives the five layers of a grid of Gaussian terms.
  # At 0, a term of width 1 centred on sqrt(-2 ln m) has membership m: so each layer below is
  # handed its inputs.
  layer1:
    where: Eq 3
    says: Layer 1 is each term's membership, here of Gaussian shape.
    symbol: O_{1,i} = \mu_{A_i}(x)
    formula: exp(-(x - c) ** 2 / (2 * s ** 2))
    inputs:
      x: {range: [-3, 3]}
      c: {symbol: c_i, range: [-3, 3], shape: [terms]}
      s: {symbol: \sigma_i, range: [0.5, 3], shape: [terms]}
    implemented_by: anfis_layers([x], [transpose([s, c])], c)[0][0]
    properties: [{bounded: [0, 1]}]
  layer2:
    where: Eq 4
    says: Layer 2 multiplies the memberships of a rule's terms.
    symbol: O_{2,i} = w_i
    formula: a * b
    inputs:
      a: {symbol: '\mu_{A_i}(x)', range: [0.001, 1], shape: [2]}
      b: {symbol: '\mu_{B_i}(y)', range: [0.001, 1], shape: [2]}
    implemented_by: >-
      anfis_layers([0, 0], [transpose([[1, 1], sqrt(-2 * ln(a))]),
      transpose([[1, 1], sqrt(-2 * ln(b))])], [1, 2, 3, 4])[1][[0, 3]]
    properties: [{bounded: [0, 1]}, {symmetric_in: [a, b]}]
  layer3:
    where: Eq 5
    says: Layer 3 is each rule's share of the total strength.
    symbol: O_{3,i} = \bar{w}_i
    formula: w[0] / (w[0] + w[1])
    meant: w / sum(w)
    note: The middle term has w1 on top for both rules, where the last term has each rule's own.
    inputs:
      w: {range: [1e-12, 1], shape: [rules]}
    must: ["layer3([1, 3]) == [1, 3] / sum([1, 3])"]
    implemented_by: anfis_layers([0], [transpose([1 + 0 * w, sqrt(-2 * ln(w))])], w)[2]
    properties: [{sums_to: 1}, {bounded: [0, 1]}]
  layer4:
    where: Eq 6
    says: Layer 4 weights a rule's linear output by its share.
    symbol: O_{4,i}
    formula: share * (p * x + q * y + r)
    inputs:
      share: {symbol: '\bar{w}_i', range: [0.01, 0.49]}
      x: {range: [-3, 3]}
      y: {range: [-3, 3]}
      p: {symbol: p_i, range: [-5, 5]}
      q: {symbol: q_i, range: [-5, 5]}
      r: {symbol: r_i, range: [-5, 5]}
    absolute: 1e-12
    implemented_by: >-
      anfis_layers([x, y],
      [[[1, x + sqrt(-2 * ln(2 * share))], [1, x + sqrt(-2 * ln(1 - 2 * share))]], [[1, y], [1, y]]],
      [[p, q, r], [0, 0, 0], [0, 0, 0], [0, 0, 0]])[3][0]
  layer5:
    where: Eq 7
    says: The output is the mean of the rules' outputs, weighted by their strengths.
    symbol: O_5
    formula: sum(w * f) / sum(w)
    inputs:
      w: {symbol: w_i, range: [1e-12, 1], shape: [rules]}
      f: {symbol: f_i, range: [100, 1200], shape: [rules]}
    implemented_by: sugeno([0], [transpose([1 + 0 * w, sqrt(-2 * ln(w))])], f)
    properties:
      - bounded: [min(f), max(f)]
      - scales_with: {inputs: [f]}

  absolute_error:
    where: Eq 8
    says: Mean absolute error.
    symbol: \mathrm{MAE}
    formula: mean(abs(f - t))
    inputs: &errors
      t: {symbol: t_i, range: [100, 1200], shape: [N]}
      f: {symbol: f_i, range: [100, 1200], shape: [N]}
    sizes: {N: [1, 2500]}
    implemented_by: mae
    properties: [{symmetric_in: [t, f]}, {scales_with: {inputs: [t, f]}}]
  symmetric_error:
    where: Eq 9
    says: Symmetric mean absolute percentage error.
    symbol: \mathrm{SMAPE}
    formula: 100 * mean(abs(f - t) / ((abs(f) + abs(f)) / 2))
    meant: 100 * mean(abs(f - t) / ((abs(f) + abs(t)) / 2))
    note: SMAPE's denominator has the prediction twice, and no target.
    headline: true
    inputs: *errors
    sizes: {N: [1, 2500]}
    must: ["symmetric_error([400], [800]) == symmetric_error([800], [400])"]
    implemented_by: smape
    properties:
      - symmetric_in: [t, f]
      - bounded: [0, 200]
      - scales_with: {inputs: [t, f], power: 0}
  squared_error:
    where: Eq 10
    says: Root mean squared error.
    symbol: \mathrm{RMSE}
    formula: sqrt(mean((t - f) ** 2))
    inputs: *errors
    sizes: {N: [1, 2500]}
    implemented_by: rmse
    properties:
      - bounded: ["absolute_error(t, f)", max(abs(t - f))]
      - scales_with: {inputs: [t, f]}

  remaining:
    where: Eq 11
    says: Percent of life remaining.
    symbol: \%\mathrm{Eprl}
    formula: 100 - (log10(dp) - 2.903) / -0.00602
    inputs:
      dp: &dp {symbol: '\mathrm{DP}', range: [100, 1400]}
    absolute: 1e-10
    implemented_by: percent_remaining_life
    properties: [{increasing_in: dp}]
  scissions:
    where: Eq 12
    says: Breaks per cellulose chain.
    symbol: \eta
    formula: dp_0 / dp_t - 1
    inputs:
      dp_0: &dp_0 {symbol: '\mathrm{DP}_0', range: [700, 1400]}
      dp_t: &dp_t {symbol: '\mathrm{DP}_t', range: [100, 700]}
    implemented_by: chain_scissions
    properties:
      - decreasing_in: dp_t
      - inverse_of: {input: dp_t, formula: dp_0 / (result + 1)}
  ageing:
    where: Eq 13
    says: >-
      The reciprocal of DP grows at an Arrhenius rate. The paper gives the activation energy in
      kJ/mol and R in J/mol/K; we convert the former to J/mol, as Eq 15 does.
    symbol: \frac{1}{\mathrm{DP}_t} - \frac{1}{\mathrm{DP}_0}
    unit: 1
    formula: A * exp(-E_a / (R * T)) * t
    inputs:
      A: &A {unit: 1/h, range: [1e7, 1e10]}
      E_a: &E_a {unit: J/mol, range: [111000, 111000]}
      R: &R {unit: J/mol/K, range: [8.314, 8.314]}
      T: &T {unit: K, range: [300, 450]}
      t: {unit: h, range: [1, 500000]}
    implemented_by: scission_rate_per_hour(T - 273, A) * t
    properties: [{increasing_in: T}, {scales_with: {inputs: [A]}}]
  remnant:
    where: Eq 14
    says: Eq 13 solved for the time, in years.
    symbol: \mathrm{life}
    unit: year
    formula: (1 / dp_t - 1 / dp_0) / (A * 24 * 365) * exp(E_a / (R * T))
    inputs: {dp_t: *dp_t, dp_0: *dp_0, A: *A, E_a: *E_a, R: *R, T: *T}
    follows_from: {formula: "(1 / dp_t - 1 / dp_0) / ageing(A, E_a, R, T, 24 * 365)"}
    implemented_by: >-
      arrhenius_life_years(dp_0, T - 273, A) - arrhenius_life_years(dp_t, T - 273, A)
    relative: 1e-8
  life:
    where: Eq 15
    says: Years until DP 200, at 30 C ambient plus the hot-spot rise.
    symbol: \mathrm{life}
    formula: (1 / 200 - 1 / dp) / (A * 24 * 365) * exp(111 * 1000 / (8.314 * 30 + HST + 273))
    meant: (1 / 200 - 1 / dp) / (A * 24 * 365) * exp(111 * 1000 / (8.314 * (30 + HST + 273)))
    note: >-
      The brackets around the temperature are missing. As printed it gives unit 1 about 1e67 years,
      where Table 13 has 8.05.
    headline: true
    inputs:
      dp: {symbol: '\mathrm{DP}_0', range: [100, 1400]}
      A: *A
      HST: {unit: K, range: [20, 110]}
    must: ["table13[1].years == life(table13[1].dp, A_kraft, hot_spot_rise)"]
    follows_from: {formula: "remnant(200, dp, A, 111 * 1000, 8.314, 30 + HST + 273)"}
    implemented_by: arrhenius_life_years(dp, 30 + HST, A)
    properties:
      - increasing_in: dp
      - scales_with: {inputs: [A], power: -1}

properties:
  - id: grid-inference
    where: Eq 3-7
    says: On two inputs, the output is that of the five layers in turn.
    inputs:
      x: &point {range: [-2, 2], shape: [2]}
      premises: &premises {range: [0.5, 3], shape: [2, terms, 2]}
      consequents: &linear {range: [-5, 5], shape: [terms * terms, 3]}
    sizes: &terms {terms: [1, 3]}
    absolute: 1e-10
    let:
      first: layer1(x[0], premises[0, :, 1], premises[0, :, 0])
      second: layer1(x[1], premises[1, :, 1], premises[1, :, 0])
    check: >-
      sugeno(x, premises, consequents) == layer5(outer(first, second), consequents @ concat(x, 1))
  - id: output-between-rules
    where: Eq 7
    says: With constant rules, the output lies between the lowest and the highest.
    inputs:
      x: *point
      premises: *premises
      constants: {range: [100, 1200], shape: [terms * terms]}
    sizes: *terms
    check: min(constants) <= sugeno(x, premises, constants) <= max(constants)
  - id: premise-gradient
    where: Section 2.2
    says: The gradient used in training matches a finite difference, in any direction.
    inputs:
      x: *point
      premises: *premises
      consequents: *linear
      target: {range: [-5, 5]}
      direction: {range: [-1, 1], shape: [2, terms, 2]}
    sizes: *terms
    relative: 1e-5
    absolute: 1e-6
    let:
      above: (sugeno(x, premises + 1e-6 * direction, consequents) - target) ** 2
      below: (sugeno(x, premises - 1e-6 * direction, consequents) - target) ** 2
    check: sum(anfis_gradient(x, premises, consequents, target) * direction) == (above - below) / 2e-6

  - id: trimf
    where: Table 9
    says: The triangle equals scikit-fuzzy's.
    inputs:
      x: &xs {range: [-6, 6], shape: [points]}
      corners: {range: [-5, 5], shape: [3], increasing: true}
    absolute: 1e-12
    let: {at: "concat(x, corners, mean(corners))"}
    check: membership("trimf", at, corners) == skfuzzy_membership("trimf", at, corners)
  - id: trapmf
    where: Table 9
    says: The trapezoid equals scikit-fuzzy's.
    inputs:
      x: *xs
      corners: {range: [-5, 5], shape: [4], increasing: true}
    absolute: 1e-12
    let: {at: "concat(x, corners, (corners[1:] + corners[:-1]) / 2)"}
    check: membership("trapmf", at, corners) == skfuzzy_membership("trapmf", at, corners)
  - id: gbellmf
    where: Table 9
    says: The bell equals scikit-fuzzy's.
    inputs: {x: *xs, a: &width {range: [0.2, 4]}, b: {range: [0.5, 5]}, c: &centre {range: [-5, 5]}}
    absolute: 1e-12
    check: membership("gbellmf", x, [a, b, c]) == skfuzzy_membership("gbellmf", x, [a, b, c])
  - id: gaussmf
    where: Table 9
    says: The Gaussian equals scikit-fuzzy's.
    inputs: {x: *xs, s: *width, c: *centre}
    absolute: 1e-12
    check: membership("gaussmf", x, [s, c]) == skfuzzy_membership("gaussmf", x, [s, c])
  - id: gauss2mf
    where: Table 9
    says: The two-sided Gaussian equals scikit-fuzzy's.
    inputs: {x: *xs, s1: *width, s2: *width, c: &centres {range: [-5, 5], shape: [2], increasing: true}}
    absolute: 1e-12
    let: {params: "[s1, c[0], s2, c[1]]"}
    check: membership("gauss2mf", x, params) == skfuzzy_membership("gauss2mf", x, params)
  - id: dsigmf
    where: Table 9
    says: The difference of sigmoids equals the size of scikit-fuzzy's, as in MATLAB.
    inputs: {x: *xs, a1: &slope {range: [0.2, 8]}, a2: *slope, c: *centres}
    absolute: 1e-12
    let: {params: "[a1, c[0], a2, c[1]]"}
    check: membership("dsigmf", x, params) == abs(skfuzzy_membership("dsigmf", x, params))
  - id: psigmf
    where: Table 9
    says: The product of sigmoids equals scikit-fuzzy's.
    inputs: {x: *xs, a1: *slope, a2: *slope, c: *centres}
    absolute: 1e-12
    let: {params: "[a1, c[0], -a2, c[1]]"}
    check: membership("psigmf", x, params) == skfuzzy_membership("psigmf", x, params)

  # The same shapes by their definitions, with no library as the yardstick.
  - id: trimf-definition
    where: Table 9
    says: The triangle is straight from 0 at a to 1 at b, and back to 0 at c.
    inputs: {x: *xs, p: {range: [-5, 5], shape: [3], increasing: true}}
    absolute: 1e-12
    let:
      at: concat(x, p, (p[1:] + p[:-1]) / 2)
      triangle: clip((at - p[0]) / (p[1] - p[0]), 0, 1) - clip((at - p[1]) / (p[2] - p[1]), 0, 1)
    check: membership("trimf", at, p) == triangle
  - id: trapmf-definition
    where: Table 9
    says: The trapezoid rises from a to b, stays at 1, and falls from c to d.
    inputs: {x: *xs, p: {range: [-5, 5], shape: [4], increasing: true}}
    absolute: 1e-12
    let:
      at: concat(x, p, (p[1:] + p[:-1]) / 2)
      trapezoid: clip((at - p[0]) / (p[1] - p[0]), 0, 1) - clip((at - p[2]) / (p[3] - p[2]), 0, 1)
    check: membership("trapmf", at, p) == trapezoid
  - id: gbellmf-definition
    where: Table 9
    says: The bell has half-width a, steepness b and centre c.
    inputs: {x: *xs, a: *width, b: {range: [0.5, 5]}, c: *centre}
    absolute: 1e-12
    let: {bell: 1 / (1 + abs((x - c) / a) ** (2 * b))}
    check: membership("gbellmf", x, [a, b, c]) == bell
  - id: gaussmf-definition
    where: Table 9
    says: The Gaussian has standard deviation sigma and height 1.
    inputs: {x: *xs, s: *width, c: *centre}
    absolute: 1e-12
    let: {gaussian: "layer1(x, c, s)"}
    check: membership("gaussmf", x, [s, c]) == gaussian
  - id: gauss2mf-definition
    where: Table 9
    says: The two-sided Gaussian is 1 between its centres, and a Gaussian beyond each.
    inputs: {x: *xs, s1: *width, s2: *width, c: *centres}
    absolute: 1e-12
    let:
      left: layer1((x < c[0]) * (x - c[0]), 0, s1)
      right: layer1((x > c[1]) * (x - c[1]), 0, s2)
    check: membership("gauss2mf", x, [s1, c[0], s2, c[1]]) == left * right
  - id: dsigmf-definition
    where: Table 9
    says: Where the first sigmoid is above the second, the membership is their difference.
    # Elsewhere, zero and the size of the difference are both in use.
    inputs: {x: *xs, a1: *slope, a2: *slope, c: *centres}
    absolute: 1e-12
    let:
      at: concat(x, c, mean(c))
      difference: sigmoid(a1 * (at - c[0])) - sigmoid(a2 * (at - c[1]))
      found: membership("dsigmf", at, [a1, c[0], a2, c[1]])
    check: found[difference > 0] == difference[difference > 0]
  - id: dsigmf-bounded
    where: Table 9
    says: The difference of sigmoids stays within 0 to 1, even where unequal slopes cross.
    inputs: {x: *xs, a1: *slope, a2: *slope, c: *centres}
    absolute: 1e-12
    check: 0 <= membership("dsigmf", x, [a1, c[0], a2, c[1]]) <= 1
  - id: psigmf-definition
    where: Table 9
    says: The product of sigmoids is a rising one times a falling one.
    inputs: {x: *xs, a1: *slope, a2: *slope, c: *centres}
    absolute: 1e-12
    let: {product: "sigmoid(a1 * (x - c[0])) * sigmoid(-a2 * (x - c[1]))"}
    check: membership("psigmf", x, [a1, c[0], -a2, c[1]]) == product

  - id: symmetric-error-of-any-sign
    where: Eq 9
    says: SMAPE divides by magnitudes, so it also holds for values below zero.
    inputs: {t: &signed {range: [-50, 50], shape: [N]}, f: *signed}
    when: abs(t) + abs(f) > 0
    check: smape(t, f) == symmetric_error(t, f)
