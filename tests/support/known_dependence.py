"""Generated views whose eps_CI is known, written apart from the studies' generators."""

import numpy as np


def leaky_mixture(rows, leak, seed=0, k=5, d1=50, d2=40):
    """X1, X2, the classes, and the true eps_CI^2."""
    rng = np.random.default_rng(seed)
    centres1, centres2 = rng.uniform(0, 10, (k, d1)), rng.uniform(0, 10, (k, d2))
    y = rng.integers(k, size=rows)
    X1 = centres1[y] + rng.standard_normal((rows, d1))
    X2 = (1 - leak) * (centres2[y] + rng.standard_normal((rows, d2))) + leak * X1[:, :d2]
    precision = np.linalg.inv(np.eye(d1) + np.cov(centres1.T, bias=True))
    return X1, X2, y, leak**2 * np.trace(precision[:d2, :d2])


def shared_latent(rows, seed=0):
    """Views that are independent given a fine class, but not given the label that it implies."""
    rng = np.random.default_rng(seed)
    fine = rng.integers(4, size=rows)
    X1, X2 = (2 * np.eye(4, d)[fine] + rng.standard_normal((rows, d)) for d in (8, 6))
    return X1, X2, fine // 2, fine
