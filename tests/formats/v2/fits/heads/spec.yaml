format: 2
name: table
seed: 0
note: null
source:
  kind: table
  path: ../../data/table.csv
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
  columns:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: logistic
      balanced: true
      C: 1.0
      max_iter: 100
  by_ridge:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: ridge
      balanced: false
      alpha: null
  by_pcr:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: pcr
      balanced: false
      rank: null
  by_logistic:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: logistic
      balanced: false
      C: 1.0
      max_iter: 100
  by_svm:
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
  by_forest:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: forest
      balanced: false
      trees: 3
      split: best
      min_leaf: 1
  by_boosting:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: boosting
      balanced: false
      rounds: 3
      depth: 3
      learning_rate: 0.1
  by_neighbours:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: neighbours
      balanced: false
      k: null
      metric: euclidean
      weights: distance
  by_prototypes:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: prototypes
      metric: euclidean
  by_label_spreading:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: label_spreading
      balanced: false
      k: 7
      metric: euclidean
      alpha: 0.9
      steps: 30
      max_rows: 5000
  by_constant:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only: null
    head:
      kind: constant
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
