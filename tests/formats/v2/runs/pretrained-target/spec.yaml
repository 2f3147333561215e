format: 2
name: pretrained-target
seed: 0
note: null
source:
  kind: table
  path: ../../data/text.csv
  split: null
  group: null
  latent: null
  test_fraction: 0.25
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
  psi:
    use: psi
    views:
    - kind: sentence_halves
      column: null
      max_words: 50000
      min_count: 1
      hashing: null
      target:
        kind: sentence_encoder
        model: models/bert
        revision: null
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
    role: learned
evaluation:
  metric: null
  budgets:
  - 10
  per_class: false
  sampling: stratified
  draws: 2
  folds: 5
  target: null
  max_rows: 100000
diagnostics:
  enabled: false
  features: linear
  max_rows: 10000
export: null
label_comparison: null
