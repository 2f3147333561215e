"""The former name of `curve_labels.labels_for_curves`, until its users have moved."""

from pretextlab.pipeline.steps.curve_labels import labels_for_curves as select_labels

__all__ = ["select_labels"]
