format: 2
name: arrays
seed: 0
note: null
source:
  kind: arrays
  path: ../../data/arrays.npz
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
  x1: x1
  x2: x2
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
    - kind: two_views
      swap: false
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
  raw:
    use: x1
    views:
    - kind: two_views
      swap: false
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
    role: baseline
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
  enabled: true
  features: linear
  max_rows: 10000
export: null
label_comparison: null
