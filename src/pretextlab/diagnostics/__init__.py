"""Estimates of the quantities in the bound of Lee et al. (2021), "the paper" in these modules.

X1 and X2 are the two views of a row, Y is its label, and Ybar is all that is conditioned on: the
label, a latent, or both. S(A, B) is a covariance, and S12.Y that of X1 and X2 once Ybar is
regressed out. `dependence` measures eps_CI and beta, and `bound` adds the other terms.
"""
