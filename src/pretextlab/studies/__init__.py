"""Studies of the theory on generated data, where the best predictor is known.

`run.run_study` runs either of them: `simulation` (two linear views; `two_views` and `sweeps`) or
`topics` (the halves of a document; `topic_model`). n1 counts the unlabelled rows that psi is
learned from, and n2 the labelled rows that a probe on it is fitted to.
"""
