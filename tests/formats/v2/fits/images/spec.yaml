format: 2
name: images
seed: 0
note: null
source:
  kind: images
  path: ../../data/images.parquet
  image: null
  labels: null
  label: null
  second_label: null
  group: null
  split: null
  task: null
  size: 8
  resize: stretch
  color: rgb
  train_lists: []
  test_lists: []
  test_fraction: 0.0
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
                kind: patches
                entries: 8
                components: 24
                size: null
                mirror: null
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
                kind: patches
                entries: 8
                components: 24
                size: null
                mirror: null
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
  patches:
    encoder:
      kind: patches
      entries: 8
      components: 24
      size: null
      mirror: null
    head:
      kind: logistic
      balanced: true
      C: 10.0
      max_iter: 100
  pixels:
    encoder:
      kind: pixels
      size: 32
    head:
      kind: logistic
      balanced: true
      C: 1.0
      max_iter: 100
  pixels_svm:
    encoder:
      kind: pixels
      size: 32
    head:
      kind: svm
      balanced: true
      C: 10.0
      gamma: scale
  pixels_forest:
    encoder:
      kind: pixels
      size: 32
    head:
      kind: forest
      balanced: true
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
