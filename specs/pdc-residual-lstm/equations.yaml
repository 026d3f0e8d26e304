equations:
  current_density:
    where: Eq 1
    says: Current density is conduction, plus vacuum displacement, plus the change in polarization.
    symbol: j(t)
    unit: A/m^2
    formula: sigma_0 * E + epsilon_0 * diff(E, t) + diff(P, t)
    inputs:
      sigma_0: &sigma {unit: S/m, range: [1e-15, 1e-9]}
      epsilon_0: &epsilon {unit: F/m, range: [8.8541878128e-12, 8.8541878128e-12]}
      E: &field {symbol: E(t), unit: V/m, varies: true}
      P: {symbol: P(t), unit: C/m^2, varies: true}
      t: &time {unit: s}
  polarization:
    where: Eq 2
    says: Polarization is an instant part, plus the field's history under the response function.
    symbol: P(t)
    unit: C/m^2
    formula: epsilon_0 * chi * E + epsilon_0 * integral(f(t - tau) * E(tau), tau, 0, t)
    inputs:
      epsilon_0: *epsilon
      chi: {unit: 1}
      E: *field
      f: &response {symbol: f(t), unit: 1/s, varies: true}
      t: *time
      tau: *time
  total_density:
    where: Eq 3
    says: Eq 2 put into Eq 1. The delta printed in its second term is read as a d.
    symbol: j(t)
    unit: A/m^2
    formula: >-
      sigma_0 * E + epsilon_0 * (1 + chi) * diff(E, t)
      + epsilon_0 * diff(integral(f(t - tau) * E(tau), tau, 0, t), t)
    inputs:
      {sigma_0: *sigma, epsilon_0: *epsilon, chi: {unit: 1}, E: *field, f: *response, t: *time,
       tau: *time}
    follows_from:
      formula: current_density(sigma_0, epsilon_0, E, polarization(epsilon_0, chi, E, f, t, tau), t)
  charging_current:
    where: Eq 4
    says: The current under a constant voltage, once the step itself has passed.
    symbol: i_\mathrm{pol}
    unit: A
    formula: C_0 * U_0 * (sigma_0 / epsilon_0 + f)
    inputs:
      C_0: &capacitance {unit: F, range: [1e-11, 1e-8]}
      U_0: &voltage {unit: V, range: [100, 2000]}
      sigma_0: *sigma
      epsilon_0: *epsilon
      f: {symbol: f(t), unit: 1/s, varies: true, range: [1e-7, 10]}
    # Between plates a gap apart, the field is U / gap and the area is C * gap / epsilon.
    follows_from:
      inputs: {gap: {unit: m}, chi: {}, t: *time, tau: *time}
      formula: C_0 * gap / epsilon_0 * total_density(sigma_0, epsilon_0, chi, U_0 / gap, f, t, tau)
    implemented_by: polarization_current(f, sigma_0, C_0, U_0)
    properties: [{increasing_in: sigma_0}, {scales_with: {inputs: [U_0]}}]

  # lstm_cell(x, h, c, then W and b of the gates f, i, c, o) gives the next (h, c). The property
  # `lstm-step` sets Eq 5-10 beside it together.
  input_gate:
    where: Eq 5
    says: The input gate.
    symbol: i_t
    formula: sigmoid(W_xi @ x + W_hi @ h + b_i)
    inputs: {x: &x {symbol: x_t}, h: &h {symbol: 'h_{t-1}'}, W_xi: {}, W_hi: {}, b_i: {}}
  forget_gate:
    where: Eq 6
    says: The forget gate.
    symbol: f_t
    formula: sigmoid(W_xf @ x + W_hf @ h + b_f)
    inputs: {x: *x, h: *h, W_xf: {}, W_hf: {}, b_f: {}}
  output_gate:
    where: Eq 7
    says: The output gate.
    symbol: o_t
    formula: sigmoid(W_xo @ x + W_ho @ h + b_o)
    inputs: {x: *x, h: *h, W_xo: {}, W_ho: {}, b_o: {}}
  candidate:
    where: Eq 8
    says: The candidate state.
    symbol: \tilde{c}_t
    formula: tanh(W_xc @ x + W_hc @ h + b_c)
    inputs: {x: *x, h: *h, W_xc: {}, W_hc: {}, b_c: {}}
  cell_state:
    where: Eq 9
    says: The cell state, element by element.
    symbol: c_t
    formula: f * c + i * g
    inputs: {f: {symbol: f_t}, c: {symbol: 'c_{t-1}'}, i: {symbol: i_t}, g: {symbol: '\tilde{c}_t'}}
  hidden_state:
    where: Eq 10
    says: The hidden state, element by element.
    symbol: h_t
    formula: o * tanh(c)
    inputs: {o: {symbol: o_t}, c: {symbol: c_t}}
  residual:
    where: Eq 11
    says: The skip connection adds a layer's input to its output.
    formula: h + x
    inputs: {h: {symbol: h_t}, x: *x}

  loss:
    where: Eq 12
    says: Mean squared error.
    symbol: \Psi
    unit: A^2
    formula: mean((actual - forecast) ** 2)
    inputs: &errors
      actual: {symbol: 'i_\mathrm{pol}', unit: A, range: [1e-12, 1e-6], shape: [N]}
      forecast: {symbol: 'i_\mathrm{pol}^\mathrm{for}', unit: A, range: [1e-12, 1e-6], shape: [N]}
    sizes: &points {N: [1, 2500]}
    implemented_by: mse
    properties: [{scales_with: {inputs: [actual, forecast], power: 2}}]
  absolute_error:
    where: Eq 13
    says: Mean absolute error.
    symbol: \mathrm{MAE}
    unit: A
    formula: mean(abs(actual - forecast))
    inputs: *errors
    sizes: *points
    implemented_by: mae
    properties: [{bounded: [0, "squared_error(actual, forecast)"]}]
  squared_error:
    where: Eq 14
    says: Root mean squared error.
    symbol: \mathrm{RMSE}
    unit: A
    formula: sqrt(mean((actual - forecast) ** 2))
    inputs: *errors
    sizes: *points
    implemented_by: rmse
    properties: [{bounded: ["sqrt(loss(actual, forecast))", "sqrt(loss(actual, forecast))"]}]

  dc_conductivity:
    where: Eq 15
    says: >-
      Conductivity from the steady part of the forecast current. The paper does not define E_0, and
      we read it as the test voltage of Eq 4. A field in its place would give S, not S/m.
    symbol: \sigma_r
    unit: S/m
    formula: epsilon_0 * i_dc / (C_0 * E_0)
    inputs:
      epsilon_0: *epsilon
      i_dc: {unit: A, range: [1e-12, 1e-5]}
      C_0: *capacitance
      E_0: *voltage
    implemented_by: conductivity(i_dc, C_0, E_0)
    properties:
      - inverse_of: {input: i_dc, formula: "charging_current(C_0, E_0, result, epsilon_0, 0)"}

properties:
  - id: lstm-step
    where: Eq 5-10
    says: One step of an LSTM cell gives the cell state of Eq 9 and the output of Eq 10.
    inputs:
      x: {range: [-2, 2], shape: [inputs]}
      h: {range: [-1, 1], shape: [units]}
      c: {range: [-2, 2], shape: [units]}
      U: {range: [-1, 1], shape: [4, units, inputs]}
      W: {range: [-1, 1], shape: [4, units, units]}
      b: {range: [-1, 1], shape: [4, units]}
    sizes: {units: [1, 3], inputs: [1, 2]}
    examples: 40
    absolute: 1e-12
    let:
      both: concat(W, U)
      found: lstm_cell(x, h, c, both[0], both[1], both[2], both[3], b[0], b[1], b[2], b[3])
      state: >-
        cell_state(forget_gate(x, h, U[0], W[0], b[0]), c, input_gate(x, h, U[1], W[1], b[1]),
        candidate(x, h, U[2], W[2], b[2]))
    check: >-
      found[1] == state and found[0] == hidden_state(output_gate(x, h, U[3], W[3], b[3]), state)
  - id: skip-connection
    where: Eq 11
    says: A residual block adds its input to the output of its LSTM, where both are equally wide.
    inputs:
      x: {range: [-2, 2], shape: [units]}
      W: {range: [-1, 1], shape: [4, units, 2 * units]}
      b: {range: [-1, 1], shape: [4, units]}
    sizes: {units: [1, 3]}
    examples: 25
    absolute: 1e-12
    let: {plain: "lstm_cell(x, 0 * x, 0 * x, W[0], W[1], W[2], W[3], b[0], b[1], b[2], b[3])[0]"}
    check: >-
      residual_lstm_cell(x, W[0], W[1], W[2], W[3], b[0], b[1], b[2], b[3]) == residual(plain, x)
