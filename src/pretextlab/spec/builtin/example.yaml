# A benchmark on real sets that ship with scikit-learn. Needs no download.
# Each set gets the default baselines and learned methods for its kind of data.
name: example
sets:
  digits: {source: {kind: digits}}
  breast_cancer: {source: {kind: bundled, name: breast_cancer}}
  iris: {source: {kind: bundled, name: iris}}
  wine: {source: {kind: bundled, name: wine}}
methods:
  table:
    prototypes: {encoder: {kind: columns}, head: {kind: prototypes}}
evaluation: {metric: balanced_accuracy, budgets: [2, 10], per_class: true, draws: 5}
seeds: [0, 1, 2]
