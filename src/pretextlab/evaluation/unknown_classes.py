"""Leaves some classes without labels, to measure whether a method notices their rows."""

from dataclasses import replace

import numpy as np

from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels
from pretextlab.seeds import generator


def with_unknown_classes(labels: Labels, share: float, seed: int, title: str) -> Labels:
    """Return `labels` with a `share` of the classes merged into a last one with no training label.

    A class that only test rows have is unknown too. `title` names the data in messages.
    """
    if labels.classes is None or labels.task == "tags":
        raise InputError(
            f"evaluation.unknown_classes needs classes, but the labels of {title} are "
            f"{labels.task}. Remove that setting."
        )
    if labels.cross_validated:
        raise InputError(
            f"evaluation.unknown_classes needs test rows, and {title} has none with a label. "
            "Set source.test_fraction to 0.25, and leave out evaluation.validation_fraction."
        )
    trained = np.unique(labels.train)
    count = max(round(share * len(trained)), 1)
    known = np.sort(generator(seed, "unknown classes").permutation(trained)[count:])
    if len(known) < 2:
        raise InputError(
            f"evaluation.unknown_classes takes {count} of the {len(trained)} classes of {title}, "
            "and two must stay known. Lower it, or use data with more classes."
        )
    codes = np.full(len(labels.classes), len(known))
    codes[known] = np.arange(len(known))
    kept = labels.take(np.flatnonzero(np.isin(labels.train, known)))
    names = [labels.classes[code] for code in known]
    names.append(f"(unknown: {len(codes) - len(known)} of {len(codes)} classes)")
    return replace(kept, train=codes[kept.train], test=codes[kept.test], classes=names)
