"""A finished psi as a scikit-learn transformer."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, TransformerMixin

from pretextlab.arrays import Array
from pretextlab.execution.imports import importing
from pretextlab.model.saving import Model, open_model
from pretextlab.sources.new_data import rows_of_objects
from pretextlab.sources.tables.objects import GivenData

if TYPE_CHECKING:
    import torch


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
        return self._model().embed(self._rows(X))

    def torch_module(self) -> "torch.nn.Module":
        """Take the method's trained backbone away.

        It is the module of your own callable, the transformers model, a ResNet with torchvision's
        names, or a small network that `torch.export` frees of pretextlab.
        docs/how-to/evaluate-networks.md shows each.

        Returns:
            A new copy, on the CPU and in eval mode. Images go in as (n, channels, height, width)
            in [-1, 1]. On `torch_inputs(X)` it gives `transform(X)`, unless the method averages
            over mirror images, or has further encoders around its network.

        Raises:
            InputError: If the method has no network, or several.
        """
        with importing:
            from pretextlab.model.taking_away import backbone_of

        return backbone_of(self._model())

    def torch_inputs(self, X: GivenData) -> "torch.Tensor":
        """Prepare raw data for `torch_module`.

        Args:
            X: n rows, as for `transform`.

        Returns:
            In float32 on the CPU: the resized images (n, channels, height, width), or the
            features of the encoder `of`.
        """
        with importing:
            from pretextlab.model.taking_away import backbone_inputs

        return backbone_inputs(self._model(), self._rows(X))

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
            self._loaded, self._opened = self._open(), settings
        return self._loaded

    def _open(self) -> Model:
        return open_model(Path(self.folder), self.method, allow_code=self.allow_code)

    def _rows(self, X: GivenData) -> pa.Table:
        return rows_of_objects(X, self._model().info, allow_shift=self.allow_shift)

    def __getstate__(self) -> dict[str, object]:
        """Restored encoders need not pickle, so a copy opens the folder again."""
        return dict(self.get_params())
