# The paper's Figures 1 and 3, and the jointly Gaussian model of its appendices B and D.1.
name: simulation
seed: 0
study:
  kind: simulation
  repeats: 100
# The paper's statements. Reading "as 1 / n" as a log-log slope of -1 ± 0.2 is this project's choice.
claims:
  psi_leads_at_every_n2:
    {says: psi beats X1 at every n2 (Figure 3), method: psi, beats: raw, every: true}
  psi_leads_at_every_n1:
    {says: psi beats X1 at every n1 (Figure 3), method: psi, beats: raw, sweep: n1, every: true}
  risk_follows_n2:
    {says: psi's risk falls as 1 / n2 (Figure 3), method: psi, slope: true, within: [-1.2, -0.8]}
  true_risk_follows_n2:
    says: The true psi's risk falls as 1 / n2 (B.3)
    method: psi_true
    model: gaussian
    slope: true
    within: [-1.2, -0.8]
  risk_falls_with_n1:
    {says: psi's risk falls with n1 (J), method: psi, sweep: n1, slope: true, within: [null, 0]}
  risk_grows_with_k:
    {says: psi's risk grows with k (J), method: psi, sweep: k, slope: true, within: [0, null]}
  risk_grows_with_eps_ci:
    says: psi's risk grows with eps_CI (J)
    method: psi
    sweep: leak
    at: [0, 0]
    than_at: [0.001, 1]
  pcr_helps:
    says: With few labels, PCR lowers psi's risk (D.5)
    method: psi_pcr
    beats: psi
    at: [null, 400]
