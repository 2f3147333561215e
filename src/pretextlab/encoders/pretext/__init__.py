"""The paper's encoder: views, then pairs, then a learner."""
