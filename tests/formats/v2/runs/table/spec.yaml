format: 2
name: table
seed: 0
note: null
source:
  kind: table
  path: ../../data/table.csv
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
  ridge:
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
      kind: ridge
      alphas: null
      selection: holdout
      out_of_core: null
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  rbf:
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
      landmarks: 8
      max_rows: null
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  kernel_ridge:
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
      kind: kernel_ridge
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
      max_rows: 20
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  nearest:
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
      kind: nearest
      k: 10
      metric: cosine
      max_rows: 50000
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  ace:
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
      directions: 8
      bandwidth: 1.0
      shrinkage: 0.001
      max_rows: 20000
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  mlp:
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
      kind: mlp
      device: auto
      precision: float32
      compile: false
      processes: null
      hidden:
      - 4
      output: decoder
      epochs: 1
      batch_size: 128
      learning_rate: 0.003
      weight_decay: 0.1
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  cca:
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
      features: linear
      rank: 32
      directions: 1000
      bandwidth: 1.0
      shrinkage: 0.001
      max_rows: 20000
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  walk:
    use: psi
    views:
    - kind: features
      x1:
        kind: columns
        numbers: standard
        max_categories: 200
        only: null
      x2: null
    pairing:
      given: neighbours
      pairs: 500
      features: null
      metric: null
      k: 15
      steps: 6
      stop: 0.1
      normalise: false
      exact: null
      partition_rows: 25000
    learner:
      kind: nearest
      k: 10
      metric: euclidean
      max_rows: 50000
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  within_label:
    use: psi
    views:
    - kind: columns
      hide: null
      part: second_half
      max_categories: 50
    pairing:
      given: label
      pairs: 500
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
  view:
    encoder:
      kind: view
      views:
        kind: columns
        hide: null
        part: second_half
        max_categories: 50
      use: whole
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  ranks:
    encoder:
      kind: columns
      numbers: quantile
      max_categories: 200
      only: null
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  fourier:
    encoder:
      kind: fourier
      of:
        kind: columns
        numbers: standard
        max_categories: 200
        only: null
      components: 4
      bandwidth: 0.7
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  svd:
    encoder:
      kind: svd
      of:
        kind: columns
        numbers: standard
        max_categories: 200
        only: null
      components: 2
      centre: true
      whiten: 0.5
      normalise: true
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  both:
    encoder:
      kind: side_by_side
      of:
      - kind: columns
        numbers: standard
        max_categories: 200
        only: null
      - kind: svd
        of:
          kind: columns
          numbers: standard
          max_categories: 200
          only: null
        components: 2
        centre: false
        whiten: 0.0
        normalise: true
      weights: null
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
      objective: simclr
      of:
        kind: columns
        numbers: standard
        max_categories: 200
        only: null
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
