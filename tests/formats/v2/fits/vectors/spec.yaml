format: 2
name: vectors
seed: 0
note: null
source:
  kind: table
  path: ../../data/vectors.parquet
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
      kind: svd
      of:
        kind: side_by_side
        of:
        - kind: pretext
          views:
            kind: features
            x1:
              kind: svd
              of:
                kind: columns
                numbers: raw
                max_categories: 200
                only:
                - vector
              components: 256
              centre: true
              whiten: 0.0
              normalise: true
            x2: null
          pairing:
            given: neighbours
            pairs: 1000000
            features: null
            metric: null
            k: 10
            steps: 6
            stop: 0.1
            normalise: false
            exact: null
            partition_rows: 25000
          learner:
            kind: nearest
            k: 10
            metric: cosine
            max_rows: 50000
        - kind: pretext
          views:
            kind: features
            x1:
              kind: svd
              of:
                kind: columns
                numbers: raw
                max_categories: 200
                only:
                - vector
              components: 256
              centre: true
              whiten: 0.0
              normalise: true
            x2: null
          pairing:
            given: neighbours
            pairs: 1000000
            features: null
            metric: null
            k: 10
            steps: 6
            stop: 0.1
            normalise: false
            exact: null
            partition_rows: 25000
          learner:
            kind: ridge
            alphas:
            - 1.0
            selection: holdout
            out_of_core: null
        weights: null
      components: 256
      centre: true
      whiten: 0.0
      normalise: true
    head:
      kind: logistic
      balanced: true
      C: 10.0
      max_iter: 100
  vectors:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only:
      - vector
    head:
      kind: logistic
      balanced: true
      C: 1.0
      max_iter: 100
  vectors_svm:
    encoder:
      kind: columns
      numbers: standard
      max_categories: 200
      only:
      - vector
    head:
      kind: svm
      balanced: true
      C: 10.0
      gamma: scale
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
