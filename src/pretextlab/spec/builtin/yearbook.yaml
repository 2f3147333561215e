# Date a portrait from its rim (Lee et al. 2021, Figures 2 and 4), at the paper's scale.
name: yearbook
source: {kind: yearbook, size: 128}
views: {kind: center}
learner:
  {kind: context_encoder, size: reference, epochs: 500, adversarial: 0.001, processes: all,
   scale_batch: true}
methods:
  raw: {use: x1}
  center_pixels: {use: x2}
  untrained: {learner: {epochs: 0}}
  psi: {}
  psi_decoder: {learner: {output: decoder}}
  psi_linear: {learner: {kind: ridge}}
  psi_finetuned:
    head: {kind: finetune, learning_rates: [0.0003, 0.0001], draws: 3}
  resnet18:
    use: x1
    head: {kind: resnet18, learning_rates: [0.001, 0.003, 0.0003], draws: 3}
evaluation: {budgets: [50, 100, 250, 500, 1000, 2500, 5000, all], draws: 10}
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
