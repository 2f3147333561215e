# Run this with `pretextlab run FILE`. What was read:
# text.csv: UTF-8, separated by commas, with a header.
# Input columns: 1 text.
# Roles (`source.types` overrides them) - text: 'text'; label: 'label'.
# 'label' has 3 classes: 'common', 'other', 'rare'.
# 104 training rows, 36 of them labelled, and 0 test rows.
name: text
seed: 0
source:
  kind: table
  path: "../data/text.csv"
  test_fraction: 0.0
methods:
  # The curves to beat. The constant guess is always scored too.
  tfidf: {encoder: {kind: tfidf}, head: {kind: ridge, alpha: 1, balanced: true}}
  tfidf_svd:
    encoder: {kind: svd, of: {kind: tfidf}}
    head: {kind: ridge, alpha: 1, balanced: true}
  tfidf_svd_64:
    encoder: {kind: svd, of: {kind: tfidf}, components: 64}
    head: {kind: ridge, alpha: 1, balanced: true}
  whole: {use: whole, views: {kind: masked_words}, head: {kind: ridge, balanced: true}}
  # Learned without labels.
  psi: {encoder: {kind: neighbour_psi}, head: {kind: ridge, alpha: 1, balanced: true}}
evaluation:
  draws: 20  # Of each label budget. To choose those: budgets: [20, 100, all]
