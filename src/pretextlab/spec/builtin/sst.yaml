# The paper's Figure 5. psi_exact and psi_latent are built from the training labels.
# psi_neighbours is not the paper's: it finds its pairs without any label.
name: sst
note: The baseline is the paper's, word counts. TF-IDF is a stronger one; see docs/results/paper.md.
source: {kind: sst}
views: {kind: sentence}
pairing: {given: label, pairs: 1000000}
learner: {kind: ridge, alphas: [0.001, 0.1, 10, 1000]}
methods:
  raw: {use: x1}
  psi_exact: {}
  psi_latent: {pairing: {given: latent}}
  psi_neighbours: {encoder: {kind: neighbour_psi, components: 128, rounds: 1}}
evaluation:
  budgets: [10, 25, 50, 100, 250, 500, 1000, all]
