"""A finished psi as a scikit-learn transformer."""

from pathlib import Path
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from pretextlab.arrays import Array
from pretextlab.model.saving import Model, open_model
from pretextlab.sources.new_data import rows_of_objects
from pretextlab.sources.tables.objects import GivenData


class PsiTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The representation psi that a run learned, as a fitted scikit-learn transformer.

    `pretextlab.load` returns one. It reads new data as the run read its own, and can stand in a
    `Pipeline`. A clone or an unpickled copy opens the same folder again.

    Args:
        folder: A model's folder, such as `model` in the folder of a run.
        method: Which of the run's methods to use. By default the spec's `export`.
        allow_code: Whether to import code from outside pretextlab, if the model names any.
        allow_shift: Whether only to warn of data that is unlike the training data, such as a
            column in another unit. By default that is an error.

    Example:
        >>> import tempfile
        >>> import numpy as np
        >>> import pretextlab
        >>> X = np.random.default_rng(0).normal(size=(30, 3))
        >>> fitted = pretextlab.FewLabelClassifier().fit(X, X.sum(axis=1) > 0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fitted.save(f"{folder}/model")
        ...     features = PsiTransformer(f"{folder}/model").transform(X[:2])
        >>> features.shape, features.dtype.name
        ((2, 3), 'float32')
    """

    def __init__(
        self,
        folder: str,
        method: str | None = None,
        allow_code: bool = False,
        allow_shift: bool = False,
    ) -> None:
        self.folder = folder
        self.method = method
        self.allow_code = allow_code
        self.allow_shift = allow_shift

    def fit(self, X: object = None, y: object = None) -> Self:
        """Open the model, and learn nothing: psi stays as the run left it.

        Args:
            X: Ignored.
            y: Ignored.

        Returns:
            This transformer.
        """
        self._model()
        return self

    def transform(self, X: GivenData) -> Array:
        """Map raw data to psi.

        Args:
            X: n rows of the run's kind: texts; a DataFrame, records or an (n, d) array with its
                input columns; or images as paths, encoded bytes, PIL images or arrays.

        Returns:
            (n, width of psi) in float32.

        Raises:
            InputError: If a column is lacking, a cell or an image cannot be read, or the data is
                unlike the training data.
        """
        model = self._model()
        return model.embed(rows_of_objects(X, model.info, allow_shift=self.allow_shift))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Name the columns that `transform` returns.

        Args:
            input_features: Ignored.

        Returns:
            (width of psi,) the strings psi_0, psi_1 and so on.
        """
        return np.array([f"psi_{index}" for index in range(self._model().width)], dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _model(self) -> Model:
        settings = (self.folder, self.method)
        if getattr(self, "_opened", None) != settings:
            self._loaded = open_model(Path(self.folder), self.method, allow_code=self.allow_code)
            self._opened = settings
        return self._loaded

    def __getstate__(self) -> dict[str, object]:
        """Restored encoders need not pickle, so a copy opens the folder again."""
        return dict(self.get_params())
