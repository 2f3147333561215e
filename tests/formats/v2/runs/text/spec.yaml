format: 2
name: text
seed: 0
note: null
source:
  kind: table
  path: ../../data/letters.csv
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
  text:
  - text
  - reply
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
  sentence:
    use: psi
    views:
    - kind: sentence
      column: null
      max_words: 50000
      min_count: 1
      hashing: null
      target:
        kind: word_vectors
        dimensions: 4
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
  sentence_halves:
    use: psi
    views:
    - kind: sentence_halves
      column: null
      max_words: 50000
      min_count: 1
      hashing: null
      target:
        kind: word_vectors
        dimensions: 4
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
  masked_words:
    use: psi
    views:
    - kind: masked_words
      column: null
      max_words: 50000
      min_count: 1
      hashing: null
      target:
        kind: word_vectors
        dimensions: 4
      fraction: 0.3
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
  text_columns:
    use: psi
    views:
    - kind: text_columns
      column: null
      max_words: 50000
      min_count: 1
      hashing: null
      target:
        kind: word_vectors
        dimensions: 4
      predict: null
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
  hashed:
    use: psi
    views:
    - kind: sentence_halves
      column: null
      max_words: 50000
      min_count: 1
      hashing: 32
      target:
        kind: word_vectors
        dimensions: 4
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
      balanced: false
      alpha: null
    role: learned
  word_pairs:
    encoder:
      kind: tfidf
      columns: null
      prefix: 4
      word_pairs: true
      min_texts: 2
      max_terms: 40
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  neighbour_psi:
    encoder:
      kind: neighbour_psi
      of:
        kind: tfidf
        columns: null
        prefix: 4
        word_pairs: false
        min_texts: 2
        max_terms: 100000
      components: 3
      steps: 12
      rounds: 2
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  joint:
    encoder:
      kind: joint_embedding
      device: cpu
      precision: float32
      compile: false
      processes: null
      objective: vicreg
      of:
        kind: tfidf
        columns: null
        prefix: 4
        word_pairs: false
        min_texts: 2
        max_terms: 100000
      pairing:
        given: none
        pairs: 1000000
      backbone: auto
      model: null
      widths:
      - 4
      size: null
      projector:
      - 4
      - 4
      temperature: 0.2
      crop: 0.3
      flip: true
      color: 0.5
      corruption: 0.3
      word_dropout: 0.3
      epochs: 1
      batch_size: 32
      scale_batch: false
      learning_rate: 0.004
      weight_decay: 0.05
      monitor_labels: 0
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
