"""A fit's held-out decisions, as the facts by which a person trusts or checks a prediction."""

import numpy as np

from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.reliability import Reliability, class_scores, confusions, thresholds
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
    decision, marks = combination.decision, blended.predicted > 0
    truth, weights = decision.marks(labels.train), np.ones(len(marks))
    if combination.class_weights is not None:
        weights = combination.class_weights[labels.train]
    decided = marks if labels.task == "tags" else marks.argmax(axis=1)
    others = combination.blend(outputs.unlabelled)
    return Reliability(
        class_scores(labels.classes, truth, marks, weights),
        confusions(labels.classes, truth, marks),
        thresholds(
            decision.confidence(decided, blended.outputs),
            (marks == truth).all(axis=1),
            weights,
            decision.confidence(decision(others), others),
        ),
    )
