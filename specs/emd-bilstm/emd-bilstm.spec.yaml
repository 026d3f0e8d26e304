# yaml-language-server: $schema=../../docs/spec.schema.json
format: 2
id: emd-bilstm
title: Oil temperature by EMD-BiLSTM
citation: >-
  "Power transformer oil temperature prediction based on empirical mode
  decomposition-bidirectional long short-term memory".
doi: 10.1177/17483026231176196
include: [equations.yaml, tables.yaml, claims.yaml, experiments.yaml]
coverage: {equations: 14, tables: 4}

assumptions:
  envelope_tolerance:
    value: 0.1
    why: >-
      The envelope mean of an IMF is said to be zero, which no sifting reaches. A tenth of the
      mode's size rejects a mode that was not sifted. Rules that do not test the mean can exceed it.
  residue_turns:
    value: 3
    why: >-
      The residue is said to be monotonic, but sifting needs two maxima and two minima, so the
      usual algorithm can leave three turns.

numbers:
  samples: {printed: "17,421", where: Decomposition data using EMD, exact: true}
  minutes_per_sample: {printed: 1, where: Data set, exact: true}
  hours_per_sample: {printed: 1, where: Data set, exact: true}
  years_of_data: {printed: 2, where: Data set}
  fields: {printed: 8, where: Data set, exact: true}

datasets:
  etth1: {description: "ETTh1, as published by Zhou et al. (2021)"}
  ettm1: {description: "ETTm1, as published by Zhou et al. (2021)"}
