"""A fit's held-out decisions, as the facts by which a person trusts or checks a prediction."""

import numpy as np

from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.reliability import Reliability, class_scores, confusions, thresholds
from pretextlab.model.decision import confidence_in
from pretextlab.pipeline.fit.combining import Combination, Outputs
from pretextlab.pipeline.fit.estimate import HeldOut


def reliability_of(
    labels: Labels, blended: HeldOut, combination: Combination, outputs: Outputs
) -> Reliability | None:
    """Return None for numbers, and if no label could be held out.

    `blended` are the blend's results for the held-out `labels`, and `outputs` its members'.
    """
    if not (labels.classes and len(labels.train) and combination.decision):
        return None
    truth, named = labels.train, blended.predicted.argmax(axis=1)
    weights = np.ones(len(truth))
    if combination.class_weights is not None:
        weights = combination.class_weights[truth]
    others = combination.blend(outputs.unlabelled)
    return Reliability(
        class_scores(
            labels.classes,
            np.equal.outer(truth, np.arange(len(labels.classes))),
            blended.predicted > 0,
            weights,
        ),
        confusions(labels.classes, truth, named),
        thresholds(
            confidence_in(named, blended.outputs),
            named == truth,
            weights,
            confidence_in(combination.decision(others), others),
        ),
    )
