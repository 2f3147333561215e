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
# The statements of the paper's appendix J.
claims:
  exact_beats_words:
    <<: &on_sst {metric: accuracy, made_for: {title: Stanford Sentiment Treebank, test: 1821}}
    says: With exact CI, psi beats bag of words
    method: psi_exact
    beats: raw
    needs: &exact_and_words
      source: {kind: sst}
      methods:
        raw: &words {use: x1, views: [{kind: sentence}]}
        psi_exact: &exact {use: psi, views: [{kind: sentence}], pairing: {given: label}}
  latent_beats_words:
    <<: *on_sst
    says: With a latent, psi beats bag of words
    method: psi_latent
    beats: raw
    needs: &latent_and_words
      source: {kind: sst}
      methods:
        raw: *words
        psi_latent: &latent {use: psi, views: [{kind: sentence}], pairing: {given: latent}}
  exact_gains_most_with_few:
    <<: [*on_sst, &with_few {beats: raw, at: [null, 100], than_at: [101, null]}]
    says: With exact CI, psi's lead is larger with few labels
    method: psi_exact
    needs: *exact_and_words
  latent_gains_most_with_few:
    <<: [*on_sst, *with_few]
    says: With a latent, psi's lead is larger with few labels
    method: psi_latent
    needs: *latent_and_words
  exact_beats_latent:
    <<: *on_sst
    says: Exact CI beats CI given a latent
    method: psi_exact
    beats: psi_latent
    needs:
      source: {kind: sst}
      methods: {psi_exact: *exact, psi_latent: *latent}
