"""Scores features by fitting the probe on a few of the pilot's labels and testing on the rest."""

from dataclasses import dataclass, replace

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.evaluation.labels import Labels, draw
from pretextlab.evaluation.probes import ridge_probe
from pretextlab.seeds import generator


@dataclass(frozen=True)
class Trials:
    """The same splits for every candidate. A merit is 1 or 0 for a class, else minus the error."""

    labels: Labels
    splits: list[tuple[Array, Array]]

    @classmethod
    def draw(cls, labels: Labels, groups: Array, budget: int, count: int, seed: int) -> "Trials":
        splits = []
        for number in range(count):
            allowed = _allowed_rows(groups, budget, generator(seed, "trial groups", number))
            pool = replace(labels, train=labels.train[allowed])
            fitted = allowed[draw(pool, budget, number, seed)]
            splits.append((fitted, np.flatnonzero(~np.isin(groups, groups[fitted]))))
        return cls(labels, splits)

    def merits(self, features: Matrix) -> Array:
        """(trials, rows), NaN where a row was not tested."""
        values = self.labels.train
        merits = np.full((len(self.splits), len(values)), np.nan)
        for trial, (fitted, tested) in enumerate(self.splits):
            probe = ridge_probe(features[fitted], self.labels.targets(values[fitted]))
            merits[trial, tested] = self._merit(probe.predict(features)[tested], values[tested])
        return merits

    def guessing(self) -> Array:
        """The merits of the best constant: the commonest class, or the median."""
        values = self.labels.train
        if self.labels.classes is None:
            constant = -np.abs(values - np.median(values))
        else:
            constant = values == np.bincount(values).argmax()
        merits = np.full((len(self.splits), len(values)), np.nan)
        for trial, (_, tested) in enumerate(self.splits):
            merits[trial, tested] = constant[tested]
        return merits

    def _merit(self, predictions: Array, truth: Array) -> Array:
        if self.labels.classes is None:
            return np.asarray(-np.abs(predictions[:, 0] - truth))
        chosen = predictions[:, 0] > 0 if predictions.shape[1] == 1 else predictions.argmax(axis=1)
        return np.asarray(chosen == truth)


def _allowed_rows(groups: Array, budget: int, random: np.random.Generator) -> Array:
    """The rows that may be fitted on. With groups, some groups are set aside to test on."""
    sizes = np.bincount(groups)
    if len(sizes) == len(groups):
        return np.arange(len(groups))
    order = random.permutation(len(sizes))
    enough = int(np.searchsorted(np.cumsum(sizes[order]), max(budget, len(groups) // 2))) + 1
    return np.flatnonzero(np.isin(groups, order[: min(enough, len(sizes) - 1)]))
