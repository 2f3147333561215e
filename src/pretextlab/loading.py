"""What a finished run leaves, as a scikit-learn estimator."""

from pathlib import Path
from typing import Any

from pretextlab.export.saving import model_folder
from pretextlab.export.transformer import PsiTransformer
from pretextlab.few_labels.model import Predictor, holds_predictor


def load(run: str | Path, method: str | None = None, *, allow_code: bool = False) -> Any:
    """The psi of a finished run as a transformer, or the model of a fit as its estimator.

    `run` is its folder, its id, or a spec's name for its latest run. `method` names one of its
    encoders; by default it is the spec's `export`. A model with parts from outside pretextlab
    imports their code, and so loads only with `allow_code`.
    """
    folder = model_folder(run)
    if method is None and holds_predictor(folder):
        from pretextlab.estimators import estimator_of

        return estimator_of(Predictor.open(folder, allow_code=allow_code))
    return PsiTransformer(str(folder), method, allow_code).fit()
