format: 2
name: text
seed: 0
note: null
source:
  kind: table
  path: ../../data/text.csv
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
  both_neighbours:
    encoder:
      kind: side_by_side
      of:
      - kind: svd
        of:
          kind: side_by_side
          of:
          - kind: pretext
            views:
              kind: features
              x1:
                kind: svd
                of:
                  kind: pretrained
                  model: models/bert
                  revision: null
                  prompt: null
                  size: null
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
                  kind: pretrained
                  model: models/bert
                  revision: null
                  prompt: null
                  size: null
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
      - kind: neighbour_psi
        of:
          kind: tfidf
          columns: null
          prefix: 4
          word_pairs: false
          min_texts: 2
          max_terms: 100000
        components: 256
        steps: 12
        rounds: 2
      weights:
      - 1.0
      - 0.7
    head:
      kind: logistic
      balanced: true
      C: 10.0
      max_iter: 100
  neighbours:
    encoder:
      kind: neighbour_psi
      of:
        kind: tfidf
        columns: null
        prefix: 4
        word_pairs: false
        min_texts: 2
        max_terms: 100000
      components: 256
      steps: 12
      rounds: 2
    head:
      kind: ridge
      balanced: true
      alpha: 1.0
  pretrained:
    encoder:
      kind: pretrained
      model: models/bert
      revision: null
      prompt: null
      size: null
    head:
      kind: logistic
      balanced: true
      C: 10.0
      max_iter: 100
  tfidf:
    encoder:
      kind: tfidf
      columns: null
      prefix: 4
      word_pairs: false
      min_texts: 2
      max_terms: 100000
    head:
      kind: ridge
      balanced: true
      alpha: 1.0
  tfidf_svd:
    encoder:
      kind: svd
      of:
        kind: tfidf
        columns: null
        prefix: 4
        word_pairs: false
        min_texts: 2
        max_terms: 100000
      components: 256
      centre: false
      whiten: 0.0
      normalise: true
    head:
      kind: ridge
      balanced: true
      alpha: 1.0
  tfidf_svd_64:
    encoder:
      kind: svd
      of:
        kind: tfidf
        columns: null
        prefix: 4
        word_pairs: false
        min_texts: 2
        max_terms: 100000
      components: 64
      centre: false
      whiten: 0.0
      normalise: true
    head:
      kind: ridge
      balanced: true
      alpha: 1.0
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
