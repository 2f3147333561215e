# The top half of a digit predicts the bottom half. Needs no download.
# In psi_neighbours, a whole digit predicts a similar one, found without labels.
name: digits
source: {kind: digits}
views: {kind: half, hide: bottom}
learner: {kind: rbf, pooled: true}
methods:
  raw: {use: x1}
  whole: {use: whole}
  pixels_svm: {encoder: {kind: pixels}, head: {kind: svm, C: 10}}
  psi_linear: {learner: {kind: ridge}}
  psi_rbf: {}
  psi_combined:
    views:
      - {kind: half, hide: bottom}
      - {kind: half, hide: top}
      - {kind: half, hide: left}
      - {kind: half, hide: right}
      - {kind: stripes, hide: odd_rows}
      - {kind: stripes, hide: even_rows}
  psi_neighbours:
    views: {kind: features, x1: {kind: pixels}}
    pairing: {given: neighbours, k: 10, steps: 12, stop: 0.02}
  psi_linear_ci: {learner: {kind: ridge}, pairing: {given: label}}
  psi_rbf_ci: {pairing: {given: label}}
export: psi_combined
evaluation:
  budgets: [20, 50, 100, 250, all]
