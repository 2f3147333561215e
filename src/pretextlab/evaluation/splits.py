"""The one loop that fits on some labelled rows and predicts others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, takewhile
from threading import Lock
from typing import TypeAlias, TypeVar

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.labels import Labels
from pretextlab.execution.backend import Backend, Piece
from pretextlab.execution.lazy import PerProcess
from pretextlab.execution.local import LOCAL
from pretextlab.execution.offloading import offload_if_slow
from pretextlab.execution.threads import one_blas_thread

Kept = TypeVar("Kept")

# A larger fit keeps the cores busy alone, and several would multiply its memory.
MAX_LABELS_IN_THREADS = 2500
# Rows x outputs. With more, fits take turns, and predict in batches and in single precision.
MANY_SCORES = 2**22


@dataclass(frozen=True)
class Split:
    """The rows of one fit, as sorted positions among the labelled training rows."""

    train: Array
    """The rows to fit on."""
    held_out: Array | None = None
    """The rows to predict. None stands for the test rows."""


# Fits on a split. It returns scores (n, outputs) for the rows to predict, and probabilities
# (n, classes) where those differ from the scores.
PredictSplit: TypeAlias = Callable[[Split], tuple[Array, Array | None]]


def predict_splits(
    predict: PredictSplit,
    rounds: Sequence[Sequence[Split]],
    keep: Callable[[Array, Array | None], Kept],
    labels: Labels,
    backend: Backend = LOCAL,
    *,
    threads: bool = True,
    label: str,
) -> list[Kept]:
    """Fit on every split, and return what `keep` makes of each round's predictions.

    Args:
        predict: Fits on one split. On a cluster it is sent to the workers, if the work is slow.
        rounds: The splits whose predictions belong together, such as the folds of one
            cross-validation. Rounds with few labels should come first.
        keep: Is given a round's scores and probabilities, in the order of the rows. They are
            dropped afterwards, so that the predictions of all rounds are never held together.
        labels: The rows that the splits refer to.
        backend: Where slow work goes.
        threads: Whether small fits may run side by side in this process.
        label: Names the progress that is reported.
    """
    in_threads = 0
    if threads and len(labels.scored) * (labels.n_classes or 1) <= MANY_SCORES:
        in_threads = len(list(takewhile(_is_small, rounds)))
    one_at_a_time = PerProcess(lambda: Lock())

    def in_place(function: Callable[[Piece], Kept], pieces: Sequence[Piece]) -> Iterator[Kept]:
        return chain(LOCAL.map(function, pieces[:in_threads]), map(function, pieces[in_threads:]))

    one_round = partial(_one_round, predict, keep, in_threads, one_at_a_time)
    return offload_if_slow(backend, one_round, list(enumerate(rounds)), label, in_place)


def _one_round(
    predict: PredictSplit,
    keep: Callable[[Array, Array | None], Kept],
    in_threads: int,
    one_at_a_time: "PerProcess[Lock]",
    numbered: tuple[int, Sequence[Split]],
) -> Kept:
    """The first `in_threads` rounds get one BLAS thread each, and the others take turns."""
    number, splits = numbered
    with one_blas_thread() if number < in_threads else one_at_a_time():
        return keep(*_pooled(predict, splits))


def _is_small(splits: Sequence[Split]) -> bool:
    return all(len(split.train) <= MAX_LABELS_IN_THREADS for split in splits)


def _pooled(predict: PredictSplit, splits: Sequence[Split]) -> tuple[Array, Array | None]:
    """Return the predictions of all `splits` as one array, in the order of the rows."""
    if len(splits) == 1:
        return predict(splits[0])
    in_order = np.argsort(np.concatenate([split.held_out for split in splits]))
    scores, probabilities = zip(*map(predict, splits), strict=True)
    pooled = None if probabilities[0] is None else np.vstack(probabilities)[in_order]
    return np.vstack(scores)[in_order], pooled
