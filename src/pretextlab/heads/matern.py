"""The kernel of the Gaussian process: Matern 5/2 plus a linear term, with a scale for each column.

k(x, x') = curved (1 + r + r^2 / 3) exp(-r) + linear z.z' + 1,  z = scales x,  r = sqrt(5) |z - z'|
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from pretextlab.arrays import Array

# Log-normal priors, for targets of variance 1: on `curved`, `linear`, `noise`, and a factor of all
# scales. With 1 for that factor, a row's mean squared distance from the centre is 1.
USUAL, DEVIATIONS = np.array([1.0, 0.1, 0.2, 1.0]), np.array([1.0, 1.5, 1.5, 1.0])
# That of each column's own scale. Under a wider prior, few labels single out columns by chance.
SCALE_DEVIATION = 0.8
LEAST_NOISE = 1e-6
MOST_STEPS = 30


@dataclass(frozen=True)
class Kernel:
    """The kernel's parameters, and the variance of the noise."""

    scales: Array  # (d,)
    curved: float
    linear: float
    noise: float

    def frequencies(self, count: int, random: np.random.Generator) -> Array:
        """(d, count) draws from the spectrum of the Matern term, which is Student's t."""
        directions = random.standard_normal((len(self.scales), count))
        return np.asarray(
            self.scales[:, None] * directions / np.sqrt(random.gamma(2.5, 0.4, count))
        )


def most_probable_kernel(rows: Array, targets: Array) -> Kernel:
    """Fit to centred `rows` (n, d), and `targets` (n, outputs) of mean 0 and variance 1."""
    width = rows.shape[1]
    deviations = np.append(np.full(width, SCALE_DEVIATION), DEVIATIONS)
    spread = np.sqrt(rows.var(axis=0).sum()) or 1.0

    def kernel_at(steps: Array) -> Kernel:
        factors = np.exp(steps * deviations)
        curved, linear, noise, common = USUAL * factors[width:]
        return Kernel(common * factors[:width] / spread, curved, linear, noise + LEAST_NOISE)

    def loss(steps: Array) -> tuple[float, Array]:
        value, slopes = evidence_loss(kernel_at(steps), rows, targets)
        return value + steps @ steps / 2, np.append(
            slopes, slopes[:width].sum()
        ) * deviations + steps

    start, options = np.zeros(len(deviations)), {"maxiter": MOST_STEPS, "ftol": 1e-4}
    best = optimize.minimize(loss, start, jac=True, bounds=[(-6, 6)] * len(start), options=options)
    return kernel_at(best.x)


def evidence_loss(kernel: Kernel, rows: Array, targets: Array) -> tuple[float, Array]:
    """Minus the log marginal likelihood of `targets`, up to a constant, and its gradient.

    The gradient (d + 3,) is by the logarithms of the kernel's fields, in their order.
    """
    scaled, (count, outputs) = rows * kernel.scales, targets.shape
    products = scaled @ scaled.T
    squares = products.diagonal()
    distances = np.sqrt(5 * (squares[:, None] + squares - 2 * products).clip(0))
    decay = kernel.curved * np.exp(-distances)
    curved, linear = (1 + distances + distances**2 / 3) * decay, kernel.linear * products
    root = linalg.cholesky(curved + linear + 1 + kernel.noise * np.eye(count), lower=True)
    inverse = linalg.lapack.dpotri(root, lower=True)[0]
    inverse += np.tril(inverse, -1).T
    duals = inverse @ targets
    value = np.vdot(targets, duals) / 2 + outputs * np.log(root.diagonal()).sum()
    # The slope by each entry of the kernel's matrix.
    slope = (outputs * inverse - duals @ duals.T) / 2
    pull = 10 / 3 * slope * (1 + distances) * decay
    by_scale = (scaled * ((pull + 2 * kernel.linear * slope) @ scaled)).sum(axis=0)
    by_scale -= pull.sum(axis=0) @ np.square(scaled)
    others = [np.vdot(slope, curved), np.vdot(slope, linear), kernel.noise * slope.trace()]
    return float(value), np.append(by_scale, others)
