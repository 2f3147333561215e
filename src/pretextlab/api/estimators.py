"""`fit` and `suggest` for data in memory, by scikit-learn's conventions."""

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, TypeAlias, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from pydantic import JsonValue
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import (
    Tags,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.expected_score import EstimateDict
from pretextlab.model.decision import metric_to_maximise
from pretextlab.model.predictor import Predictor
from pretextlab.parts.registry import resolve
from pretextlab.pipeline.fit.fitting import fit_model, warnings_on_rows
from pretextlab.pipeline.fit.request import Prepared, Request, prepare, with_defaults
from pretextlab.pipeline.fit.suggestion import suggest_rows
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.pipeline.user_source import OwnSource
from pretextlab.sources.given_labels import require_same_index, which_are_labels
from pretextlab.sources.in_memory import stored_source
from pretextlab.sources.new_data import rows_of_objects
from pretextlab.store.given import temporary_folder

# A DataFrame, an Arrow table, an (n, d) array, or a collection of n texts, records or images.
Rows: TypeAlias = pd.DataFrame | pa.Table | Collection[object]
# n labels, with None or NaN where a row has none.
PartialLabels: TypeAlias = Collection[object]
RandomState: TypeAlias = int | np.random.RandomState | None
Task: TypeAlias = Literal["classes", "numbers"]


class _FewLabelEstimator(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """What the classifier and the regressor share. All that a fit finds is in `predictor_`."""

    predictor_: Predictor
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def __init__(
        self,
        encoder: str | None = None,
        random_state: RandomState = 0,
        *,
        missing_labels: Sequence[str | float] | None = None,
        allow_shift: bool = False,
    ) -> None:
        self.encoder = encoder
        self.random_state = random_state
        self.missing_labels = missing_labels
        self.allow_shift = allow_shift

    if TYPE_CHECKING:  # scikit-learn defines these, but ships no types.

        def fit_transform(self, X: Rows, y: PartialLabels) -> NDArray[np.float32]: ...

        def get_params(self, deep: bool = True) -> dict[str, object]: ...

        def set_params(self, **params: object) -> Self: ...

    @property
    def estimate_(self) -> EstimateDict:
        """The score to expect on new rows, from cross-validation on the labels.

        It has the keys `metric`; `value` and its 95% `interval`; `baseline`, the `name`, `value`
        and `interval` of the best plain method; `gain`, the `value` and `interval` of the
        difference from it; and `more_labels`: "likely", "unclear" or "unlikely" to help. A `value`
        is None if no label could be held out.
        """
        return cast("EstimateDict", self.predictor_.estimate)

    def transform(self, X: Rows) -> NDArray[np.float32]:
        """Embed rows with the model's first encoder.

        Args:
            X: m rows, of the kind that `fit` was given.

        Returns:
            Their features, (m, width).
        """
        rows = self._read(X)
        return self.predictor_.embedding.embed(rows)

    def save(self, folder: str | Path) -> None:
        """Write the model, without pickle, for `pretextlab.load` and `pretextlab predict`.

        Args:
            folder: A folder that does not exist yet.
        """
        check_is_fitted(self)
        self.predictor_.save(Path(folder))
        for text in warnings_on_rows(self.predictor_.members):
            warnings.warn(text, stacklevel=2)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _fit(self, X: Rows, labels: Array, task: Task, metric: str | None = None) -> Predictor:
        metric_to_maximise(metric, classes=True)  # A wrong name is refused before the work.
        X = self._validate(X, reset=True)
        with _prepared(X, labels, task, self.encoder, self.random_state) as (run, prepared):
            fit = fit_model(run, prepared.data, prepared.candidates, prepared.spec.seed, metric)
        for text in fit.predictor.info.warnings:
            warnings.warn(text, stacklevel=3)
        return replace(fit.predictor, missing_labels=_as_json(self.missing_labels))

    def _read(self, X: Rows) -> pa.Table:
        check_is_fitted(self)
        X = self._validate(X, reset=False)
        return rows_of_objects(X, self.predictor_.info, allow_shift=self.allow_shift)

    def _validate(self, X: Rows, *, reset: bool) -> Rows:
        """Apply scikit-learn's checks to an array of numbers. A DataFrame is read by name."""
        if reset:
            self.__dict__.pop("n_features_in_", None)
            self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns"):
            return validate_data(self, X, skip_check_array=True) if reset else X
        if not _is_numeric_table(X):
            return X
        X = check_array(X, ensure_all_finite="allow-nan", estimator=self)
        if hasattr(self, "feature_names_in_"):
            return X
        return validate_data(self, X, reset=reset, skip_check_array=True)


class FewLabelClassifier(ClassifierMixin, _FewLabelEstimator):  # type: ignore[misc]
    """A classifier for texts, images or tables of which only a few rows have a label.

    It learns several encoders from all rows, cross-validates a head on each, and blends them by
    how well they did. The encoders are kept in the home's store, so a fit with other labels for the
    same rows is quick.

    Args:
        encoder: A pretrained text or image model to use as well: a Hugging Face name or a folder.
        random_state: Decides every random draw.
        metric: What `predict` maximises: "balanced_accuracy", "accuracy" or "f1".
        missing_labels: The values in y that mean "no label", besides None and NaN. By default
            these are clear placeholders, such as -1 in most rows.
        allow_shift: Whether only to warn of new data that is unlike the training data, such as a
            column in another unit. By default that is an error.

    Attributes:
        classes_: (classes,) the sorted labels.
        estimate_: The score to expect on new rows under `metric`, with its interval.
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
        *,
        missing_labels: Sequence[str | float] | None = None,
        allow_shift: bool = False,
    ) -> None:
        super().__init__(
            encoder, random_state, missing_labels=missing_labels, allow_shift=allow_shift
        )
        self.metric = metric

    @property
    def classes_(self) -> Array:
        """(classes,) the sorted labels, in the order of the columns of `predict_proba`."""
        return np.array(self.predictor_.classes)

    def fit(self, X: Rows, y: PartialLabels) -> Self:
        """Learn encoders from all rows of X, and heads and their blend from the labelled ones.

        Args:
            X: n rows: a DataFrame, an (n, d) array, n texts, or n images (paths, encoded bytes,
                PIL images or arrays).
            y: (n,) classes, with None or NaN where a row has no label.

        Returns:
            This estimator.

        Raises:
            InputError: If X cannot be read, or y has fewer than two classes.
        """
        values, known = _known_labels(X, y, type(self).__name__, "classes", self.missing_labels)
        given = np.array(values[known].tolist())
        if len(given):
            check_classification_targets(given)
        classes, codes = np.unique(given, return_inverse=True)
        if len(classes) == 1:
            raise InputError(
                f"All labels are {classes[0].item()!r}: from 1 class there is nothing to learn."
            )
        # The readers would merge spellings and sort them as text, so they get plain codes.
        labels = np.full(len(values), None, object)
        labels[known] = [f"c{code:06d}" for code in codes]
        predictor = self._fit(X, labels, "classes", self.metric)
        self.predictor_ = replace(predictor, classes=classes.tolist())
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
        values, known = _known_labels(X, y, "score", "classes", self.missing_labels, self.classes_)
        return _score(accuracy_score, values, known, predicted, sample_weight)


class FewLabelRegressor(RegressorMixin, _FewLabelEstimator):  # type: ignore[misc]
    """A regressor for texts, images or tables of which only a few rows have a label.

    It works as `FewLabelClassifier` does, for labels that are numbers.

    Args:
        encoder: A pretrained text or image model to use as well: a Hugging Face name or a folder.
        random_state: Decides every random draw.
        missing_labels: The values in y that mean "no label", besides None and NaN. By default
            these are clear placeholders, such as -999 in most rows.
        allow_shift: Whether only to warn of new data that is unlike the training data, such as a
            column in another unit. By default that is an error.

    Attributes:
        estimate_: The mean absolute error to expect on new rows, with its interval.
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
        values, known = _known_labels(X, y, type(self).__name__, "numbers", self.missing_labels)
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
        values, known = _known_labels(X, y, "score", "numbers", self.missing_labels)
        return _score(r2_score, values, known, predicted, sample_weight)


def suggest(
    X: Rows,
    n: int,
    y: PartialLabels | None = None,
    random_state: RandomState = 0,
    *,
    missing_labels: Sequence[str | float] | None = None,
) -> NDArray[np.int64]:
    """Choose the rows to label next.

    While there are no labels, or all are the same, it chooses typical rows that cover the data.
    After that it chooses rows that a fit is unsure of, and that are unlike each other.

    Args:
        X: A DataFrame, a 2-D array, texts or images, as for `FewLabelClassifier.fit`.
        n: How many rows to choose.
        y: (len(X),) the labels so far, with None or NaN where a row has none.
        random_state: Decides every random draw.
        missing_labels: Other values in y that mean "no label". By default, clear placeholders.

    Returns:
        (n,) positions in X of rows without a label, the most useful first.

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
    y = [None] * len(X) if y is None else y
    labels, known = _known_labels(X, y, "suggest", None, missing_labels)
    continuous = known.any() and type_of_target(labels[known].tolist()) == "continuous"
    task: Task = "numbers" if continuous else "classes"
    with _prepared(X, labels, task, None, random_state) as (run, prepared):
        return suggest_rows(run, prepared.data, prepared.candidates, n, prepared.spec.seed).rows


def estimator_of(predictor: Predictor) -> FewLabelClassifier | FewLabelRegressor:
    """Wrap a loaded model, with the parameters of its fit, so that a clone fits in the same way."""
    encoder, seed = predictor.pretrained, predictor.seed
    missing = cast("list[str | float] | None", predictor.missing_labels)
    estimator: FewLabelClassifier | FewLabelRegressor
    if predictor.classes is None:
        estimator = FewLabelRegressor(encoder, seed, missing_labels=missing)
    else:
        metric = predictor.estimate["metric"]
        estimator = FewLabelClassifier(encoder, seed, metric, missing_labels=missing)
    estimator.predictor_ = predictor
    return estimator


@contextmanager
def _prepared(
    X: Rows, labels: Array, task: Task, encoder: str | None, random_state: RandomState
) -> Iterator[tuple[Executor, Prepared]]:
    """Read X and its labels into the store, and choose the methods for them."""
    if isinstance(random_state, int | np.integer):
        seed = int(random_state)
    else:
        seed = int(check_random_state(random_state).randint(2**31))
    with open_workspace() as workspace, temporary_folder() as folder:
        source = resolve("source", stored_source(X, labels, task, folder))
        assert isinstance(source, OwnSource)
        run = Executor(workspace)
        yield run, prepare(run, Request(with_defaults(source, encoder), encoder, seed))


def _known_labels(
    X: Rows,
    y: PartialLabels | None,
    caller: str,
    task: Task | None,
    missing: Sequence[str | float] | None,
    classes: Array | None = None,
) -> tuple[Array, Array]:
    """Return y as objects (n,), with None for every placeholder, and which rows have a label (n,).

    To score a fitted classifier, give its `classes`.
    """
    if y is None:
        raise InputError(
            f"{caller} requires y to be passed, but the target y is None. "
            "pretextlab.suggest(X, n) chooses the first rows to label."
        )
    require_same_index(X, y)
    values = np.array(np.asarray(y) if hasattr(y, "__array__") else y, object)
    values = column_or_1d(values, warn=True)
    known = which_are_labels(values, task, missing, classes)
    values[~known] = None
    return values, known


def _score(
    metric: Callable[..., float],
    labels: Array,
    known: Array,
    predicted: Array,
    weights: ArrayLike | None,
) -> float:
    """Apply one of scikit-learn's metrics to the rows whose label is `known`."""
    check_consistent_length(predicted, labels, weights)
    if not known.any():
        raise InputError(
            "None of the rows to score has a label. Shuffle the folds, as "
            "cv=KFold(shuffle=True) does, or use fewer."
        )
    weights = None if weights is None else np.asarray(weights)[known]
    return float(metric(np.array(labels[known].tolist()), predicted[known], sample_weight=weights))


def _as_json(missing_labels: Sequence[str | float] | None) -> list[JsonValue] | None:
    """Return `missing_labels` as values that a saved model can hold."""
    if missing_labels is None:
        return None
    given = np.atleast_1d(np.array(missing_labels, object))
    values = (one.item() if isinstance(one, np.generic) else one for one in given)
    return [one if isinstance(one, str | int | float) else str(one) for one in values]


def _is_numeric_table(X: Rows) -> bool:
    """Whether X is an array of numbers, or is meant as one and best refused by scikit-learn."""
    if sparse.issparse(X):
        return True
    if hasattr(X, "__array__"):
        values = np.asarray(X)
        return values.ndim <= 2 and values.dtype.kind in "biufc"
    return False
