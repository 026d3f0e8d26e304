# yaml-language-server: $schema=../../docs/spec.schema.json
format: 2
id: anfis-paper-life
title: Insulation-paper life by ANFIS
citation: >-
  Prasojo, Diwyacitta, Suwarno and Gumilang, "Transformer Paper Expected Life Estimation Using
  ANFIS Based on Oil Characteristics and Dissolved Gases", Energies 10(8), 2017.
doi: 10.3390/en10081135
include: [equations.yaml, tables.yaml, claims.yaml, experiments.yaml]
coverage: {equations: 15, tables: 13}

assumptions:
  paper_type:
    value: either
    why: >-
      Section 2.6 gives an Arrhenius constant for kraft and one for upgraded paper, but no table
      says which paper a unit has. The two lives are three times apart, so each unit is given the
      nearer: upgraded for unit 3, and kraft for the others.
    alternatives: [kraft, upgraded]

numbers:
  n: {printed: 108, where: Abstract, exact: true}
  n_train: {printed: 76, where: Abstract, exact: true}
  n_test: {printed: 32, where: Abstract, exact: true}
  n_small: {printed: 38, where: Section 2, exact: true}
  n_medium: {printed: 25, where: Section 2, exact: true}
  n_large: {printed: 45, where: Section 2, exact: true}
  n_assessed: {printed: 4, where: Abstract, exact: true}
  n_assessed_in_methods: {printed: 3, where: Section 2.7, exact: true}
  end_of_life_dp: {printed: 200, where: Section 2.1, exact: true}
  A_kraft: {printed: 2e8, where: Section 2.6, exact: true}
  A_upgraded: {printed: 0.67e8, where: Section 2.6, exact: true}
  hot_spot_rise: {printed: 68, where: Section 2.6, exact: true}
  standard_rise: {printed: 78, where: Section 2.6, exact: true}
  rise_correction: {printed: -10, where: Section 2.6, exact: true}
  alpha: {printed: 0.05, where: Section 3.1.1, exact: true}
  train_accuracy: {printed: 89.07%, where: Abstract}
  test_accuracy: {printed: 85.75%, where: Abstract}
