"""A finished psi as a scikit-learn transformer."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from pretextlab.arrays import Array
from pretextlab.export.saving import Model, model_folder, open_model
from pretextlab.sources.registry import rows_of_objects


class PsiTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Maps raw texts, records or images to psi. It is already fitted: `fit` learns nothing."""

    def __init__(self, folder: str, method: str | None = None) -> None:
        self.folder = folder
        self.method = method

    def fit(self, X: Any = None, y: Any = None) -> Self:
        self._model()
        return self

    def transform(self, X: Any) -> Array:
        """(len(X), width of psi) in float32."""
        model = self._model()
        rows = rows_of_objects(X, model.info)
        if not len(rows):
            return np.empty((0, model.width), np.float32)
        return model.representation.embed(rows)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array([f"psi_{index}" for index in range(self._model().width)], dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _model(self) -> Model:
        settings = (self.folder, self.method)
        if getattr(self, "_opened", None) != settings:
            self._loaded = open_model(Path(self.folder), self.method)
            self._opened = settings
        return self._loaded


def load(run: str | Path, method: str | None = None) -> PsiTransformer:
    """The psi of a finished run.

    `run` is its folder, its id, or a spec's name for its latest run. `method` names one of its
    psi; by default it is the spec's `export`.
    """
    return PsiTransformer(str(model_folder(run)), method).fit()
