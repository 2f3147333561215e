"""A head is fitted on the labelled rows, and predicts the label."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, SerializeAsAny

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Encoder
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.parts.base import Part
from pretextlab.parts.registry import any_of
from pretextlab.sources.dataset import Dataset
from pretextlab.store.state import State


@dataclass(frozen=True)
class Examples:
    features: Matrix  # (n, d), dense or CSR
    labels: Array  # (n,): class codes from 0, or numbers
    n_classes: int | None
    """Of the whole task, so a class may have no row here. None for numbers."""
    unlabelled: Matrix | None = None
    """The features of other training rows, (m, d), for a head that sees them."""
    seed: int = 0

    def targets(self) -> Array:
        """The labels as columns, (n, outputs): one-hot, or the number."""
        if self.n_classes is None:
            return self.labels[:, None].astype(np.float64)
        return np.equal.outer(self.labels, np.arange(self.n_classes)).astype(np.float64)


class HeadPart(Part):
    family = "head"
    keeps_rows: ClassVar[bool] = False
    """Whether labelled rows can be read from its state."""

    kind: str = ""

    def check(self, encoder: Encoder) -> None:
        """Raises ValueError, with the remedy, if it cannot stand on `encoder`."""


class Head(HeadPart):
    """Derive from this, with settings as annotated attributes, and write `fit` and `predict`."""

    sees_unlabelled: ClassVar[bool] = False

    @abstractmethod
    def fit(self, examples: Examples) -> State: ...

    @abstractmethod
    def predict(self, state: State, features: Matrix) -> Array:
        """Estimates of `Examples.targets`: (n, n_classes), or (n, 1) for numbers."""

    def probabilities(self, state: State, scores: Array) -> Array:
        """(n, n_classes), from what `predict` returned."""
        positive = np.maximum(scores, 1e-9)
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))


def outputs_of(head: Head, state: State, features: Matrix, n_classes: int | None) -> Array:
    """Class probabilities (n, n_classes), or numbers (n, 1)."""
    scores = head.predict(state, features)
    return scores if n_classes is None else head.probabilities(state, scores)


@dataclass(frozen=True)
class RowExamples:
    """One budget of labelled training rows, and the fitted encoder that a network starts from."""

    dataset: Dataset
    view: FittedView
    start: State
    rows: Array  # (n,), sorted
    labels: Array  # (n,)
    n_classes: int | None
    seed: int
    checkpoints: Path
    backend: Backend = LOCAL


class EndToEndHead(HeadPart):
    """A network that trains on the rows behind an encoder's view, and not on its features."""

    budgets: list[Annotated[int, Field(ge=1)] | Literal["all"]] | None = None
    """Train at these of the evaluation's budgets only."""
    draws: int | None = Field(None, ge=2)
    """Train on at most this many draws of each budget."""

    unkeyed = frozenset({"budgets", "draws"})

    @abstractmethod
    def fit_and_predict(self, examples: RowExamples) -> Array:
        """For all test rows: class probabilities (n_test, n_classes), or numbers (n_test,)."""


AnyHead = Annotated[SerializeAsAny[HeadPart], any_of("head")]
