"""Which rows of data in memory to label next."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import type_of_target

from pretextlab.api.estimators.base import (
    PartialLabels,
    RandomState,
    Rows,
    known_labels,
    prepared_rows,
)
from pretextlab.evaluation.labels import Task
from pretextlab.pipeline.fit.suggestion import suggest_rows


def suggest(
    X: Rows,
    n: int,
    y: PartialLabels | None = None,
    random_state: RandomState = 0,
    *,
    missing_labels: Sequence[str | float] | None = None,
) -> NDArray[np.int64]:
    """Choose the rows to label next.

    While there are no labels, or all are the same, it chooses typical rows that cover the data.
    After that it chooses rows that a fit is unsure of, and that are unlike each other.

    Args:
        X: A DataFrame, a 2-D array, texts or images, as for `FewLabelClassifier.fit`.
        n: How many rows to choose.
        y: (len(X),) the labels so far, with None or NaN where a row has none.
        random_state: Decides every random draw.
        missing_labels: Other values in y that mean "no label". By default, clear placeholders.

    Returns:
        (n,) positions in X of rows without a label, the most useful first.

    Raises:
        InputError: If X cannot be read, or has fewer than n rows without a label.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> import pretextlab
        >>> X, species = (values[::2] for values in load_iris(return_X_y=True))
        >>> rows = pretextlab.suggest(X, 6)
        >>> rows.shape, sorted(set(species[rows].tolist()))
        ((6,), [0, 1, 2])
    """
    y = [None] * len(X) if y is None else y
    labels, known = known_labels(X, y, "suggest", None, missing_labels)
    continuous = known.any() and type_of_target(labels[known].tolist()) == "continuous"
    task: Task = "numbers" if continuous else "classes"
    with prepared_rows(X, labels, task, None, random_state) as (run, prepared):
        return suggest_rows(run, prepared.data, prepared.candidates, n, prepared.spec.seed).rows
