"""The classes' shares among all rows, where the labelled rows are no random sample of them."""

import numpy as np

from pretextlab.arrays import Array

# A sample whose mean probabilities are this many squared standard errors off is not a random one.
MAX_RANDOM_DEVIATION = 6.0
# The unlabelled rows count at most this many times as much as the labels. They are read through a
# model that those same labels made, so more of them would only repeat its errors.
MAX_UNLABELLED_WEIGHT = 6.0
MAX_STEPS = 200


def base_rates(label_shares: Array, held_out: Array, unlabelled: Array) -> Array:
    """Estimate each class's share of all rows (classes,), from predicted probabilities.

    While the labelled and the unlabelled rows look alike, the labels' shares are returned. The more
    they differ, the more the shares are fitted to the unlabelled rows, by EM (Saerens et al. 2002).

    Args:
        label_shares: (classes,) each class's share of the labels.
        held_out: (n, classes) probabilities of the labelled rows, calibrated for those shares.
        unlabelled: (m, classes) the same of the other rows.
    """
    if not len(held_out) or not len(unlabelled):
        return label_shares
    variance = unlabelled.var(axis=0) * (1 / len(held_out) + 1 / len(unlabelled)) + 1e-12
    deviation = np.mean(np.square(unlabelled.mean(axis=0) - held_out.mean(axis=0)) / variance)
    if deviation <= MAX_RANDOM_DEVIATION:
        return label_shares
    weight = MAX_UNLABELLED_WEIGHT * (1 - MAX_RANDOM_DEVIATION / deviation)
    likelihoods, rates = unlabelled / label_shares, label_shares
    for _ in range(MAX_STEPS):
        expected = rates * (likelihoods.T @ (1 / (likelihoods @ rates))) / len(likelihoods)
        rates, before = (weight * expected + label_shares) / (weight + 1), rates
        if np.allclose(rates, before, rtol=1e-4, atol=0):
            break
    return rates
