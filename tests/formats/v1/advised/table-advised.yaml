# From `pretextlab advise`. No pretext is likely to help. The best was hide_group_3 with the rbf
#   learner. With 11 labels it gave 84.8% accuracy, against 81.1% accuracy for the whole input: a
#   gain of +3.7 points (-10.3 to +17.7). It did not clearly beat a constant guess, with 54.5%
#   accuracy. With only 22 labels, the pilot may miss a real gain.
name: table
seed: 0
source:
  kind: table
  path: "table.csv"
  label: label
views: {kind: columns}
learner: {kind: rbf}  # Ridge on Gaussian kernel features. Others: ridge (linear), ace, mlp.
methods:
  # The plain input, which is the curve to beat, and the part that a pretext is given.
  whole: {use: whole, views: {kind: columns, part: second_half}}
  raw: {use: x1, views: {kind: columns, hide: [c]}}
  # Learned without labels. Several views are put side by side.
  psi:
    views:
      - {kind: columns, hide: [c]}
evaluation:
  draws: 20  # Of each label budget. To choose those: budgets: [20, 100, all]
