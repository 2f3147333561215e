"""Class names in place of labels: the rows nearest to each name stand in, until real ones come."""

from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator
from scipy import special

from pretextlab.arrays import Array, Matrix, dense, stacked
from pretextlab.encoders.base import Encoder
from pretextlab.encoders.class_names import (
    centre_and_spread,
    features_and_closeness,
    require_class_names,
)
from pretextlab.heads.base import AnyHead, Examples, outputs_of
from pretextlab.heads.logistic import LogisticHead
from pretextlab.heads.matrices import class_sums
from pretextlab.heads.shallow import WeightedHead
from pretextlab.heads.wrapping import WrappingHead
from pretextlab.neighbours.search import unit_rows
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.store.state import State

# A class's guessed rows together weigh as much as so many labels, and nothing once it has enough.
NAME_WORTH, ENOUGH_LABELS = 3, 20
# Each class gets up to so many guessed rows. Only the first few may be nearer to another class.
MOST_GUESSES, FEWEST_GUESSES = 50, 5
# In choosing them, the weights of the lead over the next class, and of a class's first label.
_LEAD_WEIGHT, _LABEL_WEIGHT = 2.0, 0.25
# The weight of the nearest name in a prediction, beside MOST_GUESSES a class and no label.
_NAME_WEIGHT = 0.3
# The prior log odds that the names mean something, and the share of labels that defy even those.
_LOG_ODDS_OF_MEANING, _DEFIANT = 4.0, 0.2
# For a plan: the most unlabelled rows that a protocol gives.
_UNLABELLED = 20_000


class ClassNamesHead(WrappingHead):
    """Fits another head on the labels, and on the unlabelled rows that best fit each class's name.

    It needs the encoder `class_names`, and no label. The names count for less with each label, and
    for nothing once the labels contradict them.
    """

    sees_unlabelled: ClassVar[bool] = True
    takes_numbers: ClassVar[bool] = False
    takes_tags: ClassVar[bool] = False

    kind: Literal["class_names"] = "class_names"
    of: AnyHead = LogisticHead(C=10)
    """The head that is fitted: logistic, ridge, pcr or distilled_forest."""
    balanced: bool = False
    """Whether every class weighs the same, however few of the labels it has."""

    @model_validator(mode="after")
    def _takes_weights(self) -> Self:
        if not isinstance(self.of, WeightedHead) or self.of.keeps_rows:
            raise ValueError(f"{self.of.kind} cannot learn from class names. Use logistic or ridge")
        return self

    def check(self, encoder: Encoder) -> None:
        require_class_names(self.kind, encoder)

    def memory(self, sizes: Sizes) -> MemoryNeed:
        features, targets = sizes.inputs
        guessed = min(MOST_GUESSES * targets.columns, _UNLABELLED)
        inner = self.of.memory(replace(sizes, rows=sizes.rows + guessed))
        own = _UNLABELLED * (2 * features.row_bytes + 48 * targets.columns)
        return MemoryNeed(own + (inner.own if isinstance(inner, MemoryNeed) else inner or 0))

    def fit(self, examples: Examples) -> State:
        self.require_task(examples.task)
        known = _Evidence(examples)
        scores = known.scores()
        state = self._fit_with(known, scores)
        if known.is_guessing:
            # A head that has seen all classes' rows chooses better ones than the names did.
            found = outputs_of(self._inner, state, known.others, known.count)
            state = self._fit_with(known, scores + _standardised(np.log(found)))
        evidence = (1 + known.sizes.mean()) * known.most_guesses / MOST_GUESSES
        weight = _NAME_WEIGHT * known.trust / np.sqrt(evidence) / known.spread
        settings = state.settings | {"name_weight": float(weight)}
        return State(settings, state.arrays | {"usual_closeness": known.usual})

    def predict(self, state: State, features: Matrix) -> Array:
        usual = state.arrays["usual_closeness"]
        own, closeness = features_and_closeness(features, len(usual))
        logits = np.log(outputs_of(self._inner, state, own, len(usual)))
        logits += state.settings["name_weight"] * (closeness - usual)
        return np.asarray(special.softmax(logits, axis=1))

    def _fit_with(self, known: "_Evidence", scores: Array) -> State:
        """Fit the inner head on the labels, and on the rows that `scores` (m, classes) suggest."""
        rows, codes = known.guesses(scores)
        worth = NAME_WORTH * (1 - known.sizes / ENOUGH_LABELS)
        # A class without a label has only its name, however little that is trusted.
        worth *= np.where(known.sizes > 0, known.trust, 1)
        labels = np.append(known.labels, codes)
        weights = np.append(np.ones(len(known.labels)), worth[codes] / np.bincount(codes)[codes])
        if self.balanced and len(labels):
            totals = np.bincount(labels, weights)
            weights *= totals[totals > 0].mean() / totals[labels]
        features = stacked([known.rows, known.others[rows]])
        return self._inner.fit(
            Examples(features, labels, known.count, known.others, known.seed, weights)
        )


class _Evidence:
    """What the names and n labels say of the m unlabelled rows.

    Attributes:
        rows: (n, d) the features of the labelled rows, without their closeness to the names.
        others: (m, d) those of the unlabelled ones.
        sizes: (classes,) the labels of each.
        usual: (classes,) each name's mean closeness. Some are close to everything.
        spread: The deviation of a row's closeness among the names.
        trust: The probability that the names mean something, given the labels.
        most_guesses: How many rows may stand in for a class's labels.
    """

    def __init__(self, examples: Examples) -> None:
        self.count, self.seed = examples.n_classes or 0, examples.seed
        self.labels = examples.labels.astype(np.int64)
        self.sizes = np.bincount(self.labels, minlength=self.count)
        others = examples.features[:0] if examples.unlabelled is None else examples.unlabelled
        self.rows, of_rows = features_and_closeness(examples.features, self.count)
        self.others, of_others = features_and_closeness(others, self.count)
        both = np.vstack([of_rows, of_others])
        self.usual, self.spread = centre_and_spread(both)
        of_rows, self._by_name = np.split((both - self.usual) / self.spread, [len(of_rows)])
        likely = special.softmax(of_rows, axis=1)[np.arange(len(of_rows)), self.labels]
        evidence = np.log((1 - _DEFIANT) * self.count * likely + _DEFIANT).sum()
        self.trust = float(special.expit(_LOG_ODDS_OF_MEANING + evidence))
        is_worth_it = (self.sizes < ENOUGH_LABELS) & (self.trust > 1e-3)
        self._wanting = np.flatnonzero(is_worth_it | (self.sizes == 0))
        self.is_guessing = bool(len(self._wanting) and len(of_others))
        # At most half of an even share, so that the rows between two classes are left out.
        self.most_guesses = int(np.clip(len(both) // self.count // 2, 1, MOST_GUESSES))

    def scores(self) -> Array:
        """(m, classes) how well each unlabelled row fits a class's name and its labelled rows."""
        scores = np.where(self.sizes > 0, self.trust, 1) * self._by_name
        if self.is_guessing and len(self.labels):
            centres = unit_rows(class_sums(self.rows, self.labels, self.count))
            near = _standardised(dense(self.others @ centres.T))
            scores += _LABEL_WEIGHT * np.sqrt(self.sizes) * near
        return np.asarray(scores)

    def guesses(self, scores: Array) -> tuple[Array, Array]:
        """The positions (g,) of the best rows by `scores` (m, classes), and their classes (g,)."""
        if not self.is_guessing:
            return self.labels[:0], self.labels[:0]
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T[:, :, None]
        leads = scores - np.where(scores == first, second, first)
        merits = (scores + _LEAD_WEIGHT * leads)[:, self._wanting]
        best = np.argsort(-merits, axis=0, kind="stable")[: self.most_guesses]
        codes = np.broadcast_to(self._wanting, best.shape)
        kept = (leads[best, codes] > 0) | (np.arange(len(best))[:, None] < FEWEST_GUESSES)
        return best[kept], codes[kept]


def _standardised(scores: Array) -> Array:
    centre, spread = centre_and_spread(scores)
    return np.asarray((scores - centre) / spread)
