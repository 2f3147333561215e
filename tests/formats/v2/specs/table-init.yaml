# Run this with `pretextlab run FILE`. What was read:
# table.csv: UTF-8, separated by commas, with a header.
# Input columns: 3 number, 1 category.
# Roles (`source.types` overrides them) - number: 'width', 'height', 'depth'; category: 'shade';
#   label: 'label'.
# 'label' has 3 classes: 'common', 'other', 'rare'.
# 104 training rows, 36 of them labelled, and 0 test rows.
name: table
seed: 0
source:
  kind: table
  path: "../data/table.csv"
  test_fraction: 0.0
methods:
  # The curves to beat. The constant guess is always scored too.
  columns: {encoder: {kind: columns}, head: {kind: logistic, balanced: true}}
  columns_svm: {encoder: {kind: columns}, head: {kind: svm, "C": 10, balanced: true}}
  columns_extra_trees:
    encoder: {kind: columns}
    head: {kind: forest, split: random, balanced: true}
  columns_forest: {encoder: {kind: columns}, head: {kind: forest, balanced: true}}
  whole:
    use: whole
    views: {kind: columns, part: second_half}
    head: {kind: ridge, balanced: true}
  # Learned without labels.
  psi:
    encoder:
      kind: side_by_side
      of:
        - kind: pretext
          views:
            kind: features
            x1: {kind: columns, numbers: quantile}
            x2: {kind: fourier, of: {kind: columns, numbers: quantile}}
          pairing: {given: neighbours, k: 10, steps: 12, stop: 0.02}
          learner: {kind: nearest, metric: euclidean}
        - kind: pretext
          views: {kind: features, x1: {kind: columns, numbers: quantile}}
          pairing: {given: neighbours, k: 10, steps: 12, stop: 0.02}
          learner: {kind: rbf, alphas: [0.01]}
    head: {kind: logistic, "C": 15, balanced: true}
  psi_combined:
    views:
      - {kind: columns, part: second_half}
      - {kind: columns, part: first_half}
      - {kind: columns, part: odd}
      - {kind: columns, part: even}
    learner: {kind: rbf}
    head: {kind: ridge, balanced: true}
evaluation:
  draws: 20  # Of each label budget. To choose those: budgets: [20, 100, all]
