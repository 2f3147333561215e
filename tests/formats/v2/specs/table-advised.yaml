# From `pretextlab advise`. The pilot cannot tell whether a pretext helps. The best bet is
#   hide_group_3 with the ridge learner. With 18 labels its balanced accuracy was 87.5%, against
#   86.2% for the strongest baseline, columns: a gain of +1.3 points (-25.2 to +27.8). With 28
#   labels the gain was -1.6 points (-18.1 to +14.9), over columns.
name: table
seed: 0
note: "psi was chosen by `advise` on the labels that this run cross-validates, so its scores are somewhat optimistic."
source:
  kind: table
  path: "../data/table.csv"
  test_fraction: 0.0
learner: {kind: ridge}
methods:
  # The curves to beat. The constant guess is always scored too.
  columns: {encoder: {kind: columns}, head: {kind: logistic, balanced: true}}
  columns_svm: {encoder: {kind: columns}, head: {kind: svm, "C": 10, balanced: true}}
  columns_extra_trees:
    encoder: {kind: columns}
    head: {kind: forest, split: random, balanced: true}
  columns_forest: {encoder: {kind: columns}, head: {kind: forest, balanced: true}}
  whole:
    use: whole
    views: {kind: columns, part: second_half}
    head: {kind: ridge, balanced: true}
  # Learned without labels.
  psi: {views: [{kind: columns, hide: [depth]}], head: {kind: ridge, balanced: true}}
evaluation:
  draws: 20  # Of each label budget. To choose those: budgets: [20, 100, all]
