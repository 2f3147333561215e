"""One repeat of the simulation: every fit behind its figures, on one draw of the data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pretextlab.arrays import Array
from pretextlab.seeds import generator
from pretextlab.spec.studies import Simulation
from pretextlab.studies.moments import prefix_moments, sample_moments
from pretextlab.studies.repeats import Measurement
from pretextlab.studies.two_views import TwoViewModel

TEST_ROWS = 500
KERNEL_ALPHA = 0.01


@dataclass(frozen=True)
class SweepPoint:
    """One point of a sweep: the setting `sweep` is at `value`, and the others as given here."""

    sweep: str
    value: float
    n1: int
    n2: int
    leak: float = 0.0


@dataclass(frozen=True)
class SimulatedData:
    """One model and the data drawn from it. Each setting uses the first n1 and n2 rows."""

    name: str
    model: TwoViewModel
    settings: list[SweepPoint]
    unlabelled: Array  # X1 (n1, d1)
    Z: Array  # (n1, d2), X2 before any leak
    labelled: Array  # X1 (n2, d1)
    Y: Array  # (n2, k)
    test: Array  # X1 (TEST_ROWS, d1)

    @cached_property
    def test_posterior(self) -> Array:
        return self.model.posterior(self.test)

    def nonlinear_risk(self, predictions: Array) -> float:
        """The mean squared distance of `predictions` (TEST_ROWS, k) from the true posterior."""
        return float(((predictions - self.test_posterior) ** 2).sum(axis=1).mean())


def simulate(spec: Simulation, seed: int, repeat: int) -> dict[Measurement, float]:
    """All the measurements of one repeat."""
    results: dict[Measurement, float] = {}
    for draw in draws(spec, seed, repeat):
        results |= _linear_risks(draw)
        if draw.model.mixture:
            results |= _nonlinear_risks(draw, spec.n2)
    return results


def draws(spec: Simulation, seed: int, repeat: int) -> Iterator[SimulatedData]:
    """Data for each model at each k. All share one noise, which is faster and less variable."""
    rng = generator(seed, "simulation", repeat)
    most1, most2 = max(spec.n1, *spec.n1_values), max(spec.n2, *spec.n2_values)
    shapes = (most1, spec.d1), (most1, spec.d2), (most2, spec.d1), (TEST_ROWS, spec.d1)
    noise1, noise_z, noise2, noise_test = (rng.standard_normal(shape) for shape in shapes)
    for k in sorted({spec.k, *spec.k_values}):
        settings = _settings(spec, k)
        n1, n2 = max(s.n1 for s in settings), max(s.n2 for s in settings)
        for name, model in models(spec, k, rng).items():
            ybar1, ybar2, ybar_test = (model.draw_ybar(n, rng) for n in (n1, n2, TEST_ROWS))
            yield SimulatedData(
                name,
                model,
                settings,
                _observe(ybar1, model.A, noise1),
                _observe(ybar1, model.B, noise_z),
                _observe(ybar2, model.A, noise2),
                ybar2[:, :k],
                _observe(ybar_test, model.A, noise_test),
            )


def models(spec: Simulation, k: int, rng: np.random.Generator) -> dict[str, TwoViewModel]:
    """A random model of each kind, with k classes or dimensions of the label."""
    return {
        "mixture": TwoViewModel.gaussian_mixture(k, spec.d1, spec.d2, spec.spread, rng),
        "gaussian": TwoViewModel.jointly_gaussian(k, spec.latents, spec.d1, spec.d2, rng),
    }


def kernel_gamma(X: Array) -> float:
    """One over half the mean squared distance between rows."""
    return float(1 / X.var(axis=0).sum())


def _observe(ybar: Array, loadings: Array, noise: Array) -> Array:
    """A view (n, d) of `ybar` (n, m), with the first n rows of `noise` added."""
    view = ybar @ loadings
    view += noise[: len(view)]
    return np.asarray(view)


def _settings(spec: Simulation, k: int) -> list[SweepPoint]:
    """The points that use a model with this k. All sweeps but that of k use `spec.k`."""
    settings = [SweepPoint("k", k, spec.n1, spec.n2)] if k in spec.k_values else []
    if k == spec.k:
        settings += [SweepPoint("n1", n1, n1, spec.n2) for n1 in spec.n1_values]
        settings += [SweepPoint("n2", n2, spec.n1, n2) for n2 in spec.n2_values]
        settings += [SweepPoint("leak", leak, spec.n1, spec.n2, leak) for leak in spec.leaks]
    return settings


def _linear_risks(draw: SimulatedData) -> dict[Measurement, float]:
    """Exact excess risks over the best linear predictor; the population needs no test set."""
    model, population, width = draw.model, draw.model.population, draw.Z.shape[1]
    pretext = prefix_moments(draw.unlabelled, draw.Z, (s.n1 for s in draw.settings))
    labelled = prefix_moments(draw.labelled, draw.Y, (s.n2 for s in draw.settings))
    results: dict[Measurement, float] = {}
    for setting in draw.settings:
        sample = labelled[setting.n2]
        psi = model.leaked(pretext[setting.n1].slopes, setting.leak)
        true_psi = model.true_psi(setting.leak)
        fits = [sample.slopes, *sample.probes(psi, [width, model.rank])]
        fits += sample.probes(true_psi, [width])
        found = {
            name: population.excess_risk(slopes, sample.intercept(slopes))
            for name, slopes in zip(("raw", "psi", "psi_pcr", "psi_true"), fits, strict=True)
        }
        found["eps_pre_squared"] = population.variance_of(psi - true_psi)
        if setting.sweep == "leak":
            found["eps_ci_squared"] = model.eps_ci_squared(setting.leak)
            found["beta"] = model.beta(setting.leak)
        results |= {
            Measurement(draw.name, setting.sweep, setting.value, n): found[n] for n in found
        }
    return results


def _nonlinear_risks(draw: SimulatedData, n2: int) -> dict[Measurement, float]:
    """Excess risks over the mixture's posterior, of E[X2 | X1] and of kernel ridge on X1."""
    model, X, Y = draw.model, draw.labelled[:n2], draw.Y[:n2]
    # X1 and the label do not change with the leak.
    baseline = draw.nonlinear_risk(_kernel_regression(X, Y, draw.test))
    means, test_means = model.posterior(X) @ model.B, draw.test_posterior @ model.B
    results = {}
    for setting in draw.settings:
        if setting.sweep in ("k", "leak"):
            sample = sample_moments(model.mix(means, X, setting.leak), Y)
            risk = draw.nonlinear_risk(
                sample.predict(model.mix(test_means, draw.test, setting.leak))
            )
            results[Measurement(draw.name, setting.sweep, setting.value, "psi_closed_form")] = risk
            results[Measurement(draw.name, setting.sweep, setting.value, "raw_rbf")] = baseline
    return results


def _kernel_regression(X: Array, Y: Array, test: Array) -> Array:
    """Kernel ridge in single precision, which KERNEL_ALPHA keeps well enough conditioned."""
    points = (np.vstack([X, test]) - X.mean(axis=0)) * np.sqrt(2 * kernel_gamma(X))
    # With two more columns, one product gives -gamma |x - x'|^2 whole.
    halves, ones = -(points**2).sum(axis=1, keepdims=True) / 2, np.ones((len(points), 1))
    rows = np.hstack([points, halves, ones], dtype=np.float32)
    kernel = rows @ np.hstack([points, ones, halves], dtype=np.float32)[: len(X)].T
    np.exp(kernel, out=kernel)
    gram = kernel[: len(X)]
    gram[np.diag_indices(len(X))] += KERNEL_ALPHA
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    dual = cho_solve(factor, (Y - Y.mean(axis=0)).astype(np.float32), check_finite=False)
    return np.asarray(kernel[len(X) :] @ dual + Y.mean(axis=0))
