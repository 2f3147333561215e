"""A finished psi as a scikit-learn transformer."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from pretextlab.arrays import Array
from pretextlab.model.saving import Model, open_model
from pretextlab.sources.new_data import rows_of_objects


class PsiTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Maps raw texts, records or images to psi. It is already fitted: `fit` learns nothing."""

    def __init__(self, folder: str, method: str | None = None, allow_code: bool = False) -> None:
        self.folder = folder
        self.method = method
        self.allow_code = allow_code

    def fit(self, X: Any = None, y: Any = None) -> Self:
        self._model()
        return self

    def transform(self, X: Any) -> Array:
        """(len(X), width of psi) in float32."""
        model = self._model()
        return model.embed(rows_of_objects(X, model.info))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array([f"psi_{index}" for index in range(self._model().width)], dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _model(self) -> Model:
        settings = (self.folder, self.method)
        if getattr(self, "_opened", None) != settings:
            self._loaded = open_model(Path(self.folder), self.method, allow_code=self.allow_code)
            self._opened = settings
        return self._loaded

    def __getstate__(self) -> dict[str, Any]:
        """Restored encoders need not pickle, so a copy opens the folder again."""
        return dict(self.get_params())
