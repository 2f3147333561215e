"""Any number of tags a row, from few labels."""

from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pretextlab.api.estimators.base import (
    FewLabelEstimator,
    PartialLabels,
    RandomState,
    Rows,
    codes_for,
    require_labels,
    score_known,
)
from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.reliability import Name
from pretextlab.sources.given_labels import given_tags, require_spelling


class FewLabelTagger(FewLabelEstimator):
    """A model that gives a row any number of tags, where only a few rows have a label.

    It works as `FewLabelClassifier` does. Each tag has a probability and a threshold of its own.

    Args:
        encoder: A pretrained text or image model to use as well: a Hugging Face name or a folder.
        random_state: Decides every random draw.
        check_spelling: Whether to refuse a rare label that looks like a frequent one mistyped.
        allow_shift: Whether only to warn of new data that is unlike the training data, such as a
            column in another unit. By default that is an error.

    Attributes:
        classes_: (tags,) the sorted tags.
        thresholds_: (tags,) the probability above which `predict` gives each.
        estimate_: The micro F1 to expect on new rows, with its interval.
        reliability_: Each tag's recall and precision, confusions, and confidence thresholds.
        suspects_: A DataFrame of the labels most likely wrong, worst first: `row` (its position
            in X), `label`, `suggested` and `score`. A saved model does not keep it.
        n_features_in_: The number of columns, after a fit on a DataFrame or an array of numbers.
        feature_names_in_: (n_features_in_,) their names, after a fit on a DataFrame.

    Example:
        >>> from pretextlab import FewLabelTagger
        >>> things = {"apple": ["fruit"], "car": [], "pear": ["fruit"], "door": []}
        >>> looks = {"red": ["colour"], "big": [], "green": ["colour"], "old": []}
        >>> X = [f"{look} {thing}" for thing in things for look in looks]
        >>> y = [looks[look] + things[thing] for thing in things for look in looks]
        >>> model = FewLabelTagger().fit([*X, "an apple"], [*y, None])  # The last has no label.
        >>> model.classes_.tolist()
        ['colour', 'fruit']
        >>> model.predict(["the red pear", "the old car"])
        [['colour', 'fruit'], []]
        >>> model.predict_proba(X).shape, model.estimate_["metric"]
        ((16, 2), 'micro_f1')
    """

    def __init__(
        self,
        encoder: str | None = None,
        random_state: RandomState = 0,
        *,
        check_spelling: bool = True,
        allow_shift: bool = False,
    ) -> None:
        super().__init__(encoder, random_state, allow_shift=allow_shift)
        self.check_spelling = check_spelling

    @property
    def classes_(self) -> Array:
        """(tags,) the sorted tags, in the order of the columns of `predict_proba`."""
        return np.array(self.predictor_.classes)

    @property
    def thresholds_(self) -> NDArray[np.float64]:
        """(tags,) the probability above which `predict` gives each tag."""
        return self.predictor_.rule.thresholds

    def fit(self, X: Rows, y: PartialLabels) -> Self:
        """Learn encoders from all rows of X, and heads and their blend from the labelled ones.

        Args:
            X: n rows: a DataFrame, an (n, d) array, n texts, or n images (paths, encoded bytes,
                PIL images or arrays).
            y: For each labelled row a list of tags, which may be empty, and None for the others.
                Or (n, tags) of 0 and 1, with NaN across a row that has no label.

        Returns:
            This estimator.

        Raises:
            InputError: If X cannot be read, or all labelled rows have the same tags.
        """
        rows = _tags_of(X, y, type(self).__name__)
        if self.check_spelling:
            require_spelling(rows)
        given = [row for row in rows if row is not None]
        tags = {tag for row in given for tag in row}
        if len({isinstance(tag, str) for tag in tags}) > 1:
            raise InputError("Some tags in y are texts and some are numbers. Make them all texts.")
        if len(set(map(frozenset, given))) == 1:
            raise InputError(
                f"All labelled rows have the tags {given[0]!r}, so there is nothing to learn. "
                "Label rows of another kind."
            )
        names = codes_for(tags)
        codes = {tag: code for code, tag in names.items()}
        coded = (None if row is None else [codes[tag] for tag in row] for row in rows)
        self.predictor_ = self._fit(X, np.fromiter(coded, object, len(rows)), "tags", names=names)
        return self

    def predict_proba(self, X: Rows) -> NDArray[np.float64]:
        """Predict the probability of each tag, calibrated by cross-validation.

        Args:
            X: m rows, of the kind that `fit` was given.

        Returns:
            (m, tags), in the order of `classes_`.
        """
        rows = self._read(X)
        return self.predictor_.outputs(rows)

    def predict(self, X: Rows) -> list[list[Name]]:
        """Predict each row's tags.

        Args:
            X: m rows, of the kind that `fit` was given.

        Returns:
            m lists of values of `classes_`. A list may be empty.
        """
        marks = self.predict_proba(X) > self.thresholds_
        return [list(compress(self.predictor_.classes or (), row)) for row in marks]

    def score(self, X: Rows, y: PartialLabels, sample_weight: ArrayLike | None = None) -> float:
        """Score the predictions for the rows that have a label.

        Args:
            X: m rows, of the kind that `fit` was given.
            y: Their tags, as for `fit`.
            sample_weight: (m,) weights of the rows.

        Returns:
            The micro F1: the F1 of all pairs of a row and a tag.
        """
        predicted, rows = self.predict(X), _tags_of(X, y, "score")
        known = np.array([row is not None for row in rows], bool)
        return score_known(_micro_f1, rows, known, np.fromiter(predicted, object), sample_weight)


def _tags_of(X: Rows, y: PartialLabels | None, caller: str) -> Array:
    require_labels(X, y, caller)
    return given_tags(y)


def _micro_f1(truth: list[list[Name]], predicted: Array, sample_weight: Array | None) -> float:
    pairs = zip(map(set, truth), map(set, predicted), strict=True)
    sizes = [(2 * len(own & found), len(own) + len(found)) for own, found in pairs]
    hits, both = np.average(sizes, axis=0, weights=sample_weight)
    return float(hits / both) if both else 1.0
