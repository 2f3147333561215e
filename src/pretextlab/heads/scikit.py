"""Calling scikit-learn for the many small fits of a learning curve."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from scipy import sparse

from pretextlab.arrays import Matrix
from pretextlab.execution.imports import importing
from pretextlab.heads.shallow import Targets

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Estimator = TypeVar("Estimator", bound="BaseEstimator")

_guard = Lock()
_holders: list[ExitStack] = []


def fitted(estimator: Estimator, features: Matrix, targets: Targets) -> Estimator:
    """Fit the estimator, without the warnings that a few labels always cause, and return it."""
    with _without_few_label_warnings():
        estimator.fit(scikit_rows(features), targets.values, sample_weight=targets.weights)
    return estimator


def scikit_rows(features: Matrix) -> Matrix:
    """Sparse features as a copy with 32-bit indices, which libsvm and trees need and sort."""
    if not sparse.issparse(features):
        return features
    indices, starts = features.indices.astype(np.int32), features.indptr.astype(np.int32)
    return sparse.csr_array((features.data.copy(), indices, starts), shape=features.shape)


@contextmanager
def _without_few_label_warnings() -> Iterator[None]:
    """Warning filters hold for the whole process, so the last thread to leave restores them."""
    with importing:
        from sklearn.exceptions import ConvergenceWarning

    with _guard:
        _holders.append(ExitStack())
        if len(_holders) == 1:
            _holders[0].enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", "The number of unique classes is greater")
            warnings.simplefilter("ignore", ConvergenceWarning)
    try:
        yield
    finally:
        with _guard:
            _holders.pop().close()
