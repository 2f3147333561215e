evaluation:
  budgets:
  - 10
  draws: 2
methods:
  joint:
    encoder:
      batch_size: 32
      device: cpu
      epochs: 3
      kind: joint_embedding
      precision: float32
      projector:
      - 4
      - 4
      widths:
      - 4
name: joint
source:
  kind: images
  path: ../data/images.parquet
  size: 8
