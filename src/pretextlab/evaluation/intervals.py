"""Intervals that include the noise of the test rows and of the draws of labels.

The test rows are split at random into blocks, with groups kept whole, and a metric is computed
again without each block: the delete-a-group jackknife. All methods share the blocks and the draws,
so differences are paired. Intervals that are asked for in one call hold simultaneously (Westfall
and Young's max-t), so they stay valid for whichever method comes out best.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from pretextlab.arrays import Array
from pretextlab.evaluation.metrics import NOVELTY, Metric
from pretextlab.evaluation.predictions import Predictions
from pretextlab.seeds import generator

LEVEL = 0.95
MAX_BLOCKS = 100
SIMULATIONS = 4000
# Under cross-validation a row is tested in one fit and trained on in the others. Its errors show
# only the first role, and when the labels carry no signal the second adds as much variance again.
BOTH_ROLES = 2.0


@dataclass(frozen=True)
class Estimate:
    """A score or a difference of scores, with its standard error and its interval."""

    value: float
    stderr: float
    interval: tuple[float, float] | None
    """None when the test rows cannot give one: they are one group, or a needed class is."""

    def sign(self) -> int:
        """Return +1 or -1 where the whole interval is on that side of zero, else 0."""
        return 0 if self.interval is None else (self.interval[0] > 0) - (self.interval[1] < 0)


@dataclass(frozen=True)
class Jackknife:
    """Computes scores without each block of test rows, and intervals from those.

    A method's *replicates* are (draws, 1 + blocks): for each draw, its score on all rows and then
    its score without each block.
    """

    truth: Array
    """(n,) the class codes or numbers of the test rows, or their tags (n, tags)."""
    blocks: Array
    """(n,) the block of each test row."""
    seed: int
    inflation: float
    """The factor on the variance that the rows show. See BOTH_ROLES."""
    row_weights: Array | float = 1.0
    """(n,) weights that restore the classes' true shares, if the rows were chosen by class."""

    @classmethod
    def of(
        cls, truth: Array, groups: Array | None, seed: int, cross_validated: bool = False
    ) -> "Jackknife":
        """Assign the test rows to blocks, given their labels (n,) and their group codes (n,)."""
        units = np.arange(len(truth)) if groups is None else np.unique_inverse(groups)[1]
        block_of = generator(seed, "jackknife").permutation(int(units.max()) + 1) % MAX_BLOCKS
        return cls(truth, block_of[units], seed, BOTH_ROLES if cross_validated else 1.0)

    @cached_property
    def count(self) -> int:
        """The number of blocks."""
        return int(self.blocks.max()) + 1

    @cached_property
    def weights(self) -> Array:
        """(1 + blocks, n) weights that select all rows, and then all but each block."""
        return np.asarray(self.row_weights * (self.blocks != np.arange(-1, self.count)[:, None]))

    def replicates(
        self, metric: Metric, scores: Array, probabilities: Array | None = None
    ) -> Array:
        """Return one draw's replicates (1 + blocks,), from its scores (n, outputs)."""
        return metric.weighted(Predictions(self.truth, scores, probabilities, self.weights))

    def scores(
        self, metric: Metric, methods: Sequence[Array], level: float = LEVEL
    ) -> list[Estimate]:
        """Return the mean score of each method, from its replicates."""
        found = []
        for own, (value, stderr, critical) in zip(
            methods, self._errors(methods, level), strict=True
        ):
            if metric.is_share and np.isfinite(stderr):
                # A tag with few rows flatters a mean over tags, so the interval allows for that.
                centres = np.clip([value, value - self.bias(own)], 0, 1).tolist()
                centres = centres if self.truth.ndim == 2 else [value]
                ends = [_wilson(at, stderr, critical, self._rows(metric)) for at in centres]
                found.append(Estimate(value, stderr, (min(ends)[0], max(ends)[1])))
            elif metric.direction < 0 < value and np.isfinite(stderr):
                # An error is positive, and its noise grows with it.
                factor = float(np.exp(min(critical * stderr / value, 20)))
                found.append(Estimate(value, stderr, (value / factor, value * factor)))
            else:
                found.append(_symmetric(value, stderr, critical))
        return found

    def bias(self, replicates: Array) -> float:
        """Return by how much a method's mean score exceeds the one that endless rows would give."""
        return float((self.count - 1) * (replicates[:, 1:].mean() - replicates[:, 0].mean()))

    def differences(
        self, metric: Metric, pairs: Sequence[tuple[Array, Array]], level: float = LEVEL
    ) -> list[Estimate]:
        """Return the first of each pair of replicates minus the second, on their shared draws."""
        gaps = [first[: len(second)] - second[: len(first)] for first, second in pairs]
        # Two methods that agree on every test row may still differ on one more.
        one_row = 1 / self._rows(metric) if metric.is_share else 0.0
        return [
            _symmetric(value, float(np.hypot(stderr, one_row)), critical)
            for value, stderr, critical in self._errors(gaps, level)
        ]

    def chances_best(self, metric: Metric, methods: Sequence[Array]) -> Array:
        """Return how often each method comes first when the scores are redrawn, (methods,)."""
        means = np.array([replicates[:, 0].mean() for replicates in methods])
        redrawn = means + self._noise(np.nan_to_num(self._deviations(methods)))
        winners = (metric.direction * redrawn).argmax(axis=1)
        return np.bincount(winners, minlength=len(methods)) / SIMULATIONS

    def _rows(self, metric: Metric) -> float:
        """Return the effective number of rows. In a mean over classes, small ones count most."""
        if metric.name == "accuracy":
            return len(self.truth)
        if self.truth.ndim == 1:
            kinds = self.truth == self.truth.max() if metric.name == NOVELTY else self.truth
            sizes = np.unique_counts(kinds)[1]
            return float(len(sizes) ** 2 / (1 / sizes).sum())
        sizes = self.truth.sum(axis=0)[self.truth.any(axis=0)]
        if metric.name != "micro_f1" and len(sizes):
            sizes = len(sizes) ** 2 / (1 / sizes).sum()
        # The tags of one row are no independent trials.
        return float(np.clip(sizes.sum(), 1, max(self.truth.any(axis=1).sum(), 1)))

    def _deviations(self, family: Sequence[Array]) -> Array:
        """Return D (methods, blocks + draws), such that D D' is the covariance of their means."""
        blocks = self.count
        scale = (1 - 1 / blocks) * self.inflation or np.nan
        deviations = np.zeros((len(family), blocks + max(map(len, family), default=0)))
        for own, replicates in zip(deviations, family, strict=True):
            left_out, draws = replicates[:, 1:].mean(axis=0), replicates[:, 0]
            own[:blocks] = (left_out.mean() - left_out) * np.sqrt(scale)
            pairs = len(draws) * max(len(draws) - 1, 1)
            own[blocks : blocks + len(draws)] = (draws - draws.mean()) / np.sqrt(pairs)
        return deviations

    def _errors(self, family: Sequence[Array], level: float) -> list[tuple[float, float, float]]:
        """Return each method's mean, its standard error, and its interval's critical value."""
        deviations, blocks = self._deviations(family), self.count
        stderrs = np.linalg.norm(deviations, axis=1)
        # Each interval must end at this quantile for all of them to hold at `level`.
        quantile, noisy = (1 + level) / 2, stderrs > 0
        if noisy.sum() > 1:
            largest = np.abs(self._noise(deviations[noisy] / stderrs[noisy, None])).max(axis=1)
            quantile = max(quantile, special.ndtr(np.quantile(largest, level)))
        found = []
        for replicates, own, stderr in zip(family, deviations, stderrs, strict=True):
            freedom = _degrees_of_freedom(own[:blocks], own[blocks : blocks + len(replicates)])
            critical = float(special.stdtrit(freedom, quantile))
            found.append((float(replicates[:, 0].mean()), float(stderr), critical))
        return found

    def _noise(self, deviations: Array) -> Array:
        """Return (SIMULATIONS, methods) normal draws with the covariance D D'."""
        factor = np.linalg.qr(deviations.T, mode="r")
        normal = generator(self.seed, "max-t").standard_normal((SIMULATIONS, len(factor)))
        return np.asarray(normal @ factor)


def student_margin(stderr: float, repeats: int, family: int = 1) -> float:
    """Return half the interval of a mean of independent `repeats`.

    With a `family`, that many such intervals hold together (Bonferroni).
    """
    return float(special.stdtrit(repeats - 1, 1 - (1 - LEVEL) / 2 / family) * stderr)


def _degrees_of_freedom(of_rows: Array, of_draws: Array) -> float:
    """Return Satterthwaite's degrees of freedom, from the deviations of the blocks and the draws.

    They are few where a few blocks hold all the noise, as those with the rows of a rare class do.
    """
    rows, draws = float(of_rows @ of_rows), float(of_draws @ of_draws)
    if not rows + draws > 1e-30:
        return max(len(of_rows) - 1, 1)
    unevenness = len(of_rows) * float(np.var(of_rows**2)) / 2
    spread = max(rows**2 / (len(of_rows) - 1), unevenness) + draws**2 / max(len(of_draws) - 1, 1)
    return (rows + draws) ** 2 / spread


def _symmetric(value: float, stderr: float, critical: float) -> Estimate:
    margin = critical * stderr
    return Estimate(value, stderr, (value - margin, value + margin) if margin >= 0 else None)


def _wilson(share: float, stderr: float, critical: float, rows: float) -> tuple[float, float]:
    """Return Wilson's interval for the sample size that gives `stderr`, or `rows` at 0 and 1."""
    variance = max(share * (1 - share), 0)
    pull = critical**2 * (stderr**2 + 1 / rows**2) / (variance + 1 / rows)
    centre, half = share + pull / 2, float(np.sqrt(pull * variance + pull**2 / 4))
    return max((centre - half) / (1 + pull), 0.0), min((centre + half) / (1 + pull), 1.0)
