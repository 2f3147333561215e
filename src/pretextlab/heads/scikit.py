"""Calling scikit-learn for the many small fits of a learning curve."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import Any

import numpy as np
from scipy import sparse

from pretextlab.arrays import Matrix
from pretextlab.execution.imports import importing
from pretextlab.heads.shallow import Targets

_guard = Lock()
_holders: list[ExitStack] = []


def fitted(estimator: Any, features: Matrix, targets: Targets) -> Any:
    with _few_labels_expected():
        return estimator.fit(scikit_rows(features), targets.values, sample_weight=targets.weights)


def scikit_rows(features: Matrix) -> Matrix:
    """libsvm and the trees take only 32-bit indices, and sort them in place."""
    if not sparse.issparse(features):
        return features
    indices, starts = features.indices.astype(np.int32), features.indptr.astype(np.int32)
    return sparse.csr_array((features.data.copy(), indices, starts), shape=features.shape)


@contextmanager
def _few_labels_expected() -> Iterator[None]:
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
