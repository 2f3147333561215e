format: 1
name: arrays
seed: 0
note: null
source:
  path: arrays.npz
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
  kind: arrays
  label: y
  x1: x1
  x2: x2
views:
  kind: two_views
  swap: false
pairing:
  given: none
  pairs: 1000000
learner:
  kind: ridge
  alphas: null
  selection: holdout
  out_of_core: null
probe:
  kind: ridge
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
      alphas:
      - 1.0
      selection: holdout
      out_of_core: null
    probe:
      kind: ridge
    network: null
evaluation:
  budgets:
  - 10
  draws: 2
  target: null
  max_rows: 100000
diagnostics:
  enabled: false
  features: linear
  max_rows: 10000
export: null
label_comparison: null
