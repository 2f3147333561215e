format: 1
name: images
seed: 0
note: null
source:
  path: images
  labels: null
  label: null
  second_label: null
  group: null
  task: null
  size: 8
  resize: stretch
  color: grey
  train_lists: []
  test_lists: []
  test_fraction: 0.2
  max_pixels: 50000000
  missing:
  - NA
  - N/A
  - '#N/A'
  - NaN
  - 'null'
  - '?'
  keep_case: false
  separator: null
  skip_lines: null
  encoding: null
  decimal: null
  kind: images
views:
  kind: half
  hide: bottom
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
    - kind: half
      hide: top
    - kind: stripes
      hide: odd_rows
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
