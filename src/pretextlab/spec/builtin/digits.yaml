# The top half of a digit predicts the bottom half. Needs no download.
name: digits
source: {kind: digits}
views: {kind: half, hide: bottom}
learner: {kind: rbf}
methods:
  raw: {use: x1}
  whole: {use: whole}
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
  psi_linear_ci: {learner: {kind: ridge}, pairing: {given: label}}
  psi_rbf_ci: {pairing: {given: label}}
export: psi_combined
evaluation:
  budgets: [20, 50, 100, 250, all]
