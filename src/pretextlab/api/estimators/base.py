"""What the estimators share: reading rows and labels in memory, fitting and saving."""

import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from pydantic import JsonValue
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import (
    Tags,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from pretextlab.api.messages import naming_arguments
from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.expected_score import EstimateDict
from pretextlab.evaluation.labels import Task
from pretextlab.evaluation.reliability import Name, Reliability
from pretextlab.model.decision import metric_to_maximise
from pretextlab.model.predictor import Predictor
from pretextlab.model.predictor_files import save_predictor
from pretextlab.parts.registry import resolve
from pretextlab.pipeline.fit.fitting import fit_model, warnings_on_rows
from pretextlab.pipeline.fit.request import Prepared, Request, prepare, with_defaults
from pretextlab.pipeline.fit.suspects import Suspect
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.pipeline.user_source import OwnSource
from pretextlab.sources.class_names import Described
from pretextlab.sources.given_labels import require_same_index, which_are_labels
from pretextlab.sources.in_memory import stored_source
from pretextlab.sources.new_data import rows_of_objects
from pretextlab.store.given import temporary_folder

# A DataFrame, an Arrow table, an (n, d) array, or a collection of n texts, records or images.
Rows: TypeAlias = pd.DataFrame | pa.Table | Collection[object]
# n labels, with None or NaN where a row has none.
PartialLabels: TypeAlias = Collection[object]
RandomState: TypeAlias = int | np.random.RandomState | None


class FewLabelEstimator(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The base of the estimators. All that a saved model keeps is in `predictor_`."""

    predictor_: Predictor
    suspects_: pd.DataFrame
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

    @property
    def reliability_(self) -> Reliability | None:
        """Which predictions to trust, from cross-validation on the labels.

        It has `classes`, each with its `name`, `recall` and `precision`; the commonest
        `confusions`; and `thresholds`: the `confidence` from which predictions are right 90% and
        95% of the time, with the `share` of rows that reach it. It is None for numbers, and if no
        label could be held out.
        """
        return self.predictor_.reliability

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
        save_predictor(self.predictor_, Path(folder))
        for text in warnings_on_rows(self.predictor_.members):
            warnings.warn(text, stacklevel=2)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _fit(
        self,
        X: Rows,
        labels: Array,
        task: Task,
        metric: str | None = None,
        names: Mapping[str, Name] | None = None,
        classes: Described | None = None,
    ) -> Predictor:
        """Classes and tags come as codes, since the readers would merge spellings and sort them as
        text. `names` has the user's for each code, and `classes` what a model reads for it.
        """
        metric_to_maximise(metric, task)  # A wrong name is refused before the work.
        X = self._validate(X, reset=True)
        preparing = prepared_rows(X, labels, task, self.encoder, self.random_state, classes)
        with preparing as (run, prepared):
            fit = fit_model(run, prepared.data, prepared.candidates, prepared.spec.seed, metric)
        on_names = fit.encoders[0].warnings if classes else ()
        for text in (*fit.predictor.info.warnings, *on_names):
            warnings.warn(_decoded(text, names or {}), stacklevel=3)
        self.suspects_ = pd.DataFrame(
            [astuple(one.renamed(names) if names else one) for one in fit.suspects],
            columns=[field.name for field in fields(Suspect)],
        ).astype({"row": int, "score": float})
        predictor = replace(fit.predictor, missing_labels=_as_json(self.missing_labels))
        return predictor.with_classes(list(names.values())) if names else predictor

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


@contextmanager
def prepared_rows(
    X: Rows,
    labels: Array,
    task: Task,
    encoder: str | None,
    random_state: RandomState,
    classes: Described | None = None,
) -> Iterator[tuple[Executor, Prepared]]:
    """Read X and its labels into the store, and choose the methods for them."""
    if isinstance(random_state, int | np.integer):
        seed = int(random_state)
    else:
        seed = int(check_random_state(random_state).randint(2**31))
    arguments = naming_arguments(label="`y`", text="X as a list of texts")
    with arguments, open_workspace() as workspace, temporary_folder() as folder:
        source = resolve("source", stored_source(X, labels, task, folder))
        assert isinstance(source, OwnSource)
        run = Executor(workspace)
        request = Request(with_defaults(source, encoder), encoder, seed, classes=classes)
        yield run, prepare(run, request)


def codes_for(names: Iterable[Name]) -> dict[str, Name]:
    """Each of the distinct `names` under a plain code, which sorts as they do."""
    return {f"c{code:06d}": name for code, name in enumerate(sorted(names))}


def _decoded(text: str, names: Mapping[str, Name]) -> str:
    return re.sub(r"'(c\d{6})'", lambda found: repr(names.get(found[1], found[1])), text)


def require_labels(X: Rows, y: PartialLabels | None, caller: str) -> None:
    """Refuse a y that is missing, or that pandas would pair with X in another way."""
    if y is None:
        raise InputError(
            f"{caller} requires y to be passed, but the target y is None. "
            "pretextlab.suggest(X, n) chooses the first rows to label."
        )
    require_same_index(X, y)


def known_labels(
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
    require_labels(X, y, caller)
    values = np.array(np.asarray(y) if hasattr(y, "__array__") else y, object)
    values = column_or_1d(values, warn=True)
    known = which_are_labels(values, task, missing, classes)
    values[~known] = None
    return values, known


def score_known(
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
    return float(metric(labels[known].tolist(), predicted[known], sample_weight=weights))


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
