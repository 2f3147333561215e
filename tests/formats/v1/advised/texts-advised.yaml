# From `pretextlab advise`. No pretext is likely to help. The best was sentence_halves with the
#   ridge learner. With 11 labels it gave 81.4% accuracy, against 87.9% accuracy for the whole
#   input: a gain of -6.5 points (-22.2 to +9.1). It did not clearly beat a constant guess, with
#   54.5% accuracy. With only 22 labels, the pilot may miss a real gain.
name: texts
seed: 0
source:
  kind: table
  path: "texts.csv"
  label: label
  text: text
views: {kind: sentence_halves}
learner: {kind: ridge}  # A linear psi. Others: rbf, ace, mlp.
methods:
  # The plain input, which is the curve to beat, and the part that a pretext is given.
  whole: {use: whole, views: {kind: masked_words}}
  raw: {use: x1}
  # Learned without labels. Several views are put side by side.
  psi:
    views:
      - {kind: sentence_halves}
evaluation:
  draws: 20  # Of each label budget. To choose those: budgets: [20, 100, all]
