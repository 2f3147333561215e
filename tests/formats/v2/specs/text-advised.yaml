# From `pretextlab advise`. The pilot cannot tell whether a pretext helps. The best bet is
#   neighbours. With 18 labels its balanced accuracy was 98.3%, against 88.0% for the strongest
#   baseline, tfidf: a gain of +10.2 points (-17.0 to +37.5). With 28 labels the gain was +8.3
#   points (-22.7 to +39.4), over tfidf.
name: text
seed: 0
note: "psi was chosen by `advise` on the labels that this run cross-validates, so its scores are somewhat optimistic."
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
