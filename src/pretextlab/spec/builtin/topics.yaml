# The topic model of the paper's appendix E.1.
name: topics
seed: 0
study:
  kind: topics
  repeats: 30
# The paper's statements. No interval can show an exact value: the margins are this project's choice.
claims:
  halves_are_independent:
    says: Given the topic mixture, eps_CI is 0 (E.1)
    method: psi
    metric: eps_ci_squared
    within: [-0.0002, 0.0002]
    needs: &topics {study: {kind: topics}}
  beta_is_bounded:
    says: On average, 1 / beta is below its bound (E.1)
    method: inverse_beta
    beats: inverse_beta_bound
    sweep: k
  true_risk_follows_n2:
    says: The true psi's risk falls as 1 / n2 (B.3)
    method: psi_true
    slope: true
    within: [-1.2, -0.8]
    needs: *topics
