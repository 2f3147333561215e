format: 2
name: inpainting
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
    - kind: center
      size: 0.5
    pairing:
      given: none
      pairs: 1000000
    learner:
      kind: context_encoder
      device: auto
      precision: float32
      compile: false
      processes: null
      size: small
      bottleneck: 4
      output: bottleneck
      epochs: 1
      batch_size: 64
      scale_batch: false
      learning_rate: 0.002
      adversarial: 0.0
      augment: true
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
