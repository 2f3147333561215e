format: 2
name: pretrained-images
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
  size: 16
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
  frozen:
    encoder:
      kind: pretrained
      model: models/vit
      revision: null
      prompt: null
      size: null
    head:
      kind: ridge
      balanced: false
      alpha: null
    role: learned
  continued:
    encoder:
      kind: joint_embedding
      device: cpu
      precision: float32
      compile: false
      processes: null
      objective: simclr
      of: null
      pairing:
        given: none
        pairs: 1000000
      backbone: auto
      model: models/vit
      widths: null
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
