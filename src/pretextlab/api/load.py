"""What a finished run leaves, as a scikit-learn estimator."""

from pathlib import Path
from typing import Any

from pretextlab.model.predictor import Predictor, holds_predictor
from pretextlab.model.saving import model_folder
from pretextlab.model.transformer import PsiTransformer


def load(run: str | Path, method: str | None = None, *, allow_code: bool = False) -> Any:
    """The psi of a finished run as a transformer, or the model of a fit as its estimator.

    `run` is its folder, its id, or a spec's name for its latest run. `method` names one of its
    encoders; by default it is the spec's `export`. A model with parts from outside pretextlab
    imports their code, and so loads only with `allow_code`.
    """
    folder = model_folder(run)
    if method is None and holds_predictor(folder):
        from pretextlab.api.estimators import estimator_of

        return estimator_of(Predictor.open(folder, allow_code=allow_code))
    return PsiTransformer(str(folder), method, allow_code).fit()
