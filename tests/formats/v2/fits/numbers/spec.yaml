format: 2
name: numbers
seed: 0
note: null
source:
  kind: table
  path: ../../data/numbers.csv
  split: null
  group: null
  latent: null
  test_fraction: 0.0
  task: null
  label_before: null
  keep_case: false
  missing:
  - NA
  - N/A
  - '#N/A'
  - NaN
  - 'null'
  - '?'
  text: null
  labels: null
  key: null
  test: null
  ignore: []
  mixed: false
  types: {}
  layout: null
  sheet: null
  separator: null
  header: null
  skip_lines: null
  encoding: null
  decimal: null
views: null
pairing:
  given: none
  pairs: 1000000
learner:
  kind: ridge
  alphas: null
  selection: holdout
  out_of_core: null
head:
  kind: ridge
  balanced: false
  alpha: null
methods:
  neighbours:
    encoder:
      kind: side_by_side
      of:
      - kind: pretext
        views:
          kind: features
          x1:
            kind: columns
            numbers: quantile
            max_categories: 200
            only: null
          x2:
            kind: fourier
            of:
              kind: columns
              numbers: quantile
              max_categories: 200
              only: null
            components: 256
            bandwidth: 0.7
        pairing:
          given: neighbours
          pairs: 1000000
          features: null
          metric: null
          k: 10
          steps: 12
          stop: 0.02
          normalise: false
          exact: null
          partition_rows: 25000
        learner:
          kind: nearest
          k: 10
          metric: euclidean
          max_rows: 50000
      - kind: pretext
        views:
          kind: features
          x1:
            kind: columns
            numbers: quantile
            max_categories: 200
            only: null
          x2: null
        pairing:
          given: neighbours
          pairs: 1000000
          features: null
          metric: null
          k: 10
          steps: 12
          stop: 0.02
          normalise: false
          exact: null
          partition_rows: 25000
        learner:
          kind: rbf
          bandwidth: 0.7
          alphas:
          - 0.01
          landmarks: 1000
          max_rows: null
      weights: null
    head:
      kind: ridge
      balanced: false
      alpha: null
  columns:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: ridge
      balanced: false
      alpha: null
  columns_svm:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: svm
      balanced: false
      C: 1.0
      gamma: scale
  columns_extra_trees:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: forest
      balanced: false
      trees: 5
      split: random
      min_leaf: 1
  columns_forest:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: forest
      balanced: false
      trees: 100
      split: best
      min_leaf: 1
evaluation:
  metric: null
  budgets: null
  per_class: false
  sampling: stratified
  draws: 20
  folds: 5
  target: null
  max_rows: 100000
diagnostics:
  enabled: true
  features: linear
  max_rows: 10000
export: null
label_comparison: null
