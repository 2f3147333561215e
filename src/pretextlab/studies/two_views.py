"""Two views that are linear in Ybar = [label, latent], with every population quantity known.

    X1 = Ybar A + noise        Z = Ybar B + noise        X2 = (1 - leak) Z + leak X1

X1 is cut or padded to the width of X2. Ybar is a one-hot class in the mixture, and standard normal
in the jointly Gaussian model. Without a leak, the views are independent given Ybar.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from pretextlab.arrays import Array
from pretextlab.diagnostics.beta import beta_from_covariances
from pretextlab.studies.moments import JointMoments

# With 50 columns, X1 then explains about four fifths of a Gaussian label.
GAUSSIAN_LOADING = 0.3


@dataclass(frozen=True)
class TwoViewModel:
    """The loadings A and B, and the number k of classes or of dimensions of the label."""

    A: Array  # (k + latents, d1)
    B: Array  # (k + latents, d2)
    k: int
    mixture: bool

    @classmethod
    def gaussian_mixture(
        cls, k: int, d1: int, d2: int, spread: float, rng: np.random.Generator
    ) -> "TwoViewModel":
        return cls(rng.uniform(0, spread, (k, d1)), rng.uniform(0, spread, (k, d2)), k, True)

    @classmethod
    def jointly_gaussian(
        cls, k: int, latents: int, d1: int, d2: int, rng: np.random.Generator
    ) -> "TwoViewModel":
        A, B = (rng.normal(0, GAUSSIAN_LOADING, (k + latents, width)) for width in (d1, d2))
        return cls(A, B, k, False)

    def blind_to_first_label(self) -> "TwoViewModel":
        """The jointly Gaussian model in which X2 misses one direction of Y."""
        return replace(self, B=np.vstack([np.zeros_like(self.B[:1]), self.B[1:]]))

    @property
    def rank(self) -> int:
        """The number of directions in which Ybar varies. One-hot classes lose one."""
        return len(self.A) - 1 if self.mixture else len(self.A)

    def draw_ybar(self, rows: int, rng: np.random.Generator) -> Array:
        if self.mixture:
            return np.eye(self.k)[rng.integers(self.k, size=rows)]
        return rng.standard_normal((rows, len(self.A)))

    def draw(self, rows: int, leak: float, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Draw X1 (rows, d1), X2 (rows, d2) and Ybar (rows, k + latents)."""
        ybar = self.draw_ybar(rows, rng)
        X1, Z = (ybar @ L + rng.standard_normal((rows, L.shape[1])) for L in (self.A, self.B))
        return X1, self.mix(Z, X1, leak), ybar

    def mix(self, Z: Array, X1: Array, leak: float) -> Array:
        """X2 (n, d2): Z, with the share `leak` of X1 mixed in."""
        mixed, shared = (1 - leak) * Z, min(Z.shape[1], X1.shape[1])
        mixed[:, :shared] += leak * X1[:, :shared]
        return mixed

    def leaked(self, psi: Array, leak: float) -> Array:
        """The least-squares map (d1, d2) from X1 to X2, given the one to Z."""
        return self.mix(psi, np.eye(len(psi)), leak)

    @cached_property
    def ybar_covariance(self) -> Array:
        identity = np.eye(len(self.A))
        return (identity - 1 / self.k) / self.k if self.mixture else identity

    @cached_property
    def population(self) -> JointMoments:
        """The exact moments of X1 and the label."""
        mean = np.full(len(self.A), 1 / self.k if self.mixture else 0.0)
        cross = self.A.T @ self.ybar_covariance
        covariance = cross @ self.A + np.eye(self.A.shape[1])
        return JointMoments(mean @ self.A, mean[: self.k], covariance, cross[:, : self.k])

    @cached_property
    def _precision(self) -> Array:
        return np.linalg.inv(self.population.covariance)

    def true_psi(self, leak: float) -> Array:
        """The best linear map (d1, d2) from X1 to X2."""
        return self.leaked(self._precision @ self.A.T @ self.ybar_covariance @ self.B, leak)

    def posterior(self, X1: Array) -> Array:
        """The mixture's class probabilities (n, k): the best predictor of its one-hot label."""
        return np.asarray(softmax(X1 @ self.A.T - (self.A**2).sum(axis=1) / 2, axis=1))

    def eps_ci_squared(self, leak: float) -> float:
        """The true value of what `conditional_dependence` estimates, given all of Ybar."""
        return float(leak**2 * np.diag(self._precision)[: self.B.shape[1]].sum())

    def beta(self, leak: float) -> float:
        loadings = self.mix(self.B, self.A, leak)
        covariance = self.ybar_covariance
        return beta_from_covariances(covariance[: self.k], loadings.T @ covariance)

    def approximation_error(self, leak: float) -> float:
        """The excess risk of the best probe on the true psi, with unlimited labels."""
        population = self.population
        (slopes,) = population.probes(self.true_psi(leak), [self.B.shape[1]])
        return population.excess_risk(slopes, population.intercept(slopes))
