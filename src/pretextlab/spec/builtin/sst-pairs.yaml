# A sweep: how many pairs does SST's pretext need, and does the latent cost anything?
name: sst-pairs
spec: sst
set:
  methods: {psi_exact: null, psi_latent: null, psi_neighbours: null, psi: {}}
  claims: null
  claims.psi_beats_words:
    says: psi beats bag of words
    method: psi
    beats: raw
    metric: accuracy
    made_for: {title: Stanford Sentiment Treebank, test: 1821}
grid:
  pairing.given: [label, latent]
  pairing.pairs: [6920, 30000, 100000, 1000000]
seeds: [0, 1, 2]
score_on_test: all
