format: 1
name: text
seed: 0
note: null
source:
  path: text.csv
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
  column: null
  max_words: 50000
  min_count: 1
  hashing: null
  target:
    kind: word_vectors
    dimensions: 4
  kind: sentence_halves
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
    - column: null
      max_words: 50000
      min_count: 1
      hashing: null
      target:
        kind: word_vectors
        dimensions: 4
      kind: sentence_halves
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
