"""Checks matrices that are in memory and fits ridge to them, without loading scikit-learn."""

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from pretextlab.arrays import Matrix
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.ridge import inputs, problem
from pretextlab.ridge.settings import RidgeSettings
from pretextlab.ridge.solvers.cross_validation import RidgeSolution
from pretextlab.ridge.solvers.in_memory import fit_in_memory
from pretextlab.ridge.solvers.workers import LocalThreads, SolverWorkers

if TYPE_CHECKING:
    from pretextlab.ridge.distributed.cluster import DaskClient


def fit_rows(
    X1: Matrix,
    X2: Matrix,
    settings: RidgeSettings,
    *,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    client: "DaskClient | None" = None,
) -> RidgeSolution:
    """Fit X1 (n, d1) to X2 (n, d2), as `PretextRidge.fit` does, but raise no warning."""
    X1, X2 = inputs.features(X1), inputs.targets(X2)
    if len(X2) != X1.shape[0]:
        raise InputError(f"X1 has {X1.shape[0]} rows and X2 has {len(X2)}. Give as many of each.")
    weights = inputs.weights(sample_weight, len(X2))
    if weights is not None and not weights.any():
        raise InputError("Every sample_weight is zero. Give some row a positive weight.")
    groups = None if groups is None else inputs.per_row(groups, len(X2), "groups")
    return fit_in_memory(problem.from_rows(X1, X2, groups, weights), settings, _workers(client))


def fit_pairs(
    X1: Matrix,
    X2: Matrix,
    left: ArrayLike,
    right: ArrayLike,
    settings: RidgeSettings,
    *,
    groups: ArrayLike | None = None,
    client: "DaskClient | None" = None,
) -> RidgeSolution:
    """Fit X1[left] to X2[right], as `PretextRidge.fit_pairs` does, but raise no warning."""
    X1, X2 = inputs.features(X1), inputs.targets(X2)
    left = inputs.row_numbers(left, X1.shape[0], "left")
    right = inputs.row_numbers(right, len(X2), "right")
    if len(left) != len(right):
        raise InputError(
            f"left has {len(left)} entries and right has {len(right)}. Give as many of each."
        )
    groups = None if groups is None else inputs.per_row(groups, X1.shape[0], "groups")
    collapsed = problem.from_pairs(X1, X2, left, right, groups)
    return fit_in_memory(collapsed, settings, _workers(client))


def _workers(client: "DaskClient | None") -> SolverWorkers:
    if client is None:
        return LocalThreads()
    with importing:
        from pretextlab.ridge.distributed.cluster import Cluster

    return Cluster(client)
