"""A pretext's eps_CI and beta on the pilot's labelled rows, each with an interval."""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from pretextlab.arrays import Array
from pretextlab.diagnostics.beta import beta_from_covariances
from pretextlab.diagnostics.conditioning import Conditioning, Variable, usable_rows
from pretextlab.diagnostics.dependence import conditional_dependence
from pretextlab.evaluation.labels import Labels
from pretextlab.pipeline.advice.reduced_psi import ReducedPsi
from pretextlab.seeds import generator

DIRECTIONS = 128
RESAMPLES = 20


@dataclass(frozen=True)
class BoundTerms:
    """The terms of the paper's bound. None stands for one that the labels cannot support."""

    eps_ci_squared: float | None = None
    eps_ci_squared_interval: tuple[float, float] | None = None
    beta: float | None = None
    beta_interval: tuple[float, float] | None = None
    bound_term: float | None = None
    """eps_CI^2 / beta^2, the part of the bound that depends on the pretext. Lower is better."""
    flags: tuple[str, ...] = ()
    """Sentences that say why a term is missing or doubtful."""


def measure_bound_terms(
    views: ReducedPsi, labels: Labels, latent: Array | None, seed: int
) -> BoundTerms:
    """Estimate eps_CI^2 and beta of `views`, given the labels and any `latent` variable (n,)."""
    values, classes = labels.train, labels.classes is not None
    found = conditional_dependence(
        views.x1,
        views.x2,
        values,
        latent=latent,
        classes=classes,
        max_directions=DIRECTIONS,
        permutations=1,
        seed=seed,
    )
    if not (isfinite(found.eps_ci_squared) and isfinite(found.beta)):
        return BoundTerms(flags=found.flags)
    given = [Variable.read("y", values, len(values), classes)]
    if latent is not None:
        given.append(Variable.read("latent", latent, len(values), None))
    margin = 1.96 * _beta_deviation(views.x2, given, seed)
    # Where X2 misses a direction of the label, the estimate is only an upper limit.
    low = max(found.beta - margin, 0.0) if found.rank == found.needed_rank else 0.0
    return BoundTerms(
        float(found.eps_ci_squared),
        (float(found.interval[0]), float(found.interval[1])),
        found.beta,
        (low, found.beta + margin),
        max(float(found.eps_ci_squared), 0.0) / found.beta**2 if found.beta > 0 else None,
        found.flags,
    )


def _beta_deviation(x2: Array, given: list[Variable], seed: int) -> float:
    """Return beta's standard deviation, by a bootstrap within classes, so that none is lost."""
    kept, _ = usable_rows(given[0], given)
    strata = Conditioning([variable.take(kept) for variable in given]).strata
    members = [kept[strata == stratum] for stratum in range(strata.max() + 1)]
    random, betas = generator(seed, "beta resamples"), []
    for _ in range(RESAMPLES):
        rows = np.concatenate([random.choice(member, len(member)) for member in members])
        conditioning = Conditioning([variable.take(rows) for variable in given])
        label = conditioning.covariance(given[0].take(rows).matrix())
        signal = conditioning.covariance(x2[rows].astype(np.float64))
        betas.append(beta_from_covariances(label, signal) if signal.size else 0.0)
    return float(np.std(betas, ddof=1))
