# Run this with `pretextlab run FILE`. What was read:
# 'label' has 3 classes: 'common', 'other', 'rare'.
# 68 images have no label, and serve the pretext only.
name: images
seed: 0
source:
  kind: images
  path: "../data/images.parquet"
  size: 32
  test_fraction: 0.0
methods:
  # The curves to beat. The constant guess is always scored too.
  pixels: {encoder: {kind: pixels, size: 32}, head: {kind: logistic, balanced: true}}
  pixels_svm: {encoder: {kind: pixels, size: 32}, head: {kind: svm, "C": 10, balanced: true}}
  pixels_forest: {encoder: {kind: pixels, size: 32}, head: {kind: forest, balanced: true}}
  whole: {use: whole, views: {kind: half, hide: bottom}, head: {kind: ridge, balanced: true}}
  # Learned without labels.
  psi:
    encoder:
      kind: svd
      of:
        kind: side_by_side
        of:
          - kind: pretext
            views: {kind: features, x1: {kind: svd, of: {kind: patches}, centre: true}}
            pairing: {given: neighbours, k: 10}
            learner: {kind: nearest}
          - kind: pretext
            views: {kind: features, x1: {kind: svd, of: {kind: patches}, centre: true}}
            pairing: {given: neighbours, k: 10}
            learner: {kind: ridge, alphas: [1]}
      centre: true
    head: {kind: logistic, "C": 10, balanced: true}
evaluation:
  draws: 20  # Of each label budget. To choose those: budgets: [20, 100, all]
