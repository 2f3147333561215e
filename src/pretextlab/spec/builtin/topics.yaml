# The topic model of the paper's appendix E.1.
name: topics
seed: 0
study:
  kind: topics
  repeats: 30
