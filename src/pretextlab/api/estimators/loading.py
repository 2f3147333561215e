"""A saved model as the estimator that fitted it."""

from typing import TypeAlias, cast

from pretextlab.api.estimators.classifier import FewLabelClassifier
from pretextlab.api.estimators.regressor import FewLabelRegressor
from pretextlab.api.estimators.tagger import FewLabelTagger
from pretextlab.encoders.class_names import named_classes
from pretextlab.model.predictor import Predictor

Estimator: TypeAlias = FewLabelClassifier | FewLabelRegressor | FewLabelTagger


def estimator_of(predictor: Predictor) -> Estimator:
    """Wrap a loaded model, with the parameters of its fit, so that a clone fits in the same way."""
    encoder, seed = predictor.pretrained, predictor.seed
    missing = cast("list[str | float] | None", predictor.missing_labels)
    estimator: Estimator
    if predictor.task == "tags":
        estimator = FewLabelTagger(encoder, seed)
    elif predictor.task == "numbers":
        estimator = FewLabelRegressor(encoder, seed, missing_labels=missing)
    else:
        metric, classes = predictor.estimate["metric"], None
        if named := named_classes(one.encoder.encoder.part for one in predictor.members):
            descriptions = (named[name] for name in sorted(named))
            classes = dict(zip(predictor.classes or (), descriptions, strict=True))
        estimator = FewLabelClassifier(encoder, seed, metric, classes, missing_labels=missing)
    estimator.predictor_ = predictor
    return estimator
