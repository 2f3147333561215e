# The experiment of yearbook.yaml, cut down to what a CPU does in minutes.
name: yearbook
note: >-
  This is the small scale for a CPU (grey 64 x 64 images, a small encoder, short training),
  not the paper's; `pretextlab run yearbook-paper` runs that.
source: {kind: yearbook, size: 64, color: grey}
views: {kind: center}
learner: {kind: context_encoder, size: small, epochs: 40}
methods:
  raw: {use: x1}
  center_pixels: {use: x2}
  untrained: {learner: {epochs: 0}}
  psi: {}
  psi_decoder: {learner: {output: decoder}}
  psi_linear: {learner: {kind: ridge}}
  psi_finetuned:
    head: {kind: finetune, epochs: 8, learning_rates: [0.001], budgets: [50, 250, 1000], draws: 2}
  resnet18:
    use: x1
    head: {kind: resnet18, epochs: 6, budgets: [250, 1000], draws: 2}
evaluation: {budgets: [25, 50, 100, 250, 500, 1000, all], draws: 10}
label_comparison: psi_linear
# The two statements of the paper's appendix J on its Figure 4.
claims:
  date_is_easier:
    says: A linear psi predicts the date better than gender
    method: psi_linear
    metric: mse
    <<: &figure_4
      beats_second_label: true
      made_for: {title: Yearbook}
      needs:
        source: {kind: yearbook, label: null, second_label: null}
        methods: {psi_linear: {use: psi, views: [{kind: center}], learner: {kind: ridge}}}
  date_explains_more:
    says: eps_CI is smaller given the date than given gender
    method: psi_linear
    metric: eps_ci_squared
    <<: *figure_4
