equations:
  reconstruction:
    where: Eq 1
    says: The signal is the sum of its modes and a residue.
    symbol: x(t)
    formula: sum(imfs, 0) + residue
    inputs:
      imfs: {symbol: '\mathrm{IMF}_i'}
      residue: {symbol: R_n}

  gate:
    where: Eq 2
    says: A gate is a dense layer with a sigmoid.
    symbol: g(x)
    formula: sigmoid(W @ x + b)
    inputs:
      x: {range: [-2, 2], shape: [inputs]}
      W: {range: [-1, 1], shape: [units, inputs]}
      b: {range: [-1, 1], shape: [units]}
    sizes: &small {units: [1, 3], inputs: [1, 2]}
    examples: 40
    implemented_by: dense_gate
    properties: [{bounded: [0, 1]}]

  # lstm_cell(x, h, c, then W and b of the gates f, i, c, o) gives the next (h, c). A gate does not
  # show by itself, so the others are held: a bias of 40 opens one fully, and 0 gives a half.
  forget_gate:
    where: Eq 3
    says: The forget gate.
    symbol: f_t
    formula: sigmoid(W @ concat(h, x) + b)
    inputs:
      x: &x {symbol: x_t, range: [-2, 2], shape: [inputs]}
      h: &h {symbol: 'h_{t-1}', range: [-1, 1], shape: [units]}
      W: {symbol: W_f, range: [-1, 1], shape: [units, units + inputs]}
      b: {symbol: b_f, range: [-1, 1], shape: [units]}
    sizes: *small
    examples: 40
    implemented_by: lstm_cell(x, h, 1 + 0 * h, W, 0 * W, 0 * W, 0 * W, b, 0 * b, 0 * b, 0 * b)[1]
  input_gate:
    where: Eq 4
    says: The input gate.
    symbol: i_t
    formula: sigmoid(W @ concat(h, x) + b)
    inputs:
      x: *x
      h: *h
      W: {symbol: W_i, range: [-1, 1], shape: [units, units + inputs]}
      b: {symbol: b_i, range: [-1, 1], shape: [units]}
    sizes: *small
    examples: 40
    implemented_by: lstm_cell(x, h, 0 * h, 0 * W, W, 0 * W, 0 * W, 0 * b, b, 40 + 0 * b, 0 * b)[1]
  candidate:
    where: Eq 5
    says: The candidate state.
    symbol: c'_t
    formula: tanh(W @ concat(h, x) + b)
    inputs:
      x: *x
      h: *h
      W: {symbol: W_c, range: [-1, 1], shape: [units, units + inputs]}
      b: {symbol: b_c, range: [-1, 1], shape: [units]}
    sizes: *small
    examples: 40
    absolute: 1e-12
    implemented_by: lstm_cell(x, h, 0 * h, 0 * W, 0 * W, W, 0 * W, 0 * b, 40 + 0 * b, b, 0 * b)[1]
  cell_state:
    where: Eq 6
    says: The cell keeps part of its state and takes in part of the candidate.
    symbol: c_t
    formula: f * c + i * g
    inputs:
      f: {symbol: f_t}
      c: {symbol: 'c_{t-1}'}
      i: {symbol: i_t}
      g: {symbol: c'_t}
  output_gate:
    where: Eq 7
    says: The output gate.
    symbol: o_t
    formula: sigmoid(W @ concat(h, x) + b)
    inputs:
      x: *x
      h: *h
      W: {symbol: W_o, range: [-1, 1], shape: [units, units + inputs]}
      b: {symbol: b_o, range: [-1, 1], shape: [units]}
    sizes: *small
    examples: 40
    implemented_by: lstm_cell(x, h, 80 + 0 * h, 0 * W, 0 * W, 0 * W, W, 0 * b, 0 * b, 0 * b, b)[0]
  hidden_state:
    where: Eq 8
    says: The output gate lets out part of the squashed cell state.
    symbol: h_t
    formula: o * tanh(c)
    inputs: {o: {symbol: o_t}, c: {symbol: c_t}}
  gate_roles:
    where: LSTM section
    says: The next cell state and output, by the roles that the prose before Eq 2 gives the gates.
    symbol: '[c_t, h_t]'
    formula: "[i * c + o * g, f * tanh(i * c + o * g)]"
    meant: "[f * c + i * g, o * tanh(f * c + i * g)]"
    note: >-
      The prose before Eq 2 has the input gate keep the state, the output gate let new values in, and the
      forget gate pass the state out. Eq 6 and 8, and the later prose, have the usual roles.
    inputs:
      f: {symbol: f_t}
      i: {symbol: i_t}
      o: {symbol: o_t}
      c: {symbol: 'c_{t-1}'}
      g: {symbol: c'_t}
    must:
      - gate_roles(0, 1, 1, 2, 1) == [cell_state(0, 2, 1, 1), hidden_state(1, cell_state(0, 2, 1, 1))]
  readout:
    where: Eq 9
    says: The forecast is linear in the hidden state.
    symbol: y_t
    formula: W @ h
    inputs:
      h: {symbol: h_t, range: [-1, 1], shape: [units]}
      W: {symbol: W_y, range: [-1, 1], shape: [inputs, units]}
    sizes: *small
    examples: 40
    absolute: 1e-12
    implemented_by: dense_readout

  two_way_states:
    where: Eq 10
    says: The forward and backward states, with one row per time step and H = tanh.
    symbol: '[h_{f,t}, h_{b,t}]'
    formula: >-
      [tanh(x @ transpose(W_xf) + shift(h_f, -1) @ transpose(W_ff) + b_f),
      tanh(x @ transpose(W_xb) + shift(h_b, -1) @ transpose(W_bb) + b_b)]
    meant: >-
      [tanh(x @ transpose(W_xf) + shift(h_f, -1) @ transpose(W_ff) + b_f),
      tanh(x @ transpose(W_xb) + shift(h_b, 1) @ transpose(W_bb) + b_b)]
    note: >-
      The backward state is printed as following step t-1, which makes it a second forward pass.
      A backward pass follows step t+1.
    inputs:
      x: {symbol: x_t}
      h_f: {}
      h_b: {}
      W_xf: {}
      W_ff: {}
      b_f: {}
      W_xb: {}
      W_bb: {}
      b_b: {}
    # With no input weights and two steps, a backward pass starts at the second step.
    must:
      - >-
        two_way_states([[0], [0]], [[0], [0]], [[0], [tanh(1)]], [[0]], [[0]], [0], [[0]], [[1]], [1])[1]
        == [[tanh(tanh(1) + 1)], [tanh(1)]]
  two_way_output:
    where: Eq 11
    says: The output, in which both weights multiply a state h_t that the text does not define.
    symbol: p(y \mid X)
    formula: sigmoid(W_fz @ h + W_bz @ h + b_z)
    inputs: {h: {symbol: h_t}, W_fz: {}, W_bz: {}, b_z: {}}

  squared_error:
    where: Eq 12
    says: Root mean squared error. The text calls the observed values O, and the equations Q.
    symbol: \mathrm{RMSE}
    formula: sqrt(mean((P - Q) ** 2))
    inputs: &errors
      Q: {symbol: Q_i, range: [-10, 50], shape: [n]}
      P: {symbol: P_i, range: [-10, 50], shape: [n]}
    sizes: &points {n: [1, 2500]}
    implemented_by: rmse
    properties: [{bounded: ["absolute_error(Q, P)", null]}, {symmetric_in: [Q, P]}]
  absolute_error:
    where: Eq 13
    says: Mean absolute error.
    symbol: \mathrm{MAE}
    formula: mean(abs(P - Q))
    inputs: *errors
    sizes: *points
    implemented_by: mae
    properties: [{scales_with: {inputs: [Q, P]}}]
  percentage_error:
    where: Eq 14
    says: Mean absolute percentage error, as a fraction. It needs temperatures above zero.
    symbol: \mathrm{MAPE}
    formula: mean(abs(P - Q) / Q)
    inputs:
      Q: {symbol: Q_i, range: [0.5, 50], shape: [n]}
      P: {symbol: P_i, range: [-10, 50], shape: [n]}
    sizes: *points
    implemented_by: mape(Q, P) / 100
    properties: [{scales_with: {inputs: [Q, P], power: 0}}]

properties:
  - id: modes-sum-to-signal
    where: Eq 1
    says: The modes and the residue add up to the signal.
    inputs: &signal {x: {signal: true}}
    let: &modes {parts: emd(x), imfs: "parts[0]", residue: "parts[1]"}
    check: reconstruction(imfs, residue) == x
  - id: extrema-match-crossings
    where: Empirical mode decomposition
    says: In each mode, the numbers of extrema and zero crossings differ by at most one.
    inputs: *signal
    let: *modes
    check: abs(count_extrema(imfs) - count_zero_crossings(imfs)) <= 1
  - id: envelope-mean-vanishes
    where: Empirical mode decomposition
    says: In each mode, the mean of the two envelopes is small against the mode.
    inputs: *signal
    let: *modes
    check: envelope_mean_error(imfs) <= envelope_tolerance
  - id: residue-does-not-oscillate
    where: Empirical mode decomposition
    says: The residue turns too seldom for an envelope.
    inputs: *signal
    let: *modes
    check: count_turns(residue, 1e-9 * max(abs(x))) <= residue_turns
  - id: trend-is-all-residue
    where: Empirical mode decomposition
    says: A constant or a ramp has nothing to sift, and is its own residue.
    inputs: {level: {range: [-50, 50]}, slope: {range: [-1, 1]}, n: {range: [3, 50], whole: true}}
    examples: 30
    let: {x: level + slope * steps(n), residue: "emd(x)[1]"}
    check: residue == x
  - id: scale-carries-through
    where: Eq 1
    says: A signal in other units has the same modes in those units.
    # Powers of two scale without rounding, which could otherwise tip a stopping rule.
    inputs: {x: {signal: true}, bits: {range: [-40, 30], whole: true}}
    examples: 50
    check: emd(2 ** bits * x)[0] / 2 ** bits == emd(x)[0]
    relative: 1e-6
  - id: sign-carries-through
    where: Eq 1
    says: The negative of a signal has the negatives of its modes.
    inputs: *signal
    examples: 50
    check: -emd(-x)[0] == emd(x)[0]
    relative: 1e-6
  - id: offset-goes-to-residue
    where: Eq 1
    says: A constant added to two tones leaves the faster mode as it was.
    inputs:
      period: &period {range: [8, 20]}
      ratio: &ratio {range: [5, 9]}
      offset: {range: [-300, 300]}
    examples: 30
    let:
      t: steps(800)
      x: sin(2 * pi * t / period) + sin(2 * pi * t / period / ratio)
      imfs: emd(x)[0]
      shifted: emd(x + offset)[0]
    check: count(imfs) >= 1 and count(shifted) >= 1 and shifted[0] == imfs[0]
    relative: 0.02
  - id: tones-are-recovered
    where: Empirical mode decomposition
    says: Away from the ends, the first mode of two well-separated tones is the faster one.
    inputs: {period: *period, ratio: *ratio, size: {range: [0.5, 2]}, phase: {range: [0, 6]}}
    examples: 30
    let:
      t: steps(800)
      fast: sin(2 * pi * t / period + phase)
      imfs: emd(fast + size * sin(2 * pi * t / period / ratio))[0]
    check: count(imfs) >= 1 and squared_error(fast[100:700], imfs[0, 100:700]) <= 0.05

  - id: lstm-step
    where: Eq 3-8
    says: One step of an LSTM cell gives the cell state of Eq 6 and the output of Eq 8.
    inputs:
      x: *x
      h: *h
      c: {range: [-2, 2], shape: [units]}
      W: {range: [-1, 1], shape: [4, units, units + inputs]}
      b: {range: [-1, 1], shape: [4, units]}
    sizes: *small
    examples: 40
    absolute: 1e-12
    let:
      found: lstm_cell(x, h, c, W[0], W[1], W[2], W[3], b[0], b[1], b[2], b[3])
      state: >-
        cell_state(forget_gate(x, h, W[0], b[0]), c, input_gate(x, h, W[1], b[1]),
        candidate(x, h, W[2], b[2]))
    check: found[1] == state and found[0] == hidden_state(output_gate(x, h, W[3], b[3]), state)
  - id: bidirectional-states
    where: Eq 10
    says: The states of a bidirectional layer satisfy Eq 10 as meant.
    inputs:
      x: &sequence {range: [-2, 2], shape: [steps, inputs]}
      U: &input_weights {range: [-1, 1], shape: [2, units, inputs]}
      W: &state_weights {range: [-1, 1], shape: [2, units, units]}
      b: &biases {range: [-1, 1], shape: [2, units]}
    sizes: &short {steps: [2, 3], units: [1, 2], inputs: [1, 2]}
    examples: 25
    absolute: 1e-12
    let: &states {h: "bidirectional_states(x, U[0], W[0], b[0], U[1], W[1], b[1])"}
    check: "[h[0], h[1]] == two_way_states(x, h[0], h[1], U[0], W[0], b[0], U[1], W[1], b[1])"
  - id: bidirectional-output
    where: Eq 11
    says: Each weight of our output reads the state of its direction that has seen the whole window.
    inputs:
      x: *sequence
      U: *input_weights
      W: *state_weights
      b: *biases
      V: {range: [-1, 1], shape: [2, 1, units]}
      z: {range: [-1, 1], shape: [1]}
    sizes: *short
    examples: 25
    let: *states
    check: >-
      bidirectional_output(x, U[0], W[0], b[0], U[1], W[1], b[1], V[0], V[1], z)
      == sigmoid(V[0] @ h[0][-1] + V[1] @ h[1][0] + z)
