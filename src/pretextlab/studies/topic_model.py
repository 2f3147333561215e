"""A topic model with anchor words, in which E[X2 | X1] and E[Y | X1] are known exactly.

A document's mixture mu is one of finitely many, so its posterior is a finite sum. Each half holds
independent words from A mu, as frequencies, and Y = w . mu + noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from pretextlab.arrays import Array
from pretextlab.diagnostics.beta import beta_from_covariances
from pretextlab.spec.studies import Topics

MIXTURES_PER_TOPIC = 40


@dataclass(frozen=True)
class TopicModel:
    """The topics' word distributions A, the possible mixtures, and the label's weights w."""

    spec: Topics
    A: Array  # (vocabulary, topics); word i is the anchor of topic i
    mixtures: Array  # (m, topics), equally likely
    w: Array  # (topics,)

    @classmethod
    def draw(cls, spec: Topics, rng: np.random.Generator) -> "TopicModel":
        k, p = spec.topics, spec.anchor_probability
        shared = rng.dirichlet(np.ones(spec.vocabulary - k), size=k).T
        mixtures = rng.dirichlet(np.full(k, spec.concentration), size=MIXTURES_PER_TOPIC * k)
        return cls(spec, np.vstack([p * np.eye(k), (1 - p) * shared]), mixtures, rng.normal(size=k))

    def draw_mixtures(self, rows: int, rng: np.random.Generator) -> Array:
        """The topic mixtures mu (rows, topics) of some documents."""
        return np.asarray(self.mixtures[rng.integers(len(self.mixtures), size=rows)])

    def draw_half(self, mu: Array, rng: np.random.Generator) -> Array:
        """Word frequencies (n, vocabulary) for mixtures (n, topics)."""
        counts = np.zeros((len(mu), len(self.A)))
        for topic, words in enumerate(rng.multinomial(self.spec.words, mu).T):
            drawn = rng.choice(len(self.A), words.sum(), p=self.A[:, topic])
            np.add.at(counts, (np.repeat(np.arange(len(mu)), words), drawn), 1 / self.spec.words)
        return counts

    def draw_labels(self, mu: Array, rng: np.random.Generator) -> Array:
        return np.asarray(mu @ self.w + rng.normal(0, self.spec.noise, len(mu)))

    def posterior_mean(self, X1: Array) -> Array:
        """E[mu | X1], (n, topics)."""
        chances = np.maximum(self.A @ self.mixtures.T, np.finfo(float).tiny)
        return np.asarray(softmax(self.spec.words * X1 @ np.log(chances), axis=1) @ self.mixtures)

    def beta(self) -> float:
        moment = self._second_moment()
        return beta_from_covariances(self.w[None] @ moment, self.A @ moment)

    def inverse_beta_bound(self) -> float:
        """kappa |w| / p, where kappa is the condition number of E[mu mu']."""
        kappa = np.linalg.cond(self._second_moment())
        return float(kappa * np.linalg.norm(self.w) / self.spec.anchor_probability)

    def _second_moment(self) -> Array:
        return np.asarray(self.mixtures.T @ self.mixtures / len(self.mixtures))
