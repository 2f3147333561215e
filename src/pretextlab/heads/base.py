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
from pretextlab.encoders.trained_network import TrainedNetwork
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.heads.calibration import softmax
from pretextlab.parts.base import Part
from pretextlab.parts.registry import any_of
from pretextlab.sources.dataset import Dataset
from pretextlab.store.state import State

NETWORK, LAYER = "network", "layer"
# The scoring step adds this setting to the state of a head that it fitted on tags.
OF_TAGS = "of_tags"


@dataclass(frozen=True)
class Examples:
    """The labelled rows that a head's `fit` is given.

    Attributes:
        features: The encoder's features of the labelled rows, (n, d), dense or CSR.
        labels: (n,) class codes from 0, or numbers. Tags are (n, tags) truth values.
        n_classes: The classes or tags of the whole task, so one may have no row here. None if
            the labels are numbers.
        unlabelled: The features of other training rows, (m, d), if the head `sees_unlabelled`.
        seed: For the head's random numbers.
        weights: (n,) what each row counts, where the head `class_names` has added guessed ones.

    Example:
        >>> examples = Examples(np.array([[0.1], [0.9]]), np.array([0, 2]), n_classes=3)
        >>> examples.targets().tolist()
        [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
    """

    features: Matrix
    labels: Array
    n_classes: int | None
    unlabelled: Matrix | None = None
    seed: int = 0
    weights: Array | None = None

    @property
    def task(self) -> Task:
        """What the labels are: "classes", "numbers" or "tags"."""
        if self.n_classes is None:
            return "numbers"
        return "tags" if self.labels.ndim == 2 else "classes"

    def targets(self) -> Array:
        """The labels as a matrix of float64.

        Returns:
            One-hot rows or the tags as 0 and 1, (n, n_classes), or the numbers as (n, 1).
        """
        if self.labels.ndim == 2:
            return self.labels.astype(np.float64)
        if self.n_classes is None:
            return self.labels[:, None].astype(np.float64)
        return np.equal.outer(self.labels, np.arange(self.n_classes)).astype(np.float64)


class HeadPart(Part):
    """The base of both sorts of head: `Head` takes features, and `EndToEndHead` takes rows."""

    family = "head"
    keeps_rows: ClassVar[bool] = False
    takes_numbers: ClassVar[bool] = True
    takes_tags: ClassVar[bool] = True

    kind: str = ""

    def check(self, encoder: Encoder) -> None:
        """Raise ValueError, with the remedy, if this head cannot be used with `encoder`."""

    def require_task(self, task: Task) -> None:
        """Raise InputError if this head cannot predict such labels."""
        if task == "numbers" and not self.takes_numbers:
            raise InputError(
                f"The {self.kind} head predicts classes, but the labels are numbers. Use "
                "ridge, svm, forest or neighbours, or read the labels as classes."
            )
        if task == "tags" and not self.takes_tags:
            raise InputError(
                f"The {self.kind} head gives a row one label, but the labels are tags. Use "
                "ridge, logistic, svm, forest or neighbours."
            )


class Head(HeadPart):
    """The base of a part that predicts the label from an encoder's features.

    Derive from it, declare the settings as annotated attributes, and write `fit` and `predict`.
    It may also state its `memory`: there, `sizes.rows` is the most labels that one fit sees, and
    `sizes.inputs` holds the widths of the features and of the targets.

    Attributes:
        kind: The name that a spec gives it, such as `my_parts:ClassMeans`. It is set for you.
        sees_unlabelled: Set it on the class, and `Examples.unlabelled` is filled.
        keeps_rows: Set it on the class if labelled rows can be read back from its state.
        takes_numbers: Set it to False on the class, and a run refuses such labels at its start.
        takes_tags: The same for tags.

    Example:
        >>> class ClassMeans(Head):
        ...     def fit(self, examples):
        ...         one_hot = examples.targets()
        ...         counts = np.maximum(one_hot.sum(axis=0), 1)[:, None]
        ...         return State(arrays={"means": one_hot.T @ examples.features / counts})
        ...
        ...     def predict(self, state, features):
        ...         distances = np.linalg.norm(features[:, None] - state.arrays["means"], axis=2)
        ...         return np.exp(-distances)
        ...
        ...     def memory(self, sizes):
        ...         features, targets = sizes.inputs
        ...         return 8 * sizes.rows * features.columns * targets.columns
        >>> head = ClassMeans()
        >>> state = head.fit(Examples(np.array([[0.0], [1.0], [5.0]]), np.array([0, 0, 1]), 2))
        >>> scores = head.predict(state, np.array([[0.5], [4.0]]))
        >>> head.probabilities(state, scores).round(2).tolist()
        [[0.99, 0.01], [0.08, 0.92]]
    """

    sees_unlabelled: ClassVar[bool] = False

    @abstractmethod
    def fit(self, examples: Examples) -> State:
        """Learn from the labelled rows. A learning curve calls this for every draw of labels.

        Args:
            examples: The features (n, d) and the labels (n,).

        Returns:
            All that `predict` needs. Nothing else is kept.
        """

    @abstractmethod
    def predict(self, state: State, features: Matrix) -> Array:
        """Estimate `Examples.targets` for new rows.

        Args:
            state: What `fit` returned.
            features: (n, d), dense or CSR.

        Returns:
            Scores (n, n_classes), of which the largest names the class, or numbers (n, 1).
            A tag is predicted where its score is at least 0.5.
        """

    def probabilities(self, state: State, scores: Array) -> Array:
        """Turn scores into class probabilities. By default, positive scores are normalised.

        Args:
            state: What `fit` returned.
            scores: What `predict` returned, (n, n_classes).

        Returns:
            (n, n_classes), with rows that sum to 1. Each tag has a probability of its own, which
            is by default its score, kept between 0.001 and 0.999.
        """
        if state.settings.get(OF_TAGS):
            return np.asarray(np.clip(scores, 0.001, 0.999))
        positive = np.maximum(scores, 1e-9)
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))


def outputs_of(
    head: "Head | TuningHead", state: State, features: Matrix, n_classes: int | None
) -> Array:
    """A fitted head's class probabilities (n, n_classes), or its numbers (n, 1)."""
    scores = head.predict(state, features)
    return scores if n_classes is None else head.probabilities(state, scores)


@dataclass(frozen=True)
class RowExamples:
    """One draw of labelled training rows, for a network that trains on the rows themselves.

    Attributes:
        dataset: The stored rows of both splits.
        start: For a `TuningHead`, the method's network. For any other, its fitted view.
        rows: The sorted positions (n,) of the labelled rows among the training rows.
        labels: (n,) class codes from 0, or numbers.
        n_classes: The classes of the whole task, or None for numbers.
        seed: For the network's random numbers.
        checkpoints: A folder that outlives a killed run.
        backend: Where the training runs.
        keep_in: If given, the folder for the states NETWORK and LAYER of the trained network.
    """

    dataset: Dataset
    start: TrainedNetwork | FittedView
    rows: Array
    labels: Array
    n_classes: int | None
    seed: int
    checkpoints: Path
    backend: Backend = LOCAL
    keep_in: Path | None = None


class EndToEndHead(HeadPart):
    """A network that trains on the rows themselves, and not on an encoder's features."""

    budgets: list[Annotated[int, Field(ge=1)] | Literal["all"]] | None = None
    """Train at these of the evaluation's budgets only."""
    draws: int | None = Field(None, ge=2)
    """Train on at most this many draws of each budget."""

    takes_tags = False
    unkeyed = frozenset({"budgets", "draws"})

    @abstractmethod
    def fit_and_predict(self, examples: RowExamples) -> Array:
        """Train, and predict all test rows: probabilities (n_test, n_classes), or (n_test,)."""


class TuningHead(EndToEndHead):
    """Trains the method's own network further, under a linear layer. A run saves both."""

    augment: bool = True

    def predict(self, state: State, features: Matrix) -> Array:
        """The outputs (n, outputs) of the layer whose `state` this is."""
        return np.asarray(features @ state.arrays["weights"] + state.arrays["intercept"])

    def probabilities(self, state: State, scores: Array) -> Array:
        return softmax(scores)


AnyHead = Annotated[SerializeAsAny[HeadPart], any_of("head")]
