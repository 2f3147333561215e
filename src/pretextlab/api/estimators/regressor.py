"""A number a row, from few labels."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array

from pretextlab.api.estimators.base import (
    FewLabelEstimator,
    PartialLabels,
    Rows,
    known_labels,
    score_known,
)
from pretextlab.model.conformal import LEVEL


class FewLabelRegressor(RegressorMixin, FewLabelEstimator):  # type: ignore[misc]
    """A regressor for texts, images or tables of which only a few rows have a label.

    It works as `FewLabelClassifier` does, for labels that are numbers. If no label is negative,
    no prediction is.

    Args:
        encoder: A pretrained text or image model to use as well: a Hugging Face name or a folder.
        random_state: Decides every random draw.
        missing_labels: The values in y that mean "no label", besides None and NaN. By default
            these are clear placeholders, such as -999 in most rows.
        allow_shift: Whether only to warn of new data that is unlike the training data, such as a
            column in another unit. By default that is an error.

    Attributes:
        estimate_: The mean absolute error to expect on new rows, with its interval.
        suspects_: A DataFrame of the labels most likely wrong, worst first: `row` (its position
            in X), `label`, `suggested` and `score`. A saved model does not keep it.
        n_features_in_: The number of columns, after a fit on a DataFrame or an array of numbers.
        feature_names_in_: (n_features_in_,) their names, after a fit on a DataFrame.

    Example:
        >>> import numpy as np
        >>> from pretextlab import FewLabelRegressor
        >>> X = np.random.default_rng(0).normal(size=(90, 3))
        >>> target = X @ [2.0, -2.0, 1.0]
        >>> y = np.where(np.arange(90) < 30, target, np.nan)
        >>> model = FewLabelRegressor().fit(X, y)
        >>> model.predict(X[30:]).shape
        (60,)
        >>> model.score(X[30:], target[30:]) > 0.9
        True
        >>> low, high = model.predict_interval(X[30:]).T
        >>> bool(((low <= model.predict(X[30:])) & (model.predict(X[30:]) <= high)).all())
        True
        >>> model.estimate_["metric"]
        'mae'
    """

    def fit(self, X: Rows, y: PartialLabels) -> Self:
        """Learn encoders from all rows of X, and heads and their blend from the labelled ones.

        Args:
            X: n rows: a DataFrame, an (n, d) array, n texts, or n images (paths, encoded bytes,
                PIL images or arrays).
            y: (n,) numbers, with None or NaN where a row has no label.

        Returns:
            This estimator.

        Raises:
            InputError: If X cannot be read, or y has fewer than two different numbers.
        """
        values, known = known_labels(X, y, type(self).__name__, "numbers", self.missing_labels)
        labels, given = np.full(len(values), np.nan), np.array(values[known].tolist())
        labels[known] = check_array(given, ensure_2d=False, ensure_min_samples=0, input_name="y")
        self.predictor_ = self._fit(X, labels, "numbers")
        return self

    def predict(self, X: Rows) -> NDArray[np.float64]:
        """Predict each row's number.

        Args:
            X: m rows, of the kind that `fit` was given.

        Returns:
            (m,) numbers.
        """
        rows = self._read(X)
        return self.predictor_.outputs(rows)[:, 0]

    def predict_interval(self, X: Rows, level: float = LEVEL) -> NDArray[np.float64]:
        """Give each row an interval, which is wider where the model knows less.

        Args:
            X: m rows, of the kind that `fit` was given.
            level: The share of rows like the labelled ones whose number lies in their interval.

        Returns:
            (m, 2) the low and the high ends.

        Raises:
            InputError: If the labels were too few for `level`: 0.9 needs 9, and 0.99 needs 99.
        """
        rows = self._read(X)
        return self.predictor_.intervals(rows, level)

    def score(self, X: Rows, y: PartialLabels, sample_weight: ArrayLike | None = None) -> float:
        """Score the predictions for the rows that have a label.

        Args:
            X: m rows, of the kind that `fit` was given.
            y: (m,) numbers, with None or NaN where a row has no label.
            sample_weight: (m,) weights of the rows.

        Returns:
            R², the share of the labels' variance that the predictions explain.
        """
        predicted = self.predict(X)
        values, known = known_labels(X, y, "score", "numbers", self.missing_labels)
        return score_known(r2_score, values, known, predicted, sample_weight)
