# The paper's Figures 1 and 3, and the jointly Gaussian model of its appendices B and D.1.
name: simulation
seed: 0
study:
  kind: simulation
  repeats: 100
