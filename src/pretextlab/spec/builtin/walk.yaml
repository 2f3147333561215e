# How long should the walk be? From the row itself to the paper's exact pairs. Needs no download.
# For your own data, write a spec that `extends: walk` with its own source and views.
name: walk
source: {kind: digits}
views: {kind: features, x1: {kind: pixels}}
pairing: {given: neighbours, k: 10, stop: 0}
learner: {kind: rbf, pooled: true}
methods:
  raw: {use: x1}
  steps_0: {pairing: {steps: 0}}
  steps_1: {pairing: {steps: 1}}
  steps_4: {pairing: {steps: 4}}
  steps_16: {pairing: {steps: 16}}
  steps_64: {pairing: {steps: 64}}
  steps_256: {pairing: {steps: 256}}
  exact: {pairing: {given: label}}
export: steps_4
evaluation:
  budgets: [2, 5, 20]
  per_class: true
