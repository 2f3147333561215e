"""The labels that are most likely wrong: those that the model contradicts out of fold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeAlias

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.reliability import Name
from pretextlab.pipeline.fit.estimate import HeldOut

# A class is suspect if another is so many times as probable.
CLEARLY_LIKELIER = 2.0
# A number is suspect from this many median errors, which 1 in 250 Laplace errors exceed.
FAR_OFF = 8.0

# A class, a number, or a list of tags.
Label: TypeAlias = Name | float | list[Name]


@dataclass(frozen=True)
class Suspect:
    """A label that a model which has not seen it contradicts."""

    row: int
    """Its row's position among those of the source."""
    label: Label
    suggested: Label
    score: float
    """From 0 to 1, higher the more strongly it is contradicted. It is no probability."""

    def renamed(self, names: Mapping[str, Name]) -> "Suspect":
        """The same, with other `names` for its classes or tags."""

        def named(one: Label) -> Label:
            return [names[str(tag)] for tag in one] if isinstance(one, list) else names[str(one)]

        return replace(self, label=named(self.label), suggested=named(self.suggested))


def find_suspects(
    labels: Labels, results: HeldOut, source_rows: Callable[[Array], Array]
) -> list[Suspect]:
    """Return those of the held-out `labels` that the blend's `results` contradict, worst first.

    `source_rows` gives the positions in the source of sorted training rows.
    """
    if not len(labels.train):
        return []
    judge = {"classes": _of_classes, "tags": _of_tags, "numbers": _of_numbers}[labels.task]
    suggested, scores = judge(labels.train, results)
    if not len(found := np.flatnonzero(scores > 0)):
        return []

    def named(value: Array) -> Label:
        if labels.classes is None:
            return float(value)
        return list(compress(labels.classes, value)) if value.ndim else labels.classes[value]

    suspects = (
        Suspect(int(row), named(labels.train[at]), named(suggested[at]), float(scores[at]))
        for at, row in zip(found, source_rows(labels.train_rows[found]), strict=True)
    )
    return sorted(suspects, key=lambda one: -one.score)


def _of_classes(codes: Array, results: HeldOut) -> tuple[Array, Array]:
    """By how improbable the label is, which finds more wrong ones than a margin does.

    The rival is the class that was decided on, so that no class is suspect for being rare.
    """
    rows, decided = np.arange(len(codes)), results.predicted.argmax(axis=1)
    own, rival = results.outputs[rows, codes], results.outputs[rows, decided]
    return decided, (1 - own) * (rival > CLEARLY_LIKELIER * own)


def _of_tags(tags: Array, results: HeldOut) -> tuple[Array, Array]:
    """By the tag that is most clearly missing or too many."""
    rival = np.where(tags, 1 - results.outputs, results.outputs)
    is_wrong = (rival > CLEARLY_LIKELIER * (1 - rival)) & (tags != (results.predicted > 0))
    return tags ^ is_wrong, (rival * is_wrong).max(axis=1)


def _of_numbers(numbers: Array, results: HeldOut) -> tuple[Array, Array]:
    errors = np.abs(numbers - (predicted := results.outputs[:, 0]))
    # Where the model is all but exact, its errors say nothing of the labels.
    limit = max(FAR_OFF * np.median(errors), np.median(np.abs(numbers - np.median(numbers))))
    return predicted, 1 - limit / errors.clip(min=1e-300)
