"""Fits the blend of several methods' outputs, and the rule that decides on a class from it."""

from dataclasses import dataclass, replace

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.metrics import Metric
from pretextlab.model.blend import Blend, fit_blend
from pretextlab.model.decision import Decision, best_decision
from pretextlab.model.tags import best_thresholds, fit_tag_blend
from pretextlab.pipeline.fit.base_rates import base_rates


@dataclass(frozen=True)
class Outputs:
    """Probabilities or numbers of some methods."""

    held_out: Array
    """(methods, n, outputs) for the labelled rows, each from a fit that did not see it."""
    unlabelled: Array
    """(methods, m, outputs) for a sample of the other rows, which may be empty."""
    prior: Array
    """(methods,) their weights before any label is seen."""


@dataclass(frozen=True)
class Combination:
    """A blend of methods, and how a class is chosen from its probabilities."""

    blend: Blend
    decision: Decision | None = None
    """None for numbers."""
    class_weights: Array | None = None
    """(classes,): each class's share of all rows over its share of the labels."""
    base_rates: Array | None = None
    """(classes,): each class's estimated share of all rows."""


def combine(
    outputs: Outputs, labels: Array, class_sizes: Array | None, metric: Metric
) -> Combination:
    """Fit the blend of `outputs`, and the decision that is best for `metric`.

    `labels` (n,), or (n, tags), are those of the held-out rows. `class_sizes` (classes,) counts all
    labels, held out or not, and is None for numbers.
    """
    if labels.ndim == 2:
        return _of_tags(outputs, labels)
    blend = fit_blend(outputs.held_out, labels, outputs.prior, class_sizes)
    if class_sizes is None:
        return Combination(blend)
    shares = np.maximum(class_sizes, 0.5) / np.maximum(class_sizes, 0.5).sum()
    held_out, unlabelled = blend(outputs.held_out), blend(outputs.unlabelled)
    rates = estimated = base_rates(shares, held_out, unlabelled)
    class_weights = estimated / shares
    blend = replace(blend, offsets=blend.offsets + np.log(class_weights))
    typical = unlabelled if unlabelled.size else held_out
    typical = typical * class_weights / (typical @ class_weights)[:, None]
    if len(typical) and class_sizes.min() < class_sizes.max():
        # Heads lean towards the large classes, each in its own way. Against the model's own mean
        # probabilities that leaning cancels. With even labels there is none.
        rates = typical.mean(axis=0) + 1e-12
    return Combination(blend, best_decision(metric, typical, rates), class_weights, estimated)


def _of_tags(outputs: Outputs, tags: Array) -> Combination:
    blend = fit_tag_blend(outputs.held_out, tags, outputs.prior)
    typical = blend(outputs.unlabelled if outputs.unlabelled.size else outputs.held_out)
    rates = (tags.sum(axis=0) + 0.5) / (len(tags) + 1)
    return Combination(blend, best_thresholds(typical), base_rates=rates)
