"""`fit` and `suggest` for data in memory, by scikit-learn's conventions."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.model.decision import metric_to_maximise
from pretextlab.model.predictor import Predictor
from pretextlab.parts.registry import resolve
from pretextlab.pipeline.fit.fitting import fit_model, warnings_on_rows
from pretextlab.pipeline.fit.request import Prepared, Request, prepare, with_defaults
from pretextlab.pipeline.fit.suggestion import suggest_rows
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.sources.given_labels import require_same_index, which_are_labels
from pretextlab.sources.in_memory import stored_source
from pretextlab.sources.new_data import rows_of_objects
from pretextlab.store.given import temporary_folder


class _FewLabels(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        encoder: str | None = None,
        random_state: Any = 0,
        *,
        missing_labels: Sequence[Any] | None = None,
    ) -> None:
        self.encoder = encoder
        self.random_state = random_state
        self.missing_labels = missing_labels

    def transform(self, X: Any) -> Array:
        """The features of the blend's first encoder, (n, d) in float32."""
        rows = self._rows(X)
        return self.predictor_.embedding.embed(rows)

    def save(self, folder: str | Path) -> None:
        """Write the model, without pickle, for `pretextlab.load` and `pretextlab predict`."""
        check_is_fitted(self)
        self.predictor_.save(Path(folder))
        for text in warnings_on_rows(self.predictor_.members):
            warnings.warn(text, stacklevel=2)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _labelled(
        self, X: Any, y: Any, weights: Any, task: str, classes: Array | None = None
    ) -> tuple[Array, Array, Array | None]:
        """The labels, the predictions and the weights of the rows that have a label."""
        predicted = self.predict(X)
        y, known = _known_labels(X, y, "score", task, self.missing_labels, classes)
        check_consistent_length(predicted, y, weights)
        if not known.any():
            raise InputError(
                "None of the rows to score has a label. Shuffle the folds, as "
                "cv=KFold(shuffle=True) does, or use fewer."
            )
        weights = None if weights is None else np.asarray(weights)[known]
        return np.array(y[known].tolist()), predicted[known], weights

    def _fit(self, X: Any, labels: Array, task: str, metric: str | None = None) -> Predictor:
        metric_to_maximise(metric, classes=True)  # A wrong name is refused before the work.
        X = self._checked(X, reset=True)
        with _prepared(X, labels, task, self.encoder, self.random_state) as (run, prepared):
            fit = fit_model(run, prepared.data, prepared.candidates, prepared.spec.seed, metric)
        for text in fit.predictor.info.warnings:
            warnings.warn(text, stacklevel=3)
        return fit.predictor

    def _adopt(self, predictor: Predictor) -> Self:
        self.predictor_, self.estimate_ = predictor, predictor.estimate
        return self

    def _rows(self, X: Any) -> pa.Table:
        check_is_fitted(self)
        return rows_of_objects(self._checked(X, reset=False), self.predictor_.info)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """Arrays of numbers get scikit-learn's checks. A DataFrame is read by name."""
        if reset:
            self.__dict__.pop("n_features_in_", None)
            self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns"):
            return validate_data(self, X, skip_check_array=True) if reset else X
        if not _is_numeric_table(X):
            return X
        X = check_array(X, ensure_all_finite="allow-nan", estimator=self)
        return (
            X
            if hasattr(self, "feature_names_in_")
            else validate_data(self, X, reset=reset, skip_check_array=True)
        )


class FewLabelClassifier(ClassifierMixin, _FewLabels):  # type: ignore[misc]
    """Learns encoders from all rows, and weighs them and their heads by the labels at hand.

    X is a DataFrame, an (n, d) array, n texts, or n images (paths, encoded bytes, PIL images or
    arrays). y is None or NaN where a row has no label. `encoder` names a pretrained model.
    `missing_labels` lists what else means "no label" in y; by default, clear placeholders do.
    `predict` maximises `metric`: balanced_accuracy, accuracy or f1. After `fit`, `estimate_` holds
    that `metric`, the `value` to expect and its 95% `interval`.
    """

    def __init__(
        self,
        encoder: str | None = None,
        random_state: Any = 0,
        metric: str = "balanced_accuracy",
        *,
        missing_labels: Sequence[Any] | None = None,
    ) -> None:
        super().__init__(encoder, random_state, missing_labels=missing_labels)
        self.metric = metric

    def fit(self, X: Any, y: Any) -> Self:
        y, known = _known_labels(X, y, type(self).__name__, "classes", self.missing_labels)
        given = np.array(y[known].tolist())
        if len(given):
            check_classification_targets(given)
        classes, codes = np.unique(given, return_inverse=True)
        if len(classes) == 1:
            raise InputError(
                f"All labels are {classes[0].item()!r}: from 1 class there is nothing to learn."
            )
        # The readers would merge spellings and sort them as text, so they get plain codes.
        labels = np.full(len(y), None, object)
        labels[known] = [f"c{code:06d}" for code in codes]
        predictor = self._fit(X, labels, "classes", self.metric)
        return self._adopt(replace(predictor, classes=classes.tolist()))

    def predict_proba(self, X: Any) -> Array:
        """(n, classes), calibrated out of fold."""
        rows = self._rows(X)
        return self.predictor_.outputs(rows)

    def predict(self, X: Any) -> Array:
        """(n,): the best class for `metric`. A rare class need not be the most probable one."""
        probabilities = self.predict_proba(X)
        return np.asarray(self.classes_[self.predictor_.decide(probabilities)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label, whatever `metric` is."""
        check_is_fitted(self)
        truth, predicted, weights = self._labelled(X, y, sample_weight, "classes", self.classes_)
        return float(accuracy_score(truth, predicted, sample_weight=weights))

    def _adopt(self, predictor: Predictor) -> Self:
        self.classes_ = np.array(predictor.classes)
        return super()._adopt(predictor)


class FewLabelRegressor(RegressorMixin, _FewLabels):  # type: ignore[misc]
    """As `FewLabelClassifier`, for labels that are numbers."""

    def fit(self, X: Any, y: Any) -> Self:
        y, known = _known_labels(X, y, type(self).__name__, "numbers", self.missing_labels)
        labels, given = np.full(len(y), np.nan), np.array(y[known].tolist())
        labels[known] = check_array(given, ensure_2d=False, ensure_min_samples=0, input_name="y")
        return self._adopt(self._fit(X, labels, "numbers"))

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.predictor_.outputs(rows)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a label."""
        truth, predicted, weights = self._labelled(X, y, sample_weight, "numbers")
        return float(r2_score(truth, predicted, sample_weight=weights))


def suggest(
    X: Any,
    n: int,
    y: Any = None,
    random_state: Any = 0,
    *,
    missing_labels: Sequence[Any] | None = None,
) -> Array:
    """The positions of the `n` rows to label next, the most useful first.

    With no labels they are typical rows that cover the data. With some, they are rows that a fit
    is unsure of, and unlike each other. X and y are as for `FewLabelClassifier`.
    """
    y = [None] * len(X) if y is None else y
    labels, known = _known_labels(X, y, "suggest", None, missing_labels)
    continuous = known.any() and type_of_target(labels[known].tolist()) == "continuous"
    with _prepared(X, labels, "numbers" if continuous else "classes", None, random_state) as (
        run,
        prepared,
    ):
        return suggest_rows(run, prepared.data, prepared.candidates, n, prepared.spec.seed).rows


def estimator_of(predictor: Predictor) -> FewLabelClassifier | FewLabelRegressor:
    """With the parameters that it was fitted with, so that a clone fits in the same way."""
    encoder, seed = predictor.pretrained, predictor.seed
    if predictor.classes is None:
        return FewLabelRegressor(encoder, seed)._adopt(predictor)
    return FewLabelClassifier(encoder, seed, predictor.estimate["metric"])._adopt(predictor)


@contextmanager
def _prepared(
    X: Any, labels: Any, task: str | None, encoder: str | None, random_state: Any
) -> Iterator[tuple[Executor, Prepared]]:
    is_seed = isinstance(random_state, Integral)
    seed = int(random_state if is_seed else check_random_state(random_state).randint(2**31))
    with open_workspace() as workspace, temporary_folder() as folder:
        source: Any = resolve("source", stored_source(X, labels, task, folder))
        run = Executor(workspace)
        yield run, prepare(run, Request(with_defaults(source, encoder), encoder, seed))


def _known_labels(
    X: Any, y: Any, caller: str, task: str | None, missing: Any, classes: Any = None
) -> tuple[Array, Array]:
    """The labels as objects (n,), with None for a placeholder, and which of them are there.

    To score a fitted classifier, give its `classes`.
    """
    if y is None:
        raise InputError(
            f"{caller} requires y to be passed, but the target y is None. "
            "pretextlab.suggest(X, n) chooses the first rows to label."
        )
    require_same_index(X, y)
    y = column_or_1d(np.array(np.asarray(y) if hasattr(y, "__array__") else y, object), warn=True)
    known = which_are_labels(y, task, missing, classes)
    y[~known] = None
    return y, known


def _is_numeric_table(X: Any) -> bool:
    """Or something that is meant as one, and is better refused in scikit-learn's words."""
    if sparse.issparse(X):
        return True
    if hasattr(X, "__array__"):
        values = np.asarray(X)
        return values.ndim <= 2 and values.dtype.kind in "biufc"
    return False
