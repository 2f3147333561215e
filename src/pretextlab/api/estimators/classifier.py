"""One class a row, from few labels."""

from collections.abc import Collection, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets

from pretextlab.api.estimators.base import (
    FewLabelEstimator,
    PartialLabels,
    RandomState,
    Rows,
    codes_for,
    known_labels,
    score_known,
)
from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.reliability import Name
from pretextlab.sources.class_names import given_classes, require_named, words_for
from pretextlab.sources.given_labels import require_spelling


class FewLabelClassifier(ClassifierMixin, FewLabelEstimator):  # type: ignore[misc]
    """A classifier for texts, images or tables of which only a few rows have a label.

    It learns several encoders from all rows, cross-validates a head on each, and blends them by
    how well they did. The encoders are kept in the home's store, so a fit with other labels for the
    same rows is quick.

    Args:
        encoder: A pretrained text or image model to use as well: a Hugging Face name or a folder.
        random_state: Decides every random draw.
        metric: What `predict` maximises: "balanced_accuracy", "accuracy" or "f1".
        classes: The names of all classes, or a dict from name to description. With them, texts
            and images need no label. Images then need an `encoder` that reads text too.
        missing_labels: The values in y that mean "no label", besides None and NaN. By default
            these are clear placeholders, such as -1 in most rows.
        check_spelling: Whether to refuse a rare label that looks like a frequent one mistyped.
        allow_shift: Whether only to warn of new data that is unlike the training data, such as a
            column in another unit. By default that is an error.

    Attributes:
        classes_: (classes,) the sorted labels.
        estimate_: The score to expect on new rows under `metric`, with its interval.
        reliability_: Each class's recall and precision, confusions, and confidence thresholds.
        suspects_: A DataFrame of the labels most likely wrong, worst first: `row` (its position
            in X), `label`, `suggested` and `score`. A saved model does not keep it.
        n_features_in_: The number of columns, after a fit on a DataFrame or an array of numbers.
        feature_names_in_: (n_features_in_,) their names, after a fit on a DataFrame.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from pretextlab import FewLabelClassifier
        >>> X, species = load_iris(return_X_y=True)
        >>> y = [label if row % 5 == 0 else None for row, label in enumerate(species[::2])]
        >>> model = FewLabelClassifier().fit(X[::2], y)  # 75 rows, 15 of them labelled
        >>> model.classes_.tolist()
        [0, 1, 2]
        >>> model.predict(X[1::2]).shape, model.predict_proba(X[1::2]).shape
        ((75,), (75, 3))
        >>> model.score(X[1::2], species[1::2]) > 0.8
        True
        >>> model.estimate_["metric"]
        'balanced_accuracy'

        A saved model loads as the same estimator.

        >>> import tempfile, pretextlab
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model")
        ...     loaded = pretextlab.load(f"{folder}/model")
        >>> bool((loaded.transform(X) == model.transform(X)).all())
        True
    """

    def __init__(
        self,
        encoder: str | None = None,
        random_state: RandomState = 0,
        metric: str = "balanced_accuracy",
        classes: Collection[Name] | None = None,
        *,
        missing_labels: Sequence[str | float] | None = None,
        check_spelling: bool = True,
        allow_shift: bool = False,
    ) -> None:
        super().__init__(
            encoder, random_state, missing_labels=missing_labels, allow_shift=allow_shift
        )
        self.metric = metric
        self.classes = classes
        self.check_spelling = check_spelling

    @property
    def classes_(self) -> Array:
        """(classes,) the sorted labels, in the order of the columns of `predict_proba`."""
        return np.array(self.predictor_.classes)

    def fit(self, X: Rows, y: PartialLabels | None = None) -> Self:
        """Learn encoders from all rows of X, and heads and their blend from the labelled ones.

        Args:
            X: n rows: a DataFrame, an (n, d) array, n texts, or n images (paths, encoded bytes,
                PIL images or arrays).
            y: (n,) classes, with None or NaN where a row has no label. With `classes` it may be
                left out.

        Returns:
            This estimator.

        Raises:
            InputError: If X cannot be read, or there are fewer than two classes.
        """
        words = None if self.classes is None else words_for(given_classes(self.classes, "classes"))
        named = [] if self.classes is None else np.array(list(self.classes)).tolist()
        if y is None and named:
            y = [None] * len(X)
        caller, listed = type(self).__name__, np.array(named) if named else None
        values, known = known_labels(X, y, caller, "classes", self.missing_labels, listed)
        given = np.array(values[known].tolist())
        if len(given):
            # Twice, since it warns where most labels are alone in their class, as few labels are.
            check_classification_targets(np.tile(given, 2))
        if self.check_spelling and not named:
            require_spelling(values)
        if named:
            require_named(given.tolist(), named, "y")
        elif len(found := np.unique(given).tolist()) == 1:
            raise InputError(
                f"All labels are {found[0]!r}: from 1 class there is nothing to learn."
            )
        names = codes_for(named or found)
        codes = {name: code for code, name in names.items()}
        labels = np.full(len(values), None, object)
        labels[known] = [codes[name] for name in given.tolist()]
        described = (
            dict(zip(map(codes.__getitem__, named), words.values(), strict=True)) if words else None
        )
        self.predictor_ = self._fit(X, labels, "classes", self.metric, names, described)
        return self

    def predict_proba(self, X: Rows) -> NDArray[np.float64]:
        """Predict the probability of each class, calibrated by cross-validation.

        Args:
            X: m rows, of the kind that `fit` was given.

        Returns:
            (m, classes), in the order of `classes_`.
        """
        rows = self._read(X)
        return self.predictor_.outputs(rows)

    def predict(self, X: Rows) -> Array:
        """Predict the class that is best for `metric`, which need not be the most probable one.

        Args:
            X: m rows, of the kind that `fit` was given.

        Returns:
            (m,) values of `classes_`.
        """
        probabilities = self.predict_proba(X)
        return np.asarray(self.classes_[self.predictor_.decide(probabilities)])

    def novelty(self, X: Rows) -> NDArray[np.float64]:
        """Say how little each row resembles any known class.

        Args:
            X: m rows, of the kind that `fit` was given.

        Returns:
            (m,) from 0 to 1, higher where a row resembles no known class.

        Raises:
            InputError: If the model was fitted by release 0.2.
        """
        rows = self._read(X)
        if not self.predictor_.novelty:
            raise InputError("This model was fitted by a release without novelty. Fit it again.")
        return np.asarray(self.predictor_.predictions(rows)["novelty"])

    def score(self, X: Rows, y: PartialLabels, sample_weight: ArrayLike | None = None) -> float:
        """Score the predictions for the rows that have a label.

        Args:
            X: m rows, of the kind that `fit` was given.
            y: (m,) classes, with None or NaN where a row has no label.
            sample_weight: (m,) weights of the rows.

        Returns:
            The accuracy, whatever `metric` is.
        """
        predicted = self.predict(X)
        values, known = known_labels(X, y, "score", "classes", self.missing_labels, self.classes_)
        return score_known(accuracy_score, values, known, predicted, sample_weight)
