"""A run's fine-tuned method, as a scikit-learn transformer that also predicts."""

from pathlib import Path

import numpy as np
from sklearn.utils.metaestimators import available_if

from pretextlab.arrays import Array
from pretextlab.model.predictor import Predictor
from pretextlab.model.predictor_files import open_predictor
from pretextlab.model.saving import Model
from pretextlab.model.transformer import PsiTransformer
from pretextlab.sources.tables.objects import GivenData


class FineTunedNetwork(PsiTransformer):
    """The network of a method with the head `finetune`, as the largest budget's labels left it.

    `pretextlab.load` returns one. `transform` and `torch_module` give what lies under its linear
    layer. As for any `PsiTransformer`, `fit` learns nothing.
    """

    @property
    def classes_(self) -> Array:
        """(classes,) the names of the classes, in the order of the columns of `predict_proba`."""
        if (classes := self._predictor().classes) is None:
            raise AttributeError("This network predicts numbers, and has no classes.")
        return np.array(classes)

    def predict(self, X: GivenData) -> Array:
        """Predict each row's label.

        Args:
            X: n rows, as for `transform`.

        Returns:
            (n,) the most probable of `classes_`, or numbers.
        """
        predictor = self._predictor()
        outputs = predictor.outputs(self._rows(X))
        return self.classes_[predictor.decide(outputs)] if predictor.classes else outputs[:, 0]

    @available_if(lambda self: hasattr(self, "classes_"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: GivenData) -> Array:
        """Predict the probability of each class, as a softmax that is not calibrated.

        Args:
            X: n rows, as for `transform`.

        Returns:
            (n, classes), in the order of `classes_`.
        """
        return self._predictor().outputs(self._rows(X))

    def _predictor(self) -> Predictor:
        self._model()
        return self._whole

    def _open(self) -> Model:
        self._whole = open_predictor(Path(self.folder), self.method, allow_code=self.allow_code)
        return self._whole.embedding
