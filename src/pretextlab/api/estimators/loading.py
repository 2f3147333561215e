"""A saved model as the estimator that fitted it."""

from typing import cast

from pretextlab.api.estimators.classifier import FewLabelClassifier
from pretextlab.api.estimators.regressor import FewLabelRegressor
from pretextlab.model.predictor import Predictor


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
