# The paper's Figure 5. Both pretexts are built from the training labels.
name: sst
source: {kind: sst}
views: {kind: sentence}
pairing: {given: label, pairs: 1000000}
learner: {kind: ridge, alphas: [0.001, 0.1, 10, 1000]}
methods:
  raw: {use: x1}
  psi_exact: {}
  psi_latent: {pairing: {given: latent}}
evaluation:
  budgets: [10, 25, 50, 100, 250, 500, 1000, all]
