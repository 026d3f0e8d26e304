# yaml-language-server: $schema=../../docs/spec.schema.json
format: 2
id: pdc-residual-lstm
title: Polarization current by residual LSTM
citation: >-
  "Residual LSTM-based short duration forecasting of polarization current for effective
  assessment of transformers insulation", Scientific Reports.
doi: 10.1038/s41598-023-50641-z
include: [equations.yaml, tables.yaml, claims.yaml, experiments.yaml, reruns.yaml]
coverage: {equations: 15, tables: 3}

numbers:
  mean_residual: {printed: 1.1260e-11, where: Conclusion}
  residual_deviation: {printed: 2.3006e-11, where: Conclusion}
  residual_lstm_peak: {printed: 0.4e-8, where: Experimental results}
  lstm_density: {printed: 8e9, where: Experimental results}
  attention_density: {printed: 1.75e9, where: Experimental results}
  attention_upper_case1: {printed: 6.75e-9, where: Experimental results}
  attention_upper_case2: {printed: 6.2e-9, where: Experimental results}
  discussed_lstm_density: {printed: 8e9, where: Discussion}
  discussed_attention_low: {printed: 6.2e-9, where: Discussion}
  discussed_attention_high: {printed: 6.75e-9, where: Discussion}
  discussed_residual_lstm_peak: {printed: 0.4e-8, where: Discussion}
  networks_compared: {printed: 5, where: Experimental results, exact: true}
  case2_panels_in_caption: {printed: 4, where: Figure 5, exact: true}
  case2_panels_in_text: {printed: 5, where: Experimental results, exact: true}
