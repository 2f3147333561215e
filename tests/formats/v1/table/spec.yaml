format: 1
name: table
seed: 0
note: null
source:
  path: table.csv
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
  kind: table
  label: label
  text: null
  labels: null
  key: null
  test: null
  ignore: []
  types: {}
  separator: null
  header: null
  skip_lines: null
  encoding: null
  decimal: null
views:
  kind: columns
  hide: null
  part: second_half
  max_categories: 50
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
  psi_rbf:
    use: psi
    views:
    - kind: columns
      hide: null
      part: second_half
      max_categories: 50
    pairing:
      given: none
      pairs: 1000000
    learner:
      kind: rbf
      landmarks: 10
      bandwidth: 0.7
      alphas:
      - 0.0001
      - 0.001
      - 0.01
      - 0.1
      - 1.0
      - 10.0
      - 100.0
      - 1000.0
      max_rows: 20000
    probe:
      kind: ridge
    network: null
  psi_ace:
    use: psi
    views:
    - kind: columns
      hide: null
      part: second_half
      max_categories: 50
    pairing:
      given: none
      pairs: 1000000
    learner:
      kind: ace
      features: rbf
      rank: 2
      directions: 10
      bandwidth: 1.0
      shrinkage: 0.001
      max_rows: 20000
    probe:
      kind: ridge
    network: null
  psi_mlp:
    use: psi
    views:
    - kind: columns
      hide: null
      part: second_half
      max_categories: 50
    pairing:
      given: none
      pairs: 1000000
    learner:
      device: auto
      precision: float32
      compile: false
      processes: null
      kind: mlp
      hidden:
      - 4
      output: decoder
      epochs: 2
      batch_size: 128
      learning_rate: 0.003
      weight_decay: 0.1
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
