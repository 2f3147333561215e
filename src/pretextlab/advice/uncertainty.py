"""Differences between candidates, with intervals that hold for all of them at once.

The best of thirty noisy estimates looks good by luck alone. So the intervals are widened until the
largest of all the errors stays inside (Westfall and Young's max-t), under the correlation that the
candidates have from sharing rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pretextlab.arrays import Array
from pretextlab.seeds import generator

LEVEL = 0.9
SIMULATIONS = 4000
# A row is tested in some trials and fitted on in others. Its errors show only the first role, and
# when the labels carry no signal the second adds as much variance again.
BOTH_ROLES = 2.0


@dataclass(frozen=True)
class Differences:
    """One entry for each candidate."""

    mean: Array
    stderr: Array
    margin: Array
    """All of mean +- margin hold together with probability LEVEL."""
    chance_best: Array

    @property
    def low(self) -> Array:
        return np.asarray(self.mean - self.margin)


def mean_merit(merits: Array) -> Array:
    """(..., trials, rows) with NaN for untested -> (...). Every tested row counts the same."""
    return np.asarray(_by_row(merits)[0].mean(axis=-1))


def compare(merits: Array, reference: Array, groups: Array, seed: int) -> Differences:
    """`merits` is (candidates, trials, rows), `reference` (trials, rows), `groups` (rows,)."""
    differences = merits - reference
    by_row, tested = _by_row(differences)
    mean = by_row.mean(axis=1)
    codes = np.unique(groups[tested], return_inverse=True)[1]
    count = int(codes.max()) + 1
    centred = (by_row - mean[:, None]) / by_row.shape[1]
    by_group = np.stack([np.bincount(codes, row) for row in centred])
    by_trial = np.nanmean(differences, axis=2)
    trials = by_trial.shape[1]
    # The covariance of the estimates is errors @ errors.T: from the rows, and from the trials.
    errors = np.hstack(
        [
            by_group * np.sqrt(BOTH_ROLES * count / max(count - 1, 1)),
            (by_trial - by_trial.mean(axis=1, keepdims=True)) / np.sqrt(trials * (trials - 1)),
        ]
    )
    stderr = np.linalg.norm(errors, axis=1)
    random = generator(seed, "simultaneous intervals")
    noise = random.standard_normal((SIMULATIONS, errors.shape[1])) @ errors.T
    # Student's t, which matters when the groups are few.
    freedom = max(count - 1, 1)
    noise /= np.sqrt(special.chdtri(freedom, random.random((SIMULATIONS, 1))) / freedom)
    largest = np.abs(noise / np.where(stderr > 0, stderr, 1)).max(axis=1)
    winners = np.bincount((mean + noise).argmax(axis=1), minlength=len(mean))
    return Differences(mean, stderr, np.quantile(largest, LEVEL) * stderr, winners / SIMULATIONS)


def _by_row(merits: Array) -> tuple[Array, Array]:
    tested = np.flatnonzero(~np.isnan(merits).all(axis=tuple(range(merits.ndim - 1))))
    return np.nanmean(merits[..., tested], axis=-2), tested
