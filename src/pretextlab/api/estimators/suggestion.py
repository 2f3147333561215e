"""Which rows of data in memory to label next."""

from collections.abc import Collection, Sequence
from typing import Literal, get_args, overload

import numpy as np
from numpy.typing import NDArray
from pandas.api.types import is_list_like
from sklearn.utils.multiclass import type_of_target

from pretextlab.api.estimators.base import (
    PartialLabels,
    RandomState,
    Rows,
    known_labels,
    prepared_rows,
    require_labels,
)
from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.evaluation.reliability import Name
from pretextlab.pipeline.fit.suggestion import suggest_rows
from pretextlab.sources.class_names import given_classes
from pretextlab.sources.given_labels import given_tags, require_spelling


@overload
def suggest(
    X: Rows,
    n: int,
    y: PartialLabels | None = None,
    random_state: RandomState = 0,
    *,
    missing_labels: Sequence[str | float] | None = None,
    check_spelling: bool = True,
    task: Task | None = None,
    encoder: str | None = None,
    classes: Collection[Name] | None = None,
    return_reasons: Literal[False] = False,
) -> NDArray[np.int64]: ...


@overload
def suggest(
    X: Rows,
    n: int,
    y: PartialLabels | None = None,
    random_state: RandomState = 0,
    *,
    missing_labels: Sequence[str | float] | None = None,
    check_spelling: bool = True,
    task: Task | None = None,
    encoder: str | None = None,
    classes: Collection[Name] | None = None,
    return_reasons: Literal[True],
) -> tuple[NDArray[np.int64], list[str]]: ...


def suggest(
    X: Rows,
    n: int,
    y: PartialLabels | None = None,
    random_state: RandomState = 0,
    *,
    missing_labels: Sequence[str | float] | None = None,
    check_spelling: bool = True,
    task: Task | None = None,
    encoder: str | None = None,
    classes: Collection[Name] | None = None,
    return_reasons: bool = False,
) -> NDArray[np.int64] | tuple[NDArray[np.int64], list[str]]:
    """Choose the rows to label next.

    While there are no labels, or all are the same, it chooses typical rows that cover the data.
    After that it chooses rows that a fit is unsure of, and that are unlike each other. Before those
    comes a row from each group that resembles no known class, for up to half of the n.

    Args:
        X: A DataFrame, a 2-D array, texts or images, as for `FewLabelClassifier.fit`.
        n: How many rows to choose.
        y: (len(X),) the labels so far, with None or NaN where a row has none: classes, numbers, or
            tags as for `FewLabelTagger.fit`.
        random_state: Decides every random draw.
        missing_labels: Other values in y that mean "no label". By default, clear placeholders.
        check_spelling: Whether to refuse a rare label that looks like a frequent one mistyped.
        task: "classes", "numbers" or "tags". By default lists are tags, fractions are numbers,
            and all else is classes, so say "numbers" for whole ones such as prices.
        encoder: A pretrained text or image model, as for the estimators.
        classes: The names of all classes, as for `FewLabelClassifier`.
        return_reasons: Whether to say why each row was chosen.

    Returns:
        (n,) positions in X of rows without a label, the most useful first. With `return_reasons`,
        those and n reasons: "typical", "novel" (it stands for such a group) or "uncertain".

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
    if task not in (None, *get_args(Task)):
        raise InputError(f"{task!r} is no task. Use one of {', '.join(get_args(Task))}.")
    labels, task = _labels_of(X, [None] * len(X) if y is None else y, task, missing_labels)
    if check_spelling and classes is None:
        require_spelling(labels)
    named = None if classes is None else given_classes(classes, "classes")
    with prepared_rows(X, labels, task, encoder, random_state, named) as (run, prepared):
        found = suggest_rows(run, prepared.data, prepared.candidates, n, prepared.spec.seed)
    if not return_reasons:
        return found.rows
    return found.rows, ["novel" if place < found.novel else found.how for place in range(n)]


def _labels_of(
    X: Rows, y: PartialLabels, task: Task | None, missing: Sequence[str | float] | None
) -> tuple[Array, Task]:
    """Return y as objects (n,), with None where a row has no label, and what the labels are."""
    if task == "tags" or (task is None and _holds_tags(y)):
        require_labels(X, y, "suggest")
        return given_tags(y), "tags"
    labels, known = known_labels(X, y, "suggest", task, missing)
    continuous = known.any() and type_of_target(labels[known].tolist()) == "continuous"
    return labels, task or ("numbers" if continuous else "classes")


def _holds_tags(y: PartialLabels) -> bool:
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        return True
    values = np.asarray(y, object).ravel() if hasattr(y, "__array__") else y
    return any(map(is_list_like, values))
