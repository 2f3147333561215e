"""The protocols of the scoring step: on which splits a head is fitted, and what is kept.

Runs and advice use `LearningCurves`, and fits use `OutOfFold`.
"""

from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass
from typing import ClassVar

import numpy as np
from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.evaluation.curves import Scorer, curve_state, learning_curve
from pretextlab.evaluation.draws import Budget, Draws
from pretextlab.evaluation.folds import NEVER_HELD_OUT, folds_with_known_classes
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS
from pretextlab.evaluation.splits import PredictSplit, Split, predict_splits
from pretextlab.execution.backend import Backend
from pretextlab.spec.evaluation import Evaluation
from pretextlab.store.state import State

# The folds of a fit's cross-validation.
FOLDS = 5


class ScoringProtocol(ABC):
    """A protocol holds only settings, so that it is small enough to be a step's argument."""

    seed: int
    """Decides the splits, and is given to the head."""
    max_unlabelled: ClassVar[int]
    """A head that sees unlabelled rows is given a sample of at most this many."""

    @abstractmethod
    def recipe(self, labels: Labels) -> dict[str, JsonValue]:
        """Return all that the store key must know of this protocol."""

    @abstractmethod
    def apply(self, predict: PredictSplit, labels: Labels, backend: Backend) -> State:
        """Call `predict` on each of the protocol's splits, and return what is to be stored."""


@dataclass(frozen=True)
class LearningCurves(ScoringProtocol):
    """Fits on random draws of each budget of labels, and keeps a `Curve` of their scores.

    A draw is scored on the test rows, or else by cross-validation.
    """

    evaluation: Evaluation
    metric: str
    """The name of the main metric."""
    seed: int

    max_unlabelled = 20_000

    def draws(self, labels: Labels) -> Draws:
        settings, folds, groups = self.evaluation, None, None
        if labels.cross_validated:
            folds, groups = settings.folds, labels.groups
        rows, count = labels.train_rows, settings.draws
        places = rows, max(len(rows) + labels.copies, rows.max(initial=0) + 1)
        return Draws(
            labels.train,
            labels.n_classes,
            count,
            self.seed,
            settings.sampling,
            folds,
            groups,
            places,
        )

    def budgets(self, labels: Labels) -> list[Budget]:
        """Return the budgets that these labels can fill, in rising order."""
        # A second label may be a number where the first is a class.
        if self.evaluation.per_class and labels.task != "classes":
            return self.draws(labels).budgets(None)
        asked = [size for size in self.evaluation.budgets or () if size or labels.classes]
        return self.draws(labels).budgets(asked, self.evaluation.per_class)

    def scorer(self, labels: Labels) -> Scorer:
        return Scorer(labels, METRICS[self.metric], self.seed)

    def recipe(self, labels: Labels) -> dict[str, JsonValue]:
        draws = self.draws(labels)
        return {
            "metric": self.metric,
            "budgets": [list(astuple(budget)) for budget in self.budgets(labels)],
            "draws": [draws.count, draws.sampling, draws.folds, draws.seed],
        }

    def apply(self, predict: PredictSplit, labels: Labels, backend: Backend) -> State:
        scorer, draws, budgets = self.scorer(labels), self.draws(labels), self.budgets(labels)
        return curve_state(learning_curve(predict, scorer, draws, budgets, backend))


@dataclass(frozen=True)
class OutOfFold(ScoringProtocol):
    """Cross-validates once, and keeps the array `outputs`: probabilities or numbers, (n, outputs).

    It has a row for each label that is held out, from the fit that did not see it.
    """

    seed: int
    halved: bool = False
    """Whether each fit sees only half of the other folds, to show what more labels are worth."""

    max_unlabelled = 10_000

    def folds(self, labels: Labels) -> Array:
        """Return the fold in which each label is held out (n,), or NEVER_HELD_OUT."""
        return folds_with_known_classes(labels, FOLDS, self.seed)

    def recipe(self, labels: Labels) -> dict[str, JsonValue]:
        return {"out_of_fold": [FOLDS, self.halved, self.seed]}

    def apply(self, predict: PredictSplit, labels: Labels, backend: Backend) -> State:
        folds = self.folds(labels)
        numbers = np.unique(folds[folds != NEVER_HELD_OUT])
        unseen = 1 + (len(numbers) - 1) // 2 if self.halved else 1
        rounds = []
        for at, fold in enumerate(numbers):
            is_seen = ~np.isin(folds, np.roll(numbers, -at)[:unseen])
            rounds.append([Split(np.flatnonzero(is_seen), np.flatnonzero(folds == fold))])
        by_fold = predict_splits(
            predict, rounds, _outputs, labels, backend, label="Cross-validating"
        )
        # Numbers may have a large offset, which single precision would lose.
        precision = np.float32 if labels.classes else np.float64
        outputs = np.zeros((len(folds), labels.n_classes or 1), precision)
        for fold, own in zip(numbers, by_fold, strict=True):
            outputs[folds == fold] = own
        return State(arrays={"outputs": outputs[folds != NEVER_HELD_OUT]})


def _outputs(scores: Array, probabilities: Array | None) -> Array:
    return scores if probabilities is None else probabilities
